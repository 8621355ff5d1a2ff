package web_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/resource"
	st "github.com/pawl-runtime/pawl/internal/server/servertest"
	"github.com/pawl-runtime/pawl/model/modeltest"
)

func TestTheSidebarFollowsSearchesAndArchives(t *testing.T) {
	s, b := start(t, "say A heron stood there.\nhang Still going")
	s.pawl("", "projects", "add", "shop", t.TempDir())
	page := s.session("Birds")
	b.waitFor("#sessions a", "Birds")
	b.waitGone("#sessions .mark")

	b.reload()
	b.choose("[name=project]", eval[string](b, `document.querySelector("[name=project]").options[1].value`))
	b.fill(message, "Stock\r")
	b.waitFor("#sessions section:first-child:has(.mark.run)", "shop")

	b.press("\x1b/heron")
	b.waitGone("#sessions a", "Stock")
	b.click("#sessions a", "A heron stood")
	b.waitFor("[data-found]", "heron")
	b.fill("#shelf [name=q]", "\b")

	b.click("#top .menu summary")
	b.click("#top .menu button", "Rename")
	b.fill("#rename input", "Waders\r")
	b.waitFor("h1", "Waders")
	b.click("#top .menu summary")
	b.click("#top .menu button", "Archive")
	b.waitFor("#top .badge", "Archived")
	b.waitGone("#sessions a", "Waders")
	b.click("#shelf [name=archived]")
	b.waitFor("#sessions a", "Waders")

	b.resize(380, 800)
	b.waitGone("#side")
	b.click("#drawer")
	b.inspect("drawer")

	b.expect("status of 404")
	s.call("DELETE /v1/sessions/"+strings.TrimPrefix(page, "/s/"), "")
	b.waitFor("h1", "Not found")
}

func TestPagesShowNobodyAnotherProjectsSession(t *testing.T) {
	s := st.Start(t, modeltest.Script(modeltest.Reply(modeltest.Say("The heron"))))
	owner, outsider := s.User("owner", s.Project("theirs")), s.User("outsider", s.Project("other"))
	session := owner.Session(nil)
	owner.Prompt(session, "The heron")
	owner.Await(session, event.Completed)
	page := "/s/" + strings.TrimPrefix(session, "/v1/sessions/")
	owner.Do("GET "+page, nil).Want(http.StatusOK, "The heron")

	paths := []string{"/", "/inbox", "/usage?by=session", "/sidebar", "/sidebar?q=heron"}
	for _, part := range []string{"", "/trace", "/earlier?from=9", "/entries/3-0?to=9", "/panels/changes", "/preview?path=x", "/trace/5"} {
		paths = append(paths, page+part)
	}
	for who, c := range map[string]st.Client{"a stranger": s.Stranger(), "an outsider": outsider, "a limited key": owner.Key(resource.NewKey{Agent: "pawl"})} {
		for _, path := range paths {
			if a := c.Do("GET "+path, nil); strings.Contains(a.Text, "The heron") || a.Status >= 500 {
				t.Errorf("%s gets %d at %s: %.200s", who, a.Status, path, a.Text)
			}
		}
	}
}

func TestDeletingASessionLeadsToANewOneEvenIfTheNewsComesFirst(t *testing.T) {
	s, b := start(t, "say Hello.")
	b.expect("status of 404")
	b.open(s.session("Hi"))
	b.waitFor(".footer")
	eval[bool](b, `{
		const real = fetch, news = Promise.withResolvers();
		window.fetch = async (url, init) => {
			const response = await real(url, init);
			if (response.status === 404) setTimeout(news.resolve, 300);
			if (init?.method === "DELETE") await news.promise;
			return response;
		};
		true
	}`)
	b.agree()
	b.click("#top .menu summary")
	b.click("#top .menu button", "Delete")
	b.waitFor("h1", "New session")
}
