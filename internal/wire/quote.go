package wire

import (
	"bytes"
	"html"
	"slices"
	"strings"
	"unicode"
)

// maxQuote is how many bytes of a provider's words reach the user and the log.
const maxQuote = 800

// quote returns s as one short line that is safe for a terminal and holds no key.
func (c *Client) quote(s string) string {
	for _, secret := range c.secrets {
		if len(secret) >= 4 { // anything shorter is a placeholder, and occurs in ordinary words
			s = strings.ReplaceAll(s, secret, "[key]")
		}
	}
	s = s[:min(len(s), maxErrorBody)]
	s = strings.Join(strings.FieldsFunc(s, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
	if len(s) > maxQuote {
		s = s[:maxQuote] + "…"
	}
	return strings.ToValidUTF8(s, "")
}

// readable returns body as text: of a web page, only the words that a browser would show.
func readable(body []byte) string {
	text := string(bytes.TrimSpace(body[:min(len(body), maxErrorBody)]))
	if !strings.HasPrefix(text, "<") {
		return text
	}
	words := []string{"an HTML page:"}
	for piece := range strings.SplitSeq(text, "<") {
		tag, after, _ := strings.Cut(piece, ">")
		if name, _, _ := strings.Cut(strings.ToLower(tag), " "); name != "style" && name != "script" {
			words = append(words, strings.Fields(html.UnescapeString(after))...)
		}
	}
	return strings.Join(words, " ")
}

func containsAny(s string, words ...string) bool {
	return slices.ContainsFunc(words, func(w string) bool { return strings.Contains(s, w) })
}
