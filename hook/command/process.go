package command

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/internal/keeper"
	"github.com/pawl-runtime/pawl/internal/plain"
	"github.com/pawl-runtime/pawl/internal/redact"
	"github.com/pawl-runtime/pawl/internal/textfile"
	"github.com/pawl-runtime/pawl/model"
	"github.com/pawl-runtime/pawl/tool"
)

const (
	maxOutput = 4 << 20 // of each stream; it may hold a whole file
	maxText   = 10_000  // of one command's context, reason or message
)

// run returns what a command says. Its only error is the end of ctx: a command that fails says nothing, or blocks.
func (r *runner) run(ctx context.Context, c Command, in input) (output, error) {
	in.Event = c.Event
	limited, cancel := context.WithTimeoutCause(ctx, c.timeout(), fmt.Errorf("it was killed after %s", c.timeout()))
	defer cancel()
	env := slices.Concat([]string{"CLAUDE_PROJECT_DIR=" + cmp.Or(r.ProjectDir, in.Dir)}, c.Env)
	ended, err := keeper.Foreground{
		Argv: c.argv(env), Dir: in.Dir, Env: slices.Concat(r.inherited(), env, []string{"PWD=" + in.Dir}),
		Input: append(encode(in), '\n'), MaxOutput: maxOutput,
	}.Run(limited)
	if ctx.Err() != nil {
		return output{}, context.Cause(ctx)
	}
	var out output
	if err == nil {
		// Before anything is cut short, which could leave half a secret.
		ended.Stderr = []byte(redact.String(string(ended.Stderr), tool.CallOf(ctx).Secrets))
		out, err = read(c.Event, ended)
	}
	if err != nil {
		problem := fmt.Sprintf("the %s hook `%s` failed: %v", c.Event, plain.Line(c.Run, 60), err)
		r.warn(ctx, problem)
		if c.Required {
			return output{Decision: "block", Reason: problem, failed: true}, nil
		}
		return output{}, nil
	}
	for _, text := range []*string{&out.plain, &out.Reason, &out.StopReason, &out.SystemMessage, &out.AdditionalContext, &out.PermissionDecisionReason} {
		if *text = strings.TrimSpace(*text); len(*text) > maxText {
			*text = textfile.Clip(*text, maxText) + "\n[The rest is cut.]"
		}
	}
	if out.SystemMessage != "" {
		r.warn(ctx, out.SystemMessage)
	}
	return out, nil
}

func (r *runner) warn(ctx context.Context, text string) {
	if tool.CallOf(ctx).Turn != "" {
		pawl.Warn(ctx, text)
	} else if r.Warn != nil {
		r.Warn(text)
	}
}

// read follows Claude Code: exit code 2 blocks whatever is printed, and with any other code, JSON counts.
func read(e Event, ended keeper.Outcome) (output, error) {
	var out output
	var err error
	stdout := bytes.TrimSpace(bytes.TrimPrefix(ended.Stdout, []byte("\ufeff")))
	stderr := plain.Output(string(ended.Stderr))
	braced := bytes.HasPrefix(stdout, []byte("{"))
	switch {
	case braced && ended.Cut:
		err = errors.New("it printed over 4 MiB")
	case braced && json.Valid(stdout):
		if err = json.Unmarshal(stdout, &out); err == nil {
			err = out.check()
		} else if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			err = fmt.Errorf("%s cannot be a JSON %s", wrong.Field, wrong.Value)
		}
	case ended.Code != 0:
		err = fmt.Errorf("exit code %d: %s", ended.Code, plain.Line(cmp.Or(strings.TrimSpace(stderr), "nothing on standard error"), 300))
	case braced && !e.takesText():
		err = errors.New("what it printed starts like JSON, and is not")
	default:
		out.plain = plain.Output(string(stdout))
	}
	if ended.Code != 2 {
		return out, err
	}
	if err != nil {
		out = output{}
	}
	if !out.blocks() {
		out.Reason = ""
	}
	out.Decision, out.Reason = "block", cmp.Or(out.Reason, stderr)
	return out, nil
}

func (o *output) check() (err error) {
	switch {
	case !slices.Contains([]string{"", "block", "approve", "allow"}, o.Decision):
		return fmt.Errorf(`the decision is "block" or left out, not %q`, o.Decision)
	case !slices.Contains([]string{"", "allow", "ask", "deny", "defer"}, o.PermissionDecision):
		return fmt.Errorf(`the permissionDecision is "allow", "ask" or "deny", not %q`, o.PermissionDecision)
	}
	o.Effort, err = model.ParseEffort(o.Effort)
	return err
}

func (c Command) argv(env []string) []string {
	var pairs []string
	for _, entry := range env {
		// A shell expands the variables itself, except in single quotes. Only a harmless path may be put into its text.
		name, value, _ := strings.Cut(entry, "=")
		if c.Args != nil || strings.HasPrefix(name, "CLAUDE_") && !strings.HasPrefix(name, "CLAUDE_PLUGIN_OPTION_") && isPlainPath(value) {
			pairs = append(pairs, "${"+name+"}", value)
		}
	}
	argv, expand := append([]string{c.Run}, c.Args...), strings.NewReplacer(pairs...)
	for i := range argv {
		argv[i] = expand.Replace(argv[i])
	}
	if c.Args == nil {
		shell, err := exec.LookPath("bash")
		if err != nil {
			shell = "/bin/sh"
		}
		argv = []string{shell, "-c", argv[0]}
	}
	if c.Async { // the launcher exits at once, so there is nothing to wait for
		argv = append([]string{"/bin/sh", "-c", `exec 3<&0; "$@" <&3 >/dev/null 2>&1 &`, "sh"}, argv...)
	}
	return argv
}

func isPlainPath(path string) bool {
	return strings.Trim(strings.ToLower(path), "abcdefghijklmnopqrstuvwxyz0123456789/._-") == ""
}

func (r *runner) inherited() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		// The first two name start-up files, whose output would spoil the JSON.
		return name == "BASH_ENV" || name == "ENV" || slices.Contains(r.Hide, name)
	})
}
