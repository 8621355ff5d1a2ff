package web_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/pawl-runtime/pawl/internal/oauth/oauthtest"
	"github.com/pawl-runtime/pawl/internal/resource"
	st "github.com/pawl-runtime/pawl/internal/server/servertest"
)

// has waits until a file of the home holds some texts.
func (s *site) has(file string, texts ...string) {
	s.t.Helper()
	for _, text := range texts {
		if !st.Eventually(func() bool { return strings.Contains(read(s.home, file), text) }) {
			s.t.Fatalf("%s lacks %s:\n%s", file, text, read(s.home, file))
		}
	}
}

func (s *site) addUser(args ...string) {
	s.t.Helper()
	s.pawl(st.Password, append([]string{"users", "add"}, args...)...)
}

// configure adds to config.toml.
func (s *site) configure(text string) {
	st.Check(s.t, os.WriteFile(filepath.Join(s.home, "config.toml"), []byte(read(s.home, "config.toml")+text), 0o600))
}

// setting opens a page of the settings, and agrees to what it will ask.
func (b *tab) setting(path string) {
	b.t.Helper()
	b.open("/settings/" + path)
	b.agree()
	b.shot("settings-" + strings.NewReplacer("/", "-", "?", "-").Replace(path) + "-before")
}

// save submits a form, and waits until the page is up to date.
func (b *tab) save() {
	b.t.Helper()
	eval[bool](b, "!document.querySelector('#toast').replaceChildren()")
	b.click("button", "Save")
	b.waitFor("#toast", "Saved")
	b.waitGone("[data-busy]")
}

func TestModelsAndServersAreChangedWithoutLosingWhatIsNotShown(t *testing.T) {
	s, b := start(t, "say Hi.", "--effort", "low")
	s.configure("headers = { X-Team = \"tern-secret\" }\nextra_body = { seed = 7 }\nprice = { input = 3, output = 15 }\n" +
		"[mcp.docs]\ncommand = \"false\"\nargs = [\" padded \"]\nenv = { TOKEN = \"heron-secret\" }\n")
	b.open("/settings")
	b.inspect("settings")

	b.setting("models")
	b.waitFor(".notice", "--effort low")
	b.fill("[name=fallback]", "local/other")
	b.save()
	b.click("[data-key=local] button", "Test")
	b.waitFor("output", "It works.")
	b.inspect("settings-models")

	b.setting("models/local")
	b.click("summary", "What its models")
	b.fill("[name=context_window]", "32000")
	b.save()
	b.click("summary", "Requests")
	b.wait(`!document.body.innerHTML.includes("-secret")`)
	b.inspect("settings-connection")
	s.has("config.toml", `fallback = ["local/other"]`, "context_window = 32000", `api_key_env = "LOCAL_KEY"`, "tern-secret", "seed = 7", "input = 3, output = 15")

	b.setting("new/models")
	b.fill("[name=name]", "LOCAL")
	b.waitFor("[name=name]:invalid")
	b.fill("[name=name]", "second")
	b.fill("[name=base_url]", s.modelURL())
	b.fill("[name='credential.api_key']", "key-of-the-second")
	b.click("button", "Detect")
	b.waitFor("output", "Chat Completions")
	b.click("button", "Create")
	b.waitFor(".row", "stored key")

	b.setting("models/azure")
	b.waitFor("[name=resource]")
	b.waitGone("[name=region]")

	b.setting("mcp/docs")
	b.fill("[name=env]", "TOKEN=\rLEVEL = a=b")
	b.save()
	b.inspect("settings-mcp-server")
	s.has("config.toml", `[" padded "]`, "heron-secret", `LEVEL = "a=b"`)
	b.setting("new/mcp")
	b.fill("[name=name]", "wiki")
	b.choose("[data-choice=kind]", "address")
	b.fill("[name=url]", s.modelURL()+"/mcp\r")
	b.click("[data-key=docs] button", "Test")
	b.waitFor("output", "Not connected.")
	b.inspect("settings-mcp")

	s.configure("[mcp.self]\ncommand = \"pawl\"\nargs = [\"mcp\", \"serve\"]\nenv = { PAWL_HOME = " + quote(t.TempDir()) + ", PAWL_MODEL = \"m\", PAWL_BASE_URL = " + quote(s.modelURL()) + " }\n")
	b.setting("mcp/self")
	b.click("button", "Test")
	b.waitFor("output", "Connected. Tools: pawl")
	b.inspect("settings-mcp-connected")
}

func TestAConnectionIsSignedInToWithACode(t *testing.T) {
	_, b := start(t, "say Hi.")
	issuer := oauthtest.Serve(t, 3600)
	issuer.Answer("authorization_pending")
	b.setting("new/models")
	b.fill("[name=name]", "work")
	b.fill("[name=base_url]", issuer.URL+"/v1")
	b.choose("[data-choice=key]", "oauth")
	b.fill("[name='credential.oauth.issuer']", issuer.URL)
	b.fill("[name='credential.oauth.client_id']", oauthtest.ClientID+"\r")
	b.click("button", "Sign in")
	b.waitFor(".code", oauthtest.UserCode)
	b.inspect("settings-login")
	issuer.Answer("")
	b.waitFor(".badge", "signed in")
	b.click("#main button", "Sign out")
	b.waitFor(".badge", "needs a login")
}

func TestAnAgentIsMadeAndGivenToolsNotesAndSecrets(t *testing.T) {
	s, b := start(t, "say Hi.")
	s.configure("[mcp.docs]\ncommand = \"false\"\n")
	b.setting("new/agents")
	b.fill("[name=name]", "ship")
	b.fill("[name=instructions]", "Ship <b>it</b>.")
	b.fill("[name=description]", "Ships releases\r")
	b.click(".tabs a", "Tools")
	b.click("[role=switch]", "bash")
	b.waitFor("[role=switch][aria-checked=false]", "bash")
	b.inspect("settings-agent-tools")
	b.click(".tabs a", "MCP")
	b.click("[role=switch]", "docs")
	b.waitFor("[role=switch][aria-checked=false]", "docs")
	b.click(".tabs a", "Instructions")
	b.choose("[name=effort]", "high")
	b.save()
	b.inspect("settings-agent")
	s.has("agents/ship.md", "disallowedTools: [bash, mcp__docs]", "effort: high", "Ship <b>it</b>.")

	b.setting("agents/ship?tab=secrets")
	b.fill("[name=secret]", "DEPLOY")
	b.fill("[name=value]", "tern-0123\r")
	b.waitFor(".items", "DEPLOY")
	b.inspect("settings-agent-secrets")
	b.setting("agents/ship?tab=memory")
	b.click("button", "New note")
	b.fill("dialog [name=text]", "Never on a Friday.")
	b.fill("dialog [name=name]", "fridays\r")
	b.waitFor("[data-key='agent/fridays']", "Never on a Friday.")
	b.click("summary", "fridays")
	b.inspect("settings-agent-memory")
	b.click("button", "Forget")
	b.waitFor(".empty", "No notes yet")

	b.setting("agents/pawl")
	b.fill("[name=text]", "Be brief.")
	b.save()
	s.has("AGENTS.md", "Be brief.")
	b.setting("agents")
	b.inspect("settings-agents")

	b.setting("memory")
	b.click("[name=learn]")
	b.save()
	b.inspect("settings-memory")
	s.has("config.toml", "learn = true")

	b.setting("skills")
	b.click("a", "New skill")
	b.fill("[name=name]", "release")
	b.fill("[name=body]", "Tag it.")
	b.fill("[name=description]", "How to release\r")
	b.waitFor(".items", "How to release")
	b.inspect("settings-skills")
}

func TestTheSandboxRulesAndPluginsAreSetAndTried(t *testing.T) {
	s, b := start(t, "say Hi.")
	b.expect("status of 422")
	b.setting("sandbox")
	b.waitFor(".notice", "--sandbox off")
	b.fill("[name=mask]", "**/.env")
	b.save()
	b.click("[data-key=off] button", "Use")
	b.waitFor("[data-key=workspace]:not(:has(.wait))")
	b.inspect("settings-sandbox")
	eval[bool](b, `!document.querySelector(".settings section:last-child").scrollIntoView()`)
	b.inspect("settings-sandbox-host")

	b.setting("rules")
	b.fill("[name=deny]", "bash(")
	b.click("button", "Save")
	b.waitFor("[role=alert]", "deny")
	b.fill("[name=deny]", "bash(git push *)")
	b.save()
	b.fill("[name=argument]", "ls && git push\r")
	b.waitFor("output", "It is denied. `git push` is denied by the rule bash(git push *)")
	b.inspect("settings-rules")
	s.has("config.toml", `sandbox = "off"`, `mask = ["**/.env"]`, `deny = ["bash(git push *)"]`)

	s.write("kit/plugin.json", `{"name": "kit", "version": "1.2.0", "description": "Lints <i>and</i> ships.", "userConfig": {
		"endpoint": {"type": "string", "title": "Endpoint", "required": true}, "retries": {"type": "number", "default": 3, "max": 10},
		"loud": {"type": "boolean"}, "paths": {"type": "string", "multiple": true}, "token": {"type": "string", "sensitive": true}}}`)
	s.write("kit/hooks/hooks.json", `{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "make lint"}]}]}}`)
	b.setting("plugins")
	b.waitGone("button", "Install")
	b.fill("[name=source]", filepath.Join(s.work, "kit")+"\r")
	b.waitFor("output", "make lint")
	b.inspect("settings-plugins")
	b.click("button", "Install")
	b.fill("[name='settings.endpoint']", "https://kit.example.com")
	b.fill("[name='settings.retries']", "5")
	b.fill("[name='settings.token']", "heron-secret")
	b.save()
	s.has("config.toml", `endpoint = "https://kit.example.com"`, "retries = 5")
	b.fill("[name='settings.retries']", "\b")
	b.save()
	b.waitFor("button", "Forget token")
	b.wait(`!document.body.innerHTML.includes("heron") && [...document.forms].every(f => !f["settings.token"]?.value && !f["settings.retries"]?.value)`)
	b.inspect("settings-plugin")
	b.click("button", "Forget token")
	b.waitGone("button", "Forget token")
	s.has("config.toml", `endpoint = "https://kit.example.com"`)
}

func TestSchedulesWebhooksAndPeopleAreManaged(t *testing.T) {
	s, b := start(t, "error 400 bad_request")
	b.setting("users")
	b.click("button", "New user")
	b.fill("dialog [name=name]", "bob")
	b.fill("dialog [name=password]", st.Password+"\r")
	b.click("summary", "Change bob")
	b.click("button", "Disable")
	b.waitFor("[data-key=bob]", "disabled")
	b.inspect("settings-users")

	b.setting("projects")
	b.click("button", "New project")
	b.fill("dialog [name=name]", "shop\r")
	b.choose("[name=user]", "bob")
	b.click("button", "Add as a member")
	b.waitFor(".items", "bob")
	b.inspect("settings-project")

	b.setting("keys")
	b.click("button", "New key")
	b.fill("dialog [name=name]", "bot\r")
	b.waitFor("#once code", "k_")
	b.inspect("settings-key-once")
	b.click("#once button", "Done")
	b.waitFor(".items", "bot")
	b.wait(`document.querySelector("#once code").textContent === ""`)
	b.inspect("settings-keys")

	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer receiver.Close()
	b.setting("webhooks")
	b.click("button", "New webhook")
	b.fill("[name=url]", receiver.URL+"\r")
	b.waitFor("#once code", "whsec_")
	b.click("#once button", "Done")
	b.click("button", "Test")
	b.waitFor("output", "Delivered.")
	b.inspect("settings-webhooks")

	b.setting("errors")
	b.setting("schedules")
	b.click("a", "New schedule")
	b.fill("[name=prompt]", "Summarise the commits.")
	b.fill("[name=cron]", "0 9 1 1 *\r")
	b.click("button", "Run now")
	b.waitFor(".items", "failed")
	b.waitFor(".items a[href^='/s/']")
	b.click("button", "Pause")
	b.waitFor(".badge", "paused")
	b.inspect("settings-schedule")

	id := s.call("POST /v1/schedules", `{"at": "2099-01-31T09:00:07Z", "prompt": "Renew.", "check": "make test", "limits": {"steps": 5}}`)
	b.setting("schedules/" + id)
	b.fill("[name=name]", "Certificate")
	b.save()
	b.wait(`fetch("/v1/schedules/` + id + `").then(r => r.text()).then(text => window.saved = text) && /"Certificate","at":"2099-01-31T09:00:07Z".*"steps":5.*"make test"/.test(window.saved)`)
	b.setting("schedules")
	b.inspect("settings-schedules")

	b.open("/settings/errors")
	b.waitFor(".items", "bad_request")
	b.inspect("settings-errors")

	b.setting("password")
	b.fill("[name=current]", st.Password)
	b.fill("[name=password]", "another long password\r")
	b.waitFor("#toast", "changed")
	b.inspect("settings-password")
}

func TestAMemberMakesAnAgentAndAScheduleInTheirProject(t *testing.T) {
	s, b := start(t, "say Hi.")
	project := s.call("POST /v1/projects", `{"name": "shop", "root": `+quote(s.work)+`}`)
	s.addUser("bob")
	b.setting("projects/" + project)
	b.choose("[name=user]", "bob")
	b.click("button", "Add as a member")
	b.waitFor(".items", "bob")
	b.click("button", "Sign out")
	b.waitFor("[name=password]")
	b.signIn("bob")

	b.open("/settings")
	b.waitGone(".overview a", "Models")
	b.inspect("settings-member")
	b.click(".overview a", "Agents")
	b.waitFor(".scopes [aria-current]", "shop")
	b.inspect("settings-member-agents")
	b.click("a", "New agent")
	b.fill("[name=name]", "ship")
	b.fill("[name=description]", "Ships releases\r")
	b.click(".tabs a", "Skills")
	b.waitFor("a", "New skill")
	b.waitGone(".tabs a", "Secrets")
	b.inspect("settings-member-agent")
	if !strings.Contains(read(s.work, ".pawl/agents/ship.md"), "Ships releases") {
		t.Error("the agent is not in the project's folder")
	}

	b.setting("new/schedules")
	b.fill("[name=prompt]", "Ship it.")
	b.click("summary", "Session, agent")
	b.fill("[name=agent]", "ship")
	b.fill("[name=cron]", "0 9 1 1 *\r")
	b.waitFor(".row", "as bob · in shop")
	b.waitFor("button", "Run now")
}

// Each link is followed, and each form that it leads to must be one that the member may send.
func TestAMemberIsShownOnlyWhatTheyMayUse(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	s := st.Start(t, nil)
	p, other := s.Project("shop"), s.Project("heron")
	bob := s.User("bob", p)
	for _, path := range []string{"/v1/agents/ours", "/v1/skills/ours", "/v1/projects/" + p.ID + "/agents/own", "/v1/projects/" + p.ID + "/skills/own"} {
		s.Do("PUT "+path, resource.AgentFile{Description: "It works"}).Want(http.StatusOK)
	}
	s.Do("PUT /v1/notes/heron?scope=user", `{"text": "heron"}`).Want(http.StatusOK)

	seen, links, forms := map[string]bool{}, regexp.MustCompile(`href="(/settings[^"]*)"`), regexp.MustCompile(`data-api="([^"]*)"`)
	his := regexp.MustCompile(`^\w+ /v1/(projects/` + p.ID + `/(agents|skills|notes)/|(schedules|keys|me/password|signout)$)`)
	var follow func(path string)
	follow = func(path string) {
		seen[path] = true
		page := strings.ReplaceAll(bob.Do("GET "+path, nil).Want(http.StatusOK).Text, "&amp;", "&")
		if strings.Contains(page, "heron") {
			t.Errorf("%s shows what is not his", path)
		}
		for _, form := range forms.FindAllStringSubmatch(page, -1) {
			if !his.MatchString(form[1]) {
				t.Errorf("%s offers %s", path, form[1])
			}
		}
		for _, link := range links.FindAllStringSubmatch(page, -1) {
			if !seen[link[1]] {
				follow(link[1])
			}
		}
	}
	follow("/settings")
	if !seen["/settings/agents/own?project="+p.ID+"&tab=tools"] {
		t.Errorf("he gets only to %v", seen)
	}
	bob.Do("GET /settings/models", nil).Want(http.StatusForbidden)
	bob.Do("GET /start", nil).Want(http.StatusForbidden)
	s.Do("GET /start", nil).Want(http.StatusForbidden) // with a token, which "/" sends here
	bob.Do("GET /settings/agents?project="+other.ID, nil).Want(http.StatusNotFound)
}
