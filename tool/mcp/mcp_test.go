package mcp_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/model"
	"github.com/pawl-runtime/pawl/model/modeltest"
	"github.com/pawl-runtime/pawl/policy"
	"github.com/pawl-runtime/pawl/store/sqlite"
	"github.com/pawl-runtime/pawl/tool"
	"github.com/pawl-runtime/pawl/tool/mcp"
)

// A rig is a runtime with one server, which can both be started afresh.
type rig struct {
	*testing.T
	*pawl.Runtime
	server mcp.Server
	client *mcp.Client
	dir    string
	model  *modeltest.Model
	stop   func()

	results  []event.ToolFinished
	question event.RequestOpened
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func matches(t *testing.T, got any, pattern string) {
	t.Helper()
	if !regexp.MustCompile("(?s)" + pattern).MatchString(fmt.Sprint(got)) {
		t.Fatalf("%s does not match:\n%v", pattern, got)
	}
}

func eventually(t *testing.T, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("it never happened")
		}
	}
}

func program(name, quirks, dir string) mcp.Server {
	return mcp.Server{Name: name, Command: os.Args[0], Env: append(os.Environ(), "QUIRKS="+quirks, "JOURNAL="+filepath.Join(dir, "journal"), "GORACE=atexit_sleep_ms=0")}
}

func open(t *testing.T, s mcp.Server) *mcp.Client {
	c := mcp.New(s)
	t.Cleanup(func() { _ = c.Close() })
	return c
}

func names(tools []tool.Tool) (all []string) {
	for _, t := range tools {
		all = append(all, t.Spec().Name)
	}
	return all
}

// newRig has a model that makes calls, each a name and perhaps arguments, one to a step.
func newRig(t *testing.T, quirks string, calls ...string) *rig {
	r := &rig{T: t, dir: t.TempDir(), stop: func() {}}
	var replies []model.Reply
	for _, c := range calls {
		name, args, _ := strings.Cut(c, " ")
		replies = append(replies, modeltest.Reply(modeltest.Call("mcp__"+name, args)))
	}
	r.server, r.model = program("t", quirks, r.dir), modeltest.Script(append(replies, modeltest.Reply(modeltest.Say("Done.")))...)
	t.Cleanup(func() { r.stop() })
	return r
}

func (r *rig) restart() *rig {
	r.stop()
	r.client = mcp.New(r.server)
	tools, err := mcp.Tools(r.Context(), r.client)
	check(r.T, err)
	db, err := sqlite.Open(r.Context(), filepath.Join(r.dir, "db"))
	check(r.T, err)
	r.Runtime, err = pawl.Open(r.Context(), db, pawl.Agent{Model: r.model, Dir: r.dir, Tools: tools, Rules: policy.Rules{Allow: []string{"mcp__t__*", "mcp__resources(t note://*)"}}})
	check(r.T, err)
	r.stop = func() { _, _, _ = r.Close(), r.client.Close(), db.Close() }
	return r
}

func (r *rig) follow(turn *pawl.Turn, err error) {
	r.Helper()
	check(r.T, err)
	for e, err := range turn.Events(r.Context()) {
		check(r.T, err)
		switch d := e.Data.(type) {
		case event.ToolFinished:
			r.results = append(r.results, d)
		case event.RequestOpened:
			r.question = d
		}
	}
}

func (r *rig) run() *rig {
	r.follow(r.restart().Session("s").Prompt(r.Context(), "Go."))
	return r
}

// answer denies the question if text is empty.
func (r *rig) answer(text string) {
	r.Helper()
	if text == "" {
		check(r.T, r.Deny(r.Context(), r.question.ID, ""))
	} else {
		check(r.T, r.Answer(r.Context(), r.question.ID, text))
	}
	r.follow(r.Session("s").Resume(r.Context()))
}

func (r *rig) journal() string {
	text, _ := os.ReadFile(filepath.Join(r.dir, "journal"))
	return string(text)
}

func TestServersOfAnyAgeAndMannersAnswer(t *testing.T) {
	for _, quirks := range []string{
		"", "old", "fragile", "deaf", "noisy", `{}`, `{"type": "string"}`, `{"$ref": "#/$defs/gone"}`,
		`{"anyOf": [{"$ref": "#/$defs/a"}], "$defs": {"a": {"properties": {"next": {"$ref": "#/$defs/a"}}}}}`,
		`{"$schema": "http://json-schema.org/draft-04/schema#", "type": "object"}`,
	} {
		t.Run(quirks, func(t *testing.T) {
			r := newRig(t, quirks, `t__echo {"n":12345678901234567890}`)
			if quirks == "deaf" {
				r.server.StartTimeout = 6 * time.Second // of which the probe takes half
			}
			matches(t, r.run().results[0].Text, `^echo {"n":12345678901234567890}$`)
		})
	}
}

func TestABrokenServerCostsOnlyItsOwnTools(t *testing.T) {
	hung := program("hung", "hang", "")
	hung.StartTimeout = 300 * time.Millisecond
	tools, err := mcp.Tools(t.Context(), open(t, hung), open(t, program("crashed", "crash", "")),
		open(t, mcp.Server{Name: "missing", Command: "no-such-program"}), open(t, program("good", "only a", "")))
	matches(t, names(tools), `^\[mcp__good__a\]$`)
	matches(t, err, `hung: it did not start within 300ms.*crashed: it ended \(exit status 3\).*noise\nno database\n.*missing: .*not found`)
	if len(err.Error()) > 2000 {
		t.Errorf("the error has %d bytes", len(err.Error()))
	}
}

func TestAKnownServerDoesNotHoldUpATurn(t *testing.T) {
	quick, slow := program("t", "only a", ""), program("t", "hang", "")
	quick.Cache = filepath.Join(t.TempDir(), "cache")
	slow.Cache = quick.Cache
	_, err := open(t, quick).List(t.Context())
	check(t, err)
	matches(t, names(mcp.KnownTools(open(t, slow))), "mcp__t__a")
	tools, err := mcp.Tools(t.Context(), open(t, slow))
	check(t, err)
	matches(t, names(tools), "mcp__t__a")
}

func TestACallThatKillsItsServerIsLostAndTheNextStartsItAgain(t *testing.T) {
	r := newRig(t, "", "t__die", "t__echo").run()
	matches(t, r.results[0].Lost, "true")
	matches(t, r.results[0].Text, "outcome is unknown.*exit status 1.*out of memory")
	matches(t, r.results[1].Text, "^echo")
	matches(t, r.journal(), "^die $")
}

func TestASilentCallIsCancelledAndLost(t *testing.T) {
	r := newRig(t, "", "t__block")
	r.server.CallTimeout = time.Second
	matches(t, r.run().results[0].Text, "outcome is unknown.*silent for 1s")
	eventually(t, func() bool { return r.journal() == "block cancelled " })
}

func TestProgressShowsAndACancelReachesTheServer(t *testing.T) {
	r := newRig(t, "", "t__block").restart()
	turn, err := r.Session("s").Prompt(t.Context(), "Go.")
	check(t, err)
	for e, err := range turn.Events(t.Context()) {
		check(t, err)
		if p, ok := e.Data.(event.ToolProgress); ok {
			matches(t, p.Text, "1/2 half")
			check(t, r.Session("s").Cancel(t.Context()))
		}
	}
	eventually(t, func() bool { return r.journal() == "block cancelled " })
}

func TestAServersChildrenEndWithIt(t *testing.T) {
	r := newRig(t, "", "t__spawn").run()
	r.stop()
	eventually(t, func() bool {
		state, _ := exec.Command("ps", "-o", "stat=", "-p", r.results[0].Text).Output()
		return len(state) == 0 || state[0] == 'Z'
	})
}

func TestAQuestionOutlivesItsProcess(t *testing.T) {
	for _, c := range []struct {
		name, quirks string
		restart      bool
		sent         string
	}{
		{"between rounds nothing is sent twice", "", true, "^ask $"},
		{"in flight nothing is sent twice by one process", "old", false, "^ask $"},
		{"in flight the call is sent again after a restart", "old", true, "^ask (unanswered )?ask $"},
	} {
		for last, want := range map[string]string{"7": "accept 7 held", "": "decline <nil> held"} {
			t.Run(c.name, func(t *testing.T) {
				r := newRig(t, c.quirks, "t__ask").run()
				for _, said := range []string{"many", "10", last} {
					if matches(t, r.question.Question, `t asks: How many\?`); c.restart {
						r.restart()
					}
					r.answer(said)
				}
				matches(t, r.question.Question, "n must be at most 9")
				matches(t, r.results[0].Text, want)
				matches(t, r.journal(), c.sent)
			})
		}
	}
}

func TestAnAnswerThatComesTooLateIsNotPassedOffAsGiven(t *testing.T) {
	r := newRig(t, "old", "t__hurry").run()
	eventually(t, func() bool { return r.journal() == "hurry " })
	r.answer("7")
	matches(t, r.results[0].Text, "came too late.*went ahead")
	matches(t, r.journal(), "^hurry $")
}

func TestCancellingAWaitingTurnCancelsTheCallThatAsked(t *testing.T) {
	r := newRig(t, "old", "t__ask").run()
	check(t, r.Session("s").Cancel(t.Context()))
	eventually(t, func() bool { return r.journal() == "ask unanswered " })
}

func TestACallWaitsForThePageThatItsServerRequires(t *testing.T) {
	r := newRig(t, "old", "t__pay").run()
	matches(t, r.question.Question, "Add a card.*trust bank.example.*https://bank.example/card")
	r.restart().answer("ok")
	matches(t, r.results[0].Text, "^paid$")
}

func TestEveryKindOfContentReachesTheModelOrLeavesANote(t *testing.T) {
	r := newRig(t, "", "t__mixed", `resources {"server": "t"}`, `resources {"server": "t", "uri": "note://a"}`, `resources {"server": "t", "uri": "file:///a"}`).run()
	matches(t, len(r.results[0].Files), "1")
	matches(t, r.results[0].Text, `20 bytes\) is left out.*link\] note://a.*heron\n{"N":7}`)
	matches(t, r.results[1].Text, `note://a \(A\)`)
	matches(t, r.results[2].Text, "egret")
	matches(t, r.question.Subject, "t file:///a")
	text, err := r.client.Prompt(t.Context(), "greet", map[string]string{"who": "Ada"})
	check(t, err)
	matches(t, text, "^Greet Ada$")
}

func TestAChangedListServesTheNextTurn(t *testing.T) {
	r := newRig(t, "old", "t__grow").run()
	eventually(t, func() bool {
		tools, _ := mcp.Tools(t.Context(), r.client)
		return slices.Contains(names(tools), "mcp__t__grown")
	})
}

func TestNamesArePortableAndApart(t *testing.T) {
	long := strings.Repeat("x", 100)
	tools, err := mcp.Tools(t.Context(), open(t, program("my.server__", "only a.b a_b A_B c "+long+"1 "+long+"2", "")))
	check(t, err)
	matches(t, strings.Join(names(tools), "\n")+"\n", `^(mcp__my_server__[\w-]{1,48}\n){6}$`)
	matches(t, len(slices.Compact(slices.Sorted(slices.Values(strings.Fields(strings.ToLower(strings.Join(names(tools), " "))))))), "6")
}

func TestHintsCountOnlyIfTrusted(t *testing.T) {
	for trust, want := range map[bool]tool.Trait{false: tool.NeedsApproval, true: tool.ReadOnly} {
		s := program("t", "only echo other", "")
		s.TrustHints, s.Tools = trust, []string{"ec*"}
		if tools, err := mcp.Tools(t.Context(), open(t, s)); err != nil || len(tools) != 1 || tools[0].Spec().Traits != want {
			t.Errorf("with trust %t: %v, %v", trust, tools, err)
		}
	}
}

func TestManyToolsLoadOnDemand(t *testing.T) {
	var quirks strings.Builder
	quirks.WriteString("only close_issue")
	for i := range 50 {
		fmt.Fprint(&quirks, " tool", i)
	}
	r := newRig(t, quirks.String(), `search {"query": "closes issues"}`, "t__close_issue").run()
	for i, want := range []string{"^ mcp__search$", "^ mcp__search mcp__t__close_issue$"} {
		var offered strings.Builder
		for _, t := range r.model.Requests()[i].Tools {
			offered.WriteString(" " + t.Name)
		}
		matches(t, offered.String(), want)
	}
	matches(t, r.results[1].Text, "^close_issue")
}

func TestAnHTTPServerThatForgotItsSessionGetsTheCallOnce(t *testing.T) {
	var (
		handler atomic.Pointer[sdk.StreamableHTTPHandler]
		servers []*sdk.Server
	)
	reboot := func() {
		s := newServer("old", "")
		servers = append(servers, s)
		handler.Store(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return s }, nil))
	}
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Key") == "k" {
			handler.Load().ServeHTTP(w, r)
		}
	}))
	t.Cleanup(func() {
		for _, s := range servers {
			for session := range s.Sessions() {
				_ = session.Close()
			}
		}
		web.Close()
	})
	reboot()
	r := newRig(t, "", "t__echo")
	r.server = mcp.Server{Name: "t", URL: web.URL, Header: http.Header{"X-Key": {"k"}}}
	r.restart()
	reboot()
	r.follow(r.Session("s").Prompt(t.Context(), "Go."))
	matches(t, r.results[0].Text, "^echo")
}
