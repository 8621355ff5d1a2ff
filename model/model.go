// Package model is the contract between the runtime and a language model.
//
// The packages below it speak the wire formats: openai, anthropic and gemini,
// each made from a [Config]. Package modeltest is a scripted model for tests.
// A [Model] makes one attempt; retries and fallback are the runtime's work, so
// that they are in the log.
package model

import (
	"context"
	"encoding/json"
	"sync/atomic"

	"github.com/pawl-runtime/pawl/event"
)

// A Model answers a conversation. It must be safe for concurrent use.
type Model interface {
	// Name identifies the model in the log, as "provider/model".
	Name() string

	// Generate makes one attempt. It passes text to emit as it arrives, from
	// the calling goroutine, and returns the whole reply. A stream that ends
	// early is an error, never a short reply.
	//
	// A failure should be an [*Error], which tells the runtime what to do
	// next; any other error counts as [Transient]. Beside an error, the reply
	// holds only the usage that the failed attempt is known to have cost.
	Generate(ctx context.Context, req *Request, emit func(Delta)) (Reply, error)
}

// A Request is what a model is asked. The model must not change it.
type Request struct {
	// Session is the same for requests that share a prefix, for providers that route by a cache key.
	Session      string
	Instructions string
	Tools        []Tool
	// Messages starts with a user's message, and every call in it is followed
	// by its result, in the order of the calls. No message is empty, but one
	// role may speak twice in a row, and a user's message may follow a result.
	Messages []*Message
	// Effort is how hard to reason: "none", "minimal", "low", "medium",
	// "high", "xhigh" or "max". Empty leaves it to the provider.
	Effort string
}

// A Tool is a tool as the model sees it.
type Tool struct {
	Name        string
	Description string
	Schema      json.RawMessage // JSON Schema of the arguments
}

// Role says who speaks in a message.
type Role string

// The speakers.
const (
	User      Role = "user"      // text and files
	Assistant Role = "assistant" // text, reasoning and calls
	Result    Role = "result"    // the outcome of one call: text, then any files
)

// A Message is one entry of a conversation. It never changes once it has been sent.
type Message struct {
	Role  Role
	Parts []event.Part

	// Model names the model that wrote an assistant's message. Its reasoning
	// and its parts' Replay go back to that model alone.
	Model string

	// Call is the call that a result answers, and Failed says that it went wrong.
	Call   *event.Call
	Failed bool

	encoded atomic.Pointer[encoding]
}

type encoding struct {
	key   any
	bytes []byte
}

// Encoded returns what encode returns, and remembers it for the next call with
// the same comparable key. It lets a wire format pay for each message once,
// not on every step of a long turn. The caller must not change the bytes.
func (m *Message) Encoded(key any, encode func(*Message) ([]byte, error)) ([]byte, error) {
	if e := m.encoded.Load(); e != nil && e.key == key {
		return e.bytes, nil
	}
	b, err := encode(m)
	if err == nil {
		m.encoded.Store(&encoding{key, b})
	}
	return b, err
}

// A Delta is a fragment of a reply that is still arriving. One field is set.
type Delta struct {
	Text      string
	Reasoning string
}

// A Reply is a model's whole answer.
type Reply struct {
	// Parts are in the order in which the model gave them. A call may be as the
	// provider sent it, with any ID or none and any bytes as Args: the runtime
	// puts both in order before the call reaches the log.
	Parts []event.Part
	Stop  event.Stop
	Usage event.Usage
	// Warning is something that the user should know, such as a prompt that the server cut.
	Warning string
}
