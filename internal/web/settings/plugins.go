package settings

import (
	"cmp"
	"fmt"
	"strings"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/web/page"
	"github.com/pawl-runtime/pawl/internal/web/ui"
)

func plugins(v *visit) page.Page {
	return body(
		ui.Section("Plugins", "Their hooks and servers run in every project, outside the sandbox.", nil,
			items(list[resource.PluginEntry](v, "/v1/plugins"), "No plugins yet", "Give a Git address or a directory below. Claude Code's plugins work too.", func(p resource.PluginEntry) g.Node {
				return item(p.ID, named(p.ID, ui.Path("/settings/plugins/%s", p.ID), pluginStatus(p)), dotted(words("", p.Version), words("", p.Description)))
			})),
		ui.Section("Install a plugin", "You see what it holds and would run before anything is installed.", nil, installer("Preview", "Install", resource.PluginEntry{},
			line("Source", "A Git address, or the absolute path of a directory on the server.", "source", "", h.Required()),
			pair(line("Branch or tag", "", "ref", ""), line("Directory in the source", "", "path", "")))))
}

func pluginStatus(p resource.PluginEntry) g.Node {
	return ui.Badge(map[string]ui.Tone{"on": ui.Good, "unusable": ui.Bad}[p.Status], p.Status)
}

// installer offers to install only what has been previewed.
func installer(preview, install string, from resource.PluginEntry, fields ...g.Node) g.Node {
	type request struct {
		Source string `json:"source,omitempty"`
		Ref    string `json:"ref,omitempty"`
		Path   string `json:"path,omitempty"`
		DryRun bool   `json:"dry_run"`
	}
	return ui.Form("POST /v1/plugins", ui.Body(request{from.Source, from.Ref, from.Path, true}), shows("plugin"), g.Group(fields),
		ui.Buttons(h.Button(g.Text(preview))), result(),
		h.Div(h.Class("previewed"), ui.Submit(install, ui.Body(request{}), ui.Then("/settings/plugins/{id}"))))
}

func plugin(v *visit) page.Page {
	path := ui.Path("/v1/plugins/%s", v.name())
	p := get[resource.PluginEntry](v, path)
	label := "Turn off"
	if p.Status == "off" {
		label = "Turn on"
	}
	return titled(p.ID,
		ui.Section(p.ID, p.Description, ui.Action(label, "PATCH "+path, ui.Body(map[string]bool{"enabled": p.Status == "off"})),
			h.Div(h.Class("row small"), pluginStatus(p), h.Span(h.Class("muted grow"), dotted(words("", p.Version), words("", p.Source), words("", p.Ref), words("", p.Path), words("", fmt.Sprintf("%.8s", p.Commit))))),
			g.Map(p.Problems, func(problem string) g.Node { return ui.Notice(ui.Wait, ui.Text(problem)) })),
		g.If(p.Settings != nil, ui.Section("Settings", "", nil, pluginSettings(path, p.Settings))),
		ui.Section("What it holds", "", nil, items(p.Parts, "Nothing", "Update it, or remove it.", func(part resource.PluginPart) g.Node {
			return h.Li(h.Div(h.Class("grow"), h.Div(h.Class("row"), named(part.Name, "", ui.Badge("", part.Kind))), h.Div(h.Class("detail"), code(part.Runs))))
		})),
		ui.Section("Update", "A change to its source counts only once it is installed again.", nil, installer("Preview the source as it is now", "Update", p)),
		removal("Remove the plugin", "Its data, its settings and their secrets go too.", "DELETE "+path, "/settings/plugins"))
}

// pluginSettings is a form made of what a plugin declares.
func pluginSettings(path string, settings []resource.PluginSetting) g.Node {
	type change struct {
		Settings map[string]*string `json:"settings"`
	}
	// A field that is emptied removes its value. That of a secret is always empty, so it has a button.
	emptied := change{map[string]*string{}}
	var fields, buttons, forget g.Group
	for _, s := range settings {
		fields = append(fields, pluginField(s))
		if !s.Sensitive {
			emptied.Settings[s.ID] = nil
		} else if s.Set {
			id := "forget-" + s.ID
			buttons = append(buttons, h.Button(h.FormAttr(id), ui.Line("Forget "+cmp.Or(s.Title, s.ID))))
			forget = append(forget, ui.Form("PATCH "+path, h.ID(id), g.Attr("hidden"), ui.Body(change{map[string]*string{s.ID: nil}}), ui.Done("Forgotten")))
		}
	}
	return g.Group{ui.Form("PATCH "+path, ui.Body(emptied), ui.Done("Saved"), fields, ui.Buttons(ui.Submit("Save"), buttons)), forget}
}

func pluginField(s resource.PluginSetting) g.Node {
	label, name := cmp.Or(s.Title, s.ID), "settings."+s.ID
	text := func(v any) string {
		if text, ok := v.(string); ok || v == nil {
			return text
		}
		return indented(v)
	}
	required := g.If(s.Required && s.Default == nil && (!s.Sensitive || !s.Set), h.Required())
	switch entries, isList := s.Value.([]any); {
	case s.Sensitive && s.Set:
		return secret(label, s.Description, name, h.Placeholder("Saved. Type to replace it."))
	case s.Sensitive:
		return secret(label, s.Description, name, required)
	case s.Type == "boolean":
		var value *bool
		if is, ok := s.Value.(bool); ok {
			value = &is
		}
		return yesOrNo(label, s.Description, name, map[string]string{"true": "Default: yes", "false": "Default: no", "": "Not set"}[text(s.Default)], value)
	case s.Type == "number":
		bound := func(attribute string, n *float64) g.Node {
			return g.Iff(n != nil, func() g.Node { return g.Attr(attribute, text(*n)) })
		}
		return line(label, s.Description, name, text(s.Value), h.Type("number"), h.Step("any"), ui.As("number"),
			h.Placeholder(text(s.Default)), bound("min", s.Min), bound("max", s.Max), required)
	case s.Multiple:
		if !isList && s.Value != nil {
			entries = []any{s.Value}
		}
		var values []string
		for _, entry := range entries {
			values = append(values, text(entry))
		}
		return lines(label, strings.TrimSpace(s.Description+" One to a line."), name, values, ui.As("some"), required)
	case strings.Contains(text(s.Value), "\n"):
		return ui.Field(label, s.Description, ui.TextArea(name, text(s.Value), required))
	case s.Type == "file" || s.Type == "directory":
		s.Description = strings.TrimSpace(s.Description + " The absolute path of a " + s.Type + " on the server.")
	}
	return line(label, s.Description, name, text(s.Value), h.Placeholder(text(s.Default)), required)
}
