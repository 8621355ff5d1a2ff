package memory

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/internal/redact"
	"github.com/pawl-runtime/pawl/tool"
)

const maxFound = 50

type request struct {
	Action      string `json:"action" jsonschema:"search, read, save or forget"`
	ID          string `json:"id,omitempty" jsonschema:"scope/short-name"`
	Text        string `json:"text,omitempty" jsonschema:"The note, or words to search for."`
	Type        string `json:"type,omitempty" jsonschema:"user, feedback, project or reference"`
	Description string `json:"description,omitempty" jsonschema:"One line for the index."`
}

type notesTool struct {
	tool.Tool
	memory Memory
}

// Inspect names the note that the call would reach, so that no way of writing its id gets round a rule.
func (t notesTool) Inspect(_ context.Context, args json.RawMessage) tool.Intent {
	var r request
	if json.Unmarshal(args, &r) != nil {
		return tool.Intent{}
	}
	action := strings.ToLower(r.Action)
	changes := action == "save" || action == "forget"
	if changes {
		r.ID = t.memory.qualify(r.ID)
	}
	if scope, path, _, err := t.memory.locate(r.ID); err == nil {
		r.ID = scope.Name + "/" + nameOf(path)
	}
	return tool.Intent{Subject: strings.TrimSpace(action + " " + strings.ToLower(r.ID)), Harmless: !changes}
}

// Tool returns the tool named "memory". It searches and reads in every mode. To save or
// forget is a change, which the mode plan denies and the mode ask puts to a person.
func (m Memory) Tool() tool.Tool {
	description := "Search and read notes from earlier sessions."
	if open := m.open(); len(open) > 0 {
		description = "Notes that outlast this session. Save only what later ones need and cannot read in the files, " +
			"such as the user's corrections. Scopes to save in: " + open.names() + "."
	}
	return notesTool{tool.New("memory", description, m.serve, tool.Idempotent), m}
}

func (m Memory) open() Memory {
	return slices.DeleteFunc(slices.Clone(m), func(s Scope) bool { return s.ReadOnly })
}

// qualify keeps a bare name to the first scope, so that a wider one is changed only by its name.
func (m Memory) qualify(id string) string {
	if len(m) == 0 || strings.Contains(id, "/") {
		return id
	}
	return m[0].Name + "/" + id
}

func (m Memory) serve(ctx context.Context, r request) (string, error) {
	switch strings.ToLower(r.Action) {
	case "search":
		return m.list(r.Text)
	case "read":
		n, err := m.Read(r.ID)
		return n.line() + "\n" + n.Text, err
	case "save":
		n, err := m.saveFor(ctx, Note{ID: r.ID, Type: r.Type, Description: r.Description, Text: r.Text})
		return "Saved " + n.ID + ".", err
	case "forget":
		id := m.qualify(r.ID)
		if _, _, exists, err := m.locate(id); !exists { // as when the call runs again after a crash
			return "There is no note " + id + " now.", err
		}
		return "Forgot " + id + ".", m.Forget(id)
	}
	return "", errors.New("the action is search, read, save or forget")
}

func (m Memory) list(query string) (string, error) {
	notes, err := m.Search(query)
	if len(notes) == 0 {
		return "No note holds all of those words.", err
	}
	var text strings.Builder
	for _, n := range notes[:min(len(notes), maxFound)] {
		text.WriteString(n.line())
	}
	if len(notes) > maxFound {
		fmt.Fprintf(&text, "- and %d more: add a word\n", len(notes)-maxFound)
	}
	return text.String(), nil
}

// saveFor saves what a model wrote in the call or the hook that ctx belongs to.
func (m Memory) saveFor(ctx context.Context, n Note) (Note, error) {
	for _, text := range []*string{&n.ID, &n.Description, &n.Text} {
		*text = redacted(ctx, *text)
	}
	n.Turn = tool.CallOf(ctx).Turn
	return m.Save(n)
}

func redacted(ctx context.Context, text string) string {
	return redact.String(text, tool.CallOf(ctx).Secrets)
}
