package thread

import (
	"strconv"
	"strings"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/web/markdown"
	"github.com/pawl-runtime/pawl/internal/web/ui"
)

// A prompt is what a person said.
type prompt struct {
	place
	text, by string
	files    []event.File
	steering bool
}

// attachedText begins each text file at the end of a prompt.
const attachedText = "\n\n<file name="

// parts returns what is shown at once, and the label of the fold that has the rest.
func (p *prompt) parts() (shown, label string) {
	shown = p.text
	if said, files, ok := strings.Cut(p.text, attachedText); ok && strings.HasSuffix(files, "</file>") {
		var names []string
		for file := range strings.SplitSeq(files, "</file>"+attachedText) {
			quoted, _ := strconv.QuotedPrefix(file)
			name, _ := strconv.Unquote(quoted)
			names = append(names, name)
		}
		shown, label = said, "Attached: "+strings.Join(names, ", ")
	}
	if len(shown) > inline {
		shown, label = strings.ToValidUTF8(shown[:inline], ""), "The rest, "+ui.Size(int64(len(p.text)-inline))
	}
	return shown, label
}

func (p *prompt) folded(*Thread) g.Node {
	shown, _ := p.parts()
	return clipped("", strings.TrimLeft(p.text[min(len(shown), len(p.text)):], "\n"))
}

func (p *prompt) render(t *Thread) g.Node {
	shown, label := p.parts()
	return h.Article(p.attributes("prompt copyable"+map[bool]string{true: " steering"}[p.steering]), h.Aria("label", "Prompt"),
		h.Div(h.Class("said copied"),
			h.P(h.Class("verbatim"), ui.Text(shown)),
			g.If(label != "", ui.Fold(h.Span(h.Class("clip"), ui.Line(label)), t.lazy(p, p.seq))),
			t.files(p.seq, p.files),
		),
		actions(p.seq-1, h.Span(ui.Line(p.by)), g.If(p.steering, h.Span(g.Text("during the turn"))), ui.When(p.time)),
	)
}

// actions are those of a message. A fork begins with the events up to at.
func actions(at int64, before ...g.Node) g.Node {
	return h.Div(h.Class("actions"), g.Group(before), ui.Copy(),
		ui.IconButton("fork", "Fork from here", h.Data("fork", ui.Itoa(at))),
		ui.IconButton("rewind", "Rewind to before this turn", g.Attr("data-rewind")),
	)
}

// files shows the images and PDFs of the event at seq.
func (t *Thread) files(seq int64, files []event.File) g.Node {
	var links g.Group
	for i, f := range files {
		url := ui.Path("/v1/sessions/%s/attachments/%s-%s", t.Session, ui.Itoa(seq), ui.Itoa(i))
		if name := strings.TrimSpace(f.Name + " (" + f.Type + ")"); strings.HasPrefix(f.Type, "image/") {
			links = append(links, h.Button(h.Class("picture"), g.Attr("data-enlarge"), h.Img(h.Src(url), h.Alt(name), h.Loading("lazy"))))
		} else {
			links = append(links, h.A(h.Class("button"), h.Href(url), h.Download(""), ui.Icon("file"), ui.Line(name)))
		}
	}
	return g.If(links != nil, h.Div(h.Class("row"), links))
}

// A reply is what a model reasoned and said in one step.
type reply struct {
	place
	text, reasoning strings.Builder
	finished        int64 // the seq of that event
}

func (r *reply) folded(*Thread) g.Node {
	return h.Div(h.Class("reasoning"), markdown.Render(r.reasoning.String()))
}

func (r *reply) render(t *Thread) g.Node {
	text, reasoning := r.text.String(), strings.TrimSpace(r.reasoning.String())
	said := strings.TrimSpace(text) != ""
	return h.Article(r.attributes("reply copyable"), h.Aria("label", "Reply"),
		g.Iff(reasoning != "", func() g.Node {
			label, line, body := "Thought", firstLine(reasoning), t.lazy(r, r.finished)
			if r.finished == 0 && !said {
				label, line = "Thinking", lastLine(reasoning)
			}
			if r.finished == 0 || len(reasoning) <= inline {
				body = r.folded(t)
			}
			return ui.Fold(g.Group{h.B(g.Text(label)), h.Span(h.Class("clip muted"), ui.Line(strings.Trim(strings.ReplaceAll(line, "**", ""), "*# ")))}, body)
		}),
		g.Iff(said, func() g.Node {
			return h.Div(ui.Key("text"), h.Class("copied"), g.If(r.finished > 0, h.Data("text", text)), markdown.Render(text))
		}),
		g.If(said && r.finished > 0, actions(r.finished)),
	)
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return line
}

func lastLine(text string) string {
	text = strings.TrimSpace(text)
	return text[strings.LastIndexByte(text, '\n')+1:]
}
