package api_test

import (
	"errors"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/config"
	"github.com/pawl-runtime/pawl/internal/confine"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/server"
	st "github.com/pawl-runtime/pawl/internal/server/servertest"
	"github.com/pawl-runtime/pawl/internal/terminal"
	"github.com/pawl-runtime/pawl/internal/terminal/screen"
	"github.com/pawl-runtime/pawl/model/modeltest"
	"github.com/pawl-runtime/pawl/sandbox"
)

// A shell is a terminal as one caller has it.
type shell struct {
	st.Client
	t    *testing.T
	path string
}

func startForShells(t *testing.T, change ...func(*server.Options)) *st.Server {
	t.Helper()
	t.Setenv("HOME", t.TempDir())
	t.Setenv("SHELL", "/bin/bash")
	t.Setenv("HISTFILE", os.DevNull)
	return st.Start(t, modeltest.Script(), change...)
}

func withSandbox(t *testing.T) func(*server.Options) {
	t.Helper()
	if _, err := confine.Check(sandbox.Policy{Writes: sandbox.Workspace, Network: sandbox.NetworkOff}); err != nil {
		t.Skip(err)
	}
	return func(o *server.Options) { o.Hub.App.Override = func(c *config.Config) { c.Sandbox = "workspace" } }
}

func openShell(t *testing.T, c st.Client, session string) shell {
	t.Helper()
	made := st.As[resource.Terminal](c.Do("POST "+session+"/terminals", `{"cols": 200}`).Want(http.StatusCreated))
	return shell{c, t, session + "/terminals/" + made.ID}
}

func (s shell) send(in screen.Input) {
	s.t.Helper()
	s.Do("POST "+s.path+"/input", in).Want(http.StatusNoContent)
}

// run types a line, and waits for a text on the screen.
func (s shell) run(line, want string) {
	s.t.Helper()
	s.send(screen.Input{Text: line, Key: "Enter"})
	s.await(want)
}

func (s shell) await(want string) {
	s.t.Helper()
	var text string
	if !st.Eventually(func() bool {
		text = st.As[resource.Capture](s.Do("GET "+s.path+"/text", nil).Want(http.StatusOK)).Text
		return strings.Contains(text, want)
	}) {
		s.t.Fatalf("the screen lacks %q:\n%s", want, text)
	}
}

func (s shell) dial(origin string) (*websocket.Conn, error) {
	header := s.Header.Clone()
	header.Set("Origin", origin)
	socket, _, err := websocket.Dial(s.t.Context(), s.URL+s.path+"/socket", &websocket.DialOptions{HTTPHeader: header}) //nolint:bodyclose // the library does
	if err == nil {
		socket.SetReadLimit(-1)
		s.t.Cleanup(func() { _ = socket.CloseNow() })
	}
	return socket, err
}

// watch reads frames until a row has a text. It returns the error that came instead.
func (s shell) watch(socket *websocket.Conn, want string) error {
	for {
		var f terminal.Frame
		if err := wsjson.Read(s.t.Context(), socket, &f); err != nil {
			return err
		}
		for _, row := range f.Lines {
			if len(row) > 0 && row[0].Text == want {
				return nil
			}
		}
	}
}

func isRunning(commandLine string) bool {
	return exec.Command("pgrep", "-fx", commandLine).Run() == nil
}

func TestATerminalOutlivesTheServerAndEndsWithAllItsProcesses(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "the-key-of-the-server")
	s := startForShells(t)
	session := s.Session(nil)
	sh := openShell(t, s.Client, session)
	sh.run(`kept=1; seq 100; echo "$PWD $TERM key=$OPENAI_API_KEY."`, s.Work+" xterm-256color key=.")
	socket, err := sh.dial(s.URL)
	st.Check(t, err)
	st.Check(t, sh.watch(socket, "100"))
	s.Restart()
	equal(t, websocket.CloseStatus(sh.watch(socket, "never")), 4000+http.StatusServiceUnavailable)
	sh.await("\n100\n")
	sh.Do("GET "+sh.path+"/text?scrollback=true", nil).Want(http.StatusOK, `\n1\n2\n3\n`)
	sh.send(screen.Input{Size: &screen.Size{Cols: 120, Rows: 30}})
	sh.run("echo $kept $(stty size)", "1 30 120")
	sh.Do("POST "+sh.path+"/input", `{"key": "Return"}`).Want(http.StatusUnprocessableEntity, "no key")

	sh.run("yes flood", "flood\nflood")
	sh.send(screen.Input{Key: "Ctrl+c"})
	sh.run("nohup sleep 7001 & echo $((6*7))", "\n42")
	equal(t, st.Eventually(func() bool { return isRunning("sleep 7001") }), true)
	sh.Do("DELETE "+sh.path, nil).Want(http.StatusNoContent)
	equal(t, isRunning("sleep 7001"), false)
	sh.Do("GET "+sh.path, nil).Want(http.StatusNotFound)

	sh = openShell(t, s.Client, session)
	sh.run("echo last$((1+1)); exit 3", "last2")
	equal(t, st.Eventually(func() bool { return strings.Contains(s.Do("GET "+session+"/terminals", nil).Text, `"exit_code":3`) }), true)
	sh.Do("POST "+sh.path+"/input", `{"text": "x"}`).Want(http.StatusConflict, "has ended")

	openShell(t, s.Client, session).send(screen.Input{Text: "sleep 7002\r"})
	equal(t, st.Eventually(func() bool { return isRunning("sleep 7002") }), true)
	s.Do("DELETE "+session, nil).Want(http.StatusNoContent)
	equal(t, st.Eventually(func() bool { return !isRunning("sleep 7002") && terminal.All(s.Hub.App.Terminals()) == nil }), true)
}

func TestSocketsShareATerminalAndEndWithTheirCallersRights(t *testing.T) {
	s := startForShells(t, func(o *server.Options) { o.API.URL = "https://pawl.example" })
	p := s.Project("shop")
	ada := s.User("ada", p)
	sh := openShell(t, ada, ada.Session(nil))
	if _, err := sh.dial("https://elsewhere.example"); err == nil {
		t.Error("a page of another site got a socket")
	}
	sh.Do("GET "+sh.path+"/socket", nil).Want(http.StatusUpgradeRequired)
	first, errFirst := sh.dial(s.URL)
	proxied, errProxied := sh.dial("https://pawl.example")
	st.Check(t, errors.Join(errFirst, errProxied))
	st.Check(t, wsjson.Write(t.Context(), first, screen.Input{Text: "echo; echo $((6*7))\r"}))
	st.Check(t, errors.Join(sh.watch(first, "42"), sh.watch(proxied, "42")))

	st.Check(t, wsjson.Write(t.Context(), proxied, screen.Input{Size: &screen.Size{Cols: 9999}}))
	equal(t, websocket.CloseStatus(sh.watch(proxied, "never")), 4000+http.StatusUnprocessableEntity)

	for _, other := range []st.Client{s.Client, s.User("bob", p)} {
		other.Do("GET "+sh.path+"/text", nil).Want(http.StatusNotFound)
		other.Do("GET "+filepath.Dir(sh.path), nil).Want(http.StatusOK, `"items":[]`)
	}
	limited := ada.Key(resource.NewKey{Agent: "pawl"})
	limited.Do("POST "+limited.Session(nil)+"/terminals", nil).Want(http.StatusForbidden)

	st.Check(t, s.Hub.Access.SetMember(t.Context(), p.ID, "ada", false))
	equal(t, websocket.CloseStatus(sh.watch(first, "never")), 4000+http.StatusUnauthorized)
	s.Restart()
	equal(t, st.Eventually(func() bool { return terminal.All(s.Hub.App.Terminals()) == nil }), true)
}

func TestATerminalStaysUnderItsUsersCeilingAndInItsProject(t *testing.T) {
	s := startForShells(t)
	p, other := s.Project("shop"), s.Project("other")
	st.Check(t, os.WriteFile(filepath.Join(other.Root, "plans"), []byte("theirs"), 0o600))
	st.Check(t, os.WriteFile(filepath.Join(p.Root, ".env"), []byte("ours"), 0o600))
	_, err := s.Hub.App.Bounds().Upsert(t.Context(), p.ID, func(b *app.ProjectBounds) error {
		b.Root, b.Hidden = p.Root, []string{".env"}
		return nil
	})
	st.Check(t, err)
	ada := s.User("ada", p)
	session := ada.Session(nil)
	loose := openShell(t, ada, session)

	s.Restart(withSandbox(t))
	loose.Do("GET "+loose.path+"/text", nil).Want(http.StatusForbidden)
	loose.Do("POST "+loose.path+"/input", `{"text": "x"}`).Want(http.StatusForbidden)
	loose.Do("GET "+loose.path, nil).Want(http.StatusOK, `"locked"`)

	sh := openShell(t, ada, session)
	sh.Do("GET "+sh.path, nil).Want(http.StatusOK, `"sandbox":"workspace","network":"off"`)
	sh.run("touch here && echo wrote$?", "wrote0")
	sh.run("touch ~/there; echo home$?", "home1")
	sh.run("cat "+other.Root+"/plans; echo other$?", "other1")
	sh.run("cat .env; echo hidden$?", "hidden1")
	sh.run("ls "+s.Hub.App.Terminals()+"; echo sockets$?", "sockets2")
	// It is the shell's controlling terminal there too.
	sh.run("tty -s </dev/tty && echo sleeping$? && sleep 7003", "sleeping0")
	equal(t, st.Eventually(func() bool { return isRunning("sleep 7003") }), true)
	sh.send(screen.Input{Key: "Ctrl+z"})
	sh.await("Stopped")

	for _, each := range []shell{loose, sh} {
		each.Do("DELETE "+each.path, nil).Want(http.StatusNoContent)
	}
	equal(t, isRunning("sleep 7003"), false)
	left, _ := os.ReadDir(p.Root)
	equal(t, len(left), 2) // and no placeholder
}

func TestAUserHasSixteenTerminals(t *testing.T) {
	s := startForShells(t)
	session := s.Session(nil)
	for range 15 {
		openShell(t, s.Client, session)
	}
	last := openShell(t, s.Client, session)
	s.Do("POST "+s.Session(nil)+"/terminals", nil).Want(http.StatusTooManyRequests, "close one")
	last.send(screen.Input{Text: "exit\r"})
	equal(t, st.Eventually(func() bool { return strings.Contains(s.Do("GET "+last.path, nil).Text, "exit_code") }), true)
	openShell(t, s.Client, session)
}
