// Package conversation shows a session's events as lines for a terminal.
package conversation

import (
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/tui/look"
	"github.com/pawl-runtime/pawl/internal/tui/markdown"
)

// A View is the conversation inline.
type View struct {
	theme   look.Theme
	width   int
	final   []string
	running bool
}

// New returns an empty view.
func New(t look.Theme, width int) *View { return &View{theme: t, width: width} }

// Resize applies to the lines that have yet to be flushed.
func (v *View) Resize(t look.Theme, width int) { v.theme, v.width = t, width }

// Add takes the next event.
func (v *View) Add(e event.Event) {
	say := func(text string) { v.final = append(v.final, markdown.Render(v.theme, text, v.width)...) }
	switch d := e.Data.(type) {
	case event.TurnQueued:
		say("› " + d.Prompt)
	case event.StepStarted:
		v.running = true
	case event.StepFinished:
		for _, p := range d.Parts {
			if p.Text != "" {
				say(p.Text)
			}
		}
	case event.ToolFinished:
		say("✓ " + d.Name)
	case event.TurnFinished, event.TurnPaused, event.TurnWaiting:
		v.running = false
	}
}

// Flush returns the lines that have become final.
func (v *View) Flush() []string {
	lines := v.final
	v.final = nil
	return lines
}

// Live returns what is still changing.
func (v *View) Live(time.Time, int) []string { return nil }

// Activity says what the turn is doing.
func (v *View) Activity(time.Time) (text string, retrying bool) {
	if v.running {
		return "Working", false
	}
	return "", false
}

// Abandon ends what is live.
func (v *View) Abandon() { v.running = false }

// Diff returns the lines of a unified diff.
func Diff(_ look.Theme, diff string, width int) []string { return look.Fold(look.Clean(diff), width) }

// A Pager is the whole session on the alternate screen.
type Pager struct{ view *View }

// NewPager returns an empty pager.
func NewPager(t look.Theme, _ string) *Pager { return &Pager{New(t, 60)} }

// Add takes the next event.
func (p *Pager) Add(e event.Event) { p.view.Add(e) }

// Key obeys a key.
func (p *Pager) Key(key string) (closed bool) { return key == "q" || key == "esc" || key == "ctrl+o" }

// View returns exactly height lines.
func (p *Pager) View(_ time.Time, _, height int) []string {
	lines := make([]string, height)
	copy(lines, p.view.final[max(0, len(p.view.final)-height):])
	return lines
}
