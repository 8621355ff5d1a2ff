// Package wiretest helps to test a wire format against a server on loopback.
package wiretest

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/wire"
	"github.com/pawl-runtime/pawl/model"
)

// Open makes a model of some format.
type Open = func(model.Config) model.Model

// A Server answers every request in one way, and remembers the requests.
type Server struct {
	URL string

	mu       sync.Mutex
	requests []Request
}

// A Request is what a server was sent.
type Request struct {
	*http.Request
	Body JSON
}

// Serve starts a server that ends with the test.
func Serve(t testing.TB, answer http.HandlerFunc) *Server {
	s := &Server{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		s.requests = append(s.requests, Request{r, JSON(body)})
		s.mu.Unlock()
		answer(w, r)
	}))
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

// Requests returns the requests so far.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.requests
}

// Answer returns a handler that writes status and body.
func Answer(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

// Events returns a stream with one event for each of data.
func Events(data ...string) string {
	var b strings.Builder
	for _, d := range data {
		b.WriteString("data: " + d + "\n\n")
	}
	return b.String()
}

// Parse returns what a model makes of a stream of events.
func Parse(t *testing.T, open Open, cfg model.Config, data ...string) (model.Reply, error) {
	cfg.Model, cfg.BaseURL = cmp.Or(cfg.Model, "m"), Serve(t, Answer(http.StatusOK, Events(data...))).URL
	return open(cfg).Generate(t.Context(), Ask(User("Hi.")), nil)
}

// Sent returns the body that a model posts for req.
func Sent(t *testing.T, open Open, cfg model.Config, req *model.Request) JSON {
	t.Helper()
	s := Serve(t, Answer(http.StatusOK, ""))
	cfg.Model, cfg.BaseURL = cmp.Or(cfg.Model, "m"), s.URL
	_, err := open(cfg).Generate(t.Context(), req, nil)
	if len(s.Requests()) != 1 {
		t.Fatalf("no request was made: %v", err)
	}
	body := s.Requests()[0].Body
	if !json.Valid([]byte(body)) {
		t.Fatalf("the body is not JSON: %s", body)
	}
	return body
}

// JSON is a JSON text.
type JSON string

// At returns the value at a path such as "messages.0.role", or "" if there is none.
func (j JSON) At(path string) JSON {
	value := json.RawMessage(j)
	for step := range strings.SplitSeq(path, ".") {
		var list []json.RawMessage
		var object map[string]json.RawMessage
		if i, err := strconv.Atoi(step); err == nil && json.Unmarshal(value, &list) == nil && i < len(list) {
			value = list[i]
		} else {
			_ = json.Unmarshal(value, &object) // what is no object has no members
			value = object[step]
		}
	}
	return JSON(value)
}

// Want fails the test unless the value at path means the same as want. An empty want is a value that is absent.
func (j JSON) Want(t *testing.T, path, want string) {
	t.Helper()
	got := j.At(path)
	var g, w any
	_ = json.Unmarshal([]byte(got), &g) // an absent value stays nil
	if err := json.Unmarshal([]byte(cmp.Or(want, "null")), &w); err != nil {
		t.Fatalf("the wanted %s is not JSON: %v", path, err)
	}
	if !reflect.DeepEqual(g, w) || (got == "") != (want == "") {
		t.Errorf("%s is\n%s\nwant\n%s", path, got, want)
	}
}

// Ask returns a request with nothing but messages.
func Ask(messages ...*model.Message) *model.Request { return &model.Request{Messages: messages} }

// User returns a user's message.
func User(text string, more ...event.Part) *model.Message {
	return &model.Message{Role: model.User, Parts: append([]event.Part{{Text: text}}, more...)}
}

// Assistant returns a message by the model called author.
func Assistant(author string, parts ...event.Part) *model.Message {
	return &model.Message{Role: model.Assistant, Model: author, Parts: parts}
}

// Call returns a call as a part.
func Call(id, name, args string) event.Part {
	return event.Part{Call: &event.Call{ID: id, Name: name, Args: []byte(args)}}
}

// Result returns the result of call.
func Result(call event.Part, text string, more ...event.Part) *model.Message {
	return &model.Message{Role: model.Result, Call: call.Call, Parts: append([]event.Part{{Text: text}}, more...)}
}

// Image returns a picture whose data is "UE5H" in base64.
func Image() event.Part { return event.Part{File: &event.File{Type: "image/png", Data: []byte("PNG")}} }

// PDF returns a document called a.pdf whose data is "UERG" in base64.
func PDF() event.Part {
	return event.Part{File: &event.File{Name: "a.pdf", Type: "application/pdf", Data: []byte("PDF")}}
}

// Describe returns parts in a line, such as `(thought) text c1:read{"path":"a"}`.
func Describe(parts []event.Part) string {
	words := make([]string, len(parts))
	for i, p := range parts {
		switch {
		case p.Call != nil:
			words[i] = p.Call.ID + ":" + p.Call.Name + string(p.Call.Args)
		case p.Text != "":
			words[i] = p.Text
		default:
			words[i] = "(" + p.Reasoning + ")"
		}
	}
	return strings.Join(words, " ")
}

// Fuzz feeds parsers arbitrary events, one to a line, starting from seeds.
// Whatever arrives, each part of the reply must be of one kind and fit for the log.
func Fuzz(f *testing.F, newParser func() wire.Parser, seeds ...[]string) {
	for _, seed := range seeds {
		f.Add(strings.Join(seed, "\n"))
	}
	f.Fuzz(func(t *testing.T, stream string) {
		p := newParser()
		for data := range strings.SplitSeq(stream, "\n") {
			if progress, err := p.Parse([]byte(data)); err != nil || progress == wire.Ended {
				break
			}
		}
		for _, part := range p.Reply().Parts {
			kinds := min(len(part.Text), 1) + min(len(part.Reasoning), 1)
			if part.Call != nil {
				kinds++
			}
			if kinds > 1 || kinds == 0 && part.Replay == nil || part.Replay != nil && !json.Valid(part.Replay) {
				t.Errorf("malformed part %+v", part)
			}
		}
	})
}
