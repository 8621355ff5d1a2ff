package api_test

import (
	"bytes"
	"context"
	"fmt"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/server"
	st "github.com/pawl-runtime/pawl/internal/server/servertest"
	"github.com/pawl-runtime/pawl/model"
	"github.com/pawl-runtime/pawl/model/modeltest"
	"github.com/pawl-runtime/pawl/store"
)

var asks = reply(call("ask", `{"question": "Well?"}`))

func list[T any](c st.Client, path string) []T {
	return st.As[resource.Page[T]](c.Do("GET "+path, nil)).Items
}

// names follows the cursors of a list of sessions to its end.
func names(c st.Client, query string) string {
	var all []string
	for cursor := ""; ; {
		page := st.As[resource.Page[resource.Session]](c.Do("GET /v1/sessions?limit=2&cursor="+cursor+"&"+query, nil))
		for _, s := range page.Items {
			all = append(all, s.Name)
		}
		if cursor = page.Next; cursor == "" {
			return strings.Join(all, " ")
		}
	}
}

func TestSessionsArePagedByActivityFilteredSearchedAndArchived(t *testing.T) {
	s := st.Start(t, modeltest.Script(asks, done))
	shop, lab := s.Project("shop"), s.Project("lab")
	ada := s.User("ada", shop, lab)
	for i, name := range []string{"a", "b", "c", "d", "e"} {
		ada.Session(resource.NewSession{Name: name, Project: []string{"shop", "lab"}[i%2]})
	}
	s.Session(resource.NewSession{Name: "own"})
	ada.Prompt("/v1/sessions/b", "Find the heron.")
	ada.Await("/v1/sessions/b", event.Waiting)

	equal(t, names(s.Client, ""), "b own e d c a")
	equal(t, names(ada, ""), "b e d c a")
	equal(t, names(ada, "project=shop"), "e c a")
	equal(t, names(s.Client, "user=local"), "own")
	equal(t, names(ada, "status=waiting&source=api")+"|"+names(ada, "source=cli")+"|"+names(ada, "open=true"), "b||b")
	ada.Do("GET /v1/sessions?q=HERON", nil).Want(200, `"name":"b"`, `"snippet":"Find the heron."`)
	ada.Do("GET /v1/sessions?cursor=nonsense", nil).Want(422, "leave it out")

	ada.Do("PATCH /v1/sessions/c", `{"archived": true, "title": "Old"}`).Want(200, `"title":"Old"`)
	equal(t, names(ada, "")+"|"+names(ada, "archived=true"), "b e d a|c")
	ada.Prompt("/v1/sessions/c", "Back to work.")
	equal(t, names(ada, "archived=true"), "")

	ada.Do("PATCH /v1/sessions/a", `{"kept": true}`).Want(200)
	ada.Do("DELETE /v1/sessions/a", nil).Want(409, "is kept")
	ada.Do("DELETE /v1/sessions/d", nil).Want(204)
	ada.Await("/v1/sessions/c", event.Waiting)
	s.Restart(func(o *server.Options) { o.Hub.ArchiveAfter = time.Nanosecond })
	if !st.Eventually(func() bool { return len(strings.Fields(names(s.Client, "archived=true"))) == 2 }) {
		t.Fatalf("the archive has %q, want the two that are neither kept nor waiting", names(s.Client, "archived=true"))
	}
}

func TestFollowUpsQueueAndCanBeRecalledUntilTheyBegin(t *testing.T) {
	m := modeltest.Script(asks, done)
	s := st.Start(t, m)
	session := s.Session(nil)
	first, second, third := s.Prompt(session, "First."), s.Prompt(session, "Second."), s.Prompt(session, "Third.")
	s.Await(session, event.Waiting)
	s.Do("POST "+session+"/steer", `{"text": "Briefly."}`).Want(200)
	pending := list[resource.Pending](s.Client, session+"/pending")
	equal(t, fmt.Sprint(len(pending), pending[0].Turn == second.ID, pending[2].Held), "3 true false")

	s.Do("POST "+session+"/turns/"+second.ID+"/abandon", nil).Want(200, `"status":"cancelled"`)
	s.Do(fmt.Sprintf("DELETE %s/pending/%d", session, pending[2].Seq), nil).Want(204)
	s.Do("POST /v1/requests/"+list[store.Request](s.Client, "/v1/requests")[0].ID, `{"answer": "Yes."}`).Want(200)
	equal(t, s.Await(session, event.Completed).Turn, third.ID)

	s.Do(fmt.Sprintf("DELETE %s/pending/%d", session, pending[1].Seq), nil).Want(409, `"code":"delivered"`)
	s.Do("GET "+session+"/turns/"+first.ID, nil).Want(200, `"status":"completed"`, `"text":"Done."`, `"by":"local"`)
	equal(t, len(m.Requests()), 3)
	if sent := fmt.Sprint(m.Requests()[2].Messages[4].Parts); !strings.Contains(sent, "Third.") {
		t.Errorf("the model got %s", sent)
	}
}

func TestAFailedTurnIsRecordedAndCanBeTriedAgain(t *testing.T) {
	var mended atomic.Bool
	s := st.Start(t, &modeltest.Model{Answer: func(context.Context, *model.Request) (model.Reply, error) {
		if !mended.Load() {
			return model.Reply{Stop: event.StopRefused}, nil
		}
		return done, nil
	}})
	session := s.Session(nil)
	turn := s.Prompt(session, "Try.")
	s.Await(session, event.Failed)
	s.With("Idempotency-Key", "retry:"+turn.ID).Prompt(session, resource.Prompt{Prompt: "Try.", NotBefore: time.Now().Add(time.Hour)})
	if !st.Eventually(func() bool { return strings.Contains(s.Do("GET /v1/errors", nil).Text, "refused to answer") }) {
		t.Fatal("the failure has no record")
	}
	mended.Store(true)
	again := st.As[resource.Turn](s.Do("POST "+session+"/turns/"+turn.ID+"/retry", nil))
	equal(t, s.Await(session, event.Completed).Turn, again.ID)
	s.Do("POST "+session+"/turns/"+turn.ID+"/retry", nil).Want(409, "latest turn")
}

func TestAGoalPausesAtItsLimitAndGoesOnWhenThatIsRaised(t *testing.T) {
	tasks := reply(call("tasks", `{"tasks": [{"text": "Look", "status": "done"}]}`))
	s := st.Start(t, modeltest.Script(tasks, done, done, reply(call("goal", `{"status": "met", "reason": "It is."}`)), done))
	session := s.Session(nil)
	s.Do("GET "+session+"/goal", nil).Want(404)
	s.Prompt(session, "Be done.")
	s.Await(session, event.Completed)
	s.Do("GET "+session+"/tasks", nil).Want(200, `{"text":"Look","status":"done"}`)

	s.Prompt(session, resource.Prompt{Prompt: "Be sure.", Goal: true, Limits: &event.Limits{Steps: 1}})
	equal(t, s.Await(session, event.Paused).Paused, event.Limit)
	s.Do("POST "+session+"/resume", `{"limits": {"steps": -1}}`).Want(200)
	s.Await(session, event.Completed)
	s.Do("GET "+session+"/goal", nil).Want(200, `"prompt":"Be sure."`, `"round":2`, `"status":"completed"`)
}

func TestSettingsChangeBetweenTurnsAndOnlyTheModeAndModelDuringOne(t *testing.T) {
	s := st.Start(t, modeltest.Script(asks, done))
	session := s.Session(`{"permissions": "PLAN"}`)
	s.Do("PATCH "+session, `{"effort": "high", "sandbox": "read-only"}`).Want(200, `"mode":"plan"`, `"effort":"high"`, `"sandbox":"read-only"`)
	s.Do("PATCH "+session, `{"permissions": "never"}`).Want(422, "unknown mode")
	s.Do("PATCH "+session, `{"permision": "all"}`).Want(422, "permision")
	s.Prompt(session, "Go.")
	equal(t, s.Await(session, event.Waiting).Settings.Effort, "high")
	s.Do("PATCH "+session, `{"permissions": "ask", "effort": "low"}`).Want(200, `"mode":"ask"`, `"effort":"low"`)
	s.Do("PATCH "+session, `{"sandbox": "off"}`).Want(409, `"code":"busy"`)
	s.Do("POST "+session+"/cancel", "{}").Want(200, `"status":"cancelled"`)
	s.Do("POST "+session+"/cancel", "{}").Want(409, `"code":"no_turn"`)
}

func TestASessionIsForkedRewoundExportedAndImported(t *testing.T) {
	s := st.Start(t, modeltest.Script(reply(call("write", `{"path": "out/a.txt", "content": "<b>\n"}`)), done))
	ada := s.User("ada", s.Project("shop"))
	session := ada.Session(nil)
	ada.Prompt(session, "Write.")
	ada.Await(session, event.Completed)
	ada.Do("GET "+session+"/diff", nil).Want(200, "+<b>")
	equal(t, list[resource.File](ada, session+"/artifacts")[0].Path, "out/a.txt")
	equal(t, list[resource.Sum](ada, "/v1/usage?by=user")[0].Calls, 2)

	s.Do("POST "+session+"/fork", `{"name": "copy"}`).Want(201, `"user":"local"`)
	ada.Do("POST "+session+"/fork", `{"name": "copy"}`).Want(409, `"code":"exists"`)
	ada.Do("GET /v1/sessions/copy/turns", nil).Want(200, `"prompt":"Write."`)

	export := ada.Do("GET "+session+"/export", nil).Want(200).Text
	bob := s.User("bob", s.Project("lab")).With("Content-Type", "application/x-ndjson")
	imported := st.As[resource.Session](bob.Do("POST /v1/imports", "\ufeff"+strings.ReplaceAll(export, "\n", "\r\n")))
	equal(t, imported.Settings.Owner.User, "bob")
	ada.Do("GET /v1/sessions/"+imported.ID, nil).Want(404)
	bob.Do("POST /v1/imports", export[:len(export)-10]+"\n").Want(422, "line ")

	ada.Do("PUT "+session+"/file", resource.Upload{Path: "out/a.txt", Data: []byte("mine")}).Want(200)
	ada.Do("POST "+session+"/rewind", nil).Want(409, `"paths"`)
	ada.Do("POST "+session+"/rewind", `{"force": true}`).Want(200, "a.txt")
	ada.Do("GET "+session+"/file?path=out/a.txt", nil).Want(404)
}

func TestWorkspaceFilesAreThoseThatTheSessionsToolsMayReach(t *testing.T) {
	s := st.Start(t, modeltest.Script(done))
	shop := s.Project("shop")
	ada := s.User("ada", shop)
	st.Check(t, os.WriteFile(filepath.Join(shop.Root, ".env"), []byte("KEY=1"), 0o600))
	st.Check(t, os.Symlink(s.Home, filepath.Join(shop.Root, "home")))
	session := ada.Session(`{"mask": [".env"]}`)

	ada.Do("PUT "+session+"/file", resource.Upload{Path: "a b/page.html", Data: []byte("<script>")}).Want(200)
	page := ada.Do("GET "+session+"/file?path=a+b/page.html", nil).Want(200, "<script>")
	equal(t, page.Header.Get("Content-Type")+" "+page.Header.Get("Content-Disposition"), "application/octet-stream attachment; filename=page.html")
	equal(t, fmt.Sprint(slices.Collect(func(yield func(string) bool) {
		for _, f := range list[resource.File](ada, session+"/files") {
			yield(f.Path + ":" + f.Kind)
		}
	})), "[a b:directory home:link]")

	for _, path := range []string{".env", "home/pawl.db", "../x", "/etc/passwd", "%00"} {
		ada.Do("GET "+session+"/file?path="+path, nil).Want(404)
	}
	ada.Do("GET "+session+"/file?path=a+b", nil).Want(422)
	ada.Do("PUT "+session+"/file", resource.Upload{Path: ".pawl/config.toml", Data: []byte("x")}).Want(403, "protected")
	ada.Do("PUT "+session+"/file", resource.Upload{Path: "home/config.toml", Data: []byte("x")}).Want(404)
	ada.Do("DELETE "+session+"/file?path=a+b/page.html", nil).Want(204)
}

func TestAttachmentsReachTheModelAndComeBack(t *testing.T) {
	m := modeltest.Script(done)
	s := st.Start(t, m)
	session := s.Session(nil)
	var picture bytes.Buffer
	st.Check(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 4, 4))))
	s.Prompt(session, resource.Prompt{Prompt: "Look.", Attachments: []resource.Attachment{
		{Name: "a.png", Data: picture.Bytes()}, {Name: "b.txt", Data: []byte("\ufeffone\r\ntwo\r\n")},
	}})
	s.Await(session, event.Completed)
	parts := m.Requests()[0].Messages[0].Parts
	equal(t, parts[0].Text+parts[1].File.Type, "Look.\n\n<file name=\"b.txt\">\none\ntwo\n</file>image/png")
	equal(t, s.Do("GET "+session+"/attachments/"+list[resource.StoredFile](s.Client, session+"/attachments")[0].ID, nil).Text, picture.String())
	s.Do("POST "+session+"/turns", resource.Prompt{Prompt: "Look.", Attachments: []resource.Attachment{{Name: "c", Data: []byte{0, 1, 0, 0, 0}}}}).Want(422)
}

func TestJobsAndChildrenAreListed(t *testing.T) {
	s := st.Start(t, &modeltest.Model{Answer: func(_ context.Context, req *model.Request) (model.Reply, error) {
		if len(req.Messages) > 1 || req.Messages[0].Parts[0].Text == "Help." {
			return done, nil
		}
		return reply(call("bash", `{"command": "echo up; sleep 60", "background": true}`), call("agent", `{"prompt": "Help."}`)), nil
	}})
	ada := s.User("ada", s.Project("shop"))
	session := ada.Session(`{"name": "root"}`)
	ada.Prompt(session, "Go.")
	ada.Await(session, event.Completed)

	job := list[resource.Job](ada, session+"/jobs")[0]
	equal(t, job.Command, "echo up; sleep 60")
	ada.Do("POST "+session+"/jobs/"+job.ID+"/stop", nil).Want(200, `"running":false`, `"output":"up`)
	equal(t, len(list[resource.Job](ada, session+"/jobs")), 0)
	ada.Do("GET "+session+"/jobs/..%2Fx", nil).Want(404)

	child := list[resource.Session](ada, session+"/children")[0]
	ada.Do("GET /v1/sessions/"+child.ID+"/turns", nil).Want(200, `"prompt":"Help."`)
	equal(t, names(ada, ""), "root")
}

func TestMetricsCountTurnsAndRequests(t *testing.T) {
	s := st.Start(t, modeltest.Script(asks))
	session := s.Session(nil)
	s.Prompt(session, "Go.")
	s.Await(session, event.Waiting)
	if !st.Eventually(func() bool {
		return strings.Contains(s.Do("GET /metrics", nil).Text, `pawl_turns_total{status="waiting"} 1`)
	}) {
		t.Fatal("the turn is not counted")
	}
	s.Do("GET /metrics", nil).Want(200, `pawl_sessions{status="waiting"} 1`, `pawl_model_calls_total{model="test/scripted",outcome="ok"} 1`,
		`pawl_http_requests_total{route="POST /v1/sessions/{id}/turns",status="202"} 1`)
}

func TestAServerLeavesAnEditorsTurnAloneAndRunsTheSessionsOthers(t *testing.T) {
	s := st.Start(t, modeltest.Script(done))
	_, err := s.Hub.App.Session("edited").Enqueue(t.Context(), "Go.",
		pawl.WithSettings(event.Settings{Agent: "pawl", Dir: s.Work, Editor: true, Owner: event.Owner{Source: "acp"}}))
	st.Check(t, err)
	const session = "/v1/sessions/edited"
	next := s.Prompt(session, "Next.")
	s.Do("GET "+session, nil).Want(200, `"problem":"the turn is for the editor`)
	s.Do("POST "+session+"/cancel", nil).Want(200)
	equal(t, s.Await(session, event.Completed).Turn, next.ID)
}
