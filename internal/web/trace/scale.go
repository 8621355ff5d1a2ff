package trace

import (
	"cmp"
	"slices"
	"time"

	"github.com/pawl-runtime/pawl/internal/resource"
)

// A scale places times on the timeline, in milliseconds. It can shorten the stretches in
// which nothing works, since beside a day's wait for a person all else would be a dot.
type scale struct {
	start, end, now time.Time
	cuts            []cut
}

// A cut leaves out some time at a place. trace.js needs them to label the axis.
type cut struct {
	At      int64 `json:"at"`
	LeftOut int64 `json:"left_out"`
}

func newScale(turn *resource.Span, rows []row, now time.Time, shorten bool) scale {
	s := scale{start: turn.Start, end: cmp.Or(turn.End, now), now: now}
	if !shorten {
		return s
	}
	var busy [][2]int64
	var total int64
	for _, r := range rows {
		if r.Spans == nil && slices.Contains([]resource.SpanKind{resource.ModelSpan, resource.ToolSpan, resource.SummarySpan, resource.CheckSpan}, r.Kind) {
			from, to := s.at(r.Start), s.at(r.End)
			busy, total = append(busy, [2]int64{from, to}), total+to-from
		}
	}
	length := s.at(s.end)
	slices.SortFunc(busy, func(a, b [2]int64) int { return cmp.Compare(a[0], b[0]) })
	kept := max(total/8, 250) // of each such stretch
	var reached, leftOut int64
	for _, b := range append(busy, [2]int64{length, length}) {
		if gap := b[0] - reached; gap > 2*kept {
			s.cuts = append(s.cuts, cut{At: reached - leftOut + kept/2, LeftOut: gap - kept})
			leftOut += gap - kept
		}
		reached = max(reached, b[1])
	}
	return s
}

// at puts the zero time, which a span that goes on ends at, at the end.
func (s scale) at(t time.Time) int64 {
	place := cmp.Or(t, s.end).Sub(s.start).Milliseconds()
	for _, c := range s.cuts {
		if place > c.At {
			place = max(place-c.LeftOut, c.At)
		}
	}
	return place
}
