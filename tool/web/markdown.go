package web

import (
	"context"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/JohannesKaufmann/dom"
	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/base"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/commonmark"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/strikethrough"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/table"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// Each of these bounds a way in which a small page can ask for much time or memory.
const (
	maxElements  = 200_000
	maxIndent    = 12      // lists, quotes and tables inside each other
	maxCells     = 500_000 // in all tables, with spans and short rows filled in
	maxLinkBytes = 8 << 20 // in all links, once they are absolute
)

// markdown converts the page at u. One that is too intricate comes as its bare words.
func markdown(ctx context.Context, page string, u *url.URL) string {
	if tooManyElements(page) {
		return words(page)
	}
	doc, err := html.Parse(strings.NewReader(page)) // refuses a depth of over 512
	if err != nil {
		return words(page)
	}
	t := tidier{base: u}
	t.tidy(doc, 0)

	c := converter.NewConverter(converter.WithPlugins(
		base.NewBasePlugin(), strikethrough.NewStrikethroughPlugin(),
		commonmark.NewCommonmarkPlugin(
			commonmark.WithListEndComment(false),
			commonmark.WithLinkEmptyHrefBehavior(commonmark.LinkBehaviorSkip),
			commonmark.WithLinkEmptyContentBehavior(commonmark.LinkBehaviorSkip)),
		table.NewTablePlugin(
			table.WithCellPaddingBehavior(table.CellPaddingBehaviorMinimal),
			table.WithNewlineBehavior(table.NewlineBehaviorPreserve), table.WithHeaderPromotion(true))))
	c.Register.Renderer(func(converter.Context, converter.Writer, *html.Node) converter.RenderStatus {
		if ctx.Err() != nil {
			return converter.RenderSuccess // skips the rest
		}
		return converter.RenderTryNext
	}, converter.PriorityEarly)
	out, err := c.ConvertNode(doc)
	if err != nil {
		return words(page)
	}
	text := string(out)
	if t.title != "" && text != "" && !strings.HasPrefix(text, "# ") {
		text = "# " + t.title + "\n\n" + text
	}
	return text
}

// tooManyElements counts what the parser would make. At any tag it may copy each formatting element that was left open.
func tooManyElements(page string) bool {
	open, copies, count := map[atom.Atom]int{}, 0, 0
	for z := html.NewTokenizer(strings.NewReader(page)); count <= maxElements && copies <= 4*maxElements; {
		kind := z.Next()
		if kind == html.ErrorToken {
			return false
		}
		if kind == html.TextToken {
			continue
		}
		name, _ := z.TagName()
		switch tag := atom.Lookup(name); {
		case kind != html.EndTagToken:
			if count++; isFormatting(tag) {
				open[tag]++
			}
		case open[tag] > 0:
			open[tag]--
		}
		for _, n := range open {
			copies += n
		}
	}
	return true
}

func isFormatting(tag atom.Atom) bool {
	return slices.Contains([]atom.Atom{
		atom.B, atom.Big, atom.Code, atom.Em, atom.Font, atom.I, atom.Nobr, atom.S, atom.Small, atom.Strike, atom.Strong, atom.Tt, atom.U,
	}, tag)
}

func isUnseen(tag atom.Atom) bool {
	return slices.Contains([]atom.Atom{atom.Script, atom.Style, atom.Noscript, atom.Iframe, atom.Template, atom.Svg, atom.Select}, tag)
}

// words returns the text of a page without building its tree.
func words(page string) string {
	var out strings.Builder
	unseen := false
	for z := html.NewTokenizer(strings.NewReader(page)); ; {
		switch kind := z.Next(); kind {
		case html.ErrorToken:
			return out.String()
		case html.TextToken:
			if text := strings.Fields(string(z.Text())); !unseen && len(text) > 0 {
				out.WriteString(strings.Join(text, " ") + "\n")
			}
		default:
			name, _ := z.TagName()
			unseen = kind == html.StartTagToken && isUnseen(atom.Lookup(name))
		}
	}
}

// A tidier drops what a reader would not see, makes links absolute, and keeps the limits.
type tidier struct {
	base             *url.URL
	title            string
	cells, linkBytes int
}

func (t *tidier) tidy(n *html.Node, indent int) {
	switch n.DataAtom {
	case atom.Title:
		if t.title == "" {
			t.title = strings.Join(strings.Fields(dom.CollectText(n)), " ")
		}
	case atom.Base:
		if u, err := t.base.Parse(dom.GetAttributeOr(n, "href", "")); err == nil {
			t.base = u
		}
	case atom.A, atom.Img:
		for i, a := range n.Attr {
			if a.Key == "href" || a.Key == "src" {
				n.Attr[i].Val = t.absolute(a.Val)
			}
		}
	case atom.Ul, atom.Ol, atom.Blockquote, atom.Table:
		if indent++; indent > maxIndent || n.DataAtom == atom.Table && !t.fits(n) {
			n.DataAtom, n.Data = atom.Div, "div"
		}
	}
	for _, child := range slices.Collect(n.ChildNodes()) {
		if hidden, ok := dom.GetAttribute(child, "hidden"); isUnseen(child.DataAtom) || ok && hidden != "until-found" {
			n.RemoveChild(child)
		} else {
			t.tidy(child, indent)
		}
	}
}

// absolute returns "" for a link that leads nowhere, such as a script or an image's own bytes.
func (t *tidier) absolute(link string) string {
	if t.linkBytes > maxLinkBytes {
		return ""
	}
	u, err := t.base.Parse(strings.TrimSpace(link))
	if err != nil || u.Scheme == "javascript" || u.Scheme == "data" {
		return ""
	}
	link = u.String()
	t.linkBytes += len(link)
	return link
}

// fits reports whether a table can be laid out in the cells that are left.
func (t *tidier) fits(table *html.Node) bool {
	span := func(n *html.Node, key string) int {
		size, _ := strconv.Atoi(dom.GetAttributeOr(n, key, ""))
		return min(max(size, 1), maxCells+1)
	}
	rows, row, widest, spanned := 1, 0, 0, 0
	for n := range table.Descendants() {
		switch n.DataAtom {
		case atom.Tr:
			rows, row = rows+1, 0
		case atom.Td, atom.Th:
			across, down := span(n, "colspan"), span(n, "rowspan")
			row, spanned = row+across, spanned+across*down
			if widest = max(widest, row); spanned > maxCells {
				return false
			}
		}
	}
	cells := max(rows*widest, spanned)
	if t.cells+cells > maxCells {
		return false
	}
	t.cells += cells
	return true
}
