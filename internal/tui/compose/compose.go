// Package compose is where a person writes the next message.
package compose

import (
	"fmt"
	"os/exec"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/internal/tui/edit"
	"github.com/pawl-runtime/pawl/internal/tui/look"
	"github.com/pawl-runtime/pawl/internal/tui/pick"
)

// A Command is what a slash can start. Its Name lacks the slash.
type Command struct{ Name, Hint, Description string }

// Options connect a composer to its program.
type Options struct {
	Theme    look.Theme
	History  string              // a file, or "" for none
	Redact   func(string) string // applied before history is saved, on another goroutine; may be nil
	Dir      func() string       // for @file; may change, and is "" if on another machine
	Commands func() []Command    // called when a slash is typed
	// MayQueue, if set, says whether tab submits for later. Otherwise it always does.
	MayQueue func() bool
	// Exec, if set, takes the place of [tea.ExecProcess] for the editor.
	Exec func(*exec.Cmd, tea.ExecCallback) tea.Cmd
}

// A Submit is a finished message.
type Submit struct {
	Text  string
	Later bool // it should wait for the turn's end
}

// A Composer is a message being written.
type Composer struct {
	o       Options
	now     func() time.Time
	buffer  edit.Buffer
	folds   folds
	burst   burst
	history history
	search  *pick.List
	popup   popup
	notice  string // what went wrong, until the next key

	width, top int // of the last view
	column     int // that up and down keep to, or -1
}

// New returns an empty composer. It does no I/O.
func New(o Options) *Composer {
	if o.Exec == nil {
		o.Exec = tea.ExecProcess
	}
	return &Composer{o: o, now: time.Now, width: 80, column: -1, history: history{path: o.History}}
}

// SetTheme changes the colours.
func (c *Composer) SetTheme(t look.Theme) { c.o.Theme = t }

// Text returns the message, with its pastes unfolded.
func (c *Composer) Text() string {
	text, at := c.buffer.Text(), c.buffer.Cursor()
	return c.folds.open(text[:at]) + c.burst.unseen() + c.folds.open(text[at:])
}

// Busy reports whether a popup or the search is open, so that esc, tab and up are the composer's.
func (c *Composer) Busy() bool { return c.search != nil || len(c.popup.menu.Items) > 0 }

// Prepend puts a message before what is being typed.
func (c *Composer) Prepend(text string) {
	c.endPaste()
	after := len(c.buffer.Text()) - c.buffer.Cursor()
	if text = c.folds.whole(text); text != "" && c.buffer.Text() != "" {
		text += "\n"
	}
	c.buffer.Replace(0, 0, text)
	c.buffer.Move(len(c.buffer.Text()) - after)
	c.popup, c.search = popup{}, nil
}

// Clear empties the composer. Up brings back what it held.
func (c *Composer) Clear() {
	text := c.Text()
	if c.history.at > 0 {
		c.history.add(c.folds.open(c.history.drafts[0]))
	}
	c.history.add(text)
	c.buffer = edit.Buffer{}
	c.folds = nil
	c.burst = burst{}
	c.popup = popup{}
	c.search = nil
	c.notice = ""
}

// Keep adds what is being typed to the history file, for a program that is ending.
func (c *Composer) Keep() {
	if text := c.Text(); strings.TrimSpace(text) != "" {
		if write := save(c.o, text); write != nil {
			write()
		}
	}
}

// Update takes keys, pastes and the messages of its own commands. Any of them may submit.
func (c *Composer) Update(msg tea.Msg) (submit *Submit, cmd tea.Cmd) {
	switch msg := msg.(type) {
	case tea.KeyPressMsg:
		c.notice = ""
		if c.search != nil {
			c.searching(msg)
			return nil, nil
		}
		submit, cmd = c.arrive(msg)
	case tea.PasteMsg:
		c.notice = ""
		if c.search != nil {
			c.searching(msg)
			return nil, nil
		}
		submit, cmd = c.settle()
		c.paste(msg.Content)
	case lull:
		submit, cmd = c.pause()
	case listing:
		c.popup.take(msg)
		return nil, nil
	case edited:
		c.takeEdit(msg)
		return nil, nil
	case unsaved:
		c.notice = "The history was not saved: " + msg.Error()
		return nil, nil
	default:
		return nil, nil
	}
	return submit, tea.Batch(cmd, c.suggest())
}

// press acts on a key that a person pressed.
func (c *Composer) press(key string) (*Submit, tea.Cmd) {
	if c.Busy() {
		switch {
		case c.popup.menu.Press(key):
			c.popup.moved = true
			return nil, nil
		case key == "esc":
			c.popup.dismiss()
			return nil, nil
		case key == "tab" || key == "enter":
			if c.complete(key == "enter") {
				return c.submit(false)
			}
			return nil, nil
		}
	}
	at, column := c.buffer.Cursor(), c.column
	c.column = -1
	switch key {
	case "enter":
		if !strings.HasSuffix(c.buffer.Text()[:at], `\`) {
			return c.submit(false)
		}
		c.buffer.Replace(at-1, at, "\n")
	case "tab":
		if (c.popup.sign == 0 || c.popup.dismissed) && (c.o.MayQueue == nil || c.o.MayQueue()) { // otherwise it was meant to complete
			return c.submit(true)
		}
	case "shift+enter", "alt+enter", "ctrl+enter", "ctrl+j":
		c.buffer.Type("\n")
	case "up", "ctrl+p":
		c.climb(-1, column)
	case "down", "ctrl+n":
		c.climb(+1, column)
	case "ctrl+r":
		c.startSearch()
	case "ctrl+g":
		return nil, c.edit()
	default:
		c.buffer.Press(key)
	}
	return nil, nil
}

func (c *Composer) submit(later bool) (*Submit, tea.Cmd) {
	text := c.Text()
	if strings.TrimSpace(text) == "" || !c.fits(len(text)) {
		return nil, nil
	}
	c.Clear()
	return &Submit{text, later}, save(c.o, text)
}

// fits reports whether a message of a size can be sent, and says so if not.
func (c *Composer) fits(size int) bool {
	if size > pawl.MaxPrompt {
		c.notice = fmt.Sprintf("A message holds at most %d MiB. Put the text in a file, and name that.", pawl.MaxPrompt>>20)
	}
	return size <= pawl.MaxPrompt
}

func (c *Composer) paste(text string) {
	if text = lineFeeds(text); c.fits(len(c.Text()) + len(text)) {
		c.buffer.Replace(c.buffer.Cursor(), c.buffer.Cursor(), c.folds.pasted(text))
	}
	c.column = -1
}

// show replaces the text with one that was not typed here, and so opens no popup.
func (c *Composer) show(folded string) {
	c.buffer.Replace(0, len(c.buffer.Text()), folded)
	c.popup = popup{}
	c.popup.seen = c.place()
}

func lineFeeds(text string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n"), "\uFFFD")
}
