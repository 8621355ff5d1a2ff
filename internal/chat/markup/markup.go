// Package markup turns a model's Markdown into messages that a chat app takes.
//
// The text is parsed into a flat list of blocks, whose spans each carry all their styles. So a block can
// be cut anywhere, and both halves are still whole: a code block that is cut becomes two code blocks.
package markup

import (
	"slices"
	"sort"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// MinLimit is the least limit under which [Split] can keep its promise.
const MinLimit = 400

// A Part is one message.
type Part struct {
	Text string
	// Plain is the same with no markup, for a platform that refuses Text.
	Plain string
}

// Split returns messages of at most limit UTF-16 units, markup included. It cuts between blocks where it
// can, and otherwise between lines, or words. The same input always gives the same parts.
func Split(markdown string, d Dialect, limit int) (parts []Part) {
	var next Part
	var used int
	for _, whole := range parse(markdown, d == Markdown) {
		for _, b := range whole.fit(d, limit) {
			gap, size := "\n\n", b.size(d)
			if b.tight {
				gap = "\n"
			}
			if used > 0 && used+len(gap)+size > limit {
				parts, next, used = append(parts, next), Part{}, 0
			}
			if used == 0 {
				gap = ""
			}
			next.Text += gap + d.block(b)
			next.Plain += gap + Plain.block(b)
			used += len(gap) + size
		}
	}
	if used > 0 {
		parts = append(parts, next)
	}
	return parts
}

// Size counts as the strictest platform does.
func Size(text string) (units int) {
	for _, r := range text {
		units += utf16.RuneLen(r)
	}
	return units
}

// Fence returns Markdown that shows a text as it is, whatever it holds.
func Fence(language, text string) string {
	fence := backticks(text, 3)
	return fence + language + "\n" + strings.TrimSuffix(text, "\n") + "\n" + fence
}

// backticks returns a run of at least least, and longer than any in the text.
func backticks(text string, least int) string {
	run := 0
	for _, c := range []byte(text) {
		if run++; c != '`' {
			run = 0
		}
		least = max(least, run+1)
	}
	return strings.Repeat("`", least)
}

type style int

const (
	bold style = iota
	italic
	struck
	code
	link
)

type mark struct {
	style style
	url   string
}

type span struct {
	text  string
	marks []mark // the outermost first
}

// A block is a paragraph, an item of a list, or code.
type block struct {
	spans    []span
	code     bool
	language string
	quoted   bool
	tight    bool // no empty line comes before it
}

func (b block) text() string {
	var text strings.Builder
	for _, s := range b.spans {
		text.WriteString(s.text)
	}
	return text.String()
}

func (b block) size(d Dialect) int { return max(Size(d.block(b)), Size(Plain.block(b))) }

// slice takes offsets in the block's text.
func (b block) slice(from, to int) block {
	spans := b.spans
	b.spans = nil
	for _, s := range spans {
		if start, end := max(from, 0), min(to, len(s.text)); start < end {
			b.spans = append(b.spans, span{s.text[start:end], s.marks})
		}
		if from, to = from-len(s.text), to-len(s.text); to <= 0 {
			break
		}
	}
	return b
}

// fit cuts a block into some that are each within the limit. One with nothing to see is left out, since platforms refuse it.
func (b block) fit(d Dialect, limit int) (blocks []block) {
	text := b.text()
	for from := 0; from < len(text); {
		to := b.reach(text, from, d, limit)
		piece, blank := text[from:to], " \n"
		if b.code {
			blank = "\n"
		}
		blocks = append(blocks, b.slice(from, from+len(strings.TrimRight(piece, blank))))
		from = to
	}
	return slices.DeleteFunc(blocks, func(b block) bool { return strings.TrimSpace(b.text()) == "" })
}

// reach returns where a piece that starts at from should end.
func (b block) reach(text string, from int, d Dialect, limit int) int {
	most := min(len(text)-from, utf8.UTFMax*limit)
	whole := func(n int) int {
		for from+n < len(text) && !utf8.RuneStart(text[from+n]) {
			n++
		}
		return from + n
	}
	tooLong := func(n int) bool { return b.slice(from, whole(n)).size(d) > limit }
	if from+most == len(text) && !tooLong(most) {
		return len(text)
	}
	to := whole(max(sort.Search(most, tooLong)-1, 1))
	for _, gap := range []string{"\n", " "} {
		if i := strings.LastIndex(text[from:to], gap); i > (to-from)/2 || i > 0 && b.code && gap == "\n" {
			return from + i + 1
		}
	}
	return to
}
