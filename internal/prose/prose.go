// Package prose parses Markdown that is not trusted, within bounds.
package prose

import (
	"strings"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	"github.com/yuin/goldmark/v2/parser"
)

const (
	// Some shapes take a parser time by the square of their size.
	maxSize = 256 << 10
	// A table's rows are padded to its width, and each use of a reference repeats its address. So little text can stand for very much.
	maxCells, maxAddresses = 100_000, 4 * maxSize
)

// Parse reads GitHub's Markdown. It reports false for a text that is over the bounds, and is better shown as it is.
func Parse(text []byte) (_ ast.Node, ok bool) {
	if len(text) > maxSize || mostCells(string(text)) > maxCells {
		return nil, false
	}
	tree := parser.New(parser.WithExtensions(extension.NewGFMParser())).Parse(text)
	return tree, addresses(tree, text) <= maxAddresses
}

// mostCells bounds those of the text's tables. Each ends at a blank line, if not before.
func mostCells(text string) (cells int) {
	width := 0
	for line := range strings.Lines(text) {
		if strings.Trim(line, " \t\r\n") == "" {
			width = 0
		}
		width = max(width, strings.Count(line, "|"))
		cells += width
	}
	return cells
}

// addresses adds up the bytes of all that links lead to, until that is too much.
func addresses(tree ast.Node, s []byte) (size int) {
	_ = ast.Walk(tree, func(n ast.Node, entering bool) (ast.WalkStatus, error) {
		if link, ok := n.(*ast.Link); ok && entering {
			size += len(link.Destination.Value(s))
		} else if image, ok := n.(*ast.Image); ok && entering {
			size += len(image.Destination.Value(s))
		}
		if size > maxAddresses {
			return ast.WalkStop, nil
		}
		return ast.WalkContinue, nil
	})
	return size
}
