package script

import (
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A Kind says how much of a word its text tells.
type Kind int

// The kinds, from the best known to the least.
const (
	Literal Kind = iota // it is its text, apart from a leading ~
	Glob                // it becomes the names of the files that match its text
	Unknown             // it may become anything, as any number of words
)

// A Word is an argument without its quotes and escapes.
type Word struct {
	// Text has $NAME or $(…) in place of what is unknown.
	Text string
	Kind Kind
}

func wordOf(w *syntax.Word) Word {
	var b builder
	if w != nil {
		b.parts(w.Parts, false)
	}
	bare := b.bare.String()
	if strings.ContainsAny(bare, "*?") || strings.Contains(bare, "[") && strings.Contains(bare, "]") {
		b.kind = max(b.kind, Glob)
	}
	if _, list, ok := strings.Cut(bare, "{"); ok && strings.Contains(list, "}") && (strings.Contains(list, ",") || strings.Contains(list, "..")) {
		b.kind = Unknown
	}
	if strings.HasPrefix(bare, "~") && bare != "~" && !strings.HasPrefix(bare, "~/") { // ~user, ~+ and ~-
		b.kind = Unknown
	}
	return Word{b.text.String(), b.kind}
}

type builder struct {
	text strings.Builder
	bare strings.Builder // text with _ for what was quoted: only the rest is special
	kind Kind
}

func (b *builder) quoted(text string) {
	b.text.WriteString(text)
	b.bare.WriteByte('_')
}

func (b *builder) unknown(shown string) {
	b.quoted(shown)
	b.kind = Unknown
}

func (b *builder) parts(parts []syntax.WordPart, inQuotes bool) {
	for _, part := range parts {
		switch n := part.(type) {
		case *syntax.Lit:
			b.literal(n.Value, inQuotes)
		case *syntax.SglQuoted:
			if !n.Dollar {
				b.quoted(n.Value)
			} else if text, ok := unescape(n.Value); ok {
				b.quoted(text)
			} else {
				b.unknown(n.Value)
			}
		case *syntax.DblQuoted:
			b.parts(n.Parts, true)
		case *syntax.ParamExp:
			if n.Param == nil {
				b.unknown("${…}")
			} else {
				b.unknown("$" + n.Param.Value)
			}
		default:
			b.unknown("$(…)")
		}
	}
}

func (b *builder) literal(text string, inQuotes bool) {
	for i := 0; i < len(text); i++ {
		escapes := text[i] == '\\' && i+1 < len(text) && (!inQuotes || strings.IndexByte("$`\"\\\n", text[i+1]) >= 0)
		switch {
		case escapes:
			i++
			if text[i] != '\n' {
				b.quoted(text[i : i+1])
			}
		case inQuotes:
			b.quoted(text[i : i+1])
		default:
			b.text.WriteByte(text[i])
			b.bare.WriteByte(text[i])
		}
	}
}

// unescape reads the inside of $'…', if it has only escapes that Go reads as bash does.
func unescape(text string) (string, bool) {
	var out []byte
	for text != "" {
		r, multibyte, rest, err := strconv.UnquoteChar(text, '\'')
		if err != nil || r == 0 {
			return "", false
		}
		text = rest
		if multibyte {
			out = append(out, string(r)...)
		} else {
			out = append(out, byte(r))
		}
	}
	return string(out), true
}

func assignment(a *syntax.Assign) Word {
	w := wordOf(a.Value)
	switch {
	case a.Name == nil:
	case a.Naked:
		w.Text = a.Name.Value
	default:
		w.Text = a.Name.Value + "=" + w.Text
	}
	if a.Array != nil || a.Index != nil || a.Append {
		w.Kind = Unknown
	}
	return w
}

// document returns the text of a here-document.
func document(r *syntax.Redirect) Word {
	if r.Hdoc == nil {
		return Word{}
	}
	text := r.Hdoc.Lit()
	plainEnd := r.Word.Lit() != "" && !strings.Contains(r.Word.Lit(), `\`) // then the shell expands the text
	if text == "" || plainEnd && strings.Contains(text, `\`) {
		return Word{Kind: Unknown}
	}
	return Word{Text: text}
}

// endsEarly reports whether a here-document has its end marker split by an escaped
// newline. Bash stops there and runs the rest, which the parser takes for more text.
func endsEarly(doc *syntax.Word, marker string) bool {
	if doc == nil || len(doc.Parts) < 2 { // the parser starts a part at each such newline
		return false
	}
	for line := range strings.Lines(wordOf(doc).Text) {
		if strings.Trim(line, "\t\n") == marker {
			return true
		}
	}
	return false
}

// join returns words as one, with spaces between.
func join(words []Word) Word {
	texts, kind := make([]string, len(words)), Literal
	for i, w := range words {
		texts[i], kind = w.Text, max(kind, w.Kind)
	}
	return Word{strings.Join(texts, " "), kind}
}
