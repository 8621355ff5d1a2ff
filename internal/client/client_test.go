package client_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/client"
	"github.com/pawl-runtime/pawl/internal/front"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/scripted"
	"github.com/pawl-runtime/pawl/internal/server"
	st "github.com/pawl-runtime/pawl/internal/server/servertest"
	"github.com/pawl-runtime/pawl/model"
	"github.com/pawl-runtime/pawl/store"
)

// serve starts a server whose model follows a script: see [scripted.Serve].
func serve(t *testing.T, script string) *st.Server {
	t.Setenv("LOCAL_KEY", "key-of-the-test")
	s := st.Start(t, nil)
	m, err := scripted.Serve(s.Home, script)
	st.Check(t, err)
	t.Cleanup(func() { s.Stop(); m.CloseClientConnections(); m.Close() })
	s.Restart()
	return s
}

func connect(t *testing.T, o client.Options) *client.Client {
	c, err := client.New(o)
	st.Check(t, err)
	t.Cleanup(func() { _ = c.Close() })
	return c
}

// through returns a client whose requests pass a proxy, where meddle may take them in hand.
func through(t *testing.T, s *st.Server, meddle func(w http.ResponseWriter, r *http.Request, pass http.Handler)) *client.Client {
	to, _ := url.Parse(s.URL)
	pass := httputil.NewSingleHostReverseProxy(to)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { meddle(w, r, pass) }))
	t.Cleanup(func() { proxy.CloseClientConnections(); proxy.Close() })
	return connect(t, client.Options{URL: proxy.URL, Token: st.Token})
}

func start(t *testing.T, c *client.Client) *front.Turn {
	turn, err := c.Session("s").Start(t.Context(), store.Session{}, front.Prompt{Text: "Go."})
	st.Check(t, err)
	return turn
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v, want an error with %q", err, text)
	}
}

// loseFirstAnswer lets the first POST to a route take effect, and then breaks the connection.
func loseFirstAnswer(route string) func(http.ResponseWriter, *http.Request, http.Handler) {
	var lost atomic.Bool
	return func(w http.ResponseWriter, r *http.Request, pass http.Handler) {
		if r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, route) && !lost.Swap(true) {
			pass.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		}
		pass.ServeHTTP(w, r)
	}
}

func TestAPromptWhoseAnswerIsLostCountsOnce(t *testing.T) {
	s := serve(t, "say Done.")
	outcome, err := start(t, through(t, s, loseFirstAnswer("/turns"))).Wait(t.Context())
	turns := st.As[resource.Page[resource.Turn]](s.Do("GET /v1/sessions/s/turns", nil)).Items
	if err != nil || outcome.Text != "Done." || len(turns) != 1 {
		t.Fatalf("got %+v, %v and %d turns", outcome, err, len(turns))
	}
}

func TestSteeringWhoseAnswerIsLostIsNotRepeated(t *testing.T) {
	s := serve(t, "hang Well")
	c := through(t, s, loseFirstAnswer("/steer"))
	start(t, c)
	wantError(t, c.Session("s").Steer(t.Context(), "Mind the heron."), "may or may not have been done")
	if log := s.Do("GET /v1/sessions/s/log", nil).Text; strings.Count(log, "turn.steered") != 1 {
		t.Fatal(log)
	}
}

// words is a model that sends one word for each that it is let to.
type words struct{ next chan string }

func (m words) Name() string { return "test/words" }

func (m words) Generate(ctx context.Context, _ *model.Request, emit func(model.Delta)) (model.Reply, error) {
	var text string
	for {
		select {
		case word := <-m.next:
			if word == "" {
				return model.Reply{Parts: []event.Part{{Text: text}}, Stop: event.StopDone}, nil
			}
			text += word
			emit(model.Delta{Text: word})
		case <-ctx.Done():
			return model.Reply{}, ctx.Err()
		}
	}
}

// A cutter breaks its stream after each fragment.
type cutter struct{ http.ResponseWriter }

func (c cutter) Write(b []byte) (int, error) {
	n, err := c.ResponseWriter.Write(b)
	if c.Flush(); bytes.Contains(b, []byte("text.delta")) {
		return n, io.ErrClosedPipe
	}
	return n, err
}

func (c cutter) Flush() { c.ResponseWriter.(http.Flusher).Flush() }

func TestAStreamThatIsCutMissesAndRepeatsNothing(t *testing.T) {
	m := words{make(chan string, 1)}
	var streams atomic.Int64
	c := through(t, st.Start(t, m), func(w http.ResponseWriter, r *http.Request, pass http.Handler) {
		if strings.HasSuffix(r.URL.Path, "/events") {
			streams.Add(1)
			w = cutter{w}
		}
		pass.ServeHTTP(w, r)
	})
	rest, text, seq := []string{"two ", "three", ""}, "", int64(0)
	m.next <- "one "
	for e, err := range start(t, c).Events(t.Context()) {
		st.Check(t, err)
		if d, ok := e.Data.(event.TextDelta); ok {
			text += d.Text
			m.next <- rest[0]
			rest = rest[1:]
		} else if seq++; e.Seq != seq {
			t.Fatalf("got event %d, want %d", e.Seq, seq)
		}
	}
	if text != "one two three" || streams.Load() < 3 {
		t.Fatalf("got %q over %d streams", text, streams.Load())
	}
}

func TestAPromptThatComesSecondIsTakenBackAsBusy(t *testing.T) {
	s := serve(t, "hang Well")
	session := connect(t, client.Options{URL: s.URL, Token: st.Token}).Session("s")
	path := s.Session(resource.NewSession{Name: "s"})
	idle, err := session.Info(t.Context())
	st.Check(t, err)
	s.Prompt(path, "First.")
	_, err = session.Start(t.Context(), idle, front.Prompt{Text: "Second."})
	if _, busy := errors.AsType[*pawl.BusyError](err); !busy || len(s.Await(path, event.Running).Queue) > 0 {
		t.Fatalf("got %v", err)
	}
}

func TestALimitedKeyAsksForNothingThatItMayNotChoose(t *testing.T) {
	s := serve(t, "say Done.")
	project := s.Project("shop")
	key := st.As[resource.Key](s.User("ada", project).Do("POST /v1/keys", resource.NewKey{Name: "bot", Agent: "pawl"}))
	c := connect(t, client.Options{URL: s.URL, Token: key.Token})
	dir, err := c.Dir(t.Context(), "")
	if err != nil || dir != project.Root {
		t.Fatalf("got %q, %v", dir, err)
	}
	p, session := front.Prompt{Text: "Go."}, c.NewSession()
	p.Settings.Dir = dir
	for range 2 {
		before, _ := session.Info(t.Context())
		turn, err := session.Start(t.Context(), before, p)
		st.Check(t, err)
		_, err = turn.Wait(t.Context())
		st.Check(t, err)
	}
	wantError(t, session.SetMode(t.Context(), "all"), "the server does not allow it: a key that is limited")
}

func TestPatienceWithAServerThatStaysAwayEnds(t *testing.T) {
	s := serve(t, "hang Well")
	var away atomic.Bool
	c := connect(t, client.Options{URL: s.URL, Token: st.Token, Patience: 2 * time.Second})
	c.OnAway(away.Store)
	turn := start(t, c)
	s.Stop()
	if _, err := turn.Wait(t.Context()); !errors.Is(err, client.ErrAway) || !away.Load() {
		t.Fatalf("got %v, and away is %v", err, away.Load())
	}
}

func TestATurnThatTheServerCannotTakeUpIsNotWaitedFor(t *testing.T) {
	s := serve(t, "say Done.")
	s.Restart(func(o *server.Options) { o.Hub.Workers = 0 })
	turn := start(t, connect(t, client.Options{URL: s.URL, Token: st.Token}))
	st.Check(t, os.WriteFile(filepath.Join(s.Home, "config.toml"), []byte(`model = "nobody/nothing"`), 0o600))
	s.Restart(func(o *server.Options) { o.Hub.Workers = 1 })
	_, err := turn.Wait(t.Context())
	wantError(t, err, "cannot take the turn up")
}

func TestAStreamThatAlwaysEndsAtOnceIsGivenUp(t *testing.T) {
	empty := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Type", "text/event-stream") }))
	defer empty.Close()
	for _, err := range connect(t, client.Options{URL: empty.URL, Token: st.Token, Patience: time.Second / 2}).Session("s").Events(t.Context(), 0) {
		wantError(t, err, "ends the stream")
	}
}

func TestBeingOverTheRateNamesTheWayOut(t *testing.T) {
	s := st.Start(t, nil, func(o *server.Options) { o.API.Rate = 1 })
	c := connect(t, client.Options{URL: s.URL, Token: st.Token})
	st.Check(t, c.Do(t.Context(), http.MethodGet, "/v1/me", nil))
	wantError(t, c.Do(t.Context(), http.MethodGet, "/v1/me", nil), "higher --rate")
}

func TestTheHomesTokenIsForThisMachineAlone(t *testing.T) {
	file := filepath.Join(t.TempDir(), "token")
	st.Check(t, os.WriteFile(file, []byte("\ufeff"+st.Token+"\r\n"), 0o600))
	st.Check(t, connect(t, client.Options{URL: st.Start(t, nil).URL, TokenFile: file}).Do(t.Context(), http.MethodGet, "/v1/me", nil))
	// These are never called. A client that has no token has none to take out of a text.
	for _, address := range []string{"https://pawl.invalid", "http://localhost.invalid", "http://127.0.0.1.invalid"} {
		if connect(t, client.Options{URL: address, TokenFile: file}).Redact(st.Token) != st.Token {
			t.Errorf("the token was read for %s", address)
		}
	}
}

func TestWhatIsNoPawlServerIsSaidToBeNone(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed") }))
	defer elsewhere.Close()
	for want, handler := range map[string]http.Handler{
		"a token follows no redirect": http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect),
		"404 Not Found":               http.NotFoundHandler(),
		"200 OK with text/html":       http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<html>") }),
	} {
		other := httptest.NewServer(handler)
		_, err := connect(t, client.Options{URL: other.URL, Token: st.Token}).Session("s").Info(t.Context())
		other.Close()
		if wantError(t, err, want); !errors.Is(err, client.ErrNoServer) || errors.Is(err, store.ErrNotFound) {
			t.Errorf("%s: got %v", want, err)
		}
	}
}
