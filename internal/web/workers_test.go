package web_test

import (
	"testing"

	"github.com/pawl-runtime/pawl/internal/pgtest"
	st "github.com/pawl-runtime/pawl/internal/server/servertest"
)

func TestAnAdministratorSeesATurnWaitForItsPoolAndMovesIt(t *testing.T) {
	s := newSite(t, "hang Working")
	s.env = append(s.env, "PAWL_DATABASE_URL="+pgtest.Start(t).Database(t))
	b := s.browse()
	s.serve()
	s.pawl(st.Password, "users", "add", "ada", "--admin")
	b.signIn("ada")

	b.open("/settings/projects")
	b.click("button", "New project")
	b.fill("#new-project [name=name]", "shop")
	b.fill("#new-project [name=pool]", "gpu")
	b.click("#new-project button", "Create")
	b.waitFor(".facts", "gpu")
	project := eval[string](b, "location.pathname")

	b.open("/settings/workers")
	session := s.call("POST /v1/sessions", `{"project": "shop"}`)
	s.call("POST /v1/sessions/"+session+"/turns", `{"prompt": "Count the stock."}`)
	b.waitFor(".notice", "1 turn waits in gpu")
	b.inspect("workers-waiting")
	b.open("/s/" + session)
	b.waitFor("#dock .notice", "The pool gpu has no worker")

	b.open(project)
	b.click("button", "Change pool")
	b.fill("#pool [name=pool]", "big")
	b.inspect("project-pool")
	b.click("#pool button", "Change")
	b.waitFor(".facts", "big")

	b.open("/settings/workers")
	worker := s.command("worker", "--pool", "big")
	st.Check(t, worker.Start())
	t.Cleanup(func() { _ = worker.Process.Kill(); _ = worker.Wait() })
	b.waitFor(".items a", "Count the stock.")
	b.waitGone("#main .notice")
	b.inspect("workers")
}
