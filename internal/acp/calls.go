package acp

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/digest"
	"github.com/pawl-runtime/pawl/internal/plain"
)

// Bytes of a result, and of the end of a running command's output, which each update sends again.
const maxResult, maxTail = 16_000, 2000

// A call is what the editor is told of one.
type call struct {
	title string
	kind  sdk.ToolKind
	paths []string // absolute
	line  *int64
	tail  string
}

func describe(dir, name string, args json.RawMessage) *call {
	var a struct {
		Path, Command, Pattern, URL, Query, Question, Prompt, Name, Patch string
		Offset                                                            int64
	}
	if !strings.HasPrefix(name, "mcp__") { // whose arguments mean what their server likes
		_ = json.Unmarshal(args, &a) // a field of another type is left out
	}
	names := []string{a.Path}
	for line := range strings.Lines(a.Patch) {
		if verb, path, ok := strings.Cut(line, ": "); ok && strings.HasPrefix(verb, "*** ") {
			names = append(names, strings.TrimSpace(path))
		}
	}
	subject := cmp.Or(a.Command, a.Pattern, a.URL, a.Query, a.Question, a.Prompt, a.Name, strings.Join(names, " "))
	c := &call{title: title(name, subject), kind: kindOf(name)}
	for _, path := range names {
		if filepath.IsAbs(path) {
			c.paths = append(c.paths, filepath.Clean(path))
		} else if path != "" {
			c.paths = append(c.paths, filepath.Join(dir, path))
		}
	}
	if a.Offset > 0 {
		c.line = &a.Offset
	}
	return c
}

func title(name, subject string) string {
	return strings.TrimSpace(plain.Line(name+" "+strings.TrimSpace(subject), 200))
}

func kindOf(tool string) sdk.ToolKind {
	switch tool {
	case "read", "skill":
		return sdk.ToolKindRead
	case "write", "edit", "apply_patch":
		return sdk.ToolKindEdit
	case "glob", "grep", "search":
		return sdk.ToolKindSearch
	case "bash", "job":
		return sdk.ToolKindExecute
	case "fetch":
		return sdk.ToolKindFetch
	case "tasks", "pin", "advisor", "agent", "child":
		return sdk.ToolKindThink
	case "plan":
		return sdk.ToolKindSwitchMode
	}
	return sdk.ToolKindOther
}

func (c *call) locations() (all []sdk.ToolCallLocation) {
	for _, path := range c.paths {
		all = append(all, sdk.ToolCallLocation{Path: path, Line: c.line})
	}
	return all
}

func (v *view) announce(d event.Call) {
	c := describe(v.dir, d.Name, d.Args)
	v.calls[d.ID] = c
	v.send(sdk.SessionUpdate{ToolCall: &sdk.SessionUpdateToolCall{
		ToolCallId: sdk.ToolCallId(d.ID), Name: &d.Name, Title: c.title, Kind: c.kind,
		Status: sdk.ToolCallStatusPending, Locations: c.locations(), RawInput: d.Args,
	}})
}

func (v *view) showCalls(data event.Data) {
	update := func(id string, options ...sdk.ToolCallUpdateOpt) {
		v.send(sdk.UpdateToolCall(sdk.ToolCallId(id), options...))
	}
	switch d := data.(type) {
	case event.ToolStarted:
		update(d.Call, sdk.WithUpdateStatus(sdk.ToolCallStatusInProgress))
	case event.ToolProgress:
		if c := v.calls[d.Call]; c != nil {
			c.tail += d.Text
			c.tail = c.tail[max(0, len(c.tail)-maxTail):]
			update(d.Call, sdk.WithUpdateContent([]sdk.ToolCallContent{verbatim(plain.Output(strings.ToValidUTF8(c.tail, "")))}))
		}
	case event.ToolFinished:
		update(d.Call, sdk.WithUpdateStatus(statusOf(!d.Failed)), sdk.WithUpdateContent(v.result(d)))
		if delete(v.calls, d.Call); d.Name == "tasks" && !d.Failed {
			v.send(sdk.UpdatePlan(planOf(d.Text)...))
		}

	// A child's calls are in its own log. Those that need a person are shown, for as long as they do.
	case event.RequestOpened:
		if d.Child != "" {
			v.relayed[d.ID] = callOf(d)
			v.send(sdk.StartToolCall(callOf(d), titleOf(d), sdk.WithStartKind(kindOf(d.Tool)), sdk.WithStartStatus(sdk.ToolCallStatusPending)))
		}
	case event.RequestResolved:
		if id, ok := v.relayed[d.ID]; ok {
			update(string(id), sdk.WithUpdateStatus(statusOf(d.Decision == event.Approve || d.Decision == event.Answer)))
			delete(v.relayed, d.ID)
		}
	}
}

func statusOf(succeeded bool) sdk.ToolCallStatus {
	if succeeded {
		return sdk.ToolCallStatusCompleted
	}
	return sdk.ToolCallStatusFailed
}

func (v *view) result(d event.ToolFinished) []sdk.ToolCallContent {
	content := diffs(d.Diff, v.dir, cmp.Or(v.calls[d.Call], &call{}).paths)
	if d.Text != "" && (len(content) == 0 || d.Failed) {
		content = append(content, verbatim(digest.Clip(d.Text, maxResult, "\n[…]\n")))
	}
	for _, f := range d.Files {
		content = append(content, sdk.ToolContent(fileBlock(f)))
	}
	return content
}

// verbatim keeps a text from being read as Markdown, which could hide part of it or load an image.
func verbatim(text string) sdk.ToolCallContent {
	longest, run := 2, 0
	for _, r := range text {
		if run++; r != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	fence := strings.Repeat("`", longest+1)
	return sdk.ToolContent(sdk.TextBlock(fence + "\n" + strings.TrimSuffix(text, "\n") + "\n" + fence))
}

// planOf reads the result of the tool "tasks".
func planOf(list string) []sdk.PlanEntry {
	entries := []sdk.PlanEntry{}
	for line := range strings.Lines(list) {
		mark, text := line[:min(len(line), 3)], line[min(len(line), 3):]
		status := map[string]sdk.PlanEntryStatus{
			"[ ]": sdk.PlanEntryStatusPending, "[>]": sdk.PlanEntryStatusInProgress, "[x]": sdk.PlanEntryStatusCompleted,
		}[mark]
		if status != "" {
			entries = append(entries, sdk.PlanEntry{Content: strings.TrimSpace(text), Status: status, Priority: sdk.PlanEntryPriorityMedium})
		}
	}
	return entries
}
