package config

import (
	"reflect"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

// A statement is a table's header, or a key with its value.
type statement struct {
	table, key []string // both from the root; they are the same for a header
	// It spans start to end, without a comment after it. A header has no value.
	start, value, end int
	comments          string // the lines of those within the value
}

func statementsOf(text string) (all []statement) {
	p := unstable.Parser{KeepComments: true}
	var table []string
	for p.Reset([]byte(text)); p.NextExpression(); {
		node := p.Expression()
		if node.Kind == unstable.Comment {
			continue
		}
		var s statement
		for parts := node.Key(); parts.Next(); {
			raw := parts.Node().Raw
			s.key, s.end = append(s.key, string(parts.Node().Data)), int(raw.Offset+raw.Length)
			if len(s.key) == 1 {
				s.start = int(raw.Offset)
			}
		}
		if node.Kind == unstable.KeyValue {
			s.key = canonical(slices.Concat(table, s.key))
			s.value = len(text) - len(strings.TrimLeft(text[s.end:], " \t="))
			s.end = int(node.Raw.Offset + node.Raw.Length)
			s.comments = commentsIn(node)
		} else {
			s.key = canonical(s.key)
			table, s.start, s.end = s.key, lineStart(text, s.start), len(text)-len(strings.TrimLeft(text[s.end:], " \t]"))
		}
		s.table = table
		all = append(all, s)
	}
	return all
}

func commentsIn(node *unstable.Node) (lines string) {
	if node.Kind == unstable.Comment {
		lines = string(node.Data) + "\n"
	}
	for children := node.Children(); children.Next(); {
		lines += commentsIn(children.Node())
	}
	return lines
}

// canonical puts in lower case the parts of a key that are read in any: all but the names that a user chose.
func canonical(key []string) []string {
	for i := range key {
		if typ, known := typeAt(key[:i]); known == i && typ.Kind() == reflect.Struct {
			key[i] = strings.ToLower(key[i])
		}
	}
	return key
}

func lineStart(text string, at int) int { return strings.LastIndexByte(text[:at], '\n') + 1 }
func lineEnd(text string, at int) int   { return at + strings.IndexByte(text[at:]+"\n", '\n') }
func isBelow(key, table []string) bool {
	return len(key) >= len(table) && slices.Equal(key[:len(table)], table)
}

// withKey returns text in which a key has the value that it has in want, or is gone.
// The comments from within a value that is replaced go above it.
func withKey(text string, key []string, want *tree) string {
	all := statementsOf(text)
	for _, s := range all {
		if s.value > 0 && isBelow(key, s.key) { // the key itself, or an inline table that holds it
			if value := want.at(s.key...); value != nil {
				at := lineStart(text, s.start)
				return text[:at] + s.comments + text[at:s.value] + value.String() + text[s.end:]
			}
			key = s.key
		}
	}
	for _, s := range slices.Backward(all) {
		if isBelow(s.key, key) {
			text = without(text, s)
		}
	}
	switch value := want.at(key...); {
	case value == nil:
		return text
	case value.table != nil && isSection(key):
		return withSection(text, key, "")
	default:
		return withLine(text, key, value.String())
	}
}

func without(text string, s statement) string {
	before, end := text[:lineStart(text, s.start)]+s.comments, lineEnd(text, s.end)
	if comment := strings.TrimSpace(text[s.end:end]); comment != "" {
		return before + comment + text[end:]
	}
	rest := text[min(end+1, len(text)):]
	if s.value == 0 && strings.HasSuffix(before, "\n\n") && (rest == "" || rest[0] == '\n') {
		before = before[:len(before)-1] // the gap that the table had
	}
	return before + rest
}

// withLine adds a key after the last of its table, be that written with a header or with dots.
func withLine(text string, key []string, value string) string {
	table := key[:len(key)-1]
	for _, s := range slices.Backward(statementsOf(text)) {
		if isBelow(table, s.table) && isBelow(s.key, table) {
			at := lineEnd(text, s.end)
			return text[:at] + "\n" + dotted(key[len(s.table):]...) + " = " + value + text[at:]
		}
	}
	line := dotted(key[len(table):]...) + " = " + value + "\n"
	switch {
	case len(table) > 0:
		return withSection(text, table, line)
	case text == "":
		return line
	case strings.HasPrefix(text, "#:schema"): // editors look for it on the first line
		first, rest, _ := strings.Cut(text, "\n")
		return first + "\n" + line + rest
	}
	return line + "\n" + text
}

func withSection(text string, table []string, lines string) string {
	if text != "" {
		text = strings.TrimRight(text, "\n") + "\n\n"
	}
	return text + "[" + dotted(table...) + "]\n" + lines
}
