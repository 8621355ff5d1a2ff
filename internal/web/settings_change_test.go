package web_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	st "github.com/pawl-runtime/pawl/internal/server/servertest"
)

// lacks waits until a file of the home holds none of some texts.
func (s *site) lacks(file string, texts ...string) {
	s.t.Helper()
	for _, text := range texts {
		if !st.Eventually(func() bool { return !strings.Contains(read(s.home, file), text) }) {
			s.t.Fatalf("%s still has %s:\n%s", file, text, read(s.home, file))
		}
	}
}

// refused types into a field and sends its form, which must then name a cause and still hold all that it did.
func (b *tab) refused(field, text, cause string) {
	b.t.Helper()
	b.fill(field, text)
	const typed = `JSON.stringify([...new FormData(window.sent)])`
	before := eval[string](b, "window.sent = document.activeElement.form;"+typed)
	eval[bool](b, `!window.sent.requestSubmit()`)
	b.waitFor("form:not([data-busy]) > [role=alert]")
	if said := b.text("form > [role=alert]"); !strings.Contains(said, cause) {
		b.t.Errorf("%s in %s is refused without a word of %s: %s", text, field, cause, said)
	}
	if after := eval[string](b, typed); after != before {
		b.t.Errorf("the form held %s, and now holds %s", before, after)
	}
}

// tabTo presses Tab until the focus is on an element that holds a text, and can be seen to be.
func (b *tab) tabTo(selector, text string) {
	b.t.Helper()
	b.waitFor(selector, text)
	for range 80 {
		if eval[bool](b, fmt.Sprintf(`(e => e === document.activeElement && getComputedStyle(e).outlineStyle !== "none")(%s)`, first(selector, text))) {
			return
		}
		b.press(kb.Tab)
	}
	b.t.Fatalf("Tab never gets to %s %s", selector, text)
}

func TestBadSettingsAreRefusedWithACauseAndNothingTypedIsLost(t *testing.T) {
	s, b := start(t, "say Hi.")
	b.expect("status of 4")
	before := read(s.home, "config.toml")

	b.setting("models")
	b.refused("[name=model]", "nobody/m", "nobody")
	b.setting("new/models")
	b.fill("[name=name]", "second")
	b.fill("[name='credential.api_key']", "key-of-the-second")
	b.refused("[name=base_url]", "not an address", "http")
	b.click("summary", "Requests")
	b.refused("[name=extra_body]", "{seed", "More for each request's body")
	b.inspect("settings-refused")

	b.setting("new/mcp")
	b.fill("[name=name]", "docs")
	b.fill("[name=command]", "false")
	b.click("summary", "Tools and timeouts")
	b.refused("[name=timeout]", "soon", "soon")

	b.setting("sandbox")
	b.refused("[name=network]", "a b/c", "network")
	b.setting("plugins")
	b.refused("[name=source]", filepath.Join(s.work, "nothing"), "nothing")
	b.setting("agents/pawl?tab=secrets")
	b.fill("[name=secret]", "DEPLOY")
	b.refused("[name=value]", "abc", "6 bytes")

	b.setting("new/schedules")
	b.fill("[name=prompt]", "Summarise the commits.")
	b.refused("[name=cron]", "61 9 * * *", "61")
	b.fill("[name=cron]", "@daily")
	b.refused("[name=zone]", "Mars/Olympus", "Mars/Olympus")

	b.setting("projects")
	b.click("button", "New project")
	b.fill("dialog [name=name]", "shop")
	b.refused("dialog [name=root]", "shop", "absolute")
	b.setting("users")
	b.click("button", "New user")
	b.fill("dialog [name=password]", st.Password)
	b.refused("dialog [name=name]", "ada", "ada")
	b.inspect("settings-refused-dialog")
	b.setting("password")
	b.fill("[name=password]", "another long password")
	b.refused("[name=current]", "not what it is", "password")

	if after := read(s.home, "config.toml"); after != before {
		t.Errorf("config.toml has become:\n%s", after)
	}
}

func TestWhatWasMadeIsChangedAndDeletedAndItsMarkupStaysText(t *testing.T) {
	const markup = `<img src=x onerror=alert(1)>`
	s, b := start(t, "say Hi.")
	s.configure("[providers.spare]\nbase_url = " + quote(s.modelURL()) + "\n[mcp.docs]\ncommand = \"false\"\nargs = [" + quote(markup) + "]\n")
	described := `{"description": ` + quote(markup) + `}`
	s.call("PUT /v1/agents/ship", described)
	s.call("PUT /v1/skills/release", described)
	s.call("PUT /v1/agents/ship/secrets/DEPLOY", `{"value": "tern-0123"}`)
	s.call("PUT /v1/notes/fridays", `{"text": `+quote(markup)+`}`)
	project := s.call("POST /v1/projects", `{"name": `+quote(markup)+`}`)
	schedule := s.call("POST /v1/schedules", `{"cron": "0 9 1 1 *", "prompt": "Renew.", "name": `+quote(markup)+`}`)
	s.addUser("bob")
	s.write("kit/plugin.json", `{"name": "kit", "description": `+quote(markup)+`, "userConfig": {"note": {"type": "string", "title": `+quote(markup)+`}}}`)
	s.write("kit/skills/lint/SKILL.md", "---\ndescription: How to lint\n---\nRun make lint.\n")
	inert := func(selector string) {
		t.Helper()
		b.waitFor(selector, markup)
		b.waitGone("img")
	}
	remove := func(button, emptied string) {
		t.Helper()
		b.agree()
		b.click("button", button)
		b.waitFor(".empty", emptied)
	}

	b.setting("models/spare")
	b.click("button", "Delete the connection")
	s.lacks("config.toml", "spare")
	b.waitFor("h2", "Default model")

	b.setting("mcp")
	inert(".items")
	b.click(".items a", "docs")
	b.click("[name=disabled]")
	b.save()
	s.has("config.toml", "disabled = true")
	remove("Delete the server", "No servers yet")

	b.setting("skills")
	inert(".items")
	b.click(".items a", "release")
	b.fill("[name=body]", "Tag it.")
	b.save()
	s.has("skills/release/SKILL.md", "Tag it.")
	b.inspect("settings-skill")
	b.agree()
	b.click("button", "Delete the skill")
	s.lacks("skills/release/SKILL.md", "Tag it.")
	b.waitFor("a", "New skill")

	b.setting("memory")
	inert(".items")
	b.click("summary", "fridays")
	b.fill(".items [name=text]", "Never on a Friday.")
	b.save()
	b.waitFor("summary", "Never on a Friday.")

	b.setting("agents/ship?tab=secrets")
	remove("Delete", "The vault is empty")
	b.setting("agents")
	inert(".items")
	b.setting("agents/ship")
	b.click("button", "Delete the agent")
	b.waitFor("a", "New agent")
	b.waitGone(".items", "ship")

	b.setting("plugins")
	b.fill("[name=source]", filepath.Join(s.work, "kit")+"\r")
	inert("output")
	b.click("button", "Install")
	inert("label")
	b.click("button", "Turn off")
	b.click("button", "Turn on")
	b.waitFor("button", "Turn off")
	s.write("kit/plugin.json", `{"name": "kit", "version": "2.0.0"}`)
	b.click("button", "Preview")
	b.click("button", "Update")
	b.waitFor(".row", "2.0.0")
	remove("Remove the plugin", "No plugins yet")

	b.setting("schedules/" + schedule)
	inert("#top")
	b.choose("[data-choice=when]", "every")
	b.fill("[name=every]", "48h")
	s.call("POST /v1/schedules/"+schedule+"/pause", "")
	s.session("Hello?") // which has the page brought up to date under the typing
	b.waitFor(".badge", "paused")
	b.wait(`document.activeElement.name === "every"`)
	b.save()
	b.waitFor(".row", "48h")
	remove("Delete the schedule", "No schedules yet")

	b.setting("keys")
	b.click("button", "New key")
	b.fill("dialog [name=name]", markup+"\r")
	b.click("#once button", "Done")
	inert(".items")
	remove("Revoke", "No keys yet")

	s.call("POST /v1/webhooks", `{"url": `+quote(s.modelURL()+"/hook")+`}`)
	b.setting("webhooks")
	remove("Delete", "No webhooks yet")

	b.setting("projects/" + project)
	inert("h2")
	b.click("button", "Rename")
	b.fill("dialog [name=name]", "shop\r")
	b.waitFor("h2", "shop")
	b.click("button", "Add as a member")
	remove("Remove", "No members yet")
	b.setting("projects")
	b.inspect("settings-projects")
	b.click(".items a", "shop")
	b.waitFor("h2", "Members")
	remove("Delete the project", "No projects yet")

	b.setting("users")
	b.click("summary", "Change bob")
	b.click("button", "Make an administrator")
	b.waitFor("[data-key=bob] .badge", "administrator")
	b.click("summary", "Change bob")
	b.click("button", "Set a password")
	b.fill("dialog[open] [name=password]", "another long password\r")
	b.waitFor("#toast", "Saved")
	b.waitGone("[data-busy]")
	b.click("summary", "Change bob")
	b.click("button", "Delete")
	b.waitGone("[data-key=bob]")
}

func TestSettingsAreUsedByKeyboardOnANarrowScreen(t *testing.T) {
	s, b := start(t, "say Hi.")
	s.call("PUT /v1/agents/ship", `{"description": "Ships releases"}`)
	b.resize(380, 640)
	b.open("/settings")
	for _, next := range [][2]string{{".overview a", "Agents"}, {".items a", "ship"}, {".tabs a", "Tools"}, {"[role=switch]", "bash"}} {
		b.tabTo(next[0], next[1])
		b.press("\r")
	}
	b.waitFor("[role=switch][aria-checked=false]:focus", "bash")

	b.open("/settings/keys")
	b.tabTo("button", "New key")
	b.press("\r")
	b.waitFor("dialog [name=name]:focus")
	b.press("bot\r")
	b.tabTo("#once button", "Done")
	b.press("\r")
	b.waitFor("button:focus", "New key")
	b.tabTo(".back", "Settings")
}
