// Package digest writes a conversation as text of a bounded size, for a model to
// read that took no part in it: to summarise it, judge it or advise on it.
package digest

import (
	"sort"
	"strings"

	"github.com/pawl-runtime/pawl/model"
)

const (
	cutMark = " […] "
	// userWeight is how many times more of a user's message is kept than of another.
	userWeight = 16
)

// Clip returns text if it has at most most bytes, and otherwise its start and its end around mark.
func Clip(text string, most int, mark string) string {
	if len(text) <= most {
		return text
	}
	keep := max(most-len(mark), 0)
	head, tail := text[:keep-keep/3], text[len(text)-keep/3:]
	return strings.ToValidUTF8(head, "") + mark + strings.ToValidUTF8(tail, "")
}

// Budget returns how many bytes of conversation m can be sent beside a short question.
func Budget(m model.Model) int {
	const unknown, most = 60_000, 400_000
	if window := model.InfoOf(m).Window; window > 0 {
		return min(window*3/2, most)
	}
	return unknown
}

// Of returns messages as text of at most most bytes. The longest are cut first,
// and a user's last of all. Reasoning and the contents of files are left out.
func Of(messages []*model.Message, most int) string {
	texts := make([]string, len(messages))
	for i, m := range messages {
		texts[i] = render(m)
	}
	share := func(i, each int) int {
		if messages[i].Role == model.User {
			return each * userWeight
		}
		return each
	}
	each := sort.Search(most, func(each int) bool {
		size := 0
		for i, text := range texts {
			size += min(len(text), share(i, each+1)) + len("\n\n")
		}
		return size > most
	})
	for i := range texts {
		// Less than this says nothing. The middle of the whole goes instead.
		texts[i] = Clip(texts[i], share(i, max(each, 100)), cutMark)
	}
	return Clip(strings.Join(texts, "\n\n"), most, "\n\n[… messages left out …]\n\n")
}

func render(m *model.Message) string {
	var text strings.Builder
	switch {
	case m.Role != model.Result:
		text.WriteString("[" + string(m.Role) + "]")
	case m.Failed:
		text.WriteString("[failure of " + m.Call.Name + "]")
	default:
		text.WriteString("[result of " + m.Call.Name + "]")
	}
	for _, p := range m.Parts {
		switch {
		case p.Text != "":
			text.WriteString("\n" + p.Text)
		case p.Call != nil:
			text.WriteString("\n[call of " + p.Call.Name + "] " + string(p.Call.Args))
		case p.File != nil:
			text.WriteString("\n[" + p.File.Type + " " + p.File.Name + "]")
		}
	}
	return text.String()
}
