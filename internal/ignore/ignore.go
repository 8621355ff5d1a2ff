// Package ignore matches paths against .gitignore files.
package ignore

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/pawl-runtime/pawl/internal/disk"
)

// Rules are those of one file, on top of those that it overrides. They never
// change, so the directories of a tree share them. Nil ignores nothing.
type Rules struct {
	outer *Rules
	dir   string
	rules []rule
}

type rule struct {
	pattern  string // in doublestar's syntax
	literal  string // how every match ends, which rejects most paths cheaply
	negated  bool
	dirOnly  bool
	anchored bool // matches the path from dir, not just the name
}

// With returns r overridden by the text of a .gitignore file in the absolute directory dir.
func (r *Rules) With(dir, text string) *Rules {
	var rules []rule
	for line := range strings.Lines(text) {
		if rule, ok := parse(strings.TrimRight(line, "\r\n")); ok {
			rules = append(rules, rule)
		}
	}
	if len(rules) == 0 {
		return r
	}
	return &Rules{r, dir, rules}
}

// Ignores reports whether the rules exclude the absolute path. As in Git, the
// caller is not to look inside an excluded directory: its parents are not tested.
func (r *Rules) Ignores(path string, isDir bool) bool {
	name := filepath.Base(path)
	for ; r != nil; r = r.outer {
		rel, ok := disk.Within(r.dir, path)
		if !ok {
			continue
		}
		for _, rule := range slices.Backward(r.rules) {
			subject := name
			if rule.anchored {
				subject = rel
			}
			if (isDir || !rule.dirOnly) && strings.HasSuffix(subject, rule.literal) && doublestar.MatchUnvalidated(rule.pattern, subject) {
				return !rule.negated
			}
		}
	}
	return false
}

func parse(line string) (r rule, ok bool) {
	trimmed := strings.TrimRight(line, " ")
	if escapes := len(trimmed) - len(strings.TrimRight(trimmed, `\`)); escapes%2 == 1 && trimmed != line {
		trimmed += " "
	}
	if strings.HasPrefix(trimmed, "#") {
		return rule{}, false
	}
	line, r.negated = strings.CutPrefix(trimmed, "!")
	line, r.dirOnly = strings.CutSuffix(line, "/")
	r.anchored = strings.Contains(line, "/")
	r.pattern = translate(strings.TrimPrefix(line, "/"))
	// The slash after ** is optional, so it is no part of the literal.
	r.literal = r.pattern[strings.LastIndexAny(r.pattern, `*?]\/`)+1:]
	return r, r.pattern != "" && doublestar.ValidatePattern(r.pattern)
}

// translate covers the places where Git's syntax and doublestar's differ.
func translate(pattern string) string {
	var out strings.Builder
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case c == '\\' && i+1 < len(pattern):
			out.WriteString(pattern[i : i+2])
			i++
		case c == '{' || c == '}':
			out.WriteString(`\` + string(c))
		case c == '*':
			rest := strings.TrimLeft(pattern[i:], "*")
			deep := len(pattern)-i-len(rest) > 1 && (i == 0 || pattern[i-1] == '/')
			switch {
			case deep && rest == "":
				out.WriteString("**/*") // what is inside, without the directory itself
			case deep && rest[0] == '/':
				out.WriteString("**")
			default:
				out.WriteByte('*')
			}
			i = len(pattern) - len(rest) - 1
		case strings.HasPrefix(pattern[i:], "[]"):
			out.WriteString(`[\]`)
			i++
		default:
			class, n := namedClass(pattern[i:])
			out.WriteString(class)
			i += n - 1
		}
	}
	return out.String()
}

// namedClass returns the ranges of a class such as [:digit:] at the start of s,
// or else the first byte, with the length taken.
func namedClass(s string) (string, int) {
	for _, class := range [][2]string{
		{"[:digit:]", "0-9"}, {"[:lower:]", "a-z"}, {"[:upper:]", "A-Z"}, {"[:alpha:]", "a-zA-Z"},
		{"[:alnum:]", "a-zA-Z0-9"}, {"[:xdigit:]", "a-fA-F0-9"}, {"[:blank:]", " \t"}, {"[:space:]", " \t\n\r"},
	} {
		if strings.HasPrefix(s, class[0]) {
			return class[1], len(class[0])
		}
	}
	return s[:1], 1
}
