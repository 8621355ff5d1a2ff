package input_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/pawl-runtime/pawl/internal/computer/input"
)

func TestChordsAreReadAsModelsWriteThem(t *testing.T) {
	for text, want := range map[string]string{
		"Return": "enter", "Control + Shift + T": "ctrl shift t", "cmd+Page_Down": "super pagedown", "ctrl++": "ctrl +", "+": "+", "ctrl+_": "ctrl _",
		"ArrowLeft": "left", "shift": "shift", "alt+É": "alt é",
		"": "", "ctrl+": "", "a+b": "", "ctrl+ctrl+c": "", "hello": "", "ctrl+\x1b": "", "f13": "",
	} {
		if keys, err := input.ParseChord(text); strings.Join(keys, " ") != want || (err == nil) != (want != "") {
			t.Errorf("%q: got %q, %v; want %q", text, keys, err, want)
		}
	}
}

// What a person is shown is the keys with + between, so that must mean the same.
func FuzzAChordReadsBackAsItself(f *testing.F) {
	f.Add("Ctrl + +")
	f.Add("cmd+arrow_up")
	f.Fuzz(func(t *testing.T, text string) {
		keys, err := input.ParseChord(text)
		if again, _ := input.ParseChord(strings.Join(keys, "+")); err == nil && !slices.Equal(keys, again) {
			t.Fatalf("%q is %q, and then %q", text, keys, again)
		}
	})
}
