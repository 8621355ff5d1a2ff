package markup

import (
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	gfm "github.com/yuin/goldmark/v2/extension/ast"

	"github.com/pawl-runtime/pawl/internal/prose"
)

const (
	// A longer address is written out, since a link cannot be cut.
	maxURL      = 250
	maxLanguage = 20
	maxIndent   = 4
	maxColumn   = 40 // to which a table's cells are padded
)

type reader struct {
	source []byte
	// raw keeps the source's escapes, for a platform that will parse it again.
	raw    bool
	blocks []block
	// lead is the bullet that the next paragraph starts with.
	lead  string
	tight bool
}

func parse(markdown string, raw bool) []block {
	markdown = strings.ReplaceAll(strings.TrimPrefix(strings.ToValidUTF8(markdown, "\uFFFD"), "\uFEFF"), "\r\n", "\n")
	r := &reader{source: []byte(markdown), raw: raw}
	tree, ok := prose.Parse(r.source)
	if !ok {
		return []block{{code: true, spans: []span{{text: markdown}}}}
	}
	r.children(tree, 0, false)
	return r.blocks
}

func (r *reader) children(parent ast.Node, depth int, quoted bool) {
	for n := range parent.Children() {
		switch n := n.(type) {
		case *ast.Paragraph:
			r.prose(r.inline(n, nil), quoted)
		case *ast.Heading:
			r.prose(r.inline(n, []mark{{style: bold}}), quoted)
		case *ast.ThematicBreak:
			r.prose([]span{{text: "———"}}, quoted)
		case *ast.HTMLBlock:
			r.prose([]span{{text: r.html(n.Value.Str(r.source))}}, quoted)
		case *ast.CodeBlock:
			language, _ := n.Language(r.source)
			r.code(language, n.Value.Str(r.source))
		case *gfm.Table:
			r.code("", r.table(n))
		case *ast.Blockquote:
			r.children(n, depth, true)
		case *ast.List:
			r.list(n, depth, quoted)
		default:
			r.children(n, depth, quoted)
		}
	}
}

func (r *reader) prose(spans []span, quoted bool) {
	r.blocks = append(r.blocks, block{spans: append([]span{{text: r.lead}}, spans...), quoted: quoted, tight: r.tight})
	r.lead, r.tight = "", false
}

// html breaks up with zero-width spaces what a platform that parses it again could take for a tag or an image.
func (r *reader) html(text string) string {
	if !r.raw {
		return text
	}
	return strings.NewReplacer("<", "<\u200b", "![", "!\u200b[").Replace(text)
}

func (r *reader) code(language, text string) {
	if r.lead != "" {
		r.prose(nil, false)
	}
	if len(language) > maxLanguage || strings.Trim(strings.ToLower(language), "abcdefghijklmnopqrstuvwxyz0123456789+#-_") != "" {
		language = ""
	}
	r.blocks = append(r.blocks, block{spans: []span{{text: text}}, code: true, language: language})
}

func (r *reader) list(list *ast.List, depth int, quoted bool) {
	if r.lead != "" {
		r.prose(nil, quoted)
	}
	number := list.Start
	for item := range list.Children() {
		bullet := "• "
		if list.IsOrdered() {
			bullet = strconv.Itoa(number) + ". "
		} else if r.raw {
			bullet = "- "
		}
		if status, ok := extension.TaskStatusOf(item); ok && status == extension.TaskStatusActive {
			bullet += "☐ "
		} else if ok {
			bullet += "☑ "
		}
		r.lead, r.tight = strings.Repeat("    ", min(depth, maxIndent))+bullet, depth > 0 || number > list.Start
		if r.children(item, depth+1, quoted); r.lead != "" { // such as an answer that is just "42."
			r.prose(nil, quoted)
		}
		number++
	}
	r.lead, r.tight = "", false
}

// table lines the cells up, to be shown as code.
func (r *reader) table(table *gfm.Table) string {
	var rows [][]string
	var widths []int
	cells := reader{source: r.source}
	_ = ast.Walk(table, func(n ast.Node, entering bool) (ast.WalkStatus, error) {
		if _, ok := n.(*gfm.TableCell); !ok || !entering {
			return ast.WalkContinue, nil
		} else if n.PreviousSibling() == nil {
			rows = append(rows, nil)
		}
		text, row := Plain.spans(cells.inline(n, nil), 0), &rows[len(rows)-1]
		if len(*row) == len(widths) {
			widths = append(widths, 0)
		}
		widths[len(*row)] = min(max(widths[len(*row)], ansi.StringWidth(text)), maxColumn)
		*row = append(*row, text)
		return ast.WalkSkipChildren, nil
	})
	var out strings.Builder
	for _, row := range rows {
		for i := range row {
			row[i] += strings.Repeat(" ", max(widths[i]-ansi.StringWidth(row[i]), 0))
		}
		out.WriteString(strings.TrimRight(strings.Join(row, " | "), " ") + "\n")
	}
	return out.String()
}

func (r *reader) inline(parent ast.Node, marks []mark) (spans []span) {
	add := func(text string, marks []mark) {
		if text != "" {
			spans = append(spans, span{text, marks})
		}
	}
	linked := func(n ast.Node, destination string) {
		url, ok := address(destination)
		if ok = ok && n.HasChildren() && !has(marks, link); ok {
			spans = append(spans, r.inline(n, with(marks, mark{link, url}))...)
			return
		}
		label := r.inline(n, marks)
		if spans = append(spans, label...); len(label) == 0 {
			add(destination, marks)
		} else if destination != "" && destination != (block{spans: label}).text() {
			add(" ("+destination+")", marks)
		}
	}
	for n := range parent.Children() {
		switch n := n.(type) {
		case *ast.Text:
			if r.raw {
				add(n.Value.Str(r.source), marks)
			} else {
				add(n.Value.Value(r.source), marks)
			}
			if n.HardLineBreak() || n.SoftLineBreak() {
				add("\n", marks)
			}
		case *ast.CodeSpan:
			add(n.Value.Value(r.source), with(marks, mark{style: code}))
		case *ast.RawHTML:
			add(r.html(n.Value.Str(r.source)), marks)
		case *ast.AutoLink: // apps make links of these themselves
			add(n.Label.Value(r.source), marks)
		case *ast.Link:
			linked(n, n.Destination.Value(r.source))
		case *ast.Image:
			linked(n, n.Destination.Value(r.source))
		case *ast.Strong:
			spans = append(spans, r.inline(n, with(marks, mark{style: bold}))...)
		case *ast.Emphasis:
			spans = append(spans, r.inline(n, with(marks, mark{style: italic}))...)
		case *gfm.Strikethrough:
			spans = append(spans, r.inline(n, with(marks, mark{style: struck}))...)
		default:
			spans = append(spans, r.inline(n, marks)...)
		}
	}
	return spans
}

func has(marks []mark, s style) bool {
	return slices.ContainsFunc(marks, func(m mark) bool { return m.style == s })
}

func with(marks []mark, m mark) []mark {
	if has(marks, m.style) {
		return marks
	}
	return append(slices.Clip(marks), m)
}

// address returns a destination on the web, with none of the characters that end a link in any dialect.
func address(destination string) (string, bool) {
	u, err := url.Parse(destination)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return "", false
	}
	text := strings.NewReplacer(`"`, "%22", "<", "%3C", ">", "%3E", "|", "%7C", "(", "%28", ")", "%29", " ", "%20", "`", "%60").Replace(u.String())
	return text, len(HTML.Escape(text)) <= maxURL
}
