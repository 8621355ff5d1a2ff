package state_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/state"
)

func TestCallsKeepTheProvidersIDOnlyIfItIsPortableAndNew(t *testing.T) {
	var s state.State
	var got []string
	for _, step := range [][]string{{"call_0", "call_0", ""}, {"call_0", "functions.bash:0", "pawl00007", "toolu_1"}} {
		var reply []event.Part
		for _, id := range step {
			reply = append(reply, event.Part{Call: &event.Call{ID: id, Name: "x"}})
		}
		s.Fold(event.Event{Data: event.StepFinished{Parts: s.Settle(reply)}})
		for _, c := range s.Turn.Calls {
			got = append(got, c.ID)
		}
	}
	if want := "[call_0 pawl00001 pawl00002 pawl00004 pawl00005 pawl00007 toolu_1]"; fmt.Sprint(got) != want {
		t.Errorf("got %v, want %s", got, want)
	}
}

func FuzzASettledCallIsPortableAndSurvivesTheLog(f *testing.F) {
	f.Add("functions.bash:0", "bäsh", []byte(`"{\"a\": \"<\xff\u2028>\"}"`))
	portable := regexp.MustCompile(`^[\w-]{1,40} [\w-]{1,64}$`)
	f.Fuzz(func(t *testing.T, id, name string, args []byte) {
		parts := new(state.State).Settle([]event.Part{{Call: &event.Call{ID: id, Name: name, Args: args}}})
		c := parts[0].Call
		if !portable.MatchString(c.ID+" "+c.Name) || !json.Valid(c.Args) || c.Args[0] != '{' || !utf8.Valid(c.Args) {
			t.Fatalf("settled as %+v", c)
		}
		stored, err := event.Encode(event.StepFinished{Parts: parts})
		if err != nil {
			t.Fatal(err)
		}
		if back, err := event.Decode("step.finished", stored); err != nil || string(back.(event.StepFinished).Parts[0].Call.Args) != string(c.Args) {
			t.Fatalf("%s came back as %+v, %v", c.Args, back, err)
		}
	})
}

func TestArgumentsThatNestTooDeeplyForTheLogAreBroken(t *testing.T) {
	for _, depth := range []int{200, 9998} {
		args := `{"a":` + strings.Repeat("[", depth) + strings.Repeat("]", depth) + "}"
		if c := new(state.State).Settle([]event.Part{{Call: &event.Call{Args: []byte(args)}}})[0].Call; (c.Broken != "") != (depth > 1000) {
			t.Errorf("at depth %d, Broken is %.20q", depth, c.Broken)
		}
	}
}

func BenchmarkFold(b *testing.B) {
	var s state.State
	for n := 0; b.Loop(); n++ {
		call := &event.Call{ID: fmt.Sprint("call_", n), Name: "read", Args: []byte(`{"path":"a.txt"}`)}
		for _, d := range []event.Data{
			event.StepStarted{}, event.StepFinished{Parts: []event.Part{{Call: call}}},
			event.ToolStarted{Call: call.ID}, event.ToolFinished{Call: call.ID, Text: "a line of text"},
		} {
			s.Fold(event.Event{Data: d})
		}
	}
}
