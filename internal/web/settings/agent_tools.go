package settings

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/pawl-runtime/pawl/internal/claude"
	"github.com/pawl-runtime/pawl/internal/plain"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/web/ui"
)

// offered leaves out the tools that come and go with another.
func (a agentView) offered() []resource.AgentTool {
	return slices.DeleteFunc(list[resource.AgentTool](a.visit, a.api("/agents/%s/tools", a.ID)), func(t resource.AgentTool) bool {
		return t.ID == "job" || t.ID == "child" || t.ID == "apply_patch"
	})
}

func (a agentView) tools() g.Node {
	own := slices.DeleteFunc(a.offered(), func(t resource.AgentTool) bool { return t.Server != "" })
	section := ui.Section("Tools", "What it can call. The mode and the rules still judge each call.", nil, a.switches(own))
	if !a.Editable {
		return section
	}
	rest, only, which := a.AgentFile, []string(nil), "all"
	rest.Tools, rest.DeniedTools = nil, nil
	if a.Tools != nil {
		only, which = *a.Tools, "only"
	}
	return g.Group{section, more("Edit as lists", ui.Form(a.put(), ui.Body(rest),
		choice("tools", "It has", which, option("all", "All tools, also those that are added later"), option("only", "Only these")),
		inCase("tools", "only", lines("Tools", "One to a line. A name may end in *, and mcp__NAME is all of a server's.", "tools", only)),
		lines("But never these", "", "denied_tools", a.DeniedTools), save()))}
}

func (a agentView) servers() g.Node {
	servers := slices.DeleteFunc(a.offered(), func(t resource.AgentTool) bool { return t.Server == "" })
	list := ui.Empty("No MCP server is on", "An administrator adds one under MCP servers, and it then shows here.")
	if len(servers) > 0 {
		list = a.switches(servers)
	}
	return ui.Section("MCP servers", "Those whose tools it can call.", g.If(a.Caller.MayLoosen(), linkButton("Manage", "/settings/mcp")), list)
}

// switches each save the agent with one tool more or less.
func (a agentView) switches(tools []resource.AgentTool) g.Node {
	rows := items(tools, "", "", func(t resource.AgentTool) g.Node {
		name := cmp.Or(t.Server, t.ID)
		sentence, _, _ := strings.Cut(t.Description, ". ")
		return item(t.ID, code(name), words("", ui.Sentence(plain.Line(sentence, 140))), h.Button(h.Class("switch"), h.Role("switch"), h.Aria("label", name),
			h.Aria("checked", strconv.FormatBool(t.Allowed)), g.If(!a.Editable, h.Disabled()), ui.Body(switched(a.AgentFile, t))))
	})
	switch {
	case a.Source == "builtin":
		return g.Group{hint(g.Text("The built-in agent has them all. To take some away, make an agent of your own, or deny them by a rule.")), rows}
	case !a.Editable:
		return g.Group{a.elsewhere(a.Source, a.path()), rows}
	}
	return ui.Form(a.put(), ui.Body(a.AgentFile), rows)
}

type toolLists struct {
	Tools  *[]string `json:"tools,omitempty"`
	Denied []string  `json:"denied_tools"`
}

// switched returns an agent's lists with a tool turned on or off. A pattern that denies other tools too is left alone.
func switched(a resource.AgentFile, t resource.AgentTool) toolLists {
	l := toolLists{a.Tools, append([]string{}, a.DeniedTools...)}
	if t.Allowed {
		l.Denied = append(l.Denied, t.ID)
		return l
	}
	l.Denied = slices.DeleteFunc(l.Denied, func(entry string) bool { return claude.Names(entry)[0] == t.ID || entry == t.ID+"__*" })
	if a.Tools != nil && !slices.ContainsFunc(*a.Tools, func(entry string) bool { return claude.Covers(entry, t.ID) }) {
		l.Tools = new(append(slices.Clone(*a.Tools), t.ID))
	}
	return l
}
