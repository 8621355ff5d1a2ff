package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/client"
	"github.com/pawl-runtime/pawl/internal/front"
	"github.com/pawl-runtime/pawl/internal/progress"
	"github.com/pawl-runtime/pawl/store"
)

// A watcher shows turns as they run, and stands between them and signals.
// Ctrl-C cancels. SIGTERM, SIGHUP and a second Ctrl-C only interrupt.
type watcher struct {
	place       place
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

func newWatcher(p place, asJSON bool) *watcher {
	w := &watcher{place: p, json: asJSON}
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
			p.Interrupt()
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
func (w *watcher) see(ctx context.Context, turn *front.Turn) error {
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
			if err := turn.Cancel(ctx); err != nil && !errors.Is(err, pawl.ErrNoTurn) {
				return err
			}
		}
		if turn, err = turn.Resume(ctx); err != nil {
			return w.unlessInterrupted(err)
		}
	}
}

// follow shows a turn until it next stops, and reports whether its answer was streamed.
func (w *watcher) follow(ctx context.Context, turn *front.Turn, prefix string) (_ pawl.Outcome, streamed bool, _ error) {
	cancelDone := make(chan struct{})
	spare := context.AfterFunc(w.cancelled, func() {
		defer close(cancelDone)
		if err := turn.Cancel(w.interrupted); err != nil && !errors.Is(err, pawl.ErrNoTurn) && w.interrupted.Err() == nil {
			say("pawl: the cancel could not be recorded: %v", err)
			w.place.Interrupt()
		}
	})
	defer func() {
		if !spare() {
			<-cancelDone
		}
	}()

	printer := w.printerFor(prefix)
	if server := w.place.server; server != nil {
		server.OnAway(func(away bool) { printer.Aside(awayNews(away)) })
	}
	var err error
	for e, failure := range turn.Events(ctx) {
		if step, ok := e.Data.(event.StepFinished); ok && prefix == "" {
			w.fill = step.Fill
		}
		if err = failure; err == nil && w.json {
			err = w.printJSON(ctx, e)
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
func (w *watcher) printJSON(ctx context.Context, e event.Event) error {
	if w.printed > 0 && e.Seq > w.printed+1 {
		if err := w.printLog(ctx, e.Session, e.Seq-1); err != nil {
			return err
		}
	}
	w.printed = max(w.printed, e.Seq)
	return printLine(e)
}

func (w *watcher) printLog(ctx context.Context, session string, upTo int64) error {
	for e, err := range w.place.Session(session).Log(ctx, w.printed) {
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

func (w *watcher) explainInterruption(turn *front.Turn, err error) error {
	code := context.Cause(w.interrupted)
	if code == nil {
		say("pawl: %v", err)
		code = exitFailed
	}
	switch {
	case w.ephemeral, errors.Is(err, store.ErrFenced), errors.Is(err, store.ErrNotFound):
	case w.place.server == nil:
		say("The turn is interrupted, and its commands keep running. Go on with: %s resume %s", w.place.program, turn.Session)
	case errors.Is(err, client.ErrAway):
		say("The turn goes on when the server is back. Follow it then with: %s resume %s", w.place.program, turn.Session)
	default:
		say("The turn goes on in the server. Follow it with: %s resume %s", w.place.program, turn.Session)
	}
	return code
}

// unlessInterrupted makes a signal's exit code of an error that the signal caused.
func (w *watcher) unlessInterrupted(err error) error {
	if w.interrupted.Err() != nil && errors.Is(err, context.Canceled) {
		return context.Cause(w.interrupted)
	}
	return err
}
