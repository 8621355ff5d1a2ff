package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/pawl-runtime/pawl/model"
)

// worthAsking is the size of a conversation, in tokens, from which a server is
// asked for its window. It is below the smallest window in use, and spares a short turn the request.
const worthAsking = 3000

// A described model reports its [model.Info], and learns its window from its server.
type described struct {
	model.Model
	efforts []string // the levels that it takes, if they are known
	// ask returns the window that the server really uses, or zero. It may be nil.
	ask func(context.Context) int
	// cuts says that the server cuts a long prompt without a word.
	cuts bool

	mu    sync.Mutex
	info  model.Info
	asked bool
	cut   map[string]bool // the sessions whose last prompt was cut
}

// describe returns t's model m with its facts. What the entry says of it wins over the catalog.
func describe(m model.Model, t target, cfg model.Config, known listing) model.Model {
	d := &described{Model: m, cut: map[string]bool{}, info: model.Info{
		Window:   cmp.Or(t.entry.ContextWindow, known.window),
		NoTools:  t.entry.Tools != nil && !*t.entry.Tools,
		NoVision: known.noVision,
	}}
	if t.entry.Vision != nil {
		d.info.NoVision = !*t.entry.Vision
	}
	if t.format.levels {
		d.efforts = known.efforts
	}
	switch {
	case t.provider == "ollama":
		d.cuts, d.ask = true, func(ctx context.Context) int { return ollamaWindow(ctx, t, cfg) }
	case d.info.Window > 0, t.builtin.cloud != nil:
	case t.hosted():
		d.ask = func(ctx context.Context) int { return listedWindow(ctx, t, cfg) }
	default:
		d.ask = func(ctx context.Context) int { return servedWindow(ctx, t, cfg) }
	}
	return d
}

func (d *described) Info() model.Info {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.info
}

func (d *described) Generate(ctx context.Context, req *model.Request, emit func(model.Delta)) (model.Reply, error) {
	if effort := nearestEffort(req.Effort, d.efforts); effort != req.Effort {
		clamped := *req
		clamped.Effort, req = effort, &clamped
	}
	reply, err := d.Model.Generate(ctx, req, emit)
	prompt := int(reply.Usage.Input + reply.Usage.CacheRead + reply.Usage.CacheWrite)
	refusal, _ := errors.AsType[*model.Error](err)
	switch {
	case d.ask == nil:
	case err == nil && d.cuts:
		if window := d.learnWindow(ctx); window > 0 && prompt > 0 && d.newlyCut(req.Session, wasCut(req, prompt, window)) {
			reply.Warning = strings.TrimPrefix(fmt.Sprintf("%s; Ollama cut the start of the conversation to fit a context window of %d tokens: "+
				"restart it with a larger OLLAMA_CONTEXT_LENGTH, such as %d", reply.Warning, window, max(64000, 2*window)), "; ")
		}
	case err == nil && prompt+int(reply.Usage.Output) >= worthAsking, refusal != nil && refusal.Fault == model.TooLong:
		d.learnWindow(ctx)
	}
	return reply, err
}

// learnWindow asks the server once. That comes after an answer, when the model is sure to be loaded.
func (d *described) learnWindow(ctx context.Context) int {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.asked {
		stated, served := d.info.Window, d.ask(ctx)
		d.info.Window, d.asked = min(cmp.Or(stated, served), cmp.Or(served, stated)), ctx.Err() == nil
	}
	return d.info.Window
}

func (d *described) newlyCut(session string, cut bool) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	before := d.cut[session]
	if delete(d.cut, session); cut {
		d.cut[session] = true
	}
	return cut && !before
}

// nearestEffort returns the first of a model's levels that is at least effort, or else its highest.
// "none" stays as it is, because the catalog leaves it out for models that take it.
func nearestEffort(effort string, levels []string) string {
	order := []string{"minimal", "low", "medium", "high", "xhigh", "max"}
	at := slices.Index(order, effort)
	if at < 0 {
		return effort
	}
	slices.Reverse(order[:at])
	for _, level := range slices.Concat(order[at:], order[:at]) {
		if slices.Contains(levels, level) {
			return level
		}
	}
	return effort
}
