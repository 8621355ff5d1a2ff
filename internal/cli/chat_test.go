package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pawl-runtime/pawl/internal/chat/chattest"
)

func (s *site) addBot(f *chattest.Fake, input string) string {
	s.t.Helper()
	add := s.command("chat", "add", f.Platform, "--base-url", f.URL)
	add.Stdin = strings.NewReader(input)
	out, err := add.Output()
	s.check(err)
	return strings.TrimSpace(string(out))
}

func (s *site) crash() {
	s.check(s.server.Process.Kill())
	_ = s.server.Wait()
}

func TestAChatMessageGetsOneTurnAndOneReplyThroughKills(t *testing.T) {
	const ada = "101"
	s, f := newSite(t, "hang Thinking\ngate The |answer.\nsay Again."), chattest.Telegram(t)
	bot := s.addBot(f, "\uFEFF"+f.Credentials.Token+"\r\n")
	s.pawl(0, "unserved", "chat", "list")
	f.Say(ada, s.output("chat", "pair", bot))
	s.serve()
	f.Await(ada, "You are paired")
	s.pawl(0, "has taken the message", "chat", "test", bot)

	// The first kill is while the model answers. The platform then delivers everything again.
	f.Say(ada, "Question?")
	if !eventually(func() bool { return s.read(s.home, "request1") != "" }) {
		t.Fatal("the model was not asked")
	}
	s.crash()
	f.Redeliver()
	s.serve()
	f.AwaitAcks()

	// The second is when the answer is in the log, and the platform has yet to take it.
	f.SetDown(true)
	s.check(os.WriteFile(filepath.Join(s.home, "gate"), nil, 0o600))
	if !eventually(func() bool { return strings.Contains(s.output("chat", "show", bot, "--json"), `"waiting":1`) }) {
		t.Fatal("no reply waits")
	}
	s.crash()
	f.SetDown(false)
	f.Redeliver()
	s.serve()
	f.Say(ada, "Next")
	f.Await(ada, "Again.")

	if sent := f.Sent(ada); len(sent) != 4 || sent[2].Text != "The answer." {
		t.Errorf("ada got %q", sent)
	} else if asked := s.read(s.home, "request3"); strings.Count(asked, "Question?") != 1 || s.read(s.home, "request4") != "" {
		t.Errorf("the message did not have just one turn: %s", asked)
	}
	s.pawl(0, "@pawl_bot", "chat", "check", bot, "--server", s.url)
	s.pawl(0, "Person 101", "chat", "show", bot)
	s.pawl(2, "say what to change", "chat", "set", bot)
	s.pawl(0, "", "chat", "unpair", bot, ada)
	s.pawl(0, "", "chat", "delete", bot)
	s.pawl(2, "must hold Telegram's token", "chat", "add", "Telegram", "--base-url", f.URL)
}

func TestChatCredentialsComeFromStandardInputOrAQRCode(t *testing.T) {
	s, slack, wechat := newSite(t, "say Done."), chattest.Slack(t), chattest.WeChat(t)
	bot := s.addBot(slack, slack.Credentials.Token+"\n"+slack.Credentials.AppToken)
	s.pawl(0, "@pawl", "chat", "check", bot)
	slack.Revoke(true)
	s.pawl(1, "invalid_auth", "chat", "check", bot)

	wechat.Scan()
	s.pawl(2, "█▀▀▀▀▀█", "chat", "add", "wechat", "--base-url", wechat.URL)
	s.pawl(0, "@im.bot on wechat", "chat", "show", s.addBot(wechat, chattest.Digits+"\n"))
}
