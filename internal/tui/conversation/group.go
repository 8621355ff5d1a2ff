package conversation

import (
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/internal/plain"
	"github.com/pawl-runtime/pawl/internal/tui/look"
)

// maxGroup bounds what a group holds, and how long the scrollback waits for it.
const maxGroup = 200

// A group is a run of reads and searches that succeeded, shown as one entry.
type group struct {
	looks []head
}

func explores(name string) bool { return name == "read" || name == "glob" || name == "grep" }

// add takes an entry if it belongs in the group.
func (g *group) add(e entry) bool {
	c, ok := e.(*call)
	if !ok || !explores(c.name) || c.result == nil || c.result.Failed || c.result.Lost || c.repaired || len(g.looks) == maxGroup {
		return false
	}
	g.looks = append(g.looks, head{mark: "✓", style: look.Good, name: c.name, subject: oneLine(c.subject, maxSubject), outcome: oneLine(c.outcome(), 40)})
	return true
}

func (g *group) source() string { return "" }

func (g *group) lines(p page) []string {
	switch len(g.looks) {
	case 0:
		return nil
	case 1:
		return []string{g.looks[0].line(p)}
	}
	var files, searches []string
	for _, h := range g.looks {
		if h.name != "read" {
			end := " · " + h.outcome
			searches = append(searches, p.Dim(h.name+" ")+look.Fit(h.subject, p.width-7-look.Width(end))+p.Dim(end))
		} else if !slices.Contains(files, h.subject) {
			files = append(files, h.subject)
		}
	}
	h := head{mark: "✓", style: look.Good, name: "explored"}
	if len(files) > 0 {
		h.outcome = plain.Count(len(files), "file", "files")
	}
	if len(searches) > 0 {
		h.outcome = joined(h.outcome, plain.Count(len(searches), "search", "searches"))
	}
	lines := append(hang(p.Dim("read "), "     ", p.wrap(strings.Join(files, ", "), 0, 7)), searches...)
	if len(lines) > groupRows {
		lines = append(lines[:groupRows-1], p.more(len(lines)-groupRows+1, "more"))
	}
	return append([]string{h.line(p)}, hang("  ", "  ", lines)...)
}
