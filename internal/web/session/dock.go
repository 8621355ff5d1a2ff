package session

import (
	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/web/inbox"
	"github.com/pawl-runtime/pawl/internal/web/page"
	"github.com/pawl-runtime/pawl/internal/web/thread"
	"github.com/pawl-runtime/pawl/internal/web/ui"
	"github.com/pawl-runtime/pawl/store"
)

// A dock follows the conversation's last entry with how things stand: what the turn is doing, and what waits.
type dock struct {
	session  resource.Session
	thread   *thread.Thread
	requests []store.Request
	pending  []pawl.Pending
}

func (d *dock) readRequests(r *page.Request) (err error) {
	d.requests = nil
	if d.session.Status.Open() {
		d.requests, err = page.List[store.Request](r, ui.WithQuery("/v1/requests", "session", d.session.ID))
	}
	return err
}

func (d *dock) readPending(r *page.Request) (err error) {
	d.pending, err = r.Site.Hub.App.Session(d.session.ID).Pending(r.Context())
	return err
}

func (d *dock) render(r *page.Request, attributes ...g.Node) g.Node {
	s := d.session
	return h.Div(h.ID("dock"), g.Group(attributes), h.Data("status", string(s.Status)), g.If(s.Status.Open(), g.Attr("data-open")),
		g.Map(d.requests, func(request store.Request) g.Node { return inbox.Card(r, request, nil) }),
		g.If(s.Problem != "", ui.Notice(ui.Bad, ui.Text(ui.Sentence(s.Problem)))),
		h.Div(h.ID("activity"), h.Class("row"), h.Role("status"), d.activity()),
		g.Map(d.pending, func(p pawl.Pending) g.Node {
			label := "For the next step"
			if p.Held {
				label = "Queued"
			}
			return h.Div(h.Class("pending"), ui.Key(ui.Itoa(p.Seq)),
				ui.Badge("", label), h.Span(h.Class("grow clip"), ui.Line(p.Text)), ui.Button("Recall", h.Class("quiet"), h.Data("recall", ui.Itoa(p.Seq))))
		}),
	)
}

func (d *dock) activity() g.Node {
	s := d.session
	api := ui.Path("/v1/sessions/%s", s.ID)
	says := func(text string, more ...g.Node) g.Node {
		return g.Group{ui.Mark(s.Status), h.Span(ui.Line(text)), g.Group(more)}
	}
	if d.thread.Undoable() && !s.Status.Open() {
		return ui.Action("Undo the last rewind", "POST "+api+"/rewind", ui.Body(resource.Rewind{Undo: true}))
	}
	switch s.Status {
	case event.Running:
		doing, retry := d.thread.Activity()
		return says(doing, g.If(!retry.IsZero(), g.Group{h.Span(h.Aria("hidden", "true"), ui.Clock(retry)), ui.Action("Try now", "POST "+api+"/resume")}))
	case event.Queued:
		return says("Starting")
	case event.Interrupted:
		return says("Interrupted, and about to be taken up again")
	case event.Waiting:
		if parent := s.Settings.Parent.Session; parent != "" {
			return says("Waiting for an answer in", h.A(h.Href(ui.Path("/s/%s", parent)), g.Text("its parent")))
		}
		return h.Span(h.Class("unseen"), g.Text("Waiting for you"))
	case event.Paused:
		if s.Paused == event.Limit {
			return says("Paused at a limit", ui.Action("Go on, with twice the limits", "POST "+api+"/resume", ui.Body(resource.Resume{Limits: doubled(s.Settings.Limits)})))
		}
		return says("Paused", ui.Action("Go on", "POST "+api+"/resume"))
	case event.Failed, event.Cancelled:
		return ui.Action("Try again", "POST "+api+ui.Path("/turns/%s/retry", s.Turn))
	case event.Completed:
		return h.Span(h.Class("unseen"), g.Text("Done"))
	}
	return nil
}

func doubled(l event.Limits) *event.Limits {
	return &event.Limits{Steps: 2 * l.Steps, Calls: 2 * l.Calls, Tokens: 2 * l.Tokens, Cost: 2 * l.Cost, Seconds: 2 * l.Seconds, Rounds: 2 * l.Rounds}
}
