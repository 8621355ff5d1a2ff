package storetest

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/store"
)

// optional skips the test unless the store has a further interface.
func optional[T any](s *suite) T {
	it, ok := s.b.(T)
	if !ok {
		s.Skipf("the store is no %T", &it)
	}
	return it
}

func (s *suite) finds(query string, f store.Filter, want string) []store.Hit {
	s.Helper()
	hits, err := optional[store.Searcher](s).Search(s.Context(), query, f)
	s.is(err, nil)
	var ids []string
	for _, hit := range hits {
		ids = append(ids, hit.ID)
	}
	if got := strings.Join(ids, " "); got != want {
		s.Errorf("%q finds %q, want %q", query, got, want)
	}
	return hits
}

func (s *suite) fork(session, parent string, at int64) {
	s.Helper()
	s.is(s.a.Append(s.Context(), s.batch(session, at, event.SessionForked{Parent: parent})), nil)
}

func aSearchTakesItsQueryAsText(s *suite) {
	s.add("a", event.SessionCreated{}, event.TurnQueued{Prompt: "Count the Hérons near src/main.go", Settings: event.Settings{Dir: "/a"}},
		event.StepFinished{Parts: []event.Part{{Reasoning: "unsaid"}, {Text: "青い鷺がいます"}, {Call: &event.Call{Args: json.RawMessage(`{"command":"ls\negret"}`)}}}},
		event.ToolFinished{Text: "42-heron"}, event.TurnSteered{Text: "Цапля"}, event.SessionTitled{Title: "Waders"})
	s.add("b", event.SessionCreated{}, event.TurnQueued{Prompt: "A heron, 42 times"})
	for query, want := range map[string]string{
		"HERON": "b a", "42-heron": "a", "42 heron": "b a", "src/main.go": "a", "main/src": "", "鷺が": "a", "鷺い": "", "egret": "a",
		"цапля": "a", "waders count": "a", "waders times": "", "unsaid": "", "command": "", "he": "", "NEAR": "a", "heron OR crane": "",
		`"heron`: "b a", "-heron*": "b a", "text:heron": "", `* " ( ^`: "", "'; DROP TABLE events; --\x00": "",
	} {
		s.finds(query, store.Filter{}, want)
	}
	s.finds("heron", store.Filter{Limit: 1}, "b")
	for _, hit := range s.finds("heron 42", store.Filter{Dir: "/a"}, "a") {
		s.equal([]any{hit.Event, hit.Snippet, hit.Title}, []any{int64(4), "42-heron", "Waders"})
	}
	s.add("b", event.TurnSteered{Text: "And a \u037a crane."})
	s.finds("crane", store.Filter{}, "b")
}

func aSearchFollowsForksAndDeletes(s *suite) {
	s.add("a", event.SessionCreated{}, event.TurnQueued{Prompt: "shared"}, event.TurnSteered{Text: "later"})
	s.fork("b", "a", 2)
	s.add("b", event.TurnQueued{Prompt: "own"})
	s.fork("c", "b", 4)
	s.finds("shared", store.Filter{}, "c b a")
	s.finds("later", store.Filter{}, "a")
	s.is(s.a.Delete(s.Context(), "a"), nil)
	s.is(s.a.Delete(s.Context(), "b"), nil)
	s.finds("shared own", store.Filter{}, "c")
	s.finds("later", store.Filter{}, "")
	s.is(s.a.Delete(s.Context(), "c"), nil)
	s.add("d", event.SessionCreated{}, event.TurnQueued{Prompt: "fresh"})
	s.finds("shared", store.Filter{}, "")
	s.finds("fresh", store.Filter{}, "d")
}

func eachModelCallCountsOnce(s *suite) {
	spent := func(since, until time.Time) map[string]event.Usage {
		all, err := optional[store.Meter](s).Spending(s.Context(), since, until)
		s.is(err, nil)
		sums := map[string]event.Usage{}
		for _, one := range all {
			sums[one.Session+" "+one.Model] = sums[one.Session+" "+one.Model].Add(one.Usage)
		}
		return sums
	}
	var always time.Time
	u := event.Usage{Input: 1, Output: 2, CacheRead: 3, CacheWrite: 4, Reasoning: 1, Cost: 0.5}
	unpriced := event.Usage{Input: 7, Unpriced: true}
	step := event.StepFinished{Model: "m", Usage: u}
	s.add("a", event.SessionCreated{}, event.StepFailed{Model: "m", Usage: u}, step, event.UsageSpent{Model: "n", Usage: unpriced},
		event.ChildStopped{Spent: event.Spent{Usage: u}}, event.TurnFinished{Status: event.Completed, Usage: u})
	s.equal(spent(always, always), map[string]event.Usage{"a m": u.Add(u), "a n": unpriced})

	s.fork("fork", "a", 6)
	s.add("fork", step)
	forked := s.now
	s.add("copy", event.SessionCreated{Imported: 2}, step, event.SessionImported{}, step)
	s.equal(spent(forked, always), map[string]event.Usage{"fork m": u, "copy m": u})
	s.equal(spent(always, forked), map[string]event.Usage{"a m": u.Add(u), "a n": unpriced})
	s.is(s.a.Delete(s.Context(), "a"), nil)
	s.equal(spent(always, always), map[string]event.Usage{"fork m": u, "copy m": u})
}
