package schedule_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/config"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/server"
	st "github.com/pawl-runtime/pawl/internal/server/servertest"
	"github.com/pawl-runtime/pawl/internal/timetable"
	"github.com/pawl-runtime/pawl/model"
	"github.com/pawl-runtime/pawl/model/modeltest"
	"github.com/pawl-runtime/pawl/store"
)

var done = modeltest.Reply(modeltest.Say("Done."))

func add(c st.Client, wish string) (path string) {
	return "/v1/schedules/" + st.As[resource.Schedule](c.Do("POST /v1/schedules", wish)).ID
}

func list(c st.Client) []resource.Schedule {
	return st.As[resource.Page[resource.Schedule]](c.Do("GET /v1/schedules", nil)).Items
}

// lastRun waits until no run is about to start.
func lastRun(t *testing.T, c st.Client, path string) timetable.Run {
	t.Helper()
	var s resource.Schedule
	if !st.Eventually(func() bool {
		s = st.As[resource.Schedule](c.Do("GET "+path, nil))
		return !s.Pending && len(s.Runs) > 0
	}) {
		t.Fatalf("it did not run: %+v", s)
	}
	return s.Runs[0]
}

func runNow(t *testing.T, c st.Client, path string) timetable.Run {
	t.Helper()
	c.Do("POST "+path+"/run", nil).Want(http.StatusAccepted)
	return lastRun(t, c, path)
}

func sandboxed(o *server.Options) {
	o.Hub.App.Override = func(c *config.Config) { c.Sandbox, c.Limits.Steps = "workspace", 50 }
}

func TestWhatCouldNeverRunIsRefusedAtOnce(t *testing.T) {
	t.Parallel()
	s := st.Start(t, modeltest.Script(), sandboxed)
	admin, member := s.User("root"), s.User("ada", s.Project("p"))
	for fields, want := range map[string]string{
		`"cron": "0 0 31 4 *"`: "never due", `"every": "1ms"`: "too short", `"at": "2001-01-01T00:00:00Z"`: "has passed", `"name": "x"`: "one of",
		`"every": "1h", "permissions": "most"`: "unknown mode", `"every": "1h", "effort": "much"`: "much", `"every": "1h", "agent": "nobody"`: "no agent",
		`"every": "1h", "worktree": true`: "Git repository",
		`"every": "1h", "cwd": "missing"`: "not a directory", `"every": "1h", "schema": {"pattern": "("}`: "schema",
		`"every": "1h", "not_before": "2099-01-01T00:00:00Z"`: "own times", `"every": "1h", "judge": "a/b"`: "for a goal",
		`"every": "1h", "context": "` + strings.Repeat("x", timetable.MaxPrompt) + `"`: "256 KiB",
	} {
		admin.Do("POST /v1/schedules", `{"prompt": "Look.", `+fields+`}`).Want(http.StatusUnprocessableEntity, want)
	}
	admin.Do("POST /v1/schedules", `{"prompt": "Look.", "every": "1h", "session": "s_none"}`).Want(http.StatusNotFound)
	admin.Do("POST /v1/schedules", `{"prompt": "Look.", "every": "1h", "sandbox": "off"}`).Want(http.StatusForbidden, "never signed in")
	member.Do("POST /v1/schedules", `{"prompt": "Look.", "every": "1h", "cwd": "/"}`).Want(http.StatusForbidden, "outside the project")
	member.Do("POST /v1/schedules", `{"prompt": "Look.", "every": "1h", "limits": {"steps": -1}}`).Want(http.StatusForbidden, "limits")
	equal(t, len(list(admin)), 0)
	st.Start(t, nil).Do("POST /v1/schedules", `{"prompt": "Look.", "every": "1h"}`).Want(http.StatusUnprocessableEntity, "no_model")
}

func TestAScheduleActsWithThePresentRightsOfWhoeverChangedItLast(t *testing.T) {
	t.Parallel()
	s := st.Start(t, modeltest.Script(done))
	p := s.Project("p")
	admin, ada, bob := s.User("root"), s.User("ada", p), s.User("bob", p)
	path := add(admin, `{"prompt": "Look.", "every": "24h", "project": "p", "name": "Nightly", "priority": 7}`)

	session := ada.Await("/v1/sessions/"+runNow(t, ada, path).Session, event.Completed)
	equal(t, session.Settings.Owner, event.Owner{Project: p.ID, User: "ada", Source: "schedule"})
	equal(t, session.Title, "Nightly")
	equal(t, session.Order.Priority, 7)
	equal(t, st.As[resource.Schedule](ada.Do("POST "+path+"/pause", nil)).Owner.User, "root")
	equal(t, st.As[resource.Schedule](ada.Do("PUT "+path, `{"prompt": "Mine.", "every": "1s"}`)).Owner.User, "ada")

	ada.Do("POST "+path+"/resume", nil).Want(http.StatusOK)
	admin.Do("PATCH /v1/users/ada", `{"disabled": true}`).Want(http.StatusOK)
	if !st.Eventually(func() bool { r := lastRun(t, bob, path); return r.Outcome == timetable.Failed && r.Repeats > 0 }) {
		t.Fatal("it goes on")
	}
	equal(t, strings.Count(bob.Do("GET /v1/errors", nil).Text, "it acts for ada"), 1)
	bob.Do("POST "+path+"/resume", nil).Want(http.StatusOK, `"user":"bob"`)
	equal(t, st.Eventually(func() bool { return lastRun(t, bob, path).Outcome != timetable.Failed }), true)
	bob.Do("DELETE "+path, nil).Want(http.StatusNoContent)
}

func TestALimitedKeyHasOnlyItsOwnSchedules(t *testing.T) {
	t.Parallel()
	s := st.Start(t, modeltest.Script(done))
	ada := s.User("ada", s.Project("p"))
	key := ada.Key(resource.NewKey{Agent: "pawl"})
	theirs, own := add(ada, `{"prompt": "Look.", "every": "24h"}`), add(key, `{"prompt": "Look.", "every": "24h", "session": "desk"}`)
	key.Do("POST "+theirs+"/run", nil).Want(http.StatusNotFound)
	key.Do("PUT "+own, `{"prompt": "Look.", "every": "24h", "permissions": "all"}`).Want(http.StatusForbidden)
	equal(t, len(list(key)), 1)
	equal(t, len(list(ada)), 2)
	key.Await("/v1/sessions/"+runNow(t, key, own).Session, event.Completed)
}

func calls(args ...string) (replies []model.Reply) {
	for _, a := range args {
		replies = append(replies, modeltest.Reply(modeltest.Call("schedule", a)))
	}
	return append(replies, done)
}

func offered(r model.Request) bool {
	return slices.ContainsFunc(r.Tools, func(t model.Tool) bool { return t.Name == "schedule" })
}

func TestAModelsScheduleNeedsApprovalAndIsNoLooserThanItsSession(t *testing.T) {
	t.Parallel()
	m := modeltest.Script(calls(`{"action": "list"}`, `{"action": "create", "prompt": "Later.", "every": "1h", "new_session": true}`)...)
	s := st.Start(t, m, sandboxed)
	admin := s.User("root")
	session := admin.Session(`{"permissions": "edit", "sandbox": "read-only", "network": "on", "mask": ["private"]}`)
	admin.Prompt(session, resource.Prompt{Prompt: "Go.", Limits: &event.Limits{Steps: 9}})
	admin.Await(session, event.Waiting)
	equal(t, len(list(admin)), 0)
	admin.Do("PATCH "+session, `{"permissions": "ask"}`).Want(http.StatusOK)
	admin.Do("POST /v1/requests/"+st.As[resource.Page[store.Request]](admin.Do("GET /v1/requests", nil)).Items[0].ID, `{"decision": "approve"}`)
	was := admin.Await(session, event.Completed).Settings

	got := admin.Await("/v1/sessions/"+runNow(t, admin, "/v1/schedules/"+list(admin)[0].ID).Session, event.Completed).Settings
	equal(t, [...]string{got.Mode, got.Sandbox, got.Network, got.Dir, got.Masked[0], got.Owner.User}, [...]string{"ask", "read-only", "off", was.Dir, was.Masked[0], "root"})
	equal(t, got.Limits.Steps, 9)
	equal(t, offered(m.Requests()[0]), true)
	equal(t, offered(m.Requests()[3]), false)
}

func TestAModelHasFewSchedulesAndReachesOnlyThose(t *testing.T) {
	t.Parallel()
	create := `{"action": "create", "prompt": "Later.", "at": "2h"}`
	s := st.Start(t, modeltest.Script())
	others := strings.TrimPrefix(add(s.Client, `{"prompt": "Look.", "every": "24h"}`), "/v1/schedules/")
	script := append(slices.Repeat([]string{create}, 6), `{"action": "create", "prompt": "Later.", "every": "5s"}`, `{"action": "delete", "id": "`+others+`"}`)
	s.Restart(func(o *server.Options) { o.Hub.App.Model = modeltest.Script(calls(script...)...) })
	session := s.Session(nil)
	s.Prompt(session, "Go.")
	id := s.Await(session, event.Completed).ID
	s.Do("GET "+session+"/export", nil).Want(http.StatusOK, "at most 5", "shortest wait", "has no schedule")
	equal(t, len(list(s.Client)), 6)
	equal(t, runNow(t, s.Client, "/v1/schedules/"+list(s.Client)[1].ID).Session, id)
}

func TestAModelsScheduleActsForWhoeverPromptedTheTurn(t *testing.T) {
	t.Parallel()
	s := st.Start(t, modeltest.Script(calls(`{"action": "create", "prompt": "Later.", "every": "1h"}`)...))
	shop := s.Project("shop")
	ada, bob := s.User("ada", shop), s.User("bob", shop)
	session := ada.Key(resource.NewKey{}).Session(nil)
	bob.Prompt(session, "Go.")
	bob.Await(session, event.Completed)
	equal(t, list(ada)[0].Owner.User+" "+list(ada)[0].Owner.Key, "bob ")
}
