package queue_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/queue"
	"github.com/pawl-runtime/pawl/model"
	"github.com/pawl-runtime/pawl/model/modeltest"
	"github.com/pawl-runtime/pawl/store"
	"github.com/pawl-runtime/pawl/store/sqlite"
	"github.com/pawl-runtime/pawl/tool"
	"github.com/pawl-runtime/pawl/tool/ask"
)

// A bench is a runtime in virtual time, whose model takes a minute and does what its prompt starts with.
type bench struct {
	*pawl.Runtime
	t *testing.T
	q *queue.Queue

	mu        sync.Mutex
	asked     []string
	reports   []string
	down      bool
	unusable  bool
	slowRetry time.Duration
}

func within(t *testing.T, workers int, test func(*bench)) {
	synctest.Test(t, func(t *testing.T) {
		b := &bench{t: t}
		db, err := sqlite.Open(t.Context(), sqlite.Memory)
		b.check(err)
		defer db.Close()
		b.Runtime, err = pawl.Open(t.Context(), db, b, pawl.WithOutputDir(t.TempDir()))
		b.check(err)
		defer b.Close()
		b.q = &queue.Queue{
			Runtime: b.Runtime, DB: db.Backend(), Workers: workers, Owns: func(s store.Session) bool { return s.Settings.Owner.Source != "other" },
			Retry: func(ctx context.Context, s store.Session) error {
				time.Sleep(b.slowRetry)
				_, err := b.Session(s.ID).Enqueue(ctx, "fail again", pawl.WithOrder(s.Order))
				return err
			},
			Vet:    func(context.Context, store.Session) error { return nil },
			Report: func(_ store.Session, err error) { b.set(func() { b.reports = append(b.reports, err.Error()) }) },
		}
		test(b)
	})
}

func (b *bench) set(f func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	f()
}

func (b *bench) For(context.Context, event.Settings) (_ pawl.Agent, err error) {
	b.set(func() {
		if b.unusable {
			err = errors.New("the key is missing")
		}
	})
	return pawl.Agent{Model: &modeltest.Model{Answer: b.answer}, Tools: []tool.Tool{ask.New()}}, err
}

func (b *bench) answer(ctx context.Context, req *model.Request) (model.Reply, error) {
	last, down := req.Messages[len(req.Messages)-1], false
	prompt := last.Parts[0].Text
	if b.set(func() { down = b.down }); down {
		return model.Reply{}, &model.Error{Fault: model.Transient}
	}
	b.set(func() { b.asked = append(b.asked, prompt) })
	select {
	case <-time.After(time.Minute):
	case <-ctx.Done():
		return model.Reply{}, ctx.Err()
	}
	switch {
	case strings.HasPrefix(prompt, "ask"):
		return modeltest.Reply(modeltest.Call("ask", `{"question": "Well?"}`)), nil
	case strings.HasPrefix(prompt, "fail"):
		return model.Reply{Stop: event.StopRefused}, nil
	}
	return modeltest.Reply(modeltest.Say("Done.")), nil
}

func (b *bench) check(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b *bench) add(session, prompt string, order event.Order) {
	b.t.Helper()
	_, err := b.Session(session).Enqueue(b.t.Context(), prompt, pawl.WithOrder(order), pawl.WithSettings(event.Settings{Owner: event.Owner{User: "ada"}}))
	b.check(err)
	time.Sleep(time.Millisecond)
}

// run starts a queue, which knows nothing of the one before.
func (b *bench) run() (stop func()) {
	ctx, cancel := context.WithCancel(b.t.Context())
	var running sync.WaitGroup
	running.Go(func() { _ = b.q.Run(ctx) })
	return func() { cancel(); running.Wait() }
}

// after lets time pass, and checks which prompts the model got meanwhile.
func (b *bench) after(d time.Duration, want string) {
	b.t.Helper()
	time.Sleep(d)
	synctest.Wait()
	var got string
	if b.set(func() { got, b.asked = strings.Join(b.asked, ", "), nil }); got != want {
		b.t.Fatalf("the model got %q, want %q", got, want)
	}
}

func (b *bench) info(session string) store.Session {
	s, err := b.Session(session).Info(b.t.Context())
	b.check(err)
	return s
}

func TestTurnsRunByPriorityThenAgeWithinTheLimit(t *testing.T) {
	within(t, 1, func(b *bench) {
		b.add("a", "old", event.Order{})
		b.add("a", "follow-up", event.Order{})
		b.add("b", "low", event.Order{Priority: -1})
		b.add("c", "new", event.Order{})
		b.add("d", "urgent", event.Order{Priority: 5})
		defer b.run()()
		b.after(time.Second, "urgent")
		b.after(time.Hour, "old, follow-up, new, low")
	})
}

func TestAPromptThatIsPutOffRunsThenAndHoldsUpNoOther(t *testing.T) {
	within(t, 4, func(b *bench) {
		defer b.run()()
		b.add("a", "later", event.Order{NotBefore: time.Now().Add(time.Hour)})
		b.add("a", "now", event.Order{})
		b.after(59*time.Minute, "now")
		b.after(time.Minute, "later")
	})
}

func TestASerialKeyIsHeldThroughAWaitAndARestart(t *testing.T) {
	within(t, 4, func(b *bench) {
		stop := b.run()
		b.add("a", "ask first", event.Order{Serial: "deploy"})
		b.add("b", "second", event.Order{Serial: "deploy", Priority: 9})
		b.add("c", "unrelated", event.Order{Serial: "other"})
		b.after(time.Hour, "ask first, unrelated")
		stop()
		defer b.run()()
		b.after(time.Hour, "")
		requests, err := b.Requests(b.t.Context())
		b.check(err)
		b.check(b.Answer(b.t.Context(), requests[0].ID, "yes"))
		b.after(time.Second, "yes")
		b.after(time.Minute, "second")
	})
}

func TestAFailedTurnIsTriedAsOftenAsAskedBeforeTheNextBegins(t *testing.T) {
	within(t, 1, func(b *bench) {
		defer b.run()()
		b.add("a", "fail", event.Order{Attempts: 3})
		b.add("a", "fail once", event.Order{})
		b.after(time.Hour, "fail, fail again, fail again, fail once")

		b.add("a", "fail", event.Order{Attempts: 3})
		b.after(time.Minute+time.Second, "fail")
		b.check(b.Session("a").GiveUp(b.t.Context()))
		b.after(time.Hour, "")
	})
}

func TestBetweenTriesATurnKeepsItsPlaceAndItsKeyAndHoldsUpNothingElse(t *testing.T) {
	within(t, 4, func(b *bench) {
		b.slowRetry = 10 * time.Minute
		defer b.run()()
		b.add("a", "fail", event.Order{Attempts: 2, Serial: "deploy"})
		b.add("b", "same key", event.Order{Serial: "deploy"})
		b.after(2*time.Minute, "fail")
		b.add("a", "fail later", event.Order{NotBefore: time.Now().Add(-time.Hour)})
		b.add("c", "unrelated", event.Order{})
		b.after(time.Second, "unrelated")
		b.after(9*time.Minute+30*time.Second, "fail again")
		time.Sleep(time.Hour)
		if a, other := b.info("a"), b.info("b"); len(a.Queue) > 0 || other.Status != event.Completed {
			b.t.Fatalf("%d prompts wait, and the other turn is %s", len(a.Queue), other.Status)
		}
	})
}

func TestATurnGoesOnByItselfAfterAnOutageUnlessItsAttemptsAreSpent(t *testing.T) {
	within(t, 4, func(b *bench) {
		defer b.run()()
		b.set(func() { b.down = true })
		b.add("a", "patient", event.Order{})
		b.add("b", "twice", event.Order{Attempts: 2})
		b.after(24*time.Hour, "")
		b.set(func() { b.down = false })
		b.after(time.Hour, "patient")
		if s := b.info("b"); s.Status != event.Paused || s.Order.Setbacks != 2 {
			b.t.Fatalf("it is %s after %d setbacks", s.Status, s.Order.Setbacks)
		}
		b.check(b.Session("b").Hurry(b.t.Context()))
		b.after(time.Second, "twice")
	})
}

func TestATurnThatCannotBeTakenUpSaysWhyOnceAndGoesOnWhenItCan(t *testing.T) {
	within(t, 1, func(b *bench) {
		b.add("a", "stuck", event.Order{})
		b.set(func() { b.unusable = true })
		defer b.run()()
		b.after(time.Hour, "")
		if trouble := b.q.Trouble(b.info("a")); trouble != "the key is missing" || len(b.reports) != 1 {
			b.t.Fatalf("its trouble is %q, and the reports are %q", trouble, b.reports)
		}
		b.set(func() { b.unusable = false })
		b.after(time.Hour, "stuck")
	})
}

func TestAnotherProgramsTurnsAreLeftAloneAndTheCommandLinesForAMoment(t *testing.T) {
	within(t, 4, func(b *bench) {
		defer b.run()()
		for _, source := range []string{"other", "cli"} {
			_, err := b.Session(source).Enqueue(b.t.Context(), source, pawl.WithSettings(event.Settings{Owner: event.Owner{Source: source}}))
			b.check(err)
		}
		b.after(time.Second/2, "")
		b.after(time.Hour, "cli")
	})
}
