package conversation_test

import (
	"fmt"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/plain"
	"github.com/pawl-runtime/pawl/internal/tui/conversation"
	"github.com/pawl-runtime/pawl/internal/tui/look"
)

var epoch = time.Unix(1e9, 0)

// A screen is a view with a clock and a scrollback.
type screen struct {
	*conversation.View
	t    *testing.T
	seq  int64
	now  time.Time
	back []string
}

func newScreen(t *testing.T) *screen {
	return &screen{View: conversation.New(look.Theme{}, 60), t: t, now: epoch}
}

func (s *screen) add(all ...event.Data) *screen {
	for _, d := range all {
		s.seq++
		s.Add(event.Event{Seq: s.seq, Time: s.now, Data: d})
		s.back = append(s.back, s.Flush()...)
	}
	return s
}

func bare(lines []string) string {
	lines = slices.Clone(lines)
	for i, line := range lines {
		lines[i] = strings.TrimRight(ansi.Strip(line), " ")
	}
	return strings.TrimPrefix(strings.Join(lines, "\n"), "\n")
}

func same(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

// shows checks what has reached the scrollback since it was last called, and what is live.
func (s *screen) shows(final, live string) {
	s.t.Helper()
	same(s.t, bare(append(s.back, s.Flush()...)), final)
	same(s.t, bare(s.Live(s.now, 20)), live)
	s.back = nil
}

func (s *screen) does(want string) {
	s.t.Helper()
	text, retrying := s.Activity(s.now)
	if same(s.t, text, want); retrying != strings.HasPrefix(want, "Retrying") {
		s.t.Errorf("%q: retrying is %v", text, retrying)
	}
}

func says(text string) event.Data { return event.StepFinished{Parts: []event.Part{{Text: text}}} }

// step is a step that thinks and then makes one call, up to that call's start.
func step(id, name, subject string) []event.Data {
	call := &event.Call{ID: id, Name: name, Args: fmt.Appendf(nil, `{"what":%q}`, subject)}
	return []event.Data{
		event.StepStarted{}, event.StepFinished{Parts: []event.Part{{Reasoning: "**Plan**\nin detail"}, {Text: "\n"}, {Call: call}}},
		event.ToolStarted{Call: id, Name: name, Subject: subject},
	}
}

func ran(name, subject string, result event.ToolFinished) []event.Data {
	result.Call, result.Name = "c", name
	return append(step("c", name, subject), result)
}

func TestAReplyLooksTheSameHoweverItArrives(t *testing.T) {
	const reasoning, text = "First this.\nThen that.", "\nOne **two**\n\n- three\n- four"
	finished := event.StepFinished{Parts: []event.Part{{Reasoning: reasoning}, {Text: text}}}
	for name, events := range map[string][]event.Data{
		"stored":   {event.StepStarted{}},
		"streamed": {event.StepStarted{}, event.ReasoningDelta{Text: reasoning}, event.TextDelta{Text: text[:9]}, event.TextDelta{Text: text[9:]}},
		"cut":      {event.StepStarted{}, event.ReasoningDelta{Text: reasoning}, event.TextDelta{Text: text[:15]}},
		"joined":   {event.TextDelta{Text: text[9:]}},
		"thinking": {event.ReasoningDelta{Text: "that."}, event.TextDelta{Text: text}},
	} {
		t.Run(name, func(t *testing.T) {
			newScreen(t).add(events...).add(finished).shows("∴ First this.\n\nOne two\n\n• three\n• four", "")
		})
	}
}

func TestFinishedLinesLeaveTheLivePartAtOnce(t *testing.T) {
	s := newScreen(t).add(event.StepStarted{}, event.ReasoningDelta{Text: "one\ntwo"})
	s.shows("", "∴ two")
	s.does("Thinking")
	s.add(event.TextDelta{Text: "first\nsec"}, event.ModeChanged{Mode: "plan"}).shows("∴ one\n\nfirst", "sec\n\n· The mode is now plan")
	s.add(says("first\nsecond")).shows("second\n\n· The mode is now plan", "")
}

func TestAReplyThatDiffersFromItsFragmentsIsShownInFull(t *testing.T) {
	newScreen(t).add(event.StepStarted{}, event.TextDelta{Text: "a c\n"}, says("a b c")).
		shows("a c\n\n· The reply above was not exact; this is all of it\n\na b c", "")
}

func TestARetryVoidsFragmentsAndCountsDown(t *testing.T) {
	failed := event.StepFailed{Model: "m", Error: "busy", Remedy: event.Retry, RetryAt: epoch.Add(11500 * time.Millisecond)}
	s := newScreen(t).add(event.StepStarted{}, event.TextDelta{Text: "half"}, failed, event.StepStarted{}, failed)
	s.shows("half\n\n! The unfinished reply above was discarded\n! m failed: busy. Trying again", "")
	s.does("Retrying in 12s")
	s.add(event.TurnHurried{}, event.ContextCompacting{}).does("Summarising")
	s.add(event.TurnPaused{Message: "no credit"}).does("")
}

func TestSteeringShowsWhenItIsDelivered(t *testing.T) {
	s := newScreen(t).add(event.TurnSteered{Text: "no"}, event.TurnSteered{Text: "yes"}, event.PromptHeld{Text: "later"}, event.MessageRecalled{Seq: 1})
	s.shows("", "")
	s.add(event.StepStarted{}, event.TurnSteered{Text: "late"}, event.TurnQueued{Prompt: "next"}).shows("› yes\n\n› late\n\n› next", "")
}

func TestALongPromptIsFolded(t *testing.T) {
	newScreen(t).add(event.TurnQueued{Prompt: strings.Repeat("a\n", 100)}).shows("› a\n"+strings.Repeat("  a\n", 8)+"  … 91 more lines (ctrl+o)", "")
}

func TestAPersonsCommandShowsWithItsOutput(t *testing.T) {
	newScreen(t).add(event.SessionTold{Text: "[The user ran this.]\n$ ls\na\n"}).shows("$ ls\n  │ a", "")
}

func TestACommandIsLiveUntilItEnds(t *testing.T) {
	s := newScreen(t).add(event.TurnQueued{Prompt: "go"}).add(step("c", "bash", "make")...).add(event.ToolProgress{Call: "c", Text: "1\n2\n3\n4\n5%\r\x1b[1m99%"})
	s.now = s.now.Add(75 * time.Second)
	s.shows("› go\n\n∴ Plan", "● bash make · 1m 15s\n  │ 2\n  │ 3\n  │ 4\n  │ 99%")
	s.does("Running bash")
	s.add(event.ToolFinished{Call: "c", Name: "bash", Text: "boom\n[exit code 2]", Failed: true},
		event.TurnFinished{Status: event.Completed, Usage: event.Usage{Input: 10, Output: 2, Cost: 0.5}})
	s.shows("✗ bash make · exit 2 · 1m 15s\n  │ boom\n\nDone in 1m 15s · 10 in, 2 out, $0.5000", "")
}

func TestCallsSayHowTheyEnded(t *testing.T) {
	for _, c := range []struct {
		name   string
		result event.ToolFinished
		want   string
	}{
		{"bash", event.ToolFinished{Text: "1\n2\n3\n4\n5\n6\n[exit code 0]"}, "✓ bash x\n  │ … 2 earlier lines (ctrl+o)\n  │ 3\n  │ 4\n  │ 5\n  │ 6"},
		{"bash", event.ToolFinished{Text: "[still running as job 7; use it]\n\n[Warning: again]"}, "✓ bash x · running as job 7"},
		{"bash", event.ToolFinished{Failed: true, Lost: true}, "? bash x · outcome unknown"},
		{"bash", event.ToolFinished{Text: "Denied, and not run: A rule.", Failed: true, DeniedBy: "rule"}, "⊘ bash x · denied\n  A rule."},
		{"read", event.ToolFinished{Text: "no such file", Failed: true}, "✗ read x\n  no such file"},
		{"grep", event.ToolFinished{Text: "[No matches.]"}, "✓ grep x · no matches"},
		{"edit", event.ToolFinished{Diff: "--- a/x\n+++ b/x\n@@ -9,2 +9,2 @@\n a\n-b\n+c\n"}, "✓ edit x · +1 -1\n   9   a\n  10 - b\n  10 + c"},
		{"tasks", event.ToolFinished{Text: "[x] a\n[>] b\n[ ] c"}, "✓ tasks · 1 of 3 done\n  ✓ a\n  ● b\n  ○ c"},
	} {
		newScreen(t).add(ran(c.name, "x", c.result)...).add(event.TurnWaiting{}).shows("∴ Plan\n"+c.want, "")
	}
}

func TestReadsAndSearchesAreGroupedAcrossSteps(t *testing.T) {
	s := newScreen(t).add(ran("read", "a.go", event.ToolFinished{Text: "1\ta"})...).
		add(ran("grep", "TODO", event.ToolFinished{Text: "a:1:x\nb:2:y"})...).add(ran("read", "b.go", event.ToolFinished{})...)
	const group = "✓ explored · 2 files · 1 search\n  read a.go, b.go\n  grep TODO · 2 matches"
	s.shows("∴ Plan", group)
	s.add(step("d", "bash", "make")...).shows(group+"\n\n∴ Plan", "● bash make")
}

func TestAChildShowsUnderItsCall(t *testing.T) {
	s := newScreen(t).add(step("c", "agent", "look")...).add(event.ChildStarted{Call: "c", Session: "k", Prompt: "look"},
		event.ChildAwaited{Call: "c", Session: "k"}, event.ToolProgress{Call: "c", Text: "k: grep x\n"})
	s.now = s.now.Add(5 * time.Second)
	s.shows("∴ Plan", "● agent look · 5s\n  └ grep x")
	s.does("Waiting for 1 child")
	s.add(event.ChildStopped{Session: "k", Status: event.Completed, Spent: event.Spent{Calls: 3}},
		event.ToolStarted{Call: "c", Name: "agent", Subject: "look"}, event.ToolFinished{Call: "c", Name: "agent"}).shows("✓ agent look · 3 calls · 5s", "")
}

func TestAChildInTheBackgroundHasALineOfItsOwn(t *testing.T) {
	s := newScreen(t).add(step("c", "agent", "look")...).add(event.ChildStarted{Call: "c", Session: "k", Prompt: "look"},
		event.ToolFinished{Call: "c", Name: "agent"}, event.ToolProgress{Call: "c", Text: "k: grep x\n"})
	s.shows("∴ Plan\n✓ agent look · in the background", "● child look\n  └ grep x")
	s.add(event.ChildStopped{Session: "k", Status: event.Failed, Reason: "no model"}).shows("✗ child look · failed\n  no model", "")
}

func TestADecidedRequestIsOneLine(t *testing.T) {
	s := newScreen(t).add(step("c", "ask", "Which?")...).add(event.RequestOpened{ID: "r", Kind: event.Question, Call: "c", Question: "Which?"})
	s.shows("∴ Plan", "")
	s.add(event.RequestResolved{ID: "r", Decision: event.Answer, Text: "red"}, event.ToolStarted{Call: "c", Name: "ask"}, event.ToolFinished{Call: "c", Name: "ask"})
	s.add(step("d", "bash", "rm x")[:2]...).add(event.RequestOpened{ID: "s", Call: "d", Tool: "bash", Subject: "rm x"},
		event.RequestResolved{ID: "s", Decision: event.Deny, Text: "keep it"}, event.ToolFinished{Call: "d", Name: "bash", Failed: true})
	s.shows("· Answered Which? → red\n∴ Plan\n⊘ Denied bash rm x → keep it", "")
}

func TestAnAbandonedCallIsReportedAgainByWhoeverResumes(t *testing.T) {
	s := newScreen(t).add(step("c", "bash", "make")...)
	s.Abandon()
	s.Abandon()
	s.shows("∴ Plan\n? bash make · interrupted", "")
	s.does("")
	s.add(event.TurnResumed{From: event.Interrupted}).shows("! Recovered after an interruption", "● bash make")
}

func TestEveryCallStaysInSightWhenRowsAreFew(t *testing.T) {
	s := newScreen(t)
	for _, id := range []string{"a", "b"} {
		s.add(event.ToolStarted{Call: id, Name: "bash", Subject: id}, event.ToolProgress{Call: id, Text: "1\n2\n3\n"})
	}
	same(t, bare(s.Live(epoch, 3)), "● bash a\n● bash b")
}

func TestADiffHidesNothing(t *testing.T) {
	const diff = "diff --git a/a b/a\nindex 1..2\n--- a/a\n+++ b/a\n@@ -1,2 +1,2 @@\n--- x\n+++ y\n z\n@@ -20 +20,0 @@\n-abcdefghijklmnopqrstuvwxyz\n" +
		"--- /dev/null\n+++ b/b\n[The file is binary.]\n"
	same(t, bare(conversation.Diff(look.Theme{}, diff, 24)),
		"a\n 1 - -- x\n 1 + ++ y\n 2   z\n ⋮\n20 - abcdefghijklmnopqrs\n   - tuvwxyz\n\nb (new)\n[The file is binary.]")
}

func TestALongDiffIsCutUnderItsCall(t *testing.T) {
	s := newScreen(t).add(ran("write", "x", event.ToolFinished{Diff: "--- /dev/null\n+++ b/x\n@@ -0,0 +1,99 @@\n" + strings.Repeat("+a\n", 99)})...)
	if got := bare(s.back); !strings.HasSuffix(got, "29 + a\n  … 70 more lines (ctrl+o)") {
		t.Error(got)
	}
}

func TestAViewForgetsWhatItHasFlushed(t *testing.T) {
	s := newScreen(t)
	heap := func() int64 {
		var m runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&m)
		return int64(m.HeapAlloc)
	}
	before := heap()
	for i := range 5000 {
		s.add(ran([]string{"read", "bash"}[i/2500], "x", event.ToolFinished{Text: strings.Repeat("x", 2000)})...).back = nil
	}
	s.add(step("c", "bash", "yes")...)
	for range 5000 {
		s.add(event.ToolProgress{Call: "c", Text: strings.Repeat("y\n", 1000)})
	}
	if grown := heap() - before; grown > 1<<20 {
		t.Errorf("the heap grew by %d bytes", grown)
	}
	runtime.KeepAlive(s)
}

// everything returns events of every kind, with text wherever there can be some.
func everything(text string) []event.Data {
	diff := "--- " + text + "\n+++ " + text + ".go\n@@ -1 +1 @@\n-" + text + "\n+" + text
	return []event.Data{
		event.TurnQueued{Prompt: text, Files: []event.File{{Name: text, Type: text}}}, event.TurnSteered{Text: text}, event.SessionTold{Text: "$ " + text},
		event.StepStarted{Model: text}, event.ReasoningDelta{Text: text}, event.TextDelta{Text: text},
		event.StepFailed{Model: text, Error: text, Remedy: event.FallBack},
		event.StepFinished{Warning: text, Parts: []event.Part{{Reasoning: text}, {Text: text}, {Call: &event.Call{ID: "c", Name: text, Args: []byte(text)}}}},
		event.ToolScreened{Call: "c", Name: text}, event.ToolStarted{Call: "c", Name: text, Subject: text, NoCheckpoint: text}, event.ToolProgress{Call: "c", Text: text},
		event.ChildStarted{Call: "c", Session: "k", Prompt: text}, event.ChildStarted{Call: "c", Session: "l"}, event.ChildAwaited{Call: "c", Session: "k"},
		event.RequestOpened{ID: "r", Call: "c", Tool: text, Subject: text}, event.RequestResolved{ID: "r", Decision: event.Deny, Text: text},
		event.ToolFinished{Call: "c", Name: text, Text: text}, event.ChildStopped{Session: "k", Status: event.Status(text), Reason: text, Text: text},
		event.ToolFinished{Name: "bash", Text: text + "\n[exit code " + text + "]"}, event.ToolFinished{Name: "tasks", Text: "[x] " + text},
		event.ToolFinished{Name: "read", Subject: text}, event.ToolFinished{Name: "grep", Subject: text, Files: []event.File{{Type: text}}},
		event.ToolFinished{Diff: diff}, event.ToolFinished{Diff: text}, event.ToolFinished{Failed: true, Text: text},
		event.TurnChecked{By: text, Text: &text, Feedback: text}, event.ContextCompacted{Summary: text}, event.SessionRewound{Paths: []string{text}},
		event.TurnResumed{}, event.TurnPaused{Message: text}, event.SessionForked{Parent: text}, event.TurnFinished{Status: event.Failed, Error: text},
	}
}

var painting = regexp.MustCompile("\x1b\\[[0-9;]+m")

func FuzzEveryLineIsSafeAndFits(f *testing.F) {
	inOrder := make([]byte, len(everything("")))
	for i := range inOrder {
		inOrder[i] = byte(i)
	}
	for _, width := range []uint8{0, 1, 4, 19, 59, 128 + 59} {
		f.Add("\x1b[5m\x1b]0;x\a\u009b\r\t日本語 👩‍👩‍👧 1\ufe0f\u20e3 e\u0301\xff\n"+strings.Repeat("長い word ", 20), width, inOrder)
	}
	f.Fuzz(func(t *testing.T, text string, size uint8, order []byte) { checkLines(t, text, size, order) })
}

func TestEventsInAnyOrderGiveSafeLinesThatFit(t *testing.T) {
	pieces := rapid.SampledFrom([]string{
		"\n", "\r", " ", "\t", "w", "**", "`", "```", "|", "[", "]", "@@ -1 +1 @@", "--- ", "+", "日本", "👩‍👩‍👧", "❤", "\ufe0f", "\u0301", "\u0600", "\x1b[5m", "\xe2",
	})
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(pieces, 0, 30).Draw(t, "text"), "")
		checkLines(t, text, rapid.Uint8().Draw(t, "size"), rapid.SliceOfN(rapid.Byte(), 10, 40).Draw(t, "order"))
	})
}

// checkLines shows some of everything, and presses keys in between.
func checkLines(t interface{ Fatalf(string, ...any) }, text string, size uint8, order []byte) {
	keys := strings.Fields("p enter up a pgup tab / w enter n home shift+tab enter down pgdown esc end")
	theme, width, all := look.Theme{Plain: size > 127, Light: size%2 == 0}, int(size%128)+1, everything(text)
	v, p := conversation.New(theme, width), conversation.NewPager(theme, text)
	lines := conversation.Diff(theme, text, width)
	for i, n := range order[:min(len(order), 64)] {
		e := event.Event{Time: epoch, Data: all[int(n)%len(all)]}
		v.Add(e)
		p.Add(e)
		p.Key(keys[(i+int(n)/len(all))%len(keys)])
		live, paged := v.Live(epoch, i), p.View(epoch, width, i)
		if len(live) > i || len(paged) != i {
			t.Fatalf("%d live and %d paged lines in %d rows", len(live), len(paged), i)
		}
		activity, _ := v.Activity(epoch)
		lines = slices.Concat(lines, v.Flush(), live, paged, []string{look.Within(activity, width)})
	}
	for _, line := range lines {
		rest := painting.ReplaceAllString(line, "")
		if look.Width(line) > width || plain.Visible(rest) != rest || strings.ContainsAny(rest, "\n\t") || strings.Contains(line, "\x1b[5m") {
			t.Fatalf("%q is no line of %d cells", line, width)
		}
	}
}
