package thread

import (
	"context"
	"strconv"
	"strings"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/web/ui"
)

const (
	// inline is how many bytes come with an entry. More are fetched when it is opened.
	inline = 2 << 10
	// maxShown is how many bytes of one text a page is given.
	maxShown = 256 << 10
)

// A folding entry has a body that [Folded] can make again from the log.
type folding interface {
	entry
	folded(*Thread) g.Node
}

// lazy stands for the body of an entry whose events end at last.
func (t *Thread) lazy(e folding, last int64) g.Node {
	return ui.Lazy(ui.Path("/s/%s/entries/%s?to=%s", t.Session, e.at().key, ui.Itoa(last)))
}

// Folded returns the body of the entry with a key, whose events end at last.
func Folded(ctx context.Context, s *pawl.Session, id, key string, last int64) (g.Node, error) {
	digits, _, _ := strings.Cut(key, "-")
	first, _ := strconv.ParseInt(digits, 10, 64)
	t := &Thread{Session: id}
	for e, err := range s.Log(ctx, first-1) {
		if err != nil {
			return nil, err
		}
		t.Add(e)
		if e.Seq >= last {
			break
		}
	}
	t.deliver()
	for _, e := range t.changed {
		if e, ok := e.(folding); ok && e.at().key == key {
			return e.folded(t), nil
		}
	}
	return nil, resource.NotFound("entry", key)
}

func clipped(language, text string) g.Node {
	if len(text) <= maxShown {
		return ui.Code(language, text)
	}
	return g.Group{
		ui.Code(language, strings.ToValidUTF8(text[:maxShown], "")),
		h.P(h.Class("muted small"), g.Textf("%s more are in the session's export.", ui.Size(int64(len(text)-maxShown)))),
	}
}

// Earlier stands for what comes before the thread, and fetches it.
func (t *Thread) Earlier() g.Node {
	return g.If(t.From > 1, ui.Button("Show earlier messages", h.Class("quiet"), h.Data("earlier", ui.Path("/s/%s/earlier?from=%s", t.Session, ui.Itoa(t.From)))))
}

// Render takes all the entries. What a browser has fetched from before them stays for as long as the thread begins where it did.
func (t *Thread) Render() g.Node {
	entries, _ := t.Take()
	return g.Group{h.Div(h.Class("earlier"), ui.Key("before-"+ui.Itoa(t.From)), ui.Keep(), t.Earlier()), entries}
}

// Holder is the element that thread.js keeps up to date, with a session's entries from an event on, or with its last if that is 0.
func Holder(session string, from int64, content ...g.Node) g.Node {
	return h.Div(h.Class("thread"), ui.Key(session), ui.Keep(), h.Data("thread", ui.Path("/s/%s/live", session)), h.Data("from", ui.Itoa(from)), g.Group(content))
}
