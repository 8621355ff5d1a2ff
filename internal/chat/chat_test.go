package chat_test

import (
	"database/sql"
	"fmt"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/chat/chattest"
	"github.com/pawl-runtime/pawl/internal/resource"
	st "github.com/pawl-runtime/pawl/internal/server/servertest"
	"github.com/pawl-runtime/pawl/model"
	"github.com/pawl-runtime/pawl/model/modeltest"
)

func onTelegram(t *testing.T, m model.Model, change ...func(*resource.NewChatBot)) *rig {
	t.Parallel()
	return start(t, chattest.Telegram(t), m, change...)
}

func TestACodePairsOnePersonUntilTheyAreUnpaired(t *testing.T) {
	r := onTelegram(t, modeltest.Script(answer("Hello")))
	old, code := r.code(), r.code()
	r.Say(eve, old)
	r.Say(bob, "/start "+strings.ToLower(code))
	r.Say(eve, code)
	r.Await(bob, "You are paired")
	r.server.Do("DELETE "+r.bot+"/senders/"+bob, nil).Want(http.StatusNoContent)
	r.Say(bob, "Still here")
	r.Say(ada, "Hi")
	r.Await(ada, "Hello")
	equal(t, r.prompts(), "Hi")
	equal(t, len(r.Sent(eve))+len(r.Sent(bob)), 1)
}

func TestMessagesQueueAndEachReplyGoesToWhoAsked(t *testing.T) {
	m := gate(answer("For ada"), answer("For bob"), answer("For all"))
	r := onTelegram(t, m)
	r.pair(bob)
	r.Say(ada, "First")
	r.Say(bob, "Second")
	r.AwaitAcks()
	r.server.Prompt(r.session, "From elsewhere")
	r.Block(ada, true)
	m.open()
	r.Await(bob, "For all")
	equal(t, r.got(bob), "For bob|For all")

	r.until(func(b resource.ChatBot) bool { return b.Senders[0].Held && b.Senders[0].Waiting == 2 })
	r.server.Do("POST "+r.bot+"/test", nil).Want(http.StatusOK, `"ok":false`, "waits until Person 101 writes")
	r.Block(ada, false)
	r.Say(ada, "more")
	r.Await(ada, "For all")
	equal(t, r.got(ada), "This is a test message from Pawl.|For ada|For all")
}

func TestAnApprovalMustNameItsRequest(t *testing.T) {
	r := onTelegram(t, modeltest.Script(
		reply(call("bash", "{\"command\": \"touch one # ``` <b>\"}")), reply(call("bash", `{"command": "touch two"}`)), answer("Done")), asking)
	r.Say(ada, "Work")
	first := r.number("<pre>touch one # ``` &lt;b&gt;</pre>")
	r.Say(eve, "approve "+first)
	r.Say(ada, "approve")
	r.Await(ada, "Give the request's number")
	r.server.Await(r.session, event.Waiting)

	r.Say(ada, "Approve "+first+".")
	second := r.number("touch two")
	if first != second { // one time in 9,000
		r.Say(ada, "approve "+first)
		r.Await(ada, "names none of the open requests")
	}
	r.Say(ada, "/deny "+second+" not that one")
	r.Await(ada, "Done")
	_, one := os.Stat(filepath.Join(r.server.Work, "one"))
	_, two := os.Stat(filepath.Join(r.server.Work, "two"))
	equal(t, one == nil && two != nil, true)
	r.server.Do("GET "+r.session+"/log", nil).Want(http.StatusOK, "not that one")
}

func TestTheNextMessageAnswersAQuestionOnce(t *testing.T) {
	r := onTelegram(t, modeltest.Script(
		reply(call("ask", `{"question": "Which colour?", "options": ["red", "green"]}`)), reply(call("ask", `{"question": "Why?"}`)), answer("Done")))
	r.Say(ada, "Paint")
	r.Await(ada, "2. green")
	r.Say(ada, "2")
	r.Await(ada, "Why?")
	r.tamper(`("about":"[^"]+"),"done":true`, "$1") // as after a crash just as the answer was in the log
	r.server.Restart()
	r.Redeliver()
	r.Say(ada, "It is calm")
	r.Await(ada, "Done")
	equal(t, r.prompts(), "Paint")
	r.server.Do("GET "+r.session+"/log", nil).Want(http.StatusOK, `"answer","text":"green"`, `"answer","text":"It is calm"`)
}

func TestWithTwoQuestionsOpenAnAnswerMustNameOne(t *testing.T) {
	r := onTelegram(t, modeltest.Script(reply(call("ask", `{"question": "How many?", "options": ["> 100", "2024."]}`), call("ask", `{"question": "Why?"}`)), answer("Done")))
	r.Say(ada, "Paint")
	r.Await(ada, "1. &gt; 100\n2. 2024.")
	r.Await(ada, "Why?")
	r.Say(ada, "Seven")
	r.Await(ada, "Several questions are open")
	r.Say(ada, "answer "+r.number("Why?")+" It is calm")
	r.Say(ada, "Eight")
	r.Await(ada, "Done")
	equal(t, r.prompts(), "Paint")
	r.server.Do("GET "+r.session+"/log", nil).Want(http.StatusOK, `"answer","text":"It is calm"`, `"answer","text":"Eight"`)
}

func TestAMessageThatWasWrittenBeforeAQuestionIsNoAnswerToIt(t *testing.T) {
	for name, fake := range map[string]func(testing.TB) *chattest.Fake{
		"Telegram": chattest.Telegram, "Slack": chattest.Slack, "Feishu": chattest.Feishu, "QQ": chattest.QQ,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := start(t, fake(t), modeltest.Script(reply(call("ask", `{"question": "Delete the branch?"}`))))
			r.Say(ada, "Tidy up")
			r.Await(ada, "Delete the branch?")
			r.Age(-time.Minute)
			r.Say(ada, "Yes, and the README")
			r.Await(ada, "That is queued")
			equal(t, r.prompts(), "Tidy up|Yes, and the README")
		})
	}
}

func TestAMessageThatKeepsFailingIsGivenUpAndHoldsUpNoOther(t *testing.T) {
	r := onTelegram(t, modeltest.Script(answer("Two")))
	r.tamper(`"receipts":\[`, fmt.Sprintf(`"receipts":[{"key":"chat:%s:%s:2","failed":"2020-01-01T00:00:00Z"},`, path.Base(r.bot), ada))
	db, err := sql.Open("sqlite", "file:"+filepath.Join(r.server.Home, "pawl.db")+"?_pragma=busy_timeout(30000)")
	st.Check(t, err)
	defer db.Close()
	_, err = db.Exec("CREATE TRIGGER fault BEFORE INSERT ON events WHEN NEW.data LIKE '%First%' BEGIN SELECT RAISE(ABORT, 'disk full'); END")
	st.Check(t, err)
	r.Say(ada, "First")
	r.Say(ada, "Second")
	r.Await(ada, "That was not taken")
	r.Await(ada, "Two")
	equal(t, r.prompts(), "Second")
}

func TestAMessageTooOldForItsReceiptIsKnownByItsKey(t *testing.T) {
	r := onTelegram(t, modeltest.Script(answer("One"), answer("Two")))
	r.Say(ada, "First")
	r.Await(ada, "One")
	r.tamper(`,\{"key":"[^"]+","done":true\}`, "")
	r.Redeliver()
	r.Say(ada, "Second")
	r.Await(ada, "Two")
	equal(t, r.prompts()+" "+r.got(ada), "First|Second One|Two")
}

func TestAPausedTurnIsToldOfAndResumed(t *testing.T) {
	m := gate(reply(call("glob", `{"pattern": "*"}`)), answer("Done"))
	r := onTelegram(t, m)
	r.Say(ada, "Work")
	r.server.Await(r.session, event.Running)
	r.server.Do("POST "+r.session+"/pause", nil).Want(http.StatusOK)
	m.open()
	r.Await(ada, "The turn is paused")
	r.Say(ada, "resume")
	r.Await(ada, "Done")
}

func TestStopEndsTheTurnAndTheQueueGoesOn(t *testing.T) {
	r := onTelegram(t, modeltest.Script(reply(call("bash", `{"command": "touch one"}`)), answer("Next")), asking)
	r.Say(ada, "Work")
	r.Await(ada, "touch one")
	r.server.Await(r.session, event.Waiting)
	r.Say(ada, "stop the presses")
	r.Await(ada, "That is queued")
	r.Say(ada, "status")
	r.Await(ada, "Messages in the queue: 1")
	r.Say(ada, "Stop")
	r.Await(ada, "cancelled")
	r.Await(ada, "Next")
	equal(t, r.prompts(), "Work|stop the presses")
}

func TestStepsAreSentOnlyIfAskedFor(t *testing.T) {
	look := reply(say("Looking"), call("glob", `{"pattern": "*"}`))
	r := onTelegram(t, modeltest.Script(look, answer("One"), look, answer("Two")))
	r.Say(ada, "First")
	r.Await(ada, "One")
	r.server.Do("PATCH "+r.bot, `{"replies": "steps"}`).Want(http.StatusOK)
	r.Say(ada, "Second")
	r.Await(ada, "Two")
	equal(t, r.got(ada), "One|Looking|Two")
}

func TestOnlyFiveFilesThatTheTurnWroteAndNamedAreSent(t *testing.T) {
	r := onTelegram(t, modeltest.Script(
		reply(call("bash", `{"command": "echo 1 > old.txt"}`)), answer("Ready"),
		reply(call("bash", `{"command": "mkdir d; touch empty; for f in a.txt b.txt d/c.txt e.txt f.txt unnamed.txt x.txt; do echo 1 > $f; done"}`)),
		answer("old.txt, later.txt, box.txt, `b.txt`, [it](./a.txt), empty, c.txt, 文件e.txt。f.txt."),
		reply(call("bash", `{"command": "echo 1 > later.txt"}`)), answer("Last")))
	r.Block(ada, true) // so that all three turns have run before the first is told
	for _, text := range []string{"1", "2", "3"} {
		r.Say(ada, text)
	}
	r.until(func(b resource.ChatBot) bool { return b.Senders[0].Waiting == 3 && b.Senders[0].Held })
	r.Block(ada, false)
	r.Say(ada, "more")
	r.Await(ada, "Last")
	_, files, _ := strings.Cut(r.got(ada), "f.txt.|")
	equal(t, files, "b.txt|a.txt|empty could not be sent here, but the web app has it: it is empty|c.txt|e.txt|Last")
}

func TestRefusedContentDoesNotHoldUpTheRest(t *testing.T) {
	r := onTelegram(t, modeltest.Script(answer("**Bold**"), answer("Taboo"), answer("Fine")))
	r.Refuse("<b>")
	r.Say(ada, "1")
	r.Await(ada, "Bold")
	r.Refuse("Taboo")
	r.Say(ada, "2")
	r.Say(ada, "3")
	r.Await(ada, "Fine")
	equal(t, r.got(ada), "Bold|A part of the reply could not be sent here, but the web app has it: sendMessage: Bad Request: can't parse entities|Fine")
}

func TestAMessageThatCannotBeTakenIsAnsweredWithTheReason(t *testing.T) {
	r := onTelegram(t, modeltest.Script(answer("Moved")))
	r.Say(ada, "")
	r.Await(ada, "only text, images and files")
	r.Say(ada, "Big", chattest.File{Name: "big.bin", Data: make([]byte, 21<<20)})
	r.Await(ada, "file is too big")
	equal(t, r.prompts(), "")

	r.server.Do("DELETE "+r.session, nil).Want(http.StatusNoContent)
	r.Say(ada, "Anyone?")
	r.Await(ada, "bind the bot to another")
	r.untilIt("failing")
	r.server.Session(resource.NewSession{Name: "other"})
	r.server.Do("PATCH "+r.bot, `{"session": "other"}`).Want(http.StatusOK)
	r.Say(ada, "Now?")
	r.Await(ada, "Moved")
}

func TestAPausedBotCatchesUp(t *testing.T) {
	r := onTelegram(t, modeltest.Script(answer("Meanwhile"), answer("Heard")))
	r.server.Do("PATCH "+r.bot, `{"paused": true}`).Want(http.StatusOK, `"state":"paused"`)
	r.server.Do("POST "+r.bot+"/test", nil).Want(http.StatusConflict, "resume it first")
	r.server.Prompt(r.session, "From elsewhere")
	r.server.Await(r.session, event.Completed)
	r.Say(ada, "Hello?")
	equal(t, r.got(ada)+r.prompts(), "From elsewhere")
	r.server.Do("PATCH "+r.bot, `{"paused": false}`).Want(http.StatusOK)
	r.Await(ada, "Heard")
	equal(t, r.got(ada), "Meanwhile|Heard")
}

func TestABotActsWithTheRightsThatItsOwnerHasNow(t *testing.T) {
	r := onTelegram(t, nil)
	key := st.As[resource.Key](r.server.Do("POST /v1/keys", resource.NewKey{Name: "bot"}))
	r.server.With("Authorization", "Bearer "+key.Token).Do("PATCH "+r.bot, "{}").Want(http.StatusOK)
	r.server.Do("DELETE /v1/keys/"+key.ID, nil).Want(http.StatusNoContent)
	r.Say(ada, "Work")
	r.Await(ada, "the key has been revoked")
	equal(t, r.prompts(), "")
}

func TestBadWishesAreRefusedWithTheWayOut(t *testing.T) {
	t.Parallel()
	s, f := st.Start(t, nil), chattest.Telegram(t)
	for text, change := range map[string]func(*resource.NewChatBot){
		"choose from telegram":    func(w *resource.NewChatBot) { w.Platform = "irc" },
		"are token, and nothing":  func(w *resource.NewChatBot) { w.Credentials.AppID = "1" },
		"odd characters":          func(w *resource.NewChatBot) { w.Credentials.Token = "a b" },
		"@BotFather":              func(w *resource.NewChatBot) { w.Credentials.Token = "1:wrong" },
		"no password or query":    func(w *resource.NewChatBot) { w.BaseURL += "?x" },
		"has its own project, ag": func(w *resource.NewChatBot) { w.Session, w.Model = "s", "a/b" },
	} {
		wish := f.Wish()
		change(&wish)
		s.Do("POST /v1/chat-bots", wish).Want(http.StatusUnprocessableEntity, text)
	}
	s.Do("GET /v1/sessions", nil).Want(http.StatusOK, `"items":[]`)
}
