package agui

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/agui/run"
)

func FuzzAnInputIsRefusedOrItsMessagesCanBeSentBack(f *testing.F) {
	f.Add(`{"threadId":"t","state":{"pawl":1},"tools":[{"name":"a","parameters":{}}],"resume":[{"interruptId":"r","payload":{"approved":true}}],` +
		`"messages":[{"role":"user","content":[{"type":"image","source":{"value":"data:a;base64,QQ=="}}]},{"role":"tool","content":7}]}`)
	f.Fuzz(func(t *testing.T, body string) {
		in, err := run.Read(strings.NewReader(body))
		if err == nil {
			_, err = parse(in)
		}
		if err != nil {
			return
		}
		before, news := new(past).news(in)
		history(before)
		_, _ = run.PromptOf(news)
		for _, entry := range in.Resume {
			decisionOf(event.Approval, entry.Payload)
		}
		thread := newThread(in.Messages)
		if _, err := json.Marshal(thread.merged()); err != nil {
			t.Error(err)
		}
	})
}
