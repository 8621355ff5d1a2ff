package api_test

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/config"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/server"
	st "github.com/pawl-runtime/pawl/internal/server/servertest"
	"github.com/pawl-runtime/pawl/model/modeltest"
	"github.com/pawl-runtime/pawl/store"
)

func sandboxed(o *server.Options) {
	o.Hub.App.Override = func(c *config.Config) { c.Sandbox, c.Limits.Steps = "workspace", 50 }
}

func TestTheSetupLinkMakesOneAdministratorOnce(t *testing.T) {
	s := st.Start(t, nil)
	code, err := s.Hub.Access.SetupCode(t.Context())
	st.Check(t, err)
	setUp := func(code, password string) st.Answer {
		return s.Stranger().Do("POST /v1/setup", map[string]string{"code": code, "name": "Ada", "password": password})
	}
	s.Stranger().Do("GET /setup", nil).Want(200, "<form")
	setUp("guess", st.Password).Want(401)
	setUp(code, "short").Want(422, "at least 10")
	cookie := setUp(code, st.Password).Want(201, `"user":"ada","admin":true,"signed_in":true`).Header.Get("Set-Cookie")
	if !strings.Contains(cookie, "HttpOnly") || !strings.Contains(cookie, "SameSite=Strict") {
		t.Errorf("the cookie is %s", cookie)
	}
	setUp(code, st.Password).Want(401, "has been used")

	if s.Hub.App.Paths.DatabaseURL != "" {
		return
	}
	s.Stop()
	file, err := os.ReadFile(filepath.Join(s.Home, "pawl.db"))
	st.Check(t, err)
	secret := strings.TrimPrefix(strings.Split(cookie, ";")[0], "pawl_login=")
	if text := string(file); !strings.Contains(text, "$argon2id$v=19$m=19456,t=2,p=1$") || strings.Contains(text, st.Password) || strings.Contains(text, secret) {
		t.Error("the store must have the password's hash, and neither it nor the cookie")
	}
}

func TestWrongPasswordsAreThrottledForThatNameAndAddress(t *testing.T) {
	s := st.Start(t, nil, func(o *server.Options) { o.API.BehindProxy = true })
	s.User("ada")
	guesser := s.Stranger().With("X-Forwarded-For", "198.51.100.1, 192.0.2.7")
	for range 5 {
		guesser.Do("POST /v1/signin", resource.Credentials{Name: "ada", Password: "a guess"}).Want(401, "name or the password")
	}
	right := resource.Credentials{Name: "ADA", Password: st.Password}
	if guesser.Do("POST /v1/signin", right).Want(429, "try again in").Header.Get("Retry-After") == "" {
		t.Error("there is no Retry-After")
	}
	s.Stranger().With("X-Forwarded-For", "192.0.2.8").Do("POST /v1/signin", right).Want(200)
}

func TestASignInEndsWithANewPasswordADisabledUserOrASignOut(t *testing.T) {
	s := st.Start(t, nil)
	root, shop := s.User("root"), s.Project("shop")
	ada, bob := s.User("ada", shop), s.User("bob", shop)
	key := bob.Key(resource.NewKey{})

	ada.Do("PUT /v1/me/password", `{"current": "a guess", "password": "another long one"}`).Want(403)
	ada.Do("PUT /v1/me/password", `{"current": "`+st.Password+`", "password": "another long one"}`).Want(204)
	root.Do("PATCH /v1/users/bob", `{"disabled": true}`).Want(200)
	root.Do("DELETE /v1/users/root", nil).Want(409, "last administrator")
	root.Do("POST /v1/signout", nil).Want(204)
	for _, c := range []st.Client{ada, bob, key, root} {
		c.Do("GET /v1/me", nil).Want(401)
	}
}

func TestAPageOfAnotherSiteGetsNothing(t *testing.T) {
	s := st.Start(t, nil, func(o *server.Options) {
		o.API.URL, o.API.Origins = "https://pawl.example.com", []string{"https://app.example.com"}
	})
	ada := s.User("ada")
	ada.With("Origin", s.URL).Do("POST /v1/sessions", "{}").Want(201)
	ada.With("Origin", "https://pawl.example.com").With("Host", "pawl.example.com").Do("GET /v1/me", nil).Want(200)

	ada.With("Origin", "https://evil.example").Do("POST /v1/sessions", "{}").Want(403, "--allow-origin")
	ada.With("Origin", "null").Do("POST /v1/sessions", "{}").Want(403)
	s.With("Host", "evil.example").Do("GET /v1/me", nil).Want(403, "--allow-host")
	ada.With("Sec-Fetch-Site", "same-site").Do("GET /v1/me", nil).Want(401)
	ada.With("Content-Type", "text/plain").Do("POST /v1/sessions", "{}").Want(415)
	ada.With("Content-Type", "application/x-www-form-urlencoded").Do("POST /v1/signout", nil).Want(415)
	ada.With("Authorization", "Bearer wrong").Do("GET /v1/me", nil).Want(401)
	ada.With("Authorization", "").Do("GET /v1/me", nil).Want(401)

	// A site that is let in needs a token, and cannot ride on the cookie.
	friend := "https://app.example.com"
	equal(t, s.Stranger().With("Origin", friend).Do("OPTIONS /v1/sessions", nil).Want(204).Header.Get("Access-Control-Allow-Origin"), friend)
	s.With("Origin", friend).Do("GET /v1/me", nil).Want(200)
	ada.With("Origin", friend).Do("GET /v1/me", nil).Want(401)
}

func TestOnlyASignedInAdministratorManagesUsersOrLoosensTheSandbox(t *testing.T) {
	s := st.Start(t, modeltest.Script(done), sandboxed)
	root, ada := s.User("root"), s.User("ada", s.Project("shop"))
	bob := resource.Credentials{Name: "bob", Password: st.Password}
	for _, c := range []st.Client{s.Client, root.Key(resource.NewKey{}), ada} {
		c.Do("POST /v1/users", bob).Want(403)
		c.Do("PUT /v1/projects/shop/members/root", nil).Want(403)
		session := c.Session(`{"sandbox": "read-only"}`)
		c.Do("PATCH "+session, `{"sandbox": "workspace"}`).Want(200)
		for _, looser := range []string{`"sandbox": "OFF"`, `"network": "on"`, `"network": "example.com"`} {
			c.Do("POST /v1/sessions", "{"+looser+"}").Want(403, "signed-in administrator")
			c.Do("PATCH "+session, "{"+looser+"}").Want(403)
			c.Do("POST "+session+"/turns", `{"prompt": "Go.", `+looser+"}").Want(403)
		}
	}
	root.Do("POST /v1/users", bob).Want(201)

	loose := root.Session(`{"project": "shop", "sandbox": "off"}`)
	ada.Do("POST "+loose+"/turns", `{"prompt": "Go."}`).Want(403)
	ada.Do("POST "+loose+"/tell", `{"text": "Go."}`).Want(403)
	fork := st.As[resource.Session](ada.Do("POST "+loose+"/fork", nil))
	ada.Do("POST /v1/sessions/"+fork.ID+"/turns", `{"prompt": "Go."}`).Want(403)
	ada.Do("POST "+loose+"/compact", nil).Want(403)
	s.Do("POST "+loose+"/turns", `{"prompt": "Go."}`).Want(403)
	for _, c := range []st.Client{ada, s.Client} {
		c.Do("POST /v1/sessions", `{"worktree": true}`).Want(403, "runs Git outside")
	}

	// Nor does a member reach an administrator's prompt that waits.
	careful := ada.Session(`{"permissions": "ask"}`)
	root.Prompt(careful, resource.Prompt{Prompt: "Later.", NotBefore: time.Now().Add(time.Hour), Choices: resource.Choices{Sandbox: "off"}})
	ada.Do("PATCH "+careful, `{"permissions": "all"}`).Want(403, "is to come")
	ada.Do("POST "+careful+"/tell", `{"text": "Go."}`).Want(403)
	ada.Do("POST "+careful+"/turns", `{"prompt": "Go."}`).Want(403)

	// A member's prompt that waits does not gain by an administrator's that goes first.
	shared := ada.Session(nil)
	ada.Prompt(shared, resource.Prompt{Prompt: "Later.", NotBefore: time.Now().Add(time.Second)})
	root.Prompt(shared, resource.Prompt{Prompt: "Now.", Choices: resource.Choices{Sandbox: "off"}})
	var latest resource.Session
	st.Eventually(func() bool {
		latest = st.As[resource.Session](ada.Do("GET "+shared, nil))
		return len(latest.Queue) == 0
	})
	equal(t, latest.Settings.Sandbox, "workspace")

	ada.Do("POST "+ada.Session(nil)+"/turns", `{"prompt": "Go.", "limits": {"steps": 51}}`).Want(403, "limits")
	ada.Do("POST "+ada.Session(nil)+"/turns", `{"prompt": "Go.", "goal": true, "limits": {"rounds": -1}}`).Want(403, "limits")
}

func TestAnApprovalThatLeavesTheSandboxNeedsASignedInAdministrator(t *testing.T) {
	outside := filepath.Join(t.TempDir(), "outside")
	for _, tc := range []struct {
		call event.Part
		edit string
	}{
		{call("bash", `{"command": "true", "unsandboxed": true}`), ""},
		{call("write", `{"path": "`+outside+`", "content": "x"}`), ""},
		{call("write", `{"path": "inside", "content": "x"}`), `, "args": {"path": "` + outside + `", "content": "x"}`},
	} {
		s := st.Start(t, modeltest.Script(reply(tc.call), done), sandboxed)
		root, ada := s.User("root"), s.User("ada", s.Project("shop"))
		session := ada.Session(`{"permissions": "ask"}`)
		ada.Prompt(session, "Go.")
		ada.Await(session, event.Waiting)
		decide, approval := "POST /v1/requests/"+list[store.Request](ada, "/v1/requests")[0].ID, `{"decision": "approve"`+tc.edit+"}"
		ada.Do(decide, approval).Want(403, "past the server's sandbox")
		s.Do(decide, approval).Want(403)
		root.Do(decide, approval).Want(200)
		ada.Do(decide, `{"decision": "deny"}`).Want(409, `"code":"decided"`)
		ada.Await(session, event.Completed)
	}
}

func TestMembersStayInTheirProjectsDirectory(t *testing.T) {
	s := st.Start(t, modeltest.Script(done))
	shop, lab := s.Project("shop"), s.Project("lab")
	ada := s.User("ada", shop)
	sub := filepath.Join(shop.Root, "sub")
	st.Check(t, os.Mkdir(sub, 0o700))
	st.Check(t, os.Symlink(lab.Root, filepath.Join(shop.Root, "link")))
	for _, dir := range []string{"..", lab.Root, "link", "/", "/missing"} {
		ada.Do("POST /v1/sessions", resource.Choices{Cwd: dir}).Want(403, "outside the project")
		ada.Do("POST /v1/sessions", resource.Choices{AddDirs: []string{dir}}).Want(403, "outside the project")
	}
	ada.Do("POST /v1/sessions", `{"project": "lab"}`).Want(404)
	for _, dir := range []string{".git/hooks", ".pawl", "inner"} {
		st.Check(t, os.MkdirAll(filepath.Join(shop.Root, dir), 0o700))
	}
	s.Do("POST /v1/projects", map[string]string{"name": "inner", "root": filepath.Join(shop.Root, "inner")}).Want(201)
	for _, dir := range []string{".git/hooks", ".git", ".pawl", "inner"} {
		ada.Do("POST /v1/sessions", resource.Choices{Cwd: dir}).Want(403)
	}
	ada.Do("GET "+ada.Session(nil)+"/files?path=inner", nil).Want(404)
	own := filepath.Join(s.Home, "pawl.db-locks")
	st.Check(t, os.MkdirAll(own, 0o700))
	s.Do("POST /v1/sessions", resource.Choices{Cwd: own}).Want(403, "cannot be a workspace")
	s.Do("POST /v1/projects", map[string]string{"name": "home", "root": own}).Want(403)
	s.Do("POST /v1/projects", `{"name": "new"}`).Want(201)
	s.Session(`{"project": "new"}`)

	session := st.As[resource.Session](ada.Do("POST /v1/sessions", `{"cwd": "sub"}`))
	equal(t, session.Settings.Dir, sub)
	st.Check(t, os.Remove(sub))
	st.Check(t, os.Symlink(t.TempDir(), sub))
	ada.Do("POST /v1/sessions/"+session.ID+"/turns", `{"prompt": "Go."}`).Want(403, "outside the project")
}

func TestALimitedKeyHasOneAgentAndItsOwnSessions(t *testing.T) {
	s := st.Start(t, modeltest.Script(reply(call("write", `{"path": "report.txt", "content": "Ready."}`)), done))
	shop := s.Project("shop")
	st.Check(t, os.MkdirAll(filepath.Join(shop.Root, ".pawl", "agents"), 0o700))
	st.Check(t, os.WriteFile(filepath.Join(shop.Root, ".pawl", "agents", "clerk.md"), []byte("---\ndescription: Files.\npermissionMode: ask\n---\nFile things."), 0o600))
	ada := s.User("ada", shop)
	ada.Do("POST /v1/keys", resource.NewKey{Name: "bot", Agent: "nobody"}).Want(422, "no agent named")
	key, other := ada.Key(resource.NewKey{Agent: "clerk"}), ada.Key(resource.NewKey{Agent: "clerk"})

	key.Do("POST /v1/sessions", resource.NewSession{Name: shop.ID + ":nightly"}).Want(403, "the project's own")
	session := key.Session(`{"name": "own"}`)
	for _, choice := range []string{`"permissions": "all"`, `"sandbox": "read-only"`, `"cwd": "."`, `"agent": "pawl"`, `"add_dirs": ["."]`} {
		key.Do("POST /v1/sessions", "{"+choice+"}").Want(403)
		key.Do("PATCH "+session, "{"+choice+"}").Want(403)
		key.Do("POST "+session+"/turns", `{"prompt": "Go.", `+choice+"}").Want(403)
	}
	key.Do("POST "+session+"/turns", `{"prompt": "Go.", "check": "id"}`).Want(403)
	key.Do("POST "+session+"/turns", `{"prompt": "Go.", "priority": 1}`).Want(403)
	if serial := key.Prompt(session, resource.Prompt{Prompt: "Go.", Serial: "deploy"}).Order.Serial; serial == "deploy" {
		t.Error("the key holds its project's serial key")
	}
	settings := key.Await(session, event.Waiting).Settings
	equal(t, settings.Agent+" "+settings.Mode, "pawl/clerk ask")

	decide := "POST /v1/requests/" + list[store.Request](key, "/v1/requests")[0].ID
	other.Do(decide, `{"decision": "approve"}`).Want(404)
	key.Do(decide, `{"decision": "approve", "always": "session"}`).Want(403)
	key.Do(decide, `{"decision": "approve"}`).Want(200)
	key.Await(session, event.Completed)
	key.Do("GET "+session+"/file?path=report.txt", nil).Want(200, "Ready.")
	key.Do("GET "+session+"/file?path=.pawl/agents/clerk.md", nil).Want(404)
	equal(t, names(key, "")+"|"+names(other, "")+"|"+names(ada, ""), "own||own")
}

func TestBadRequestsGetProblemsThatNameTheCause(t *testing.T) {
	s := st.Start(t, nil)
	turns := "POST " + s.Session(nil) + "/turns"
	equal(t, s.Do(turns, `{"prompt": "Go."}`).Want(422, `"code":"no_model"`, "nobody").Header.Get("Content-Type"), "application/problem+json")
	equal(t, s.Do(turns, `{"prompt": 7}`).Want(422, "body.prompt: expected string").Header.Get("Content-Type"), "application/problem+json")
	s.Do(turns, strings.Repeat("[", 100_000)).Want(400)
	s.Stranger().Do("POST /v1/signin", strings.Repeat(" ", 65<<10)).Want(413, "64 KiB")
	if echoed := s.Stranger().Do("POST /v1/signin", `{"password": "hunter2"}`).Want(422, "name"); strings.Contains(echoed.Text, "hunter2") {
		t.Errorf("the password came back: %s", echoed.Text)
	}
	s.Do("POST /v1/sessions", "\ufeff{}\r\n").Want(201)
	s.Do(strings.Replace(turns, "turns", "cancel", 1), `{"turn": "t_1"}`).Want(422, "takes no body")
	s.Do("GET /v1/nothing", nil).Want(404, "/openapi.json")
	equal(t, s.Do("PUT /v1/sessions", nil).Want(405).Header.Get("Allow"), "GET, POST")
}

func TestEachCallerHasARateOfItsOwn(t *testing.T) {
	s := st.Start(t, nil, func(o *server.Options) { o.API.Rate = 2 })
	key := s.Key(resource.NewKey{})
	s.Do("GET /v1/me", nil).Want(http.StatusOK)
	equal(t, s.Do("GET /v1/me", nil).Want(http.StatusTooManyRequests, "2 requests a minute").Header.Get("Retry-After"), "30")
	s.Do("GET /healthz", nil).Want(http.StatusOK)
	key.Do("GET /v1/me", nil).Want(http.StatusOK)
}

func TestAProjectsTurnsSeeNeitherOtherProjectsNorTheOwnersNotes(t *testing.T) {
	lab := t.TempDir()
	m := modeltest.Script(reply(call("read", `{"path": "`+lab+`/plans"}`), call("grep", `{"pattern": "her.n", "path": "`+filepath.Dir(lab)+`"}`)), done)
	s := st.Start(t, m)
	ada := s.User("ada", s.Project("shop"))
	session := ada.Session(nil)
	s.Do("POST /v1/projects", map[string]string{"name": "lab", "root": lab}).Want(201)
	notes := config.PathsIn(s.Home).UserNotes()
	st.Check(t, os.MkdirAll(notes, 0o700))
	for _, path := range []string{filepath.Join(lab, "plans"), filepath.Join(notes, "heron.md")} {
		st.Check(t, os.WriteFile(path, []byte("The heron."), 0o600))
	}

	ada.Prompt(session, "Look around.")
	ada.Await(session, event.Completed)
	if log := ada.Do("GET "+session+"/export", nil).Want(200, "is masked").Text; strings.Contains(log, "heron") {
		t.Errorf("the turn saw what is not its project's:\n%s", log)
	}
	key := s.Key(resource.NewKey{Agent: "pawl"})
	keys := key.Session(nil)
	key.Prompt(keys, "Look around.")
	key.Await(keys, event.Completed)
	key.Do("GET "+keys+"/export", nil).Want(200, "is masked")

	own := s.Session(nil)
	s.Prompt(own, "Look around.")
	s.Await(own, event.Completed)
	s.Do("GET "+own+"/export", nil).Want(200, "user/heron", "The heron.")
}

func TestATurnDoesNotBeginIfItsSenderHasLostTheRightToIt(t *testing.T) {
	m := modeltest.Script(done)
	s := st.Start(t, m, func(o *server.Options) { o.Hub.Workers = 0 })
	root, ada, bob := s.User("root"), s.User("ada", s.Project("shop")), s.User("bob", s.Project("lab"))
	key := ada.Key(resource.NewKey{Agent: "pawl"})
	sessions := []string{key.Session(nil), bob.Session(nil)}
	key.Prompt(sessions[0], "Go.")
	bob.Prompt(sessions[1], "Go.")
	root.Do("DELETE /v1/keys/"+list[resource.Key](ada, "/v1/keys")[0].ID, nil).Want(204)
	root.Do("DELETE /v1/projects/lab", nil).Want(204)
	s.Restart(func(o *server.Options) { o.Hub.Workers = 1 })
	for _, session := range sessions {
		root.Await(session, event.Cancelled)
	}
	equal(t, len(m.Requests()), 0)
}

func TestAnotherTryKeepsTheLimitsAndTheSchemaOfTheFirst(t *testing.T) {
	s := st.Start(t, modeltest.Script(asks), func(o *server.Options) { o.Hub.App.Override = func(c *config.Config) { c.Limits.Steps = 3 } })
	session := s.Session(nil)
	turn := s.Prompt(session, resource.Prompt{Prompt: "Go.", Schema: []byte(`{"type": "object"}`)})
	s.Await(session, event.Waiting)
	s.Do("POST "+session+"/cancel", nil).Want(200)
	s.Do("PATCH "+session, `{"effort": "low"}`).Want(200)
	s.Do("POST "+session+"/turns/"+turn.ID+"/retry", nil).Want(202)
	s.Do("GET "+session, nil).Want(200, `"effort":"low"`, `"limits":{"steps":3}`, `"schema":{"type":"object"}`)
}

func TestASandboxedSessionsChildGetsNoWorktree(t *testing.T) {
	s := st.Start(t, modeltest.Script(reply(call("agent", `{"prompt": "Help.", "worktree": true}`)), done), sandboxed)
	session := s.Session(nil)
	s.Prompt(session, "Go.")
	s.Await(session, event.Completed)
	s.Do("GET "+session+"/export", nil).Want(200, "Git is not run outside the sandbox")
}

func TestWhatIsMaskedIsNeitherShownNorUndoneNorReachedFromBelow(t *testing.T) {
	var shop resource.Project
	var masks atomic.Value
	masks.Store([]string{})
	// It stands for someone who saves a file while a call runs.
	meanwhile := func(e event.Event) {
		if _, ok := e.Data.(event.ToolStarted); ok {
			_ = os.WriteFile(filepath.Join(shop.Root, ".env"), []byte("KEY=heron"), 0o600)
		}
	}
	s := st.Start(t, modeltest.Script(reply(call("write", `{"path": "own", "content": "x"}`)), done), func(o *server.Options) {
		o.Hub.App.Observe = meanwhile
		o.Hub.App.Override = func(c *config.Config) { c.Sandbox, c.Mask = "workspace", masks.Load().([]string) }
	})
	shop = s.Project("shop")
	st.Check(t, os.Mkdir(filepath.Join(shop.Root, "sub"), 0o700))
	ada := s.User("ada", shop)
	older := ada.Session(nil)
	masks.Store([]string{".env"})
	session := ada.Session(nil)
	ada.Prompt(session, "Go.")
	ada.Await(session, event.Completed)

	if diff := ada.Do("GET "+session+"/diff", nil).Want(200, "b/own").Text; strings.Contains(diff, "heron") {
		t.Errorf("the diff has the masked file: %s", diff)
	}
	ada.Do("POST "+session+"/rewind", nil).Want(200, "own")
	_, err := os.Stat(filepath.Join(shop.Root, ".env"))
	st.Check(t, err)
	ada.Do("GET "+older+"/file?path=.env", nil).Want(404)
	ada.Do("GET "+ada.Session(`{"cwd": "sub", "add_dirs": ["."]}`)+"/file?path=../.env", nil).Want(404)
}

func TestALinkReachesNoOtherProjectOfTheSameRepository(t *testing.T) {
	m := modeltest.Script(done)
	s := st.Start(t, m)
	for _, dir := range []string{".git", "a/.claude/commands", "b"} {
		st.Check(t, os.MkdirAll(filepath.Join(s.Work, dir), 0o700))
	}
	plan := filepath.Join(s.Work, "b", "plan.md")
	st.Check(t, errors.Join(os.WriteFile(plan, []byte("The heron."), 0o600),
		os.Symlink(plan, filepath.Join(s.Work, "a/.claude/commands/i.md")), os.Symlink(plan, filepath.Join(s.Work, "a/AGENTS.md"))))
	s.Do("POST /v1/projects", map[string]string{"name": "b", "root": filepath.Join(s.Work, "b")}).Want(201)
	ada := s.User("ada", st.As[resource.Project](s.Do("POST /v1/projects", map[string]string{"name": "a", "root": filepath.Join(s.Work, "a")})))
	ada.Do("GET /v1/projects/a/commands/i", nil).Want(404)
	session := ada.Session(nil)
	ada.Prompt(session, "Go.")
	ada.Await(session, event.Completed)
	equal(t, strings.Contains(m.Requests()[0].Instructions, "heron"), false)
}

func TestWhenTheServerIsTightenedItsSessionsAndTokensFollow(t *testing.T) {
	s := st.Start(t, modeltest.Script(asks, done))
	key := s.Key(resource.NewKey{Agent: "pawl"})
	keys, later := key.Session(nil), s.Session(nil)
	key.Prompt(keys, "Go.")
	key.Await(keys, event.Waiting)
	s.Restart(func(o *server.Options) { o.Hub.Workers = 0 })
	s.Prompt(later, "Go.")
	// As another server of the home would write it.
	st.Check(t, os.WriteFile(filepath.Join(s.Home, "config.toml"), []byte("sandbox = \"read-only\"\n"), 0o600))
	s.Do("POST /v1/sessions", nil).Want(201, `"sandbox":"read-only"`)
	s.Restart(func(o *server.Options) { o.Hub.Workers = 1 })
	s.Await(later, event.Cancelled)

	key.Do("POST /v1/requests/"+list[store.Request](key, "/v1/requests")[0].ID, `{"decision": "deny"}`).Want(200)
	key.Await(keys, event.Completed)
	key.Prompt(keys, "More.")
	equal(t, key.Await(keys, event.Completed).Settings.Sandbox, "read-only")
	s.Do("PUT /v1/agents/pawl/secrets/PATH", `{"value": "/of/a/token"}`).Want(403)
}
