package pawl_test

import (
	"context"
	"errors"
	"os"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/model/modeltest"
	"github.com/pawl-runtime/pawl/tool"
)

func TestWhatGoesWrongWithACallGoesBackToTheModel(t *testing.T) {
	type input struct {
		N    int    `json:"n,omitempty"`
		Mode string `json:"mode,omitempty"`
	}
	work := tool.New("work", "", func(_ context.Context, in input) (input, error) {
		switch in.Mode {
		case "panic":
			panic("out of cheese")
		case "exit":
			runtime.Goexit()
		case "fail":
			return in, errors.New("no luck \xff")
		}
		return in, nil
	})
	for _, c := range []struct{ name, args, want string }{
		{"work", `{"n": 7}`, `result: {"n":7}`},
		{"work", ``, `result: {}`},
		{"work", `"{\"n\": 7}"`, `result: {"n":7}`},
		{"work", `{"n": 7, "mode": null}`, `result: {"n":7}`},
		{"work", `{"n": "seven"}`, `The schema of work is: {`},
		{"work", `{"m": 7}`, `do not fit the schema`},
		{"work", `{"n": 7`, "not a valid JSON object. Call again with valid JSON. You sent:\n{\"n\": 7"},
		{"work", `[7]`, `not a valid JSON object`},
		{"work", strings.Repeat(`{"n":`, 20_000), `not a valid JSON object`},
		{"work", `{"mode": "panic"}`, `Error: the tool panicked: out of cheese`},
		{"work", `{"mode": "exit"}`, `Error: the tool ended its goroutine`},
		{"work", `{"mode": "fail"}`, "Error: no luck \uFFFD"},
		{"functions.wörk", `{}`, `no tool named "functions_w_rk". The tools are: work`},
	} {
		m := modeltest.Script(reply(call(c.name, c.args)), done)
		start(t, m, work).run(event.Completed)
		contains(t, history(m), c.want)
	}
}

func TestReadsRunSideBySideAndResultsStayInOrder(t *testing.T) {
	second := make(chan struct{})
	var order []string
	m := modeltest.Script(reply(call("slow", ""), call("fast", ""), call("write", ""), call("after", "")), done)
	step := func(name string, traits tool.Trait, f func()) tool.Tool {
		return simple(name, func(context.Context) (string, error) {
			f()
			return name, nil
		}, traits)
	}
	start(t, m,
		step("slow", tool.ReadOnly, func() { <-second; order = append(order, "slow") }),
		step("fast", tool.ReadOnly, func() { close(second) }),
		step("write", 0, func() { order = append(order, "write") }),
		step("after", tool.ReadOnly, func() { order = append(order, "after") }),
	).run(event.Completed)
	equal(t, strings.Join(order, " "), "slow write after")
	contains(t, history(m), "result: slow\nresult: fast\nresult: write\nresult: after\n")
}

func TestALongResultIsClippedAndSecretsNeverReachTheDisk(t *testing.T) {
	const secret = "sk-0123456789abcdef"
	m := modeltest.Script(reply(call("dump", "")), done)
	dump := simple("dump", func(context.Context) (string, error) {
		return "head " + secret + strings.Repeat("x", tool.MaxText) + secret + strings.Repeat("x", tool.MaxText) + " tail", nil
	})
	p := newWorld(t).start(pawl.Agent{Model: m, Tools: []tool.Tool{dump}, Secrets: []string{secret}})
	p.run(event.Completed)
	text := logged[event.ToolFinished](p)[0].Text
	equal(t, len(text) <= tool.MaxText && strings.HasPrefix(text, "head [redacted]") && strings.HasSuffix(text, " tail"), true)

	path := regexp.MustCompile(`the whole in (\S+)`).FindStringSubmatch(text)[1]
	whole, err := os.ReadFile(path)
	check(t, err)
	contains(t, string(whole), "x[redacted]x")
	check(t, p.session.Delete(ctx))
	_, err = os.Stat(path)
	is(t, err, os.ErrNotExist)
}

func TestOnlyARepeatThatBringsNothingNewGetsAWarning(t *testing.T) {
	n := ""
	same, poll := reply(call("same", "")), reply(call("poll", ""))
	p := start(t, modeltest.Script(same, same, poll, poll, same, done),
		simple("same", func(context.Context) (string, error) { return "", nil }),
		simple("poll", func(context.Context) (string, error) { n += "."; return n, nil }))
	p.run(event.Completed)
	for i, result := range logged[event.ToolFinished](p) {
		equal(t, strings.Contains(result.Text, "Warning"), i == 1 || i == 4)
	}
}

func TestNotesOutliveTheProcess(t *testing.T) {
	w, m := newWorld(t), modeltest.Script(reply(call("note", "")), done, reply(call("note", "")), done)
	agent := pawl.Agent{Model: m, Tools: []tool.Tool{simple("note", func(ctx context.Context) (string, error) {
		return "was " + tool.SetNote(ctx, "key", tool.Note(ctx, "key")+"x"), nil
	})}}
	w.start(agent).run(event.Completed)
	w.start(agent).run(event.Completed)
	contains(t, history(m), "result: was x\n")
}
