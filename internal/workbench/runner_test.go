package workbench

import (
	"context"
	"errors"
	"strconv"
	"testing"
)

func TestAProcessBeyondTheLimitIsRefusedUntilAnotherStops(t *testing.T) {
	s := NewShelf(nil, t.TempDir())
	defer s.Close()
	l := Launch{Command: `while read -r call; do echo '{"status": 200}'; done`, Dir: t.TempDir()}
	call := func(n int) error {
		_, err := s.Call(t.Context(), strconv.Itoa(n), l, RouteCall{Method: "GET", Path: "/"})
		return err
	}
	for n := range maxProcesses {
		if err := call(n); err != nil {
			t.Fatal(err)
		}
	}
	if err := call(maxProcesses); !errors.Is(err, ErrBusy) {
		t.Fatalf("one too many: %v", err)
	}
	s.runner("0").stop()
	if err := call(maxProcesses); err != nil {
		t.Fatal(err)
	}
}

func TestACallBeyondTheLimitIsRefusedAtOnce(t *testing.T) {
	s := NewShelf(nil, t.TempDir())
	l := Launch{Command: "while read -r call; do :; done", Dir: t.TempDir()}
	ctx, leave := context.WithCancel(t.Context())
	results := make(chan error)
	for range maxCalls + 1 {
		go func() {
			_, err := s.Call(ctx, "mute", l, RouteCall{Method: "GET", Path: "/"})
			results <- err
		}()
	}
	if err := <-results; !errors.Is(err, ErrBusy) {
		t.Errorf("the first to return: %v", err)
	}
	leave()
	s.Close()
	for range maxCalls {
		if err := <-results; err == nil || errors.Is(err, ErrBusy) {
			t.Errorf("one that waited: %v", err)
		}
	}
}
