package compose

import (
	"bytes"
	"cmp"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/pawl-runtime/pawl/internal/tui/edit"
)

const (
	// burstGap is the longest time between two keys of a burst.
	burstGap = 20 * time.Millisecond
	// After staleBurst a lull is taken for lost, and a held key is too old to act on.
	staleBurst = 2 * time.Second
)

// A burst is keys that came faster than a person types, as a paste does in a terminal
// that does not bracket it. Its enter and tab are held: if text follows, it is a paste.
// One line and then enter is not, because a slow link and a script deliver typing so.
type burst struct {
	last    time.Time
	text    []byte
	shown   int      // how much of text is in the buffer, before the cursor
	held    []string // keys
	pasting bool
	waiting bool // a lull is on its way
}

// A lull asks whether the burst is over.
type lull struct{}

func (b *burst) heldText() string {
	var text strings.Builder
	for _, key := range b.held {
		text.WriteString(control(key))
	}
	return text.String()
}

func (b *burst) unseen() string { return lineFeeds(string(b.text[b.shown:])) }

// control returns the character that a terminal sends for a key, if that key submits.
func control(key string) string {
	switch key {
	case "enter":
		return "\r"
	case "tab":
		return "\t"
	}
	return ""
}

func (c *Composer) arrive(key tea.KeyPressMsg) (submit *Submit, cmd tea.Cmd) {
	b, name, text := &c.burst, key.String(), edit.Typed(key)
	if b.waiting && c.now().Sub(b.last) > staleBurst {
		c.endPaste()
	}
	// While a lull is awaited, only it ends the burst: a slow frame must not cut a paste in two.
	inBurst := b.waiting || len(b.text) > 0 && c.now().Sub(b.last) < burstGap
	if name == "ctrl+j" && inBurst {
		text = "\n"
	}
	if !inBurst || text == "" && control(name) == "" {
		submit, cmd = c.settle()
		if text == "" {
			then, next := c.press(name)
			return cmp.Or(submit, then), tea.Batch(cmd, next)
		}
	}
	b.last = c.now()
	if text == "" {
		b.pasting = b.pasting || name == "tab" && bytes.HasSuffix(b.text, []byte("\n"))
		b.held = append(b.held, name)
		return nil, c.await()
	}
	b.pasting = b.pasting || len(b.held) > 0 || len(b.text) > pasteBytes || strings.ContainsFunc(text, isToken)
	b.text, b.held = append(append(b.text, b.heldText()...), text...), nil
	if b.pasting {
		return submit, tea.Batch(cmd, c.await())
	}
	c.buffer.Type(text)
	b.shown, c.column = len(b.text), -1
	return submit, cmd
}

func (c *Composer) await() tea.Cmd {
	if c.burst.waiting {
		return nil
	}
	c.burst.waiting = true
	return tea.Tick(burstGap, func(time.Time) tea.Msg { return lull{} })
}

func (c *Composer) pause() (*Submit, tea.Cmd) {
	if !c.burst.waiting {
		return nil, nil
	}
	patience := burstGap
	if c.burst.pasting {
		patience *= 5 // a long paste comes in packets
	}
	c.burst.waiting = false
	if c.now().Sub(c.burst.last) < patience {
		return nil, c.await()
	}
	return c.settle()
}

// endPaste ends the burst, and returns the keys that it held if it was no paste.
func (c *Composer) endPaste() (held []string) {
	b := c.burst
	c.burst = burst{}
	if !b.pasting {
		return b.held
	}
	c.buffer.Replace(c.buffer.Cursor()-b.shown, c.buffer.Cursor(), "")
	c.paste(string(b.text) + b.heldText())
	return nil
}

func (c *Composer) settle() (submit *Submit, cmd tea.Cmd) {
	for _, key := range c.endPaste() {
		then, next := c.press(key)
		submit, cmd = cmp.Or(submit, then), tea.Batch(cmd, next, c.suggest())
	}
	return submit, cmd
}
