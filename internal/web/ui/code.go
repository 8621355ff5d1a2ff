package ui

import (
	"strings"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/pawl-runtime/pawl/internal/syntax"
	"github.com/pawl-runtime/pawl/internal/unidiff"
)

// maxColoured is how many bytes of code are worth their markup.
const maxColoured = 64 << 10

// Code is a block of it, in a language or of a file by its name, which may be empty. Long lines wrap, so that nothing hides to the right.
func Code(language, text string) g.Node {
	text = strings.TrimSuffix(strings.ReplaceAll(text, "\r\n", "\n"), "\n")
	code := g.Group{Text(text)}
	if highlighter := syntax.For(language); highlighter != (syntax.Highlighter{}) && len(text) <= maxColoured {
		code = nil
		for i, line := range strings.Split(text, "\n") {
			code = append(code, g.If(i > 0, g.Text("\n")), coloured(&highlighter, line))
		}
	}
	return h.Div(h.Class("code copyable"), h.Pre(h.Class("copied"), h.Code(code)), Copy())
}

func coloured(highlighter *syntax.Highlighter, line string) g.Node {
	var pieces g.Group
	var uncoloured strings.Builder
	highlighter.Line(line, func(text string, k syntax.Kind) {
		if k == 0 {
			uncoloured.WriteString(text)
			return
		}
		class := [...]string{syntax.Keyword: "k", syntax.Quoted: "s", syntax.Literal: "n", syntax.Comment: "c", syntax.Added: "good", syntax.Removed: "bad"}[k]
		pieces = append(pieces, Text(uncoloured.String()), h.Span(h.Class(class), Text(text)))
		uncoloured.Reset()
	})
	return append(pieces, Text(uncoloured.String()))
}

// Diff shows all of a unified diff, file by file.
func Diff(text string) g.Node {
	var rows g.Group
	var language, before, after syntax.Highlighter
	all := unidiff.Parse(text).Rows
	for i, r := range all {
		switch r.Sign {
		case unidiff.File:
			language = syntax.Highlighter{}
			if len(text) <= maxColoured {
				language = syntax.For(r.Path)
			}
			rows = append(rows, h.Div(h.Class("file"), Text(r.Path), h.Span(h.Class("muted"), Text(r.Text))))
		case unidiff.Hunk:
			before, after = language, language
			rows = append(rows, g.If(i > 0 && all[i-1].Sign != unidiff.File, h.Div(h.Class("gap"))))
		case unidiff.Other:
			rows = append(rows, h.Div(h.Class("other"), Text(r.Text)))
		default:
			side, class := &after, map[byte]string{'+': "added", '-': "removed"}[r.Sign]
			if r.Sign == '-' {
				side = &before
			}
			rows = append(rows, h.Div(h.Class("line "+class),
				h.Span(g.If(r.Number > 0, g.Text(Itoa(r.Number)))), h.Span(g.Text(string(r.Sign))), h.Code(coloured(side, r.Text))))
		}
	}
	return h.Div(h.Class("diff"), rows)
}

// DiffStat is how many lines a diff adds and removes.
func DiffStat(text string) g.Node {
	d := unidiff.Parse(text)
	return h.Span(h.Class("stat"), h.Span(h.Class("good"), g.Textf("+%d", d.Added)), g.Text(" "), h.Span(h.Class("bad"), g.Textf("−%d", d.Removed)))
}
