package api_test

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/confine"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/server"
	st "github.com/pawl-runtime/pawl/internal/server/servertest"
	"github.com/pawl-runtime/pawl/internal/workbench"
	"github.com/pawl-runtime/pawl/model/modeltest"
	"github.com/pawl-runtime/pawl/sandbox"
	"github.com/pawl-runtime/pawl/store"
)

// A bench is the workbench "notes" of a project, as one of its users has it.
type bench struct {
	st.Client
	t             *testing.T
	id, path, dir string
}

func newBench(t *testing.T, viewer st.Client, p resource.Project, files ...string) bench {
	id := p.ID + ".pawl.notes"
	b := bench{viewer, t, id, "/v1/workbenches/" + id, filepath.Join(p.Root, workbench.Home, "pawl", "notes")}
	b.write(append([]string{"workbench.json", `{"title": "Notes"}`, "index.html", "<!doctype html>one"}, files...)...)
	return b
}

// write takes names and texts in turn.
func (b bench) write(files ...string) {
	b.t.Helper()
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(b.dir, files[i])
		st.Check(b.t, os.MkdirAll(filepath.Dir(path), 0o700))
		st.Check(b.t, os.WriteFile(path, []byte(files[i+1]), 0o600))
	}
}

func (b bench) post(what string, body any) resource.Workbench {
	b.t.Helper()
	return st.As[resource.Workbench](b.Do("POST "+b.path+what, body))
}

func (b bench) wantLive(version int, problem string) {
	b.t.Helper()
	if v := b.post("/check", nil); v.Live != version || !strings.Contains(v.Problem, problem) || problem == "" && v.Problem != "" {
		b.t.Fatalf("version %d is live with the problem %q, want %d with %q", v.Live, v.Problem, version, problem)
	}
}

// frame returns a client that is like one of the workbench's pages.
func (b bench) frame(wish any) (st.Client, resource.WorkbenchToken) {
	b.t.Helper()
	token := st.As[resource.WorkbenchToken](b.Do("POST "+b.path+"/token", wish))
	return b.Stranger().With("Origin", "null").With("Authorization", "Bearer "+token.Token), token
}

func setConfig(t *testing.T, s *st.Server, text string) {
	st.Check(t, os.WriteFile(filepath.Join(s.Home, "config.toml"), []byte(text), 0o600))
	s.Restart()
}

func TestABrokenChangeLeavesTheLastGoodVersionAndTellsTheAgentWhy(t *testing.T) {
	s := st.Start(t, modeltest.Script())
	p := s.Project("shop")
	b := newBench(t, s.User("bob", p), p)
	b.wantLive(1, "")
	b.write("index.html", `<script type="module" src="app.js"></script>`)
	b.wantLive(1, `index.html loads "app.js", which is not in the folder`)
	complaint, _ := os.ReadFile(filepath.Join(b.dir, ".problem"))
	equal(t, bytes.Contains(complaint, []byte("app.js")), true)

	b.write("app.js", "oops(")
	b.wantLive(2, "")
	_, err := os.Stat(filepath.Join(b.dir, ".problem"))
	equal(t, os.IsNotExist(err), true)
	v := b.post("/report", `{"version": 2, "problem": "SyntaxError"}`)
	equal(t, fmt.Sprint(v.Live, " ", v.Problem), "1 in the browser: SyntaxError")

	b.post("/report", `{"version": 1}`)
	equal(t, b.post("/report", `{"version": 1, "problem": "the network is down"}`).Live, 1)
}

func TestARollbackHoldsUntilTheFilesChange(t *testing.T) {
	s := st.Start(t, modeltest.Script())
	p := s.Project("shop")
	b := newBench(t, s.User("bob", p), p)
	b.wantLive(1, "")
	b.write("index.html", "second") // which nobody has seen
	equal(t, b.post("/rollback", `{"version": 1}`).RolledBack, true)
	s.Restart()
	b.write("index.html", "second")
	b.wantLive(1, "")
	b.Do("POST "+b.path+"/rollback", `{"version": 9}`).Want(http.StatusNotFound)
	st.Check(t, os.RemoveAll(filepath.Join(s.Home, "workbenches"))) // as when a backup is restored
	b.wantLive(2, "")
	for n := 3; n < 25; n++ {
		b.write("index.html", strings.Repeat("x", n))
		b.wantLive(n, "")
	}
	equal(t, len(st.As[resource.Page[workbench.Version]](b.Do("GET "+b.path+"/versions", nil)).Items), 20)
}

func TestAFollowerGetsAChangeOfSeveralFilesAsOneVersion(t *testing.T) {
	s := st.Start(t, modeltest.Script())
	b := newBench(t, s.Client, s.Project("shop"))
	var seen []string
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	_ = s.Hub.FollowWorkbench(ctx, access.Owner(), b.id, func(v resource.Workbench) error {
		if seen = append(seen, fmt.Sprint(v.Live, v.Problem)); len(seen) > 1 {
			stop()
		}
		b.write("index.html", `<script src="app.js"></script>`, "app.js", "1")
		return nil
	})
	equal(t, strings.Join(seen, " "), "1 2")
}

func TestAWorkbenchHasNothingFromOutsideItsFolderNorWhatIsHidden(t *testing.T) {
	s := st.Start(t, modeltest.Script())
	setConfig(t, s, "sandbox = \"off\"\n[permissions]\ndeny = [\"read(**/*.key)\"]\n")
	p, other := s.Project("shop"), s.Project("other")
	theirs := newBench(t, s.Client, other)
	b := newBench(t, s.User("bob", p), p, "private.key", "x", ".env", "x")
	st.Check(t, os.Symlink(theirs.dir, filepath.Join(b.dir, "..", "linked")))
	st.Check(t, os.Symlink(filepath.Join(theirs.dir, "index.html"), filepath.Join(b.dir, "more.html")))
	b.wantLive(0, "more.html is a symlink")
	equal(t, len(st.As[resource.Page[resource.Workbench]](b.Do("GET /v1/workbenches", nil)).Items), 1)

	st.Check(t, os.Remove(filepath.Join(b.dir, "more.html")))
	b.wantLive(1, "")
	_, token := b.frame(nil)
	page := b.Stranger().Do("GET "+token.Files+"1/index.html", nil).Want(http.StatusOK, `<!doctype html><script src="_pawl/watch.js"></script>one`)
	equal(t, strings.HasPrefix(page.Header.Get("Content-Security-Policy"), "sandbox allow-scripts allow-forms; default-src 'none'"), true)
	for _, name := range []string{"1/private.key", "1/.env", "1/..%2f..%2f..%2f..%2fconfig.toml", "2/index.html"} {
		b.Stranger().Do("GET "+token.Files+name, nil).Want(http.StatusNotFound)
	}
	b.With("Sec-Fetch-Dest", "document").Do("GET "+token.Files+"1/index.html", nil).Want(http.StatusForbidden)
	b.Do("GET /frames/wrong/1/index.html", nil).Want(http.StatusUnauthorized)
}

func TestAnAdministratorsViewGivesAPageNothingOfTheirs(t *testing.T) {
	s := st.Start(t, modeltest.Script(reply(call("bash", `{"command":"touch x"}`))))
	setConfig(t, s, "sandbox = \"off\"\n[permissions]\nmode = \"all\"\n") // which the page's sessions do not get
	p, other, ada := s.Project("shop"), s.Project("other"), s.User("ada")
	b, theirs := newBench(t, ada, p), newBench(t, ada, other)
	shown, unshown := ada.Session(resource.NewSession{Project: p.ID}), ada.Session(resource.NewSession{Project: p.ID})
	page, _ := b.frame(resource.NewWorkbenchToken{Session: filepath.Base(shown)})
	ada.Do("POST "+theirs.path+"/token", resource.NewWorkbenchToken{Session: filepath.Base(shown)}).Want(http.StatusUnprocessableEntity)

	own := page.Session(nil)
	page.Prompt(own, "Go.")
	equal(t, page.Await(own, event.Waiting).Settings.Owner.Project, p.ID)
	request := st.As[resource.Page[store.Request]](page.Do("GET /v1/requests", nil)).Items[0].ID
	page.Do("GET "+shown+"/turns", nil).Want(http.StatusOK)
	for _, try := range [][2]string{
		{"POST /v1/requests/" + request, `{"decision": "approve"}`},
		{"POST /v1/schedules", `{"every": "1h", "prompt": "Go."}`},
		{"POST /v1/sessions", `{"project": "other"}`},
		{"POST /v1/sessions", `{"agent": "reviewer"}`},
		{"POST /v1/sessions", `{"permissions": "all"}`},
		{"POST " + shown + "/turns", `{"prompt": "Go."}`},
		{"POST " + own + "/turns", `{"prompt": "Go.", "permissions": "all"}`},
		{"PATCH " + own, `{"permissions": "all"}`},
		{"GET /v1/settings"},
		{"POST " + shown + "/cancel"},
		{"DELETE " + own},
		{"GET " + unshown},
		{"GET /v1/projects"},
		{"POST " + b.path + "/token"},
		{"GET " + theirs.path + "/state"},
	} {
		if got := page.Do(try[0], try[1]); got.Status != http.StatusForbidden && got.Status != http.StatusNotFound {
			t.Errorf("%s: %d %s", try, got.Status, got.Text)
		}
	}
	// Any site can have the origin of a frame.
	ada.With("Origin", "null").Do("GET /v1/me", nil).Want(http.StatusForbidden)
	s.With("Origin", "null").Do("GET /v1/me", nil).Want(http.StatusForbidden)
}

func TestAWorkbenchsTokenOutlastsARestartButNotItsViewersRights(t *testing.T) {
	logFile, err := os.Create(filepath.Join(t.TempDir(), "log"))
	st.Check(t, err)
	defer logFile.Close()
	s := st.Start(t, modeltest.Script(done), func(o *server.Options) { o.Hub.Log = slog.New(slog.NewTextHandler(logFile, nil)) })
	p := s.Project("shop")
	b := newBench(t, s.User("bob", p), p)
	b.wantLive(1, "")
	page, token := b.frame(nil)
	session := page.Session(nil)
	s.Restart()
	page.Do("GET "+token.Files+"1/index.html", nil).Want(http.StatusOK)
	_, renewed := b.frame(resource.NewWorkbenchToken{Renew: token.Token})
	equal(t, renewed.Token, token.Token)

	eves := b
	eves.Client = s.User("eve", p)
	evesPage, evesToken := eves.frame(resource.NewWorkbenchToken{Renew: token.Token})
	equal(t, evesToken.Token == token.Token, false)
	evesPage.Do("GET "+session, nil).Want(http.StatusOK) // as they share the state that names it

	b.Do("POST /v1/signout", nil).Want(http.StatusNoContent)
	page.Do("GET /v1/me", nil).Want(http.StatusUnauthorized)
	st.Check(t, s.Hub.Access.SetMember(t.Context(), p.ID, "eve", false))
	evesPage.Do("GET /v1/me", nil).Want(http.StatusUnauthorized)
	s.Stranger().Do("GET "+evesToken.Files+"1/index.html", nil).Want(http.StatusUnauthorized)

	log, _ := os.ReadFile(logFile.Name())
	equal(t, bytes.Contains(log, []byte(token.Token)) || bytes.Contains(log, []byte(token.Files)), false)
}

func TestAWorkbenchsStateLosesNoUpdateAndHasLimits(t *testing.T) {
	s := st.Start(t, modeltest.Script())
	b := newBench(t, s.Client, s.Project("shop"))
	page, _ := b.frame(nil)
	key := b.path + "/state/count"
	page.Do("PUT "+key, `{"value": 0, "revision": 0}`).Want(http.StatusOK)
	var writers sync.WaitGroup
	for range 8 {
		writers.Go(func() {
			for status, tries := 0, 0; status != http.StatusOK && tries < 8; tries++ {
				old := st.As[struct{ Value, Revision int }](page.Do("GET "+key, nil))
				status = page.Do("PUT "+key, fmt.Sprintf(`{"value": %d, "revision": %d}`, old.Value+1, old.Revision)).Status
			}
		})
	}
	writers.Wait()
	page.Do("GET "+key, nil).Want(http.StatusOK, `"value":8`)
	page.Do("DELETE "+key+"?revision=1", nil).Want(http.StatusConflict, "stale")
	page.Do("PUT "+key, `{"value": null}`).Want(http.StatusOK, `"value":null`)
	page.Do("PUT "+key, `{"value": "`+strings.Repeat("x", 1<<20)+`"}`).Want(http.StatusUnprocessableEntity, "1024 KiB")
	page.Do("PUT "+b.path+"/state/a%20b", `{"value": 1}`).Want(http.StatusUnprocessableEntity, "a key is")
	page.Do("DELETE "+key, nil).Want(http.StatusNoContent)
	page.Do("GET "+key, nil).Want(http.StatusNotFound)
}

const allowRoutes = "[permissions]\nallow = [\"bash(sh routes.sh)\"]\n"

// withRoutes answers each call with what a shell's text prints.
func withRoutes(text string) []string {
	return []string{
		"workbench.json", `{"title": "Notes", "run": "sh routes.sh"}`,
		"routes.sh", `while read -r call; do echo asked >&2; echo "{\"status\": 200, \"body\": \"$(` + text + `)\"}"; done`,
	}
}

func (b bench) call() string {
	b.t.Helper()
	return st.As[struct{ Body string }](b.Do("POST "+b.path+"/call", `{"method": "GET", "path": "/"}`)).Body
}

func TestAWorkbenchsProcessIsKeptUntilItsVersionOrTheServerGoes(t *testing.T) {
	s := st.Start(t, modeltest.Script())
	setConfig(t, s, "sandbox = \"off\"\n"+allowRoutes)
	b := newBench(t, s.Client, s.Project("shop"), withRoutes("echo $$")...)
	isAlive := func(pid string) bool {
		state, err := exec.Command("ps", "-o", "stat=", "-p", pid).Output()
		return err == nil && !bytes.Contains(state, []byte("Z"))
	}
	b.wantLive(1, "")
	first := b.call()
	b.write("routes.sh", "echo no such module >&2; exit 3")
	b.wantLive(1, "exited with code 3; it printed:\nno such module")
	equal(t, b.call(), first)
	equal(t, st.Eventually(func() bool { return strings.Contains(b.Do("GET "+b.path+"/output", nil).Text, "asked") }), true)

	b.write(withRoutes("echo $$; true")...)
	b.wantLive(2, "")
	equal(t, st.Eventually(func() bool { return !isAlive(first) }), true)
	second := b.call()
	equal(t, isAlive(second), true)
	s.Stop()
	equal(t, st.Eventually(func() bool { return !isAlive(second) }), true)
}

func TestAWorkbenchRunsNoCommandThatItsAgentWouldBeAskedAbout(t *testing.T) {
	s := st.Start(t, modeltest.Script())
	setConfig(t, s, "sandbox = \"off\"\n")
	b := newBench(t, s.User("ada"), s.Project("shop"), withRoutes("echo hi")...)
	b.wantLive(0, "A rule can allow it: bash(sh routes.sh)")
	setConfig(t, s, "sandbox = \"off\"\n[permissions]\nmode = \"all\"\n")
	b.wantLive(0, "there is no sandbox")
	setConfig(t, s, "sandbox = \"off\"\n"+allowRoutes)
	b.wantLive(1, "")
	equal(t, b.call(), "hi")
}

func TestAWorkbenchsProcessHasNoSecretsAndWritesItsProjectOnlyByARule(t *testing.T) {
	if _, err := confine.Check(sandbox.Policy{Writes: sandbox.Workspace, Network: sandbox.NetworkOff}); err != nil {
		t.Skip(err)
	}
	t.Setenv("SOME_TOKEN", "of the environment")
	s := st.Start(t, modeltest.Script())
	setConfig(t, s, "")
	s.Do("PUT /v1/agents/pawl/secrets/OWN", `{"value": "of the vault"}`).Want(http.StatusNoContent)
	p, other := s.Project("shop"), s.Project("other")
	st.Check(t, os.WriteFile(filepath.Join(other.Root, "theirs"), []byte("theirs"), 0o600))
	b := newBench(t, s.User("ada"), p, withRoutes(`echo $SOME_TOKEN $OWN $(ls `+other.Root+` `+s.Home+`/pawl.db | grep -v :
		touch here && echo version; touch $PAWL_PROJECT_DIR/.pawl/x && echo settings; touch $PAWL_PROJECT_DIR/x && echo project)`)...)
	b.wantLive(1, "")
	equal(t, b.call(), "")
	setConfig(t, s, allowRoutes)
	equal(t, b.call(), "project")
}

func TestAnAgentInTheSandboxWritesItsOwnWorkbench(t *testing.T) {
	s := st.Start(t, modeltest.Script(reply(
		call("write", `{"path": ".agents/workbenches/pawl/notes/index.html", "content": "Hello"}`),
		call("write", `{"path": ".agents/workbenches/pawl/notes/workbench.json", "content": "{\"title\": \"Notes\", \"show\": \"tab\"}"}`),
	), done))
	setConfig(t, s, "")
	s.Do("POST /v1/workbench-skill", "{}").Want(http.StatusNoContent)
	s.Do("POST /v1/workbench-skill", "{}").Want(http.StatusConflict, "is there already")
	session := s.Session(nil)
	s.Prompt(session, "/workbench for notes")
	s.Await(session, event.Completed)
	s.Do("GET "+session+"/turns", nil).Want(http.StatusOK, `The task\n\nfor notes`)
	id := st.As[resource.Page[resource.Workbench]](s.Do("GET "+session+"/workbenches", nil)).Items[0].ID
	s.Do("POST /v1/workbenches/"+id+"/check", nil).Want(http.StatusOK, `"live":1`)
	s.User("bob", s.Project("shop")).Do("GET /v1/workbenches/"+id, nil).Want(http.StatusNotFound)

	// Members would write what then ran without their project's bounds.
	_, err := s.Hub.Access.AddProject(t.Context(), "lent", s.Work)
	st.Check(t, err)
	s.Do("GET /v1/workbenches/"+id, nil).Want(http.StatusNotFound)
}

func TestAPluginBringsItsWorkbenchesToEveryProject(t *testing.T) {
	s := st.Start(t, modeltest.Script())
	p, ada, source := s.Project("shop"), s.User("ada"), t.TempDir()
	b := bench{s.User("bob", p), t, "", "/v1/workbenches/" + p.ID + ".pawl.kit:notes", filepath.Join(source, "workbenches", "pawl", "notes")}
	b.write(append(withRoutes("echo hi"), "index.html", "Hello", "../../../plugin.json", `{"name": "kit"}`)...)
	ada.Do("POST /v1/plugins", map[string]any{"source": source, "dry_run": true}).Want(http.StatusOK, `{"kind":"page","name":"kit:notes","runs":"sh routes.sh"}`)
	ada.Do("POST /v1/plugins", map[string]any{"source": source}).Want(http.StatusOK)
	b.wantLive(1, "")
	equal(t, b.call(), "hi")
	ada.Do("PATCH /v1/plugins/kit", `{"enabled": false}`).Want(http.StatusOK)
	b.Do("GET "+b.path, nil).Want(http.StatusNotFound)
}
