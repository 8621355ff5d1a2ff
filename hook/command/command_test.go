package command_test

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/hook"
	"github.com/pawl-runtime/pawl/hook/command"
	"github.com/pawl-runtime/pawl/model"
	"github.com/pawl-runtime/pawl/model/modeltest"
	"github.com/pawl-runtime/pawl/policy"
	"github.com/pawl-runtime/pawl/store/sqlite"
	"github.com/pawl-runtime/pawl/tool"
	"github.com/pawl-runtime/pawl/tool/files"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func prints(e command.Event, json string) command.Command {
	return command.Command{Event: e, Run: "echo", Args: []string{json}}
}

func call(name, args string) model.Reply { return modeltest.Reply(modeltest.Call(name, args)) }

// A run is a turn that has ended.
type run struct {
	dir      string
	requests []model.Request
	events   string // as JSON
}

func turn(t *testing.T, o command.Options, commands []command.Command, replies ...model.Reply) run {
	t.Helper()
	ctx, r := t.Context(), run{dir: must(filepath.EvalSymlinks(t.TempDir()))}
	m := modeltest.Script(append(replies, modeltest.Reply(modeltest.Say("Done.")))...)
	db := must(sqlite.Open(ctx, sqlite.Memory))
	defer db.Close()
	rt := must(pawl.Open(ctx, db, pawl.Agent{
		Model: m, Tools: []tool.Tool{files.Read(), files.Write(), files.Edit(), files.ApplyPatch()},
		Hooks: []hook.Hook{must(command.New(o, commands...))},
	}, pawl.WithOutputDir(t.TempDir())))
	defer rt.Close()
	for e, err := range must(rt.Session("s").Prompt(ctx, "Go.", pawl.WithSettings(event.Settings{Dir: r.dir}))).Events(ctx) {
		r.events += string(must(json.Marshal(must(e, err)))) + "\n"
	}
	r.requests = m.Requests()
	return r
}

func (r run) file(name string) string {
	data, _ := os.ReadFile(filepath.Join(r.dir, name))
	return string(data)
}

func (r run) told() string { return string(must(json.Marshal(r.requests[len(r.requests)-1].Messages))) }

func has(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %s in:\n%s", part, text)
		}
	}
}

// screened returns what commands make of a call.
func screened(t *testing.T, name, args string, commands ...command.Command) (c hook.Call, dir string) {
	t.Helper()
	c = hook.Call{Name: name, Args: json.RawMessage(args)}
	c.Turn.Settings.Dir = must(filepath.EvalSymlinks(t.TempDir()))
	if err := must(command.New(command.Options{}, commands...)).BeforeTool(t.Context(), &c); err != nil {
		t.Fatal(err)
	}
	return c, c.Turn.Settings.Dir
}

func TestArgumentsAreTranslatedBothWays(t *testing.T) {
	c, dir := screened(t, "bash", `{"command": "a && b", "timeout": 1.5, "background": true}`,
		prints(command.PreToolUse, `{"hookSpecificOutput": {"permissionDecision": "allow",
			"updatedInput": {"command": "c && d", "timeout": 2000, "run_in_background": true, "description": "x"}}}`),
		command.Command{Event: command.PreToolUse, Run: "cat >seen"})
	has(t, run{dir: dir}.file("seen"), `"tool_name":"Bash","tool_input":{"command":"c && d","run_in_background":true,"timeout":2000}`, `"permission_mode":"acceptEdits"`)
	if string(c.Args) != `{"background":true,"command":"c && d","timeout":2}` || c.Decision != policy.Allowed {
		t.Errorf("got %s, %s", c.Args, c.Decision)
	}
}

func TestMatchersAndConditionsPickCalls(t *testing.T) {
	const patch = `{"patch": "*** Begin Patch\n*** Add File: a.go\n+x\n*** Update File: b\n*** Move to: sub/.env\n*** End Patch"}`
	for _, c := range []struct {
		matcher, condition, name, args string
		want                           bool
	}{
		{"Edit|Write", "", "write", `{}`, true},
		{"Edit, MultiEdit", "", "write", `{}`, false},
		{"bash", "", "bash", `{}`, true},
		{"Bash", "", "job", `{}`, false},
		{"Task", "", "agent", `{}`, true},
		{"mcp__db__.*", "", "mcp__db__drop", `{}`, true},
		{"^Web", "", "fetch", `{}`, true},
		{"Edit", "", "apply_patch", patch, true},
		{"", "Edit(.env)", "apply_patch", patch, true},
		{"", "Edit(*.ts)", "apply_patch", patch, false},
		{"", "Edit(/src/**)", "write", `{"path": "src/a"}`, true},
		{"", "Bash(git *)", "job", `{}`, false},
		{"", "mcp__db", "mcp__db__get", `{}`, true},
		{"", "Read(*.ts)", "write", `{"path": "a.ts"}`, false},
		{"", "Bash(git push *)", "bash", `{"command": "make && X=1 git push origin"}`, true},
		{"", "Bash(git commit:*)", "bash", `{"command": "git commit"}`, true},
		{"", "Bash(git push *)", "bash", `{"command": "git status"}`, false},
	} {
		got, _ := screened(t, c.name, c.args, command.Command{Event: command.PreToolUse, Matcher: c.matcher, If: c.condition, Run: "exit 2"})
		if (got.Decision == policy.Denied) != c.want {
			t.Errorf("%+v: decided %q", c, got.Decision)
		}
	}
}

func TestExitCodesAndOutputDecide(t *testing.T) {
	const allow = `echo '{"hookSpecificOutput": {"permissionDecision": "allow"}}'`
	for _, c := range []struct {
		run      string
		required bool
		want     policy.Decision
		reason   string
	}{
		{"echo fine", true, "", ""},
		{"exit 1", false, "", ""},
		{"echo oops >&2; exit 1", true, policy.Denied, "exit code 1: oops"},
		{"echo '{broken'", true, policy.Denied, "starts like JSON"},
		{`echo '{"hookSpecificOutput": {"permissionDecision": "maybe"}}'`, true, policy.Denied, `not "maybe"`},
		{"echo '{'; head -c 9000000 /dev/zero", true, policy.Denied, "over 4 MiB"},
		{allow + "; exit 1", false, policy.Allowed, ""},
		{allow + "; echo No. >&2; exit 2", false, policy.Denied, "No."},
		{`echo '{"decision": "block", "reason": "Old style."}'`, false, policy.Denied, "Old style."},
		{`echo '{"hookSpecificOutput": {"permissionDecision": "ask", "permissionDecisionReason": "Sure?"}}'`, false, policy.Asked, "Sure?"},
	} {
		got, _ := screened(t, "bash", `{}`, command.Command{Event: command.PreToolUse, Run: c.run, Required: c.required})
		if got.Decision != c.want || !strings.Contains(got.Reason, c.reason) {
			t.Errorf("%s: decided %q, %q", c.run, got.Decision, got.Reason)
		}
	}
}

func TestAllowingOneFileDoesNotAllowAPatch(t *testing.T) {
	allow := prints(command.PreToolUse, `{"decision": "approve"}`)
	allow.If = "Write(*.md)"
	if c, _ := screened(t, "apply_patch", `{"patch": "*** Begin Patch\n*** Add File: a.md\n+x\n*** Add File: b.sh\n+x\n*** End Patch"}`, allow); c.Decision != "" {
		t.Errorf("decided %q", c.Decision)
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

func TestATimeoutKillsAllOfAHooksProcesses(t *testing.T) {
	c, dir := screened(t, "bash", `{}`, command.Command{
		Event: command.PreToolUse, Run: `(trap '' TERM; sleep 600 & echo $! >pid); sleep 600`, Timeout: time.Second, Required: true,
	})
	has(t, c.Reason, "killed after 1s")
	pid := strings.TrimSpace(run{dir: dir}.file("pid"))
	eventually(t, func() bool {
		stat, _ := os.ReadFile("/proc/" + pid + "/stat")
		return syscall.Kill(must(strconv.Atoi(pid)), 0) != nil || strings.Contains(string(stat), ") Z")
	})
}

func TestAnAsyncHookIsNotWaitedFor(t *testing.T) {
	c, dir := screened(t, "bash", `{}`, command.Command{
		Event: command.PreToolUse, Async: true, Run: "for i in $(seq 2000); do [ -e go ] && break; sleep 0.01; done; cat >seen; exit 2",
	})
	must(0, os.WriteFile(filepath.Join(dir, "go"), nil, 0o600))
	eventually(t, func() bool { return strings.Contains(run{dir: dir}.file("seen"), "PreToolUse") })
	if c.Decision != "" {
		t.Errorf("decided %q", c.Decision)
	}
}

func TestWhatHooksSayOfACallReachesTheModelOnce(t *testing.T) {
	r := turn(t, command.Options{}, []command.Command{
		prints(command.PreToolUse, `{"hookSpecificOutput": {"additionalContext": "Careful."}}`),
		{Event: command.PostToolUse, Run: "cat >seen; echo Lint failed. >&2; exit 2"},
		prints(command.PostToolUse, `{"hookSpecificOutput": {"updatedToolOutput": {"stdout": "Screened."}}}`),
		{Event: command.PostToolUseFailure, Run: "cat >failure; exit 7"},
	}, call("write", `{"path": "a", "content": "x"}`), call("read", `{"path": "missing"}`))
	has(t, r.file("seen"), `"file_path":"`+r.dir+`/a"`, `"tool_response":{"success":true`)
	has(t, r.file("failure"), `"tool_name":"Read"`, `missing: file does not exist`)
	has(t, r.told(), "Screened.", "Careful.")
	has(t, r.events, "exit code 7")
	if n := strings.Count(r.told(), "Lint failed."); n != 1 || strings.Contains(r.told(), "Created a") {
		t.Errorf("told %d times: %s", n, r.told())
	}
}

func TestAFileThatAHookRewroteCanBeEditedUnlessTheChangeIsTooLongToShow(t *testing.T) {
	for script, want := range map[string]string{"echo b >a": "c\n", "(seq 5000; echo b) >a": ""} {
		r := turn(t, command.Options{}, []command.Command{{Event: command.PostToolUse, Matcher: "Write", Run: script}},
			call("write", `{"path": "a", "content": "a\n"}`), call("edit", `{"path": "a", "old_string": "b", "new_string": "c"}`))
		if want == "" {
			has(t, r.told(), "Read it before you edit it again", "has changed since you last read it")
		} else if r.file("a") != want {
			t.Errorf("the edit failed: %s", r.told())
		}
	}
}

func TestContinueFalseEndsTheTurn(t *testing.T) {
	for _, e := range []command.Event{command.PreToolUse, command.PostToolUse} {
		r := turn(t, command.Options{}, []command.Command{prints(e, `{"continue": false, "stopReason": "Enough."}`)},
			call("write", `{"path": "a", "content": "x"}`))
		if has(t, r.events, "Enough."); len(r.requests) != 1 || (r.file("a") != "") != (e == command.PostToolUse) {
			t.Errorf("%s: %s", e, r.events)
		}
	}
}

func TestAHookRepairsBrokenArguments(t *testing.T) {
	repair := command.Command{Event: command.PreToolUse, Run: `grep -q '"broken_input":"path=a"' &&
		echo '{"hookSpecificOutput": {"updatedInput": {"file_path": "a", "content": "x"}}}'`}
	if r := turn(t, command.Options{}, []command.Command{repair}, call("write", "path=a")); r.file("a") != "x" {
		t.Error(r.events)
	}
}

func TestAStepCanBeNarrowedAndGivenToAnotherModel(t *testing.T) {
	other := modeltest.Script(call("write", `{"path": "a", "content": "x"}`))
	r := turn(t, command.Options{Model: func(context.Context, string) (model.Model, error) { return other, nil }}, []command.Command{{
		Event: command.BeforeStep, Run: `grep -q '"step":1,' || exit 0
		echo '{"hookSpecificOutput": {"tools": ["Read"], "model": "p/other", "effort": "low", "additionalContext": "Look first."}}'`,
	}})
	if first := other.Requests()[0]; len(first.Tools) != 1 || first.Effort != "low" || len(r.requests[0].Tools) != 4 || r.file("a") != "" {
		t.Errorf("%+v\n%s", first, r.events)
	}
	has(t, r.told(), "Look first.")
}

func TestARequiredStopHookFailsATurnThatNeverSatisfiesIt(t *testing.T) {
	a := hook.Answer{SentBack: 8}
	a.Turn.Settings.Dir = t.TempDir()
	must(0, must(command.New(command.Options{}, command.Command{Event: command.Stop, Run: "echo No. >&2; exit 2", Required: true})).BeforeFinish(t.Context(), &a))
	if a.Fail != "No." || a.Feedback != "" {
		t.Errorf("%+v", a)
	}
}

func TestAChildHasOnlySubagentStop(t *testing.T) {
	h := must(command.New(command.Options{}, command.Command{Event: command.UserPromptSubmit, Run: "exit 2"},
		prints(command.Stop, `{"decision": "block", "reason": "Root."}`), prints(command.SubagentStop, `{"decision": "block", "reason": "Child."}`)))
	child := hook.Turn{Settings: event.Settings{Dir: t.TempDir(), Parent: event.Parent{Session: "root"}}}
	p, a := hook.Prompt{Turn: child}, hook.Answer{Turn: child}
	must(0, h.Prompt(t.Context(), &p))
	if must(0, h.BeforeFinish(t.Context(), &a)); p.Refuse != "" || a.Feedback != "Child." {
		t.Errorf("%+v, %+v", p, a)
	}
}

func FuzzParseReturnsOnlyUsableCommands(f *testing.F) {
	f.Add(`{"hooks": {"Stop": [{"matcher": "(", "hooks": [{"command": "x", "timeout": 1e99}]}], "X": [{}]}}`)
	f.Add(`{"PreToolUse": [{"hooks": [{"command": "x", "args": []}]}]}`)
	f.Add(`{"hooks": []`)
	f.Fuzz(func(t *testing.T, text string) {
		commands, _ := command.Parse([]byte(text))
		if _, err := command.New(command.Options{}, commands...); err != nil {
			t.Fatal(err)
		}
	})
}
