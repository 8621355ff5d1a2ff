package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"sync"
	"syscall"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/plain"
	"github.com/pawl-runtime/pawl/internal/progress"
	"github.com/pawl-runtime/pawl/store"
)

// A watcher shows turns as they run, and stands between them and signals.
// Ctrl-C cancels. SIGTERM, SIGHUP and a second Ctrl-C only interrupt.
type watcher struct {
	app         *app.App
	json        bool
	ephemeral   bool
	pipedPrompt bool
	outcome     pawl.Outcome      // of the turn that was seen to its end
	printer     *progress.Printer // of the turn that is seen to its end
	delegates   bool
	fill        event.Fill
	printed     int64 // the last event that went out as JSON

	cancelled   context.Context
	interrupted context.Context // its cause is the exit code
	close       func()
}

func newWatcher(a *app.App, asJSON bool) *watcher {
	w := &watcher{app: a, json: asJSON}
	var cancel context.CancelFunc
	var interrupt context.CancelCauseFunc
	w.cancelled, cancel = context.WithCancel(context.Background())
	w.interrupted, interrupt = context.WithCancelCause(context.Background())

	signals := make(chan os.Signal, 2)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	var handler sync.WaitGroup
	handler.Go(func() {
		for sig := range signals {
			if sig == syscall.SIGINT && w.cancelled.Err() == nil {
				cancel()
				continue
			}
			signal.Stop(signals) // one more ends the process, whatever it is waiting for
			interrupt(exitCode(128 + sig.(syscall.Signal)))
			_ = a.Runtime.Close()
		}
	})
	w.close = func() {
		signal.Stop(signals)
		close(signals)
		handler.Wait()
	}
	return w
}

func (w *watcher) signalled() bool { return w.cancelled.Err() != nil || w.interrupted.Err() != nil }

// see shows a turn to its end, asking in place where there is a terminal, and returns its exit code.
func (w *watcher) see(ctx context.Context, turn *pawl.Turn) error {
	session := w.app.Session(turn.Session)
	for {
		outcome, streamed, err := w.follow(ctx, turn, "")
		if err != nil {
			return err
		}
		answered := outcome.Status == event.Waiting && !w.signalled() && w.askInPlace(ctx, outcome.Requests)
		if !answered && (!outcome.Status.Open() || w.cancelled.Err() == nil) {
			return w.conclude(ctx, turn, outcome, streamed)
		}
		if w.cancelled.Err() != nil {
			if err := session.Cancel(ctx); err != nil && !errors.Is(err, pawl.ErrNoTurn) {
				return err
			}
		}
		if turn, err = session.Resume(ctx); err != nil {
			return err
		}
	}
}

// follow shows a turn until it next stops, and reports whether its answer was streamed.
func (w *watcher) follow(ctx context.Context, turn *pawl.Turn, prefix string) (_ pawl.Outcome, streamed bool, _ error) {
	session := w.app.Session(turn.Session)
	cancelDone := make(chan struct{})
	spare := context.AfterFunc(w.cancelled, func() {
		defer close(cancelDone)
		if err := session.Cancel(w.interrupted); err != nil && !errors.Is(err, pawl.ErrNoTurn) && w.interrupted.Err() == nil {
			say("pawl: the cancel could not be recorded: %v", err)
			_ = w.app.Runtime.Close()
		}
	})
	defer func() {
		if !spare() {
			<-cancelDone
		}
	}()

	printer := w.printerFor(prefix)
	var err error
	for e, failure := range turn.Events(ctx) {
		if step, ok := e.Data.(event.StepFinished); ok && prefix == "" {
			w.fill = step.Fill
		}
		if err = failure; err == nil && w.json {
			err = w.printJSON(ctx, session, e)
		} else if err == nil {
			printer.Print(e)
		}
		if err != nil {
			break
		}
		// With children at work, the turn does not stop for a request.
		_, started := e.Data.(event.ChildStarted)
		r, asks := e.Data.(event.RequestOpened)
		if prefix != "" {
			continue
		}
		if w.delegates = w.delegates || started || r.Child != ""; asks && w.delegates && !w.signalled() {
			printer.Close()
			w.askInPlace(ctx, []event.RequestOpened{r})
			printer.Reopen()
		}
	}
	printer.Close()
	if err != nil {
		return pawl.Outcome{}, false, w.explainInterruption(turn, err)
	}
	outcome, err := turn.Wait(ctx)
	return outcome, printer.Streamed(), err
}

// printerFor returns an open printer. With no prefix there is one turn, which keeps its printer when it is resumed.
func (w *watcher) printerFor(prefix string) *progress.Printer {
	switch {
	case prefix != "":
		return progress.New(os.Stderr, progress.Options{Prefix: prefix})
	case w.printer == nil:
		w.printer = progress.New(os.Stderr, progress.Options{})
	default:
		w.printer.Reopen()
	}
	return w.printer
}

// printJSON prints an event, after any that were appended while the turn stood still.
func (w *watcher) printJSON(ctx context.Context, session *pawl.Session, e event.Event) error {
	if w.printed > 0 && e.Seq > w.printed+1 {
		if err := w.printLog(ctx, session, e.Seq-1); err != nil {
			return err
		}
	}
	w.printed = max(w.printed, e.Seq)
	return printLine(e)
}

func (w *watcher) printLog(ctx context.Context, session *pawl.Session, upTo int64) error {
	for e, err := range session.Log(ctx, w.printed) {
		if err != nil || e.Seq > upTo {
			return err
		}
		if err := printLine(e); err != nil {
			return err
		}
		w.printed = e.Seq
	}
	return nil
}

func (w *watcher) explainInterruption(turn *pawl.Turn, err error) error {
	code := context.Cause(w.interrupted)
	if code == nil {
		say("pawl: %v", err)
		code = exitFailed
	}
	if !w.ephemeral && !errors.Is(err, store.ErrFenced) {
		say("The turn is interrupted, and its commands keep running. Go on with: pawl resume %s", turn.Session)
	}
	return code
}

// conclude prints the answer, or else what the turn needs.
func (w *watcher) conclude(ctx context.Context, turn *pawl.Turn, outcome pawl.Outcome, streamed bool) error {
	w.outcome = outcome
	var err error
	switch onTerminal := progress.IsTerminal(os.Stdout); {
	case w.json:
		// The last line says how the turn stands, also if it stopped before this process came.
		if w.printed == 0 {
			w.printed = outcome.Seq - 1
		}
		err = w.printLog(ctx, w.app.Session(turn.Session), outcome.Seq)
	case outcome.Status != event.Completed, streamed && onTerminal:
	case onTerminal:
		_, err = fmt.Println(plain.Visible(strings.TrimSuffix(outcome.Text, "\n")))
	default:
		_, err = fmt.Println(strings.TrimSuffix(outcome.Text, "\n"))
	}
	if err != nil {
		return fmt.Errorf("%w; `pawl resume %s` prints the answer again", err, turn.Session)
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
	explainStop(turn, outcome)
	if !w.json {
		fmt.Fprintln(os.Stderr, progress.StyleOf(os.Stderr).Dim(summary))
	}
	if code := context.Cause(w.interrupted); code != nil && outcome.Status.Open() {
		return code
	}
	return exitFor(outcome.Status)
}

// explainStop says why a turn did not complete, and which commands take it further.
func explainStop(turn *pawl.Turn, outcome pawl.Outcome) {
	for _, r := range outcome.Requests {
		fmt.Fprint(os.Stderr, progress.StyleOf(os.Stderr).Request(r))
		say("%s", waysToResolve(r))
	}
	if outcome.Reason != "" {
		say("pawl: %s: %s", outcome.Status, outcome.Reason)
	}
	if outcome.Paused == event.Limit {
		say("Raise it to go on, as in: pawl resume %s %s", turn.Session, raising(outcome.Limit))
	} else if outcome.Status.Open() {
		say("Then go on with: pawl resume %s", turn.Session)
	}
}

func waysToResolve(r event.RequestOpened) string {
	if r.Kind == event.Question {
		return fmt.Sprintf("Answer it:  pawl answer %s TEXT\nOr decline: pawl deny %[1]s", r.ID)
	}
	ways := "Allow it:   pawl approve " + r.ID + "\n"
	if len(r.Remember) > 0 {
		ways += fmt.Sprintf("And always: pawl approve %s --always[=project]   (adds %s)\n", r.ID, strings.Join(r.Remember, ", "))
	}
	return ways + "Or refuse:  pawl deny " + r.ID + " [REASON]"
}
