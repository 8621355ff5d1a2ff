package model

import (
	"encoding/json"
	"net/http"
	"time"
)

// Config says how to reach a model over HTTP. Only Model is required.
type Config struct {
	// Provider names who serves the model, such as "groq". It is the first half
	// of the model's name, and selects that provider's oddities. The default
	// is the wire format's own vendor.
	Provider string
	Model    string

	// BaseURL is what the vendor's own SDK takes: it ends in /v1 for OpenAI's
	// formats, and has no version for Anthropic's and Gemini's.
	BaseURL string
	Key     string
	// Headers are sent with every request, and win over Pawl's own.
	Headers map[string]string
	// Extra is a JSON object that is merged into every request's body. Objects
	// merge field by field, and null removes a field.
	Extra json.RawMessage
	// Client sends the requests. The default honours HTTPS_PROXY and NO_PROXY.
	Client *http.Client

	// IdleTimeout is how long the server may stay silent, before or inside a
	// reply. The default is five minutes.
	IdleTimeout time.Duration
	// MaxOutput limits the tokens of one reply. Zero leaves it to the provider,
	// or picks a modest limit where the format requires one.
	MaxOutput int
	// Price turns tokens into cost. Without it, usage is unpriced unless the provider states the cost.
	Price *Price
}

// A Price is in US dollars for a million tokens.
type Price struct {
	Input, Output, CacheRead, CacheWrite float64
}
