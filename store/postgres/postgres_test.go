package postgres_test

import (
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/pgtest"
	"github.com/pawl-runtime/pawl/store"
	"github.com/pawl-runtime/pawl/store/postgres"
	"github.com/pawl-runtime/pawl/store/storetest"
)

func check(t testing.TB, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, url string) *postgres.Store {
	t.Helper()
	s, err := postgres.Open(t.Context(), url)
	check(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for began := time.Now(); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Since(began) > 30*time.Second {
			t.Fatal("never: " + what)
		}
	}
}

func batch(session string, after, fence int64, data ...event.Data) store.Batch {
	b := store.Batch{Fence: fence}
	for i, d := range data {
		b.Events = append(b.Events, event.Event{Seq: after + int64(i) + 1, Session: session, Turn: "t", Time: time.Now().UTC().Truncate(time.Microsecond), Data: d})
	}
	return b
}

func TestConformance(t *testing.T) {
	server := pgtest.Start(t)
	storetest.Run(t, func(t *testing.T) func() (store.Store, func()) {
		url := server.Database(t)
		return func() (store.Store, func()) {
			wire := pgtest.NewWire(t, url)
			s := open(t, wire.URL)
			return s, func() {
				wire.Cut()
				eventually(t, "its connections end", func() bool {
					return pgtest.Exec(url, "SELECT 1 / (count(*) = 0)::int FROM pg_stat_activity WHERE application_name = '"+s.Name()+"'") == nil
				})
			}
		}
	})
}

func TestProcessesThatStartTogetherMigrateOnce(t *testing.T) {
	url := pgtest.Start(t).Database(t)
	var all sync.WaitGroup
	for range 8 {
		all.Go(func() {
			s, err := postgres.Open(t.Context(), url)
			if err == nil {
				_, err = s.Sessions(t.Context(), store.Filter{})
				err = errors.Join(err, s.Close())
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()

	check(t, pgtest.Exec(url, "DROP SCHEMA pawl CASCADE"))
	check(t, open(t, url).Close())
	check(t, pgtest.Exec(url, "INSERT INTO pawl.goose_db_version (version_id, is_applied) VALUES (99, true)"))
	if _, err := postgres.Open(t.Context(), url); !errors.Is(err, postgres.ErrNewerFormat) {
		t.Errorf("a newer format gives %v", err)
	}
}

func TestErrorsNameTheDatabaseAndNeverItsPassword(t *testing.T) {
	server := pgtest.Start(t)
	for url, want := range map[string]string{
		"postgres://pawl:hunter2@" + server.Addr + "/none?sslmode=disable": `database "none" does not exist`,
		"postgres://pawl:hunter2@" + server.Addr + ":x/":                   "not a PostgreSQL URL",
		"mysql://pawl:hunter2@" + server.Addr:                              "not a PostgreSQL URL",
	} {
		if _, err := postgres.Open(t.Context(), url); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gives %v", url, err)
		}
	}
}

func TestALeaseOutlastsARestartOfTheDatabase(t *testing.T) {
	server := pgtest.Start(t)
	url := server.Database(t)
	holder, rival := open(t, url), open(t, url)
	lease, err := holder.Acquire(t.Context(), "s")
	check(t, err)
	check(t, holder.Append(t.Context(), batch("s", 0, lease.Fence(), event.SessionCreated{})))

	server.Crash()
	appended := make(chan error)
	go func() { appended <- holder.Append(t.Context(), batch("s", 1, lease.Fence(), event.StepStarted{})) }()
	server.Restart()
	if _, err := rival.Acquire(t.Context(), "s"); !errors.Is(err, store.ErrHeld) {
		t.Errorf("a rival gets %v", err)
	}
	check(t, <-appended)
}

func TestAHolderThatIsCutOffGivesUpBeforeAnotherTakesOver(t *testing.T) {
	t.Parallel()
	url := pgtest.Start(t).Database(t)
	wire := pgtest.NewWire(t, url)
	holder, rival := open(t, wire.URL), open(t, url)
	lease, err := holder.Acquire(t.Context(), "s")
	check(t, err)
	check(t, holder.Append(t.Context(), batch("s", 0, lease.Fence(), event.SessionCreated{})))

	thaw := wire.Freeze()
	eventually(t, "the rival has the lease", func() bool { _, err := rival.Acquire(t.Context(), "s"); return err == nil })
	select {
	case <-lease.(store.ExpiringLease).Lost():
	default:
		t.Error("both have the lease")
	}
	thaw()
	if err := holder.Append(t.Context(), batch("s", 1, lease.Fence(), event.StepStarted{})); !errors.Is(err, store.ErrFenced) {
		t.Errorf("a late write gives %v", err)
	}
	_, err = holder.Acquire(t.Context(), "another")
	check(t, err)
}

func TestAHolderWhoseConnectionBrokeKeepsItsLeasesUnlessOneWasTaken(t *testing.T) {
	url := pgtest.Start(t).Database(t)
	holder := open(t, url)
	lease, err := holder.Acquire(t.Context(), "leader")
	check(t, err)
	lost := func() bool {
		select {
		case <-lease.(store.ExpiringLease).Lost():
			return true
		default:
			return false
		}
	}
	holds := func(condition string) bool {
		return pgtest.Exec(url, "SET search_path = pawl; SELECT 1 / ("+condition+")::int") == nil
	}
	breakLine := func() {
		check(t, pgtest.Exec(url, "SELECT pg_terminate_backend(pid, 30000) FROM pg_locks WHERE locktype = 'advisory' AND mode = 'ExclusiveLock'"))
	}

	breakLine()
	for range 2 { // the second heartbeat comes after all that the first does
		check(t, pgtest.Exec(url, "UPDATE pawl.holders SET seen = 'epoch'"))
		eventually(t, "it is back", func() bool { return holds("SELECT seen > 'epoch' FROM holders") })
	}
	if lost() {
		t.Fatal("it gave up a lease that nobody took")
	}

	check(t, pgtest.Exec(url, "UPDATE pawl.logs SET fence = nextval('pawl.fences'), holder = 0")) // as a rival would, in the gap
	breakLine()
	eventually(t, "it gives up", lost)
}

func TestABatchWhoseAnswerIsLostIsAddedOnce(t *testing.T) {
	url := pgtest.Start(t).Database(t)
	wire := pgtest.NewWire(t, url)
	s := open(t, wire.URL)
	all := []event.Data{event.SessionCreated{}, event.TurnQueued{}, event.StepStarted{}, event.StepStarted{}}
	for i, d := range all {
		lost := wire.LoseAnswerTo("COMMIT")
		check(t, s.Append(t.Context(), batch("s", int64(i), 0, d)))
		if !lost() {
			t.Errorf("no answer to %s was lost", d.Type())
		}
	}
	if events, err := s.Read(t.Context(), "s", 0, 9); err != nil || len(events) != len(all) {
		t.Errorf("the log has %v (%v)", events, err)
	}
}

func TestAWatcherHearsOfAnAppendThatSentNoHint(t *testing.T) {
	url := pgtest.Start(t).Database(t)
	s := open(t, url)
	check(t, s.Append(t.Context(), batch("s", 0, 0, event.SessionCreated{})))
	heads, stop := s.Watch("s")
	defer stop()
	<-heads
	check(t, pgtest.Exec(url, "UPDATE pawl.logs SET head = 2"))
	if head := <-heads; head != 2 {
		t.Errorf("the head is %d", head)
	}
	if err := s.Check(t.Context()); err == nil || !strings.Contains(err.Error(), "lacks events") {
		t.Errorf("a check gives %v", err)
	}
}

func TestDeletingASessionAndItsForkAtOnceLeavesNothing(t *testing.T) {
	url := pgtest.Start(t).Database(t)
	s := open(t, url)
	for range 40 {
		check(t, s.Append(t.Context(), batch("parent", 0, 0, event.SessionCreated{})))
		check(t, s.Append(t.Context(), batch("fork", 1, 0, event.SessionForked{Parent: "parent"})))
		deleted := make(chan error)
		go func() { deleted <- s.Delete(t.Context(), "parent") }()
		check(t, errors.Join(s.Delete(t.Context(), "fork"), <-deleted))
	}
	if pgtest.Exec(url, "SELECT 1 / (count(*) = 0)::int FROM pawl.events") != nil {
		t.Error("events are left")
	}
}

func TestListsCanBeRebuiltFromTheLogs(t *testing.T) {
	url := pgtest.Start(t).Database(t)
	s := open(t, url)
	check(t, s.Append(t.Context(), batch("s", 0, 0, event.SessionCreated{Name: "n"}, event.TurnQueued{Prompt: strings.Repeat("w ", 20000) + "heron"}, event.RequestOpened{ID: "r"})))
	check(t, s.Append(t.Context(), batch("bad", 0, 0, event.SessionCreated{})))
	check(t, pgtest.Exec(url, "TRUNCATE pawl.sessions, pawl.requests; UPDATE pawl.events SET data = 'x' WHERE log = 2"))
	if err := s.Reindex(t.Context()); err == nil || !strings.Contains(err.Error(), "session bad") {
		t.Errorf("got %v", err)
	}
	hits, err := s.Search(t.Context(), "w-heron", store.Filter{})
	check(t, err)
	requests, err := s.Requests(t.Context())
	if check(t, err); len(hits) != 1 || hits[0].Name != "n" || len(requests) != 1 {
		t.Errorf("it has %v and %v", hits, requests)
	}
	check(t, s.Delete(t.Context(), "bad"))
}
