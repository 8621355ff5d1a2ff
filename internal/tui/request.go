package tui

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/disk"
	"github.com/pawl-runtime/pawl/internal/progress"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/tui/conversation"
	"github.com/pawl-runtime/pawl/internal/tui/look"
	"github.com/pawl-runtime/pawl/internal/tui/markdown"
	"github.com/pawl-runtime/pawl/internal/tui/pick"
	"github.com/pawl-runtime/pawl/policy"
)

// quiet is how long a request must have been on the screen, with no key pressed and
// nothing in the composer, before it takes keys. So none that was typed ahead answers it.
const quiet = 600 * time.Millisecond

// A dialog is the oldest open request.
type dialog struct {
	event.RequestOpened
	choices []choice
	chosen  int
	digit   string     // that chose it, and may yet prove to be the start of a text
	field   pick.Field // for the last choice, which takes words

	shown          time.Time
	armed, waiting bool // it takes keys; a timer is set for that
	printed        bool // its body is in the scrollback: it is a plan, or too tall for the screen
	decided        bool
}

type choice struct {
	label  string
	decide func(words string) resource.Decision
}

// syncDialog shows the oldest open request, whoever opened or closed it, and arms it when the keyboard has been quiet.
func (m *model) syncDialog() {
	requests := m.reading.requests
	if d := m.dialog; d != nil && (len(requests) == 0 || requests[0].ID != d.ID) {
		m.dialog = nil
		if !d.decided {
			m.composer.Prepend(d.field.Text())
		}
	}
	if len(requests) == 0 || m.reading.Settings.Parent.Session != "" {
		return
	}
	if m.dialog == nil {
		m.dialog = &dialog{RequestOpened: requests[0], choices: choicesFor(requests[0]), shown: time.Now()}
	}
	d := m.dialog
	if !d.printed && (d.Plan || len(m.body(d)) > m.height-len(d.choices)-12) {
		d.printed = true
		m.print(append([]string{""}, m.body(d)...)...)
	}
	if m.composer.Text() != "" || m.overlay != nil || m.pager != nil || m.lent.Load() {
		d.armed, d.shown, d.digit = false, time.Now(), ""
		if d.field.Text() == "" {
			d.chosen = 0
		}
		return
	}
	wait := quiet - min(time.Since(d.shown), time.Since(m.lastKey))
	if d.armed = d.armed || wait <= 0; !d.armed && !d.waiting {
		d.waiting = true
		m.run(after(wait, func() { d.waiting = false }))
	}
}

func choicesFor(r event.RequestOpened) (choices []choice) {
	add := func(label string, d resource.Decision) {
		choices = append(choices, choice{label, func(string) resource.Decision { return d }})
	}
	deny := func(reason string) resource.Decision { return resource.Decision{Decision: event.Deny, Reason: reason} }
	switch {
	case r.Kind == event.Question:
		for _, option := range r.Options {
			add(option, resource.Decision{Answer: option})
		}
		return append(choices, choice{"Your own answer, or none:", func(words string) resource.Decision {
			if strings.TrimSpace(words) == "" {
				return deny("")
			}
			return resource.Decision{Answer: words}
		}})
	case r.Plan:
		add("Carry it out", resource.Decision{Decision: event.Approve, Mode: string(policy.Edit)})
		add("Carry it out, and ask before each change", resource.Decision{Decision: event.Approve, Mode: string(policy.Ask)})
		return append(choices, choice{"Plan on; what to change:", deny})
	}
	add("Allow once", resource.Decision{Decision: event.Approve})
	if len(r.Remember) > 0 {
		add("Always in this session", resource.Decision{Decision: event.Approve, Always: "session"})
		add("Always in this project", resource.Decision{Decision: event.Approve, Always: "project"})
	}
	return append(choices, choice{"Deny, with any reason:", deny})
}

// answer reports whether an armed dialog took a key. Only Enter decides.
func (m *model) answer(key string, msg tea.Msg) bool {
	d := m.dialog
	last := len(d.choices) - 1
	number, err := strconv.Atoi(key)
	typing := d.chosen == last && (d.field.Text() != "" || last == 0)
	digit := d.digit
	d.digit = ""
	switch {
	case slices.Contains([]string{"esc", "ctrl+c", "shift+tab"}, key) || key == "ctrl+d" && !typing:
		return false
	case d.decided:
		return key == "enter"
	case key == "up" || key == "ctrl+p":
		d.chosen = max(d.chosen-1, 0)
	case key == "down" || key == "ctrl+n" || key == "tab":
		d.chosen = min(d.chosen+1, last)
	case key == "enter":
		m.decide(d)
	case err == nil && !typing && digit == "" && number >= 1 && number <= last+1:
		d.chosen, d.digit = number-1, key
	case key == "/" && d.field.Text() == "", d.chosen != last && d.Kind != event.Question:
		m.composer.Prepend(digit)
		return false // to the composer, which then has the keyboard
	default:
		// The number of this very choice is no part of the words, unless a space follows it.
		d.chosen = last
		if digit != "" && (digit != strconv.Itoa(last+1) || key == "space") {
			d.field.Update(tea.PasteMsg{Content: digit})
		}
		d.field.Update(msg)
	}
	return true
}

func (m *model) decide(d *dialog) {
	chosen, words := d.choices[d.chosen], d.field.Text()
	d.decided = true
	m.do("Deciding", func(ctx context.Context) then {
		err := m.host.Decide(ctx, d.ID, chosen.decide(words))
		return func() {
			d.decided = err == nil
			switch {
			case errors.Is(err, pawl.ErrDecided):
				m.say("It had been decided elsewhere.")
			case err != nil:
				m.fail(err)
			case !m.ours && !m.reading.served:
				// A process that waits on the request at its own terminal gets the first go.
				session := m.session
				m.run(after(quiet, func() {
					if m.session == session && m.reading.Status == event.Queued {
						m.resume()
					}
				}))
			}
		}
	})
}

// body is all that a person decides on. Nothing is cut from it.
func (m *model) body(d *dialog) []string {
	t, width := m.theme, m.width-2
	fold := func(text string, paint func(string) string) []string {
		return look.Paint("  ", look.Fold(look.Clean(strings.TrimRight(text, "\n")), width), paint)
	}
	wrap := func(text string, paint func(string) string) []string {
		return look.Paint("  ", look.Wrap(look.Clean(text), width), paint)
	}
	switch {
	case d.Kind == event.Question:
		return wrap(d.Question, t.Bold)
	case d.Plan:
		return look.Paint("  ", markdown.Render(t, d.Subject, width), unpainted)
	}
	var lines []string
	if d.Subject != "" {
		lines = fold(countBlanks(d.Subject), t.Bold)
	}
	if d.Preview != "" {
		lines = append(lines, look.Paint("  ", conversation.Diff(t, d.Preview, width), unpainted)...)
	}
	if rest := progress.OtherArgs(d.RequestOpened); rest != "" {
		lines = append(lines, fold(rest, unpainted)...)
	}
	if d.Why != "" {
		lines = append(lines, wrap(d.Why, t.Warn)...)
	}
	for _, path := range d.Paths {
		if !slices.ContainsFunc(append([]string{m.next.Dir}, m.reading.Settings.AddDirs...), func(dir string) bool {
			_, inside := disk.Within(dir, path)
			return inside
		}) {
			lines = append(lines, fold("Outside the workspace: "+path, t.Warn)...)
		}
	}
	if len(d.Remember) > 0 {
		lines = append(lines, wrap(`"Always" allows `+strings.Join(d.Remember, ", "), t.Dim)...)
	}
	return lines
}

// countBlanks keeps blank space from pushing the start of a command out of sight.
func countBlanks(text string) string {
	return regexp.MustCompile(`(\n[ \t\r]*){5,}\n`).ReplaceAllStringFunc(text, func(run string) string {
		return fmt.Sprintf("\n(%d blank lines)\n", strings.Count(run, "\n")-1)
	})
}

func unpainted(text string) string { return text }

// viewDialog returns its lines, and the cursor if it is in the field.
func (m *model) viewDialog(d *dialog) (lines []string, cursor *tea.Cursor) {
	t := m.theme
	title := look.Clean(d.Tool) + " needs your approval"
	switch {
	case d.Kind == event.Question:
		title = "A question"
	case d.Plan:
		title = "Review the plan"
	}
	if d.Child != "" {
		title += " (child " + look.Clean(d.Child) + ")"
	}
	if n := len(m.reading.requests); n > 1 {
		title += fmt.Sprintf(", 1 of %d", n)
	}
	if d.printed {
		title += ": read it above"
	}
	lines = []string{t.Warn(t.Bold(look.Fit("? "+title, m.width)))}
	if !d.printed {
		lines = append(lines, m.body(d)...)
	}
	most := max(m.height-len(lines)-8, 3)
	first := max(min(d.chosen-most/2, len(d.choices)-most), 0)
	for i, c := range d.choices[first:min(first+most, len(d.choices))] {
		i += first
		mark, paint := "  ", unpainted
		if !d.armed {
			paint = t.Dim
		} else if i == d.chosen {
			mark, paint = t.Accent("❯ "), t.Accent
		}
		label := look.Wrap(fmt.Sprintf("%d. %s", i+1, look.Clean(strings.Join(strings.Fields(c.label), " "))), m.width-4)
		lines = append(lines, mark+paint(label[0]))
		if i == d.chosen {
			lines = append(lines, look.Paint("    ", label[1:min(len(label), 4)], paint)...)
		}
		if i == len(d.choices)-1 && i == d.chosen && d.armed {
			text, x := d.field.View(m.width - 5)
			lines, cursor = append(lines, "     "+text), tea.NewCursor(x+5, len(lines))
		}
	}
	return lines, cursor
}
