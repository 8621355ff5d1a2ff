package markup

import (
	"slices"
	"strings"
)

// A Dialect is a platform's markup.
type Dialect int

// The dialects.
const (
	Plain    Dialect = iota // none, but for the backticks around code
	HTML                    // the tags that Telegram knows
	Mrkdwn                  // Slack's
	Markdown                // with no images, tables or headings, which apps differ on
)

// Escape has a text shown as it is, as far as the dialect can.
func (d Dialect) Escape(text string) string {
	if d != HTML && d != Mrkdwn {
		return text
	}
	text = strings.ReplaceAll(text, "&", "&amp;")
	return strings.ReplaceAll(strings.ReplaceAll(text, "<", "&lt;"), ">", "&gt;")
}

func (d Dialect) block(b block) string {
	if b.code {
		return d.code(b.language, b.text())
	}
	text := d.spans(b.spans, 0)
	switch {
	case !b.quoted:
		return text
	case d == HTML:
		return "<blockquote>" + text + "</blockquote>"
	}
	return "> " + strings.ReplaceAll(text, "\n", "\n> ")
}

func (d Dialect) code(language, text string) string {
	switch {
	case d == HTML && language != "":
		return `<pre><code class="language-` + language + `">` + d.Escape(text) + "</code></pre>"
	case d == HTML:
		return "<pre>" + d.Escape(text) + "</pre>"
	case d == Mrkdwn:
		return "```\n" + defuse(d.Escape(text)) + "\n```"
	}
	return Fence(language, text)
}

// defuse puts zero-width spaces into what Slack would take for a fence. It has no longer fences, and no escape.
func defuse(text string) string {
	for strings.Contains(text, "```") {
		text = strings.ReplaceAll(text, "```", "``\u200b`")
	}
	return text
}

// spans writes some whose first depth marks are open already.
func (d Dialect) spans(spans []span, depth int) string {
	var out strings.Builder
	for len(spans) > 0 {
		if len(spans[0].marks) == depth {
			out.WriteString(d.Escape(spans[0].text))
			spans = spans[1:]
			continue
		}
		m := spans[0].marks[depth]
		end := slices.IndexFunc(spans, func(s span) bool { return len(s.marks) == depth || s.marks[depth] != m })
		if end < 0 {
			end = len(spans)
		}
		if d == Markdown && m.style == link && strings.HasSuffix(out.String(), "!") {
			out.WriteString("\u200b") // or it would be an image
		}
		out.WriteString(d.wrap(m, d.spans(spans[:end], depth+1)))
		spans = spans[end:]
	}
	if d == Mrkdwn {
		return defuse(out.String())
	}
	return out.String()
}

func (d Dialect) wrap(m mark, inside string) string {
	switch {
	case m.style == link:
		return d.link(m.url, inside)
	case d == HTML:
		tag := [...]string{bold: "b", italic: "i", struck: "s", code: "code"}[m.style]
		return "<" + tag + ">" + inside + "</" + tag + ">"
	case m.style == code && d != Mrkdwn && strings.Contains(inside, "`"):
		return backticks(inside, 1) + " " + inside + " " + backticks(inside, 1)
	}
	sign := [...][4]string{
		Plain:    {code: "`"},
		Mrkdwn:   {bold: "*", italic: "_", struck: "~", code: "`"},
		Markdown: {bold: "**", italic: "*", struck: "~~", code: "`"},
	}[d][m.style]
	return sign + inside + sign
}

// link relies on [address] for what a URL cannot hold.
func (d Dialect) link(url, label string) string {
	switch d {
	case HTML:
		return `<a href="` + d.Escape(url) + `">` + label + "</a>"
	case Mrkdwn:
		return "<" + d.Escape(url) + "|" + label + ">"
	case Markdown:
		return "[" + label + "](" + url + ")"
	}
	return label + " (" + url + ")"
}
