package provider

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/pawl-runtime/pawl/model"
)

const (
	maxListed = 5000
	maxPages  = 50
	maxID     = 512
)

// A Card is what is known of a model. A zero field is unknown.
type Card struct {
	ID        string   `json:"id" doc:"The name by which it is chosen: provider/model."`
	Provider  string   `json:"provider"`
	Model     string   `json:"model"`
	Window    int      `json:"context_window,omitempty"`
	MaxOutput int      `json:"max_output,omitempty"`
	Tools     bool     `json:"tools"`
	Vision    bool     `json:"vision"`
	Efforts   []string `json:"efforts,omitempty"`
	Price     *Price   `json:"price,omitempty" doc:"US dollars for a million tokens."`
}

// card lets what the entry says win, as [Set.Open] does.
func (t target) card(id string, known listing) Card {
	e := t.entry
	var price *Price
	if p := cmp.Or(e.Price.complete(), known.price); p != nil {
		price = &Price{p.Input, p.Output, &p.CacheRead, &p.CacheWrite}
	}
	return Card{
		ID: t.provider + "/" + id, Provider: t.provider, Model: id, Window: cmp.Or(e.ContextWindow, known.window), MaxOutput: cmp.Or(e.MaxOutput, known.output),
		Tools: *cmp.Or(e.Tools, new(true)), Vision: *cmp.Or(e.Vision, new(!known.noVision)),
		Efforts: known.efforts, Price: price,
	}
}

// Catalog returns the built-in catalog's models, sorted by name: those of one provider, or with "" of all.
func (s Set) Catalog(provider string) (cards []Card) {
	for _, name := range s.names() {
		if t, err := s.named(name); err == nil && t.hosted() && (provider == "" || provider == name) {
			for _, m := range modelsOf(name, "") {
				cards = append(cards, t.card(m.ID, listingOf(m)))
			}
		}
	}
	slices.SortStableFunc(cards, func(a, b Card) int { return strings.Compare(a.ID, b.ID) })
	return slices.CompactFunc(cards, func(a, b Card) bool { return a.ID == b.ID })
}

// Served asks a provider's server for the models that can converse, in its order.
func (s Set) Served(ctx context.Context, provider string) ([]Card, error) {
	t, err := s.named(provider)
	if err != nil {
		return nil, err
	}
	if t.builtin.cloud != nil {
		return nil, fmt.Errorf("%s is a company account, whose models Pawl does not list: see the catalog", provider)
	}
	cards, err := s.list(ctx, t, listTimeout)
	if t.hosted() {
		rows := modelsOf(provider, "")
		for i, c := range cards {
			known := lookUpIn(rows, c.Model)
			known.window = cmp.Or(known.window, c.Window)
			cards[i] = t.card(c.Model, known)
		}
	}
	return cards, err
}

// A page is one of a list of models, in any of the formats.
type page struct {
	Data []struct {
		servedModel
		Type string `json:"type"` // "model" in Anthropic's
	} `json:"data"`
	More bool   `json:"has_more"`
	Last string `json:"last_id"`

	Models json.RawMessage `json:"models"` // Gemini's; other servers have it in other shapes
	Token  string          `json:"nextPageToken"`
}

// UnmarshalJSON passes over a field of another type, since servers differ in all but the id.
func (p *page) UnmarshalJSON(data []byte) error {
	type plain page
	err := json.Unmarshal(data, (*plain)(p))
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && strings.Contains(mismatch.Field, ".") {
		return nil
	}
	return err
}

type geminiModel struct {
	Name    string   `json:"name"`
	Window  int      `json:"inputTokenLimit"`
	Methods []string `json:"supportedGenerationMethods"`
}

func (p page) gemini() (models []geminiModel) {
	_ = json.Unmarshal(p.Models, &models)
	return models
}

func (s Set) list(ctx context.Context, t target, timeout time.Duration) ([]Card, error) {
	cfg, err := s.config(ctx, t)
	if err != nil {
		return nil, err
	}
	return t.list(ctx, cfg, timeout)
}

// list follows a server's pages. The timeout is for all of them.
func (t target) list(ctx context.Context, cfg model.Config, timeout time.Duration) (cards []Card, _ error) {
	seen := map[string]bool{"": true}
	add := func(id string, window int) {
		if !seen[id] && len(id) <= maxID && len(cards) < maxListed && !strings.Contains(strings.ToLower(id), "embed") {
			seen[id], cards = true, append(cards, t.card(id, listing{window: max(window, 0)}))
		}
	}
	deadline, query := time.Now().Add(timeout), ""
	for range maxPages {
		var p page
		if err := t.get(ctx, cfg, t.format.listRoute+query, time.Until(deadline).Round(100*time.Millisecond), &p); err != nil {
			return nil, err
		}
		for _, m := range p.Data {
			add(m.ID, cmp.Or(m.window(), m.Mistral))
		}
		next := ""
		if t.api == "gemini" {
			for _, m := range p.gemini() {
				if m.Methods == nil || slices.Contains(m.Methods, "generateContent") {
					add(strings.TrimPrefix(m.Name, "models/"), m.Window)
				}
			}
			if p.Token != "" {
				next = "?pageToken=" + url.QueryEscape(p.Token)
			}
		} else if t.api == "anthropic" && p.More {
			next = "?after_id=" + url.QueryEscape(p.Last)
		}
		if next == "" || next == query || len(cards) == maxListed {
			break
		}
		query = next
	}
	return cards, nil
}
