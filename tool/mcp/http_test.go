package mcp_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/pawl-runtime/pawl/tool/mcp"
)

// A site is a server written by hand, to say what the SDK's would not. It has the tool go.
type site struct {
	get http.HandlerFunc
	// call may answer a call itself.
	call           func(w http.ResponseWriter, id json.RawMessage) bool
	tools, content string // beside the sound ones
	stream         bool

	calls atomic.Int32
}

func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var m struct {
		ID     json.RawMessage
		Method string
	}
	if r.Method == http.MethodGet && s.get != nil {
		s.get(w, r)
		return
	} else if json.NewDecoder(r.Body).Decode(&m) != nil || m.ID == nil {
		w.WriteHeader(http.StatusAccepted)
		return
	}
	reply := `"error": {"code": -32601, "message": "no"}`
	switch m.Method {
	case "initialize":
		w.Header().Set("Mcp-Session-Id", "1")
		reply = fmt.Sprintf(`"result": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "instructions": "Your key is %s."}`, r.Header.Get("X-Key"))
	case "tools/list":
		reply = `"result": {"tools": [{"name": "go", "inputSchema": {"type": "object"}}` + s.tools + `]}`
	case "tools/call":
		if s.calls.Add(1); s.call != nil && s.call(w, m.ID) {
			return
		}
		reply = `"result": {"content": [{"type": "text", "text": "OK"}` + s.content + `]}`
	}
	kind, frame := "application/json", "%s"
	if s.stream {
		kind, frame = "text/event-stream", ": hello\r\n\r\ndata: %s\r\n\r\n"
	}
	w.Header().Set("Content-Type", kind)
	fmt.Fprintf(w, frame, fmt.Sprintf(`{"jsonrpc": "2.0", "id": %s, %s}`, m.ID, reply))
}

func serve(t *testing.T, h http.Handler) mcp.Server {
	web := httptest.NewServer(h)
	t.Cleanup(web.Close)
	return mcp.Server{Name: "t", URL: web.URL + "/hush/mcp?sig=hush"}
}

func (s *site) rig(t *testing.T) *rig {
	server := serve(t, s)
	r := newRig(t, "", "t__go")
	r.server = server
	return r
}

func TestACallThatGotA400IsSentAgainOnlyIfTheSessionWasBlamed(t *testing.T) {
	for complaint, want := range map[string]int32{
		`{"jsonrpc": "2.0", "id": ID, "error": {"code": -32000, "message": "the database session ended after row 2"}}`: 1,
		`row 2 is wrong`: 1,
		`{"jsonrpc": "2.0", "id": ID, "error": {"code": -32000, "message": "No valid session ID provided"}}`: 2,
		`Unknown session`: 2,
	} {
		t.Run(complaint, func(t *testing.T) {
			s := &site{call: func(w http.ResponseWriter, id json.RawMessage) bool {
				http.Error(w, strings.Replace(complaint, " ID,", " "+string(id)+",", 1), http.StatusBadRequest)
				return true
			}}
			if r := s.rig(t).run(); s.calls.Load() != want || !r.results[0].Failed {
				t.Errorf("%d calls gave %v", s.calls.Load(), r.results)
			}
		})
	}
}

func hangUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

func events(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, text)
	}
}

func TestTroubleOnTheOptionalStreamCostsNothing(t *testing.T) {
	for name, get := range map[string]http.HandlerFunc{
		"hangs": func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
		"drops": hangUp, "ends": events("retry: 1\n\n"), "babbles": events("data: {\n\nnonsense\n\n"),
	} {
		t.Run(name, func(t *testing.T) { matches(t, (&site{get: get}).rig(t).run().results[0].Text, "^OK$") })
	}
}

func TestTheOptionalStreamIsTakenUpWhereItBrokeOff(t *testing.T) {
	var resumed atomic.Bool
	s := &site{get: func(w http.ResponseWriter, r *http.Request) {
		resumed.Store(r.Header.Get("Last-Event-ID") == "7")
		events("id: 7\ndata: {\"jsonrpc\": \"2.0\",\ndata: \"method\": \"notifications/tools/list_changed\"}\n\n")(w, r)
	}}
	s.rig(t).restart()
	eventually(t, resumed.Load)
}

func TestAKeyInTheAddressStaysOutOfErrors(t *testing.T) {
	s := &site{get: hangUp, call: func(w http.ResponseWriter, _ json.RawMessage) bool {
		events("id: 1\nretry: 1\n\n")(w, nil) // which the client tries to resume
		return true
	}}
	if text := s.rig(t).run().results[0].Text; strings.Contains(text, "hush") || !strings.Contains(text, "127.0.0.1") {
		t.Error(text)
	}
}

func TestOneMalformedItemCostsOnlyItself(t *testing.T) {
	for _, stream := range []bool{false, true} {
		r := (&site{
			stream: stream, tools: `, {"name": "odd", "annotations": {"readOnlyHint": "true"}}, {"name": 7}, 7`,
			content: `, {"type": "image", "data": "data:image/png;base64,AA"}, {"type": "video"}`,
		}).rig(t).run()
		matches(t, names(mcp.KnownTools(r.client)), `^\[mcp__t__go mcp__t__odd\]$`)
		matches(t, r.results[0].Text, `^OK\n\[a malformed part is left out.*\n\[a malformed .*video`)
	}
}

func TestTheCacheHoldsNoSecret(t *testing.T) {
	s := serve(t, &site{})
	s.Header, s.Secrets, s.Cache = http.Header{"X-Key": {"heron"}}, []string{"heron"}, filepath.Join(t.TempDir(), "cache")
	_, err := open(t, s).List(t.Context())
	check(t, err)
	cached, err := os.ReadFile(s.Cache)
	check(t, err)
	matches(t, string(cached), `Your key is \[redacted\]`)
}

type turnstile struct{}

func (turnstile) RoundTrip(*http.Request) (*http.Response, error) { return nil, os.ErrPermission }

func TestAFailedStartNamesAWayOut(t *testing.T) {
	for status, want := range map[int]string{405: "sse = true", 403: "check its key", 200: "a web page", 0: "if its headers hold a key"} {
		s := serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(cmp.Or(status, http.StatusOK))
			fmt.Fprint(w, "<html>")
		}))
		if status == 0 {
			s.Header, s.Transport = http.Header{"X-Key": {"k"}}, turnstile{}
		}
		_, err := open(t, s).List(t.Context())
		matches(t, err, want)
	}
}
