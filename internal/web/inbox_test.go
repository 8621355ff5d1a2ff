package web_test

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestTheInboxIsAnsweredByKeyboardAlone(t *testing.T) {
	s, b := start(t, `
		call bash {"command": "touch approved"}
		call write {"path": "denied", "content": "one\ntwo\n"}
		call ask {"question": "Which colour?", "options": ["red", "green"]}
		call ask {"question": "Why?"}
		say Thanks.`, "--permissions", "ask")
	b.open("/inbox")
	b.inspect("inbox-empty")
	var pages []string
	for _, shown := range []string{"touch approved", "two", "Which colour?", "Why?"} {
		pages = append(pages, s.session("About "+shown))
		b.waitFor(".request :is(.code, .diff, .verbatim)", shown)
	}
	b.waitFor("#waiting", "4")
	b.inspect("inbox")

	// A key does nothing until a card has the focus, and the second of two does not reach the card that takes the first's place.
	b.press("y")
	b.waitGone("[data-fresh]")
	eval[bool](b, `document.addEventListener("updated", () => {
		if (document.activeElement.matches(".request") && document.activeElement.innerText.includes("denied")) document.activeElement.dispatchEvent(new KeyboardEvent("keydown", {key: "y", bubbles: true}));
	}, {signal: (window.hasty = new AbortController()).signal}), true`)
	b.press("jy")
	b.wait(`document.activeElement.matches(".request[data-fresh]") && !window.hasty.abort()`)
	for _, keys := range []string{"d", "2", "wBecause\r"} {
		b.waitFor(".request:focus:not([data-fresh])")
		asked := eval[string](b, "document.activeElement.dataset.key")
		b.press(keys)
		b.waitGone("[data-key='" + asked + "']")
	}
	b.waitFor("#main", "Nothing needs you")

	for i, outcome := range []string{"touch approved", "denied", "green", "Because"} {
		b.open(pages[i])
		b.waitFor(".footer")
		if row := b.text(".call summary"); !strings.Contains(row, outcome) {
			t.Errorf("the call's row is %q, want %q", row, outcome)
		}
	}
	if files, _ := filepath.Glob(filepath.Join(s.work, "*")); len(files) != 1 || filepath.Base(files[0]) != "approved" {
		t.Errorf("the files are %q", files)
	}
}
