package chat_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/pawl-runtime/pawl/internal/chat/connector"
	"github.com/pawl-runtime/pawl/internal/chat/feishu"
	"github.com/pawl-runtime/pawl/internal/chat/qq"
	"github.com/pawl-runtime/pawl/internal/chat/slack"
)

func TestAPlatformsCodesSayWhatCanBeDone(t *testing.T) {
	for _, c := range []struct {
		platform connector.Platform
		status   int
		body     string
		fault    connector.Fault
		tokens   int32 // that two tries ask for
	}{
		{slack.Platform(), 200, `{"error":"team_disabled"}`, connector.Unauthorized, 0},
		{slack.Platform(), 200, `{"error":"messages_tab_disabled"}`, connector.Closed, 0},
		{feishu.Platform(), 400, `{"code":230053}`, connector.Closed, 1},
		{feishu.Platform(), 400, `{"code":230020}`, connector.Passing, 1},
		{feishu.Platform(), 400, `{"code":230049}`, connector.Passing, 1},
		{feishu.Platform(), 400, `{"code":230025}`, connector.Refused, 1},
		{feishu.Platform(), 400, `{"code":99991665}`, connector.Passing, 2},
		{qq.Platform(), 500, `{"code":11244}`, connector.Passing, 2},
		{qq.Platform(), 400, `{"err_code":11244}`, connector.Passing, 2},
	} {
		var tokens atomic.Int32
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if strings.Contains(strings.ToLower(r.URL.Path), "token") {
				tokens.Add(1)
				fmt.Fprint(w, `{"tenant_access_token":"t","expire":7200,"access_token":"t","expires_in":"7200"}`)
				return
			}
			w.WriteHeader(c.status)
			fmt.Fprint(w, c.body)
		}))
		bot := c.platform.Open(connector.Config{BaseURL: server.URL})
		_ = bot.Send(t.Context(), connector.Outgoing{Sender: ada, Text: "Hi"})
		err := bot.Send(t.Context(), connector.Outgoing{Sender: ada, Text: "Hi"})
		if fault, _ := connector.FaultOf(err); err == nil || fault != c.fault || tokens.Load() != c.tokens {
			t.Errorf("%s %s: fault %d after %d tokens: %v", c.platform.Name, c.body, fault, tokens.Load(), err)
		}
		server.Close()
	}
}
