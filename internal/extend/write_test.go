package extend

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/pawl-runtime/pawl/internal/frontmatter"
)

func FuzzWhatIsWrittenIsReadBack(f *testing.F) {
	f.Add("Use when: \"x\" # y\n---\ntools: [bash]", "---\nmodel: a/b")
	f.Add(strings.Repeat("'long' words, ", 40), "")
	f.Add("null", "\u2028")
	f.Fuzz(func(t *testing.T, description, body string) {
		text, err := compose(Agent, "a", Head{Description: description, Tools: &[]string{"read"}}, body, Entry{})
		if err != nil || !utf8.ValidString(description+body) { // JSON brings nothing else
			return
		}
		d, _ := frontmatter.Parse(text)
		if d.Description() != strings.Join(strings.Fields(description), " ") || d.Body != strings.TrimSpace(body) || d.Text("tools") != "[read]" {
			t.Errorf("%q", text)
		}
	})
}
