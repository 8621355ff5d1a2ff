// Package grep finds the lines of a text that match a regular expression.
//
// Go's regular expressions are slow beside a plain search for bytes. So a
// pattern is tried only on lines that hold a word which every match must hold.
package grep

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"regexp"
	"regexp/syntax"

	"github.com/pawl-runtime/pawl/internal/textfile"
)

// A line longer than maxLine is searched in pieces. They overlap, so that only
// a very long match can fall between two.
const (
	maxLine = 1 << 20
	overlap = 4 << 10
)

// A Pattern is a compiled expression. It is safe for concurrent use.
type Pattern struct {
	re    *regexp.Regexp
	words [][]byte // each match holds one; none if that is not known
	lower bool     // words are to be sought in text turned to lower case
}

// Compile reads an expression in the syntax of package regexp.
func Compile(expr string, ignoreCase bool) (*Pattern, error) {
	flags, prefix := syntax.Perl, ""
	if ignoreCase {
		flags, prefix = flags|syntax.FoldCase, "(?i)"
	}
	tree, err := syntax.Parse(expr, flags)
	if err != nil {
		return nil, err
	}
	p := new(Pattern)
	if p.re, err = regexp.Compile(prefix + expr); err != nil {
		return nil, err
	}
	words := required(tree)
	for _, w := range words {
		p.lower = p.lower || w.folded
	}
	for _, w := range words {
		text := []byte(w.text)
		if p.lower {
			text = appendLower(nil, text)
		}
		p.words = append(p.words, text)
	}
	return p, nil
}

// A Match is a line that matches.
type Match struct {
	Line  int    // from 1
	Text  []byte // valid UTF-8 without the line ending; only good until the next match
	Start int    // of the first match in Text
}

// A Searcher holds the buffers that one goroutine needs, from file to file.
type Searcher struct {
	pattern        *Pattern
	file           *bufio.Reader
	block, lowered []byte
	next           []int // where each word next occurs in the block
}

// Searcher returns a new searcher for p.
func (p *Pattern) Searcher() *Searcher {
	return &Searcher{
		pattern: p,
		file:    bufio.NewReaderSize(nil, textfile.BufferSize),
		block:   make([]byte, 2*textfile.BufferSize),
		next:    make([]int, len(p.words)),
	}
}

// Search calls found for each line of r that matches, until it returns false.
// It returns [textfile.ErrBinary] if r holds no text.
func (s *Searcher) Search(ctx context.Context, r io.Reader, found func(Match) bool) error {
	s.file.Reset(r)
	text, err := textfile.NewReader(s.file)
	if err != nil {
		return err
	}
	blocks := bufio.NewScanner(text)
	blocks.Buffer(s.block, maxLine)
	blocks.Split(splitBlocks)
	reported := 0 // the pieces of a long line count once
	once := func(m Match) bool {
		if m.Line == reported {
			return true
		}
		reported = m.Line
		return found(m)
	}
	for line := 1; blocks.Scan(); {
		if err := ctx.Err(); err != nil {
			return err
		}
		block := textfile.Valid(blocks.Bytes())
		if !s.searchBlock(block, line, once) {
			return nil
		}
		line += bytes.Count(block, []byte("\n"))
	}
	return blocks.Err()
}

// splitBlocks yields as many whole lines as there are.
func splitBlocks(data []byte, atEOF bool) (int, []byte, error) {
	n := bytes.LastIndexByte(data, '\n') + 1
	if atEOF {
		n = len(data)
	} else if n == 0 && len(data) >= maxLine {
		return len(textfile.Clip(data, len(data)-overlap)), textfile.Clip(data, len(data)-1), nil
	}
	if n == 0 {
		return 0, nil, nil
	}
	return n, data[:n], nil
}

func (s *Searcher) searchBlock(block []byte, line int, found func(Match) bool) bool {
	haystack := block
	if s.pattern.lower {
		s.lowered = appendLower(s.lowered[:0], block)
		haystack = s.lowered
	}
	for i := range s.next {
		s.next[i] = -1
	}
	for at := 0; at < len(block); line++ {
		hit := s.candidate(haystack, at)
		if hit == len(block) {
			break
		}
		start := at + bytes.LastIndexByte(block[at:hit], '\n') + 1
		line += bytes.Count(block[at:start], []byte("\n"))
		text, _, _ := bytes.Cut(block[start:], []byte("\n"))
		at = start + len(text) + 1
		text = bytes.TrimSuffix(text, []byte("\r"))
		if span := s.pattern.re.FindIndex(text); span != nil && !found(Match{line, text, span[0]}) {
			return false
		}
	}
	return true
}

// candidate returns the first position from at that may be in a match, or the end.
func (s *Searcher) candidate(haystack []byte, at int) int {
	if len(s.next) == 0 {
		return at
	}
	first := len(haystack)
	for i, word := range s.pattern.words {
		if s.next[i] < at {
			s.next[i] = len(haystack)
			if j := bytes.Index(haystack[at:], word); j >= 0 {
				s.next[i] = at + j
			}
		}
		first = min(first, s.next[i])
	}
	return first
}

// appendLower changes ASCII alone, so that positions stay the same.
func appendLower(out, text []byte) []byte {
	out = append(out, text...)
	added := out[len(out)-len(text):]
	for i, c := range added {
		if c-'A' <= 'Z'-'A' {
			added[i] = c + 'a' - 'A'
		}
	}
	return out
}
