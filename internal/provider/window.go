package provider

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/pawl-runtime/pawl/model"
)

// A windowWatch warns, once in each session, when a conversation nears the
// end of the model's context window or has been cut to fit it.
type windowWatch struct {
	model.Model
	// ask returns the window that the server really uses. It is set for
	// servers that cut a long prompt without a word.
	ask func(context.Context) (int, error)

	mu     sync.Mutex
	window int
	asked  bool
	warned map[string]crowding // by session; only those that are crowded now
}

// Crowding is how a conversation fits its window.
type crowding int

const (
	roomy crowding = iota
	nearlyFull
	cut
)

// watchWindow opens t's model, under a watch if the user stated its window or
// its server cuts prompts.
func watchWindow(t target, cfg model.Config) model.Model {
	w := &windowWatch{Model: t.format.open(cfg), window: t.entry.ContextWindow, warned: map[string]crowding{}}
	if t.provider == "ollama" {
		w.ask = func(ctx context.Context) (int, error) { return ollamaWindow(ctx, t, cfg) }
	} else if w.window == 0 {
		return w.Model
	}
	return w
}

func (w *windowWatch) Generate(ctx context.Context, req *model.Request, emit func(model.Delta)) (model.Reply, error) {
	reply, err := w.Model.Generate(ctx, req, emit)
	prompt := int(reply.Usage.Input + reply.Usage.CacheRead + reply.Usage.CacheWrite)
	if err != nil || prompt == 0 {
		return reply, err
	}
	window, used := w.realWindow(ctx), prompt+int(reply.Usage.Output)
	now, warning := roomy, ""
	switch {
	case window == 0:
	case w.ask != nil && wasCut(req, prompt, window):
		now, warning = cut, fmt.Sprintf("Ollama cut the start of the conversation to fit a context window of %d tokens: "+
			"restart it with a larger OLLAMA_CONTEXT_LENGTH, such as %d", window, max(64000, 2*window))
	case used >= window-window/10:
		now, warning = nearlyFull, fmt.Sprintf("the conversation fills %d of the %d tokens in the context window of %s: "+
			"start a new session soon", used, window, w.Name())
	}
	if w.worsened(req.Session, now) {
		reply.Warning = strings.TrimPrefix(reply.Warning+"; "+warning, "; ")
	}
	return reply, nil
}

// realWindow asks the server after the first reply, when the model is sure to be loaded.
func (w *windowWatch) realWindow(ctx context.Context) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.ask != nil && !w.asked {
		window, _ := w.ask(ctx) // a server that cannot say leaves the stated window
		w.window, w.asked = cmp.Or(window, w.window), ctx.Err() == nil
	}
	return w.window
}

func (w *windowWatch) worsened(session string, now crowding) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	before := w.warned[session]
	if now == roomy {
		delete(w.warned, session)
	} else {
		w.warned[session] = max(before, now)
	}
	return now > before
}

// wasCut reports whether the server read less than it was sent. Ollama either
// trims tokens until the window is full, or drops whole messages, which shows
// as a text too long for the window and far too long for the tokens counted.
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
	return prompt >= window-1 || size > 4*window && size > 6*prompt
}

// ollamaWindow returns the window that Ollama gave the loaded model, which is
// often far below what the model could take, and cannot be set through /v1.
func ollamaWindow(ctx context.Context, t target, cfg model.Config) (int, error) {
	var loaded struct {
		Models []struct {
			Name          string `json:"name"`
			ContextLength int    `json:"context_length"`
		} `json:"models"`
	}
	cfg.BaseURL = strings.TrimSuffix(cfg.BaseURL, "/v1")
	err := t.get(ctx, cfg, "/api/ps", 2*time.Second, &loaded)
	for _, m := range loaded.Models {
		if strings.EqualFold(m.Name, t.model) || strings.EqualFold(m.Name, t.model+":latest") {
			return m.ContextLength, nil
		}
	}
	return 0, err
}
