package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/plain"
	"github.com/pawl-runtime/pawl/internal/progress"
	"github.com/pawl-runtime/pawl/internal/resource"
)

// askInPlace puts requests to the person at the terminal, and reports whether all are resolved.
func (w *watcher) askInPlace(ctx context.Context, requests []event.RequestOpened) bool {
	tty, err := openTerminal(w.pipedPrompt)
	if err != nil {
		return false
	}
	defer tty.Close()
	for _, r := range requests {
		if current, err := w.place.Request(ctx, r.ID); err == nil && current.Decision != "" {
			continue
		}
		switch err := w.ask(ctx, tty, r); {
		case errors.Is(err, pawl.ErrDecided):
			say("\nIt was decided elsewhere.")
		case errors.Is(err, io.EOF):
			say("")
			return false
		case err != nil:
			say("pawl: %v", err)
			return false
		}
	}
	return true
}

func (w *watcher) ask(ctx context.Context, tty *terminal, r event.RequestOpened) error {
	// What was typed before the request was on the screen is no answer to it.
	tty.discardInput()
	fmt.Fprint(os.Stderr, progress.StyleOf(os.Stderr).Request(r))
	var looked time.Time
	stillOpen := func() error {
		if w.signalled() {
			return io.EOF
		}
		if w.place.server != nil && time.Since(looked) < time.Second { // each look counts against a server's rate
			return nil
		}
		looked = time.Now()
		current, err := w.place.Request(ctx, r.ID)
		if err == nil && current.Decision != "" {
			err = pawl.ErrDecided
		}
		return err
	}
	for {
		fmt.Fprint(os.Stderr, promptFor(r))
		line, err := tty.readLine(stillOpen)
		if err != nil {
			return err
		}
		if understood, err := w.act(ctx, r, line); errors.Is(err, pawl.ErrInvalid) {
			say("%v", err)
		} else if understood {
			return err
		}
	}
}

func promptFor(r event.RequestOpened) string {
	switch {
	case r.Kind == event.Question:
		return "Your answer (Ctrl-D for later): "
	case r.Plan:
		return "Allow? y, n, or n and what to change (Ctrl-D for later): "
	case len(r.Remember) > 0:
		return "  s or p: always allow " + plain.Line(strings.Join(r.Remember, ", "), 2000) + " in this session or project\n" +
			"Allow? y, s, p, n [reason], e JSON to edit (Ctrl-D for later): "
	}
	return "Allow? y, n [reason], e JSON to edit (Ctrl-D for later): "
}

// act records what a line that was typed decides, if it decides anything.
func (w *watcher) act(ctx context.Context, r event.RequestOpened, line string) (understood bool, err error) {
	first, rest, _ := strings.Cut(line, " ")
	word := strings.ToLower(strings.TrimRight(first, ",:."))
	always, approves := map[string]string{"y": "", "yes": "", "s": "session", "p": "project"}[word]
	switch {
	case line == "":
	case r.Kind == event.Question:
		return true, w.place.Decide(ctx, r.ID, resource.Decision{Answer: pickOption(r, line)})
	case approves && rest == "":
		return true, w.place.Decide(ctx, r.ID, resource.Decision{Decision: event.Approve, Always: always})
	case word == "e" && rest == "":
		say("Type e and the arguments that it should have. They are now:\n%s", r.Args)
	case word == "e":
		return true, w.place.Decide(ctx, r.ID, resource.Decision{Decision: event.Approve, Args: json.RawMessage(rest)})
	case word == "n" || word == "no":
		return true, w.place.Decide(ctx, r.ID, resource.Decision{Decision: event.Deny, Reason: rest})
	}
	return false, nil
}

// pickOption turns the number of an option into its text, unless options are numbers themselves.
func pickOption(r event.RequestOpened, answer string) string {
	n, err := strconv.Atoi(answer)
	if err != nil || n < 1 || n > len(r.Options) || slices.Contains(r.Options, answer) {
		return answer
	}
	return r.Options[n-1]
}
