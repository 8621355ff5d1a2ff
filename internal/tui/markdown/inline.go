package markdown

import (
	"strings"

	"github.com/pawl-runtime/pawl/internal/tui/look"
)

// An inline reads the text of one line into a flow.
type inline struct {
	flow  look.Flow
	style look.Style
	depth int
	// inWord says that the byte before is a letter or a digit.
	inWord bool
	// hopeful takes bold text and code that have yet to be closed as if they were, for a preview.
	hopeful bool
}

const (
	special = "\\`*_~[!<"
	maxWord = 128 // bytes of plain text that are read at once
)

// read returns how many bytes of text it could decide on: all, if the line is whole.
func (in *inline) read(text string, whole bool) int {
	i := 0
	for i < len(text) {
		n := in.token(text[i:min(len(text), i+maxSpan)], whole || len(text)-i >= maxSpan)
		if n == 0 {
			break
		}
		i += n
		in.inWord = isAlnum(text[i-1])
	}
	return i
}

// token reads what text starts with, and returns its length. Unless text is all that
// it may look at, it returns 0 where more could change the answer.
func (in *inline) token(text string, all bool) int {
	if strings.IndexByte(special, text[0]) < 0 {
		n := strings.IndexAny(text[1:min(len(text), maxWord)], special+" ") + 1
		switch {
		case n > 0:
		case len(text) > maxWord:
			n = runeStart(text, maxWord)
		case all:
			n = len(text)
		}
		in.flow.Write(text[:n], in.style)
		return n
	}
	n, literal := 0, 1
	switch text[0] {
	case '\\':
		if len(text) > 1 && strings.IndexByte(special+"]()#+-.>|{}$", text[1]) >= 0 {
			in.flow.Write(text[1:2], in.style)
			return 2
		}
		all = all || len(text) > 1
	case '`':
		n, literal = in.code(text, all), run(text)
	case '[', '!':
		n, all = in.link(text, all)
	case '<':
		n, all = in.tag(text, all)
	default:
		literal = run(text)
		if literal == len(text) || in.opens(text) {
			n = in.emphasis(text, all)
		} else {
			all = true
		}
	}
	if n == 0 && all {
		in.flow.Write(text[:literal], in.style)
		return literal
	}
	return n
}

// within reads the whole of text in one more style.
func (in *inline) within(text string, style look.Style) {
	outer := in.style
	in.style, in.inWord = outer|style, false
	in.depth++
	if in.depth > maxDepth {
		in.flow.Write(text, in.style)
	} else {
		in.read(text, true)
	}
	in.style, in.depth = outer, in.depth-1
}

// codeEnd returns the length of the code span that text starts with, or 0 if it has no end there.
func codeEnd(text string, all bool) int {
	ticks := run(text)
	for i := ticks; ; {
		skip := strings.IndexByte(text[i:], '`')
		if skip < 0 {
			return 0
		}
		n := run(text[i+skip:])
		i += skip + n
		if n == ticks && (all || i < len(text)) {
			return i
		}
	}
}

func (in *inline) code(text string, all bool) int {
	n, ticks := codeEnd(text, all), run(text)
	var inner string
	switch {
	case n > 0:
		inner = text[ticks : n-ticks]
	case in.hopeful:
		n, inner = len(text), text[ticks:]
	default:
		return 0
	}
	if in.flow.Theme.Plain { // nothing else would set it apart
		inner = text[:n]
	} else if len(inner) > 2 && inner[0] == ' ' && inner[len(inner)-1] == ' ' {
		inner = inner[1 : len(inner)-1]
	}
	in.flow.Write(inner, in.style|look.Accent)
	return n
}

// opens reports whether the run that text starts with may open emphasis. It does not in snake_case or 2*3.
func (in *inline) opens(text string) bool {
	n := run(text)
	return n <= 3 && text[n] != ' ' && (text[0] != '~' || n == 2) && (!in.inWord || text[0] != '_' && n > 1)
}

func (in *inline) emphasis(text string, all bool) int {
	sign, need, nested := text[0], run(text), 0
	for i := need; i < len(text) && nested <= maxDepth; i++ {
		switch text[i] {
		case '\\':
			i++
		case '`':
			n := codeEnd(text[i:], all)
			if n == 0 && !all {
				return 0
			}
			i += max(n, run(text[i:])) - 1
		case sign:
			n := run(text[i:])
			if i+n == len(text) && !all {
				return 0
			}
			before, after := text[i-1], (text[i+n:min(len(text), i+n+1)] + " ")[0]
			if before == ' ' && after != ' ' {
				nested += n
			} else if before != ' ' && (!isAlnum(after) || sign != '_' && (n > 1 || need == 1)) {
				inner := min(nested, n)
				nested -= inner
				if n-inner >= need {
					in.emphasise(text[:i+inner+need], need)
					return i + inner + need
				}
				need -= n - inner
			}
			i += n - 1
		}
	}
	if in.hopeful && strings.HasPrefix(text, "**") {
		in.within(strings.Trim(text, "*"), look.Bold)
		return len(text)
	}
	return 0
}

// emphasise reads text that has so many signs at either end.
func (in *inline) emphasise(text string, signs int) {
	switch inner := text[signs : len(text)-signs]; {
	case text[0] == '~':
		in.within(inner, look.Strike)
	case text[0] == '_' && signs == 2 && !strings.Contains(inner, " "): // __init__
		in.flow.Write(text, in.style)
	default:
		in.within(inner, [...]look.Style{look.Italic, look.Bold, look.Bold | look.Italic}[signs-1])
	}
}

// link reads a link or an image. If it finds none, sure says that more text would not make one.
func (in *inline) link(text string, all bool) (n int, sure bool) {
	start := len(text) - len(strings.TrimPrefix(text, "!"))
	if start < len(text) && (text[start] != '[' || in.inWord && start == 0) { // handlers[i](x) is code
		return 0, true
	}
	middle := closing(text, start, '[', ']')
	if middle == 0 || middle == len(text) {
		return 0, all
	}
	if text[middle] != '(' {
		return 0, true
	}
	end := closing(text, middle, '(', ')')
	if end == 0 {
		return 0, all
	}
	label, address := text[start+1:middle-1], text[middle+1:end-1]
	in.within(label, look.Underline)
	if address != strings.Trim(label, "`") {
		in.flow.Write(" ", in.style)
		in.flow.Write("("+address+")", look.Dim)
	}
	return end, true
}

// closing returns the offset after the bracket that closes the one at text[i], or 0.
func closing(text string, i int, left, right byte) int {
	for depth := 0; i < len(text) && depth <= maxDepth; i++ {
		switch text[i] {
		case left:
			depth++
		case right:
			depth--
			if depth == 0 {
				return i + 1
			}
		}
	}
	return 0
}

// tag reads an address in angle brackets, or a line break. Other HTML is text.
func (in *inline) tag(text string, all bool) (n int, sure bool) {
	end := strings.IndexAny(text[1:], "<> ") + 1
	if end == 0 || text[end] != '>' {
		return 0, all || end > 0
	}
	switch inner := text[1:end]; {
	case inner == "br", inner == "br/":
		in.flow.Break()
	case strings.HasPrefix(inner, "https://"), strings.HasPrefix(inner, "http://"):
		in.flow.Write(inner, in.style|look.Underline)
	default:
		return 0, true
	}
	return end + 1, true
}

func isAlnum(c byte) bool { return '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z' }
