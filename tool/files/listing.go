package files

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/pawl-runtime/pawl/tool"
)

// maxResult leaves room for notes, so that the runtime never has to cut a result.
const maxResult = tool.MaxText - 1000

// A listing is a result of so many lines at most, followed by notes.
type listing struct {
	limit, count int
	full         bool // a line was turned away
	text         strings.Builder
}

// add reports whether there was room for line.
func (l *listing) add(line string) bool {
	if l.full = l.full || l.count == l.limit || l.text.Len()+len(line) >= maxResult; l.full {
		return false
	}
	l.count++
	l.text.WriteString(line + "\n")
	return true
}

func (l *listing) note(format string, args ...any) { fmt.Fprintf(&l.text, "["+format+"]\n", args...) }

func (l *listing) String() string { return strings.TrimSuffix(l.text.String(), "\n") }

// printable quotes a name that would not survive as a line of text.
func printable(name string) string {
	if !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return strconv.Quote(name)
	}
	return name
}
