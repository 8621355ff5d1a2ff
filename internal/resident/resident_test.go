package resident_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/diary"
	"github.com/pawl-runtime/pawl/internal/resource"
	st "github.com/pawl-runtime/pawl/internal/server/servertest"
	"github.com/pawl-runtime/pawl/model"
	"github.com/pawl-runtime/pawl/model/modeltest"
	"github.com/pawl-runtime/pawl/store"
)

const (
	sleep    = `report {"status": "wait", "until": "24h", "summary": "Asleep."}`
	complete = `report {"status": "complete", "summary": "All done."}`
	blocked  = `report {"status": "blocked", "need": "Which key?", "summary": "At the door."}`
	hang     = "(hang)"
)

// steps returns a model with a script for each step, whose last line repeats. A line is "TOOL {ARGS}", or
// else an answer. As a judge it agrees once the conversation shows proof.
func steps(scripts ...[]string) *modeltest.Model {
	return &modeltest.Model{Answer: func(ctx context.Context, req *model.Request) (model.Reply, error) {
		text := textOf(*req)
		if strings.Contains(text, "Is the goal met?") {
			return modeltest.Reply(modeltest.Say(map[bool]string{true: "MET", false: "NOT MET: nothing shows it"}[strings.Contains(text, "proof")])), nil
		}
		number := regexp.MustCompile(`This is step (\d+)`).FindStringSubmatch(text)
		if number == nil {
			return model.Reply{}, errors.New("the step is not told its number")
		}
		n, _ := strconv.Atoi(number[1])
		script, given := scripts[min(n, len(scripts))-1], 0
		for _, m := range req.Messages {
			if m.Role == model.Assistant {
				given++
			}
		}
		line := script[min(given, len(script)-1)]
		reply := modeltest.Reply(modeltest.Say(line))
		if name, args, isCall := strings.Cut(line, " {"); isCall {
			reply = modeltest.Reply(modeltest.Call(name, "{"+args))
		} else if line == hang {
			<-ctx.Done()
			return reply, context.Cause(ctx)
		}
		reply.Usage = event.Usage{Input: 90, Output: 10}
		return reply, nil
	}}
}

func textOf(req model.Request) string {
	text, _ := json.Marshal(req.Messages)
	return string(text)
}

// told fails unless the model's last request holds each text.
func told(t *testing.T, m *modeltest.Model, texts ...string) {
	t.Helper()
	last := textOf(m.Requests()[len(m.Requests())-1])
	for _, text := range texts {
		if !strings.Contains(last, text) {
			t.Fatalf("the model was not told %q: %s", text, last)
		}
	}
}

type resident struct {
	st.Client
	t    *testing.T
	path string
}

func add(t *testing.T, c st.Client, fields string) resident {
	t.Helper()
	id := st.As[resource.Resident](c.Do("POST /v1/residents", `{"objective": "Mind the shop."`+fields+`}`)).ID
	return resident{c, t, "/v1/residents/" + id}
}

func (r resident) post(verb, body string) {
	r.t.Helper()
	r.Do("POST "+r.path+"/"+verb, body).Want(http.StatusOK)
}

// await returns the resident once it is in a state, and has ended so many steps.
func (r resident) await(state resource.ResidentState, ended int) (v resource.Resident, history []diary.Entry) {
	r.t.Helper()
	if !st.Eventually(func() bool {
		history = st.As[resource.Page[diary.Entry]](r.Do("GET "+r.path+"/history", nil)).Items
		v = st.As[resource.Resident](r.Do("GET "+r.path, nil))
		return v.State == state && len(history) == ended && (v.Step == nil && v.Steps == ended || v.Step != nil && v.Step.Turn != "" && v.Steps == ended+1)
	}) {
		r.t.Fatalf("want %s after %d steps, got %+v\n%+v", state, ended, v, history)
	}
	return v, history
}

func TestEachStepIsAFreshSessionThatKnowsTheLastSummaryAndCanRecallTheRest(t *testing.T) {
	t.Parallel()
	m := steps(
		[]string{`report {"status": "wait", "until": "0s", "summary": "Counted the apples.", "findings": "Crate 7 has WORMS."}`},
		[]string{`report {"status": "Wait", "until": "0s", "summary": "Counted the pears."}`},
		[]string{`recall {"words": "worms crate"}`, `recall {"step": 9}`, sleep})
	s := st.Start(t, m)
	r := add(t, s.Client, `, "rest": "1s"`)
	v, history := r.await(resource.ResidentWaiting, 3)
	told(t, m, "Mind the shop.", "Counted the pears.", "The wait that you asked for is over.", "Crate 7 has WORMS.", "step 9 cannot be recalled")
	for _, req := range m.Requests()[2:3] {
		if strings.Contains(textOf(req), "apples") {
			t.Errorf("the third step began with the first one's words: %s", textOf(req))
		}
	}
	if v.Summary != "Asleep." || v.Today != (resource.Allowance{Steps: 3, Tokens: 500}) || !v.Next.Equal(history[0].Until) || history[0].Session == history[1].Session {
		t.Errorf("%+v\n%+v", v, history)
	}
	if own := st.As[resource.Page[resource.Session]](s.Do("GET /v1/sessions", nil)).Items; len(own) > 0 {
		t.Errorf("a person's list has %+v", own)
	}
	page := st.As[resource.Page[diary.Entry]](s.Do("GET "+r.path+"/history?limit=2", nil))
	if rest := st.As[resource.Page[diary.Entry]](s.Do("GET "+r.path+"/history?cursor="+page.Next, nil)); len(rest.Items) != 1 || rest.Items[0].Number != 1 {
		t.Errorf("the second page is %+v", rest)
	}
}

func TestAResidentOnlyReadsUnlessToldOtherwise(t *testing.T) {
	t.Parallel()
	m := steps([]string{`write {"path": "note", "content": "x"}`, sleep})
	s := st.Start(t, m)
	r := add(t, s.Client, "")
	r.await(resource.ResidentWaiting, 1)
	if _, err := os.Stat(filepath.Join(s.Work, "note")); err == nil {
		t.Fatal("it wrote")
	}
	told(t, m, "nobody is here to approve a plan")
	if i := slices.IndexFunc(m.Requests()[0].Tools, func(t model.Tool) bool { return slices.Contains([]string{"schedule", "ask", "plan", "goal"}, t.Name) }); i >= 0 {
		t.Errorf("it has the tool %s", m.Requests()[0].Tools[i].Name)
	}
	s.Do("PUT "+r.path, `{"objective": "Mind the shop.", "permissions": "edit"}`).Want(http.StatusOK)
	r.post("wake", `{"message": "You may write now."}`)
	r.await(resource.ResidentWaiting, 2)
	told(t, m, "You may write now.")
	_, err := os.Stat(filepath.Join(s.Work, "note"))
	st.Check(t, err)
}

func TestAReportThatIsWrongOrMissingIsSentBack(t *testing.T) {
	t.Parallel()
	m := steps([]string{
		"I am off.", `report {"status": "wait", "summary": "s"}`, `report {"status": "wait", "until": "2001-01-01T00:00:00Z", "summary": "s"}`,
		`report {"status": "wait", "until": "9000h", "summary": "s"}`, `report {"status": "blocked", "summary": "s"}`,
		`report {"status": "dunno", "summary": "s"}`, `report {"status": "complete", "summary": " "}`, sleep,
	}, []string{"I am off."})
	r := add(t, st.Start(t, m).Client, "")
	r.await(resource.ResidentWaiting, 1)
	told(t, m, "has no report yet", "until is a length", "has passed", "at most 31 days", "say in need", "the status is", "the summary is empty")
	r.post("wake", "{}")
	if v, history := r.await(resource.ResidentWaiting, 2); history[0].Outcome != diary.Failed || !strings.Contains(v.Note, "without a report") || v.Summary != "Asleep." {
		t.Fatalf("%+v\n%+v", v, history)
	}
}

func TestAClaimOfCompleteMustPassTheCheckOrElseAReview(t *testing.T) {
	t.Parallel()
	m := steps([]string{complete, "Done.", `write {"path": "proof", "content": "x"}`, complete, "Done."})
	s := st.Start(t, m)
	add(t, s.Client, `, "permissions": "all", "check": "test -f proof"`).await(resource.ResidentComplete, 1)
	told(t, m, "The check failed")
	add(t, s.Client, `, "permissions": "all"`).await(resource.ResidentComplete, 1)
	told(t, m, "nothing shows it", "Is the goal met?")

	v, history := add(t, s.Client, `, "permissions": "all", "check": "false", "limits": {"steps": 6}`).await(resource.ResidentWaiting, 1)
	if history[0].Outcome != diary.Failed || v.Summary != "" || !strings.Contains(v.Note, "the limit of 6 steps") {
		t.Fatalf("%+v\n%+v", v, history)
	}
}

func TestAnOutageOfTheJudgeFailsNoStep(t *testing.T) {
	t.Parallel()
	m := steps([]string{complete, "Done, with proof."})
	var judged atomic.Int64
	answer := m.Answer
	m.Answer = func(ctx context.Context, req *model.Request) (model.Reply, error) {
		if strings.Contains(textOf(*req), "Is the goal met?") && judged.Add(1) == 1 {
			return model.Reply{}, &model.Error{Fault: model.Transient, Message: "not now", RetryAfter: time.Hour}
		}
		return answer(ctx, req)
	}
	add(t, st.Start(t, m).Client, "").await(resource.ResidentComplete, 1)
	if len(m.Requests()) != 4 {
		t.Errorf("the model was called %d times, want twice for the step and twice to judge it", len(m.Requests()))
	}
}

// listen returns what a new webhook is sent.
func listen(t *testing.T, s *st.Server, events ...string) <-chan resource.WebhookEvent {
	heard := make(chan resource.WebhookEvent, 10)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var e resource.WebhookEvent
		_ = json.NewDecoder(r.Body).Decode(&e)
		heard <- e
	}))
	t.Cleanup(receiver.Close)
	s.Do("POST /v1/webhooks", resource.NewWebhook{URL: receiver.URL, Events: events}).Want(http.StatusCreated)
	return heard
}

func TestWebhooksHearThatAResidentGivesUpEvenIfNoStepCouldStart(t *testing.T) {
	t.Parallel()
	s := st.Start(t, steps([]string{sleep}))
	shop := s.Project("shop")
	r := add(t, s.User("bea", shop), `, "name": "clerk"`)
	v, _ := r.await(resource.ResidentWaiting, 1)
	st.Check(t, s.Hub.Access.SetMember(t.Context(), shop.ID, "bea", false))
	r.Client = s.Client
	heard := listen(t, s)
	for i, state := range append(slices.Repeat([]resource.ResidentState{resource.ResidentWaiting}, 4), resource.ResidentBlocked) {
		r.post("wake", "{}")
		r.await(state, i+2)
	}
	e := <-heard
	s.Do("GET /v1/sessions/"+e.Data.Session, nil).Want(http.StatusOK, `"dir":"`+shop.Root, `"sandbox":"read-only"`)
	if e.Data.Status != event.Failed || e.Data.Owner.Source != "resident:"+v.ID || !strings.Contains(e.Data.Reason, "clerk has given up: 5 steps in a row failed") {
		t.Errorf("%+v", e)
	}
}

func TestBeingBlockedIsAQuestionWhoseAnswerWakesIt(t *testing.T) {
	t.Parallel()
	m := steps([]string{blocked})
	s := st.Start(t, m)
	heard := listen(t, s, "turn.waiting")
	r := add(t, s.Client, "")

	v, _ := r.await(resource.ResidentBlocked, 0)
	inbox := st.As[resource.Page[store.Request]](s.Do("GET /v1/requests", nil)).Items
	if e := <-heard; len(inbox) != 1 || inbox[0].ID != v.Request || v.Note != "Which key?" || e.Data.Requests[0].Question != v.Note || e.Data.Owner.Source != "resident:"+v.ID {
		t.Fatalf("%+v\n%+v\n%+v", v, inbox, e)
	}
	s.Restart()
	s.Do("POST /v1/requests/"+v.Request, `{"answer": "The blue one."}`)
	r.await(resource.ResidentBlocked, 1)
	told(t, m, "Which key?", "The blue one.", "At the door.")

	r.post("wake", `{"message": "Try the window."}`)
	v, _ = r.await(resource.ResidentBlocked, 2)
	told(t, m, "Which key?", "Try the window.")

	s.Do("POST /v1/requests/"+v.Request, `{"decision": "deny"}`)
	if v, _ = r.await(resource.ResidentBlocked, 3); v.Step != nil || !v.Next.IsZero() {
		t.Fatalf("a declined question woke it: %+v", v)
	}
}

func TestAStepIsCutOffAtTheDaysTokensAndNoWakeGetsPastThem(t *testing.T) {
	t.Parallel()
	n := 0
	m := &modeltest.Model{Answer: func(context.Context, *model.Request) (model.Reply, error) {
		n++
		reply := modeltest.Reply(modeltest.Call("recall", fmt.Sprintf(`{"before": %d}`, n)))
		reply.Usage.Input = 100
		return reply, nil
	}}
	r := add(t, st.Start(t, m).Client, `, "daily": {"tokens": 300}`)
	r.await(resource.ResidentWaiting, 1)
	r.post("wake", "{}")
	if v, _ := r.await(resource.ResidentWaiting, 1); v.Today.Tokens != 300 || v.Note != "it has used up the day's tokens" || v.Next.Hour()+v.Next.Minute() != 0 {
		t.Fatalf("%+v", v)
	}
}

func TestStopCancelsTheStepAndPauseDoesNot(t *testing.T) {
	t.Parallel()
	m := steps([]string{hang})
	s := st.Start(t, m)
	r := add(t, s.Client, `, "name": "Shop"`)
	v, _ := r.await(resource.ResidentWorking, 0)
	s.Do("POST /v1/residents/shop/pause", nil).Want(http.StatusOK, `"paused"`)
	s.Await("/v1/sessions/"+v.Step.Session, event.Running)
	s.Do("POST "+r.path+"/wake", "{}").Want(http.StatusConflict, "resume it first")

	r.post("stop", "")
	if _, history := r.await(resource.ResidentStopped, 1); history[0].Outcome != diary.Stopped {
		t.Fatalf("%+v", history)
	}
	r.post("resume", "")
	v, _ = r.await(resource.ResidentWorking, 1)
	s.Do("DELETE "+r.path, nil).Want(http.StatusNoContent)
	s.Await("/v1/sessions/"+v.Step.Session, event.Cancelled)
	s.Do("GET "+r.path, nil).Want(http.StatusNotFound)
	for e, err := range diary.Of(s.Hub.DB, v.ID).Before(t.Context(), 0) {
		st.Check(t, err)
		t.Errorf("its memory has %+v", e)
	}
}

func TestAResidentLosesItsRightsWithItsOwner(t *testing.T) {
	t.Parallel()
	s := st.Start(t, steps([]string{sleep}))
	shop := s.Project("shop")
	r := add(t, s.User("bea", shop), "")
	r.await(resource.ResidentWaiting, 1)
	st.Check(t, s.Hub.Access.SetMember(t.Context(), shop.ID, "bea", false))
	r.Do("GET "+r.path, nil).Want(http.StatusNotFound)

	r.Client = s.Client
	r.post("wake", "{}")
	if _, history := r.await(resource.ResidentWaiting, 2); history[0].Outcome != diary.Failed || history[0].Session != "" {
		t.Fatalf("%+v", history[0])
	}
	r.post("resume", "")
	r.post("wake", "{}")
	if _, history := r.await(resource.ResidentWaiting, 3); history[0].Outcome != diary.Wait {
		t.Fatalf("%+v", history[0])
	}
}

func TestWhatAStepCouldNotDoIsRefusedAtOnce(t *testing.T) {
	t.Parallel()
	s := st.Start(t, steps([]string{sleep}))
	add(t, s.Client, `, "name": "shop"`)
	s.Do("POST /v1/residents", `{"objective": "o", "name": "SHOP"}`).Want(http.StatusConflict, "already")
	for fields, want := range map[string]string{
		`"objective": " "`: "is empty", `"name": "res_x"`: "as ids do", `"cron": "often"`: "cron", `"cron": "@daily", "every": "1h"`: "not both",
		`"rest": "1ms"`: "too short", `"rest": "48h"`: "at most 24h", `"zone": "Mars"`: "time zone", `"network": "on"`: "permissions edit",
		`"agent": "nobody"`: "no agent named", `"permissions": "some"`: "unknown mode", `"daily": {"steps": -1}`: "steps", `"cwd": "nowhere"`: "not a directory",
	} {
		if a := s.Do("POST /v1/residents", `{"objective": "o", `+fields+`}`); a.Status/100 != 4 || !strings.Contains(a.Text, want) {
			t.Errorf("%s: %d %s", fields, a.Status, a.Text)
		}
	}
}
