package state

import (
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/model"
)

// Sizes are in bytes of text. The provider's count of the latest request turns them into tokens.
const (
	usualRate = 0.3 // tokens for a byte: between prose and code
	// A count of fewer tokens than this for a byte is not believed.
	leastRate = 1.0 / 12

	messageSize = 16   // for its role and its frame
	imageSize   = 5000 // providers scale an image to about 1,500 tokens
	maxReserve  = 64_000
)

// A measure is the provider's count of a request, and the size of its messages.
type measure struct{ tokens, size int }

// SizeOf returns the room that a message takes, in bytes of text.
func SizeOf(m *model.Message) int {
	size := messageSize
	for _, p := range m.Parts {
		size += len(p.Text) + len(p.Reasoning)
		switch {
		case p.Call != nil:
			size += messageSize + len(p.Call.Name) + len(p.Call.Args)
		case p.File != nil && p.File.Type == "application/pdf":
			size += max(imageSize, len(p.File.Data)/8)
		case p.File != nil:
			size += imageSize
		}
	}
	return size
}

// rate returns the tokens for a byte of this conversation.
func (s *State) rate(env Env) float64 {
	if rate := float64(s.measure.tokens) / float64(max(s.measure.size+env.Fixed, 1)); rate >= leastRate {
		return rate
	}
	return usualRate
}

func (s *State) tokens(size int, env Env) int {
	return int(float64(size+env.Fixed) * s.rate(env))
}

// FillAfter returns how full the window is with a reply that is not yet folded.
func (s *State) FillAfter(reply model.Reply, window int, env Env) event.Fill {
	if prompt := reply.Usage.Tokens() - reply.Usage.Output; float64(prompt) >= leastRate*float64(s.size+env.Fixed) {
		return event.Fill{Tokens: int(reply.Usage.Tokens()), Window: window, Measured: true}
	}
	return event.Fill{Tokens: s.tokens(s.size+SizeOf(&model.Message{Parts: reply.Parts}), env), Window: window}
}

// capacity returns the size that a request may have, or zero if the window is unknown.
// The reserve is for the reply, and for what the estimate misses.
func (s *State) capacity(env Env) int {
	window := env.Window(s.Turn.model)
	return int(float64(window-min(window/4, maxReserve)) / s.rate(env))
}
