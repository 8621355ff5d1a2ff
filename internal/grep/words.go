package grep

import (
	"regexp/syntax"
	"strings"
	"unicode/utf8"
)

// maxWords bounds the passes over a text that one pattern may cost.
const maxWords = 32

type word struct {
	text   string
	folded bool // matches in either case
}

// required returns words of which every match of re holds one, or nil if it knows of none.
func required(re *syntax.Regexp) []word {
	switch re.Op {
	case syntax.OpLiteral:
		return literal(re)
	case syntax.OpCapture, syntax.OpPlus:
		return required(re.Sub[0])
	case syntax.OpRepeat:
		if re.Min > 0 {
			return required(re.Sub[0])
		}
	case syntax.OpConcat:
		var best []word
		for _, sub := range re.Sub {
			if words := required(sub); shortest(words) > shortest(best) {
				best = words
			}
		}
		return best
	case syntax.OpAlternate:
		var all []word
		for _, sub := range re.Sub {
			words := required(sub)
			if all = append(all, words...); words == nil || len(all) > maxWords {
				return nil
			}
		}
		return all
	}
	return nil
}

func literal(re *syntax.Regexp) []word {
	w := word{text: string(re.Rune), folded: re.Flags&syntax.FoldCase != 0}
	if w.folded {
		// Only ASCII is lowered for the search, and K and S have a third form outside it.
		runs := strings.FieldsFunc(w.text, func(r rune) bool { return r >= utf8.RuneSelf || strings.ContainsRune("KkSs", r) })
		w.text = ""
		for _, run := range runs {
			if len(run) > len(w.text) {
				w.text = run
			}
		}
	}
	if w.text == "" {
		return nil
	}
	return []word{w}
}

func shortest(words []word) (n int) {
	for i, w := range words {
		if i == 0 || len(w.text) < n {
			n = len(w.text)
		}
	}
	return n
}
