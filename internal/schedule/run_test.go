package schedule_test

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/internal/calendar"
	"github.com/pawl-runtime/pawl/internal/config"
	"github.com/pawl-runtime/pawl/internal/hub"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/schedule"
	st "github.com/pawl-runtime/pawl/internal/server/servertest"
	"github.com/pawl-runtime/pawl/internal/timetable"
	"github.com/pawl-runtime/pawl/model/modeltest"
	"github.com/pawl-runtime/pawl/store"
)

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("\n got %v\nwant %v", got, want)
	}
}

// A bench has one schedule, a clock that the test sets, and no queue: turns stay queued until the test ends them.
type bench struct {
	*schedule.Schedules
	backend.Store
	t   *testing.T
	hub *hub.Hub
	id  string
	now time.Time
	// writes is how many records are stored before one is lost, as in a crash.
	writes int
}

var errCrash = errors.New("crash")

func (b *bench) PutRecord(ctx context.Context, kind string, r backend.Record) error {
	if b.writes--; b.writes == -1 {
		return errCrash
	}
	return b.Store.PutRecord(ctx, kind, r)
}

func newBench(t *testing.T, wish resource.NewSchedule) *bench {
	o := hub.Options{Dir: t.TempDir(), Log: slog.New(slog.DiscardHandler)}
	o.App.Paths, o.App.Model = config.PathsIn(t.TempDir()), modeltest.Script()
	h, err := hub.Open(t.Context(), o)
	st.Check(t, err)
	t.Cleanup(func() { _ = h.Close() })
	b := &bench{Store: h.DB, t: t, hub: h, now: time.Date(2026, 10, 31, 12, 0, 0, 0, time.UTC), writes: -1}
	b.Schedules = schedule.With(h, b, func() time.Time { return b.now })
	wish.Prompt.Prompt = "Look."
	s, err := b.Add(t.Context(), access.Owner(), wish)
	st.Check(t, err)
	b.id = s.ID
	return b
}

func every(interval string) resource.NewSchedule {
	return resource.NewSchedule{When: calendar.When{Every: interval}}
}

func (b *bench) after(d time.Duration) resource.Schedule {
	b.t.Helper()
	b.now = b.now.Add(d)
	st.Check(b.t, b.Tick(b.t.Context(), b.id))
	s, err := b.Get(b.t.Context(), access.Owner(), b.id)
	st.Check(b.t, err)
	return s
}

func (b *bench) finish() {
	open, err := b.hub.App.Sessions(b.t.Context(), store.Filter{Open: true})
	for _, s := range open {
		err = errors.Join(err, b.hub.Cancel(b.t.Context(), s))
	}
	st.Check(b.t, err)
}

// keys returns how many turns each key has in the logs.
func (b *bench) keys() map[string]int {
	keys := map[string]int{}
	sessions, err := b.hub.App.Sessions(b.t.Context(), store.Filter{})
	st.Check(b.t, err)
	for _, s := range sessions {
		for e, err := range b.hub.App.Session(s.ID).Log(b.t.Context(), 0) {
			if st.Check(b.t, err); e.Data.Type() == (event.TurnQueued{}).Type() {
				keys[e.Data.(event.TurnQueued).Key]++
			}
		}
	}
	return keys
}

func TestMissedRunsCatchUpOnce(t *testing.T) {
	b := newBench(t, every("1h"))
	start := b.now
	equal(t, len(b.after(59*time.Minute).Runs), 0)
	b.after(100 * time.Hour)
	b.finish()
	s := b.after(0)
	equal(t, len(s.Runs), 1)
	equal(t, s.Runs[0].Status, event.Cancelled)
	equal(t, s.Next.Sub(start), 101*time.Hour)
}

func TestARunIsSkippedWhileTheOneBeforeHasNotFinished(t *testing.T) {
	for _, session := range []string{"", "standing"} {
		wish := every("1m")
		wish.Session = session
		b := newBench(t, wish)
		for range 30 {
			b.after(time.Minute)
		}
		runs := b.after(0).Runs
		if len(runs) != 2 || runs[0].Outcome != timetable.Skipped || runs[0].Repeats != 28 || !strings.Contains(runs[0].Reason, "still queued") {
			t.Fatalf("%+v", runs)
		}
		for range 25 {
			b.finish()
			runs = b.after(time.Minute).Runs
		}
		equal(t, len(runs), 20)
		equal(t, len(b.keys()), 26)
		equal(t, runs[0].Session == runs[1].Session, session != "")
	}
}

func TestAClockThatWasFarAheadDoesNotStopASchedule(t *testing.T) {
	const year = 365 * 24 * time.Hour
	b := newBench(t, every("1h"))
	b.after(year)
	b.finish()
	equal(t, b.after(-year).Next.Sub(b.now), time.Hour)
	b.after(time.Hour) // which is the time that caught up
	b.after(time.Hour)
	equal(t, len(b.keys()), 2)
}

func TestWhatWasDueDuringAPauseDoesNotRun(t *testing.T) {
	b := newBench(t, every("1h"))
	_, err := b.Pause(t.Context(), access.Owner(), b.id)
	st.Check(t, err)
	equal(t, b.after(150*time.Minute).State, "paused")
	_, err = b.Resume(t.Context(), access.Owner(), b.id)
	st.Check(t, err)
	equal(t, len(b.after(0).Runs), 0)
	equal(t, len(b.after(30*time.Minute).Runs), 1)
}

func TestEachDueTimeFiresOnceWhateverTheClockDoesAndWhereverItCrashes(t *testing.T) {
	for seed := range uint64(6) {
		random, wish := rand.New(rand.NewPCG(seed, 36)), every("40m")
		if seed%3 > 0 {
			wish.When = calendar.When{Cron: []string{"", "30 * * * *", "30 0-3,12 * * *"}[seed%3], Zone: "America/New_York"}
		}
		if seed >= 3 {
			wish.Session = "standing"
		}
		b, want := newBench(t, wish), map[string]bool{}
		for s, step := b.after(0), 0; step < 60; step++ {
			jump := []time.Duration{time.Minute, 30 * time.Minute, time.Hour, time.Hour, 9 * time.Hour, -time.Hour, -8 * time.Hour}[random.IntN(7)]
			if b.now = b.now.Add(jump); !s.Next.After(b.now) {
				want[b.id+s.Next.Format("-20060102T150405Z")] = true
			}
			for random.IntN(2) == 0 {
				b.writes = random.IntN(2)
				if err := b.Tick(t.Context(), b.id); err != nil && !errors.Is(err, errCrash) {
					t.Fatal(err)
				}
			}
			b.writes = -1
			s = b.after(0)
			b.finish()
		}
		keys := b.keys()
		for key := range want {
			equal(t, keys[key], 1)
		}
		equal(t, len(keys), len(want))
	}
}

func TestThereAreOnlySoManySchedulesAndFinishedOnesMakeRoom(t *testing.T) {
	b := newBench(t, resource.NewSchedule{When: calendar.When{At: time.Date(2026, 11, 1, 0, 0, 0, 0, time.UTC)}})
	wish := every("1h")
	wish.Prompt.Prompt = "Look."
	add := func() error { _, err := b.Add(t.Context(), access.Owner(), wish); return err }
	for range 99 {
		st.Check(t, add())
	}
	equal(t, add() != nil, true)
	equal(t, b.after(24*time.Hour).State, "finished")
	st.Check(t, add())
	equal(t, add().Error(), "too many schedules: a user or a key has 100 and can have no more, so delete one")
}
