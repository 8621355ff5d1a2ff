// Package frontmatter reads Markdown files that begin with settings, as skills,
// prompt templates and named agents do.
//
// The settings are meant to be YAML, and often are not quite: "description: Use
// when: ..." is no valid line. So each key is parsed by itself, and a value that
// YAML refuses is taken as it is written.
package frontmatter

import (
	"errors"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
)

const maxHead = 32 << 10

// A Doc is a file's settings and the text after them.
type Doc struct {
	// Name and Path are set by the functions that read the disk. Path is free of symbolic links.
	Name, Path string
	Body       string

	head   string            // between the two ---
	values map[string]string // as they are written, by folded key
}

// Parse splits a text whose lines end in LF. One with no front matter is all body.
func Parse(text string) (Doc, error) {
	if text = strings.TrimSpace(text); !strings.Contains(text, "\n") {
		text = strings.ReplaceAll(text, "\r", "\n")
	}
	first, rest, _ := strings.Cut(text, "\n")
	if strings.TrimSpace(first) != "---" {
		return Doc{Body: text}, nil
	}
	d := Doc{values: map[string]string{}}
	key := ""
	start := 0
	at := 0
	for line := range strings.Lines(rest) {
		if at > maxHead {
			return Doc{}, errors.New("its front matter is over 32 KiB, or lacks the closing ---")
		}
		if strings.TrimRight(line, " \t\n") == "---" {
			d.head, d.Body = rest[:at], strings.TrimSpace(rest[at+len(line):])
			return d, nil
		}
		if name, ok := opens(line, d.values[key]); ok {
			key, start = fold(name), at+len(name)+1
		} else if line[0] == '#' {
			key = ""
		}
		at += len(line)
		if key != "" {
			d.values[key] = rest[start:at]
		}
	}
	return Doc{}, errors.New("its front matter lacks the closing ---")
}

// opens returns the key that a line starts, unless it goes on with the value before.
func opens(line, before string) (string, bool) {
	name, _, ok := strings.Cut(line, ":")
	return name, ok && isKey(name) && (!unicode.IsUpper(rune(line[0])) || !isOpen(before))
}

// Without returns the lines of the front matter as they are written, but for those of some keys.
func (d Doc) Without(keys ...string) string {
	var rest strings.Builder
	key, value := "", ""
	for line := range strings.Lines(d.head) {
		if name, ok := opens(line, value); ok {
			key, value = fold(name), line[len(name)+1:]
		} else {
			value += line
		}
		if line[0] == '#' || key != "" && !slices.ContainsFunc(keys, func(k string) bool { return fold(k) == key }) {
			rest.WriteString(line)
		}
	}
	return rest.String()
}

func isKey(name string) bool {
	name = strings.Trim(strings.TrimRight(name, " "), `"'`)
	return name != "" && name[0] != '-' && !strings.ContainsFunc(name, func(r rune) bool {
		return r != '-' && r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r)
	})
}

// isOpen reports a value whose quotes go on into the next line.
func isOpen(value string) bool {
	value = strings.TrimSpace(value)
	return strings.HasPrefix(value, `"`) && (strings.Count(value, `"`)-strings.Count(value, `\"`))%2 == 1
}

// fold makes one key of disallowedTools, disallowed-tools and disallowed_tools.
func fold(key string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsLetter(r) && !unicode.IsDigit(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, key)
}

// node is the zero Node for a value that is no YAML. A Node keeps aliases unexpanded, so it stays small.
func (d Doc) node(key string) yaml.Node {
	// Most values are one plain line, and setting up a parser for each would slow every turn's start.
	if text := strings.TrimSpace(d.values[fold(key)]); text != "" && unicode.IsLetter(rune(text[0])) && len(text) != len("null") && !strings.ContainsAny(text, "#\n") {
		return yaml.Node{Kind: yaml.ScalarNode, Value: text}
	}
	var entry struct{ V yaml.Node }
	if text, ok := d.values[fold(key)]; !ok || yaml.Unmarshal([]byte("v:"+text), &entry) != nil {
		return yaml.Node{}
	}
	return entry.V
}

// Has reports whether a key is there with a value, if only an empty list.
func (d Doc) Has(key string) bool { return d.Text(key) != "" }

// Text returns a key's value on one line, or "".
func (d Doc) Text(key string) string {
	text := strings.TrimSpace(d.values[fold(key)])
	switch n := d.node(key); {
	case n.Tag == "!!null":
		return ""
	case n.Kind == yaml.ScalarNode:
		text = n.Value
	case len(text) > 1 && (text[0] == '"' || text[0] == '\'') && text[len(text)-1] == text[0]:
		text = text[1 : len(text)-1]
	case strings.HasPrefix(text, ">") || strings.HasPrefix(text, "|"):
		text = strings.TrimLeft(text[1:], "+-")
	}
	return strings.Join(strings.Fields(text), " ")
}

// Bool returns a key's value, or otherwise if it says neither yes nor no.
func (d Doc) Bool(key string, otherwise bool) bool {
	switch strings.ToLower(d.Text(key)) {
	case "true", "yes", "on", "1":
		return true
	case "false", "no", "off", "0":
		return false
	}
	return otherwise
}

// List returns the items of a YAML list, or of a text that has commas or spaces
// between them. Those inside parentheses do not count, so Bash(git add *) is one item.
func (d Doc) List(key string) []string {
	depth := 0
	text := d.Text(key)
	if n := d.node(key); n.Kind == yaml.SequenceNode {
		text = ""
		for _, item := range n.Content {
			text += item.Value + ","
		}
	}
	items := strings.Split(strings.Map(func(r rune) rune {
		switch {
		case r == '(':
			depth++
		case r == ')':
			depth--
		case depth <= 0 && (unicode.IsSpace(r) || strings.ContainsRune(`,[]"'`, r)):
			return '\n'
		}
		return r
	}, text), "\n")
	return slices.DeleteFunc(items, func(item string) bool { return item == "" || item == "-" })
}

// Description returns what the file says it is for, or else its first line.
func (d Doc) Description() string {
	if text := strings.TrimSpace(d.Text("description") + " " + d.Text("when_to_use")); text != "" {
		return text
	}
	first, _, _ := strings.Cut(d.Body, "\n")
	return strings.TrimSpace(strings.TrimLeft(first, "#"))
}
