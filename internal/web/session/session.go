// Package session is where people talk to an agent: a new session, a conversation, and the panels beside it.
package session

import (
	"strconv"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/web/page"
	"github.com/pawl-runtime/pawl/internal/web/thread"
	"github.com/pawl-runtime/pawl/internal/web/ui"
)

// shortLog is how many events a page reads whole. What needs all of a longer log follows on the socket.
const shortLog = 200

// Routes adds the pages.
func Routes(s *page.Site) {
	s.Page("/{$}", newSession)
	s.Tab("", "Conversation", conversation)
	s.Socket("/s/{id}/live", live)
	part(s, "/earlier", earlier)
	part(s, "/entries/{key}", func(r *page.Request, session resource.Session) (g.Node, error) {
		return thread.Folded(r.Context(), r.Site.Hub.App.Session(session.ID), session.ID, r.PathValue("key"), number(r, "to"))
	})
	part(s, "/preview", preview)
	for _, p := range panels() {
		part(s, "/panels/"+p.name, p.render)
	}
}

func part(s *page.Site, suffix string, render func(*page.Request, resource.Session) (g.Node, error)) {
	s.Part("/s/{id}"+suffix, func(r *page.Request) (g.Node, error) {
		session, err := r.Session()
		if err != nil {
			return nil, err
		}
		return render(r, session)
	})
}

// number is 0 for a parameter that is no seq.
func number(r *page.Request, name string) int64 {
	n, _ := strconv.ParseInt(r.Query(name), 10, 64)
	return max(n, 0)
}

func conversation(r *page.Request, s resource.Session) (page.Page, error) {
	t, err := thread.Read(r.Context(), r.Site.Hub.App.Store, s.ID, s.Seq, number(r, "at"))
	if err != nil {
		return page.Page{}, err
	}
	d, tally := dock{session: s, thread: t}, page.Tally{Finished: s.Usage}
	if err = d.readRequests(r); err == nil && s.Seq <= shortLog {
		if tally, err = r.Tally(s.Session); err == nil {
			err = d.readPending(r)
		}
	}
	if err != nil {
		return page.Page{}, err
	}
	return page.Page{
		Wide: true, Watch: s.ID,
		Files: []string{"thread.css", "requests.css", "composer.css", "conversation.js"},
		Header: g.Group{
			tally.Figures(ui.Keep()),
			ui.IconButton("panel", "Tasks, goal, jobs and files", h.ID("panels"), ui.Keep(), h.Aria("controls", "panel"), h.Aria("pressed", "false")),
		},
		Body: h.Div(h.ID("talk"), h.Data("session", s.ID),
			h.Div(h.ID("flow"),
				h.Div(h.Class("scroller"), h.TabIndex("0"), h.Role("region"), h.Aria("label", "The conversation"),
					h.Div(h.Class("column"), thread.Holder(s.ID, t.From, t.Render()), d.render(r, ui.Keep()))),
				h.Div(h.ID("below"), ui.IconButton("down", "Go to the end", h.ID("to-end"), ui.Keep(), h.Hidden("")), composer(r, s.ID, s.Settings, s.Status.Open(), nil)),
			),
			aside(s), rewindDialog(s), h.Dialog(h.ID("picture"), ui.Keep(), h.Aria("label", "An image")),
		),
	}, nil
}

func earlier(r *page.Request, s resource.Session) (g.Node, error) {
	t, err := thread.ReadEarlier(r.Context(), r.Site.Hub.App.Store, s.ID, min(number(r, "from"), s.Seq+1))
	if err != nil {
		return nil, err
	}
	entries, _ := t.Take()
	return g.Group{t.Earlier(), entries}, nil
}

func rewindDialog(s resource.Session) g.Node {
	return ui.Dialog("rewind", "Rewind to before this turn", ui.Form("POST "+ui.Path("/v1/sessions/%s/rewind", s.ID), h.ID("rewinding"), ui.Keep(),
		h.P(h.Class("muted small"), g.Text("This takes back the turn and all after it, with what they did to files. You can undo it until the next turn.")),
		h.Input(h.Type("hidden"), h.Name("turn")),
		h.Div(
			ui.Check("keep_files", "Leave the files as they are", false),
			ui.Check("keep_conversation", "Leave the conversation as it is", false),
			ui.Check("force", "Restore files even if someone has changed them since", false),
		),
		ui.Buttons(ui.Submit("Rewind"), ui.Cancel()),
	))
}
