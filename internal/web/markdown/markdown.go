// Package markdown turns a model's Markdown into nodes of a page.
//
// The text is not trusted. HTML in it is shown as text, an image is never fetched but becomes a link,
// and a link leads only to the web or to mail.
package markdown

import (
	"net/url"
	"slices"
	"strings"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	gfm "github.com/yuin/goldmark/v2/extension/ast"
	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/pawl-runtime/pawl/internal/prose"
	"github.com/pawl-runtime/pawl/internal/web/ui"
)

// What is nested deeper than maxDepth is shown flat.
const maxDepth = 32

// Render returns a block of prose.
func Render(text string) g.Node {
	s := source(text)
	if tree, ok := prose.Parse(s); ok {
		return h.Div(h.Class("prose"), s.children(tree, 0))
	}
	return h.Div(h.Class("prose"), ui.Code("", text))
}

type source []byte

func (s source) children(n ast.Node, depth int) (nodes g.Group) {
	if depth > maxDepth {
		_ = ast.Walk(n, func(n ast.Node, entering bool) (ast.WalkStatus, error) {
			if entering && !n.HasChildren() {
				nodes = append(nodes, s.node(n, 0))
			}
			return ast.WalkContinue, nil
		})
		return nodes
	}
	for child := range n.Children() {
		nodes = append(nodes, s.node(child, depth+1))
	}
	return nodes
}

func (s source) node(n ast.Node, depth int) g.Node {
	inside := s.children(n, depth)
	switch n := n.(type) {
	case *ast.Text:
		return g.Group{ui.Text(n.Value.Value(s)), g.If(n.HardLineBreak() || n.SoftLineBreak(), h.Br())}
	case *ast.Paragraph:
		return h.P(inside)
	case *ast.Heading: // below those of the page
		return g.El("h"+ui.Itoa(min(max(n.Level+1, 3), 6)), inside)
	case *ast.Emphasis:
		return h.Em(inside)
	case *ast.Strong:
		return h.Strong(inside)
	case *gfm.Strikethrough:
		return h.Del(inside)
	case *ast.Blockquote:
		return h.BlockQuote(inside)
	case *ast.ThematicBreak:
		return h.Hr()
	case *ast.List:
		if n.IsOrdered() {
			return h.Ol(g.Attr("start", ui.Itoa(n.Start)), inside)
		}
		return h.Ul(inside)
	case *ast.ListItem:
		if status, ok := extension.TaskStatusOf(n); ok {
			return task(status != extension.TaskStatusActive, inside)
		}
		return h.Li(inside)

	case *ast.CodeSpan:
		return h.Code(ui.Text(n.Value.Value(s)))
	case *ast.CodeBlock:
		language, _ := n.Language(s)
		return ui.Code(language, n.Value.Str(s))
	case *ast.RawHTML:
		if tag := n.Value.Str(s); !slices.Contains([]string{"<br>", "<br/>", "<br />"}, tag) { // a table's cell has no other way
			return ui.Text(tag)
		}
		return h.Br()
	case *ast.HTMLBlock:
		return h.P(h.Class("verbatim"), ui.Text(strings.TrimSuffix(n.Value.Str(s), "\n")))

	case *ast.Link:
		return link(n.Destination.Value(s), inside)
	case *ast.AutoLink:
		return link(n.Destination.Value(s), ui.Text(n.Label.Value(s)))
	case *ast.Image:
		return link(n.Destination.Value(s), g.Group{g.Text("[image"), g.If(inside != nil, g.Text(": ")), inside, g.Text("]")})

	case *gfm.Table:
		return h.Div(h.Class("table"), h.TabIndex("0"), h.Table(inside))
	case *gfm.TableHeader:
		return h.THead(h.Tr(inside))
	case *gfm.TableBody:
		return h.TBody(inside)
	case *gfm.TableRow:
		return h.Tr(inside)
	case *gfm.TableCell:
		cell := h.Td
		if _, head := n.Parent().(*gfm.TableHeader); head && inside != nil {
			cell = h.Th
		}
		return cell(g.If(n.Alignment == gfm.AlignRight, h.Class("number")), inside)
	}
	return inside
}

func task(done bool, inside g.Node) g.Node {
	icon, label := "circle", "To do: "
	if done {
		icon, label = "check", "Done: "
	}
	return h.Li(h.Class("task"), ui.Icon(icon), h.Span(h.Class("unseen"), g.Text(label)), inside)
}

// link shows where it leads in its title. A path would lead into this site, so it is only named.
func link(destination string, label g.Node) g.Node {
	u, err := url.Parse(destination)
	if err != nil || u.Scheme != "mailto" && (u.Host == "" || u.Scheme != "http" && u.Scheme != "https") {
		return h.Span(h.Class("path"), h.Title(destination), label)
	}
	return h.A(h.Href(u.String()), h.Title(u.String()), h.Target("_blank"), h.Rel("noopener noreferrer nofollow"), label)
}
