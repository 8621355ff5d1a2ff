package compose

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

const (
	// A paste beyond either of these is folded.
	pasteLines, pasteBytes = 10, 1000
	// maxUnfolded bounds a text from the history or an editor, since each key lays the text out again.
	maxUnfolded = 16 << 10

	firstToken, maxFolds = 0x100000, 0xfffe
)

// folds are the texts that were folded. Each stands in the buffer as one character
// of the last private plane, so that it moves, is cut and is undone as a unit.
type folds []fold

type fold struct{ text, label string }

func isToken(r rune) bool { return r >= firstToken }

// pasted returns what stands for a paste in the buffer.
func (f *folds) pasted(text string) string {
	return f.fold(text, len(text) > pasteBytes || strings.Count(text, "\n") >= pasteLines)
}

// whole returns what stands for a text that a person expects to see.
func (f *folds) whole(text string) string { return f.fold(lineFeeds(text), len(text) > maxUnfolded) }

// fold also folds a small text that has a token's character, which would be taken for another fold.
func (f *folds) fold(text string, large bool) string {
	if !large && !strings.ContainsFunc(text, isToken) || len(*f) == maxFolds {
		return text
	}
	label := fmt.Sprintf("[pasted %d characters]", utf8.RuneCountInString(text))
	if lines := strings.Count(strings.TrimSuffix(text, "\n"), "\n") + 1; lines > 1 {
		label = fmt.Sprintf("[pasted %d lines]", lines)
	}
	*f = append(*f, fold{text, label})
	return string(rune(firstToken + len(*f) - 1))
}

func (f folds) of(r rune) (fold, bool) {
	if !isToken(r) || int(r-firstToken) >= len(f) {
		return fold{}, false
	}
	return f[r-firstToken], true
}

// open unfolds a text of the buffer.
func (f folds) open(text string) string {
	if len(f) == 0 {
		return text
	}
	var out strings.Builder
	for _, r := range text {
		if fold, ok := f.of(r); ok {
			out.WriteString(fold.text)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
