// Package storetest holds an implementation of [store.Store] to its contract.
package storetest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"sync"
	"testing"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/store"
)

// Run runs the suite. For each test it calls newDatabase, which must make an
// empty database and return a function that connects to it. Each connection
// stands for a process of its own, and crash must end it as the death of that
// process would. Connections are cleaned up through t. The tests of [store.Searcher]
// and [store.Meter] are skipped for a store that is not one.
func Run(t *testing.T, newDatabase func(t *testing.T) (connect func() (s store.Store, crash func()))) {
	for name, test := range map[string]func(*suite){
		"EventsComeBackAsWritten":                 eventsComeBackAsWritten,
		"ReadsAreBoundedByCursorAndLimit":         readsAreBounded,
		"AStaleAppendIsAConflict":                 aStaleAppendIsAConflict,
		"RivalAppendsLeaveNoGap":                  rivalAppendsLeaveNoGap,
		"ARefusedBatchLeavesNothing":              aRefusedBatchLeavesNothing,
		"OneProcessHoldsALease":                   oneProcessHoldsALease,
		"AnOldFenceIsRefused":                     anOldFenceIsRefused,
		"ADeadHolderHoldsNothing":                 aDeadHolderHoldsNothing,
		"WatchersHearOfAnyProcess":                watchersHearOfAnyProcess,
		"SessionsAreListedByActivity":             sessionsAreListedByActivity,
		"RequestsAreListedWhileOpen":              requestsAreListedWhileOpen,
		"DeleteRemovesOneSessionEntirely":         deleteRemovesOneSession,
		"AForkSharesAPrefixThatOutlivesItsParent": aForkSharesAPrefix,
		"ASearchTakesItsQueryAsText":              aSearchTakesItsQueryAsText,
		"ASearchFollowsForksAndDeletes":           aSearchFollowsForksAndDeletes,
		"EachModelCallCountsOnce":                 eachModelCallCountsOnce,
		"ALeaseAloneDoesNotMakeASessionShow":      aLeaseAloneIsNoSession,
	} {
		t.Run(name, func(t *testing.T) {
			s := &suite{T: t, connect: newDatabase(t), now: time.Date(2026, 1, 2, 3, 4, 5, 678_901_000, time.UTC)}
			s.a, _ = s.connect()
			s.b, _ = s.connect()
			test(s)
		})
	}
}

type suite struct {
	*testing.T
	connect func() (store.Store, func())
	a, b    store.Store // two processes
	now     time.Time
}

// batch numbers data to follow seq after.
func (s *suite) batch(session string, after int64, data ...event.Data) store.Batch {
	var b store.Batch
	for i, d := range data {
		s.now = s.now.Add(time.Second)
		b.Events = append(b.Events, event.Event{Seq: after + int64(i) + 1, Session: session, Turn: "t1", Time: s.now, Data: d})
	}
	return b
}

// add appends to a session through the first process.
func (s *suite) add(session string, data ...event.Data) {
	s.Helper()
	current, _ := s.a.Session(s.Context(), session)
	s.is(s.a.Append(s.Context(), s.batch(session, current.Seq, data...)), nil)
}

func (s *suite) is(err, want error) {
	s.Helper()
	if !errors.Is(err, want) {
		s.Fatalf("got error %v, want %v", err, want)
	}
}

func (s *suite) equal(got, want any) {
	s.Helper()
	if !reflect.DeepEqual(got, want) {
		s.Fatalf("\n got %+v\nwant %+v", got, want)
	}
}

func (s *suite) read(session string, after int64, limit int) []event.Event {
	s.Helper()
	events, err := s.b.Read(s.Context(), session, after, limit)
	s.is(err, nil)
	return events
}

func (s *suite) session(ref string) store.Session {
	s.Helper()
	found, err := s.b.Session(s.Context(), ref)
	s.is(err, nil)
	return found
}

func (s *suite) list(f store.Filter) (ids []string) {
	s.Helper()
	sessions, err := s.b.Sessions(s.Context(), f)
	s.is(err, nil)
	for _, one := range sessions {
		ids = append(ids, one.ID)
	}
	return ids
}

func (s *suite) acquire(db store.Store) store.Lease {
	s.Helper()
	lease, err := db.Acquire(s.Context(), "s")
	s.is(err, nil)
	return lease
}

func eventsComeBackAsWritten(s *suite) {
	b := s.batch("s", 0,
		event.SessionCreated{Name: "'; DROP TABLE events; --"},
		event.TurnQueued{Prompt: "héron 🦩 \x00 <&>", Files: []event.File{{Type: "image/png", Data: []byte{0, 255}}}},
		event.StepFinished{Parts: []event.Part{{Call: &event.Call{ID: "c", Args: json.RawMessage(`{"z":"a<b","a":1.0}`)}}}},
		event.Unknown{Name: "from.the.future", JSON: json.RawMessage(`{"x":[1]}`)})
	b.Sync = true
	s.is(s.a.Append(s.Context(), b), nil)
	s.equal(s.read("s", 0, 10), b.Events)
}

func readsAreBounded(s *suite) {
	s.add("s", event.SessionCreated{}, event.TurnQueued{}, event.TurnStarted{}, event.StepStarted{})
	s.add("neighbour", event.SessionCreated{})
	all := s.read("s", 0, 99)
	s.equal(len(all), 4)
	s.equal(s.read("s", 1, 2), all[1:3])
	s.equal(len(s.read("s", 4, 99)), 0)
	_, err := s.b.Read(s.Context(), "nothing", 0, 99)
	s.is(err, store.ErrNotFound)
}

func aStaleAppendIsAConflict(s *suite) {
	s.add("s", event.SessionCreated{}, event.TurnQueued{})
	for _, after := range []int64{0, 1, 3} {
		s.is(s.b.Append(s.Context(), s.batch("s", after, event.TurnSteered{})), store.ErrConflict)
	}
	s.is(s.b.Append(s.Context(), s.batch("nothing", 2, event.TurnSteered{})), store.ErrNotFound)
	s.equal(len(s.read("s", 0, 99)), 2)
}

func rivalAppendsLeaveNoGap(s *suite) {
	s.add("s", event.SessionCreated{})
	const each = 15
	var wg sync.WaitGroup
	for writer, db := range []store.Store{s.a, s.a, s.b, s.b} {
		wg.Go(func() {
			for n := 0; n < each; {
				current, err := db.Session(s.Context(), "s")
				if err == nil {
					e := event.Event{Seq: current.Seq + 1, Session: "s", Data: event.TurnSteered{Text: fmt.Sprint(writer, n)}}
					err = db.Append(s.Context(), store.Batch{Events: []event.Event{e}, Sync: true})
				}
				if err == nil {
					n++
				} else if !errors.Is(err, store.ErrConflict) {
					s.Error(err)
					return
				}
			}
		})
	}
	wg.Wait()
	texts := map[event.Data]bool{}
	for i, e := range s.read("s", 1, 999) {
		s.equal(e.Seq, int64(i+2))
		texts[e.Data] = true
	}
	s.equal(len(texts), 4*each)
}

func aRefusedBatchLeavesNothing(s *suite) {
	s.add("s", event.SessionCreated{Name: "mine"})
	twin := s.batch("twin", 0, event.SessionCreated{Name: "mine"}, event.RequestOpened{ID: "r"})
	s.is(s.b.Append(s.Context(), twin), store.ErrNameTaken)
	_, err := s.a.Read(s.Context(), "twin", 0, 9)
	s.is(err, store.ErrNotFound)
	_, err = s.a.Request(s.Context(), "r")
	s.is(err, store.ErrNotFound)
	s.equal(s.session("mine").ID, "s")
}

func oneProcessHoldsALease(s *suite) {
	first := s.acquire(s.a)
	for _, db := range []store.Store{s.a, s.b} {
		_, err := db.Acquire(s.Context(), "s")
		s.is(err, store.ErrHeld)
	}
	first.Release()
	second := s.acquire(s.a)
	s.equal(second.Fence() > first.Fence(), true)
	first.Release()
	_, err := s.b.Acquire(s.Context(), "s")
	s.is(err, store.ErrHeld)
}

func anOldFenceIsRefused(s *suite) {
	s.add("s", event.SessionCreated{}, event.TurnQueued{})
	old := s.acquire(s.a)
	old.Release()
	current := s.acquire(s.b)

	b := s.batch("s", 2, event.TurnStarted{})
	b.Fence = old.Fence()
	s.is(s.a.Append(s.Context(), b), store.ErrFenced)
	b.Fence = current.Fence()
	s.is(s.b.Append(s.Context(), b), nil)
	b.Fence = old.Fence()
	s.is(s.a.Append(s.Context(), b), store.ErrFenced) // not a conflict, which would invite another try
	s.add("s", event.TurnSteered{Text: "an input needs no lease"})
}

func aDeadHolderHoldsNothing(s *suite) {
	s.add("s", event.SessionCreated{}, event.TurnQueued{}, event.TurnStarted{})
	doomed, crash := s.connect()
	s.acquire(doomed)
	s.equal(s.session("s").Status, event.Running)
	crash()
	s.equal(s.session("s").Status, event.Interrupted)
	s.acquire(s.b)
}

func watchersHearOfAnyProcess(s *suite) {
	s.add("s", event.SessionCreated{})
	for _, db := range []store.Store{s.a, s.b} {
		heads, stop := db.Watch("s")
		s.await(heads, s.session("s").Seq)
		s.add("s", event.TurnQueued{})
		s.add("s", event.TurnStarted{})
		s.await(heads, s.session("s").Seq)
		stop()
	}
	heads, stop := s.b.Watch("s")
	defer stop()
	s.is(s.a.Delete(s.Context(), "s"), nil)
	s.await(heads, 0)
}

func (s *suite) await(heads <-chan int64, want int64) {
	s.Helper()
	for giveUp := time.After(30 * time.Second); ; {
		select {
		case head := <-heads:
			if head == want {
				return
			}
		case <-giveUp:
			s.Fatalf("the watcher never heard of head %d", want)
		}
	}
}

func sessionsAreListedByActivity(s *suite) {
	usage := event.Usage{Input: 7, Cost: 0.5}
	s.add("old", event.SessionCreated{Name: "first"}, event.TurnQueued{Prompt: " Fix it.\nNow.", Settings: event.Settings{Dir: "/a"}})
	s.add("new", event.SessionCreated{}, event.TurnQueued{Settings: event.Settings{Dir: "/b"}},
		event.TurnFinished{Status: event.Completed, Usage: usage})
	s.equal(s.list(store.Filter{}), []string{"new", "old"})
	s.add("old", event.StepStarted{})
	s.equal(s.list(store.Filter{}), []string{"old", "new"})
	s.equal(s.list(store.Filter{Limit: 1}), []string{"old"})
	s.equal(s.list(store.Filter{Open: true}), []string{"old"})
	s.equal(s.list(store.Filter{Dir: "/b"}), []string{"new"})
	s.equal(s.session("new").Usage, usage)
	s.equal(s.session("first"), store.Session{
		ID: "old", Name: "first", Title: "Fix it.", Turn: "t1", Status: event.Queued, Settings: event.Settings{Dir: "/a"}, Prompted: s.read("old", 1, 1)[0].Time,
		Seq: 3, Created: s.read("old", 0, 1)[0].Time, Updated: s.now,
	})
}

func requestsAreListedWhileOpen(s *suite) {
	question := event.RequestOpened{ID: "r2", Kind: event.Question, Question: "Which?", Options: []string{"a", "b"}}
	s.add("s", event.SessionCreated{}, event.RequestOpened{ID: "r1"}, question)
	opened := s.now
	s.add("s", event.RequestResolved{ID: "r1", Decision: event.Deny})
	open, err := s.b.Requests(s.Context())
	s.is(err, nil)
	s.equal(open, []store.Request{{RequestOpened: question, Session: "s", Turn: "t1", Opened: opened}})
	denied, err := s.b.Request(s.Context(), "r1")
	s.is(err, nil)
	s.equal(denied.Decision, event.Deny)
}

func deleteRemovesOneSession(s *suite) {
	s.add("kept", event.SessionCreated{}, event.RequestOpened{ID: "r1"})
	s.add("s", event.SessionCreated{Name: "n"}, event.RequestOpened{ID: "r2"})
	s.is(s.b.Delete(s.Context(), "s"), nil)
	s.is(s.b.Delete(s.Context(), "s"), store.ErrNotFound)
	_, err := s.a.Request(s.Context(), "r2")
	s.is(err, store.ErrNotFound)
	s.equal(s.list(store.Filter{}), []string{"kept"})
	s.equal(len(s.read("kept", 0, 9)), 2)
	s.add("heir", event.SessionCreated{Name: "n"})
	s.equal(len(s.read("heir", 0, 9)), 1)
}

func aLeaseAloneIsNoSession(s *suite) {
	lease := s.acquire(s.a)
	_, err := s.b.Session(s.Context(), "s")
	s.is(err, store.ErrNotFound)
	s.equal(len(s.list(store.Filter{})), 0)
	b := s.batch("s", 0, event.SessionCreated{})
	b.Fence = lease.Fence()
	s.is(s.a.Append(s.Context(), b), nil)
	s.equal(s.session("s").Status, event.Idle)
}

func aForkSharesAPrefix(s *suite) {
	say := func(text string) event.Data { return event.TurnSteered{Text: text} }
	fork := func(session, parent string, at int64) error {
		return s.a.Append(s.Context(), s.batch(session, at, event.SessionForked{Parent: parent, Name: "n-" + session}, say(session)))
	}
	said := func(session string, after int64, limit int) (texts string) {
		for i, e := range s.read(session, after, limit) {
			s.equal(fmt.Sprint(e.Session, e.Seq), fmt.Sprint(session, after+int64(i)+1))
			d, _ := e.Data.(event.TurnSteered)
			texts += cmp.Or(d.Text, ".")
		}
		return texts
	}
	s.add("p", event.SessionCreated{}, say("1"), event.RequestOpened{ID: "r"}, say("2"))
	s.is(fork("a", "p", 3), nil)
	s.is(fork("b", "a", 5), nil)
	s.is(fork("c", "b", 2), nil)
	s.is(fork("d", "p", 5), store.ErrConflict)
	s.is(fork("d", "nothing", 1), store.ErrNotFound)
	s.equal(said("b", 2, 4), "..a.")
	s.equal(s.session("n-b").Parent, "a")
	s.equal(s.session("b").Status, event.Idle)

	for _, session := range []string{"p", "a"} {
		s.is(s.a.Delete(s.Context(), session), nil)
		s.equal(said("b", 0, 99), ".1..a.b")
	}
	s.is(s.a.Delete(s.Context(), "b"), nil)
	s.equal(said("c", 0, 99), ".1.c")
	s.equal(s.list(store.Filter{}), []string{"c"})
	open, err := s.b.Requests(s.Context())
	s.is(err, nil)
	s.equal(len(open), 0)
}
