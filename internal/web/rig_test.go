package web_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/pawl-runtime/pawl/internal/cli"
	"github.com/pawl-runtime/pawl/internal/pgtest"
	"github.com/pawl-runtime/pawl/internal/scripted"
	st "github.com/pawl-runtime/pawl/internal/server/servertest"
)

// TestMain puts this binary on the PATH as pawl, so that tests can kill a real server.
func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"pawl": func() { os.Exit(cli.Main(os.Args[1:])) }})
}

// A site is a server in a process of its own, whose model follows a script. By default it asks, and has no sandbox.
type site struct {
	t               testing.TB
	home, work, url string
	env             []string // a later entry wins
	server          *exec.Cmd
}

// newSite takes a script as [scripted.Serve] does. Nothing is served yet.
func newSite(t testing.TB, script string) *site {
	work, err := filepath.EvalSymlinks(t.TempDir())
	st.Check(t, err)
	s := &site{t: t, home: t.TempDir(), work: work}
	model, err := scripted.Serve(s.home, script)
	t.Cleanup(func() { model.CloseClientConnections(); model.Close() })
	st.Check(t, err)
	s.env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "GORACE=atexit_sleep_ms=0",
		"PAWL_HOME=" + s.home, "PAWL_TOKEN=" + st.Token, "PAWL_SANDBOX=off", "LOCAL_KEY=key-4f9a71c2e8", "PAWL_DATABASE_URL=" + pgtest.Instead(t)(),
	}
	return s
}

// start serves a script, and returns a tab in which the administrator ada has signed in.
func start(t testing.TB, script string, flags ...string) (*site, *tab) {
	s := newSite(t, script)
	b := s.browse()
	s.serve(flags...)
	s.pawl(st.Password, "users", "add", "ada", "--admin")
	b.signIn("ada")
	return s, b
}

func (s *site) command(args ...string) *exec.Cmd {
	cmd := exec.Command("pawl", args...)
	cmd.Dir, cmd.Env = s.work, s.env
	return cmd
}

// pawl runs a command that must succeed.
func (s *site) pawl(input string, args ...string) string {
	s.t.Helper()
	cmd := s.command(args...)
	cmd.Stdin = strings.NewReader(input)
	out, err := cmd.CombinedOutput()
	if err != nil {
		s.t.Fatalf("pawl %q: %v\n%s", args, err, out)
	}
	return string(out)
}

// serve starts the server, after the first time on the same port.
func (s *site) serve(flags ...string) {
	s.t.Helper()
	log, err := os.Create(filepath.Join(s.home, "log"))
	st.Check(s.t, err)
	defer log.Close()
	listen := "127.0.0.1:0"
	if s.url != "" {
		listen = strings.TrimPrefix(s.url, "http://")
	}
	cmd := s.command(append([]string{"serve", "--listen", listen, "--rate", "0"}, flags...)...)
	cmd.Stderr = log
	st.Check(s.t, cmd.Start())
	s.t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	s.server, s.url = cmd, s.printed(`listening on (\S+)\n`)
}

// printed waits until the server has, and returns the pattern's group.
func (s *site) printed(pattern string) string {
	s.t.Helper()
	var found []string
	if !st.Eventually(func() bool {
		found = regexp.MustCompile(pattern).FindStringSubmatch(read(s.home, "log"))
		return found != nil
	}) {
		s.t.Fatalf("the server did not print %s:\n%s", pattern, read(s.home, "log"))
	}
	return found[1]
}

func (s *site) kill() {
	st.Check(s.t, s.server.Process.Signal(syscall.SIGKILL))
	_ = s.server.Wait()
}

// call makes a request that must succeed with the server's own token, and returns the id in its answer, if any.
func (s *site) call(request, body string) string {
	s.t.Helper()
	method, path, _ := strings.Cut(request, " ")
	r, err := http.NewRequestWithContext(context.Background(), method, s.url+path, strings.NewReader(body))
	st.Check(s.t, err)
	r.Header, r.Close = http.Header{"Authorization": {"Bearer " + st.Token}, "Content-Type": {"application/json"}}, true
	response, err := http.DefaultClient.Do(r)
	st.Check(s.t, err)
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	if response.StatusCode >= 300 {
		s.t.Fatalf("%s: %s %s", request, response.Status, text)
	}
	var answer struct{ ID string }
	_ = json.Unmarshal(text, &answer)
	return answer.ID
}

// session makes one, prompts it unless the prompt is empty, and returns the path of its page.
func (s *site) session(prompt string) string {
	id := s.call("POST /v1/sessions", "{}")
	if prompt != "" {
		s.call("POST /v1/sessions/"+id+"/turns", fmt.Sprintf(`{"prompt": %s}`, quote(prompt)))
	}
	return "/s/" + id
}

func (s *site) write(name, content string) {
	s.t.Helper()
	path := filepath.Join(s.work, name)
	st.Check(s.t, os.MkdirAll(filepath.Dir(path), 0o700))
	st.Check(s.t, os.WriteFile(path, []byte(content), 0o600))
}

func read(path ...string) string {
	text, _ := os.ReadFile(filepath.Join(path...))
	return string(text)
}

// quote makes a string of JSON, and so of JavaScript.
func quote(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}
