// Package words says what a search finds, so that every store and the memory agree.
//
// A word is a run of letters and digits, in any case and with or without accents.
// Scripts that are written without spaces have a word to each character.
package words

import (
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

const (
	leastPrefix   = 3       // letters of a word that also finds longer ones
	maxWord       = 64      // bytes that count; a hash is told apart long before
	before, after = 40, 160 // bytes of a snippet around its match
)

// A Term is words that must follow each other, as in a path or "42-heron".
type Term []string

// IsPrefix reports whether the last word may be the start of a longer one.
func (t Term) IsPrefix() bool { return utf8.RuneCountInString(t[len(t)-1]) >= leastPrefix }

// Terms splits a query at its spaces. No character of it has a special meaning.
func Terms(query string) (terms []Term) {
	for field := range strings.FieldsSeq(query) {
		if term := Split(field); len(term) > 0 {
			terms = append(terms, term)
		}
	}
	return terms
}

// Split returns the words of a text. Of ASCII they hold only a-z and 0-9.
func Split(text string) (all []string) {
	for _, word := range scan(norm.NFC.String(text)) {
		all = append(all, word)
	}
	return all
}

// scan yields each word with its offset.
func scan(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		start, alone := -1, false
		for i, r := range text {
			inWord := unicode.IsLetter(r) || unicode.IsDigit(r) || start >= 0 && r >= utf8.RuneSelf && unicode.IsMark(r)
			unspaced := r >= 0xe00 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar)
			if start >= 0 && (!inWord || alone || unspaced) {
				if !yield(start, fold(text[start:i])) {
					return
				}
				start = -1
			}
			if inWord && start < 0 {
				start, alone = i, unspaced
			}
		}
		if start >= 0 {
			yield(start, fold(text[start:]))
		}
	}
}

func fold(word string) string {
	word = strings.Map(func(r rune) rune {
		if r >= utf8.RuneSelf && unicode.In(r, unicode.Latin, unicode.Greek) {
			// That of U+037A begins with a space, and PostgreSQL's index refuses the empty word that would make.
			if base, _ := utf8.DecodeRuneInString(norm.NFKD.String(string(r))); unicode.IsLetter(base) {
				r = base
			}
		}
		return unicode.ToLower(unicode.ToUpper(r))
	}, word)
	if len(word) > maxWord {
		word = strings.ToValidUTF8(word[:maxWord], "")
	}
	return word
}

// Index returns the position of the term's first match in the words of a text, or -1.
func (t Term) Index(text []string) int {
	last := len(t) - 1
	for i := 0; i+last < len(text); i++ {
		if end := text[i+last]; slices.Equal(text[i:i+last], t[:last]) && (end == t[last] || t.IsPrefix() && strings.HasPrefix(end, t[last])) {
			return i
		}
	}
	return -1
}

// Snippet returns one line of a text, around the term's first match.
func (t Term) Snippet(text string) string {
	text = strings.Join(strings.Fields(norm.NFC.String(text)), " ")
	var offsets []int
	var all []string
	for offset, word := range scan(text) {
		offsets, all = append(offsets, offset), append(all, word)
	}
	at := 0
	if i := t.Index(all); i >= 0 {
		at = offsets[i]
	}
	from, to := max(at-before, 0), min(at+after, len(text))
	snippet := strings.ToValidUTF8(text[from:to], "")
	if from > 0 {
		snippet = "…" + snippet
	}
	if to < len(text) {
		snippet += "…"
	}
	return snippet
}
