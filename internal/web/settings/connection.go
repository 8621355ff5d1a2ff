package settings

import (
	"cmp"
	"slices"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/pawl-runtime/pawl/internal/oauth"
	"github.com/pawl-runtime/pawl/internal/provider"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/web/page"
	"github.com/pawl-runtime/pawl/internal/web/ui"
)

func newConnection(v *visit) page.Page {
	return titled("New connection", ui.Section("New connection", "Any server that speaks one of the four formats.", nil,
		ui.Form("PUT /v1/connections/{name}", ui.Then("/settings/models/{id}"),
			newName("Name", list[resource.ProviderStatus](v, "/v1/providers"), func(p resource.ProviderStatus) string { return p.ID }),
			connectionFields(resource.ProviderStatus{Kind: provider.Own}, resource.Connection{}), ui.Buttons(ui.Submit("Create")))))
}

// providerPage is also for a built-in provider that has no connection yet.
func providerPage(v *visit) page.Page {
	p, known := find(list[resource.ProviderStatus](v, "/v1/providers"), func(p resource.ProviderStatus) bool { return p.ID == v.name() })
	c, saved := find(list[resource.Connection](v, "/v1/connections"), func(c resource.Connection) bool { return c.ID == v.name() })
	if !known && !saved {
		v.err = cmp.Or(v.err, resource.NotFound("provider", v.name()))
	}
	path := ui.Path("/v1/connections/%s", v.name())
	return titled(v.name(),
		ui.Section(providerTitle(v.name()), "", linkButton("Choose a default", ui.WithQuery("/start", "provider", v.name())),
			h.Div(h.Class("row small"), readiness(p.Status), h.Span(h.Class("muted grow"), dotted(words("", p.BaseURL), words("", keySource(p))))),
			ui.Form(ui.Path("POST /v1/providers/%s/test", v.name()), shows("provider"),
				line("Model to test", "With one, it is asked for a word. Without, the test lists the models, which costs nothing.", "model", "", h.Placeholder(p.Suggested)),
				ui.Buttons(h.Button(g.Text("Test"))), result())),
		g.Iff(c.Credential == provider.FromOAuth, func() g.Node { return login(v, path+"/login") }),
		ui.Section("Connection", "", nil, ui.Form("PUT "+path, connectionFields(p, c), save())),
		g.If(saved, removal("Delete the connection", "Its key and its login are forgotten.", "DELETE "+path, "/settings/models")))
}

func find[T any](all []T, is func(T) bool) (found T, _ bool) {
	if i := slices.IndexFunc(all, is); i >= 0 {
		return all[i], true
	}
	return found, false
}

// login reads how far a sign-in has come, which is also what completes it.
func login(v *visit, path string) g.Node {
	l, err := page.Get[resource.ProviderLogin](v.Request, path)
	section := func(children ...g.Node) g.Node {
		return ui.Section("Login", "The turns of all users share it.", nil, children...)
	}
	switch {
	case err != nil:
		l.Detail = err.Error()
	case l.Status == oauth.Waiting:
		return section(h.P(h.Class("small"), g.Text("Open "), h.A(h.Href(cmp.Or(l.FullPage, l.Page)), h.Target("_blank"), h.Rel("noreferrer"), ui.Line(l.Page)), g.Text(" and enter this code.")),
			ui.Code("", l.UserCode), ui.Buttons(ui.Action("Give up", "DELETE "+path)), soon(l.Interval))
	case l.Status == oauth.SignedIn:
		return section(ui.Buttons(ui.Badge(ui.Good, "signed in"), ui.Action("Sign out", "DELETE "+path)))
	}
	return section(g.If(l.Detail != "", ui.Notice(ui.Bad, ui.Text(ui.Sentence(l.Detail)))), ui.Buttons(ui.Action("Sign in", "POST "+path)))
}

func connectionFields(p resource.ProviderStatus, c resource.Connection) g.Node {
	own, open, extra := p.Kind == provider.Own, "The provider's own", ""
	if own {
		open = "Chat Completions, by default"
	}
	if len(c.Extra) > 0 {
		extra = indented(c.Extra)
	}
	var input, output, read, write *float64
	if price := c.Price; price != nil {
		input = &price.Input
		output = &price.Output
		read = price.CacheRead
		write = price.CacheWrite
	}
	return g.Group{
		pair(line("Address", "", "base_url", c.BaseURL, h.Placeholder(cmp.Or(p.BaseURL, "https://llm.example.com/v1")), g.If(own, h.Required())),
			ui.Field("Format", "", ui.Select("api", c.API, []ui.Option{
				option("", open), option("chat", "Chat Completions"), option("responses", "OpenAI Responses"), option("anthropic", "Anthropic Messages"), option("gemini", "Gemini"),
			}))),
		credentialFields(p, c),
		g.If(own && c.ID == "", g.Group{ui.Buttons(ui.Button("Detect the format", g.Attr("data-detect"))), result()}),
		accountFields(p, c),
		more("What its models can do and cost",
			pair(number("Context window", "In tokens.", "context_window", nonZero(c.ContextWindow)), number("Longest reply", "In tokens.", "max_output", nonZero(c.MaxOutput))),
			pair(yesOrNo("They call tools", "", "tools", "As far as is known", c.Tools), yesOrNo("They read images", "", "vision", "As far as is known", c.Vision)),
			pair(number("Price of input", "US dollars for a million tokens.", "price.input", input), number("Price of output", "Give both or neither.", "price.output", output)),
			pair(number("Price of cache reads", "", "price.cache_read", read), number("Price of cache writes", "", "price.cache_write", write))),
		more("Requests",
			pairs("Headers", "headers", c.Headers),
			ui.Field("More for each request's body", "An object in JSON.", ui.TextArea("extra_body", extra, mono(), ui.As("json"))),
			pair(line("Proxy", "", "proxy", c.Proxy), line("Longest silence", "", "idle_timeout", c.IdleTimeout, h.Placeholder("5m"))),
			g.If(c.ID != "", ui.Check("carry", "If the address changes, carry the saved key and headers to the new one", false))),
	}
}

// accountFields are those of the provider's cloud, and any other that has a value, which saving would otherwise drop.
func accountFields(p resource.ProviderStatus, c resource.Connection) g.Node {
	var fields g.Group
	add := func(label, name, value string, clouds ...string) {
		if value != "" || p.Kind == provider.Company && slices.Contains(clouds, p.ID) {
			fields = append(fields, line(label, "", name, value))
		}
	}
	add("Azure resource", "resource", c.Resource, "azure")
	add("Google Cloud project", "project", c.Project, "vertex")
	add("Region", "region", c.Region, "bedrock", "vertex")
	add("AWS profile", "profile", c.Profile, "bedrock")
	return g.If(fields != nil, pair(fields))
}

func credentialFields(p resource.ProviderStatus, c resource.Connection) g.Node {
	ways, way := []ui.Option{
		option("paste", "Paste a key"), option("env", "From a variable of the server"), option("command", "From a command"),
		option("oauth", "Sign in with OAuth"), option("none", "None, or the provider's usual variable"),
	}, "paste"
	if p.ID != "" && p.Status != provider.NeedsKey {
		ways = slices.Insert(ways, 0, option("keep", "As it is: "+cmp.Or(keySource(p), "none")))
		way = "keep"
	}
	o := *cmp.Or(c.OAuth, &resource.DeviceClient{})
	return g.Group{
		choice("key", "Key", way, ways...),
		inCase("key", "paste", secret("API key", "It is kept encrypted, goes to this address alone, and is never shown.", "credential.api_key")),
		inCase("key", "env", line("Variable", "", "credential.api_key_env", c.Variable, h.Required())),
		inCase("key", "command", line("Command", "It runs on the server, outside the sandbox. Its first line is the key.", "credential.api_key_command", "", h.Required())),
		inCase("key", "none", h.Input(h.Type("hidden"), h.Name("credential"), h.Value("{}"), ui.As("json"))),
		inCase("key", "oauth",
			line("Issuer", "Or else the two addresses below.", "credential.oauth.issuer", o.Issuer),
			pair(line("Device address", "", "credential.oauth.device_url", o.DeviceURL), line("Token address", "", "credential.oauth.token_url", o.TokenURL)),
			pair(line("Client id", "", "credential.oauth.client_id", o.ClientID, h.Required()), secret("Client secret", "Empty keeps the one that is saved.", "credential.oauth.client_secret")),
			lines("Scopes", "One to a line.", "credential.oauth.scopes", o.Scopes)),
	}
}
