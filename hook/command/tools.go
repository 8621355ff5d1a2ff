package command

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/hook"
	"github.com/pawl-runtime/pawl/model"
	"github.com/pawl-runtime/pawl/policy"
	"github.com/pawl-runtime/pawl/tool"
	"github.com/pawl-runtime/pawl/tool/files"
)

// What commands say about a call waits in notes for the next step. So it survives a
// crash, and stands apart from the result, whose text may be a stranger's.
const (
	noteSay  = "hook.say:" // and a call's id
	noteStop = "hook.stop" // holds a turn's id, a space, and why that turn is to end
)

func say(ctx context.Context, call string, e Event, v view, text string) {
	if text != "" {
		tool.SetNote(ctx, noteSay+call, join(tool.Note(ctx, noteSay+call), "A "+string(e)+" hook on "+v.names[0]+" says: "+text))
	}
}

func stopReason(ctx context.Context, t hook.Turn) string {
	if reason, ok := strings.CutPrefix(tool.Note(ctx, noteStop), t.ID+" "); ok {
		return reason
	}
	return ""
}

// deliver hands a step what was said about the calls of the one before.
func deliver(ctx context.Context, s *hook.Step) {
	var said string
	for _, m := range slices.Backward(s.Messages) {
		if m.Role == model.Assistant {
			break
		}
		if m.Role == model.Result && tool.Note(ctx, noteSay+m.Call.ID) != "" {
			said = join(tool.SetNote(ctx, noteSay+m.Call.ID, ""), said)
		}
	}
	s.Say, s.Stop = join(s.Say, said), cmp.Or(s.Stop, stopReason(ctx, s.Turn))
}

func (v view) input(t hook.Turn, call string) input {
	in := inputOf(t)
	in.Tool, in.ToolInput, in.Call = v.names[1], v.object, call
	return in
}

func (r *runner) beforeTool(ctx context.Context, c *hook.Call) error {
	if reason := stopReason(ctx, c.Turn); reason != "" {
		decide(c, policy.Denied, "A hook has stopped the turn: "+reason)
	}
	for _, e := range r.byEvent[PreToolUse] {
		views, allowed := viewsOf(c.Turn.Settings.Dir, c.Name, c.Args), 0
		for _, v := range views {
			if c.Decision == policy.Denied || !e.wants(c.Turn, v) {
				continue
			}
			in := v.input(c.Turn, c.ID)
			in.BrokenInput = c.Broken
			out, err := r.run(ctx, e.Command, in)
			if err != nil {
				return err
			}
			say(ctx, c.ID, e.Event, v, out.AdditionalContext)
			switch decision := out.PermissionDecision; {
			case out.stop() != "":
				tool.SetNote(ctx, noteStop, c.Turn.ID+" "+out.stop())
				decide(c, policy.Denied, "A hook has stopped the turn: "+out.stop())
			case decision == "deny":
				decide(c, policy.Denied, cmp.Or(out.PermissionDecisionReason, out.why()))
			case out.blocks():
				decide(c, policy.Denied, out.why())
			case v.partial && out.UpdatedInput != nil && string(encode(out.UpdatedInput)) != string(encode(v.object)):
				decide(c, policy.Denied, "A hook cannot rewrite a patch, and wants this change in its place: "+string(encode(out.UpdatedInput)))
			case decision == "ask" || decision == "defer":
				decide(c, policy.Asked, cmp.Or(out.PermissionDecisionReason, "A hook asks for approval."))
			case decision == "allow" || out.Decision == "approve":
				// To allow one file of a patch says nothing of the others.
				allowed++
				if allowed == len(views) {
					decide(c, policy.Allowed, out.PermissionDecisionReason)
				}
			}
			if out.UpdatedInput != nil && !v.partial {
				c.Args, c.Broken = v.back(out.UpdatedInput), ""
			}
		}
	}
	return nil
}

// decide lets the strictest decision stand.
func decide(c *hook.Call, d policy.Decision, reason string) {
	order := []policy.Decision{"", policy.Allowed, policy.Asked, policy.Denied}
	if slices.Index(order, d) > slices.Index(order, c.Decision) {
		c.Decision, c.Reason = d, reason
	}
}

func (r *runner) afterTool(ctx context.Context, result *hook.Result) (err error) {
	entries := r.byEvent[PostToolUse]
	if result.Failed {
		entries = r.byEvent[PostToolUseFailure]
	}
	views := viewsOf(result.Turn.Settings.Dir, result.Name, result.Args)
	for _, e := range entries {
		for _, v := range views {
			if err == nil && e.wants(result.Turn, v) {
				files.Follow(ctx, &result.Result, result.Intent.Writes, func() { err = r.review(ctx, e, v, result) })
			}
		}
	}
	return err
}

func (r *runner) review(ctx context.Context, e entry, v view, result *hook.Result) error {
	in, text := v.input(result.Turn, result.ID), result.Text
	switch {
	case result.Failed:
		in.Error = text
	case result.Name == "bash":
		in.Response = &response{Success: true, Stdout: &text, Stderr: new("")}
	default:
		in.Response = &response{Success: true, Content: &text, FilePath: v.text("file_path")}
	}
	out, err := r.run(ctx, e.Command, in)
	if err != nil {
		return err
	}
	if out.stop() != "" {
		tool.SetNote(ctx, noteStop, result.Turn.ID+" "+out.stop())
	}
	if out.blocks() {
		say(ctx, result.ID, e.Event, v, out.why())
	}
	say(ctx, result.ID, e.Event, v, out.AdditionalContext)
	updated := out.UpdatedToolOutput
	if updated == nil && strings.HasPrefix(result.Name, "mcp__") {
		updated = out.UpdatedMCPToolOutput
	}
	if out.failed {
		result.Text, result.Files = "The call ran, but its result is withheld.", nil
	} else if updated != nil && string(updated) != "null" {
		result.Text, result.Files = textOf(updated), nil
	}
	return nil
}
