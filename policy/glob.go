package policy

import (
	"errors"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/pawl-runtime/pawl/internal/disk"
)

const (
	globMarks = `*?[]{}\`
	maxBraces = 6 // each multiplies the work of a match
)

// A glob is the pattern of a path rule, made absolute.
type glob struct {
	base string // the directories before the first wildcard, or the whole path
	rest string // relative to base; empty if there is no wildcard
	// wide is for rules that restrict. It ignores letter case, as some file systems
	// do, and covers all that is in a directory that matches.
	wide bool
}

func checkGlob(text string) error {
	switch {
	case !doublestar.ValidatePattern(text) || strings.Count(text, "{")-strings.Count(text, `\{`) > maxBraces:
		return errors.New(`a glob takes * ? ** [a-z] and a few {a,b}, and \ makes one of those plain`)
	case strings.HasPrefix(text, "~") && text != "~" && !strings.HasPrefix(text, "~/"), strings.HasPrefix(text, "$"):
		return errors.New("only ~/ is expanded; write the path out")
	}
	return nil
}

// globs returns what a rule's pattern stands for. Calls are judged by where their paths
// lead, so a pattern follows its symlinks too: but to allow, only those outside the
// workspace, which the agent cannot have made.
func (p Policy) globs(text string, wide bool) []glob {
	if wide && (text == "**" || strings.HasPrefix(text, "**/")) {
		return []glob{{"/", strings.TrimSuffix(text, "/"), wide}}
	}
	base, rest := splitGlob(text)
	g := glob{p.abs(p.dir(), base), rest, wide}
	if !wide && zoneOf(p.Sandbox, g.base) == workspace {
		return []glob{g}
	}
	if target := resolve(g.base); target != g.base {
		return []glob{{target, rest, wide}, g}
	}
	return []glob{g}
}

// splitGlob returns the plain start of a glob, without escapes, and the remainder.
func splitGlob(text string) (base, rest string) {
	var plain []byte
	baseEnd, restStart := 0, 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '*', '?', '[', '{':
			return string(plain[:baseEnd]), strings.TrimSuffix(text[restStart:], "/")
		case '/':
			baseEnd, restStart = len(plain)+1, i+1
		case '\\':
			i = min(i+1, len(text)-1)
		}
		plain = append(plain, text[i])
	}
	return string(plain), ""
}

func escapeGlob(path string) string {
	var b strings.Builder
	for i := range len(path) {
		if strings.IndexByte(globMarks, path[i]) >= 0 || path[i] == ' ' && i == len(path)-1 {
			b.WriteByte('\\')
		}
		b.WriteByte(path[i])
	}
	return b.String()
}

func (g glob) covers(path string) bool { return g.reach(path) >= 0 }

// reach returns the length of the longest start of path that matches, or -1.
func (g glob) reach(path string) int {
	rel, ok := within(g.base, path, g.wide)
	switch {
	case !ok:
		return -1
	case g.rest == "", g.rest == "**" && rel == "":
		return len(g.base)
	case rel == "":
		return -1
	}
	pattern, name := g.rest, rel
	if g.wide {
		pattern, name = strings.ToLower(pattern), strings.ToLower(rel)
	}
	for length := len(path); ; {
		if doublestar.MatchUnvalidated(pattern, name) {
			return length
		}
		slash := strings.LastIndexByte(name, '/')
		if slash < 0 || !g.wide {
			return -1
		}
		name, length = name[:slash], strings.LastIndexByte(path[:length], '/')
	}
}

// bounded spells the glob for a sandbox, which cannot search the whole machine for it.
func (g glob) bounded(dirs []string) []string {
	if g.base != "/" || !strings.HasPrefix(g.rest, "**") {
		dirs = []string{g.base}
	}
	spelt := make([]string, len(dirs))
	for i, dir := range dirs {
		spelt[i] = filepath.Join(escapeGlob(dir), g.rest)
	}
	return spelt
}

// within returns what follows dir in path, and whether path is dir or lies below it.
func within(dir, path string, anyCase bool) (rel string, ok bool) {
	dir = strings.TrimSuffix(dir, "/")
	if len(path) < len(dir) || len(path) > len(dir) && path[len(dir)] != '/' {
		return "", false
	}
	start := path[:len(dir)]
	return strings.TrimPrefix(path[len(dir):], "/"), start == dir || anyCase && strings.EqualFold(start, dir)
}

// resolve returns path without symlinks, or as it is if it leads nowhere.
func resolve(path string) string {
	if target, err := disk.Resolve(disk.Host(), path); err == nil {
		return target
	}
	return filepath.Clean(path)
}
