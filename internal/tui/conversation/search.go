package conversation

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"

	"github.com/pawl-runtime/pawl/internal/tui/look"
)

// A search looks for text in any case, also in what is folded.
type search struct {
	query   string
	typing  bool
	missed  bool
	pattern *regexp.Regexp // once the query is entered
	at      place          // of the latest match
}

func (p *Pager) typed(key string) {
	s := &p.search
	switch _, size := utf8.DecodeLastRuneInString(s.query); {
	case key == "esc", key == "ctrl+c", s.query == "" && (key == "enter" || key == "backspace"):
		*s = search{}
	case key == "backspace":
		s.query = s.query[:len(s.query)-size]
	case key == "space":
		s.query += " "
	case key == "enter":
		// It goes back from the foot of the screen, since the latest is the likeliest to be wanted.
		s.typing, s.at, s.pattern = false, p.move(p.top, p.height), regexp.MustCompile("(?i)"+regexp.QuoteMeta(s.query))
		p.find(-1)
	case len(key) == 1 && key[0] >= ' ', key != "" && key[0] >= utf8.RuneSelf: // and not the name of a key
		s.query += strings.ToValidUTF8(key, "")
	}
}

// find goes to the next match in a direction, and round the end.
func (p *Pager) find(by int) {
	s, n := &p.search, len(p.items)
	query := strings.ToLower(s.query)
	from := s.at
	if from.item >= n {
		from = place{}
	}
	for step := 0; step <= n && n > 0; step++ {
		i := (from.item + n + step*by) % n
		if !strings.Contains(strings.ToLower(p.items[i].entry.source()), query) {
			continue
		}
		// Nothing is opened unless the search stops in it.
		it, line := p.items[i], -1
		flipped := it.flipped
		it.flipped = !p.allOpen
		for _, match := range s.matches(p.lines(i)) {
			if (step > 0 || (match-from.line)*by > 0) && (line < 0 || by < 0) {
				line = match
			}
		}
		if line < 0 {
			it.flipped = flipped
			continue
		}
		s.at, p.chosen = (place{i, line}), nil
		if p.opens(i) {
			p.chosen = it
		}
		p.top, p.follow = p.move(s.at, -p.height/3), false
		return
	}
	s.missed = true
}

// matches returns the lines that match. If a break between lines hides the match, it returns the first.
func (s *search) matches(lines []string) []int {
	var found []int
	for i, line := range lines {
		if s.pattern.MatchString(ansi.Strip(line)) {
			found = append(found, i)
		}
	}
	if found == nil && len(lines) > 0 {
		return []int{0}
	}
	return found
}

// mark shows where a line matches, in place of its colours.
func (s *search) mark(t look.Theme, line string) string {
	if s.pattern == nil || !s.pattern.MatchString(ansi.Strip(line)) {
		return line
	}
	return s.pattern.ReplaceAllStringFunc(ansi.Strip(line), func(match string) string { return t.Styled(look.Reverse, match) })
}
