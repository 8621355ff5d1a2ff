package compose

import (
	"cmp"
	"context"
	"io/fs"
	"slices"
	"strings"
	"time"
	"unicode"

	tea "charm.land/bubbletea/v2"

	"github.com/pawl-runtime/pawl/internal/disk"
	"github.com/pawl-runtime/pawl/internal/tui/pick"
	"github.com/pawl-runtime/pawl/internal/walk"
)

const (
	maxPaths = 50_000
	listTime = 2 * time.Second
)

// A popup offers ends for the word at the cursor.
type popup struct {
	seen      place // the buffer when the popup last looked
	sign      byte  // '/' or '@', or 0 if there is no such word
	start     int   // of the sign
	query     string
	source    source
	all       []pick.Item
	menu      pick.Menu
	moved     bool // the selection is the person's own
	dismissed bool
}

type place struct {
	text   string
	cursor int
}

// A source is where paths come from: the whole tree of dir, or else the one directory that prefix names.
type source struct{ dir, prefix string }

// A listing is the paths of a source.
type listing struct {
	source
	items []pick.Item
}

func (c *Composer) place() place { return place{c.buffer.Text(), c.buffer.Cursor()} }

// word finds the command or the path that is being typed.
func (p place) word() (sign byte, start int, query string) {
	before := p.text[:p.cursor]
	if strings.HasPrefix(before, "/") && !strings.ContainsAny(before[1:], "/ \t\n") {
		return '/', 0, before[1:]
	}
	if start = strings.LastIndex(before, `@"`); start >= 0 && !strings.ContainsAny(before[start+2:], "\"\n") {
		return '@', start, before[start+2:]
	}
	start = strings.LastIndexAny(before, " \t\n") + 1
	if query, ok := strings.CutPrefix(before[start:], "@"); ok && !strings.HasPrefix(query, `"`) {
		return '@', start, query
	}
	return 0, 0, ""
}

// suggest keeps the popup in step with the text. Only a change of the text opens it.
func (c *Composer) suggest() (cmd tea.Cmd) {
	p, now := &c.popup, c.place()
	if now == p.seen {
		return nil
	}
	sign, start, query := now.word()
	if sign != p.sign || start != p.start {
		if now.text == p.seen.text {
			sign = 0
		}
		*p = (popup{sign: sign, start: start})
		if sign == '/' {
			p.all = c.commands()
		}
	}
	p.seen, p.query = now, query
	if sign == '@' && c.o.Dir != nil {
		if dir := c.o.Dir(); dir == "" {
			p.all = nil
			c.notice = "The files are on the server, so their names are not completed."
		} else if s := sourceOf(dir, query); s != p.source {
			p.source, p.all, cmd = s, nil, s.list
		}
	}
	p.narrow()
	return cmd
}

func (c *Composer) commands() (items []pick.Item) {
	if c.o.Commands == nil {
		return nil
	}
	for _, command := range c.o.Commands() {
		items = append(items, pick.Item{Label: "/" + command.Name, Value: command.Hint + "\n" + command.Description})
	}
	return items
}

func (p *popup) narrow() {
	p.menu, p.moved = (pick.Menu{}), false
	if p.dismissed {
		return
	}
	p.menu.Items = pick.Rank(p.all, p.query)
	if p.sign != '/' {
		return
	}
	// Only names are matched: enter must not run a command for a word of its description.
	p.menu.Items = slices.Clone(p.menu.Items)
	for i, item := range p.menu.Items {
		hint, description, _ := strings.Cut(item.Value, "\n")
		p.menu.Items[i] = pick.Item{Label: strings.TrimSpace(item.Label + " " + hint), Detail: description, Value: item.Label}
	}
}

func (p *popup) dismiss() { p.dismissed, p.menu = true, pick.Menu{} }

func (p *popup) take(l listing) {
	if p.sign == '@' && l.source == p.source {
		p.all = l.items
		p.narrow()
	}
}

// complete puts the selected item in the word's place, and reports whether enter should go on to submit.
func (c *Composer) complete(enter bool) (submit bool) {
	p, text, end := &c.popup, c.buffer.Text(), c.buffer.Cursor()
	value := p.menu.Items[p.menu.Selected].Value
	if rest := strings.IndexFunc(text[end:]+" ", unicode.IsSpace); !strings.ContainsFunc(text[end:end+rest], isToken) {
		end += rest
	}
	open := p.sign == '@' && strings.HasSuffix(value, "/") && !enter // tab goes on into a directory
	// A loose match may be a command that was never meant, so it takes a second enter.
	meant := p.moved || p.query != "" && strings.HasPrefix(value, "/"+p.query)
	submit = enter && (p.sign == '/' && meant || p.sign == '@' && value == text[p.start+1:end])
	if p.sign == '@' {
		switch {
		case !strings.ContainsAny(value, " \t\"'"):
		case open:
			value = `"` + value
		default:
			value = `"` + strings.ReplaceAll(value, `"`, `\"`) + `"`
		}
		value = "@" + value
	}
	if !open && !submit {
		value += " "
		if strings.HasPrefix(text[end:], " ") {
			end++
		}
	}
	c.buffer.Replace(p.start, end, c.folds.whole(value))
	return submit
}

func sourceOf(dir, query string) source {
	for _, outside := range []string{"/", "~/", "./", "../"} {
		if strings.HasPrefix(query, outside) {
			return source{dir, query[:strings.LastIndexByte(query, '/')+1]}
		}
	}
	return source{dir: dir}
}

// list returns a listing, with the shallowest paths first.
func (s source) list() tea.Msg {
	l, seen := listing{source: s}, map[string]bool{}
	add := func(path string) {
		if !seen[path] && !strings.ContainsFunc(path, unicode.IsControl) {
			seen[path], l.items = true, append(l.items, pick.Item{Label: path, Value: path})
		}
	}
	if s.prefix != "" {
		entries, _, _ := disk.List(disk.Host(), disk.Absolute(s.dir, s.prefix), maxPaths)
		for _, entry := range entries {
			if entry.IsDir() {
				add(s.prefix + entry.Name() + "/")
			} else {
				add(s.prefix + entry.Name())
			}
		}
	} else {
		ctx, cancel := context.WithTimeout(context.Background(), listTime)
		defer cancel()
		// The top comes first, so that one huge directory does not hide what lies beside it.
		for _, depth := range []int{2, 0} {
			walk.Tree{FS: disk.Host(), Root: s.dir, Top: s.dir, Depth: depth}.Files(ctx, func(path string, _ fs.FileMode) bool {
				path, _ = disk.Within(s.dir, path)
				for i := range len(path) {
					if path[i] == '/' {
						add(path[:i+1])
					}
				}
				add(path)
				return len(l.items) < maxPaths
			})
		}
	}
	depth := func(path string) int { return strings.Count(path[:len(path)-1], "/") + strings.Count("/"+path, "/.") }
	slices.SortFunc(l.items, func(a, b pick.Item) int {
		return cmp.Or(depth(a.Value)-depth(b.Value), strings.Compare(a.Value, b.Value))
	})
	return l
}
