package script

import (
	"slices"
	"strings"
	"testing"
)

// What rules make of a script is tested in package policy.

func TestAWordIsWhatTheProgramWouldGet(t *testing.T) {
	for source, want := range map[string]Word{
		`a"b c"'d'\ e`: {"ab cd e", Literal},
		`"a\b\$"`:      {`a\b$`, Literal},
		`$'\x41\n'`:    {"A\n", Literal},
		`'*'\?`:        {"*?", Literal},
		`{}`:           {"{}", Literal},
		`~/a`:          {"~/a", Literal},
		`a/*.go`:       {"a/*.go", Glob},
		`{a,b}`:        {"{a,b}", Unknown},
		`~root`:        {"~root", Unknown},
		`"${X}/a"`:     {"$X/a", Unknown},
		`$'a\0b'`:      {`a\0b`, Unknown},
	} {
		if got := Parse("x " + source).Commands[0].Args[1]; got != want {
			t.Errorf("%s is %+v, want %+v", source, got, want)
		}
	}
}

func TestAWrapperIsFollowedByWhatItRuns(t *testing.T) {
	s := Parse(`sudo -u me sh -c 'A=1 ls < in' 2>&1 >> out`)
	var got []string
	for _, c := range s.Commands {
		got = append(got, c.String())
	}
	if want := "sudo -u me sh -c A=1 ls < in|sh -c A=1 ls < in|A=1 ls"; strings.Join(got, "|") != want || s.Doubt != "" {
		t.Errorf("got %q, with doubt %q", got, s.Doubt)
	}
	if want := []Redirect{{Word{Text: "out"}, true}, {Word{Text: "in"}, false}}; !slices.Equal(s.Redirects, want) {
		t.Errorf("got %+v", s.Redirects)
	}
}
