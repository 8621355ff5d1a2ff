package queue_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/cli"
	"github.com/pawl-runtime/pawl/internal/pgtest"
	st "github.com/pawl-runtime/pawl/internal/server/servertest"
	"github.com/pawl-runtime/pawl/store/postgres"
)

// TestMain puts this binary on the PATH as pawl, so that tests can kill and freeze real workers.
func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"pawl": func() { os.Exit(cli.Main(os.Args[1:])) }})
}

// A cluster is a database, a model, and a server that only takes requests.
type cluster struct {
	st.Client
	t                testing.TB
	pg               *pgtest.Server
	db               *postgres.Store
	url, model, work string
	home             string // the server's
}

// A step is what the model is asked, and how it answers.
type step struct {
	*http.Request
	w       http.ResponseWriter
	prompt  string   // what the latest has between < and >
	results []string // since then
}

func (s step) send(delta, finish string) {
	fmt.Fprintf(s.w, "data: {\"choices\": [{\"delta\": %s, \"finish_reason\": %s}]}\n\n", delta, finish)
	s.w.(http.Flusher).Flush()
}

func (s step) say(text string) { s.send(fmt.Sprintf(`{"content": %q}`, text), "null") }

func (s step) call(name, args string) {
	s.send(fmt.Sprintf(`{"tool_calls": [{"index": 0, "id": "c%d", "function": {"name": %q, "arguments": %q}}]}`, len(s.results), name, args), "null")
}

func (s step) bash(command string) { s.call("bash", fmt.Sprintf(`{"command": %q}`, command)) }

func newCluster(t testing.TB, answer func(step), settings ...string) *cluster {
	c := &cluster{t: t, pg: pgtest.Start(t, settings...), work: t.TempDir()}
	marked := regexp.MustCompile(`Do <(.*?)>`)
	model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var body struct {
			Messages []struct {
				Role    string
				Content json.RawMessage
			}
		}
		if json.NewDecoder(r.Body).Decode(&body) != nil {
			return
		}
		s := step{Request: r, w: w}
		for _, m := range body.Messages {
			var text string
			_ = json.Unmarshal(m.Content, &text)
			if found := marked.FindStringSubmatch(text); m.Role == "user" && found != nil {
				s.prompt, s.results = found[1], nil
			} else if m.Role == "tool" {
				s.results = append(s.results, text)
			}
		}
		answer(s)
		s.send("{}", `"stop"`)
		fmt.Fprint(w, "data: [DONE]\n\n")
	}))
	t.Cleanup(func() { model.CloseClientConnections(); model.Close() })
	c.url, c.model = c.pg.Database(t), model.URL
	c.home = c.newHome()
	c.Client = c.serve()
	var err error
	c.db, err = postgres.Open(t.Context(), c.url)
	st.Check(t, err)
	t.Cleanup(func() { _ = c.db.Close() })
	return c
}

// newHome stands for another machine: commands that began in one cannot be found from another.
func (c *cluster) newHome() string {
	home := c.t.TempDir()
	st.Check(c.t, os.WriteFile(filepath.Join(home, "config.toml"),
		fmt.Appendf(nil, "model = 'local/m'\n[providers.local]\nbase_url = '%s/v1'\ncontext_window = 1000000\n", c.model), 0o600))
	return home
}

// serve gives its server a looser sandbox than the workers' settings have.
func (c *cluster) serve() st.Client {
	p := c.start(c.home, c.url, "serve", "--listen", "127.0.0.1:0", "--workers", "0", "--rate", "0", "--sandbox", "off", "--permissions", "all", "--log-level", "warn")
	return st.Connect(c.t, p.printed(`listening on (\S+)\n`))
}

func (c *cluster) worker(home string, flags ...string) *process {
	p := c.start(home, c.url, append([]string{"worker"}, flags...)...)
	p.printed(`(working) on`)
	return p
}

type process struct {
	*exec.Cmd
	t   testing.TB
	log string
}

func (c *cluster) start(home, url string, args ...string) *process {
	log, err := os.CreateTemp(c.t.TempDir(), "log")
	st.Check(c.t, err)
	defer log.Close()
	p := &process{exec.Command("pawl", args...), c.t, log.Name()}
	p.Dir, p.Stderr = c.work, log
	p.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "PAWL_HOME=" + home, "PAWL_TOKEN=" + st.Token, "PAWL_DATABASE_URL=" + url, "GORACE=atexit_sleep_ms=0"}
	st.Check(c.t, p.Start())
	c.t.Cleanup(func() {
		p.kill()
		if said := read(p.log); strings.Contains(said, "DATA RACE") || strings.Contains(said, "panic:") {
			c.t.Errorf("%s says:\n%s", args[0], said)
		} else if c.t.Failed() {
			c.t.Logf("%s says:\n%s", args[0], said[max(len(said)-3000, 0):])
		}
	})
	return p
}

func (p *process) printed(pattern string) string {
	var found []string
	until(p.t, "it prints "+pattern, func() bool { found = regexp.MustCompile(pattern).FindStringSubmatch(read(p.log)); return found != nil })
	return found[1]
}

func (p *process) signal(s syscall.Signal) { st.Check(p.t, p.Process.Signal(s)) }

func (p *process) kill() {
	_ = p.Process.Kill()
	_ = p.Wait()
}

// begin makes a session with a turn, and returns its path. more are fields of the prompt.
func (c *cluster) begin(prompt string, more ...string) string {
	session := c.Session(nil)
	c.Do("POST "+session+"/turns", fmt.Sprintf(`{%s}`, strings.Join(append(more, fmt.Sprintf(`"prompt": "Do <%s>"`, prompt)), ","))).Want(http.StatusAccepted)
	return session
}

func (c *cluster) log(session string) []event.Event {
	events, err := c.db.Read(c.t.Context(), filepath.Base(session), 0, 1e6)
	st.Check(c.t, err)
	return events
}

func only[T event.Data](events []event.Event) (found []T) {
	for _, e := range events {
		if d, ok := e.Data.(T); ok {
			found = append(found, d)
		}
	}
	return found
}

func (c *cluster) touch(name string) {
	st.Check(c.t, os.WriteFile(filepath.Join(c.work, name), nil, 0o600))
}

func read(path ...string) string {
	text, _ := os.ReadFile(filepath.Join(path...))
	return string(text)
}

func until(t testing.TB, what string, holds func() bool) {
	if t.Helper(); !st.Eventually(holds) {
		t.Fatal("never: " + what)
	}
}
