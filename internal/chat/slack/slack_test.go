package slack

import (
	"testing"

	"github.com/pawl-runtime/pawl/internal/chat/markup"
)

func TestLinksReadAsTheyWereTyped(t *testing.T) {
	got := asTyped("see <http://main.py|main.py>, <https://example.com/?a&amp;b> and <https://example.com|this>")
	if want := "see main.py, https://example.com/?a&b and this (https://example.com)"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzEscapedTextReadsAsItWasTyped(f *testing.F) {
	f.Add("<a|b> &lt; & >")
	f.Fuzz(func(t *testing.T, text string) {
		if asTyped(text); asTyped(markup.Mrkdwn.Escape(text)) != text {
			t.Errorf("%q does not come back", text)
		}
	})
}
