package chat

import (
	"strings"
	"testing"

	"github.com/pawl-runtime/pawl/internal/chat/connector"
)

func FuzzOnlyAVerbAndANumberApprove(f *testing.F) {
	f.Add("`/Approve 4821.`")
	f.Add("deny 4821: too\u00a0bold")
	f.Fuzz(func(t *testing.T, text string) {
		c := parseCommand(connector.Message{Text: text})
		if approves := c.verb == "approve" || c.verb == "always"; approves && c.rest != "" || !strings.Contains(text, c.number) || !strings.Contains(text, c.rest) {
			t.Errorf("%q is read as %+v", text, c)
		}
	})
}
