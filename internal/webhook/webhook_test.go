package webhook_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	standard "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/resource"
	st "github.com/pawl-runtime/pawl/internal/server/servertest"
	"github.com/pawl-runtime/pawl/model"
	"github.com/pawl-runtime/pawl/model/modeltest"
)

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("\n got %v\nwant %v", got, want)
	}
}

func says(text string) model.Reply { return modeltest.Reply(modeltest.Say(text)) }

type post struct {
	header http.Header
	body   []byte
}

// A receiver answers with its status, or with none says nothing.
type receiver struct {
	t      *testing.T
	hook   resource.Webhook
	path   string
	status atomic.Int64
	posts  chan post
}

func receive(t *testing.T, c st.Client, status int64, wish resource.NewWebhook) *receiver {
	r := &receiver{t: t, posts: make(chan post, 100)}
	r.status.Store(status)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		status := int(r.status.Load())
		if r.posts <- (post{request.Header, body}); status == 0 {
			<-request.Context().Done()
			return
		}
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(status)
	}))
	t.Cleanup(func() { server.CloseClientConnections(); server.Close() })
	wish.URL = server.URL + "/token-in-the-path"
	r.hook = st.As[resource.Webhook](c.Do("POST /v1/webhooks", wish))
	r.path = "/v1/webhooks/" + r.hook.ID
	return r
}

// next has the specification's own library verify what comes.
func (r *receiver) next() (id string, e resource.WebhookEvent) {
	r.t.Helper()
	select {
	case p := <-r.posts:
		verifier, err := standard.NewWebhook(r.hook.Secret)
		st.Check(r.t, err)
		st.Check(r.t, verifier.Verify(p.body, p.header))
		st.Check(r.t, json.Unmarshal(p.body, &e))
		id = p.header.Get("webhook-id")
	case <-time.After(30 * time.Second):
		r.t.Fatal("nothing came")
	}
	return id, e
}

func (r *receiver) await(c st.Client, holds func(resource.Webhook) bool) {
	r.t.Helper()
	var w resource.Webhook
	if !st.Eventually(func() bool { w = st.As[resource.Webhook](c.Do("GET "+r.path, nil)); return holds(w) }) {
		r.t.Fatalf("%+v", w)
	}
}

func turn(c st.Client, title, project string) {
	session := c.Session(resource.NewSession{Title: title, Project: project})
	c.Prompt(session, "Go.")
	c.Await(session, event.Completed)
}

func TestAReceiverCanAnswerATurnThatWaitsWhileAnotherHangs(t *testing.T) {
	t.Parallel()
	s := st.Start(t, modeltest.Script(modeltest.Reply(modeltest.Call("ask", `{"question": "Well?"}`)), says(strings.Repeat("long ", 9000))))
	hung, r := receive(t, s.Client, 0, resource.NewWebhook{}), receive(t, s.Client, 204, resource.NewWebhook{})
	asked := s.Prompt(s.Session(nil), "Go.")
	hung.next()
	_, e := r.next()
	equal(t, [...]string{e.Type, e.Data.Session, e.Data.Turn, e.Data.Requests[0].Question}, [...]string{"turn.waiting", asked.Session, asked.ID, "Well?"})
	s.Do("POST /v1/requests/"+e.Data.Requests[0].ID, `{"answer": "Yes."}`)
	if _, e = r.next(); e.Type != "turn.finished" || e.Data.Status != event.Completed || !e.Data.Cut || len(e.Data.Text) > 16<<10 {
		t.Fatalf("%.500v", e)
	}
	hung.await(s.Client, func(w resource.Webhook) bool { return w.Backlog == 2 && w.Secret == "" })
	stored, err := s.Hub.DB.Records(t.Context(), "webhook", r.hook.ID, 1)
	st.Check(t, err)
	equal(t, strings.Contains(string(stored[0].Data), r.hook.Secret[6:30]), false)
}

func TestEventsWaitInOrderForAReceiverThatIsDownAcrossARestart(t *testing.T) {
	t.Parallel()
	s := st.Start(t, modeltest.Script(says("Done.")))
	r := receive(t, s.Client, 503, resource.NewWebhook{})
	for _, title := range []string{"1", "2", "3"} {
		turn(s.Client, title, "")
	}
	first, _ := r.next()
	r.await(s.Client, func(w resource.Webhook) bool { return w.Attempts > 1 && w.Backlog == 3 && w.State == "retrying" })
	records := s.Do("GET /v1/errors", nil).Text
	equal(t, strings.Count(records, "answered 503"), 1)
	equal(t, strings.Contains(records, "token-in-the-path"), false)
	s.Stop()
	r.status.Store(200)
	s.Restart()
	var titles []string
	for !slices.Contains(titles, "3") {
		id, e := r.next()
		equal(t, id == first, e.Data.Title == "1")
		titles = append(titles, e.Data.Title)
	}
	equal(t, strings.Join(slices.Compact(titles), ""), "123")
	r.await(s.Client, func(w resource.Webhook) bool { return w.Backlog == 0 && w.State == "active" })
}

func TestARefusedEventIsGivenUpAndGoneDisablesUntilATest(t *testing.T) {
	t.Parallel()
	s := st.Start(t, modeltest.Script(says("Done.")))
	r := receive(t, s.Client, 422, resource.NewWebhook{})
	turn(s.Client, "1", "")
	r.await(s.Client, func(w resource.Webhook) bool { return w.Dropped == 1 && strings.Contains(w.LastError, "given up") })
	r.status.Store(410)
	turn(s.Client, "2", "")
	r.await(s.Client, func(w resource.Webhook) bool { return w.State == "disabled" && w.Backlog == 1 })
	r.status.Store(307)
	s.Do("POST "+r.path+"/test", nil).Want(http.StatusOK, "redirects are not followed")
	r.status.Store(200)
	s.Do("POST "+r.path+"/test", nil).Want(http.StatusOK, `"delivered":true`)
	var titles strings.Builder
	for range 7 {
		_, e := r.next()
		titles.WriteString(e.Data.Title + ",")
	}
	equal(t, titles.String(), "1,1,1,2,,,2,")
}

func TestAWebhookSeesOnlyItsProjectAndWhatItsMakerStillCan(t *testing.T) {
	t.Parallel()
	s := st.Start(t, modeltest.Script(says("Done.")))
	a, b := s.Project("a"), s.Project("b")
	root, ada := s.User("root"), s.User("ada")
	ofB, adas := receive(t, root, 200, resource.NewWebhook{Project: "b", Events: []string{"turn.finished"}}), receive(t, ada, 200, resource.NewWebhook{})
	title := func(r *receiver) string { _, e := r.next(); return e.Data.Title }
	both := func() {
		turn(root, "a", a.ID)
		turn(root, "b", b.ID)
	}
	both()
	equal(t, title(ofB)+title(adas)+title(adas), "bab")
	root.Do("PUT /v1/projects/b/members/ada", nil)
	root.Do("PATCH /v1/users/ada", `{"admin": false}`).Want(http.StatusOK)
	both()
	equal(t, title(adas), "b")
	root.Do("PATCH /v1/users/ada", `{"disabled": true}`).Want(http.StatusOK)
	turn(root, "b", b.ID)
	adas.await(root, func(w resource.Webhook) bool {
		return strings.Contains(w.LastError, "is disabled") && w.Dropped == 0 && len(adas.posts) == 0
	})
	root.Do("POST "+adas.path+"/test", nil).Want(http.StatusOK)
	adas.next()
	equal(t, title(adas), "b")
}

func TestAWrongWebhookIsRefused(t *testing.T) {
	s := st.Start(t, nil)
	for wish, want := range map[string]string{
		`{"url": "file:///x"}`: "http://", `{"url": "http://a:b@localhost/"}`: "password", `{"url": "http://localhost:99999"}`: "no port",
		`{"url": "http://localhost/", "events": ["turn.started"]}`: "turn.waiting",
	} {
		s.Do("POST /v1/webhooks", wish).Want(http.StatusUnprocessableEntity, want)
	}
}
