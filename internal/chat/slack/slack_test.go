package slack

import (
	"context"
	"testing"

	"github.com/pawl-runtime/pawl/internal/chat/connector"
	"github.com/pawl-runtime/pawl/internal/chat/markup"
)

func TestLinksReadAsTheyWereTyped(t *testing.T) {
	got := asTyped("see <http://main.py|main.py>, <https://example.com/?a&amp;b> and <https://example.com|this>")
	if want := "see main.py, https://example.com/?a&b and this (https://example.com)"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

type counter struct {
	connector.Inbox
	received int
}

func (c *counter) Receive(context.Context, connector.Message) error { c.received++; return nil }

func TestWhatAPersonTypesIsHeardAndAnEditIsNot(t *testing.T) {
	for subtype, want := range map[string]int{"": 1, "thread_broadcast": 1, "me_message": 1, "message_changed": 0} {
		var inbox counter
		err := bot{}.receive(t.Context(), []byte(`{"event":{"type":"message","channel_type":"im","subtype":"`+subtype+`"}}`), &inbox)
		if err != nil || inbox.received != want {
			t.Errorf("%q: received %d, %v", subtype, inbox.received, err)
		}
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
