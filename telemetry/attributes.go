package telemetry

import (
	"encoding/json"
	"slices"
	"strings"

	"go.opentelemetry.io/otel/attribute"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/digest"
)

const maxContent = 8 << 10

func clip(text string) string { return digest.Clip(text, maxContent, "\n[…]\n") }

func operation(name string) attribute.KeyValue {
	return attribute.String("gen_ai.operation.name", name)
}

// split parts "provider/model", and gives the provider the name that the conventions have for it.
func split(model string) (provider, name string) {
	provider, name, ok := strings.Cut(model, "/")
	if !ok {
		return "", model
	}
	switch provider {
	case "azure":
		provider = "azure.ai.openai"
	case "bedrock":
		provider = "aws.bedrock"
	case "gemini":
		provider = "gcp.gemini"
	case "vertex":
		provider = "gcp.vertex_ai"
	case "mistral":
		provider = "mistral_ai"
	case "xai":
		provider = "x_ai"
	}
	return provider, name
}

func modelOf(model string) []attribute.KeyValue {
	provider, name := split(model)
	return []attribute.KeyValue{attribute.String("gen_ai.provider.name", provider), attribute.String("gen_ai.request.model", name)}
}

// usage counts cached tokens in the input, as the conventions do and the log does not.
func usage(u event.Usage) []attribute.KeyValue {
	counts := slices.DeleteFunc([]attribute.KeyValue{
		attribute.Int64("gen_ai.usage.input_tokens", u.Input+u.CacheRead+u.CacheWrite),
		attribute.Int64("gen_ai.usage.output_tokens", u.Output),
		attribute.Int64("gen_ai.usage.cache_read.input_tokens", u.CacheRead),
		attribute.Int64("gen_ai.usage.cache_creation.input_tokens", u.CacheWrite),
		attribute.Int64("gen_ai.usage.reasoning.output_tokens", u.Reasoning),
	}, func(a attribute.KeyValue) bool { return a.Value.AsInt64() == 0 })
	if u.Cost > 0 && !u.Unpriced {
		counts = append(counts, attribute.Float64("pawl.usage.cost", u.Cost))
	}
	return counts
}

func finishReason(d event.StepFinished) string {
	switch {
	case d.Stop == event.StopRefused:
		return "content_filter"
	case d.Stop != event.StopDone:
		return string(d.Stop)
	case slices.ContainsFunc(d.Parts, func(p event.Part) bool { return p.Call != nil }):
		return "tool_call"
	}
	return "stop"
}

func compacted(d event.ContextCompacted) []attribute.KeyValue {
	return []attribute.KeyValue{
		attribute.String("pawl.compact.reason", string(d.Reason)),
		attribute.Int("pawl.compact.cleared", d.Cleared), attribute.Int("pawl.compact.summarised", d.Summarised),
		attribute.Int("pawl.compact.tokens_before", d.Before), attribute.Int("pawl.compact.tokens_after", d.After),
	}
}

func (o Options) input(text string) []attribute.KeyValue {
	return o.message("gen_ai.input.messages", "user", text, "")
}

func (o Options) output(text, finishReason string) []attribute.KeyValue {
	return o.message("gen_ai.output.messages", "assistant", text, finishReason)
}

// message cuts the text and not the JSON around it, which so stays valid.
func (o Options) message(key, role, text, finishReason string) []attribute.KeyValue {
	if !o.Content || text == "" {
		return nil
	}
	type part struct {
		Type    string `json:"type"`
		Content string `json:"content"`
	}
	messages, _ := json.Marshal([]struct {
		Role         string `json:"role"`
		Parts        []part `json:"parts"`
		FinishReason string `json:"finish_reason,omitempty"`
	}{{role, []part{{"text", clip(text)}}, finishReason}})
	return []attribute.KeyValue{attribute.String(key, string(messages))}
}
