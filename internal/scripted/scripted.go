// Package scripted is a model's server for the tests that run the binary.
package scripted

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

// Serve starts a Chat Completions server, and writes a config.toml for it in home.
// The nth request gets the nth line of the script, the last line repeats, and each
// request is saved in home as requestN. A line is one of:
//
//	say TEXT          TEXT may hold Go's escapes
//	call NAME ARGS
//	error STATUS CODE [SECONDS]   with a Retry-After
//	hang TEXT         send TEXT, then nothing more
//	gate TEXT|MORE    send TEXT, and MORE once home has a file named gate
//	cut TEXT          send TEXT, then close the stream
//	think TEXT        reason so, and say "Thought."
//	refuse TEXT       say TEXT, and be stopped by a filter
func Serve(home, script string) (*httptest.Server, error) {
	lines := strings.Split(strings.TrimSpace(script), "\n")
	var asked atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			fmt.Fprint(w, `{"data": [{"id": "m"}]}`)
			return
		}
		n := int(asked.Add(1))
		body, _ := io.ReadAll(r.Body)
		_ = os.WriteFile(filepath.Join(home, fmt.Sprint("request", n)), body, 0o600)

		quote := func(text string) []byte { b, _ := json.Marshal(text); return b }
		kind, rest, _ := strings.Cut(strings.TrimSpace(lines[min(n, len(lines))-1]), " ")
		first, second, _ := strings.Cut(rest, " ")
		text, _ := strconv.Unquote(`"` + rest + `"`)
		var more string
		if kind == "gate" {
			text, more, _ = strings.Cut(text, "|")
		}
		delta := fmt.Sprintf(`{"content": %s}`, quote(text))
		finish := "stop"
		switch kind {
		case "error":
			status, _ := strconv.Atoi(first)
			if second, rest, _ = strings.Cut(second, " "); rest != "" {
				w.Header().Set("Retry-After", rest)
			}
			w.WriteHeader(status)
			fmt.Fprintf(w, `{"error": {"message": "the server says %s", "code": %q}}`, second, second)
			return
		case "call":
			delta = fmt.Sprintf(`{"tool_calls": [{"index": 0, "function": {"name": %q, "arguments": %s}}]}`, first, quote(second))
		case "think":
			delta = fmt.Sprintf(`{"reasoning_content": %s, "content": "Thought."}`, quote(text))
		case "refuse":
			finish = "content_filter"
		}
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprintf(w, "data: {\"choices\": [{\"delta\": %s}]}\n\n", delta)
		if kind == "gate" {
			w.(http.Flusher).Flush()
			await(r.Context(), filepath.Join(home, "gate"))
			fmt.Fprintf(w, "data: {\"choices\": [{\"delta\": {\"content\": %s}}]}\n\n", quote(more))
		}
		if kind == "hang" {
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		} else if kind != "cut" {
			fmt.Fprintf(w, `data: {"choices": [{"delta": {}, "finish_reason": %q}], "usage": {"prompt_tokens": 1000, "completion_tokens": 100}}`+"\n\ndata: [DONE]\n\n", finish)
		}
	}))
	config := fmt.Sprintf("model = \"local/m\"\n[providers.local]\nbase_url = \"%s/v1\"\napi_key_env = \"LOCAL_KEY\"\n", server.URL)
	if err := os.MkdirAll(home, 0o700); err != nil {
		return server, err
	}
	return server, os.WriteFile(filepath.Join(home, "config.toml"), []byte(config), 0o600)
}

func await(ctx context.Context, file string) {
	for _, err := os.Stat(file); err != nil && ctx.Err() == nil; _, err = os.Stat(file) {
		time.Sleep(5 * time.Millisecond)
	}
}
