package pick

import (
	"strings"

	"github.com/pawl-runtime/pawl/internal/textfile"
	"github.com/pawl-runtime/pawl/internal/tui/look"
)

// A Menu is items of which one is selected, seen through a window that follows it.
type Menu struct {
	Items     []Item
	Selected  int
	top, rows int
}

// Press moves the selection, and reports whether the key is one that does.
func (m *Menu) Press(key string) bool {
	n := max(len(m.Items), 1)
	switch key {
	case "up", "ctrl+p":
		m.Selected = (m.Selected + n - 1) % n
	case "down", "ctrl+n":
		m.Selected = (m.Selected + 1) % n
	case "pgup":
		m.Selected = max(m.Selected-m.rows, 0)
	case "pgdown":
		m.Selected = min(m.Selected+m.rows, n-1)
	default:
		return false
	}
	return true
}

// View returns a line for each item in the window, with the details in a column.
func (m *Menu) View(t look.Theme, width, maxRows int) (lines []string) {
	m.rows = max(0, min(maxRows, len(m.Items)))
	m.top = max(0, min(max(m.top, m.Selected-m.rows+1), m.Selected, len(m.Items)-m.rows))
	shown := m.Items[m.top : m.top+m.rows]
	var column, details int
	for _, item := range shown {
		if item.Detail != "" {
			column, details = max(column, look.Width(line(item.Label))), max(details, look.Width(line(item.Detail)))
		}
	}
	column = min(column, max(width*3/5, width-details-4))
	for i, item := range shown {
		label, detail := line(item.Label), ""
		if item.Detail != "" {
			label = look.Fit(label, column)
			detail = strings.Repeat(" ", max(0, column-look.Width(label))+2) + t.Dim(line(item.Detail))
		}
		if m.top+i == m.Selected {
			label = t.Accent(t.Bold("› " + label))
		} else {
			label = "  " + label
		}
		lines = append(lines, look.Fit(label+detail, width))
	}
	return lines
}

// line makes one line of text from outside, of more than any terminal's width.
func line(text string) string {
	return strings.ReplaceAll(look.Clean(textfile.Clip(text, 2048)), "\n", " ↵ ")
}
