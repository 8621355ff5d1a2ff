package pick

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"
)

// Rank returns the items that match each word of a query, the best first, and equals in
// their order. A word matches a label that has its letters in order, or a detail that has it whole.
func Rank(items []Item, query string) []Item {
	words := strings.Fields(strings.ToLower(query))
	if len(words) == 0 {
		return items
	}
	type match struct{ index, cost int }
	var matches []match
next:
	for i, item := range items {
		label, total := strings.ToLower(item.Label), 0
		for _, word := range words {
			n, ok := cost(label, word)
			if !ok && !strings.Contains(strings.ToLower(item.Detail), word) {
				continue next
			}
			total += n
		}
		matches = append(matches, match{i, total})
	}
	slices.SortFunc(matches, func(a, b match) int { return cmp.Or(a.cost-b.cost, a.index-b.index) })
	ranked := make([]Item, len(matches))
	for i, m := range matches {
		ranked[i] = items[m.index]
	}
	return ranked
}

// cost says how loosely a label matches. What follows a label's last slash is its name, and counts most.
func cost(label, word string) (n int, ok bool) {
	const loosest = 1000
	name := strings.TrimSuffix(label, "/")
	name = name[strings.LastIndexByte(name, '/')+1:]
	switch {
	case name == word || label == word:
		return 0, true
	case strings.HasPrefix(name, word) || strings.HasPrefix(label, word):
		return 1, true
	case strings.Contains(name, word):
		return 2, true
	case strings.Contains(label, word):
		return 3, true
	}
	if n, ok = gaps(name, word); ok {
		return 4 + n, true
	}
	if n, ok = gaps(label, word); ok {
		return 8 + n, true
	}
	return loosest, false
}

// gaps finds the letters of word in text, and counts the jumps between them: double those into the middle of a word.
func gaps(text, word string) (n int, ok bool) {
	for _, r := range word {
		i := strings.IndexRune(text, r)
		switch {
		case i < 0:
			return 0, false
		case i == 0:
		case strings.IndexByte("/_-. ", text[i-1]) >= 0:
			n++
		default:
			n += 2
		}
		_, size := utf8.DecodeRuneInString(text[i:])
		text = text[i+size:]
	}
	return n, true
}
