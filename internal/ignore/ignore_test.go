package ignore

import (
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"
)

// Package walk compares whole trees with Git itself.

func TestTheInnermostLastRuleDecides(t *testing.T) {
	var none *Rules
	rules := none.With("/r", "*.log\n!keep.log\nout/\n").With("/r/sub", "!*.log\n/keep.log\n")
	for path, want := range map[string]bool{
		"/r/a.log": true, "/r/keep.log": false, "/r/sub/a.log": false, "/r/sub/keep.log": true,
		"/r/sub/x/keep.log": false, "/r/out": false, "/elsewhere/a.log": false,
	} {
		if got := rules.Ignores(path, false); got != want {
			t.Errorf("%s: got %v", path, got)
		}
	}
}

func FuzzTheShortcutRejectsNoMatch(f *testing.F) {
	for _, seed := range []string{"**/a", `a\ `, "[[:digit:]]x", "a/**", "{a,b}", "[]a]"} {
		f.Add(seed, "a")
	}
	f.Fuzz(func(t *testing.T, line, path string) {
		r, ok := parse(line)
		// Bytes that are not UTF-8 all look alike to doublestar.
		if ok && path == strings.ToValidUTF8(path, "") && line == strings.ToValidUTF8(line, "") &&
			doublestar.MatchUnvalidated(r.pattern, path) && !strings.HasSuffix(path, r.literal) {
			t.Fatalf("%+v", r)
		}
	})
}
