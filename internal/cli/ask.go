package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/progress"
)

// askInPlace puts requests to the person at the terminal, and reports whether all are resolved.
func (w *watcher) askInPlace(ctx context.Context, requests []event.RequestOpened) bool {
	tty, err := openTerminal(w.pipedPrompt)
	if err != nil {
		return false
	}
	defer tty.Close()
	for _, r := range requests {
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
	stillOpen := func() error {
		if w.signalled() {
			return io.EOF
		}
		current, err := w.app.Request(ctx, r.ID)
		if err == nil && current.Decision != "" {
			err = pawl.ErrDecided
		}
		return err
	}
	for {
		if r.Kind == event.Question {
			fmt.Fprint(os.Stderr, "Your answer (Ctrl-D for later): ")
		} else {
			fmt.Fprint(os.Stderr, "Allow? y, n, or n and a reason (Ctrl-D for later): ")
		}
		line, err := tty.readLine(stillOpen)
		if err != nil {
			return err
		}
		first, reason, _ := strings.Cut(line, " ")
		switch word := strings.ToLower(strings.TrimRight(first, ",:.")); {
		case line == "":
		case r.Kind == event.Question:
			return w.app.Answer(ctx, r.ID, pickOption(r, line))
		case (word == "y" || word == "yes") && reason == "":
			return w.app.Approve(ctx, r.ID)
		case word == "n" || word == "no":
			return w.app.Deny(ctx, r.ID, reason)
		}
	}
}

// pickOption turns the number of an option into its text, unless options are numbers themselves.
func pickOption(r event.RequestOpened, answer string) string {
	n, err := strconv.Atoi(answer)
	if err != nil || n < 1 || n > len(r.Options) || slices.Contains(r.Options, answer) {
		return answer
	}
	return r.Options[n-1]
}
