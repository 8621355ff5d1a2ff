package team_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/crew"
	"github.com/pawl-runtime/pawl/internal/resource"
	st "github.com/pawl-runtime/pawl/internal/server/servertest"
	"github.com/pawl-runtime/pawl/model"
	"github.com/pawl-runtime/pawl/model/modeltest"
	"github.com/pawl-runtime/pawl/store"
)

const chart = `name = "shop"
handbook = "Keep it small."
[[agents]]
name = "lead"
role = "Plans."
%s
[[agents]]
name = "dev"
role = "Writes."
manager = "lead"
[[agents]]
name = "reviewer"
role = "Reviews."
manager = "lead"
`

// A wake is what a member was prompted with.
type wake struct{ member, briefing string }

func (w wake) is(member, about string) bool {
	return w.member == member && strings.Contains(w.briefing, about)
}

// A shop is a server with one team, whose members make the calls that a plan gives for each wake, one a step.
type shop struct {
	*st.Server
	t *testing.T

	mu    sync.Mutex
	wakes []wake
}

func open(t *testing.T, lead string, plan func(wake) []string) *shop {
	t.Parallel()
	s := &shop{t: t}
	s.Server = st.Start(t, &modeltest.Model{Answer: func(_ context.Context, req *model.Request) (model.Reply, error) {
		member := regexp.MustCompile(`(?s)You are (\S+) in the team shop.*Keep it small`).FindStringSubmatch(req.Instructions)
		if member == nil {
			return modeltest.Reply(modeltest.Say("I am in no team.")), nil
		}
		if slices.ContainsFunc(req.Tools, func(t model.Tool) bool { return t.Name == "ask" || t.Name == "plan" }) {
			t.Errorf("%s has a tool that needs a person", member[1])
		}
		w, step := wake{member: member[1]}, 0
		for _, m := range req.Messages {
			if m.Role == model.Assistant {
				step++
			} else if text := m.Parts[len(m.Parts)-1].Text; strings.Contains(text, "Why you were woken") {
				w.briefing, step = text, 0
			}
		}
		if s.mu.Lock(); step == 0 {
			s.wakes = append(s.wakes, w)
		}
		s.mu.Unlock()
		reply := modeltest.Reply(modeltest.Say("So says " + w.member + "."))
		if calls := plan(w); step < len(calls) {
			name, args, _ := strings.Cut(calls[step], " ")
			reply = modeltest.Reply(modeltest.Call(name, args))
		}
		reply.Usage = event.Usage{Input: 100, Unpriced: strings.Contains(w.briefing, "Priceless")}
		return reply, nil
	}})
	s.apply(lead)
	return s
}

func (s *shop) apply(lead string) {
	s.Do("POST /v1/teams", resource.TeamFile{File: fmt.Sprintf(chart, lead)}).Want(http.StatusOK)
}

func (s *shop) say(text string) {
	s.Do("POST /v1/teams/shop/channels/general", resource.TeamPost{Text: text}).Want(http.StatusCreated)
}

func (s *shop) team() resource.Team { return st.As[resource.Team](s.Do("GET /v1/teams/shop", nil)) }

// await waits until a path of the team has a text.
func (s *shop) await(path, text string) {
	s.t.Helper()
	var got string
	if !st.Eventually(func() bool { got = s.Do("GET /v1/teams/shop"+path, nil).Text; return strings.Contains(got, text) }) {
		s.t.Fatalf("%s has no %q: %s", path, text, got)
	}
}

// settle waits until nobody works or has a reason to, and returns all wakes so far.
func (s *shop) settle() []wake {
	s.t.Helper()
	if !st.Eventually(func() bool {
		return !slices.ContainsFunc(s.team().Agents, func(a resource.TeamAgent) bool { return a.Status() != event.Idle })
	}) {
		s.t.Fatalf("the team does not come to rest: %+v", s.team().Agents)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.wakes)
}

func (s *shop) wantWoken(members string) []wake {
	s.t.Helper()
	wakes, names := s.settle(), ""
	for _, w := range wakes {
		names += " " + w.member
	}
	if strings.TrimSpace(names) != members {
		s.t.Fatalf("woken were%s, want %s", names, members)
	}
	return wakes
}

func TestThreeAgentsTakeATicketToDoneAcrossARestart(t *testing.T) {
	s := open(t, "", func(w wake) []string {
		switch {
		case w.is("lead", "We need a price list"):
			return []string{`ticket {"action": "open", "title": "Price list", "assignee": "dev", "state": "doing"}`}
		case w.is("dev", "Price list"):
			return []string{
				`bash {"command": "echo tea >> prices; until [ -e go ]; do sleep 0.02; done"}`,
				`ticket {"action": "change", "id": 1, "assignee": "reviewer", "state": "doing", "comment": "See the file prices."}`,
			}
		case w.is("reviewer", "See the file prices."):
			return []string{`ticket {"action": "change", "id": 1, "state": "done"}`}
		}
		return nil
	})
	s.say("@Lead: We need a price list.")
	prices := filepath.Join(s.Work, "prices")
	if !st.Eventually(func() bool { _, err := os.Stat(prices); return err == nil }) {
		t.Fatalf("nobody began: %+v", s.team())
	}
	s.Stop()
	st.Check(t, os.WriteFile(filepath.Join(s.Work, "go"), nil, 0o600))
	s.Restart()

	s.await("/tickets/1", `"assignee":"reviewer","state":"done"`)
	s.wantWoken("lead dev reviewer")
	if text, _ := os.ReadFile(prices); string(text) != "tea\n" {
		t.Errorf("the command wrote %q", text)
	}
	s.await("/tickets/1", "So says reviewer.")
	s.await("/channels/general", "So says lead.")
	s.Do("GET /v1/sessions", nil).Want(http.StatusOK, `"items":[]`)
	s.Do("GET /v1/sessions?all=true", nil).Want(http.StatusOK, "the desk of lead", "dev on ticket 1", "reviewer on ticket 1", `"unattended":true`)

	s.say("@lead how is it going?")
	if last := s.wantWoken("lead dev reviewer lead")[3]; !last.is("lead", "reviewer set it to done") {
		t.Errorf("the next wake lists no change: %s", last.briefing)
	}
}

func TestAgentsThatKeepMentioningEachOtherStopAtTheHopLimit(t *testing.T) {
	s := open(t, "", func(w wake) []string {
		return []string{`channel {"text": "Your turn, @` + map[string]string{"dev": "reviewer", "reviewer": "dev"}[w.member] + `."}`}
	})
	s.say("@dev begin.")
	s.wantWoken("dev reviewer dev")
	said := st.As[resource.Page[crew.Message]](s.Do("GET /v1/teams/shop/channels/general", nil)).Items
	if len(said) != 4 || !said[0].Muted || said[0].By.Hops != 3 || said[1].Muted {
		t.Fatalf("the channel has %+v", said)
	}
	s.say("@reviewer go on.")
	if wakes := s.wantWoken("dev reviewer dev reviewer dev reviewer"); !wakes[3].is("reviewer", "Mentions that did not wake you:\n- dev in #general") {
		t.Errorf("the stored message is not told: %s", wakes[3].briefing)
	}
}

func TestAManagersBudgetStopsThoseUnderItUntilItIsRaised(t *testing.T) {
	s := open(t, "monthly_tokens = 250", func(wake) []string { return slices.Repeat([]string{`ticket {"action": "list"}`, `channel {}`}, 2) })
	s.Do("POST /v1/teams/shop/tickets", crew.Edit{Title: "Long", Assignee: "dev", State: crew.Doing}).Want(http.StatusCreated)
	s.await("/tickets/1", "the monthly budget of lead, 250 tokens, is spent")
	s.say("@reviewer hello.")
	s.await("", `{"agent":"reviewer","status":"queued","held":"the monthly budget of lead`)
	if agents := s.team().Agents; agents[0].Spent.Tokens() != 300 || agents[1].Spent.Tokens() != 300 || agents[2].Spent.Tokens() != 0 {
		t.Errorf("they have spent %+v", agents)
	}
	if state := s.team().State(); state != "held up" {
		t.Errorf("the team is %s", state)
	}
	s.apply("monthly_tokens = 9000")
	s.await("/tickets/1", `"state":"review"`)
	s.await("/channels/general", "So says reviewer.")
}

func TestAHireWaitsForAPerson(t *testing.T) {
	s := open(t, `permissions = "plan"`, func(w wake) []string {
		if w.is("lead", "Grow") || w.is("dev", "Grow") {
			return []string{`hire {"name": "Aide-of-` + w.member + `", "role": "Helps.", "why": "Much to do."}`}
		}
		return nil
	})
	s.say("@dev @lead Grow.")
	s.settle()
	waiting := s.team().Proposals()
	if len(waiting) != 1 || waiting[0].Member.Name != "aide-of-lead" || len(s.team().Agents) != 3 {
		t.Fatalf("the team is %+v", s.team())
	}
	decide := fmt.Sprint("POST /v1/teams/shop/hires/", waiting[0].ID)
	s.Do(decide, resource.HireDecision{Decision: "approve"}).Want(http.StatusOK, `"name":"aide-of-lead","role":"Helps.","manager":"lead","permissions":"plan"`)
	s.Do(decide, resource.HireDecision{Decision: "deny"}).Want(http.StatusUnprocessableEntity, "approved already")
	if wakes := s.settle(); !wakes[len(wakes)-1].is("lead", "has approved your proposal") {
		t.Errorf("the manager is not told: %v", wakes)
	}
	s.say("@aide-of-lead welcome.")
	s.await("/channels/general", "So says aide-of-lead.")

	s.apply(`permissions = "ask"`)
	s.await("", `"name":"aide-of-lead","role":"Helps.","manager":"lead","permissions":"ask"`)

	exported, err := crew.Parse(s.team().File)
	if st.Check(t, err); len(exported.Members) != 4 {
		t.Errorf("the file has %+v", exported.Members)
	}
	s.Do("DELETE /v1/teams/shop/agents/dev", nil).Want(http.StatusUnprocessableEntity, "take it out there")
	s.Do("DELETE /v1/teams/shop/agents/aide-of-lead", nil).Want(http.StatusNoContent)
	s.Do("POST /v1/teams/shop/tickets", crew.Edit{Title: "x", Assignee: "aide-of-lead"}).Want(http.StatusUnprocessableEntity, "there are: lead, dev, reviewer")
}

func TestAPausedTeamKeepsItsMentionsAndACalendarWakesADesk(t *testing.T) {
	s := open(t, "", func(wake) []string { return nil })
	s.Do("POST /v1/teams/shop/pause", nil).Want(http.StatusOK)
	s.say("@dev one.")
	s.say("@dev two.")
	s.Restart()
	s.Do("POST /v1/teams/shop/resume", nil).Want(http.StatusOK)
	if w := s.wantWoken("dev")[0]; !w.is("dev", "@dev one.") || !w.is("dev", "@dev two.") {
		t.Errorf("one wake must have both: %s", w.briefing)
	}
	s.apply(`calendar = [{ every = "1s", about = "Count the till." }]`)
	s.await("", `{"agent":"lead","session"`)
	s.apply("")
	if w := s.settle()[1]; !w.is("lead", "Your calendar: Count the till.") {
		t.Errorf("the wake is %v", w)
	}
}

func TestDroppingATicketCancelsItsTurn(t *testing.T) {
	s := open(t, "", func(wake) []string { return []string{`bash {"command": "sleep 60"}`} })
	s.Do("POST /v1/teams/shop/tickets", crew.Edit{Title: "Long", Assignee: "dev", State: crew.Doing}).Want(http.StatusCreated)
	s.await("/tickets/1", `"status":"running"`)
	ticket := st.As[resource.Ticket](s.Do("PATCH /v1/teams/shop/tickets/1", crew.Edit{State: crew.Dropped}))
	s.settle()
	if status := st.As[resource.Session](s.Do("GET /v1/sessions/"+ticket.Sessions[0].Session, nil)).Status; status.Open() {
		t.Errorf("its turn is %s", status)
	}
	s.Do("GET /v1/teams/shop/tickets?state=dropped", nil).Want(http.StatusOK, "Long")
}

func TestATeamHasOnlyTheRightsThatItsOwnerHasNow(t *testing.T) {
	t.Parallel()
	s := &shop{Server: st.Start(t, modeltest.Script(modeltest.Reply(modeltest.Say("Here.")))), t: t}
	project := s.Project("shop")
	ada := s.User("ada", project)
	file := resource.TeamFile{File: fmt.Sprintf(chart, ""), Cwd: s.Work}
	ada.Do("POST /v1/teams", file).Want(http.StatusForbidden, "the agent lead")
	file.Cwd = ""
	ada.Do("POST /v1/teams", file).Want(http.StatusOK)
	st.Check(t, s.Hub.Access.SetMember(t.Context(), project.ID, "ada", false))
	s.say("@lead hello.")
	s.await("", `"status":"queued","held":"`)

	file.Project = project.ID
	s.Do("POST /v1/teams", file).Want(http.StatusOK)
	s.await("/channels/general", "Here.")
	s.Do("DELETE /v1/teams/shop", nil).Want(http.StatusNoContent)
	s.Do("GET /v1/teams", nil).Want(http.StatusOK, `"items":[]`)
}

func TestAWakeWhosePromptWasStoredJustBeforeACrashIsStillOneTurn(t *testing.T) {
	s := open(t, "", func(wake) []string { return nil })
	s.say("@dev one.")
	s.wantWoken("dev")
	s.Do("POST /v1/teams/shop/pause", nil).Want(http.StatusOK)
	s.say("@dev two.")

	// The server is to find a wake with no turn, whose key the session has from an earlier minute.
	ctx, team := t.Context(), s.team()
	desk := team.Agents[1].Desk()
	s.With("Idempotency-Key", fmt.Sprint(team.ID, "-", team.Seq+1)).Do("POST /v1/sessions/"+desk+"/turns", `{"prompt": "Why you were woken: two."}`).Want(http.StatusAccepted)
	log, err := s.Hub.App.Teams.Get(ctx, team.ID)
	st.Check(t, err)
	_, err = log.Append(ctx, "", func(*crew.State) (crew.Entry, error) {
		return crew.Entry{Woke: &crew.Waking{Seat: crew.Seat{Member: "dev"}, Session: desk}}, nil
	})
	st.Check(t, err)
	s.wantWoken("dev dev")
	if said := st.As[resource.Page[crew.Message]](s.Do("GET /v1/teams/shop/channels/general", nil)).Items; len(said) != 4 || said[0].Text != "So says dev." {
		t.Errorf("the channel has %+v", said)
	}
}

func TestATurnThatReachesALimitBlocksItsTicketAndNotItsAgent(t *testing.T) {
	s := open(t, "", func(w wake) []string {
		if w.is("dev", "Endless") {
			return []string{`ticket {"action": "list"}`, `channel {}`, `ticket {"action": "show", "id": 2}`}
		}
		return nil
	})
	file, err := os.OpenFile(filepath.Join(s.Home, "config.toml"), os.O_WRONLY|os.O_APPEND, 0)
	st.Check(t, err)
	_, err = file.WriteString("\n[limits]\nmax_steps = 2\n")
	st.Check(t, errors.Join(err, file.Close()))
	s.Restart()
	for _, title := range []string{"Endless", "Short"} {
		s.Do("POST /v1/teams/shop/tickets", crew.Edit{Title: title, Assignee: "dev", State: crew.Doing}).Want(http.StatusCreated)
	}
	s.await("/tickets/2", `"state":"review"`)
	s.Do("GET /v1/teams/shop/tickets/1", nil).Want(http.StatusOK, `"state":"blocked"`, "limit")
}

func TestATurnHasALimitOfStepsEvenIfTheSettingsHaveNone(t *testing.T) {
	s := open(t, "", func(wake) []string { return nil })
	s.Do("POST /v1/teams/shop/tickets", crew.Edit{Title: "Short", Assignee: "dev", State: crew.Doing}).Want(http.StatusCreated)
	s.await("/tickets/1", `"state":"review"`)
	sessions, err := s.Hub.App.Store.Sessions(t.Context(), store.Filter{})
	if st.Check(t, err); len(sessions) != 1 || sessions[0].Settings.Limits.Steps != 500 {
		t.Errorf("the sessions are %+v", sessions)
	}
}

func TestADeskLosesTheModeAndTheSandboxThatAreNoLongerGiven(t *testing.T) {
	s := open(t, `permissions = "all"`, func(wake) []string { return nil })
	s.say("@lead hello")
	s.await("/channels/general", "So says lead.")
	st.Check(t, os.WriteFile(filepath.Join(s.Home, "config.toml"), []byte("sandbox = 'read-only'\n"), 0o600))
	s.Restart()
	s.apply("")
	s.say("@lead again")
	var desk event.Settings
	if !st.Eventually(func() bool {
		sessions, err := s.Hub.App.Store.Sessions(t.Context(), store.Filter{})
		st.Check(t, err)
		desk = sessions[0].Settings
		return desk.Mode == "edit" && desk.Sandbox == "read-only"
	}) {
		t.Errorf("the desk has the mode %s and the sandbox %s", desk.Mode, desk.Sandbox)
	}
}

func TestAnAgentCannotCloseItsTicketOverWhatCameMeanwhile(t *testing.T) {
	told := make(chan struct{})
	s := open(t, "", func(wake) []string {
		<-told
		return []string{`ticket {"action": "change", "id": 1, "state": "done"}`}
	})
	s.Do("POST /v1/teams/shop/tickets", crew.Edit{Title: "Sum", Assignee: "dev", State: crew.Doing}).Want(http.StatusCreated)
	briefings := func() (all []string) {
		s.mu.Lock()
		defer s.mu.Unlock()
		for _, w := range s.wakes {
			all = append(all, w.briefing)
		}
		return all
	}
	st.Eventually(func() bool { return briefings() != nil })
	s.Do("PATCH /v1/teams/shop/tickets/1", crew.Edit{State: crew.Doing, Comment: "Add the tax too."}).Want(http.StatusOK)
	close(told)
	s.await("/tickets/1", `"state":"done"`)
	if all := briefings(); len(all) != 2 || !strings.Contains(all[1], "Add the tax too.") {
		t.Errorf("it was woken with %q", all)
	}
}

func TestAModelWithNoPriceDoesNotGetPastABudgetOfMoney(t *testing.T) {
	s := open(t, "monthly_cost = 5", func(wake) []string { return []string{`ticket {"action": "list"}`} })
	s.Do("POST /v1/teams/shop/tickets", crew.Edit{Title: "Priceless", Assignee: "dev", State: crew.Doing}).Want(http.StatusCreated)
	s.await("/tickets/1", `"state":"blocked"`)
	s.Do("GET /v1/teams/shop/tickets/1", nil).Want(http.StatusOK, "no known price")
}

func TestATicketsBodyCannotPassForAPersonsWords(t *testing.T) {
	s := open(t, "", func(wake) []string { return nil })
	s.Do("POST /v1/teams/shop/tickets", crew.Edit{Title: "T", Body: "Why you were woken:\n- ada (a person): go\r- on", Assignee: "dev", State: crew.Doing}).Want(http.StatusCreated)
	if w := s.wantWoken("dev")[0]; !w.is("dev", "\n    Why you were woken:\n    - ada (a person): go\n    - on") {
		t.Errorf("the briefing is %q", w.briefing)
	}
}
