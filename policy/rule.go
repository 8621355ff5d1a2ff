package policy

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/internal/reach"
	"github.com/pawl-runtime/pawl/tool"
)

// Rules are exceptions to the mode. Each is a tool's name, which may end in *,
// or a name and a pattern:
//
//	read(GLOB)               what any tool reads
//	write(GLOB), edit(GLOB)  what any tool writes
//	bash(git push *)         each part of a command
//	host(*.example.com)      what any tool connects to
//	NAME(PATTERN)            another tool's [tool.Intent] Subject
//
// Deny wins over Ask, and Ask over Allow.
type Rules struct{ Allow, Ask, Deny []string }

// A kind is what a rule's pattern is matched with.
type kind string

const (
	reads    kind = "read"
	writes   kind = "write"
	commands kind = "bash"
	hosts    kind = "host"
	subjects kind = "subject"
)

func kindOf(name string) kind {
	switch name {
	case "read", "grep", "glob":
		return reads
	case "write", "edit", "apply_patch":
		return writes
	case "bash":
		return commands
	case "host":
		return hosts
	}
	return subjects
}

type rule struct {
	text          string
	decision      Decision
	tool, pattern string // the pattern is empty if the rule is about the whole tool
	kind          kind
	globs         []glob  // of reads and writes
	words         pattern // of commands
}

// CheckRule returns an error that says how to mend a rule, or nil if it is sound.
func CheckRule(text string) error {
	r, err := parseRule(text)
	if err != nil {
		return err
	}
	if meant := misspelt(r.tool); meant != "" {
		return fmt.Errorf("rule %q: no built-in tool is called %s (did you mean %q? for a tool of your own, write %s*)", text, r.tool, meant, r.tool)
	}
	return nil
}

func parseRule(text string) (*rule, error) {
	name, rest, hasPattern := strings.Cut(strings.TrimSpace(text), "(")
	pattern, closed := strings.CutSuffix(rest, ")")
	r := &rule{text: text, tool: strings.ToLower(strings.TrimSpace(name)), pattern: pattern}
	if !strings.HasSuffix(pattern, `\ `) {
		r.pattern = strings.TrimSpace(pattern)
	}
	r.kind = kindOf(r.tool)

	var err error
	switch {
	case r.tool == "" || strings.Trim(strings.TrimSuffix(r.tool, "*"), "abcdefghijklmnopqrstuvwxyz0123456789_-") != "":
		err = errors.New("write a tool's name, which may end in *, or a name and a pattern such as bash(go test *)")
	case hasPattern && !closed:
		err = errors.New("end it with )")
	case hasPattern && r.pattern == "":
		err = fmt.Errorf("put a pattern in the parentheses, or write %s alone for every call", r.tool)
	case r.kind == hosts:
		r.pattern = strings.ToLower(r.pattern)
		if name := strings.TrimPrefix(r.pattern, "*."); name != "*" && (name == "" || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789.-_:[]") != "") {
			err = errors.New("name a host without a scheme or a path, such as host(example.com) or host(*.example.com)")
		}
	case !hasPattern:
	case r.kind == reads, r.kind == writes:
		err = checkGlob(r.pattern)
	case r.pattern == "*":
		r.pattern = ""
	case r.kind == commands:
		r.words, err = parsePattern(r.pattern)
	}
	if err != nil {
		return nil, fmt.Errorf("rule %q: %w", text, err)
	}
	return r, nil
}

// misspelt returns the built-in name that name is probably meant to be, or "".
// A rule with a slip in it would match nothing, and say nothing.
func misspelt(name string) string {
	switch name {
	case "sh", "shell", "command":
		return "bash"
	case "applypatch", "patch":
		return "apply_patch"
	}
	builtIn := []string{"read", "write", "edit", "glob", "grep", "bash", "host", "apply_patch", "agent", "plan"}
	if strings.HasSuffix(name, "*") || slices.Contains(builtIn, name) {
		return ""
	}
	for _, known := range builtIn {
		if oneSlipApart(name, known) {
			return known
		}
	}
	return ""
}

// oneSlipApart reports whether a letter added, dropped, changed or swapped turns a into b.
func oneSlipApart(a, b string) bool {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for a != "" && b != "" && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return len(a) <= 1 && len(b) <= 1 || len(a) == 2 && len(b) == 2 && a[0] == b[1] && a[1] == b[0]
}

// names reports whether the rule is about this tool as such, or about this subject of it.
func (r *rule) names(name, subject string) bool {
	return wildcard(r.tool, strings.ToLower(name)) && (r.pattern == "" || r.kind == subjects && wildcard(r.pattern, subject))
}

// namesKindOf reports whether the rule is a bare read, write, edit or bash, and another tool is about to do the same.
func (r *rule) namesKindOf(in tool.Intent) bool {
	switch {
	case r.pattern != "":
		return false
	case r.tool == "read":
		return len(in.Reads) > 0
	case r.tool == "write", r.tool == "edit":
		return len(in.Writes) > 0
	}
	return r.kind == commands && in.Command != ""
}

func (r *rule) by() string { return fmt.Sprintf("rule %s %s", r.decision, r.text) }

// verdict is that of a deny or ask rule on what, which starts a sentence.
func (r *rule) verdict(what string) *Verdict {
	if r.decision == Denied {
		return verdict(Denied, r.by(), "%s is denied by the rule %s.", what, r.text)
	}
	return verdict(Asked, r.by(), "%s needs approval by the rule %s.", what, r.text)
}

// A ruleList is rules that are ready to be matched.
type ruleList []*rule

// parse returns the sound rules among texts, and the error of the first that is not.
func (p Policy) parse(d Decision, texts []string) (rules ruleList, failure error) {
	for _, text := range texts {
		r, err := parseRule(text)
		if err != nil {
			failure = cmp.Or(failure, err)
			continue
		}
		r.decision = d
		if r.pattern != "" && (r.kind == reads || r.kind == writes) {
			r.globs = p.globs(r.pattern, d != Allowed)
		}
		rules = append(rules, r)
	}
	return rules, failure
}

// of returns the rules that have a pattern of the given kind.
func (l ruleList) of(k kind) ruleList {
	return slices.DeleteFunc(slices.Clone(l), func(r *rule) bool { return r.kind != k || r.pattern == "" })
}

func (l ruleList) first(k kind, matches func(*rule) bool) *rule {
	for _, r := range l {
		if r.kind == k && r.pattern != "" && matches(r) {
			return r
		}
	}
	return nil
}

func (l ruleList) forPath(k kind, path string) *rule {
	return l.first(k, func(r *rule) bool {
		return slices.ContainsFunc(r.globs, func(g glob) bool { return g.covers(path) })
	})
}

// forChange finds a rule that restricts changing path. One against reading does, since
// an edit's errors and diff show the content, and to overwrite unseen is to destroy.
func (l ruleList) forChange(path string) *rule {
	return cmp.Or(l.forPath(writes, path), l.forPath(reads, path))
}

func (l ruleList) forHost(host string) *rule {
	name, port := reach.Split(host)
	return l.first(hosts, func(r *rule) bool {
		wantName, wantPort := reach.Split(r.pattern)
		return wildcard(wantName, name) && (wantPort == "" || wantPort == port || port == "" && r.decision != Allowed)
	})
}
