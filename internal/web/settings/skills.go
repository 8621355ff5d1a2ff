package settings

import (
	"slices"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/web/page"
	"github.com/pawl-runtime/pawl/internal/web/ui"
)

func skills(v *visit) page.Page {
	s := scopeOf(v)
	return body(s.picker("/settings/skills"),
		skillList(s, "An agent sees each one's description, and reads the rest when it needs it. You can call one with a slash.", list[resource.SkillEntry](v, s.api("/skills"))))
}

func skillList(s scope, hint string, all []resource.SkillEntry) g.Node {
	return ui.Section("Skills", hint, g.If(s.writable(), linkButton("New skill", s.link("/settings/new/skills"))),
		items(all, "No skills yet", "Write down how a job is done here, such as a release, as a new skill. Plugins bring skills too.", func(k resource.SkillEntry) g.Node {
			return item(k.ID, named(k.ID, s.link("/settings/skills/%s", k.ID), origin(k.Source)), words("", k.Description))
		}))
}

func newSkill(v *visit) page.Page {
	s := scopeOf(v)
	taken := slices.DeleteFunc(list[resource.SkillEntry](v, s.api("/skills")), func(k resource.SkillEntry) bool { return !k.Editable })
	return titled("New skill", ui.Section("New skill", "", nil, ui.Form("PUT "+s.api("/skills/")+"{name}", ui.Then(s.link("/settings/skills")),
		newName("Name", taken, func(k resource.SkillEntry) string { return k.ID }), skillFields(resource.SkillFile{}), ui.Buttons(ui.Submit("Create")))))
}

func skill(v *visit) page.Page {
	s := scopeOf(v)
	path := s.api("/skills/%s", v.name())
	k := get[resource.SkillEntry](v, path)
	if !k.Editable {
		return titled(k.ID, ui.Section(k.ID, k.Description, nil, s.elsewhere(k.Source, ui.Path("/settings/skills/%s", k.ID)), ui.Code("", k.Body)))
	}
	return titled(k.ID, ui.Section(k.ID, "", nil, ui.Form("PUT "+path, skillFields(k.SkillFile), save())),
		removal("Delete the skill", "Its SKILL.md is deleted, and its other files stay.", "DELETE "+path, s.link("/settings/skills")))
}

func skillFields(k resource.SkillFile) g.Node {
	return g.Group{
		line("Description", "Say when to use it: this is all that an agent sees at first.", "description", k.Description, h.Required()),
		ui.Field("Text", "In Markdown. $ARGUMENTS stands for what follows the slash command.", ui.TextArea("body", k.Body, h.Class("long"))),
		more("As a slash command",
			line("Hint for its arguments", "", "argument_hint", k.ArgumentHint),
			lines("Names of its arguments", "One to a line.", "arguments", k.Arguments),
			ui.Check("not_for_model", "Only a person can call it", k.NotForModel),
			ui.Check("not_for_people", "It is no slash command", k.NotForPeople)),
	}
}
