// Package openai speaks OpenAI's two wire formats: [Responses], which OpenAI's
// own models work best with, and [Chat], which nearly every other server speaks.
//
//	m := openai.Chat(model.Config{Provider: "ollama", Model: "qwen3", BaseURL: "http://127.0.0.1:11434/v1"})
package openai

import (
	"encoding/base64"
	"encoding/json"
	"strings"

	"github.com/pawl-runtime/pawl/event"
)

const (
	vendor    = "openai"
	vendorURL = "https://api.openai.com/v1"
)

// A function describes a tool in both formats.
type function struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Parameters  json.RawMessage `json:"parameters"`
}

// reasons reports false for OpenAI's models that refuse every setting about reasoning.
func reasons(id string) bool {
	return !strings.HasPrefix(id, "gpt-4") && !strings.HasPrefix(id, "gpt-3") &&
		!strings.HasPrefix(id, "chatgpt-") && !strings.HasSuffix(id, "-chat-latest")
}

// cacheKey returns session as a prompt_cache_key, which has at most 64 characters.
func cacheKey(session string) string { return session[max(len(session)-64, 0):] }

func isImage(f *event.File) bool { return strings.HasPrefix(f.Type, "image/") }

func dataURL(f *event.File) string {
	return "data:" + f.Type + ";base64," + base64.StdEncoding.EncodeToString(f.Data)
}

// fileName returns the name that both formats require of a PDF.
func fileName(f *event.File) string {
	if f.Name == "" {
		return "document.pdf"
	}
	return f.Name
}

// tokenDetails breaks a count of tokens down, in both formats.
type tokenDetails struct {
	Cached     int64 `json:"cached_tokens"`
	CacheWrite int64 `json:"cache_write_tokens"`
	Reasoning  int64 `json:"reasoning_tokens"`
}

// usageOf takes the cached tokens out of the input count, which includes them.
func usageOf(input, output int64, in, out tokenDetails) event.Usage {
	return event.Usage{
		Input:      max(input-in.Cached-in.CacheWrite, 0),
		Output:     output,
		CacheRead:  in.Cached,
		CacheWrite: in.CacheWrite,
		Reasoning:  min(out.Reasoning, output),
	}
}
