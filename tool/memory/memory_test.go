package memory_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/hook"
	"github.com/pawl-runtime/pawl/model"
	"github.com/pawl-runtime/pawl/model/modeltest"
	"github.com/pawl-runtime/pawl/tool/memory"
)

func scratch(t testing.TB) memory.Memory {
	return memory.Memory{{Name: "project", Dir: t.TempDir()}}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestANameIsNeverAPathAndANoteIsBounded(t *testing.T) {
	m := scratch(t)
	for _, n := range []memory.Note{
		{ID: "project/../x", Text: "a"}, {ID: "../x", Text: "a"}, {ID: "/x", Text: "a"}, {ID: "..", Text: "a"}, {Text: "a"},
		{ID: strings.Repeat("x", 65), Text: "a"}, {ID: "x"}, {ID: "x", Text: "a", Type: "poem"}, {ID: "x", Text: strings.Repeat("a", 8001)},
	} {
		if _, err := m.Save(n); !errors.Is(err, memory.ErrInvalid) {
			t.Errorf("%.80v gave %v", n, err)
		}
	}
}

func TestRivalSavesKeepToTheLimitAndTheIndexStaysShort(t *testing.T) {
	m := scratch(t)
	for i := range 195 {
		check(t, os.WriteFile(filepath.Join(m[0].Dir, fmt.Sprint(i, ".md")), []byte(strings.Repeat("long ", 99)), 0o600))
	}
	var rivals sync.WaitGroup
	for i := range 20 {
		rivals.Go(func() { _, _ = m.Save(memory.Note{ID: fmt.Sprint("n", i), Text: "a"}) })
	}
	rivals.Wait()
	_, err := m.Save(memory.Note{ID: "7", Text: "A full scope still takes a change."})
	check(t, err)
	notes, _ := m.Search("")
	if index, _ := m.Index(); len(notes) != 200 || len(index) > 2200 || !strings.Contains(index, "more in project") {
		t.Errorf("%d notes, and the index is:\n%s", len(notes), index)
	}
}

func TestNotesAreReadAsPeopleSaveThem(t *testing.T) {
	m := scratch(t)
	for name, text := range map[string]string{
		"Deploy Steps.MD": "\uFEFF---\r\nType: Reference\r\ndescription: Use when: shipping\r\n---\r\nAsk Zoë.\r\n",
		"bare.md":         "\xff\xfe#\x00 \x00H\x00i\x00",
		"broken.md":       "---\ntype: user",
	} {
		check(t, os.WriteFile(filepath.Join(m[0].Dir, name), []byte(text), 0o600))
	}
	index, err := m.Index()
	if !strings.HasSuffix(index, "- project/Deploy Steps (reference): Use when: shipping\n- project/bare (project): Hi") || !strings.Contains(fmt.Sprint(err), "broken.md") {
		t.Errorf("got %v, and:\n%s", err, index)
	}
	if found, _ := m.Search("zoe SHIP"); len(found) != 1 {
		t.Errorf("found %v", found)
	}
	check(t, m.Forget("deploy steps"))
	check(t, m.Forget("broken"))
}

func TestLearningTwiceInATurnAsksOnce(t *testing.T) {
	m := scratch(t)
	scribe := modeltest.Script(modeltest.Reply(modeltest.Say("```json\n[{\"id\": \"user/tabs\", \"text\": \"Use tabs.\"}]\n```")))
	answer := &hook.Answer{Model: scribe, Messages: []*model.Message{{Role: model.User, Parts: []event.Part{{Text: "Tabs!"}}}}}
	for range 2 {
		check(t, m.Learn(nil).BeforeFinish(context.Background(), answer))
	}
	if n, err := m.Read("project/tabs"); err != nil || n.Text != "Use tabs." || len(scribe.Requests()) != 1 {
		t.Errorf("got %v, %v after %d requests", n, err, len(scribe.Requests()))
	}
}

func FuzzANoteReadsBackAsItWasSaved(f *testing.F) {
	f.Add("say \"no\": #1 \\ \u2028\x1b\n---\ntype: user", "---\ndescription: forged\n---\nbody\r\n")
	f.Add("", "# Title\n\ntext")
	m := scratch(f)
	f.Fuzz(func(t *testing.T, description, text string) {
		saved, err := m.Save(memory.Note{ID: "n", Description: description, Text: text})
		if errors.Is(err, memory.ErrInvalid) {
			return
		}
		if read, err := m.Read("n"); err != nil || read != saved {
			t.Errorf("saved %q\n read %q, %v", saved, read, err)
		}
	})
}

func TestALearnedNoteIsTakenUnderAnyNameAndType(t *testing.T) {
	m := scratch(t)
	scribe := modeltest.Script(modeltest.Reply(modeltest.Say(`[{"id": "Deploy notes!", "type": "fact", "text": "Fridays."}, {"text": "Use tabs."}]`)))
	check(t, m.Learn(scribe).BeforeFinish(t.Context(), &hook.Answer{}))
	if index, _ := m.Index(); !strings.HasSuffix(index, "project/deploy-notes (project): Fridays.\n- project/use-tabs (project): Use tabs.") {
		t.Error(index)
	}
}

func TestAFullIndexKeepsWhatTheUserSaid(t *testing.T) {
	m := scratch(t)
	for i := range 20 {
		check(t, os.WriteFile(filepath.Join(m[0].Dir, fmt.Sprint(i, ".md")), []byte(strings.Repeat("long ", 99)), 0o600))
	}
	_, err := m.Save(memory.Note{ID: "push", Type: "feedback", Text: "Never push."})
	check(t, err)
	if index, _ := m.Index(); !strings.Contains(index, "Never push.") {
		t.Error(index)
	}
}

func TestASearchCountsLettersAndNeedsSome(t *testing.T) {
	m := scratch(t)
	_, err := m.Save(memory.Note{ID: "n", Text: "привет"})
	check(t, err)
	for query, want := range map[string]int{"пр": 0, "при": 1, "???": 0, " ": 1} {
		if found, err := m.Search(query); len(found) != want || errors.Is(err, memory.ErrInvalid) != (query == "???") {
			t.Errorf("%q found %v, %v", query, found, err)
		}
	}
}
