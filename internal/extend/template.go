package extend

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Invocation splits a prompt such as "/review main" into its name and its arguments.
// It reports false for one that does not begin that way, such as "/usr/bin is full".
func Invocation(prompt string) (name, arguments string, ok bool) {
	name, ok = strings.CutPrefix(prompt, "/")
	if end := strings.IndexFunc(name, unicode.IsSpace); end >= 0 {
		name, arguments = name[:end], strings.TrimSpace(name[end:])
	}
	return name, arguments, ok && name != "" && !strings.Contains(name, "/")
}

// Commands returns what can follow a slash, sorted by name. A skill counts before a template of the same name.
func (l Library) Commands() []Entry {
	entries := slices.DeleteFunc(append(l.Find(Skill), l.Find(Command)...), func(e Entry) bool { return !e.Bool("user-invocable", true) })
	slices.SortStableFunc(entries, func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
	return slices.CompactFunc(entries, func(a, b Entry) bool { return a.Name == b.Name })
}

// Lookup returns the entry with a name, or else the only one whose name ends that way after a colon. It is nil if there is none.
func Lookup(entries []Entry, name string) (*Entry, error) {
	var found *Entry
	var names []string
	for i, e := range entries {
		if strings.EqualFold(e.Name, name) {
			return &entries[i], nil
		}
		if strings.HasSuffix(strings.ToLower(e.Name), ":"+strings.ToLower(name)) {
			found, names = &entries[i], append(names, "/"+e.Name)
		}
	}
	if len(names) > 1 {
		return nil, fmt.Errorf("/%s could be %s", name, strings.Join(names, " or "))
	}
	return found, nil
}

// Fill returns the prompt that the entry stands for. Arguments are put in as text, in one pass.
func (e Entry) Fill(arguments string) string {
	placeholder := regexp.MustCompile(`\\?\$(?:ARGUMENTS\[\d+\]|\{[\w.]+\}|\d+|\w+)`)
	words := split(arguments)
	named := e.List("arguments")
	paths := strings.NewReplacer(e.variables()...)
	// Claude Code now counts from $0. Its older templates and those of other agents count from $1, and never say $0.
	first := 1
	if slices.ContainsFunc(placeholder.FindAllString(e.Body, -1), func(p string) bool { return p == "$0" || p == "$ARGUMENTS[0]" }) {
		first = 0
	}
	used := false
	text := placeholder.ReplaceAllStringFunc(e.Body, func(written string) string {
		bare, escaped := strings.CutPrefix(written, `\`)
		name := bare[1:]
		index, err := strconv.Atoi(strings.TrimSuffix(strings.TrimPrefix(name, "ARGUMENTS["), "]"))
		if name[0] != 'A' {
			index -= first
		}
		switch position := slices.Index(named, name); {
		case err != nil && position < 0 && name != "ARGUMENTS":
			return paths.Replace(written)
		case escaped:
			return bare
		case name == "ARGUMENTS":
			used = true
			return arguments
		case position >= len(words):
			return ""
		case position >= 0:
			index = position
		case index < 0 || index >= len(words):
			return written // it may be a price, or a part of a script
		}
		used = true
		return words[index]
	})
	if e.Kind == Skill {
		text += "\n\n[This is the skill " + e.Name + ". Its relative paths start at " + filepath.Dir(e.Path) + "]"
	}
	if strings.Contains(e.Body, "!`") || strings.Contains(e.Body, "```!") {
		text += "\n\n[A command that is marked with ! above stands for its output. It has not been run: run it if you need that.]"
	}
	if !used && arguments != "" {
		text += "\n\n" + arguments
	}
	return text
}

// split parts words at spaces outside quotes. A quote counts only at the start of a word, so "it's" is one.
func split(text string) (words []string) {
	for text = strings.TrimSpace(text); text != ""; text = strings.TrimSpace(text) {
		if quote := text[:1]; quote == `"` || quote == "'" {
			if word, rest, closed := strings.Cut(text[1:], quote); closed {
				words, text = append(words, word), rest
				continue
			}
		}
		end := strings.IndexFunc(text+" ", unicode.IsSpace)
		words, text = append(words, text[:end]), text[end:]
	}
	return words
}
