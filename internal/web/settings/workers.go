package settings

import (
	"strings"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/pawl-runtime/pawl/internal/plain"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/web/page"
	"github.com/pawl-runtime/pawl/internal/web/ui"
)

// maxLeases is how many of a process's sessions are named.
const maxLeases = 20

func (v *visit) inCluster() bool { return v.Site.Hub.App.Cluster() != nil }

func workers(v *visit) page.Page {
	pools := list[resource.Pool](v, "/v1/pools")
	all := list[resource.Worker](v, "/v1/workers")
	who := "On SQLite one process of the home runs the turns. On PostgreSQL any number share them."
	if v.inCluster() {
		who = "Those that are alive, the oldest first. Each holds a lease on the sessions that it is running."
	}
	return body(
		ui.Section("Queues", "A ready turn waits for a free slot. A later one is put off, or is to be tried again.", nil,
			g.Map(pools, stalled),
			ui.Table("Queues", []string{"Pool", "Slots#", "Running#", "Ready#", "Later#"}, g.Map(pools, poolRow))),
		ui.Section("Processes", who, nil,
			items(all, "Nothing runs turns", "Start pawl worker, or this server with --workers above 0.", func(w resource.Worker) g.Node { return process(v, w) })),
		soon(2))
}

func stalled(p resource.Pool) g.Node {
	return g.If(p.Workers == 0 && p.Ready > 0, ui.Notice(ui.Bad, h.Span(
		ui.Line(plain.Count(p.Ready, "turn waits", "turns wait")+" in "+p.Pool+", which has no worker. Start one with "),
		code(strings.TrimSuffix("pawl worker --pool "+p.Pool, " --pool default")), g.Text("."))))
}

func poolRow(p resource.Pool) g.Node {
	count := func(n int) g.Node { return h.Td(h.Class("number"), g.Text(ui.Itoa(n))) }
	return h.Tr(ui.Key(p.Pool),
		h.Td(h.Strong(ui.Line(p.Pool)), h.Div(h.Class("muted small"), dotted(
			g.Text(plain.Count(p.Workers, "worker", "workers")), words("for ", strings.Join(p.Projects, ", ")),
			g.If(p.Ready > 0, g.Group{g.Text("waiting since "), ui.When(p.Oldest)})))),
		count(p.Slots), count(p.Running), count(p.Ready), count(p.Later))
}

func process(v *visit, w resource.Worker) g.Node {
	var held g.Group
	for _, id := range w.Leases[:min(len(w.Leases), maxLeases)] {
		if s, err := page.Get[resource.Session](v.Request, ui.Path("/v1/sessions/%s", id)); err == nil { // it may be gone by now
			held = append(held, link(page.Title(s.Session), ui.Path("/s/%s", id)))
		}
	}
	if rest := len(w.Leases) - len(held); rest > 0 && held != nil {
		held = append(held, g.Textf("and %d more", rest))
	}
	return item(w.ID, named(w.Host, "", ui.Badge("", w.Role), g.If(w.Draining, ui.Badge(ui.Wait, "draining"))), g.Group{
		h.P(dotted(
			g.If(w.Slots > 0, ui.Line(plain.Count(w.Slots, "slot", "slots")+" in "+strings.Join(w.Pools, ", "))), words("leads ", strings.Join(w.Leads, ", ")),
			words("answers peers at ", w.Peer))),
		h.P(dotted(g.Textf("process %d", w.PID), dated("started ", w.Started), words("", w.Version))),
		g.If(held != nil, h.P(g.Text("Holds "), dotted(held...))),
	})
}
