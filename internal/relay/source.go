package relay

import (
	"slices"
	"unicode/utf8"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/sleep"
)

// maxProgress is how many bytes of a call's output are kept for a watcher that comes late.
const maxProgress = 32 << 10

// A strand names one growing text of a step: its reply, its reasoning, or the output of a call.
type strand struct {
	Reasoning bool   `json:"reasoning,omitempty"`
	Call      string `json:"call,omitempty"`
}

func strandOf(d event.Data) (_ strand, text string) {
	switch d := d.(type) {
	case event.ReasoningDelta:
		return strand{Reasoning: true}, d.Text
	case event.ToolProgress:
		return strand{Call: d.Call}, d.Text
	}
	delta, _ := d.(event.TextDelta)
	return strand{}, delta.Text
}

func (s strand) fragment(text string) event.Data {
	if s.Call != "" {
		return event.ToolProgress{Call: s.Call, Text: text}
	} else if s.Reasoning {
		return event.ReasoningDelta{Text: text}
	}
	return event.TextDelta{Text: text}
}

// endsStrands reports whether no fragment from before an event may follow it.
func endsStrands(d event.Data) bool {
	switch d.(type) {
	case event.StepStarted, event.StepFinished, event.StepFailed,
		event.TurnStarted, event.TurnResumed, event.TurnReleased, event.TurnWaiting, event.TurnPaused, event.TurnFinished:
		return true
	}
	return false
}

// A piece is a part of a strand.
type piece struct {
	strand
	Session string `json:"session"`
	Turn    string `json:"turn"`
	After   int64  `json:"after"` // the seq of the stored event before the strand began
	Offset  int    `json:"offset"`
	Text    []byte `json:"text"`
	// Ends are where in Text the fragments of a reply end. Every watcher must see the same
	// fragments, since one that reconnects, perhaps to another server, says how many it has had.
	Ends []int `json:"ends,omitempty"`
}

// A source is the strands of a session that this process holds.
type source struct {
	head    int64
	strands []*kept
}

type kept struct {
	piece
	sent int // as an offset
}

// Tell takes each event of a turn that this process drives, stored or not, in order.
func (r *Relay) Tell(e event.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := r.held[e.Session]
	switch {
	case endsStrands(e.Data):
		r.held[e.Session] = &source{head: e.Seq}
	case s == nil:
	case e.Seq != 0:
		s.head = e.Seq
	default:
		s.add(e)
		if _, wanted := r.wanted[e.Session]; wanted {
			sleep.Wake(r.wake)
		}
	}
}

// Forget is for when this process has let go of a session.
func (r *Relay) Forget(session string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.held, session)
}

func (s *source) add(e event.Event) {
	name, text := strandOf(e.Data)
	i := slices.IndexFunc(s.strands, func(k *kept) bool { return k.strand == name })
	if i < 0 {
		i, s.strands = len(s.strands), append(s.strands, &kept{piece: piece{strand: name, Session: e.Session, Turn: e.Turn, After: s.head}})
	}
	k := s.strands[i]
	if k.Text = append(k.Text, text...); name.Call == "" {
		k.Ends = append(k.Ends, len(k.Text))
	} else if len(k.Text) > 2*maxProgress {
		cut := boundary(k.Text, len(k.Text)-maxProgress)
		k.Text, k.Offset = slices.Clone(k.Text[cut:]), k.Offset+cut
	}
}

func (s *source) rewind() {
	for _, k := range s.strands {
		k.sent = 0
	}
}

func (s *source) appendNews(messages []message) []message {
	for _, k := range s.strands {
		for k.sent = max(k.sent, k.Offset); k.sent < k.Offset+len(k.Text); {
			p := k.unsent()
			messages, k.sent = append(messages, message{Piece: &p}), k.sent+len(p.Text)
		}
	}
	return messages
}

// unsent returns the next piece.
func (k *kept) unsent() piece {
	p, rest := k.piece, k.Text[k.sent-k.Offset:]
	p.Offset, p.Text, p.Ends = k.sent, rest[:boundary(rest, maxPiece)], nil
	first, _ := slices.BinarySearch(k.Ends, k.sent+1)
	for _, end := range k.Ends[first:] {
		if end -= k.sent; end > len(p.Text) {
			break
		} else if p.Ends = append(p.Ends, end); len(p.Ends) == maxEnds {
			p.Text = p.Text[:end]
			break
		}
	}
	return p
}

// boundary returns a place at or just before at that splits no character.
func boundary(text []byte, at int) int {
	if at >= len(text) {
		return len(text)
	}
	for i := at; i > at-utf8.UTFMax; i-- {
		if utf8.RuneStart(text[i]) {
			return i
		}
	}
	return at
}
