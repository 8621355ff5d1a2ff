package plain_test

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/pawl-runtime/pawl/internal/plain"
)

func TestOutputIsWhatAPersonWouldHaveSeen(t *testing.T) {
	for raw, want := range map[string]string{
		"\x1b[1;31mred\x1b[0m\x1b(B":           "red",
		"10%\r50%\r100%\ndone\r\n":             "100%\ndone\n",
		"\x1b]0;title\aa\x1b]8;;url\x1b\\link": "alink",
		"\x1b]never ends\nnext":                "]never ends\nnext",
		"a\x00\x00\xff\xfeb\théron\x1b":        "a\uFFFD\uFFFDb\théron",
	} {
		if got := plain.Output(raw); got != want {
			t.Errorf("%q gave %q, want %q", raw, got, want)
		}
	}
}

func TestVisibleTextCannotDisguiseItself(t *testing.T) {
	if got := plain.Visible("rm -r x\r\x1b[2Kls\u202e\n\t🦩"); got != `rm -r x\x0d\x1b[2Kls\u202e`+"\n\t🦩" {
		t.Errorf("got %q", got)
	}
	if got := plain.Line("one\n  two three", 8); got != "one two…" {
		t.Errorf("got %q", got)
	}
}

func FuzzNothingReachesTheTerminal(f *testing.F) {
	f.Add("\x1b[31m\x1b]0;x\a\r\x9b\u009b")
	f.Fuzz(func(t *testing.T, raw string) {
		obeyed := func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }
		if got := plain.Output(raw); !utf8.ValidString(got) || strings.ContainsAny(got, "\x1b\x00\r") {
			t.Errorf("Output gave %q", got)
		}
		if got := plain.Visible(raw); !utf8.ValidString(got) || strings.ContainsFunc(got, obeyed) {
			t.Errorf("Visible gave %q", got)
		}
	})
}
