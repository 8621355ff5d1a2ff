package relay_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/relay"
	"github.com/pawl-runtime/pawl/store"
	"github.com/pawl-runtime/pawl/store/sqlite"
)

// A pair is a holder and a watcher, in virtual time, on a wire that loses a share of its messages and repeats some.
type pair struct {
	*testing.T
	db              store.Store
	holder, watcher *relay.Relay
	seq             int64

	mu   sync.Mutex
	sent int
	seen strings.Builder
	cuts []string
}

func within(t *testing.T, seed uint64, loss float64, test func(*pair)) {
	synctest.Test(t, func(t *testing.T) {
		db, err := sqlite.Open(t.Context(), sqlite.Memory)
		if err != nil {
			t.Fatal(err)
		}
		defer db.Close()
		p, dice := &pair{T: t, db: db, holder: relay.New(db), watcher: relay.New(db)}, rand.New(rand.NewPCG(seed, 0))
		for _, r := range []*relay.Relay{p.holder, p.watcher} {
			go r.Run(t.Context(), func(_ context.Context, messages []string) {
				p.mu.Lock()
				defer p.mu.Unlock()
				for _, m := range messages {
					for p.sent++; dice.Float64() >= loss; {
						p.holder.Hear(m)
						if p.watcher.Hear(m); dice.IntN(10) > 0 {
							break
						}
					}
				}
			})
		}
		p.store(event.SessionCreated{})
		test(p)
		time.Sleep(time.Second)
	})
}

func (p *pair) store(d event.Data) {
	p.seq++
	e := event.Event{Seq: p.seq, Session: "s", Data: d}
	if err := p.db.Append(p.Context(), store.Batch{Events: []event.Event{e}}); err != nil {
		p.Fatal(err)
	}
	p.holder.Tell(e)
}

func (p *pair) live(d event.Data) {
	p.holder.Tell(event.Event{Session: "s", Data: d})
	time.Sleep(20 * time.Millisecond)
}

// watch notes text and output as they come, and a bar for the end of each step.
func (p *pair) watch() (seen func() string) {
	f, leave := p.watcher.Follow("s", p.seq)
	p.Cleanup(func() { _ = leave() })
	position := 0
	return func() string {
		ctx, cancel := context.WithTimeout(p.Context(), time.Second)
		defer cancel()
		for batch, err := f.Next(ctx, position); err == nil; batch, err = f.Next(ctx, position) {
			for _, e := range batch.Events {
				switch d := e.Data.(type) {
				case event.TextDelta:
					p.cuts = append(p.cuts, d.Text)
					p.seen.WriteString(d.Text)
				case event.ToolProgress:
					p.seen.WriteString(d.Text)
				case event.StepFinished, event.TurnResumed:
					p.seen.WriteString("|")
				}
			}
			position = batch.Next
		}
		return p.seen.String()
	}
}

func TestAReplyArrivesOnceAndInOrderWhateverIsLost(t *testing.T) {
	for seed := range uint64(20) {
		within(t, seed, float64(seed)/20, func(p *pair) {
			seen, want := p.watch(), ""
			for step := range 3 {
				p.store(event.StepStarted{})
				var text strings.Builder
				for word := range 40 {
					delta := fmt.Sprintf("é%d.%d ", step, word)
					if p.live(event.TextDelta{Text: delta}); word == 20 {
						p.store(event.TurnSteered{})
					}
					text.WriteString(delta)
				}
				if got := seen(); !strings.HasPrefix(want+text.String(), got) || seed == 0 && got != want+text.String() {
					t.Fatalf("seed %d: in mid-reply it has %q", seed, got)
				}
				p.store(event.StepFinished{Parts: []event.Part{{Text: text.String()}}})
				want += text.String() + "|"
			}
			if got := seen(); got != want {
				t.Errorf("seed %d: it has %q", seed, got)
			}
		})
	}
}

func TestNothingIsSentUntilSomeoneWatchesWhoThenGetsTheNewestOutput(t *testing.T) {
	within(t, 0, 0, func(p *pair) {
		p.store(event.StepFinished{})
		p.live(event.ToolProgress{Call: "c", Text: strings.Repeat("鷺", 1<<20)})
		p.live(event.ToolProgress{Call: "c", Text: "end"})
		if synctest.Wait(); p.sent > 0 {
			t.Errorf("%d messages were sent", p.sent)
		}
		if got := p.watch()(); !strings.HasPrefix(got, "|鷺") || !strings.HasSuffix(got, "鷺end") || len(got) > 64<<10 {
			t.Errorf("it has %d bytes: %.20q", len(got), got)
		}
	})
}

func TestAHolderThatWasTakenOverIsNotHeard(t *testing.T) {
	within(t, 0, 0, func(p *pair) {
		seen := p.watch()
		p.store(event.StepStarted{})
		p.live(event.TextDelta{Text: "early"})
		seen()
		if err := p.db.Append(p.Context(), store.Batch{Events: []event.Event{{Seq: p.seq + 1, Session: "s", Data: event.TurnResumed{}}}}); err != nil {
			t.Fatal(err)
		}
		seen()
		if p.live(event.TextDelta{Text: "late"}); seen() != "early|" {
			t.Errorf("it has %q", seen())
		}
	})
}

func TestALateWatcherGetsTheFragmentsAsTheHolderHadThem(t *testing.T) {
	within(t, 0, 0, func(p *pair) {
		p.store(event.StepStarted{})
		want := slices.Concat(slices.Repeat([]string{"a"}, 5000), []string{strings.Repeat("鷺", 5000), "end"})
		for _, text := range want {
			p.live(event.TextDelta{Text: text})
		}
		if p.watch()(); !slices.Equal(p.cuts, want) {
			t.Errorf("it has %d fragments, want %d", len(p.cuts), len(want))
		}
	})
}
