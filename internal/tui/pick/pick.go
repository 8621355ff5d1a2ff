// Package pick is a searchable list, and a field for one line of text.
package pick

import (
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/pawl-runtime/pawl/internal/tui/look"
)

// An Item is something to choose. Its text may come from outside.
type Item struct{ Label, Detail, Value string }

// Options describe a list.
type Options struct {
	Theme       look.Theme
	Title, Hint string
	Items       []Item
	Selected    int
	Free        bool     // what is typed can be chosen too, and comes back as Value
	Keys        []string // further keys that choose, such as "ctrl+x"
}

// A Choice is how a list ended.
type Choice struct {
	Item
	Key       string // "enter", "esc" or one of the Keys
	Cancelled bool
}

// A List is items, narrowed by what is typed.
type List struct {
	o     Options
	query Field
	menu  Menu
}

// New returns a list.
func New(o Options) *List {
	l := &List{o: o}
	l.narrow()
	l.menu.Selected = max(0, min(o.Selected, len(o.Items)-1))
	return l
}

// SetItems replaces the items. It keeps the query, and the selection by its Value.
func (l *List) SetItems(items []Item) {
	was, had := l.selected()
	l.o.Items = items
	l.narrow()
	if had {
		l.Select(was.Value)
	}
}

// Select selects the item with a value, if it is among those that match.
func (l *List) Select(value string) {
	if i := slices.IndexFunc(l.menu.Items, func(item Item) bool { return item.Value == value }); i >= 0 {
		l.menu.Selected = i
	}
}

// Query returns what was typed.
func (l *List) Query() string { return l.query.Text() }

func (l *List) selected() (Item, bool) {
	if len(l.menu.Items) == 0 {
		return Item{}, false
	}
	return l.menu.Items[l.menu.Selected], true
}

func (l *List) narrow() {
	typed := strings.TrimSpace(l.Query())
	items := Rank(l.o.Items, typed)
	if l.o.Free && typed != "" && !slices.ContainsFunc(items, func(item Item) bool { return item.Value == typed }) {
		items = append(items, Item{Label: typed, Detail: "as typed", Value: typed})
	}
	l.menu.Items, l.menu.Selected = items, 0
}

// Update takes keys and pastes. It returns nil until something is chosen, or esc is pressed.
func (l *List) Update(msg tea.Msg) *Choice {
	if press, ok := msg.(tea.KeyPressMsg); ok {
		switch key := press.String(); {
		case key == "esc":
			return &Choice{Key: key, Cancelled: true}
		case key == "enter" || slices.Contains(l.o.Keys, key):
			if item, ok := l.selected(); ok {
				return &Choice{Item: item, Key: key}
			}
			return nil
		case l.menu.Press(key):
			return nil
		}
	}
	before := l.Query()
	l.query.Update(msg)
	if l.Query() != before {
		l.narrow()
	}
	return nil
}

// View returns the title, the query, the items and the hint. With few rows, the hint and then the title give way.
func (l *List) View(width, maxRows int) (lines []string, cursorX, cursorY int) {
	t := l.o.Theme
	var foot []string
	if l.o.Title != "" && maxRows >= 3 {
		title := look.Wrap(look.Clean(l.o.Title), width)
		lines = look.Paint("", title[:min(len(title), maxRows/3)], t.Bold)
	}
	if l.o.Hint != "" && maxRows >= 5 {
		hint := look.Wrap(look.Clean(l.o.Hint), width-2)
		foot = look.Paint("  ", hint[:min(len(hint), maxRows/4)], t.Dim)
	}
	cursorY = len(lines)
	rows, count := maxRows-len(lines)-len(foot)-1, ""
	if n := len(l.menu.Items); n > rows {
		count = fmt.Sprintf("  %d/%d", l.menu.Selected+1, n)
	}
	query, x := l.query.View(width - 2 - len(count))
	if l.Query() == "" && l.o.Free {
		query = t.Dim("type to search, or your own")
	} else if l.Query() == "" {
		query = t.Dim("type to search")
	}
	lines = append(lines, look.Fit("  "+query+t.Dim(count), width))
	lines = append(lines, l.menu.View(t, width, rows)...)
	if len(l.menu.Items) == 0 && l.Query() != "" && rows > 0 {
		lines = append(lines, look.Fit(t.Dim("  nothing matches"), width))
	}
	return append(lines, foot...), x + 2, cursorY
}
