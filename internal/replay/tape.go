package replay

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/textfile"
)

const maxExport = 256 << 20

// isLocal reports whether a tool reaches nothing but the workspace and the session's own state. No other is run again.
func isLocal(tool string) bool {
	return slices.Contains([]string{"read", "write", "edit", "apply_patch", "glob", "grep", "bash", "job", "skill", "pin", "tasks", "agent", "child"}, tool)
}

// A Recording is a session and its children, as far as they can be done again.
type Recording struct {
	// Dir is where its first turn worked, and Origin the directory whose settings that had.
	Dir, Origin string
	// Checkpoint is of Dir before the first call that could change it, if one was taken.
	Checkpoint string
	// Changes says that it has such a call.
	Changes bool
	// Rewound is the seq of the rewind of files at which it ends, if there is one.
	Rewound int64

	tapes   []*tape // the root's first
	leftOut map[string]int
}

// A tape is one log.
type tape struct {
	session string
	turns   []*turn
	calls   map[string]*call // by id
}

type turn struct {
	prompt, dir string
	replies     [][]event.Part
	answer      string
	cancelling  bool
}

// A call has the name and the arguments with which it ran, after hooks and people had their say.
type call struct {
	*event.Call
	started bool
	seq     int64               // of its result
	result  *event.ToolFinished // nil unless it ran to its end
}

// Read takes what [pawl.Session.Export] wrote.
func Read(r io.Reader) (*Recording, error) {
	limited := &io.LimitedReader{R: r, N: maxExport + 1}
	text, err := textfile.NewReader(bufio.NewReaderSize(limited, textfile.BufferSize))
	if err != nil {
		return nil, err
	}
	in := reader{Recording: &Recording{leftOut: map[string]int{}}, asked: map[string]string{}}
	for number := 1; err == nil; number++ {
		var line []byte
		var e event.Event
		switch line, err = text.ReadBytes('\n'); {
		case limited.N == 0:
			return nil, fmt.Errorf("it is over the limit of %d MiB", maxExport>>20)
		case err != nil && !errors.Is(err, io.EOF):
			return nil, err
		case len(bytes.TrimSpace(line)) == 0:
		case json.Unmarshal(line, &e) != nil || e.Seq > 1 && in.tapes == nil:
			return nil, fmt.Errorf("line %d is not that of an export, such as pawl sessions export writes", number)
		case e.Seq > 0:
			in.fold(e)
		}
	}
	if in.tapes == nil || in.tapes[0].turns == nil {
		return nil, errors.New("it has no turn")
	}
	for _, t := range in.tapes {
		in.prune(t)
	}
	return in.Recording, nil
}

type reader struct {
	*Recording
	asked        map[string]string // calls, by their requests
	checkpointed event.Event       // the earliest start of a call that could change files
}

func (r *reader) fold(e event.Event) {
	if e.Seq == 1 {
		r.tapes = append(r.tapes, &tape{session: e.Session, calls: map[string]*call{}})
	}
	t, root := r.tapes[len(r.tapes)-1], len(r.tapes) == 1
	if root && r.Rewound > 0 {
		return
	}
	if d, ok := e.Data.(event.TurnQueued); ok {
		if t.turns = append(t.turns, &turn{prompt: d.Prompt, dir: d.Settings.Dir}); root && len(t.turns) == 1 {
			r.Dir, r.Origin = d.Settings.Dir, cmp.Or(d.Settings.Origin, d.Settings.Dir)
		}
	} else if t.turns == nil {
		return
	}
	now := t.turns[len(t.turns)-1]
	find := func(id string) *call { return cmp.Or(t.calls[id], &call{Call: &event.Call{}}) }

	switch d := e.Data.(type) {
	case event.StepFinished:
		now.replies = append(now.replies, t.reply(d.Parts))
	case event.ToolScreened:
		find(d.Call).amend(d.Name, d.Args)
	case event.RequestOpened:
		if d.Child == "" {
			r.asked[d.ID] = d.Call
		}
	case event.RequestResolved:
		find(r.asked[d.ID]).amend("", d.Args)
	case event.ToolStarted:
		find(d.Call).started = true
		if d.Checkpoint+d.NoCheckpoint != "" && now.dir == r.Dir && (!r.Changes || e.Time.Before(r.checkpointed.Time)) {
			r.Changes, r.Checkpoint, r.checkpointed = true, d.Checkpoint, e
		}
	case event.ToolFinished:
		if c := find(d.Call); c.started && !now.cancelling {
			c.seq, c.result = e.Seq, &d
		}
	case event.TurnCancelling:
		now.cancelling = true
	case event.TurnFinished:
		now.answer = d.Text
	case event.SessionRewound:
		if d.Files && root {
			r.Rewound = e.Seq
		}
	}
}

func (t *tape) reply(parts []event.Part) (kept []event.Part) {
	for _, p := range parts {
		if p.Call != nil {
			t.calls[p.Call.ID] = &call{Call: p.Call}
		}
		if p.Call != nil || p.Text != "" {
			kept = append(kept, event.Part{Text: p.Text, Call: p.Call})
		}
	}
	return kept
}

func (c *call) amend(name string, args json.RawMessage) {
	if c.Name = cmp.Or(name, c.Name); args != nil {
		c.Args = args
	}
}

// prune drops the calls that never ran, as one that was denied must not now, and those that reach outside.
func (r *reader) prune(t *tape) {
	isCall := func(p event.Part) bool { return p.Call != nil }
	for _, turn := range t.turns {
		var replies [][]event.Part
		for _, reply := range turn.replies {
			isAnswer := !slices.ContainsFunc(reply, isCall)
			reply = slices.DeleteFunc(reply, func(p event.Part) bool {
				out := isCall(p) && (t.calls[p.Call.ID].result == nil || !isLocal(p.Call.Name))
				if out {
					r.leftOut[p.Call.Name]++
				}
				return out
			})
			if isAnswer && len(reply) > 0 || slices.ContainsFunc(reply, isCall) {
				replies = append(replies, reply)
			}
		}
		turn.replies = replies
	}
}
