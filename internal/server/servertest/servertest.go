// Package servertest runs a whole server in a test's own process, on a real port and a real store.
package servertest

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"iter"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/config"
	"github.com/pawl-runtime/pawl/internal/hub"
	"github.com/pawl-runtime/pawl/internal/pgtest"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/server"
	"github.com/pawl-runtime/pawl/model"
)

// The server's own token, and the password of every user.
const (
	Token    = "token-of-the-test-server"
	Password = "correct horse battery"
)

// A Server is also a client with the server's own token.
type Server struct {
	Client
	Hub        *hub.Hub
	Home, Work string
	// Stop lets go of the turns, as SIGTERM does.
	Stop func()

	options server.Options
}

// Start serves a new home, where m answers every turn, in the mode all and with no sandbox. With no m, the
// home has a model that cannot be opened, so that no test looks for one on this machine. change may alter the options.
func Start(t testing.TB, m model.Model, change ...func(*server.Options)) *Server {
	t.Helper()
	work, err := filepath.EvalSymlinks(t.TempDir())
	Check(t, err)
	s := &Server{Client: Connect(t, ""), Home: t.TempDir(), Work: work}
	s.options.Hub = hub.Options{Token: Token, Dir: work, Workers: 16, Log: slog.New(slog.DiscardHandler)}
	s.options.Hub.App.Paths, s.options.Hub.App.Model = config.PathsIn(s.Home), m
	s.options.Hub.App.Paths.DatabaseURL = pgtest.Instead(t)()
	settings := "sandbox = \"off\"\n[permissions]\nmode = \"all\"\n"
	if m == nil {
		settings = "model = \"nobody/nothing\"\n" + settings
	}
	Check(t, os.WriteFile(filepath.Join(s.Home, "config.toml"), []byte(settings), 0o600))
	s.Stop = func() {}
	s.Restart(change...)
	t.Cleanup(func() { s.Stop() })
	return s
}

// Restart stops the server, and starts another on the same home and port.
func (s *Server) Restart(change ...func(*server.Options)) {
	s.t.Helper()
	s.Stop()
	for _, f := range change {
		f(&s.options)
	}
	listener, err := net.Listen("tcp", cmp.Or(strings.TrimPrefix(s.URL, "http://"), "127.0.0.1:0"))
	Check(s.t, err)
	ctx, cancel := context.WithCancel(context.Background())
	opened, err := server.Open(ctx, s.options)
	Check(s.t, err)
	done := make(chan error, 1)
	go func() { done <- opened.Serve(ctx, listener) }()
	s.Hub, s.URL = opened.Hub, "http://"+listener.Addr().String()
	s.Stop = sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			s.t.Error(err)
		}
	})
}

// Project makes one, in a directory of its own.
func (s *Server) Project(name string) resource.Project {
	s.t.Helper()
	p, err := s.Hub.Access.AddProject(s.t.Context(), name, s.t.TempDir())
	Check(s.t, err)
	return p
}

// User makes a member of the projects, or with none an administrator, and signs them in.
func (s *Server) User(name string, projects ...resource.Project) Client {
	s.t.Helper()
	credentials := resource.Credentials{Name: name, Password: Password}
	_, err := s.Hub.Access.AddUser(s.t.Context(), credentials, len(projects) == 0)
	Check(s.t, err)
	for _, p := range projects {
		Check(s.t, s.Hub.Access.SetMember(s.t.Context(), p.ID, name, true))
	}
	cookie, _, _ := strings.Cut(s.Stranger().Do("POST /v1/signin", credentials).Want(http.StatusOK).Header.Get("Set-Cookie"), ";")
	return s.Stranger().With("Cookie", cookie)
}

// A Client fails its test if the server cannot be reached.
type Client struct {
	URL    string
	Header http.Header
	t      testing.TB
}

// Connect returns a client with the server's own token.
func Connect(t testing.TB, url string) Client {
	return Client{URL: url, Header: http.Header{"Authorization": {"Bearer " + Token}}, t: t}
}

// Stranger returns a client with no credentials.
func (c Client) Stranger() Client {
	c.Header = http.Header{}
	return c
}

// With returns a client that also sends a header.
func (c Client) With(name, value string) Client {
	c.Header = c.Header.Clone()
	c.Header.Set(name, value)
	return c
}

// Key makes an API key, and returns a client that has only that.
func (c Client) Key(wish resource.NewKey) Client {
	c.t.Helper()
	wish.Name = cmp.Or(wish.Name, "test")
	return c.Stranger().With("Authorization", "Bearer "+As[resource.Key](c.Do("POST /v1/keys", wish)).Token)
}

// Open sends a request such as "GET /healthz". A body that is no string is sent as JSON.
// The answer is closed when the test ends, or after a minute.
func (c Client) Open(request string, body any) *http.Response {
	c.t.Helper()
	text, isText := body.(string)
	if !isText && body != nil {
		encoded, err := json.Marshal(body)
		Check(c.t, err)
		text = string(encoded)
	}
	method, path, _ := strings.Cut(request, " ")
	ctx, cancel := context.WithTimeout(c.t.Context(), time.Minute)
	c.t.Cleanup(cancel)
	r, err := http.NewRequestWithContext(ctx, method, c.URL+path, strings.NewReader(text))
	Check(c.t, err)
	r.Header, r.Host, r.Close = c.Header.Clone(), c.Header.Get("Host"), true
	r.Header.Set("Content-Type", cmp.Or(r.Header.Get("Content-Type"), "application/json"))
	response, err := http.DefaultClient.Do(r)
	Check(c.t, err)
	return response
}

// An Answer has been read to its end.
type Answer struct {
	Status int
	Header http.Header
	Text   string

	t       testing.TB
	request string
}

// Do is Open for an answer that ends.
func (c Client) Do(request string, body any) Answer {
	c.t.Helper()
	response := c.Open(request, body)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	Check(c.t, err)
	return Answer{response.StatusCode, response.Header, string(text), c.t, request}
}

// Want fails the test unless the answer has the status, and holds each of the texts.
func (a Answer) Want(status int, texts ...string) Answer {
	a.t.Helper()
	for _, text := range append(texts, "") {
		if a.Status != status || !strings.Contains(a.Text, text) {
			a.t.Fatalf("%s: got %d %s, want %d %q", a.request, a.Status, a.Text, status, texts)
		}
	}
	return a
}

// As decodes an answer that must be a success.
func As[T any](a Answer) (v T) {
	a.t.Helper()
	if err := json.Unmarshal([]byte(a.Text), &v); err != nil || a.Status >= 300 {
		a.t.Fatalf("%s: got %d %s (%v)", a.request, a.Status, a.Text, err)
	}
	return v
}

// Session makes one, and returns its path.
func (c Client) Session(wish any) string {
	c.t.Helper()
	return "/v1/sessions/" + As[resource.Session](c.Do("POST /v1/sessions", wish)).ID
}

// Prompt queues a turn in the session at a path. The prompt is a [resource.Prompt] or its text.
func (c Client) Prompt(session string, prompt any) resource.Turn {
	c.t.Helper()
	if text, ok := prompt.(string); ok {
		prompt = resource.Prompt{Prompt: text}
	}
	return As[resource.Turn](c.Do("POST "+session+"/turns", prompt).Want(http.StatusAccepted))
}

// Await returns the session at a path once it has a status.
func (c Client) Await(session string, status event.Status) (s resource.Session) {
	c.t.Helper()
	if !Eventually(func() bool { s = As[resource.Session](c.Do("GET "+session, nil)); return s.Status == status }) {
		c.t.Fatalf("the session is %s (%s), want %s", s.Status, s.Problem, status)
	}
	return s
}

// Frames opens a stream, and yields the data of its frames. A later range goes on where the last one stopped.
func Frames[T any](c Client, request string, body any) iter.Seq[T] {
	c.t.Helper()
	response := c.Open(request, body)
	c.t.Cleanup(func() { _ = response.Body.Close() })
	lines := bufio.NewReader(response.Body)
	if response.StatusCode != http.StatusOK {
		text, _ := io.ReadAll(lines)
		c.t.Fatalf("%s: got %d %s", request, response.StatusCode, text)
	}
	return func(yield func(T) bool) {
		for line, err := lines.ReadBytes('\n'); err == nil; line, err = lines.ReadBytes('\n') {
			if data, ok := bytes.CutPrefix(line, []byte("data: ")); ok {
				var frame T
				Check(c.t, json.Unmarshal(data, &frame))
				if !yield(frame) {
					return
				}
			}
		}
	}
}

// Eventually reports whether a condition comes to hold within half a minute.
func Eventually(holds func() bool) bool {
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if holds() {
			return true
		}
	}
	return false
}

// Check fails the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
