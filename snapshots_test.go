package pawl_test

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/tool"
)

func (s *faultyStore) Read(ctx context.Context, session string, after int64, limit int) ([]event.Event, error) {
	events, err := s.Store.Read(ctx, session, after, limit)
	s.read.Add(int64(len(events)))
	return events, err
}

// longSession has a short turn, and then one of many steps in a small window.
func longSession(t tb, steps int) (*world, pawl.Agent, *narrow) {
	w, m := newWorld(t), &narrow{window: 8000, stated: 8000, step: digging(0, 0)}
	agent := pawl.Agent{Model: m, Tools: []tool.Tool{dig}}
	p := w.start(agent)
	p.say("First.")
	m.step = digging(steps, 2000)
	p.say("Dig.")
	p.crash()
	return w, agent, m
}

func (p *process) snapshots() []backend.Record {
	found, err := p.db.Backend().Records(ctx, "snapshot", "", 10)
	check(p, err)
	return found
}

func TestALongSessionIsTakenUpFromItsSnapshotAsFromItsLog(t *testing.T) {
	w, agent, m := longSession(t, 400)
	p := w.start(agent)
	fork, err := p.session.Fork(ctx, "whole", 0)
	check(t, err)
	turn, err := fork.Prompt(ctx, "Next.")
	check(t, err)
	p.wait(turn, event.Completed)
	whole, fromLog := p.db.read.Swap(0), render(m.last.Load())

	p.say("Next.")
	if read := p.db.read.Load(); whole < 1600 || read > 600 {
		t.Errorf("it read %d events of %d", read, whole)
	}
	equal(t, render(m.last.Load()), fromLog)

	// A rewind goes back past the snapshot, in this process and for the next.
	p.rewind(pawl.Rewind{Turn: "2"})
	w.start(agent).say("Again.")
	equal(t, render(m.last.Load()), "user: First.\nassistant: Done.\nuser: Again.\n")

	check(t, p.session.Delete(ctx))
	check(t, fork.Delete(ctx))
	equal(t, len(p.snapshots()), 0)
}

func TestASnapshotThatDoesNotFitIsIgnored(t *testing.T) {
	w, agent, _ := longSession(t, 200)
	for _, damage := range [][2]string{{`"format":1`, `"format":0`}, {`"release":"`, `"release":"v0`}, {`"time":"2`, `"time":"1`}, {`"state":"[`, `"state":"[{`}} {
		p := w.start(agent)
		record := p.snapshots()[0]
		record.Data = bytes.Replace(record.Data, []byte(damage[0]), []byte(damage[1]), 1)
		check(t, p.db.Backend().PutRecord(ctx, "snapshot", record))
		if p.say("Next."); p.db.read.Load() < 800 {
			t.Errorf("with %s it read only %d events", damage[1], p.db.read.Load())
		}
	}
}

// BenchmarkTakeUp times a new process's reading of sessions whose conversations are compacted to the same window.
func BenchmarkTakeUp(b *testing.B) {
	for _, steps := range []int{500, 5000} {
		b.Run(fmt.Sprint(steps), func(b *testing.B) {
			w, agent, _ := longSession(b, steps)
			var took []time.Duration
			for b.Loop() {
				p, began := w.start(agent), time.Now()
				_, err := p.session.Pending(ctx)
				took = append(took, time.Since(began))
				check(b, err)
				p.crash()
			}
			slices.Sort(took)
			b.ReportMetric(float64(took[len(took)/2]), "ns/op")
		})
	}
}
