package postgres_test

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/internal/pgtest"
	"github.com/pawl-runtime/pawl/store"
	"github.com/pawl-runtime/pawl/store/sqlite"
)

// A side is one of the two stores of a move.
type side struct {
	*testing.T
	db interface {
		store.Store
		Backend() backend.Store
		Search(ctx context.Context, query string, f store.Filter) ([]store.Hit, error)
	}
}

func (s side) events(session string) (all []event.Event) {
	s.Helper()
	for {
		events, err := s.db.Read(s.Context(), session, int64(len(all)), 500)
		if errors.Is(err, store.ErrNotFound) || err == nil && len(events) == 0 {
			return all
		}
		check(s, err)
		all = append(all, events...)
	}
}

func (s side) add(session string, data ...event.Data) {
	s.Helper()
	check(s, s.db.Append(s.Context(), batch(session, int64(len(s.events(session))), 0, data...)))
}

func (s side) fork(session, parent string, at int64) {
	s.Helper()
	check(s, s.db.Append(s.Context(), batch(session, at, 0, event.SessionForked{Parent: parent}, said(session))))
}

func (s side) remove(session string) { check(s, s.db.Delete(s.Context(), session)) }

func (s side) notes() backend.Table[string] {
	return backend.Table[string]{DB: s.db.Backend(), Kind: "note"}
}

func (s side) note(id, text string) {
	_, err := s.notes().Upsert(s.Context(), id, func(v *string) error { *v = text; return nil })
	check(s, err)
}

func said(text string) event.Data { return event.TurnSteered{Text: text} }

type moving struct {
	*testing.T
	from, to side
	url      string
}

func (m moving) snapshot() backend.Snapshot {
	snapshot, err := m.from.db.Backend().(backend.Source).Snapshot(m.Context())
	check(m, err)
	m.Cleanup(func() { _ = snapshot.Close() })
	return snapshot
}

func (m moving) try(from backend.Snapshot) (backend.Moved, error) {
	return m.to.db.Backend().(backend.Destination).MoveIn(m.Context(), from, backend.Readers{Kind: "reader"})
}

// move expects to be told of just these things that were left alone.
func (m moving) move(left ...string) backend.Moved {
	m.Helper()
	moved, err := m.try(m.snapshot())
	check(m, err)
	for i, want := range left {
		if len(moved.Left) != len(left) || !strings.Contains(moved.Left[i].Error(), want) {
			m.Fatalf("left %q, want %q", moved.Left, left)
		}
	}
	m.equal(len(moved.Left), len(left), moved.Left)
	return moved
}

func (m moving) equal(got, want any, about ...any) {
	if m.Helper(); !reflect.DeepEqual(got, want) {
		m.Fatalf("%v\n got %.500s\nwant %.500s", about, fmt.Sprintf("%+v", got), fmt.Sprintf("%+v", want))
	}
}

func (m moving) same(sessions ...string) {
	m.Helper()
	for _, session := range sessions {
		m.equal(m.to.events(session), m.from.events(session), session)
	}
}

func (m moving) sameChanges() {
	m.Helper()
	want, err := m.from.db.Backend().Changes(m.Context(), 0, 999)
	check(m, err)
	got, err := m.to.db.Backend().Changes(m.Context(), 0, 999)
	check(m, err)
	m.equal(got, want)
}

func TestAMove(t *testing.T) {
	server := pgtest.Start(t)
	for name, test := range map[string]func(moving){
		"brings everything, once":                  bringsEverythingOnce,
		"brings what has happened since":           bringsWhatHasHappenedSince,
		"goes on wherever it was interrupted":      goesOnWhereverItWasInterrupted,
		"leaves what has diverged":                 leavesWhatHasDiverged,
		"leaves what was done in PostgreSQL alone": leavesWhatWasDoneHere,
		"brings senders before their turns":        bringsSendersFirst,
		"finds a copy that differs":                findsACopyThatDiffers,
		"notices a writer":                         noticesAWriter,
	} {
		t.Run(name, func(t *testing.T) {
			from, err := sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "pawl.db"))
			check(t, err)
			t.Cleanup(func() { _ = from.Close() })
			url := server.Database(t)
			test(moving{t, side{t, from}, side{t, open(t, url)}, url})
		})
	}
}

// fill returns the sessions that it leaves.
func (s side) fill() []string {
	s.add("parent", event.SessionCreated{}, said("one"), said("two"), said("needed by no fork"))
	s.fork("fork", "parent", 3)
	s.fork("grandchild", "fork", 5)
	s.fork("early", "parent", 2)
	s.remove("parent")
	s.remove("fork")
	s.add("asks", event.SessionCreated{Name: "asker"}, event.RequestOpened{ID: "r"}, said("a heron\x00"))
	s.add("child", event.SessionCreated{}, event.TurnQueued{Settings: s.under("asks")})
	s.fork("twin", "asks", 1)
	s.note("a\xff", "first")
	return []string{"grandchild", "early", "asks", "child", "twin"}
}

func (side) under(parent string) (settings event.Settings) {
	settings.Parent.Session = parent
	return settings
}

func bringsEverythingOnce(m moving) {
	sessions := append(m.from.fill(), "long")
	long := []event.Data{event.SessionCreated{}, said(strings.Repeat("x", 3<<20))}
	for i := range 1100 {
		long = append(long, said(fmt.Sprint(i)))
	}
	m.from.add("long", long...)
	for i := range 70 {
		m.from.note(fmt.Sprint(i), "text")
	}
	first := m.move()
	m.equal([]int64{first.Copied.Sessions, first.Copied.Records, first.Equal.Sessions, first.Equal.Records, first.Equal.Requests}, []int64{6, 71, 6, 71, 1})
	m.same(append(sessions, "parent", "fork")...)
	m.equal(len(m.to.events("grandchild")), 7)
	m.sameChanges()
	hits, err := m.to.db.Search(m.Context(), "heron", store.Filter{})
	check(m, err)
	m.equal(len(hits), 1)
	m.equal(m.move(), backend.Moved{Equal: first.Equal})

	for _, session := range sessions {
		m.to.remove(session)
	}
	check(m, pgtest.Exec(m.url, "SELECT 1 / (count(*) = 0)::int FROM pawl.events"))
}

func bringsWhatHasHappenedSince(m moving) {
	sessions := m.from.fill()
	m.from.note("gone", "soon")
	m.move()
	m.from.add("asks", event.RequestResolved{ID: "r", Decision: "approved"}, said("more"))
	m.from.add("early", said("more"))
	m.from.fork("late", "early", 5)
	m.from.remove("early")
	m.from.note("a\xff", "second")
	check(m, m.from.notes().Delete(m.Context(), "gone"))
	moved := m.move()
	m.equal(moved.Deleted, backend.Counts{Sessions: 1, Records: 1})
	m.equal(moved.Equal.Requests, int64(0))
	m.same(append(sessions, "late")...)
	m.sameChanges()
	notes, err := m.to.notes().List(m.Context(), nil)
	check(m, err)
	m.equal(notes, []string{"second"})
}

// A failing snapshot answers so many reads.
type failing struct {
	backend.Snapshot
	reads int
}

var errInterrupted = errors.New("interrupted")

func (f *failing) Events(ctx context.Context, log, after, upTo int64) ([]backend.StoredEvent, error) {
	if f.reads--; f.reads < 0 {
		return nil, errInterrupted
	}
	return f.Snapshot.Events(ctx, log, after, upTo)
}

func (f *failing) Changes(ctx context.Context, after int64, limit int) ([]backend.Change, error) {
	if f.reads--; f.reads < 0 {
		return nil, errInterrupted
	}
	return f.Snapshot.Changes(ctx, after, limit)
}

func goesOnWhereverItWasInterrupted(m moving) {
	sessions := m.from.fill()
	for reads := 0; ; reads++ {
		moved, err := m.try(&failing{m.snapshot(), reads})
		m.equal(moved.Left, []error(nil))
		m.equal(m.to.events("asks") == nil, m.to.events("child") == nil, "a session arrives with its children")
		if !errors.Is(err, errInterrupted) {
			check(m, err)
			break
		}
	}
	m.same(sessions...)
	m.sameChanges()
}

func bringsSendersFirst(m moving) {
	m.from.add("s", event.SessionCreated{}, event.TurnQueued{By: "ada"})
	kinds := []string{"user", "key", "ceiling"}
	for _, kind := range kinds {
		_, err := backend.Table[string]{DB: m.from.db.Backend(), Kind: kind}.Upsert(m.Context(), "ada", func(*string) error { return nil })
		check(m, err)
	}
	if _, err := m.try(&failing{m.snapshot(), 0}); !errors.Is(err, errInterrupted) {
		m.Fatalf("the move ended in %v", err)
	}
	for _, kind := range kinds {
		_, err := backend.Table[string]{DB: m.to.db.Backend(), Kind: kind}.Get(m.Context(), "ada")
		m.equal(err, nil, kind)
	}
}

func leavesWhatHasDiverged(m moving) {
	for _, session := range []string{"both", "deleted-here", "deleted-there", "calm"} {
		m.from.add(session, event.SessionCreated{}, said("one"))
	}
	m.from.note("n", "first")
	m.move()
	for _, session := range []string{"both", "deleted-here", "calm"} {
		m.from.add(session, said("there"))
	}
	m.from.fork("fork", "both", 3)
	m.from.remove("deleted-there")
	m.from.add("namesake", event.SessionCreated{Name: "taken"})
	m.from.note("n", "there")
	m.to.add("both", said("here"))
	m.to.add("deleted-there", said("here"))
	m.to.remove("deleted-here")
	m.to.add("other", event.SessionCreated{Name: "taken"})
	m.to.note("n", "here")
	for range 2 {
		m.move("deleted-there: it has diverged: it was deleted in SQLite", "both: it has diverged: it went on in both",
			"deleted-here: it has diverged: it went on in SQLite", "namesake (taken): another session has its name", `note "n": each store has its own`)
	}
	m.same("calm", "fork")
	m.equal(m.to.events("both")[2].Data, said("here"))
	m.equal([]int{len(m.to.events("deleted-here")), len(m.to.events("deleted-there"))}, []int{0, 3})
	note, _ := m.to.notes().Get(m.Context(), "n")
	m.equal(note, "here")
}

func leavesWhatWasDoneHere(m moving) {
	m.from.fill()
	m.move()
	m.to.add("asks", said("here"))
	m.to.remove("early")
	check(m, m.to.notes().Delete(m.Context(), "a\xff"))
	moved := m.move()
	m.equal(moved.Copied, backend.Counts{})
	m.equal(moved.Later, backend.Counts{Sessions: 2, Records: 1})
	m.equal([]int{len(m.to.events("asks")), len(m.to.events("early"))}, []int{4, 0})
}

func findsACopyThatDiffers(m moving) {
	m.from.add("s", event.SessionCreated{}, said("one"))
	m.move()
	check(m, pgtest.Exec(m.url, `UPDATE pawl.events SET data = '{"text":"two"}' WHERE seq = 2`))
	m.move("session s: its events are not the same")
}

func noticesAWriter(m moving) {
	for _, writes := range []bool{false, true} {
		snapshot := m.snapshot()
		if writes {
			m.from.note("n", "late")
		}
		stale, err := snapshot.IsStale(m.Context())
		check(m, err)
		m.equal(stale, writes)
	}
}
