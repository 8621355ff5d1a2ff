package state

import (
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/digest"
	"github.com/pawl-runtime/pawl/internal/toolcall"
	"github.com/pawl-runtime/pawl/model"
	"github.com/pawl-runtime/pawl/tool"
)

// The room is what the conversation may grow by beside the task. These shares of it,
// in percent, add up to well under the whole, or every step would need a compaction.
const (
	recentShare   = 30 // the latest steps, which stay as they are
	lastShare     = 40 // the last step, if it alone is over recentShare
	verbatimShare = 15 // what people said
	summaryShare  = 15
	clearedShare  = 60 // clearing is enough if it leaves no more
	requestShare  = 80 // the request for a summary

	leastRoom    = 1500
	leastCleared = 300 // a shorter result is not worth a pointer
	leastSummary = 1000
	maxSummary   = 24_000
	maxTooLong   = 8 // refusals in a row
)

// Compact shortens the conversation.
type Compact struct {
	Generate // the model that writes the summary
	Event    event.ContextCompacted
	// Old are the messages to summarise. With none, Event is complete.
	Old   []*model.Message
	Focus string
	// MaxRequest and MaxSummary are in bytes.
	MaxRequest, MaxSummary int
}

// kept returns the size of what no compaction touches: the turn's prompt and the pins.
func (s *State) kept() (size int) {
	if i := slices.Index(s.origins, origin{s.Turn.Seq, true}); i >= 0 {
		size = SizeOf(s.Messages[i])
	}
	for _, text := range s.pins {
		size += len(text)
	}
	return size
}

func (s *State) canShrink() bool { return s.Turn.tooLong < maxTooLong && s.size-s.kept() > 2*leastRoom }

// refusedAsTooLong takes the provider's word over any window that was stated.
func (s *State) refusedAsTooLong() {
	t, size := &s.Turn, s.size
	if t.ceiling > 0 {
		size = min(size, t.ceiling)
	}
	if t.summarising || s.wish != nil { // and that request was the smaller
		size = (size + s.kept()) / 2
	}
	t.ceiling, t.tooLong, s.settled = size, t.tooLong+1, 0
}

func (s *State) room(env Env) int {
	room, capacity := math.MaxInt32, s.capacity(env)
	if s.size+env.Fixed <= capacity/2 && s.Turn.ceiling == 0 && s.wish == nil && len(s.notices) == 0 && !s.steered() {
		return capacity / 2 // spares most steps the search for the prompt
	}
	if capacity > 0 {
		// Where the prompt and the tools all but fill the window, it is for the provider to refuse.
		room = max(capacity-env.Fixed-s.kept(), capacity/5)
	}
	if s.Turn.ceiling > 0 {
		room = min(room, (s.Turn.ceiling-s.kept())*3/4)
	}
	return max(room, leastRoom)
}

// incoming returns the size of what the next step delivers, once children's answers are cut to clip bytes each.
func (s *State) incoming(room int) (size, clip int) {
	answers, inAnswers := 0, 0
	for _, n := range s.notices {
		size += len(n.text)
		if n.child != "" {
			answers, inAnswers = answers+1, inAnswers+len(n.text)
		}
	}
	for _, m := range s.Pending {
		if isSteering(m) {
			size += len(m.Text)
		}
	}
	if most := room / 100 * lastShare; answers > 0 && inAnswers > most {
		return size - inAnswers + most, min(max(most/answers, leastCleared), tool.MaxText)
	}
	return size, 0
}

// Compaction returns the one that is due before the next step, if any.
func (s *State) Compaction(env Env) (c Compact, due bool) {
	room := s.room(env)
	incoming, _ := s.incoming(room)
	room = max(room-incoming, leastRoom)
	switch {
	case s.wish != nil:
		c.Event.Reason, c.Focus = event.Requested, s.wish.Focus
		room = min(room, max(2*s.size, 4*leastSummary)) // so that it gains, however much room there is
	case s.size <= room || s.size-s.kept() <= room || s.settled == s.size:
		return c, false
	case s.Turn.tooLong > 0:
		c.Event.Reason = event.TooLong
	default:
		c.Event.Reason = event.Full
	}
	share := func(percent int) int { return room / 100 * percent }

	recent := len(s.Messages)
	if s.wish == nil {
		recent, c.Event.Clip = s.recent(share(recentShare), share(lastShare))
	}
	boundary := s.Seq + 1
	if recent < len(s.Messages) {
		boundary = s.origins[recent].seq
	}
	c.Event.Clear = boundary
	if s.wish == nil && s.after(&c.Event).size-s.kept() <= share(clearedShare) {
		c.Event = s.Measured(c.Event, env)
		return c, true
	}
	clearing := s.Measured(c.Event, env)
	c.Event.Keep, c.Event.Verbatim = boundary, s.verbatim(recent, min(share(verbatimShare), maxSummary))
	s.after(&c.Event)
	if c.Event.Summarised == 0 && s.wish == nil { // a summary would only add to it
		c.Event = clearing
		return c, clearing.Cleared > 0
	}
	c.Old, c.MaxRequest = s.Messages[:recent], share(requestShare)
	c.MaxSummary = min(max(share(summaryShare), min(leastSummary, room/4)), maxSummary)
	return c, true
}

// Wished returns the compaction that a person would get between turns, and whether it would gain anything.
func (s *State) Wished(focus string, env Env) (Compact, bool) {
	wishing := *s
	wishing.wish, wishing.Turn = &event.ContextCompacting{Focus: focus}, Turn{}
	c, _ := wishing.Compaction(env)
	return c, s.size > leastRoom && s.size != s.settled
}

// Measured completes a compaction with what it does to the conversation.
func (s *State) Measured(d event.ContextCompacted, env Env) event.ContextCompacted {
	d.Before, d.After = s.tokens(s.size, env), s.tokens(s.after(&d).size, env)
	return d
}

// recent returns where the latest steps that fit begin. If not even the last one
// does, it is kept all the same where cutting its results to clip bytes makes it fit.
func (s *State) recent(most, mostOfLast int) (first, clip int) {
	first = len(s.Messages)
	size, inResults, results := 0, 0, 0
	for i, m := range slices.Backward(s.Messages) {
		n := SizeOf(m)
		size += n
		if m.Role == model.Result {
			inResults, results = inResults+n, results+1
			continue
		}
		switch left := mostOfLast - (size - inResults); {
		case i > 0 && s.origins[i-1].seq == s.origins[i].seq:
		case size <= most:
			first = i
		case first == len(s.Messages) && results > 0 && left >= results*leastCleared:
			return i, left / results
		default:
			return first, 0
		}
	}
	return first, 0
}

// verbatim picks the people's messages that outlast a summary: the turn's prompt,
// and as many as fit of the session's first and then of the latest.
func (s *State) verbatim(old, most int) (seqs []int64) {
	var order []int
	for i := range old {
		if s.origins[i].person {
			order = append(order, i)
		}
	}
	slices.Reverse(order[min(1, len(order)):])
	for _, i := range order {
		if size := SizeOf(s.Messages[i]); s.origins[i].seq == s.Turn.Seq {
			seqs = append(seqs, s.origins[i].seq)
		} else if size <= most {
			seqs, most = append(seqs, s.origins[i].seq), most-size
		}
	}
	slices.Sort(seqs)
	return slices.Compact(seqs)
}

func (s *State) compacting(d event.ContextCompacting) {
	s.Turn.summarising = d.Reason != event.Requested
	if d.Reason == event.Requested {
		s.wish = &d
	}
}

func (s *State) compacted(d event.ContextCompacted) {
	s.history, s.Compactions = s.after(&d), s.Compactions+1
	s.settled, s.Turn.summarising = s.size, false
	if d.Keep > 0 {
		s.Turn.failure, s.Turn.attempts = nil, 0
	}
	if d.Reason == event.Requested {
		s.wish = nil
	}
}

// after returns the conversation as a compaction leaves it, and counts in d what that changes.
func (s *State) after(d *event.ContextCompacted) history {
	h, first := history{pins: s.pins}, 0
	d.Cleared, d.Summarised = 0, 0
	if d.Keep > 0 {
		// Results follow their calls at once, so this never parts the two.
		for ; first < len(s.Messages) && (s.origins[first].seq < d.Keep || s.Messages[first].Role == model.Result); first++ {
			if from := s.origins[first]; from.person && slices.Contains(d.Verbatim, from.seq) {
				h.add(s.Messages[first], from)
			} else {
				d.Summarised++
			}
		}
		h.add(&model.Message{Role: model.User, Parts: parts(withContext(saySummary(d.Summary), s.standing()...), nil)}, origin{seq: d.Keep - 1})
	}
	for i := first; i < len(s.Messages); i++ {
		m, from := s.Messages[i], s.origins[i]
		if short := shorten(m, from.seq, d); short != nil {
			m = &model.Message{Role: m.Role, Call: m.Call, Failed: m.Failed, Parts: short}
			d.Cleared++
		}
		h.add(m, from)
	}
	h.accepted = max(len(h.Messages)-(len(s.Messages)-s.accepted), 0)
	return h
}

// shorten returns what a compaction leaves of a result, or nil if it leaves it alone.
func shorten(m *model.Message, seq int64, d *event.ContextCompacted) []event.Part {
	switch {
	case m.Role != model.Result:
	case seq < d.Clear && SizeOf(m) > leastCleared:
		return parts(sayCleared(seq), nil)
	case d.Clip > 0 && len(m.Parts[0].Text) > d.Clip:
		return append(parts(digest.Clip(m.Parts[0].Text, d.Clip, sayClipped(seq)), nil), m.Parts[1:]...)
	}
	return nil
}

// standing returns what the model must still know after a summary, in its own words.
func (s *State) standing() (texts []string) {
	for _, key := range slices.Sorted(maps.Keys(s.pins)) {
		if text := s.pins[key]; text != "" {
			texts = append(texts, "[Pinned: "+strings.TrimPrefix(key, toolcall.Pinned)+"]\n"+text)
		}
	}
	for _, c := range s.ChildrenOfTurn() {
		if isOpen(c) {
			texts = append(texts, "[Your child "+c.Session+" is still at work on: "+digest.Clip(c.Prompt, 200, " … ")+"]")
		}
	}
	if isPlanning(s.Turn.Settings) {
		texts = append(texts, sayMode(s.Turn.Settings))
	}
	return texts
}
