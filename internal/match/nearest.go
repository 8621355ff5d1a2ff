package match

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/internal/textfile"
)

const (
	maxNearestLines = 20
	maxNearestLine  = 300 // bytes, both compared and shown
	minLikeness     = 0.3
)

// Missing returns an [ErrMissing] that shows the lines of text most like quote.
func Missing(text, quote string) error {
	lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	quoted := strings.Split(strings.Trim(quote, "\n"), "\n")
	want := newProfile(quoted...)

	// A window as tall as the quote slides down the text.
	scores := make([]score, len(lines))
	var window score
	best, bestEnd := minLikeness, 0
	for i, line := range lines {
		scores[i] = want.score(line)
		window.hits, window.size = window.hits+scores[i].hits, window.size+scores[i].size
		if j := i - len(quoted); j >= 0 {
			window.hits, window.size = window.hits-scores[j].hits, window.size-scores[j].size
		}
		if likeness := want.likeness(window); likeness > best {
			best, bestEnd = likeness, i+1
		}
	}
	if bestEnd == 0 {
		return fmt.Errorf("%w, and no lines are like it", ErrMissing)
	}
	var shown strings.Builder
	start := max(bestEnd-len(quoted)-1, 0)
	for i := start; i < min(bestEnd+1, start+maxNearestLines, len(lines)); i++ {
		fmt.Fprintf(&shown, "\n%d\t%s", i+1, textfile.Clip(lines[i], maxNearestLine))
	}
	return fmt.Errorf("%w; the nearest lines are:%s", ErrMissing, shown.String())
}

// Closest returns up to n of names that are like name, the likest first.
func Closest(name string, names []string, n int) []string {
	want := newProfile(name)
	likeness := make(map[string]float64)
	var found []string
	for _, other := range names {
		// Short names share an extension and little else, so the bar is higher than for lines.
		if l := want.likeness(want.score(other)); l >= 0.55 {
			likeness[other], found = l, append(found, other)
		}
	}
	slices.SortFunc(found, func(a, b string) int { return cmp.Or(cmp.Compare(likeness[b], likeness[a]), cmp.Compare(a, b)) })
	return found[:min(len(found), n)]
}

// A profile is the pairs of neighbouring bytes in a text.
type profile struct {
	has  [1 << 16]bool
	size int
}

// A score counts the pairs in a text, and those of them that a profile has.
type score struct{ hits, size int }

func newProfile(lines ...string) *profile {
	p := new(profile)
	for _, line := range lines {
		for pair := range pairs(line) {
			p.has[pair] = true
			p.size++
		}
	}
	return p
}

func (p *profile) score(line string) (s score) {
	for pair := range pairs(line) {
		s.size++
		if p.has[pair] {
			s.hits++
		}
	}
	return s
}

// likeness is Dice's coefficient, from 0 to 1.
func (p *profile) likeness(s score) float64 {
	return 2 * float64(min(s.hits, p.size)) / float64(max(s.size+p.size, 1))
}

func pairs(line string) iter.Seq[uint16] {
	return func(yield func(uint16) bool) {
		line = strings.ToLower(textfile.Clip(strings.TrimSpace(line), maxNearestLine))
		var pair uint16
		for i := range len(line) {
			if pair = pair<<8 | uint16(line[i]); !yield(pair) {
				return
			}
		}
	}
}
