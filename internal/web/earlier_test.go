package web_test

import (
	"fmt"
	"html"
	"math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/resource"
	st "github.com/pawl-runtime/pawl/internal/server/servertest"
	"github.com/pawl-runtime/pawl/model"
	"github.com/pawl-runtime/pawl/model/modeltest"
)

func TestAPageAndItsEarlierPartsHaveEachTurnThatWasNotRewoundOnce(t *testing.T) {
	const turns = 90
	s := st.Start(t, modeltest.Script(slices.Repeat([]model.Reply{modeltest.Reply(modeltest.Say("Yes."))}, turns)...))
	session, dice := s.Session(nil), rand.New(rand.NewPCG(1, 2))
	var want, ids []string
	for i := range turns {
		prompt := fmt.Sprintf("prompt-%d.", i)
		want, ids = append(want, prompt), append(ids, s.Prompt(session, prompt).ID)
		s.Await(session, event.Completed)
		if back := len(ids) - 1 - dice.IntN(3); back > 0 && dice.IntN(6) == 0 {
			s.Do("POST "+session+"/rewind", resource.Rewind{Turn: ids[back]}).Want(http.StatusOK)
			if dice.IntN(2) == 0 {
				s.Do("POST "+session+"/rewind", resource.Rewind{Undo: true}).Want(http.StatusOK)
			} else {
				want, ids = want[:back], ids[:back]
			}
		}
	}

	var got []string
	parts := 0
	for path := strings.Replace(session, "/v1/sessions", "/s", 1); path != ""; parts++ {
		text := s.Do("GET "+path, nil).Want(http.StatusOK).Text
		var prompts []string
		for _, found := range regexp.MustCompile(`class="verbatim">(prompt-\d+\.)`).FindAllStringSubmatch(text, -1) {
			prompts = append(prompts, found[1])
		}
		got, path = append(prompts, got...), ""
		if found := regexp.MustCompile(`data-earlier="([^"]+)"`).FindStringSubmatch(text); found != nil {
			path = html.UnescapeString(found[1])
		}
	}
	if !slices.Equal(got, want) || parts < 3 {
		t.Errorf("%d parts have\n%q, want\n%q", parts, got, want)
	}
}
