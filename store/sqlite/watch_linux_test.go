package sqlite_test

import (
	"bytes"
	"database/sql"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/pawl-runtime/pawl/event"
)

// asleep reports whether a poller is blocked on its alarm.
func asleep() bool {
	stacks := make([]byte, 1<<20)
	for stack := range bytes.SplitSeq(stacks[:runtime.Stack(stacks, true)], []byte("\n\n")) {
		if bytes.Contains(stack, []byte("[IO wait")) && bytes.Contains(stack, []byte("(*Store).sleep")) {
			return true
		}
	}
	return false
}

func becomes(within time.Duration, condition func() bool) bool {
	for end := time.Now().Add(within); !condition(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(end) {
			return false
		}
	}
	return true
}

func TestAnIdleWatcherSleepsUntilAnotherConnectionCommits(t *testing.T) {
	path := filepath.Join(t.TempDir(), "db")
	reader, writer := open(t, path), open(t, path)
	reader.SleepWhenIdle()
	heads, stop := reader.Watch("s")
	defer stop()
	<-heads
	if !becomes(20*time.Second, asleep) {
		t.Fatal("it goes on polling")
	}
	add(t, writer, "s", 0, event.TurnStarted{})
	select {
	case <-heads:
	case <-time.After(time.Second):
		t.Fatal("the commit was missed")
	}
	if !becomes(20*time.Second, asleep) {
		t.Fatal("it does not sleep again")
	}
	check(t, reader.Close())
}

func TestAWatcherStaysAwakeWhileACommitMayBeUnderWay(t *testing.T) {
	path := filepath.Join(t.TempDir(), "db")
	s := open(t, path)
	db, err := sql.Open("sqlite", path+"?_txlock=immediate")
	check(t, err)
	defer db.Close()
	tx, err := db.BeginTx(t.Context(), nil)
	check(t, err)
	s.SleepWhenIdle()
	_, stop := s.Watch("s")
	defer stop()
	if becomes(2500*time.Millisecond, asleep) {
		t.Fatal("it sleeps")
	}
	// Its own writes must still wait for the lock, not fail.
	time.AfterFunc(100*time.Millisecond, func() { _ = tx.Rollback() })
	add(t, s, "s", 0, event.TurnStarted{})
}
