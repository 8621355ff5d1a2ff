package pick

import (
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/pawl-runtime/pawl/internal/textfile"
	"github.com/pawl-runtime/pawl/internal/tui/edit"
	"github.com/pawl-runtime/pawl/internal/tui/look"
)

// maxField is the most bytes that can be typed or pasted into a field.
const maxField = 32 << 10

// A Field is one line of text being typed. Its zero value is empty.
type Field struct {
	Secret bool // show dots
	buffer edit.Buffer
}

// Update takes keys and pastes. A paste's line breaks become spaces.
func (f *Field) Update(msg tea.Msg) {
	room := max(0, maxField-len(f.Text()))
	switch msg := msg.(type) {
	case tea.PasteMsg:
		lines := strings.FieldsFunc(textfile.Clip(msg.Content, room), func(r rune) bool { return r == '\r' || r == '\n' })
		f.buffer.Replace(f.buffer.Cursor(), f.buffer.Cursor(), strings.Join(lines, " "))
	case tea.KeyPressMsg:
		if text := edit.Typed(msg); text == "" {
			f.buffer.Press(msg.String())
		} else if len(text) <= room {
			f.buffer.Type(text)
		}
	}
}

// Text returns what was typed.
func (f *Field) Text() string { return f.buffer.Text() }

// View returns the part of the text that is around the cursor.
func (f *Field) View(width int) (line string, cursorX int) {
	show := look.Clean
	if f.Secret {
		show = func(string) string { return "•" }
	}
	before, after := f.Text()[:f.buffer.Cursor()], f.Text()[f.buffer.Cursor():]
	for before != "" {
		char := edit.Last(before)
		if cursorX+look.Width(show(char)) >= width {
			break
		}
		before, line, cursorX = before[:len(before)-len(char)], show(char)+line, cursorX+look.Width(show(char))
	}
	for used := cursorX; after != ""; {
		char := edit.First(after)
		used += look.Width(show(char))
		if used > width {
			break
		}
		after, line = after[len(char):], line+show(char)
	}
	return line, cursorX
}
