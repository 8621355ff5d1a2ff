package provider

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/pawl-runtime/pawl/model"
)

const windowTimeout = 2 * time.Second

// A servedModel is a row in a server's list of models.
type servedModel struct {
	ID      string `json:"id"`
	OwnedBy string `json:"owned_by"`
	VLLM    int    `json:"max_model_len"`
	Loaded  int    `json:"loaded_context_length"` // LM Studio, in its own list
	Gateway int    `json:"context_length"`
	Claude  int    `json:"max_input_tokens"`
	Groq    int    `json:"context_window"`
	Mistral int    `json:"max_context_length"` // which in LM Studio's own list is only what the model could take
	Meta    struct {
		LlamaCpp int `json:"n_ctx"`
	} `json:"meta"`
}

func (m servedModel) window() int {
	return max(cmp.Or(m.VLLM, m.Loaded, m.Meta.LlamaCpp, m.Gateway, m.Claude, m.Groq), 0)
}

// listedWindow returns the window of a hosted model that the catalog lacks, or zero if its vendor does not say.
func listedWindow(ctx context.Context, t target, cfg model.Config) int {
	cards, _ := t.list(ctx, cfg, windowTimeout)
	if i := slices.IndexFunc(cards, func(c Card) bool { return c.Model == t.model }); i >= 0 {
		return cards[i].Window
	}
	return 0
}

// servedWindow returns the window that the server gave t's model, or zero if it does not say.
func servedWindow(ctx context.Context, t target, cfg model.Config) int {
	route := t.format.listRoute
	if t.provider == "lmstudio" {
		cfg, route = atRoot(cfg), "/api/v0/models"
	}
	var list struct {
		Data []servedModel `json:"data"`
	}
	_ = t.get(ctx, cfg, route, windowTimeout, &list)
	i := slices.IndexFunc(list.Data, func(m servedModel) bool { return m.ID == t.model })
	if len(list.Data) == 1 {
		i = 0 // llama.cpp answers to any name
	}
	if i < 0 {
		return 0
	}
	if m := list.Data[i]; m.window() > 0 || m.OwnedBy != "llamacpp" {
		return m.window()
	}
	// Older builds of llama.cpp list only the window that the model was trained with.
	var props struct {
		Slot struct {
			Window int `json:"n_ctx"`
		} `json:"default_generation_settings"`
	}
	_ = t.get(ctx, atRoot(cfg), "/props", windowTimeout, &props)
	return max(props.Slot.Window, 0)
}

// atRoot returns cfg for a server's own routes, which are beside /v1.
func atRoot(cfg model.Config) model.Config {
	cfg.BaseURL = strings.TrimSuffix(cfg.BaseURL, "/v1")
	return cfg
}

// ollamaWindow returns the window that Ollama gave the loaded model, which is
// often far below what the model could take, and cannot be set through /v1.
func ollamaWindow(ctx context.Context, t target, cfg model.Config) int {
	var loaded struct {
		Models []struct {
			Name          string `json:"name"`
			ContextLength int    `json:"context_length"`
		} `json:"models"`
	}
	_ = t.get(ctx, atRoot(cfg), "/api/ps", windowTimeout, &loaded)
	for _, m := range loaded.Models {
		if strings.EqualFold(m.Name, t.model) || strings.EqualFold(m.Name, t.model+":latest") {
			return max(m.ContextLength, 0)
		}
	}
	return 0
}

// wasCut reports whether the server read less than it was sent. Ollama either
// trims tokens, to the window or to half of it and the few that it always keeps,
// or drops whole messages, which shows as a text too long for the window and far
// too long for the tokens counted.
// A token stands for about four bytes.
func wasCut(req *model.Request, prompt, window int) bool {
	size := len(req.Instructions)
	for _, t := range req.Tools {
		size += len(t.Description) + len(t.Schema)
	}
	for _, m := range req.Messages {
		for _, p := range m.Parts {
			if size += len(p.Text); p.Call != nil {
				size += len(p.Call.Args)
			}
		}
	}
	halved := window/2 <= prompt && prompt <= window/2+3 && size > 5*prompt
	return prompt >= window-1 || halved || size > 4*window && size > 6*prompt
}
