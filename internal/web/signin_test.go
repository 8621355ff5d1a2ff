package web_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	st "github.com/pawl-runtime/pawl/internal/server/servertest"
)

func TestAStrangerSignsInAndLandsWhereTheyWereGoing(t *testing.T) {
	s := newSite(t, "say Hi.")
	b := s.browse()
	s.serve()
	s.pawl(st.Password, "users", "add", "ada", "--admin")
	b.expect("status of 40[14]")

	b.open("/nowhere?a=b")
	b.fill("[name=name]", "ada")
	b.fill("[name=password]", "not the password\r")
	b.waitFor("[role=alert]", "The name or the password is wrong.")
	b.inspect("signin")
	b.fill("[name=password]", st.Password+"\r")
	b.waitFor("#top", "Not found")
	b.wait(`location.pathname + location.search === "/nowhere?a=b"`)
	b.inspect("not-found")

	// A link on another site comes without the cookie.
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<html><a href="%s/elsewhere">go</a>`, s.url)
	}))
	defer other.Close()
	b.do(chromedp.Navigate(strings.Replace(other.URL, "127.0.0.1", "localhost", 1)))
	b.click("a")
	b.waitFor("#main", "/elsewhere")

	b.click("#signout button")
	b.waitFor("h1", "Sign in")
}

func TestSigningInLeadsNowhereButThisSite(t *testing.T) {
	ada := st.Start(t, nil).User("ada")
	for _, next := range []string{"https://example.invalid/x", "//example.invalid/x", `/\example.invalid/x`, "/%09/example.invalid/x", "javascript:alert(1)"} {
		page := ada.Stranger().Do("GET /signin?next="+next, nil).Want(http.StatusOK).Text
		_, then, _ := strings.Cut(page, `data-then="`)
		if !strings.HasPrefix(then, "/") || strings.ContainsAny(then[1:2], "/\\\t") {
			t.Errorf("%s leads to %.40s", next, then)
		}
	}
}
