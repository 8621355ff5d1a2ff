// Package settings is the pages under /settings, and the first run at /start.
//
// A form that replaces a whole resource has a field for all of it, or carries the rest in its [ui.Body].
package settings

import (
	"cmp"
	"slices"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/web/page"
	"github.com/pawl-runtime/pawl/internal/web/ui"
)

// A place is an entry of the navigation.
type place struct {
	group, name, title, summary string
	may                         func(access.Caller) bool
	// list is its own page. one, if set, is that of a thing in it, and add that of a new one.
	list, one, add func(*visit) page.Page
}

func (p place) path() string { return "/settings/" + p.name }

func places() []place {
	anyone := func(c access.Caller) bool { return !c.Limited() }
	person := func(c access.Caller) bool { return c.SignedIn }
	admin := func(c access.Caller) bool { return c.MayLoosen() }
	return []place{
		{"Agents", "models", "Models", "The default model, and connections to providers.", admin, models, providerPage, newConnection},
		{"Agents", "agents", "Agents", "Each one's instructions, tools, memory and secrets.", anyone, agents, agent, newAgent},
		{"Agents", "skills", "Skills", "Know-how that an agent reads when it needs it.", anyone, skills, skill, newSkill},
		{"Agents", "memory", "Memory", "Notes that outlast a session.", anyone, memory, nil, nil},
		{"Agents", "mcp", "MCP servers", "Programs and services that bring tools.", admin, mcpServers, mcpServer, newMCPServer},
		{"Agents", "plugins", "Plugins", "Bundles of skills, agents, hooks and servers.", admin, plugins, plugin, nil},
		{"Safety", "sandbox", "Sandbox", "What commands can reach, and what this machine enforces.", admin, sandbox, nil, nil},
		{"Safety", "rules", "Rules", "Which calls run, wait for a person or are denied.", admin, rules, nil, nil},
		{"Automation", "schedules", "Schedules", "Prompts that run at set times.", anyone, schedules, schedule, newSchedule},
		{"Automation", "chat", "Chat apps", "Talk to a session from Telegram, Slack and others.", admin, chatBots, chatBot, newChatBot},
		{"Automation", "webhooks", "Webhooks", "Tell another program when a turn waits or ends.", admin, webhooks, nil, nil},
		{"Automation", "workers", "Workers", "What runs the turns, and how many wait.", admin, workers, nil, nil},
		{"Automation", "errors", "Errors", "What went wrong while nobody was watching.", anyone, errorRecords, nil, nil},
		{"People", "projects", "Projects", "Directories, and the members who share their sessions.", anyone, projects, project, nil},
		{"People", "users", "Users", "Who can sign in.", admin, users, nil, nil},
		{"People", "keys", "API keys", "Tokens for programs that act for you.", person, keys, nil, nil},
		{"People", "password", "Password", "Change your own.", person, password, nil, nil},
	}
}

// Routes adds the pages.
func Routes(s *page.Site) {
	s.Page("/start", start)
	s.Page("/settings", func(r *page.Request) (page.Page, error) {
		return page.Page{Title: "Settings", Files: []string{"settings.css"}, Body: h.Div(h.Class("overview"), menu(r.Caller, "", true))}, nil
	})
	for _, p := range places() {
		for path, render := range map[string]func(*visit) page.Page{p.path(): p.list, p.path() + "/{name}": p.one, "/settings/new/" + p.name: p.add} {
			if render != nil {
				s.Page(path, p.frame(render))
			}
		}
	}
}

func (p place) frame(render func(*visit) page.Page) func(*page.Request) (page.Page, error) {
	return func(r *page.Request) (page.Page, error) {
		if !p.may(r.Caller) {
			return page.Page{}, resource.Forbiddenf("this page needs more rights than you have: ask an administrator")
		}
		v := &visit{Request: r}
		out := render(v)
		back := h.A(h.Class("back narrow"), h.Href("/settings"), g.Text("Settings"))
		if r.URL.Path != p.path() {
			back = h.A(h.Class("back"), h.Href(ui.WithQuery(p.path(), "project", r.Query("project"))), g.Text(p.title))
		}
		out.Title = cmp.Or(out.Title, p.title)
		out.Files = []string{"settings.css", "settings.js"}
		out.Body = h.Div(h.Class("settings"), h.Nav(h.Aria("label", "Settings"), menu(r.Caller, p.name, false)), h.Div(back, out.Body))
		return out, v.err
	}
}

// menu lists the places that a caller may use, by group.
func menu(c access.Caller, current string, summaries bool) g.Node {
	var groups g.Group
	open := slices.DeleteFunc(places(), func(p place) bool { return !p.may(c) })
	for len(open) > 0 {
		group := open[0].group
		var links g.Group
		for ; len(open) > 0 && open[0].group == group; open = open[1:] {
			p := open[0]
			links = append(links, h.Li(h.A(h.Href(p.path()), ui.Current(p.name == current), g.Text(p.title), g.If(summaries, h.Small(g.Text(p.summary))))))
		}
		groups = append(groups, h.Div(h.H2(g.Text(group)), h.Ul(links)))
	}
	return groups
}

// A visit keeps the first error of its reading, which is then shown in place of the page.
type visit struct {
	*page.Request
	err error
}

func (v *visit) name() string { return v.PathValue("name") }

func get[T any](v *visit, path string) T {
	value, err := page.Get[T](v.Request, path)
	v.err = cmp.Or(v.err, err)
	return value
}

func list[T any](v *visit, path string) []T {
	values, err := page.List[T](v.Request, path)
	v.err = cmp.Or(v.err, err)
	return values
}

func body(sections ...g.Node) page.Page { return page.Page{Body: g.Group(sections)} }

func titled(title string, sections ...g.Node) page.Page {
	return page.Page{Title: title, Body: g.Group(sections)}
}
