package reading

import "slices"

// Matches hold the seq of each log's first event that matches, by the store's number for the log.
type Matches map[int64]int64

// A Stretch is the part of a log that a session has, up to the seq Top. A fork has one for each ancestor too.
type Stretch struct{ Log, Top int64 }

func (m Matches) in(lineage []Stretch) int64 {
	for _, s := range lineage {
		if seq := m[s.Log]; seq > 0 && seq <= s.Top {
			return seq
		}
	}
	return 0
}

// Locate returns the seq of the event that a hit shows, or 0 if the session lacks a term. found has the
// matches of each term and, if there are several, last those of all in one event. The lineage is oldest first.
func Locate(found []Matches, lineage []Stretch) int64 {
	if seq := found[len(found)-1].in(lineage); seq > 0 {
		return seq
	}
	if slices.ContainsFunc(found[:len(found)-1], func(m Matches) bool { return m.in(lineage) == 0 }) {
		return 0
	}
	return found[0].in(lineage)
}
