package tui

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/disk"
	"github.com/pawl-runtime/pawl/internal/plain"
	"github.com/pawl-runtime/pawl/internal/progress"
	"github.com/pawl-runtime/pawl/internal/tui/look"
	"github.com/pawl-runtime/pawl/policy"
	"github.com/pawl-runtime/pawl/sandbox"
)

const maxPendingRows = 4

// View is, from the top: what is live of the conversation, the spinner, pending
// messages, a request, the composer and the status line. It never fills the
// screen, or its top would be left behind in the scrollback.
func (m *model) View() tea.View {
	now := time.Now()
	v := tea.View{ReportFocus: true}
	switch {
	case m.quitting || !m.started:
		return v
	case m.pager != nil:
		v.Content = strings.Join(m.pager.View(now, m.width, m.height), "\n")
		v.AltScreen = true
		return v
	}

	lines := slices.Concat([]string{""}, m.viewActivity(now), m.viewPending())
	place := func(more []string, cursor *tea.Cursor) {
		if cursor != nil {
			cursor.Y += len(lines)
			v.Cursor = cursor
		}
		lines = append(lines, more...)
	}
	asking := m.dialog != nil && m.overlay == nil
	if asking {
		place(m.viewDialog(m.dialog))
		lines = append(lines, "")
	}
	rows := max(min(m.height-len(lines)-4, m.height*2/3), 1)
	if m.overlay != nil {
		more, x, y := m.overlay.View(m.width, rows)
		place(more, tea.NewCursor(x, y))
	} else if !asking || !m.dialog.armed {
		more, x, y := m.composer.View(m.width, rows, m.placeholder())
		place(more, tea.NewCursor(x, y))
	}
	lines = append(lines, m.viewStatus())

	live := m.view.Live(now, max(m.height-len(lines)-2, 0))
	if asking && m.reading.Status == event.Waiting {
		live = nil // which is only the call that it asks about
	}
	lines = append(live, lines...)
	cut := max(len(lines)-(m.height-2), 0)
	v.Content = strings.Join(lines[cut:], "\n")
	if v.Cursor != nil {
		v.Cursor.Y = max(v.Cursor.Y+len(live)-cut, 0)
	}
	return v
}

func (m *model) viewActivity(now time.Time) []string {
	r := &m.reading
	text, retrying := m.view.Activity(now)
	since, keys := r.since, "esc cancels"
	switch slow := m.slow(); {
	case slow != nil:
		text, since = plain.Line(slow.what, m.width), slow.since
	case !r.working() || m.lost:
		return nil
	case m.away.Load():
		text = "Waiting for the server"
	case r.trouble != "" && r.Status != event.Running:
		text = "The server cannot take the turn up: " + plain.Line(r.trouble, m.width)
		since = time.Time{}
	case r.Status != event.Running:
		text, since = "Queued", time.Time{}
	case retrying:
		keys = "enter tries now · " + keys
	case m.driving == nil && !m.ours && !r.served:
		keys = "in another process · " + keys
	}
	spinner := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	line := m.theme.Accent(string(spinner[now.UnixNano()/int64(frame)%int64(len(spinner))])) + " " + cmp.Or(text, "Working")
	if !since.IsZero() {
		keys = max(now.Sub(since), 0).Truncate(time.Second).String() + " · " + keys
	}
	return []string{look.Fit(line+m.theme.Dim(" · "+keys), m.width), ""}
}

func (m *model) viewPending() (lines []string) {
	for _, t := range append([]*task{m.current}, m.queue...) {
		if t != nil && t.message != "" && m.slow() != nil && len(lines) < maxPendingRows {
			lines = append(lines, look.Fit(m.theme.Dim("  ↳ sending: ")+plain.Line(t.message, m.width), m.width))
		}
	}
	pending := m.reading.pending
	if len(pending) == 0 {
		return lines
	}
	if hidden := len(pending) - maxPendingRows; hidden > 0 {
		lines = append(lines, m.theme.Dim(fmt.Sprintf("  … %d more", hidden)))
		pending = pending[hidden:]
	}
	for _, p := range pending {
		kind := "  ↳ steering: "
		if p.Held {
			kind = "  ↳ queued: "
		}
		lines = append(lines, look.Fit(m.theme.Dim(kind)+plain.Line(p.Text, m.width), m.width))
	}
	return append(lines, m.theme.Dim(look.Fit("    ↑ takes the last one back", m.width)), "")
}

// placeholder says what Enter would do.
func (m *model) placeholder() string {
	switch r := &m.reading; {
	case m.dialog != nil:
		return ""
	case m.lost:
		return "Not connected to the server: enter tries again"
	case m.offered != nil:
		return "Enter takes it up; or type, to start afresh"
	case r.working():
		return "Enter steers, tab queues for after the turn"
	case r.Paused == event.Limit:
		return "At a limit: /limits raises it, /abandon ends the turn"
	case r.stalled() && m.current == nil && m.driving == nil:
		return "The turn is " + string(r.Status) + ": enter resumes, /abandon ends it"
	case r.served:
		return "Ask anything · / commands"
	}
	return "Ask anything · / commands · @ files · ! shell"
}

func (m *model) viewStatus() string {
	t := m.theme
	switch d := m.dialog; {
	case m.hint != "":
		return t.Warn(look.Fit("  "+m.hint, m.width))
	case m.away.Load():
		return t.Warn(look.Fit("  The server does not answer.", m.width))
	case d != nil && d.decided:
		return t.Dim("  Decided.")
	case d != nil && m.overlay == nil && d.armed:
		return t.Dim(look.Fit("  ↑↓ chooses · enter confirms · esc cancels the turn", m.width))
	case d != nil && m.overlay == nil && m.composer.Text() != "":
		return t.Warn(look.Fit("  Send or clear (ctrl+c) your text to answer above", m.width))
	}
	s := m.shownSettings()
	mode, _ := policy.ParseMode(s.Mode)
	paintMode, box, paintBox := t.Dim, s.Sandbox, t.Dim
	if mode == policy.All {
		paintMode = t.Warn
	} else if mode != policy.Edit {
		paintMode = t.Accent
	}
	if s.Sandbox == string(sandbox.Off) {
		box, paintBox = "no sandbox", t.Warn
	} else if s.Network != string(sandbox.NetworkOff) {
		box += "+net"
	}
	rest := []string{paintMode(string(mode)), paintBox(look.Clean(box))}
	if fill := m.reading.fill; fill.Tokens > 0 {
		rest = append(rest, t.Dim(shortFill(fill)))
	}
	if usage := m.reading.usage(); usage != (event.Usage{}) {
		rest = append(rest, t.Dim(progress.Cost(usage)))
	}
	// The model's name gives way first, from its start.
	after := t.Dim(" · ") + strings.Join(rest, t.Dim(" · "))
	name := plain.Line(cmp.Or(s.Model, map[bool]string{true: "the server's model", false: "no model"}[m.reading.served])+" "+s.Effort, 100)
	room := max(m.width-3-look.Width(after), 8)
	if look.Width(name) > room {
		name = name[strings.LastIndex(name, "/")+1:]
	}
	return look.Fit("  "+t.Dim(look.Fit(name, room))+after, m.width)
}

// shownSettings are those in force in the turn under way, or else those that the next will have.
func (m *model) shownSettings() event.Settings {
	if m.reading.Status.Open() {
		return m.reading.Settings
	}
	return m.next
}

func shortFill(f event.Fill) string {
	about := "~"
	if f.Measured {
		about = ""
	}
	if f.Window == 0 {
		return about + progress.Tokens(int64(f.Tokens)) + " context"
	}
	return fmt.Sprintf("%s%d%% context", about, 100*f.Tokens/f.Window)
}

func tilde(path string) string {
	if home, err := os.UserHomeDir(); err == nil {
		if rel, inside := disk.Within(home, path); inside {
			return strings.TrimSuffix("~/"+rel, "/.")
		}
	}
	return path
}
