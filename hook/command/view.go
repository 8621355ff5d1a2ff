package command

import (
	"encoding/json"
	"strings"

	"github.com/pawl-runtime/pawl/internal/claude"
	"github.com/pawl-runtime/pawl/internal/disk"
	"github.com/pawl-runtime/pawl/internal/patch"
	"github.com/pawl-runtime/pawl/internal/rawjson"
)

// An object is a tool's arguments, of which only a few are looked into.
type object map[string]json.RawMessage

// A view is a call as Claude Code would have made it.
type view struct {
	names []string // see claude.Names
	object
	// partial says that it is one file of a patch.
	partial bool
}

// An argument is one that Claude Code names or measures in another way.
type argument struct {
	own, theirs string
	scale       float64
}

func argumentsOf(tool string) []argument {
	switch tool {
	case "read", "write", "edit":
		return []argument{{own: "path", theirs: "file_path"}}
	case "bash":
		return []argument{{own: "background", theirs: "run_in_background"}, {own: "unsandboxed", theirs: "dangerouslyDisableSandbox"}, {"timeout", "timeout", 1000}}
	case "grep":
		return []argument{{own: "ignore_case", theirs: "-i"}}
	case "agent":
		return []argument{{own: "agent", theirs: "subagent_type"}, {own: "background", theirs: "run_in_background"}}
	case "skill":
		return []argument{{own: "name", theirs: "skill"}}
	}
	return nil
}

// viewsOf returns one view, but for a patch one for each file, so that a hook about
// Edit or Write holds whichever tool the model edits with.
func viewsOf(dir, name string, args json.RawMessage) []view {
	v := view{names: claude.Names(name)}
	if json.Unmarshal(args, &v.object) != nil || v.object == nil {
		v.object = object{}
	}
	if name == "apply_patch" {
		if sections, err := patch.Parse(v.text("patch")); err == nil {
			return patchViews(dir, sections)
		}
	}
	for _, a := range argumentsOf(v.names[0]) {
		v.rename(a.own, a.theirs, a.scale)
	}
	if path := v.text("file_path"); path != "" && !strings.HasPrefix(name, "mcp__") {
		v.object["file_path"] = encode(disk.Absolute(dir, path))
	}
	return []view{v}
}

func patchViews(dir string, sections []patch.File) (views []view) {
	add := func(tool, path string, o object) {
		o["file_path"] = encode(disk.Absolute(dir, path))
		views = append(views, view{append(claude.Names(tool), "apply_patch"), o, true})
	}
	for _, s := range sections {
		if s.Kind == patch.Add {
			add("write", s.Path, object{"content": encode(s.Content)})
			continue
		}
		var before, after []string
		for _, h := range s.Hunks {
			before, after = append(before, h.Old...), append(after, h.New...)
		}
		for _, path := range []string{s.Path, s.MoveTo} {
			if path != "" {
				add("edit", path, object{"old_string": encode(strings.Join(before, "")), "new_string": encode(strings.Join(after, ""))})
			}
		}
	}
	return views
}

// back returns Pawl's arguments for those that a command gave in place of the view's.
func (v view) back(updated object) json.RawMessage {
	for _, a := range argumentsOf(v.names[0]) {
		if a.scale != 0 {
			a.scale = 1 / a.scale
		}
		updated.rename(a.theirs, a.own, a.scale)
	}
	if own := v.names[0]; own == "bash" || own == "agent" {
		delete(updated, "description")
	}
	return encode(updated)
}

func (o object) rename(from, to string, scale float64) {
	value, ok := o[from]
	if !ok {
		return
	}
	if n := 0.0; scale != 0 && json.Unmarshal(value, &n) == nil {
		value = encode(n * scale)
	}
	delete(o, from)
	o[to] = value
}

func (o object) text(key string) (text string) {
	_ = json.Unmarshal(o[key], &text)
	return text
}

// encode leaves < and & as they are, for commands that grep their input.
func encode(value any) json.RawMessage {
	encoded, err := rawjson.Marshal(value)
	if err != nil {
		return json.RawMessage("null")
	}
	return encoded
}
