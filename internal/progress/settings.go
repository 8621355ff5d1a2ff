package progress

import (
	"cmp"
	"strings"

	"github.com/pawl-runtime/pawl/event"
)

// A Keeping follows a session's settings and marks, to say what an event changes in them.
type Keeping struct {
	settings event.Settings
	marks    event.SessionMarked
}

// News takes each event in turn. It returns a phrase for one that a person would not otherwise see the effect of, or "".
func (k *Keeping) News(data event.Data) string {
	switch d := data.(type) {
	case event.TurnQueued:
		k.settings, k.marks.Archived = d.Settings, false
	case event.ModeChanged:
		k.settings.Mode = d.Mode
	case event.ModelChanged:
		k.settings = d.Apply(k.settings)
	case event.SessionConfigured:
		return k.configured(d.Settings)
	case event.SessionMarked:
		return k.marked(d)
	case event.TurnAbandoned:
		return "given up: the turn is not tried again"
	}
	return ""
}

// configured says nothing of a session's first settings.
func (k *Keeping) configured(s event.Settings) string {
	was := k.settings
	k.settings = s
	var changes []string
	for _, c := range [][3]string{
		{"agent", was.Agent, s.Agent}, {"model", was.Model, s.Model}, {"effort", was.Effort, s.Effort}, {"mode", was.Mode, s.Mode},
		{"sandbox", was.Sandbox, s.Sandbox}, {"network", was.Network, s.Network}, {"directory", was.Dir, s.Dir},
		{"further directories", strings.Join(was.AddDirs, " and "), strings.Join(s.AddDirs, " and ")},
	} {
		if c[1] != c[2] {
			changes = append(changes, c[0]+" "+cmp.Or(c[2], "as by default"))
		}
	}
	if was.Dir == "" || changes == nil {
		return ""
	}
	return "from the next turn on: " + strings.Join(changes, ", ")
}

func (k *Keeping) marked(m event.SessionMarked) string {
	var changes []string
	if m.Archived != k.marks.Archived {
		changes = append(changes, map[bool]string{true: "archived", false: "out of the archive"}[m.Archived])
	}
	if m.Kept != k.marks.Kept {
		changes = append(changes, map[bool]string{true: "kept", false: "no longer kept"}[m.Kept])
	}
	k.marks = m
	if changes == nil {
		return ""
	}
	return "the session is " + strings.Join(changes, " and ")
}

// Queued says who left a prompt in a session's queue, and for when.
func Queued(d event.PromptQueued) string {
	text := "queued"
	if d.By != "" {
		text += " by " + d.By
	}
	if t := d.Order.NotBefore; !t.IsZero() {
		text += " for " + t.UTC().Format("2006-01-02 15:04 UTC")
	}
	return text
}

// Rewound says what a rewind took back.
func Rewound(d event.SessionRewound) string {
	text := "Rewound the conversation and the files"
	if !d.Files {
		text = "Rewound the conversation, and left the files as they are"
	} else if !d.Conversation {
		text = "Rewound the files, and left the conversation as it is"
	}
	if len(d.Paths) > 5 {
		text += " (" + strings.Join(d.Paths[:5], ", ") + ", …)"
	} else if len(d.Paths) > 0 {
		text += " (" + strings.Join(d.Paths, ", ") + ")"
	}
	return text
}
