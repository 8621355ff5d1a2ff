package pawl_test

import (
	"context"
	"fmt"
	"iter"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/model"
	"github.com/pawl-runtime/pawl/model/modeltest"
	"github.com/pawl-runtime/pawl/store"
	"github.com/pawl-runtime/pawl/tool"
)

// untilFinished returns the stored events and the live text, up to the end of a turn.
func untilFinished(t *testing.T, events iter.Seq2[event.Event, error], each func(event.Event)) (stored []event.Event, live string) {
	t.Helper()
	for e, err := range events {
		check(t, err)
		switch d := e.Data.(type) {
		case event.TextDelta:
			live += d.Text
		case event.ToolProgress:
			live += d.Text
		default:
			stored = append(stored, e)
		}
		if each != nil {
			each(e)
		}
		if _, ok := e.Data.(event.TurnFinished); ok {
			break
		}
	}
	return stored, live
}

func sameEvents(t *testing.T, got, want []event.Event) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("\n got %v\nwant %v", got, want)
	}
}

func TestATurnsEventsAreItsLogWithFragmentsBetween(t *testing.T) {
	p := start(t, modeltest.Script(reply(call("work", `{}`)), reply(say("All done."))),
		simple("work", func(ctx context.Context) (string, error) {
			tool.Progress(ctx, "50% ")
			return "<&>", nil
		}))
	turn := p.prompt("Go.")
	p.wait(turn, event.Completed) // the reader comes late
	stored, live := untilFinished(t, turn.Events(ctx), nil)
	sameEvents(t, stored, p.log())
	equal(t, live, "50% All done.")

	for after := range len(stored) {
		rest, _ := untilFinished(t, p.session.Events(ctx, int64(after)), nil)
		sameEvents(t, rest, stored[after:])
	}
	for _, after := range []int64{-1, int64(len(stored)) + 1} {
		for _, err := range p.session.Events(ctx, after) {
			is(t, err, pawl.ErrCursor)
		}
	}
}

func TestALateWatcherGetsTheOpenFragments(t *testing.T) {
	w, g := newWorld(t), newGate()
	holder, other := w.start(pawl.Agent{Model: streaming{g}}), w.start(pawl.Agent{Model: streaming{g}})
	holder.prompt("Go.")
	<-g.reached
	near, live := untilFinished(t, holder.session.Events(ctx, 0), func(e event.Event) {
		if e.Data == (event.TextDelta{Text: "Half "}) {
			close(g.open)
		}
	})
	equal(t, live, "Half and half.")
	far, _ := untilFinished(t, other.session.Events(ctx, 0), nil)
	sameEvents(t, near, far)
}

func TestAWatcherFollowsAnotherProcessUntilTheSessionIsDeleted(t *testing.T) {
	w, agent := newWorld(t), pawl.Agent{Model: modeltest.Script(done)}
	worker, watcher := w.start(agent), w.start(agent)
	worker.run(event.Completed)
	turns := 0
	for e, err := range watcher.session.Events(ctx, 0) {
		if _, ok := e.Data.(event.TurnFinished); ok {
			if turns++; turns == 1 {
				worker.run(event.Completed)
			} else {
				check(t, worker.session.Delete(ctx))
			}
		} else if err != nil {
			is(t, err, store.ErrNotFound)
		}
	}
	equal(t, turns, 2)
}

// stepper takes a number of steps with a tool that does nothing.
func stepper(steps int) (*modeltest.Model, tool.Tool) {
	m := &modeltest.Model{Answer: func(_ context.Context, req *model.Request) (model.Reply, error) {
		if len(req.Messages) > 2*steps {
			return done, nil
		}
		return reply(say("On."), call("look", fmt.Sprintf(`{"N":%d}`, len(req.Messages)))), nil
	}}
	return m, tool.New("look", "", func(context.Context, struct{ N int }) (string, error) {
		return strings.Repeat("a line of text\n", 25), nil
	}, tool.ReadOnly)
}

func TestAReaderThatStallsHoldsNothingUpAndMissesNothing(t *testing.T) {
	m, look := stepper(250)
	p := start(t, m, look)
	turn := p.prompt("Go.")
	stored, _ := untilFinished(t, turn.Events(ctx), func(event.Event) { p.wait(turn, event.Completed) })
	sameEvents(t, stored, p.log())
}

func BenchmarkResume(b *testing.B) {
	m, look := stepper(500)
	p := start(b, m, look)
	p.run(event.Completed)
	for b.Loop() { // only the first is spared the reading
		p.wait(p.resume(), event.Completed)
	}
}

// BenchmarkFanOut has watchers follow a turn of 100 steps, until each has seen its end.
func BenchmarkFanOut(b *testing.B) {
	for _, watchers := range []int{1, 1000} {
		b.Run(fmt.Sprint(watchers), func(b *testing.B) {
			var delivered atomic.Int64
			for b.Loop() {
				b.StopTimer()
				m, look := stepper(100)
				p := start(b, m, look)
				b.StartTimer()
				turn := p.prompt("Go.")
				var all sync.WaitGroup
				for range watchers {
					all.Go(func() {
						var n int64
						for _, err := range turn.Events(ctx) {
							if n++; err != nil {
								b.Error(err)
							}
						}
						delivered.Add(n)
					})
				}
				all.Wait()
			}
			b.ReportMetric(float64(delivered.Load())/b.Elapsed().Seconds(), "events/s")
		})
	}
}
