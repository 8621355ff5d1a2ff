package settings

import (
	"slices"
	"strings"

	g "maragu.dev/gomponents"

	"github.com/pawl-runtime/pawl/internal/provider"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/web/page"
	"github.com/pawl-runtime/pawl/internal/web/ui"
)

func models(v *visit) page.Page {
	m := get[resource.ModelSettings](v, "/v1/settings/models")
	flags := get[resource.ServerFlags](v, "/v1/settings/flags")
	connections := list[resource.Connection](v, "/v1/connections")
	var inUse, others []resource.ProviderStatus
	for _, p := range list[resource.ProviderStatus](v, "/v1/providers") {
		if p.Status == provider.Ready || slices.ContainsFunc(connections, func(c resource.Connection) bool { return c.ID == p.ID }) {
			inUse = append(inUse, p)
		} else {
			others = append(others, p)
		}
	}
	return body(
		ui.Section("Default model", "For a session that chooses none.", linkButton("Choose from a list", "/start"),
			modelFlags(flags),
			ui.Form("PUT /v1/settings/models",
				pair(modelField(v, "Model", "Empty for the first provider that is ready.", m.Model), effortField(m.Effort, "The provider's")),
				lines("Fallbacks", "One to a line, tried in order when the model fails.", "fallback", m.Fallback), save())),
		ui.Section("Connections", "A test asks for the list of models, which costs nothing.", linkButton("New connection", "/settings/new/models"),
			items(inUse, "No provider is ready", "Give one of the providers below its key, or make a new connection to any server.", providerRow),
			g.If(others != nil, more("Other providers that Pawl knows", items(others, "", "", providerRow)))),
	)
}

func modelFlags(f resource.ServerFlags) g.Node {
	return flagged(overridden, "model", f.Model, "base-url", f.BaseURL, "fallback", strings.Join(f.Fallback, ","), "effort", f.Effort)
}

func providerRow(p resource.ProviderStatus) g.Node {
	return item(p.ID, named(p.ID, ui.Path("/settings/models/%s", p.ID), readiness(p.Status)), dotted(words("", p.BaseURL), words("", keySource(p))),
		g.If(p.Status == provider.Ready || p.Status == provider.Untested, ui.Action("Test", ui.Path("POST /v1/providers/%s/test", p.ID), shows("provider"))))
}

func readiness(r provider.Readiness) g.Node {
	return ui.Badge(map[provider.Readiness]ui.Tone{provider.Ready: ui.Good, provider.NeedsLogin: ui.Wait}[r], strings.ReplaceAll(string(r), "_", " a "))
}

func keySource(p resource.ProviderStatus) string {
	if p.Kind == provider.Local && p.Credential == provider.FromEnv {
		return "" // which needs none
	}
	return map[provider.Credential]string{
		provider.Stored: "stored key", provider.FromEnv: "key from " + p.Variable, provider.FromCommand: "key from a command",
		provider.FromOAuth: "login", provider.FromAccount: "the cloud's own credentials",
	}[p.Credential]
}
