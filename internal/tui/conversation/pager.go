package conversation

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/tui/look"
)

// A Pager is the whole session on the alternate screen, where each call and each reasoning
// opens to all of its arguments and output. It lays out only the entries that it passes.
type Pager struct {
	story  story
	title  string
	page   page
	height int // of the part between the title and the hints

	items   []*item // of the story's entries, and then of what is under way
	settled int     // how many are of entries
	allOpen bool

	top    place
	follow bool  // the end stays in sight
	chosen *item // what enter opens
	search search
}

// A place is a line of an item.
type place struct{ item, line int }

func (a place) before(b place) bool { return a.item < b.item || a.item == b.item && a.line < b.line }

// An item is an entry as the pager shows it.
type item struct {
	entry   entry
	flipped bool // it is open if the others are folded, and folded if they are open

	lines  []string
	on     page // that lines are for
	final  bool
	reader reader
}

// NewPager returns an empty pager, which follows the end.
func NewPager(t look.Theme, title string) *Pager {
	return &Pager{title: title, page: page{Theme: t, width: 78, key: "enter"}, height: 22, follow: true}
}

// Add takes the next stored event or live fragment.
func (p *Pager) Add(e event.Event) { p.story.add(e) }

// Abandon is as [View.Abandon].
func (p *Pager) Abandon() { p.story.abandon() }

// gather brings the items up to date. A call that was open while it ran stays so.
func (p *Pager) gather() {
	old := slices.Clone(p.items[p.settled:])
	p.items = p.items[:p.settled]
	p.settled += len(p.story.entries)
	for _, e := range append(p.story.entries, p.story.underWay()...) {
		if i := slices.IndexFunc(old, func(it *item) bool { return it.entry == e }); i >= 0 {
			p.items = append(p.items, old[i])
		} else {
			p.items = append(p.items, &item{entry: e})
		}
	}
	p.story.entries = nil
}

// lines returns those of an item, with the empty one before it.
func (p *Pager) lines(i int) []string {
	it, on := p.items[i], p.page
	on.open, on.now = p.allOpen != it.flipped, time.Time{}
	if it.on != on {
		*it = item{entry: it.entry, flipped: it.flipped, on: on}
	}
	if it.final {
		return it.lines
	}
	it.final = i < p.settled && !growing(it.entry)
	on.now = p.page.now
	r, isReply := it.entry.(*reply)
	if !isReply {
		it.lines = on.within(it.entry.lines(on))
		if len(it.lines) > 0 && (!minor(it.entry) || i == 0 || !minor(p.items[i-1].entry)) {
			it.lines = slices.Insert(it.lines, 0, "")
		}
		return it.lines
	}
	if it.lines == nil {
		it.lines = []string{""}
	}
	it.lines = append(it.lines, it.reader.next(r, on)...)
	if it.final {
		it.reader = reader{}
		return it.lines
	}
	return append(it.lines, it.reader.live(r, on)...)
}

// move returns the place n lines on, or back if n is negative. It stops at the start, and just past the last line.
func (p *Pager) move(at place, n int) place {
	for at.line += n; at.line < 0 && at.item > 0; {
		at.item--
		at.line += len(p.lines(at.item))
	}
	for at.line = max(at.line, 0); at.item < len(p.items) && at.line >= len(p.lines(at.item)); at.item++ {
		at.line -= len(p.lines(at.item))
	}
	if at.item >= len(p.items) {
		return place{item: len(p.items)}
	}
	return at
}

// lastTop returns the top of the last screenful.
func (p *Pager) lastTop() place { return p.move(place{item: len(p.items)}, -p.height) }

// settle keeps the top in range after a change of size or of items.
func (p *Pager) settle() {
	p.gather()
	if !p.follow && p.top.item < len(p.items) {
		p.top = p.move(place{p.top.item, min(p.top.line, len(p.lines(p.top.item)))}, 0)
	}
	if last := p.lastTop(); p.follow || last.before(p.top) {
		p.top = last
	}
}

func (p *Pager) scrollTo(top place) { p.top, p.follow = top, !top.before(p.lastTop()) }

// Key obeys a key, named as Bubble Tea does, and reports whether the pager is to be closed.
func (p *Pager) Key(key string) (closed bool) {
	p.settle()
	if p.search.typing {
		p.typed(key)
		return false
	}
	p.search.missed = false
	switch key {
	case "esc":
		closed, p.search = p.search.query == "", search{}
	case "q", "ctrl+o", "ctrl+c":
		closed = true
	case "up", "k":
		p.scrollTo(p.move(p.top, -1))
	case "down", "j":
		p.scrollTo(p.move(p.top, 1))
	case "pgup", "b", "ctrl+b":
		p.scrollTo(p.move(p.top, -max(p.height-1, 1)))
	case "pgdown", "space", "f", "ctrl+f":
		p.scrollTo(p.move(p.top, max(p.height-1, 1)))
	case "home", "g":
		p.scrollTo(place{})
	case "end", "G":
		p.follow = true
	case "tab", "n":
		p.next(1, key == "n")
	case "shift+tab", "p", "N":
		p.next(-1, key != "shift+tab")
	case "enter":
		p.flip()
	case "a":
		p.allOpen, p.top.line = !p.allOpen, 0
		for _, it := range p.items {
			it.flipped = false
		}
	case "/":
		p.search = search{typing: true}
	}
	return closed
}

// opens reports whether an item has more to show than its folded lines.
func (p *Pager) opens(i int) bool {
	switch e := p.items[i].entry.(type) {
	case *reply, footer:
		return false
	case *call, *child:
		return true
	case *thought:
		return strings.TrimSpace(e.source()) != ""
	default:
		folded, open := p.page, p.page
		open.open = true
		return len(e.source()) > maxTail || !slices.Equal(e.lines(folded), e.lines(open))
	}
}

// inSight returns the first and the last item on the screen, and which of them is chosen, or -1.
func (p *Pager) inSight() (first, last, chosen int) {
	first, last = p.top.item, min(p.move(p.top, p.height-1).item, len(p.items)-1)
	for chosen = last; chosen >= first; chosen-- {
		if p.items[chosen] == p.chosen {
			return first, last, chosen
		}
	}
	return first, last, -1
}

// next goes to the next match if there is a search, and otherwise chooses the next item that opens.
func (p *Pager) next(by int, match bool) {
	if match && p.search.query != "" {
		p.find(by)
		return
	}
	first, last, i := p.inSight()
	switch {
	case i >= 0:
		i += by
	case by > 0:
		i = first
	default:
		i = last
	}
	for ; 0 <= i && i < len(p.items); i += by {
		if p.opens(i) {
			p.chosen = p.items[i]
			p.reveal(place{item: i}, len(p.lines(i)))
			return
		}
	}
}

// reveal scrolls no further than it must to show n lines from a place, or the first screenful of them.
func (p *Pager) reveal(at place, n int) {
	if lowest := p.move(at, min(n, p.height)-p.height); at.before(p.top) {
		p.top = at
	} else if p.top.before(lowest) {
		p.top = lowest
	}
	p.follow = false
}

// flip opens or folds the chosen item, or else the last one in sight.
func (p *Pager) flip() {
	first, last, i := p.inSight()
	for ; i < 0 && last >= first; last-- {
		if p.opens(last) {
			i = last
		}
	}
	if i >= 0 {
		p.chosen = p.items[i]
		p.chosen.flipped = !p.chosen.flipped
		p.reveal(place{item: i}, len(p.lines(i)))
	}
}

// View returns exactly height lines: a title, the conversation and a line of hints.
func (p *Pager) View(now time.Time, width, height int) []string {
	p.page.width, p.page.now, p.height = max(width-2, 1), time.Time{}, max(height-2, 1)
	if p.story.running {
		p.page.now = now
	}
	p.settle()
	screen := []string{p.heading(width)}
	for at := p.top; at.item < len(p.items) && len(screen) <= p.height; at = (place{item: at.item + 1}) {
		lines := p.lines(at.item)
		for n := at.line; n < len(lines) && len(screen) <= p.height; n++ {
			margin := "  "
			if p.items[at.item] == p.chosen && (n > 0 || lines[n] != "") {
				margin = p.page.Accent("▌") + " "
			}
			screen = append(screen, margin+p.search.mark(p.page.Theme, lines[n]))
		}
	}
	screen = append(screen, make([]string, p.height+1-len(screen))...)
	screen = append(screen, p.hints(width))
	return page{width: width}.within(screen[len(screen)-max(height, 0):])
}

func (p *Pager) heading(width int) string {
	where := "end"
	if !p.follow && p.top.before(p.lastTop()) {
		where = fmt.Sprintf("%d%%", 100*p.top.item/len(p.items))
	}
	title := fit(p.title, width-len(where)-6)
	rule := strings.Repeat("─", max(width-look.Width(title)-len(where)-4, 0))
	return p.page.Dim("─ ") + p.page.Bold(title) + p.page.Dim(" "+rule+" "+where)
}

func (p *Pager) hints(width int) string {
	switch query := look.Clean(p.search.query); {
	case p.search.typing:
		return "/" + query + p.page.Styled(look.Reverse, " ")
	case p.search.missed:
		return p.page.Warn("Not found: " + query)
	case query != "":
		return "/" + query + p.page.Dim("  n/p next, previous · esc clear · q close")
	case width < 80:
		return p.page.Dim("n/p choose · enter open · a all · / search · q close")
	}
	return p.page.Dim("↑↓ scroll · n/p choose · enter open or fold · a open all · / search · q close")
}
