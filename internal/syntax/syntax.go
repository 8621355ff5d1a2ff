// Package syntax colours source code by its words: keywords, strings, comments and numbers.
//
// It parses nothing, so it is quick, takes any fragment, and is sometimes wrong.
package syntax

import (
	"path"
	"strings"
)

// A Kind is what a piece of code is. The zero value is plain.
type Kind int

// The kinds. The last two are lines of a diff.
const (
	Keyword Kind = iota + 1
	Quoted
	Literal
	Comment
	Added
	Removed
)

// A Highlighter colours the lines of one text, in order. The zero value leaves them
// as they are, and a copy goes on from the same place.
type Highlighter struct {
	language *language
	inside   *region // that an earlier line left open
}

// For returns the highlighter for the name on a fence, such as "python", or for a file's path.
func For(name string) Highlighter {
	name = strings.ToLower(path.Base(name))
	for _, name := range []string{name, strings.TrimPrefix(path.Ext(name), ".")} {
		for i := range languages {
			if has(languages[i].names, name) {
				return Highlighter{language: &languages[i]}
			}
		}
	}
	return Highlighter{}
}

// has reports whether word is in a list that spaces separate.
func has(list, word string) bool {
	for from := 0; word != ""; {
		i := strings.Index(list[from:], word)
		if i < 0 {
			break
		}
		start, end := from+i, from+i+len(word)
		if (start == 0 || list[start-1] == ' ') && (end == len(list) || list[end] == ' ') {
			return true
		}
		from = end
	}
	return false
}

// Line hands all of a line to write, piece by piece.
func (h *Highlighter) Line(line string, write func(text string, k Kind)) {
	switch {
	case h.language == nil:
		write(line, 0)
	case h.language.diff:
		write(line, diffKind(line))
	default:
		for i := 0; i < len(line); {
			n, kind := h.next(line, i)
			write(line[i:i+n], kind)
			i += n
		}
	}
}

func diffKind(line string) Kind {
	switch {
	case strings.HasPrefix(line, "@@"), strings.HasPrefix(line, "+++ "), strings.HasPrefix(line, "--- "):
		return Comment
	case strings.HasPrefix(line, "+"):
		return Added
	case strings.HasPrefix(line, "-"):
		return Removed
	}
	return 0
}

// next measures the token at line[i:].
func (h *Highlighter) next(line string, i int) (int, Kind) {
	l, rest := h.language, line[i:]
	if h.inside != nil {
		return h.through(h.inside, rest, 0)
	}
	if isWord(rest[0]) {
		n := 1
		for n < len(rest) && (isWord(rest[n]) || isDigit(rest[0]) && rest[n] == '.' && n+1 < len(rest) && isDigit(rest[n+1])) {
			n++
		}
		return n, l.kindOf(line[:i], rest[:n], rest[n:])
	}
	for j := range l.regions {
		r := &l.regions[j]
		if strings.HasPrefix(rest, r.open) && r.opens(line[:i], rest[len(r.open):]) {
			return h.through(r, rest, len(r.open))
		}
	}
	return 1, 0
}

// through measures text up to the end of a region, which it looks for from an offset.
func (h *Highlighter) through(r *region, text string, from int) (int, Kind) {
	h.inside = nil
	for i := from; r.close != "" && i < len(text); i++ {
		if strings.HasPrefix(text[i:], r.close) {
			return i + len(r.close), r.kind
		}
		if text[i] == '\\' && r.traits&escapes != 0 {
			i++
		}
	}
	if r.traits&spans != 0 {
		h.inside = r
	}
	return len(text), r.kind
}

func (r *region) opens(before, after string) bool {
	last := byte(' ')
	if before != "" {
		last = before[len(before)-1]
	}
	switch {
	case r.traits&afterSpace != 0:
		return last == ' ' || last == '\t'
	case r.traits&apart != 0:
		return !isWord(last)
	case r.traits&character != 0: // and not a lifetime or a prime
		end := strings.IndexByte(after[:min(len(after), 5)], '\'')
		return strings.HasPrefix(after, `\`) || end == 1 || end > 1 && after[0] >= 0x80
	}
	return true
}

func (l *language) kindOf(before, word, after string) Kind {
	if l.anyCase {
		word = strings.ToLower(word)
	}
	switch {
	case l.tags:
		if strings.HasSuffix(before, "<") || strings.HasSuffix(before, "</") {
			return Keyword
		}
	case isDigit(word[0]), has(l.literals, word):
		return Literal
	case l.keys != "" && len(before) < maxKey && isKey(before, after, l.keys):
		return Keyword
	case has(l.keywords, word) && !strings.HasSuffix(before, ".") && !strings.HasSuffix(before, "-") && !strings.HasPrefix(after, "-"):
		return Keyword
	}
	return 0
}

const maxKey = 120 // bytes of a line that a key may end within

// isKey reports whether the word between before and after is part of a name that starts its line and ends in sign.
func isKey(before, after, sign string) bool {
	inName := func(r rune) bool { return r >= 0x80 || isWord(byte(r)) || r == '-' || r == '.' }
	after = strings.TrimLeftFunc(after[:min(len(after), maxKey)], inName)
	return strings.Trim(strings.TrimRightFunc(before, inName), " \t-") == "" && strings.HasPrefix(strings.TrimLeft(after, " "), sign)
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// isWord holds for every byte beyond ASCII, so that no token ends inside a character.
func isWord(c byte) bool {
	return c >= 0x80 || c == '_' || isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'z'
}
