package openai

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"net/url"
	"strings"

	"github.com/pawl-runtime/pawl/model"
)

// The fields in which servers send reasoning as text.
const (
	reasoningContent = "reasoning_content"
	reasoningField   = "reasoning"
	noField          = "-"
)

// quirks are the ways in which a server departs from the Chat Completions that
// most servers take. The zero value suits a server that Pawl does not know.
type quirks struct {
	// echo is the field in which reasoning goes back, provided that it came in
	// that field. The default is reasoning_content.
	echo string
	// needsReasoning says that a message without reasoning_content is refused, even another model's.
	needsReasoning bool

	effortObject     bool // effort is reasoning.effort, not reasoning_effort
	thinkingSwitch   bool // reasoning is turned off by thinking.type, not by an effort
	completionTokens bool // the limit is max_completion_tokens, not max_tokens
	cacheKey         bool // takes prompt_cache_key
	cacheControl     bool // caches only when asked to
	noStreamOptions  bool // refuses stream_options, and sends usage unasked

	documentURL bool // a PDF is a document_url, not a file
	shortIDs    bool // a call's id must be nine letters or digits
	alternate   bool // user and assistant must take turns, and no user may follow a result
}

// quirksOf knows a provider by its name or, whatever the user calls it, by its host.
func quirksOf(cfg model.Config) quirks {
	providers := []struct {
		name, host string
		quirks
	}{
		{"openai", "api.openai.com", quirks{completionTokens: true, cacheKey: true}},
		{"azure", "", quirks{completionTokens: true}},
		{"bedrock", "", quirks{echo: noField, completionTokens: true}},
		{"openrouter", "openrouter.ai", quirks{echo: reasoningField, effortObject: true}},
		{"deepseek", "api.deepseek.com", quirks{needsReasoning: true, thinkingSwitch: true}},
		{"groq", "api.groq.com", quirks{echo: noField, completionTokens: true}},
		{"cerebras", "api.cerebras.ai", quirks{echo: noField, completionTokens: true}},
		{"mistral", "api.mistral.ai", quirks{echo: noField, cacheKey: true, noStreamOptions: true, documentURL: true, shortIDs: true, alternate: true}},
		{"ollama", "ollama.com", quirks{echo: reasoningField}},
		{"vllm", "", quirks{echo: reasoningField}},
	}
	name, host := cfg.Provider, ""
	if u, err := url.Parse(cmp.Or(cfg.BaseURL, vendorURL)); err == nil {
		host = u.Hostname()
	}
	var q quirks
	for _, p := range providers {
		if p.name == name || p.host == host {
			q, name = p.quirks, p.name
			break
		}
	}
	q.echo = cmp.Or(q.echo, reasoningContent)

	// Some rules are the model's, and hold wherever it is served.
	families := []struct {
		provider, word string // an empty provider is any
		quirks
	}{
		{"", "stral", quirks{shortIDs: true, alternate: true}}, // Mistral, Devstral, Ministral, Codestral, Magistral
		{"", "mixtral", quirks{shortIDs: true, alternate: true}},
		{"", "gemma", quirks{alternate: true}},
		{"", "gpt-5", quirks{completionTokens: true}},
		{"", "gpt-6", quirks{completionTokens: true}},
		{"openrouter", "anthropic/", quirks{cacheControl: true}},
	}
	for _, f := range families {
		if (f.provider == "" || f.provider == name) && strings.Contains(strings.ToLower(cfg.Model), f.word) {
			q.shortIDs = q.shortIDs || f.shortIDs
			q.alternate = q.alternate || f.alternate
			q.completionTokens = q.completionTokens || f.completionTokens
			q.cacheControl = q.cacheControl || f.cacheControl
		}
	}
	return q
}

// callID returns id in the form that the server takes. It depends on id
// alone, so that a call and its result agree, in this request and the next.
func (q quirks) callID(id string) string {
	const length = 9
	if !q.shortIDs || len(id) == length && !strings.ContainsAny(id, "_-") {
		return id
	}
	sum := sha256.Sum256([]byte(id))
	return hex.EncodeToString(sum[:])[:length]
}
