package replay

import (
	"regexp"
	"slices"
	"strings"
)

// An evener takes out of the comparison what differs from one run to the next whatever the tools do.
type evener struct {
	dirs    []string // the recording's, the longest first
	dir     string   // the replay's
	renamed map[string]string

	id, time *regexp.Regexp
	ignore   []*regexp.Regexp
}

func newEvener(r *Recording, o Options) *evener {
	const id = `\b[st]_[a-z2-7]{12}(?:-\d+)?\b` // of a session, a turn or a job
	e := &evener{
		dir: o.Settings.Dir, renamed: map[string]string{}, ignore: o.Ignore,
		id:   regexp.MustCompile(`/[^\s"']*/s_[a-z2-7]{12}/[\w.-]*\w|` + id),
		time: regexp.MustCompile(`\b\d{4}-\d\d-\d\d[T ]\d\d:\d\d[\d:.]*Z?|\b\d\d:\d\d:\d\d\b|\b(?:\d+[hm])*\d+(?:\.\d+)?(?:ns|µs|ms|s)\b`),
	}
	for _, t := range r.tapes {
		for _, turn := range t.turns {
			if len(turn.dir) > 1 && !slices.Contains(e.dirs, turn.dir) {
				e.dirs = append(e.dirs, turn.dir)
			}
		}
	}
	slices.SortFunc(e.dirs, func(a, b string) int { return len(b) - len(a) })
	return e
}

// learn pairs the ids and the files of output that a result names with those that it had named.
func (e *evener) learn(recorded, replayed string) {
	was, is := e.id.FindAllString(recorded, -1), e.id.FindAllString(replayed, -1)
	for i := range min(len(was), len(is)) {
		if e.renamed[was[i]] == "" {
			e.renamed[was[i]] = is[i]
		}
	}
}

// translate has recorded text name the replay's directory, jobs and children.
func (e *evener) translate(text string) string {
	text = e.id.ReplaceAllStringFunc(text, func(was string) string {
		if is, ok := e.renamed[was]; ok {
			return is
		}
		return was
	})
	return moved(text, e.dirs, e.dir)
}

// moved replaces directories, but not in the names of their neighbours: /work is no part of /workshop or of /my/work.
func moved(text string, dirs []string, to string) string {
	inName := func(b byte) bool {
		return b >= 0x80 || strings.IndexByte("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-", b) >= 0
	}
	var out strings.Builder
	for at := 0; at < len(text); {
		i := -1
		if escaped := at > 1 && text[at-2] == '\\'; text[at] == '/' && (at == 0 || escaped || !inName(text[at-1]) && text[at-1] != '.') {
			i = slices.IndexFunc(dirs, func(dir string) bool {
				rest, ok := strings.CutPrefix(text[at:], dir)
				return ok && (rest == "" || !inName(rest[0]))
			})
		}
		if i < 0 {
			out.WriteByte(text[at])
			at++
		} else {
			out.WriteString(to)
			at += len(dirs[i])
		}
	}
	return out.String()
}

// even returns a result as it is compared.
func (e *evener) even(text string) string {
	text = moved(e.id.ReplaceAllLiteralString(text, "<id>"), append([]string{e.dir}, e.dirs...), "<dir>")
	for _, pattern := range e.ignore {
		text = pattern.ReplaceAllLiteralString(text, "<ignored>")
	}
	return e.time.ReplaceAllLiteralString(text, "<time>")
}
