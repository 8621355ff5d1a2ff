package app

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/policy"
)

// Explain is [pawl.Session.Explain] for a call as a person writes it: the text is a command, a path, a URL, or all the arguments as JSON.
func Explain(ctx context.Context, s *pawl.Session, settings event.Settings, name, text string) (policy.Verdict, error) {
	if tool, rest, ok := strings.Cut(name, "("); ok && text == "" { // written as a rule is
		name, text = tool, strings.TrimSuffix(rest, ")")
	}
	return s.Explain(ctx, settings, strings.ToLower(name), argsOf(strings.ToLower(name), text))
}

// argsOf makes a built-in tool's arguments of the one that matters to the policy.
func argsOf(tool, text string) json.RawMessage {
	if strings.HasPrefix(text, "{") && json.Valid([]byte(text)) {
		return json.RawMessage(text)
	}
	args, _ := json.Marshal(map[string]map[string]string{
		"bash":        {"command": text},
		"read":        {"path": text},
		"write":       {"path": text, "content": ""},
		"edit":        {"path": text, "old_string": "a", "new_string": "b"},
		"grep":        {"path": text, "pattern": "."},
		"glob":        {"path": text, "pattern": "*"},
		"apply_patch": {"patch": text},
		"fetch":       {"url": text},
		"search":      {"query": text},
	}[tool])
	return args
}
