package cli

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/front"
	"github.com/pawl-runtime/pawl/internal/plain"
	"github.com/pawl-runtime/pawl/internal/progress"
)

// conclude prints the answer, or else what the turn needs.
func (w *watcher) conclude(ctx context.Context, turn *front.Turn, outcome pawl.Outcome, streamed bool) error {
	w.outcome = outcome
	var err error
	switch onTerminal := progress.IsTerminal(os.Stdout); {
	case w.json:
		// The last line says how the turn stands, also if it stopped before this process came.
		if w.printed == 0 {
			w.printed = outcome.Seq - 1
		}
		err = w.printLog(ctx, turn.Session, outcome.Seq)
	case outcome.Status != event.Completed, streamed && onTerminal:
	case onTerminal:
		_, err = fmt.Println(plain.Visible(strings.TrimSuffix(outcome.Text, "\n")))
	default:
		_, err = fmt.Println(strings.TrimSuffix(outcome.Text, "\n"))
	}
	if err != nil {
		return fmt.Errorf("%w; `%s resume %s` prints the answer again", err, w.place.program, turn.Session)
	}

	summary := fmt.Sprintf("%s · %s", outcome.Status, progress.Usage(outcome.Usage))
	if w.fill.Window > 0 {
		summary += " · " + progress.Fill(w.fill)
	}
	if w.ephemeral {
		if outcome.Status.Open() {
			say("pawl: the turn is %s, but --ephemeral stores nothing to resume. %s", outcome.Status, outcome.Reason)
			for _, r := range outcome.Requests {
				fmt.Fprint(os.Stderr, progress.StyleOf(os.Stderr).Request(r))
			}
			return exitFor(outcome.Status)
		}
	} else {
		summary += " · session " + turn.Session
	}
	w.explainStop(turn, outcome)
	if !w.json {
		fmt.Fprintln(os.Stderr, progress.StyleOf(os.Stderr).Dim(summary))
	}
	if code := context.Cause(w.interrupted); code != nil && outcome.Status.Open() {
		return code
	}
	return exitFor(outcome.Status)
}

// explainStop says why a turn did not complete, and which commands take it further.
func (w *watcher) explainStop(turn *front.Turn, outcome pawl.Outcome) {
	program := w.place.program
	for _, r := range outcome.Requests {
		fmt.Fprint(os.Stderr, progress.StyleOf(os.Stderr).Request(r))
		say("%s", waysToResolve(r, program))
	}
	if outcome.Reason != "" {
		say("pawl: %s: %s", outcome.Status, outcome.Reason)
	}
	switch {
	case outcome.Paused == event.Limit:
		say("Raise it to go on, as in: %s resume %s %s", program, turn.Session, raising(outcome.Limit))
	case w.place.server != nil && (outcome.Status == event.Waiting || outcome.Paused == event.Outage):
		say("The server goes on with it once it can. Follow it with: %s resume %s", program, turn.Session)
	case outcome.Status.Open():
		say("Then go on with: %s resume %s", program, turn.Session)
	}
}

func waysToResolve(r event.RequestOpened, program string) string {
	if r.Kind == event.Question {
		return fmt.Sprintf("Answer it:  %s answer %s TEXT\nOr decline: %[1]s deny %[2]s", program, r.ID)
	}
	ways := fmt.Sprintf("Allow it:   %s approve %s\n", program, r.ID)
	if len(r.Remember) > 0 {
		ways += fmt.Sprintf("And always: %s approve %s --always[=project]   (adds %s)\n", program, r.ID, strings.Join(r.Remember, ", "))
	}
	return ways + fmt.Sprintf("Or refuse:  %s deny %s [REASON]", program, r.ID)
}
