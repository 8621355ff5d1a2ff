package agui_test

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"image"
	"image/png"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/agui/run"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/server"
	st "github.com/pawl-runtime/pawl/internal/server/servertest"
	"github.com/pawl-runtime/pawl/model"
	"github.com/pawl-runtime/pawl/model/modeltest"
)

var (
	reply, call = modeltest.Reply, modeltest.Call
	done        = reply(modeltest.Say("Done."))
	touch       = reply(call("bash", `{"command":"echo x >>touched"}`))
	asking      = obj{"pawl": obj{"permissions": "ask"}}
)

type obj = map[string]any

type frame struct {
	Type, Code, Message, Name, ToolCallID, ToolCallName string
	ProtocolVersion                                     string
	Delta, Snapshot                                     json.RawMessage
	Messages                                            []run.Message
	Outcome                                             run.Outcome
}

type frames []frame

func user(id string, content any) obj { return obj{"id": id, "role": "user", "content": content} }

func input(messages ...obj) obj { return obj{"threadId": "t", "messages": messages} }

func with(in obj, name string, value any) obj {
	in[name] = value
	return in
}

func resume(in obj, id, status string, payload any) obj {
	entries, _ := in["resume"].([]obj)
	return with(in, "resume", append(entries, obj{"interruptId": id, "status": status, "payload": payload}))
}

func post(c st.Client, in obj) frames { return slices.Collect(st.Frames[frame](c, "POST /agui", in)) }

func (fs frames) last() frame { return fs[len(fs)-1] }

func (fs frames) of(kind string) frames {
	return slices.DeleteFunc(slices.Clone(fs), func(f frame) bool { return f.Type != kind })
}

// String returns the last messages, and how the run ended.
func (fs frames) String() string {
	var lines []string
	if snapshots := fs.of("MESSAGES_SNAPSHOT"); len(snapshots) > 0 {
		for _, m := range snapshots.last().Messages {
			parts := []string{m.Content.Text()}
			for _, c := range m.ToolCalls {
				parts = append(parts, c.Function.Name+"()")
			}
			lines = append(lines, strings.TrimSpace(strings.Join(parts, "")))
		}
	}
	return strings.Join(append(lines, fs.last().Outcome.Type+fs.last().Code), " | ")
}

func (fs frames) interrupt(t *testing.T) run.Interrupt {
	t.Helper()
	if len(fs.last().Outcome.Interrupts) == 0 {
		t.Fatalf("no interrupt: %v %s", fs, fs.last().Message)
	}
	return fs.last().Outcome.Interrupts[0]
}

func equal(t *testing.T, got, want any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Fatalf("got  %v\nwant %v", got, want)
	}
}

func holds(t *testing.T, v any, parts ...string) {
	t.Helper()
	text, err := json.Marshal(v)
	st.Check(t, err)
	for _, part := range parts {
		if !strings.Contains(string(text), part) {
			t.Fatalf("%q is not in %s", part, text)
		}
	}
}

func lastAsked(m *modeltest.Model) model.Request { return m.Requests()[len(m.Requests())-1] }

func TestABareInputIsEnough(t *testing.T) {
	s := st.Start(t, modeltest.Script(done))
	fs := post(s.Client, input(obj{"role": "user", "content": "Hi"}))
	var types []string
	for _, f := range fs {
		types = append(types, f.Type)
	}
	equal(t, types, "[RUN_STARTED STATE_SNAPSHOT STEP_STARTED TEXT_MESSAGE_START TEXT_MESSAGE_CONTENT TEXT_MESSAGE_END "+
		"STATE_DELTA STATE_DELTA STEP_FINISHED STATE_SNAPSHOT MESSAGES_SNAPSHOT RUN_FINISHED]")
	equal(t, fs, "Hi | Done. | success")
	equal(t, s.Await("/v1/sessions/t", event.Completed).Settings.Owner.Source, "agui")
}

func TestMalformedInputIsRefusedBeforeTheStream(t *testing.T) {
	s := st.Start(t, nil)
	hi := func() obj { return input(user("1", "Hi")) }
	s.Do("POST /agui", "{").Want(http.StatusBadRequest)
	s.Do("POST /agui", `{"threadId":"t","messages":[{}]}`).Want(http.StatusBadRequest, "role")
	deep := json.RawMessage(strings.Repeat(`{"a":`, 200) + "1" + strings.Repeat("}", 200))
	for want, in := range map[string]obj{
		"threadId":    {},
		"a name is":   with(hi(), "tools", []obj{{"name": "a b"}}),
		"two tools":   with(hi(), "tools", []obj{{"name": "a"}, {"name": "a"}}),
		"at most 64":  with(hi(), "tools", make([]obj, 65)),
		"128 KiB":     with(hi(), "tools", []obj{{"name": "a", "description": strings.Repeat("x", 200<<10)}}),
		"levels deep": with(hi(), "tools", []obj{{"name": "a", "parameters": deep}}),
		"256 KiB":     with(hi(), "state", strings.Repeat("x", 300<<10)),
		"modle":       with(hi(), "forwardedProps", obj{"pawl": obj{"modle": "x"}}),
		"resolved":    resume(hi(), "r", "maybe", nil),
	} {
		s.Do("POST /agui", in).Want(http.StatusUnprocessableEntity, want)
	}
	equal(t, post(s.Client, hi()), "501")
}

func TestTheModelGetsAllThatTheClientKnows(t *testing.T) {
	m := modeltest.Script(done)
	s := st.Start(t, m)
	var picture bytes.Buffer
	st.Check(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 8, 8))))
	source := obj{"type": "data", "mimeType": "image/png", "value": base64.StdEncoding.EncodeToString(picture.Bytes())}
	in := input(obj{"id": "0", "role": "system", "content": "Be brief", "name": "app"}, user("1", "I am Ada"),
		obj{"id": "2", "role": "assistant", "content": "Hello"}, user("3", "First"),
		user("4", []obj{{"type": "text", "text": "Second"}, {"type": "image", "source": source}}))
	in["state"], in["context"] = obj{"cart": 12345678901234567}, []obj{{"description": "page", "value": "checkout"}}
	fs := post(s.Client, in)
	equal(t, fs, "Be brief | I am Ada | Hello | First | Second | Done. | success")
	holds(t, lastAsked(m).Messages, "Be brief", "I am Ada", `First\n\nSecond`, "image/png", "12345678901234567", "checkout")
	holds(t, fs.of("STATE_SNAPSHOT").last().Snapshot, `"cart":12345678901234567`)
	holds(t, fs.of("MESSAGES_SNAPSHOT").last().Messages, `"name":"app"`, "mimeType")

	linked := user("5", []obj{{"type": "image", "source": obj{"type": "url", "value": s.URL + "/healthz"}}})
	holds(t, post(s.Client, input(linked)).last(), "422", "fetches no files")
}

func TestAClientsOwnIDsDoubleNothing(t *testing.T) {
	s := st.Start(t, modeltest.Script(done))
	post(s.Client, input(user("1", "Hi")))
	fs := post(s.Client, input(user("1", "Hi"), obj{"id": "mine", "role": "assistant", "content": "Done."}, user("2", "Hi")))
	equal(t, fs, "Hi | Done. | Hi | Done. | success")
	equal(t, post(s.Client, input(user("2", "The same id"))).last().Outcome.Type, "success")
	equal(t, len(st.As[resource.Page[resource.Turn]](s.Do("GET /v1/sessions/t/turns", nil)).Items), 3)
}

func TestARetryJoinsTheTurnThatHangingUpLeftRunning(t *testing.T) {
	release := make(chan struct{})
	m := &modeltest.Model{Answer: func(ctx context.Context, _ *model.Request) (model.Reply, error) {
		select {
		case <-release:
		case <-ctx.Done():
		}
		return done, ctx.Err()
	}}
	s := st.Start(t, m)
	response := s.Open("POST /agui", with(input(user("1", "Hi")), "runId", "a"))
	s.Await("/v1/sessions/t", event.Running)
	st.Check(t, response.Body.Close())
	var retries sync.WaitGroup
	for _, in := range []obj{with(input(user("1", "Hi")), "runId", "b"), with(input(obj{"role": "user", "content": "Hi"}), "runId", "a")} {
		retries.Go(func() {
			if fs := post(s.Client, in); fs.String() != "Hi | Done. | success" || len(fs.of("TEXT_MESSAGE_CONTENT")) != 1 {
				t.Error(fs)
			}
		})
	}
	close(release)
	retries.Wait()
	equal(t, len(m.Requests()), 1)
}

func TestClientToolsWaitSideBySideAndReplaceNoneOfPawls(t *testing.T) {
	m := modeltest.Script(reply(call("client_read", `{}`), call("beep", `{}`), call("bash", `{"command":"echo ran"}`), call("beep", `{"n":2}`)), done)
	s := st.Start(t, m)
	messages := []obj{user("1", "Go")}
	fs := post(s.Client, with(input(messages...), "tools", []obj{{"name": "read", "description": "Aloud"}, {"name": "beep"}}))
	equal(t, fs, "Go | read()beep() | success")
	equal(t, len(fs.last().Outcome.Pending), 2)
	i := slices.IndexFunc(lastAsked(m).Tools, func(t model.Tool) bool { return t.Name == "read" })
	holds(t, lastAsked(m).Tools[i].Schema, "offset")

	s.Restart()
	messages = append(messages, obj{"id": "2", "role": "tool", "toolCallId": fs.last().Outcome.Pending[0], "content": ""},
		obj{"id": "3", "role": "tool", "toolCallId": fs.last().Outcome.Pending[1], "content": "", "error": "muted"})
	fs = post(s.Client, with(input(messages...), "state", obj{"volume": "zero"}))
	equal(t, len(fs.of("TOOL_CALL_START")), 2)
	equal(t, len(fs.of("TOOL_CALL_RESULT")), 1)
	messages = append(messages, obj{"id": "4", "role": "tool", "toolCallId": fs.last().Outcome.Pending[0], "content": "beeped"})
	for range 2 {
		fs = post(s.Client, input(messages...))
		equal(t, fs, "Go | read()beep()bash()beep() |  |  | ran\n[exit code 0] | beeped | Done. | success")
		equal(t, len(fs.of("TOOL_CALL_START")), 0)
	}
	holds(t, lastAsked(m).Messages, "returned nothing", "Error: muted", "beeped", "volume")
}

func TestANewMessageLeavesAClientToolUnanswered(t *testing.T) {
	s := st.Start(t, modeltest.Script(reply(call("beep", `{}`)), done))
	post(s.Client, with(input(user("1", "Go")), "tools", []obj{{"name": "beep"}}))
	fs := post(s.Client, input(user("1", "Go"), user("2", "Never mind")))
	holds(t, fs.String(), "Never mind | Done. | success")
}

func TestInterruptsAreAnsweredByResume(t *testing.T) {
	m := modeltest.Script(reply(call("ask", `{"question":"Size?"}`), call("ask", `{"question":"Colour?"}`)), touch, done)
	s := st.Start(t, m)
	open := post(s.Client, with(input(user("1", "Go")), "forwardedProps", asking)).last().Outcome.Interrupts
	equal(t, len(open), 2)
	equal(t, open[0].Reason, "input_required")
	equal(t, post(s.Client, input(user("2", "Hello?"))), "409")
	equal(t, post(s.Client, resume(input(), "r_none", "resolved", "x")), "404")
	equal(t, post(s.Client, resume(input(), open[0].ID, "resolved", true)), "422")
	equal(t, post(s.Client, resume(input(), open[0].ID, "resolved", "Large")).interrupt(t).ID, open[1].ID)

	approval := post(s.Client, resume(input(), open[1].ID, "cancelled", nil)).interrupt(t)
	holds(t, lastAsked(m).Messages, "Large", "declined")
	equal(t, post(s.Client, resume(input(), approval.ID, "resolved", "yes")), "422")
	equal(t, post(s.Client, resume(input(), approval.ID, "resolved", obj{"approved": false, "reason": "Not today"})).last().Outcome.Type, "success")
	holds(t, lastAsked(m).Messages, "Not today")
}

func TestTheFirstDecisionStands(t *testing.T) {
	s := st.Start(t, modeltest.Script(touch, done))
	id := post(s.Client, with(input(user("1", "Go")), "forwardedProps", asking)).interrupt(t).ID
	s.Do("POST /v1/requests/"+id, resource.Decision{Decision: event.Approve})
	fs := post(s.Client, resume(input(), id, "resolved", false))
	holds(t, fs.of("CUSTOM"), "pawl.warning")
	holds(t, fs.String(), "Done. | success")
	equal(t, len(fs.of("TOOL_CALL_RESULT")), 1)
}

func TestAMessageCanComeWithAResume(t *testing.T) {
	for status, want := range map[string]string{"cancelled": "[cancelled completed]", "resolved": "[completed completed]"} {
		s := st.Start(t, modeltest.Script(touch, done))
		id := post(s.Client, with(input(user("1", "Go")), "forwardedProps", asking)).interrupt(t).ID
		fs := post(s.Client, resume(input(user("1", "Go"), user("2", "And then")), id, status, true))
		holds(t, fs.String(), "And then | Done. | success")
		var statuses []event.Status
		for _, turn := range st.As[resource.Page[resource.Turn]](s.Do("GET /v1/sessions/t/turns", nil)).Items {
			statuses = append(statuses, turn.Status)
		}
		equal(t, statuses, want)
	}
}

func TestAChildsRequestIsAnInterruptOfItsRoot(t *testing.T) {
	parent, child := modeltest.Script(reply(call("agent", `{"prompt":"Touch it"}`)), done), modeltest.Script(touch, done)
	s := st.Start(t, &modeltest.Model{Answer: func(ctx context.Context, req *model.Request) (model.Reply, error) {
		if strings.Contains(req.Instructions, "Another agent") {
			return child.Answer(ctx, req)
		}
		return parent.Answer(ctx, req)
	}})
	i := post(s.Client, with(input(user("1", "Go")), "forwardedProps", asking)).interrupt(t)
	equal(t, i.Reason+i.ToolCallID, "confirmation")
	holds(t, post(s.Client, resume(input(), i.ID, "resolved", true)).String(), "Done. | success")
	_, err := os.Stat(filepath.Join(s.Work, "touched"))
	st.Check(t, err)
}

func TestATurnThatStopsShortIsAnError(t *testing.T) {
	var fault model.Fault
	s := st.Start(t, &modeltest.Model{Answer: func(ctx context.Context, _ *model.Request) (model.Reply, error) {
		if fault == "" {
			<-ctx.Done()
			return model.Reply{}, ctx.Err()
		}
		return model.Reply{}, &model.Error{Fault: fault}
	}})
	fault = model.Quota
	equal(t, post(s.Client, input(user("1", "A"))), "A | 429")
	fault = model.Invalid
	equal(t, post(s.Client, input(user("1", "A"), user("2", "B"))), "A | B | 500")
	fault = ""
	for code, end := range []func(){func() { s.Do("POST /v1/sessions/t/cancel", "{}") }, s.Stop} {
		stream := st.Frames[frame](s.Client, "POST /agui", input(user(fmt.Sprint("3", code), "C")))
		for f := range stream {
			if f.Type == "STEP_STARTED" && s.Await("/v1/sessions/t", event.Running).ID != "" {
				break
			}
		}
		end()
		equal(t, frames(slices.Collect(stream)).last().Code, []string{"499", "503"}[code])
	}
}

func TestATurnThatTheQueueCannotTakeUpEndsTheRun(t *testing.T) {
	s := st.Start(t, modeltest.Script(done), func(o *server.Options) { o.Hub.Workers = 0 })
	for f := range st.Frames[frame](s.Client, "POST /agui", input(user("1", "Hi"))) {
		if f.Type == "STATE_SNAPSHOT" {
			break
		}
	}
	st.Check(t, os.WriteFile(filepath.Join(s.Home, "config.toml"), []byte("broken ="), 0o600))
	s.Restart(func(o *server.Options) { o.Hub.Workers = 1 })
	holds(t, post(s.Client, input(user("1", "Hi"))).last(), "503", "config.toml")
}

func TestThreadsAndInterruptsOfOthersAreOutOfReach(t *testing.T) {
	s := st.Start(t, modeltest.Script(touch, done))
	theirs := s.Project("theirs")
	owner := s.User("owner", theirs)
	id := post(owner, with(input(user("1", "The heron")), "forwardedProps", asking)).interrupt(t).ID
	session := st.As[resource.Page[resource.Session]](owner.Do("GET /v1/sessions", nil)).Items[0]
	outsider, limited := s.User("outsider", s.Project("other")), owner.Key(resource.NewKey{Agent: "pawl"})
	for _, c := range []st.Client{outsider, limited} {
		for _, thread := range []string{"t", session.ID, session.Name} {
			equal(t, post(c, with(input(), "threadId", thread)), "success")
			equal(t, post(c, resume(with(input(), "threadId", thread), id, "resolved", true)), "404")
		}
	}
	outsider.Do("POST /agui", with(input(), "forwardedProps", obj{"pawl": obj{"project": "theirs"}})).Want(http.StatusNotFound)
	equal(t, post(limited, with(input(user("1", "Hi")), "forwardedProps", asking)), "403")
	equal(t, owner.Await("/v1/sessions/"+session.ID, event.Waiting).Seq, session.Seq)
	equal(t, post(s.User("colleague", theirs), with(input(), "threadId", session.ID)).interrupt(t).ID, id)
}

func TestARefusedMessageDoesNotWedgeItsThread(t *testing.T) {
	s := st.Start(t, modeltest.Script(done))
	refused := user("1", []obj{{"type": "image", "source": obj{"type": "url", "value": "https://example.com/a.png"}}})
	equal(t, post(s.Client, input(refused)).last().Code, "422")
	frames := post(s.Client, input(refused, user("2", "Never mind.")))
	equal(t, frames.last().Type+" "+frames.of("CUSTOM").last().Name, "RUN_FINISHED pawl.warning")
}

func TestAnotherClientsInterruptIsShownAndARefusedRunLeavesNothing(t *testing.T) {
	s := st.Start(t, modeltest.Script(done, touch, done))
	post(s.Client, with(input(user("1", "Hello.")), "forwardedProps", asking))
	s.Prompt("/v1/sessions/t", "Touch.")
	s.Await("/v1/sessions/t", event.Waiting)
	id := post(s.Client, input(user("1", "Hello."))).interrupt(t).ID

	for _, payload := range []obj{{"approved": true, "mode": "edit"}, {"approved": true, "args": obj{"command": "true"}}} {
		equal(t, post(s.Client, resume(input(user("1", "Hello."), user("2", "And then.")), id, "resolved", payload)).last().Code, "422")
		equal(t, len(s.Await("/v1/sessions/t", event.Waiting).Queue), 0)
	}
}

func TestACancelledTurnIsNoErrorToAClientThatStatesItsVersion(t *testing.T) {
	s := st.Start(t, modeltest.Script(modeltest.Reply(modeltest.Call("ask", `{"question":"Which?"}`))))
	in := with(input(user("1", "A")), "protocolVersion", "1.0")
	asked := post(s.Client, in)
	equal(t, asked[0].ProtocolVersion, "1.0")
	s.Do("POST /v1/sessions/t/cancel", "{}")
	s.Await("/v1/sessions/t", event.Cancelled)
	last := post(s.Client, resume(in, asked.interrupt(t).ID, "cancelled", nil)).last()
	equal(t, last.Type+" "+last.Outcome.Type, "RUN_FINISHED cancelled")
}
