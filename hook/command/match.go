package command

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/pawl-runtime/pawl/hook"
	"github.com/pawl-runtime/pawl/internal/claude"
	"github.com/pawl-runtime/pawl/policy"
	"github.com/pawl-runtime/pawl/sandbox"
	"github.com/pawl-runtime/pawl/tool"
)

// matcherOf returns the test of whether a matcher fits any of a thing's names.
func matcherOf(matcher string) (func(names []string) bool, error) {
	if matcher = strings.TrimSpace(matcher); matcher == "" || matcher == "*" {
		return func([]string) bool { return true }, nil
	}
	separates := func(r rune) bool { return r == '|' || r == ',' || r == ' ' }
	if !strings.ContainsFunc(matcher, func(r rune) bool {
		return !separates(r) && r != '_' && r != '-' && r != ':' && !unicode.IsLetter(r) && !unicode.IsDigit(r)
	}) {
		listed := strings.FieldsFunc(matcher, separates)
		return func(names []string) bool {
			return slices.ContainsFunc(names, func(name string) bool { return slices.Contains(listed, name) })
		}, nil
	}
	pattern, err := regexp.Compile(matcher)
	if err != nil {
		return nil, fmt.Errorf("the matcher: %w", err)
	}
	return func(names []string) bool { return slices.ContainsFunc(names, pattern.MatchString) }, nil
}

// wants reports whether the command is about a call. In doubt it is: it may be a guard.
func (e entry) wants(turn hook.Turn, v view) bool {
	if !e.matches(v.names) {
		return false
	}
	if e.If == "" {
		return true
	}
	name, pattern, _ := strings.Cut(strings.TrimSuffix(e.If, ")"), "(")
	own := v.names[0]
	name = claude.Names(name)[0]
	if name != own && (name != "edit" || own != "write") && (!strings.HasPrefix(name, "mcp__") || !claude.Covers(name, own)) {
		return false
	}
	var intent tool.Intent
	switch path := v.text("file_path"); {
	case pattern == "" || pattern == "*":
		return true
	case own == "bash":
		intent.Command = v.text("command")
		if prefix, ok := strings.CutSuffix(pattern, ":*"); ok {
			pattern = prefix + " *"
		}
	case path != "":
		own, intent.Reads = "read", []string{path}
		if !strings.Contains(pattern, "/") {
			pattern = "**/" + pattern
		}
		// One slash starts at the project, and two at the root.
		pattern = strings.TrimPrefix(pattern, "/")
	default:
		return true
	}
	home, _ := os.UserHomeDir()
	p := policy.Policy{Mode: policy.All, Home: home, Sandbox: sandbox.Policy{Dirs: []string{turn.Settings.Dir}}}
	p.Rules.Ask = []string{own + "(" + pattern + ")"}
	return p.Judge(own, 0, intent).Decision != policy.Allowed
}
