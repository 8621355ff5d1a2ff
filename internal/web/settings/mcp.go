package settings

import (
	"cmp"
	"strings"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/web/page"
	"github.com/pawl-runtime/pawl/internal/web/ui"
)

func mcpServers(v *visit) page.Page {
	return body(ui.Section("MCP servers", "Every agent gets their tools, unless its own page says otherwise. They run outside the sandbox.", linkButton("New server", "/settings/new/mcp"),
		items(list[resource.MCPEntry](v, "/v1/mcp-servers"), "No servers yet", "Add a new server by its command or its address. Those that plugins bring are listed with the plugin.",
			func(s resource.MCPEntry) g.Node {
				return item(s.ID, named(s.ID, ui.Path("/settings/mcp/%s", s.ID), g.If(s.Disabled, ui.Badge("", "off"))),
					code(cmp.Or(s.URL, strings.Join(append([]string{s.Command}, s.Args...), " "))),
					g.If(!s.Disabled, ui.Action("Test", ui.Path("POST /v1/mcp-servers/%s/test", s.ID), shows("server"))))
			})))
}

func newMCPServer(v *visit) page.Page {
	return titled("New MCP server", ui.Section("New MCP server", "", nil, ui.Form("PUT /v1/mcp-servers/{name}", ui.Then("/settings/mcp"),
		newName("Name", list[resource.MCPEntry](v, "/v1/mcp-servers"), func(s resource.MCPEntry) string { return s.ID }),
		mcpFields(resource.MCPSettings{}), ui.Buttons(ui.Submit("Create")))))
}

func mcpServer(v *visit) page.Page {
	s, ok := find(list[resource.MCPEntry](v, "/v1/mcp-servers"), func(s resource.MCPEntry) bool { return s.ID == v.name() })
	if !ok {
		v.err = cmp.Or(v.err, resource.NotFound("MCP server", v.name()))
	}
	path := ui.Path("/v1/mcp-servers/%s", s.ID)
	return titled(s.ID,
		ui.Section(s.ID, "A test connects with what is saved, and lists the tools.", g.If(!s.Disabled, h.Button(h.FormAttr("test"), g.Text("Test"))),
			ui.Form("POST "+path+"/test", h.ID("test"), shows("server"), result()),
			ui.Form("PUT "+path, mcpFields(s.MCPSettings), save())),
		removal("Delete the server", "Agents lose its tools from their next turn.", "DELETE "+path, "/settings/mcp"))
}

func mcpFields(s resource.MCPSettings) g.Node {
	kind, o := "program", s.OAuth
	if s.URL != "" {
		kind = "address"
	}
	return g.Group{
		choice("kind", "It is", kind, option("program", "A program on the server"), option("address", "A service at an address")),
		inCase("kind", "program",
			line("Command", "Just the program, such as npx.", "command", s.Command, h.Required()),
			lines("Arguments", "One to a line.", "args", s.Args),
			pairs("Variables", "env", s.Env),
			line("Directory", "Empty for the project's root.", "cwd", s.Cwd)),
		inCase("kind", "address",
			line("Address", "", "url", s.URL, h.Placeholder("https://example.com/mcp"), h.Required()),
			pairs("Headers", "headers", s.Headers),
			more("Signing in and transport",
				hint(g.Text("If it asks a person to sign in, run "), code("pawl mcp login NAME"), g.Text(" on the server's machine.")),
				pair(line("Client id", "", "oauth.client_id", o.ClientID), secret("Client secret", "Empty keeps the one that is saved.", "oauth.client_secret")),
				lines("Scopes", "One to a line.", "oauth.scopes", o.Scopes),
				number("Port of the redirect", "", "oauth.port", nonZero(o.Port)),
				ui.Check("oauth.client_credentials", "Sign in as the client itself, with no person", o.ClientCredentials),
				ui.Check("sse", "It speaks only the older SSE transport", s.SSE))),
		hint(g.Text("In any value, ${NAME} stands for a secret of all agents or a variable of the server.")),
		more("Tools and timeouts",
			lines("Only these tools", "One to a line, such as get_*. Empty for all.", "tools", s.Tools),
			pair(line("Time to start", "Such as 30s.", "start_timeout", s.StartTimeout), line("Time for a call", "Such as 2m.", "timeout", s.Timeout)),
			ui.Check("trust_hints", "Believe it when it says that a tool only reads", s.TrustHints)),
		ui.Check("disabled", "Turned off", s.Disabled),
	}
}
