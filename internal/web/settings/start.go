package settings

import (
	"cmp"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/pawl-runtime/pawl/internal/provider"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/web/page"
	"github.com/pawl-runtime/pawl/internal/web/ui"
)

// start leads from no model to a default one that has answered. start.js makes the requests of each step.
func start(r *page.Request) (page.Page, error) {
	if !r.Caller.MayLoosen() { // "/" leads here, so it is no place to send them
		return page.Page{}, resource.Forbiddenf("only an administrator who has signed in can connect a model")
	}
	v := &visit{Request: r}
	current, step := 0, chooseProvider
	if v.Query("provider") != "" {
		current, step = 1, chooseModel
	} else if v.Query("done") != "" {
		current, step = 2, ready
	}
	var steps g.Group
	for i, name := range []string{"Provider", "Model", "First answer"} {
		steps = append(steps, h.Li(g.If(i == current, h.Aria("current", "step")), g.Text(name)))
	}
	content := step(v)
	return page.Page{Title: "Get started", Bare: true, Files: []string{"start.css", "start.js"}, Body: g.Group{h.Ol(h.Class("steps"), steps), content}}, v.err
}

func chooseProvider(v *visit) g.Node {
	connections := list[resource.Connection](v, "/v1/connections")
	var known, vendors g.Group
	var locals []g.Node
	for _, p := range list[resource.ProviderStatus](v, "/v1/providers") {
		next := ui.WithQuery("/start", "provider", p.ID)
		c, saved := find(connections, func(c resource.Connection) bool { return c.ID == p.ID })
		if p.Kind == provider.Hosted {
			vendors = append(vendors, h.Option(h.Value(p.ID), h.Data("format", p.API), g.If(!saved, h.Data("address", p.BaseURL)), h.Data("kept", indented(c.ConnectionSettings)), g.Text(providerTitle(p.ID))))
		}
		switch {
		case p.Status == provider.Ready:
			known = append(known, h.A(h.Class("card"), h.Href(next), h.Strong(ui.Line(providerTitle(p.ID))),
				h.Small(dotted(words("", p.BaseURL), words("", keySource(p))))))
		case p.Kind == provider.Local:
			locals = append(locals, link(providerTitle(p.ID), next))
		}
	}
	way := func(title string, open bool, children ...g.Node) g.Node {
		return h.Details(h.Class("fold card"), h.Name("way"), g.If(open, g.Attr("open")), h.Summary(h.Strong(g.Text(title))), g.Group(children))
	}
	return g.Group{
		h.H1(g.Text("Where is your model?")),
		g.If(known != nil, g.Group{hint(g.Text("This server already has what these need.")), known}),
		way("A hosted provider, with a key", known == nil, h.Form(h.ID("hosted"), h.Class("stack"), h.Method("dialog"),
			ui.Field("Provider", "", h.Select(h.Name("provider"), vendors)),
			secret("API key", "It is kept encrypted on the server, and never shown.", "api_key", h.Required()),
			ui.Buttons(ui.Submit("Continue")))),
		way("Any server, by its address", false, h.Form(h.ID("endpoint"), h.Class("stack"), h.Method("dialog"),
			line("Address", "Pawl finds out which format it speaks.", "base_url", "", h.Placeholder("http://127.0.0.1:9000"), h.Required()),
			secret("API key", "If it needs one.", "api_key"),
			ui.Buttons(ui.Submit("Continue")))),
		g.If(locals != nil, hint(g.Text("Or one that you run on the server's machine: "), dotted(locals...))),
		hint(g.Text("For Azure, Bedrock, Vertex AI or a login, go to "), link("the settings", "/settings/models"), g.Text(".")),
	}
}

func providerTitle(id string) string {
	return cmp.Or(map[string]string{
		"anthropic": "Anthropic", "cerebras": "Cerebras", "deepseek": "DeepSeek", "gemini": "Google Gemini", "groq": "Groq", "llamacpp": "llama.cpp",
		"lmstudio": "LM Studio", "mistral": "Mistral", "ollama": "Ollama", "openai": "OpenAI", "openrouter": "OpenRouter", "vllm": "vLLM", "xai": "xAI",
	}[id], id)
}

func chooseModel(v *visit) g.Node {
	p, ok := find(list[resource.ProviderStatus](v, "/v1/providers"), func(p resource.ProviderStatus) bool { return p.ID == v.Query("provider") })
	if !ok {
		v.err = cmp.Or(v.err, resource.NotFound("provider", v.Query("provider")))
		return nil
	}
	cards, err := page.List[provider.Card](v.Request, ui.Path("/v1/providers/%s/models", p.ID))
	var options []ui.Option
	suggested := ""
	for _, c := range cards {
		options = append(options, option(c.Model, c.Model))
		if c.Model == p.Suggested {
			suggested = c.Model
		}
	}
	field := ui.Field("Model", "The test asks it for one word. You can change it later, and for each session.", ui.Select("model", suggested, options, h.AutoFocus()))
	if options == nil {
		cause := "its list of models is empty: load or download one there"
		if err != nil {
			cause = err.Error()
		}
		field = g.Group{
			ui.Notice(ui.Bad, ui.Text(providerTitle(p.ID)+" names no models: "+cause+". "), link("Try again", v.URL.RequestURI()), g.Text(", or "),
				link("check its address and key", ui.Path("/settings/models/%s", p.ID)), g.Text(".")),
			line("Model", "If you know its name, it may work all the same.", "model", p.Suggested, h.Required()),
		}
	}
	return g.Group{
		h.H1(g.Text("Which model?")),
		hint(dotted(ui.Line(providerTitle(p.ID)), words("", p.BaseURL))),
		h.Form(h.ID("model"), h.Class("stack"), h.Method("dialog"), h.Data("provider", p.ID), field,
			ui.Buttons(ui.Submit("Test it and make it the default"), linkButton("Back", "/start"))),
	}
}

func ready(v *visit) g.Node {
	m := get[resource.ModelSettings](v, "/v1/settings/models")
	host := get[resource.HostSandbox](v, "/v1/sandbox")
	if m.Model == "" {
		return chooseProvider(v)
	}
	flags := get[resource.ServerFlags](v, "/v1/settings/flags")
	return g.Group{
		h.H1(g.Text("You are ready")),
		h.P(h.Class("muted"), code(m.Model), g.Text(" is now the default model.")),
		flagged(overridden, "model", flags.Model, "base-url", flags.BaseURL),
		g.If(host.InForce.Problem != "", ui.Notice(ui.Wait, g.Text("This machine cannot enforce the sandbox, so the agent can answer but not run commands. "),
			link("See what it can enforce", "/settings/sandbox"), g.Text("."))),
		ui.Buttons(h.A(h.Class("button primary"), h.Href("/"), h.AutoFocus(), g.Text("Ask your first question"))),
	}
}
