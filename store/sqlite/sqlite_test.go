package sqlite_test

import (
	"bytes"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/store"
	"github.com/pawl-runtime/pawl/store/sqlite"
	"github.com/pawl-runtime/pawl/store/storetest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, path string) *sqlite.Store {
	t.Helper()
	s, err := sqlite.Open(t.Context(), path)
	check(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func add(t testing.TB, s store.Store, session string, after int64, data ...event.Data) {
	t.Helper()
	var b store.Batch
	for i, d := range data {
		b.Events = append(b.Events, event.Event{Seq: after + int64(i) + 1, Session: session, Turn: "t", Time: time.Now().UTC().Truncate(time.Microsecond), Data: d})
	}
	check(t, s.Append(t.Context(), b))
}

func tamper(t *testing.T, path, statement string) {
	t.Helper()
	db, err := sql.Open("sqlite", path)
	check(t, err)
	defer db.Close()
	_, err = db.Exec(statement)
	check(t, err)
}

func TestConformance(t *testing.T) {
	storetest.Run(t, func(t *testing.T) func() (store.Store, func()) {
		path := filepath.Join(t.TempDir(), "odd ?#% name", "pawl.db")
		return func() (store.Store, func()) {
			s := open(t, path)
			return s, func() { _ = s.Close() }
		}
	})
}

func TestAFileThatCannotBeUsedIsRefusedUntouched(t *testing.T) {
	for want, prepare := range map[string]func(t *testing.T, path string){
		"newer Pawl": func(t *testing.T, path string) {
			check(t, open(t, path).Close())
			tamper(t, path, "PRAGMA user_version = 9999")
		},
		"another program": func(t *testing.T, path string) { tamper(t, path, "CREATE TABLE recipes (name)") },
		"not a database": func(t *testing.T, path string) {
			check(t, os.WriteFile(path, bytes.Repeat([]byte("junk"), 999), 0o600))
		},
	} {
		t.Run(want, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "pawl.db")
			prepare(t, path)
			before, _ := os.ReadFile(path)
			_, err := sqlite.Open(t.Context(), path)
			if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "pawl.db") {
				t.Errorf("got %v, want an error that names the file and says %q", err, want)
			}
			if errors.Is(err, sqlite.ErrNewerFormat) != (want == "newer Pawl") {
				t.Errorf("errors.Is is wrong about %v", err)
			}
			if after, _ := os.ReadFile(path); !bytes.Equal(before, after) {
				t.Error("the file changed")
			}
		})
	}
}

func TestManyFirstOpensShareOnePrivateFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "home", "pawl.db")
	var wg sync.WaitGroup
	for range 12 {
		wg.Go(func() {
			s, err := sqlite.Open(t.Context(), path)
			if err != nil {
				t.Error(err)
				return
			}
			_ = s.Close()
		})
	}
	wg.Wait()
	info, err := os.Stat(path)
	check(t, err)
	if info.Mode().Perm() != 0o600 {
		t.Errorf("the file's mode is %v", info.Mode())
	}
}

func TestListsCanBeRebuiltFromTheLog(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pawl.db")
	s := open(t, path)
	add(t, s, "a", 0, event.SessionCreated{Name: "n"}, event.TurnQueued{Prompt: "One."}, event.TurnStarted{})
	add(t, s, "a", 3, event.RequestOpened{ID: "r1"}, event.RequestResolved{ID: "r1", Decision: event.Approve})
	add(t, s, "a", 5, event.RequestOpened{ID: "r2"}, event.TurnWaiting{})
	add(t, s, "b", 0, event.SessionCreated{}, event.TurnQueued{Prompt: "Two."})
	for seq := int64(2); seq < 600; seq++ {
		add(t, s, "b", seq, event.StepStarted{})
	}
	add(t, s, "b", 600, event.UsageSpent{Usage: event.Usage{Output: 3}}, event.TurnFinished{Status: event.Completed, Usage: event.Usage{Output: 3}})
	add(t, s, "fork", 6, event.SessionForked{Parent: "a"})
	lists := func() []any {
		sessions, err := s.Sessions(t.Context(), store.Filter{})
		check(t, err)
		requests, err := s.Requests(t.Context())
		check(t, err)
		hits, err := s.Search(t.Context(), "one", store.Filter{})
		check(t, err)
		spending, err := s.Spending(t.Context(), time.Time{}, time.Time{})
		check(t, err)
		return []any{sessions, requests, hits, spending}
	}

	before := lists()
	tamper(t, path, "DELETE FROM sessions; DELETE FROM requests; DELETE FROM spending; DELETE FROM words")
	if reflect.DeepEqual(lists(), before) {
		t.Fatal("the lists survived being dropped")
	}
	check(t, s.Reindex(t.Context()))
	if after := lists(); !reflect.DeepEqual(after, before) {
		t.Errorf("\n got %+v\nwant %+v", after, before)
	}
}

func TestADamagedSessionDoesNotHideTheOthers(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pawl.db")
	s := open(t, path)
	add(t, s, "bad", 0, event.SessionCreated{}, event.RequestOpened{ID: "r1"})
	tamper(t, path, "UPDATE events SET data = '{oops'; UPDATE sessions SET summary = ''")
	add(t, s, "good", 0, event.SessionCreated{}, event.RequestOpened{ID: "r2"})

	if _, err := s.Read(t.Context(), "bad", 0, 9); err == nil || !strings.Contains(err.Error(), "event 1 of session bad") {
		t.Errorf("reading it gave %v", err)
	}
	if err := s.Reindex(t.Context()); err == nil || !strings.Contains(err.Error(), "session bad") {
		t.Errorf("reindexing gave %v", err)
	}
	if list, err := s.Sessions(t.Context(), store.Filter{}); err != nil || len(list) != 2 {
		t.Errorf("sessions: %v, %v", list, err)
	}
	if list, err := s.Requests(t.Context()); err != nil || len(list) != 1 {
		t.Errorf("requests: %v, %v", list, err)
	}
	add(t, s, "good", 2, event.TurnSteered{Text: "heron"})
	if hits, err := s.Search(t.Context(), "heron", store.Filter{}); err != nil || len(hits) != 1 {
		t.Errorf("search: %v, %v", hits, err)
	}
	check(t, s.Delete(t.Context(), "bad"))
}

func TestADeletedSessionLeavesNoTraceInTheFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pawl.db")
	s := open(t, path)
	add(t, s, "s", 0, event.SessionCreated{}, event.TurnQueued{Prompt: strings.Repeat("private ", 9999)})
	add(t, s, "early", 1, event.SessionForked{Parent: "s"})
	add(t, s, "late", 2, event.SessionForked{Parent: "s"})
	if hits, err := s.Search(t.Context(), "private", store.Filter{}); err != nil || len(hits) != 2 {
		t.Fatalf("got %v, %v", hits, err)
	}
	check(t, s.Delete(t.Context(), "s"))
	check(t, s.Delete(t.Context(), "late"))
	check(t, s.Close())
	if file, _ := os.ReadFile(path); bytes.Contains(file, []byte("private")) {
		t.Error("the prompt is still in the file")
	}
}

func TestAStoreInMemoryTouchesNoDisk(t *testing.T) {
	t.Chdir(t.TempDir())
	s := open(t, sqlite.Memory)
	_, err := s.Acquire(t.Context(), "s")
	check(t, err)
	add(t, s, "s", 0, event.SessionCreated{}, event.TurnQueued{}, event.TurnStarted{})
	if got, err := s.Session(t.Context(), "s"); err != nil || got.Status != event.Running {
		t.Errorf("got %+v, %v", got, err)
	}
	if files, _ := os.ReadDir("."); len(files) > 0 {
		t.Errorf("it made %v", files)
	}
}

func BenchmarkAppend(b *testing.B) {
	s := open(b, filepath.Join(b.TempDir(), "pawl.db"))
	add(b, s, "s", 0, event.SessionCreated{})
	result := event.ToolFinished{Call: "call_1", Name: "read", Text: strings.Repeat("a line of text\n", 25)}
	for seq := int64(1); b.Loop(); seq += 2 {
		add(b, s, "s", seq, result, event.StepStarted{Model: "local/m"})
	}
}

func TestAFileOfAnEarlierFormatOpensWholeAndIsSearchedAndCounted(t *testing.T) {
	for format := 1; format <= 3; format++ {
		path := filepath.Join(t.TempDir(), "pawl.db")
		tamper(t, path, `PRAGMA journal_mode = WAL;
			CREATE TABLE goose_db_version (id INTEGER PRIMARY KEY AUTOINCREMENT, version_id INTEGER, is_applied INTEGER, tstamp TIMESTAMP DEFAULT (datetime('now')));
			INSERT INTO goose_db_version (version_id, is_applied) VALUES (0, 1)`)
		for i, name := range []string{"0001_log.sql", "0002_forks.sql", "0003_readings.sql"}[:format] {
			migration, err := os.ReadFile("migrations/" + name)
			check(t, err)
			tamper(t, path, fmt.Sprintf("%s INSERT INTO goose_db_version (version_id, is_applied) VALUES (%d, 1)", migration, i+1))
		}
		tamper(t, path, `INSERT INTO logs (id, session, head) VALUES (1, 's', 2);
			INSERT INTO events VALUES (1 << 32 | 1, 'session.created', '', 0, '{"name":"old"}'),
				(1 << 32 | 2, 'step.finished', 't', 0, '{"model":"m","parts":[{"text":"A heron."}],"usage":{"input_tokens":5}}');
			INSERT INTO sessions VALUES (1, 'old', 0, '', '{"name":"old"}')`)
		s := open(t, path)
		old, err := s.Session(t.Context(), "old")
		check(t, err)
		if page, _, err := s.Backend().Page(t.Context(), backend.Query{Scope: backend.Scope{All: true}, Source: "cli", Limit: 9}); err != nil || len(page) != 1 {
			t.Errorf("format %d: listed %v, %v", format, page, err)
		}
		add(t, s, "fork", 1, event.SessionForked{Parent: old.ID})
		if events, err := s.Read(t.Context(), "fork", 0, 9); err != nil || events[0].Data != (event.SessionCreated{Name: "old"}) {
			t.Errorf("format %d: got %v, %v", format, events, err)
		}
		if hits, err := s.Search(t.Context(), "heron", store.Filter{}); err != nil || len(hits) != 1 {
			t.Errorf("format %d: found %v, %v", format, hits, err)
		}
		if spent, err := s.Spending(t.Context(), time.Time{}, time.Time{}); err != nil || len(spent) != 1 || spent[0].Usage.Input != 5 {
			t.Errorf("format %d: counted %v, %v", format, spent, err)
		}
	}
}

func TestAnAppendNeverLandsInTheLogThatTookADeletedOnesPlace(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pawl.db")
	one, other := open(t, path), open(t, path)
	add(t, one, "old", 0, event.SessionCreated{})
	check(t, other.Delete(t.Context(), "old"))
	add(t, other, "new", 0, event.SessionCreated{})
	err := one.Append(t.Context(), store.Batch{Events: []event.Event{{Seq: 2, Session: "old", Data: event.StepStarted{}}}})
	if !errors.Is(err, store.ErrNotFound) {
		t.Errorf("got %v", err)
	}
}
