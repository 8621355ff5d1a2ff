package web_test

import (
	"testing"

	"github.com/pawl-runtime/pawl/internal/chat/chattest"
)

func TestAChatBotIsMadePairedAndTested(t *testing.T) {
	const ada = "101"
	_, b := start(t, "say Hello.")
	telegram, wechat := chattest.Telegram(t), chattest.WeChat(t)
	begin := func(f *chattest.Fake) {
		b.setting("new/chat")
		b.choose("[data-choice=platform]", f.Platform)
		b.click("summary", "Address")
		b.fill("[name=base_url]", f.URL)
	}

	begin(telegram)
	b.fill("[name='credentials.token']:enabled", telegram.Credentials.Token+"\r")
	b.waitFor(".badge", "connected")
	b.click("button", "Pair someone")
	b.waitFor("#once code", "-")
	telegram.Say(ada, b.text("#once code"))
	b.click("#once button", "Done")
	b.fill("[name=session]", "half typed")
	b.waitFor(".items", "Person 101")
	b.wait(`document.querySelector("[name=session]").value === "half typed"`)
	b.click("button", "Send a test")
	b.waitFor("output", "has taken the message")
	telegram.Await(ada, "test message")
	telegram.Revoke(true)
	b.click("button", "Test credentials")
	b.waitFor("output", "refuses the credentials")
	b.waitFor(".badge", "failing")
	b.inspect("settings-chat-bot")
	telegram.Revoke(false)
	b.click("button", "Replace credentials")
	b.fill("dialog[open] [name='credentials.token']", telegram.Credentials.Token+"\r")
	b.waitFor("#toast", "Replaced")
	b.click("button", "Pause")
	b.waitFor(".badge", "paused")

	begin(wechat)
	eval[bool](b, "!!(window.prompt = () => "+quote(chattest.Digits)+")")
	b.click("button", "Show a QR code")
	b.waitFor("[role=status]", "Scan it")
	b.inspect("settings-chat-new")
	wechat.Scan()
	b.waitFor("[role=status]", "Signed in")
	b.click("button", "Create")
	b.waitFor("h2", "Connection")
	b.setting("chat")
	b.waitFor(".items", "WeChat")
}
