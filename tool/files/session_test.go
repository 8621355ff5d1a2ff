package files

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/pawl-runtime/pawl/internal/toolcall"
	"github.com/pawl-runtime/pawl/sandbox"
	"github.com/pawl-runtime/pawl/tool"
)

// A tree is files by their relative paths.
type tree map[string]string

// A session stands in for the runtime: a directory, and the notes of its calls.
type session struct {
	t     testing.TB
	dir   string
	mu    sync.Mutex
	notes map[string]string
	calls int
	// What the runtime would add to each call.
	dirs, granted []string
	hides         func(string) bool
}

func newSession(t testing.TB, files tree) *session {
	s := &session{t: t, dir: resolved(t.TempDir()), notes: map[string]string{}}
	s.put(files)
	return s
}

func (s *session) path(name string) string { return filepath.Join(s.dir, name) }

func (s *session) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *session) put(files tree) {
	s.t.Helper()
	for name, content := range files {
		s.must(os.MkdirAll(filepath.Dir(s.path(name)), 0o755))
		s.must(os.WriteFile(s.path(name), []byte(content), 0o644))
	}
}

// want checks every file in the directory, so it also finds litter.
func (s *session) want(want tree) {
	s.t.Helper()
	if got := s.tree(); !maps.Equal(got, want) {
		s.t.Errorf("the files are\n%q, want\n%q", got, want)
	}
}

func (s *session) tree() tree {
	files := tree{}
	s.must(filepath.WalkDir(s.dir, func(path string, e fs.DirEntry, err error) error {
		if err != nil || !e.Type().IsRegular() {
			return err
		}
		data, err := os.ReadFile(path)
		files[relative(s.dir, path)] = string(data)
		return err
	}))
	return files
}

// call returns the context of a new call. Using it twice runs the call again.
func (s *session) call() context.Context {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls++
	return toolcall.With(s.t.Context(), &host{s, fmt.Sprint("call-", s.calls), map[string]json.RawMessage{}})
}

func (s *session) run(ctx context.Context, in any) (tool.Result, error) {
	args, err := json.Marshal(in)
	s.must(err)
	return toolFor(in).Run(ctx, args)
}

func (s *session) intent(in any) tool.Intent {
	args, err := json.Marshal(in)
	s.must(err)
	return toolFor(in).(tool.Inspector).Inspect(s.call(), args)
}

func toolFor(in any) tool.Tool {
	switch in.(type) {
	case readInput:
		return Read()
	case writeInput:
		return Write()
	case editInput:
		return Edit()
	case patchInput:
		return ApplyPatch()
	case globInput:
		return Glob()
	}
	return Grep()
}

// ok makes a call that must succeed, with a text that holds each of parts.
func (s *session) ok(in any, parts ...string) tool.Result {
	s.t.Helper()
	result, err := s.run(s.call(), in)
	if err != nil || result.Failed {
		s.t.Fatalf("%.200v failed: %v %s", in, err, result.Text)
	}
	if len(result.Text) > tool.MaxText {
		s.t.Errorf("%d bytes of text", len(result.Text))
	}
	holds(s.t, result.Text, parts...)
	return result
}

// says makes a call that must succeed with exactly these lines.
func (s *session) says(in any, lines ...string) {
	s.t.Helper()
	if got, want := s.ok(in).Text, strings.Join(lines, "\n"); got != want {
		s.t.Errorf("%+v says\n%s\nwant\n%s", in, got, want)
	}
}

// fails makes a call that must fail, with an error that holds each of parts.
func (s *session) fails(in any, parts ...string) {
	s.t.Helper()
	result, err := s.run(s.call(), in)
	if err == nil {
		s.t.Fatalf("%.200v did not fail: %.200s", in, result.Text)
	}
	holds(s.t, err.Error(), parts...)
}

func holds(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%.2000s", part, text)
		}
	}
}

func edit(path, old, replacement string) editInput {
	return editInput{Path: path, OldString: old, NewString: replacement}
}

func patchOf(lines ...string) patchInput {
	return patchInput{"*** Begin Patch\n" + strings.Join(lines, "\n") + "\n*** End Patch\n"}
}

type host struct {
	*session
	key   string
	saved map[string]json.RawMessage
}

func (h *host) Info() toolcall.Info {
	return toolcall.Info{Key: h.key, Dir: h.dir, Sandbox: sandbox.Policy{Dirs: h.dirs}, Granted: h.granted, Hides: h.hides}
}

func (h *host) Progress(string)                      {}
func (h *host) Ask(string, []string) (string, error) { return "", tool.ErrWaiting }

func (h *host) Once(name string, compute func() (json.RawMessage, error)) (json.RawMessage, error) {
	if value, ok := h.saved[name]; ok {
		return value, nil
	}
	value, err := compute()
	if err == nil {
		h.saved[name] = value
	}
	return value, err
}

func (h *host) Note(key string) string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.notes[key]
}

func (h *host) SetNote(key, value string) string {
	h.mu.Lock()
	defer h.mu.Unlock()
	previous := h.notes[key]
	h.notes[key] = value
	return previous
}
