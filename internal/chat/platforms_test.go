package chat_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"image/png"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/chat/chattest"
	"github.com/pawl-runtime/pawl/internal/resource"
	st "github.com/pawl-runtime/pawl/internal/server/servertest"
	"github.com/pawl-runtime/pawl/model/modeltest"
)

// onEachPlatform holds every connector to the same behaviour.
func onEachPlatform(t *testing.T, test func(*testing.T, *chattest.Fake)) {
	t.Parallel()
	for name, fake := range map[string]func(testing.TB) *chattest.Fake{
		"telegram": chattest.Telegram, "slack": chattest.Slack, "feishu": chattest.Feishu, "qq": chattest.QQ, "wechat": chattest.WeChat,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, fake(t))
		})
	}
}

func TestOnlyPairedSendersAreHeardAndEachMessageOnce(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, f *chattest.Fake) {
		r := start(t, f, modeltest.Script(answer("**One** & 1 < 2"), answer("Two")))
		f.Say(eve, "Let me in")
		f.SayInGroup(ada, "In a group")
		f.Say(ada, "Is 1 < 2 & 你好?")
		equal(t, f.Await(ada, "One").Text, map[string]string{
			"telegram": "<b>One</b> &amp; 1 &lt; 2", "slack": "*One* &amp; 1 &lt; 2", "qq": "One & 1 < 2", "feishu": "**One** & 1 < 2", "wechat": "**One** & 1 < 2",
		}[f.Platform])

		r.server.Restart()
		f.Redeliver()
		f.Say(ada, "Second")
		f.Await(ada, "Two")
		equal(t, r.prompts(), "Is 1 < 2 & 你好?|Second")
		equal(t, len(f.Sent(ada)), 3)
		equal(t, len(f.Sent(eve)), 0)
		f.AwaitAcks()
	})
}

func TestOutagesAndRateLimitsDelayALongReplyAndDropNothing(t *testing.T) {
	var code strings.Builder
	for i := range 140 {
		fmt.Fprintf(&code, "print('😀', %03d, 'and some more text')\n", i)
	}
	onEachPlatform(t, func(t *testing.T, f *chattest.Fake) {
		m := gate(answer("```python\n"+code.String()+"```\n\nThe end."), answer("Back"))
		r := start(t, f, m)
		f.Say(ada, "Write")
		r.server.Await(r.session, event.Running)
		f.SetDown(true)
		m.open()
		r.until(func(b resource.ChatBot) bool {
			return b.State == "failing" && b.LastError != "" && b.Senders[0].Waiting == 1
		})
		f.Limit()
		f.Expire()
		f.SetDown(false)

		f.Await(ada, "The end.")
		var lines strings.Builder
		for _, s := range f.Sent(ada)[1:] {
			if strings.Count(s.Text, "```") != 2 && strings.Count(s.Text, "pre>") != 2 {
				t.Errorf("a part's code block is broken: %q", s.Text)
			}
			for line := range strings.SplitSeq(strings.NewReplacer(">", "\n", "<", "\n").Replace(s.Text), "\n") {
				if strings.HasPrefix(line, "print") {
					lines.WriteString(line + "\n")
				}
			}
		}
		equal(t, lines.String(), code.String())
		f.Say(ada, "Still there?")
		f.Await(ada, "Back")
		r.until(func(b resource.ChatBot) bool { return b.State == "connected" && b.Senders[0].Waiting == 0 })
	})
}

func picture() []byte {
	var data bytes.Buffer
	_ = png.Encode(&data, image.NewGray(image.Rect(0, 0, 8, 8)))
	return data.Bytes()
}

func TestFilesComeInAndGoOut(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, f *chattest.Fake) {
		m := modeltest.Script(answer("A picture"), answer("A text"),
			reply(call("bash", `{"command": "cat chat-files/*.zip > copy.zip; cp seen.png out.png"}`)), answer("See copy.zip and out.png."))
		r := start(t, f, m)
		f.Say(ada, "Look", chattest.File{Name: "a.png", Data: picture()})
		f.Await(ada, "A picture")
		if text, files := lastSeen(m); !strings.Contains(text, "Look") || len(files) != 1 || files[0].Type != "image/png" {
			t.Errorf("the model saw %q and %d files", text, len(files))
		}
		f.Say(ada, "", chattest.File{Name: "notes.txt", Data: []byte("\uFEFFbuy\r\nmilk\r\n")})
		f.Await(ada, "A text")
		if text, _ := lastSeen(m); !strings.Contains(text, "<file name=\"notes.txt\">\nbuy\nmilk\n") {
			t.Errorf("the model saw %q", text)
		}

		const zip = "PK\x03\x04\x00\x00\x01\x02"
		st.Check(t, os.WriteFile(filepath.Join(r.server.Work, "seen.png"), picture(), 0o600))
		f.Say(ada, "", chattest.File{Name: "../my data.zip", Data: []byte(zip)})
		equal(t, string(f.AwaitFile(ada, 0).Data), zip)
		equal(t, f.AwaitFile(ada, 0).Name, "copy.zip")
		equal(t, string(f.AwaitFile(ada, 1).Data), string(picture()))
		if prompts := r.prompts(); !strings.HasSuffix(prompts, "-my_data.zip]") {
			t.Errorf("the prompts are %q", prompts)
		}
	})
}

func TestCredentialsAreTestedAndNeverShown(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, f *chattest.Fake) {
		r := start(t, f, nil)
		r.server.Do("POST "+r.bot+"/check", nil).Want(http.StatusOK, `"ok":true`)
		r.server.Do("POST "+r.bot+"/test", nil).Want(http.StatusOK, `"ok":true`)
		f.Await(ada, "test message")
		r.server.Do("POST /v1/chat-bots", f.Wish()).Want(http.StatusConflict, "bound already")

		f.Revoke(true)
		shown := r.server.Do("POST "+r.bot+"/check", nil).Want(http.StatusOK, `"ok":false`, "refuses the credentials").Text
		r.untilIt("failing")
		shown += r.server.Do("GET /v1/chat-bots", nil).Text + r.server.Do("GET /v1/errors", nil).Text
		records, err := r.server.Hub.DB.Records(t.Context(), "chat-bot", "", 1)
		st.Check(t, err)
		if shown += string(records[0].Data); strings.Contains(shown, "-secret") {
			t.Errorf("a secret is in %s", shown)
		}
		f.Revoke(false)
		r.server.Do("POST "+r.bot+"/check", nil).Want(http.StatusOK, `"ok":true`)
		r.untilIt("connected")
	})
}

func TestQQHoldsRepliesUntilTheSenderOpensAWindow(t *testing.T) {
	t.Parallel()
	var long strings.Builder
	for i := range 6 {
		fmt.Fprintf(&long, "Part %d %s\n\n", i+1, strings.Repeat("字", 1800))
	}
	r := start(t, chattest.QQ(t), modeltest.Script(answer(long.String()), answer("Late, at example.com")))
	held := func(b resource.ChatBot) bool { return b.Senders[0].Held && b.Senders[0].Waiting == 1 }
	r.until(func(b resource.ChatBot) bool { return b.Senders[0].Waiting == 0 })
	r.LoseAnswer()
	r.Say(ada, "Write")
	equal(t, strings.HasSuffix(r.Await(ada, "Part 4").Text, `(Say "more" for what follows.)`), true)
	r.until(held)
	r.server.Restart()
	r.Say(ada, "more")
	r.Await(ada, "Part 6")
	equal(t, strings.Count(r.got(ada), "Part"), 6)

	r.until(func(b resource.ChatBot) bool { return b.Senders[0].Waiting == 0 })
	r.Age(2 * time.Hour)
	r.server.Prompt(r.session, "From elsewhere")
	r.until(held)
	r.Say(ada, "more")
	r.Await(ada, "Late, at example\u2024com")
	equal(t, r.prompts(), "Write|From elsewhere")
}

func TestWeChatSignsInWithoutShowingTheToken(t *testing.T) {
	t.Parallel()
	s, f := st.Start(t, nil), chattest.WeChat(t)
	step := resource.ChatSignInStep{Platform: "wechat", BaseURL: f.URL}
	next := func(digits, state string) {
		t.Helper()
		step.Digits = digits
		got := st.As[resource.ChatSignIn](s.Do("POST /v1/chat-sign-ins", step))
		equal(t, got.State, state)
		equal(t, got.QR[4][:12], "000011111110") // the margin, and the top of a corner's square
		step.Ticket = got.Ticket
	}
	add := func() st.Answer {
		return s.Do("POST /v1/chat-bots", resource.NewChatBot{Platform: "wechat", BaseURL: f.URL, SignIn: step.Ticket})
	}
	add().Want(http.StatusUnprocessableEntity, "needs a sign-in")
	next("", "waiting")
	add().Want(http.StatusUnprocessableEntity, "not confirmed yet")
	f.Scan()
	next("", "needs_digits")
	next("0000", "needs_digits")
	next(chattest.Digits, "scanned")
	next("", "confirmed")
	ticket, _ := base64.RawURLEncoding.DecodeString(step.Ticket)
	equal(t, bytes.Contains(ticket, []byte(f.Credentials.Token)), false)
	add().Want(http.StatusCreated, f.Credentials.AppID)
	step.Ticket = step.Ticket[1:]
	add().Want(http.StatusUnprocessableEntity, "start again")
}
