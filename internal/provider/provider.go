// Package provider turns settings into a model: it knows the built-in
// providers, where keys come from, and what models cost and hold.
//
// Opening a model makes no request, because that would show in the time that
// Pawl takes to start.
package provider

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/pawl-runtime/pawl/internal/keyring"
	"github.com/pawl-runtime/pawl/internal/wire"
	"github.com/pawl-runtime/pawl/model"
)

const (
	// custom is the provider that a base URL alone defines.
	custom       = "custom"
	customKeyVar = "PAWL_API_KEY"

	// maxDefaultOutput caps the catalog's output limits: providers reserve
	// window, credit or rate for the whole limit, used or not.
	maxDefaultOutput = 64000
)

// A Set is the providers that can be used: the built-in ones and the user's entries.
type Set struct {
	Entries map[string]Entry
	Getenv  func(string) string
	// Keyring holds stored keys and logins.
	Keyring keyring.Keyring
	Pool    *Pool
}

// Opened is a model and what is known about it.
type Opened struct {
	Model model.Model
	Key   string // for redaction
	Patch bool   // the model was trained on apply_patch
	// Unpriced says that no price is known and that the provider states no cost.
	Unpriced bool
}

// Open returns the model called name, "provider/model". A baseURL that is not
// empty overrides the provider's; with one, a name that starts with no known
// provider is the whole name of a model on a Chat Completions server.
func (s Set) Open(ctx context.Context, name, baseURL string) (Opened, error) {
	t, err := s.resolve(name, baseURL)
	if err != nil {
		return Opened{}, err
	}
	cfg, err := s.config(ctx, t)
	if err != nil {
		return Opened{}, err
	}
	var known listing
	if t.hosted() {
		known = lookUp(t.provider, t.model)
	}
	window := cmp.Or(t.entry.ContextWindow, known.window)
	cfg.Price = cmp.Or(cfg.Price, known.price)
	if cfg.MaxOutput == 0 {
		cfg.MaxOutput = min(cmp.Or(known.output, t.format.output), maxDefaultOutput)
		if window > 0 {
			cfg.MaxOutput = min(cfg.MaxOutput, window/4)
		}
	}
	m, err := s.open(t, cfg)
	if err != nil {
		return Opened{}, err
	}
	if t.entry.OAuth != nil {
		m = discreet{m, s.login(t)}
	}
	return Opened{
		Model:    describe(m, t, cfg, known),
		Key:      cfg.Key,
		Unpriced: cfg.Price == nil && !t.statesCost(),
		Patch:    trainedOnPatch(t.model),
	}, nil
}

func (s Set) open(t target, cfg model.Config) (model.Model, error) {
	if c := t.builtin.cloud; c != nil {
		return c.open(s, t, cfg)
	}
	return t.format.open(cfg), nil
}

func trainedOnPatch(id string) bool {
	id = strings.ToLower(id[strings.LastIndex(id, "/")+1:])
	return strings.HasPrefix(id, "gpt-5") || strings.HasPrefix(id, "gpt-6") || strings.Contains(id, "codex")
}

// A target is a model's name with its provider's settings worked out.
type target struct {
	provider, model string
	entry           Entry
	builtin         builtin // zero for a provider of the user's own
	api             string
	format          format
	url             string
}

func (t target) hosted() bool { return t.builtin.name != "" && !t.builtin.local }

// statesCost knows a provider by its name or, whatever the user calls it, by its address.
func (t target) statesCost() bool {
	return t.builtin.statesCost || slices.ContainsFunc(builtins(), func(b builtin) bool { return b.statesCost && b.url == t.url })
}

func (s Set) resolve(name, baseURL string) (target, error) {
	provider, id, hasProvider := strings.Cut(name, "/")
	known := hasProvider && slices.Contains(s.names(), provider)
	if _, hasEntry := s.Entries[provider]; known && !hasEntry && (Entry{}).isGateway(baseURL) {
		b, _ := builtinNamed(provider)
		known = b.cloud == nil // gateways have names such as azure/gpt-5 for their own models
	}
	switch {
	case known:
	case baseURL == "" && !hasProvider:
		return target{}, fmt.Errorf("model %q names no provider: write provider/model, with one of %s, or give --base-url",
			name, strings.Join(s.names(), ", "))
	case baseURL == "":
		return target{}, fmt.Errorf("unknown provider %q: use one of %s, add [providers.%s] to config.toml, or give --base-url",
			provider, strings.Join(s.names(), ", "), provider)
	case !hasProvider || provider != custom && provider != "local":
		// What precedes the slash in Qwen/Qwen3-8B is part of the name that the server knows.
		provider, id = custom, name
	}
	if id == "" {
		return target{}, fmt.Errorf("model %q lacks the model's own name: write provider/model", name)
	}
	return s.target(provider, id, baseURL)
}

func (s Set) target(provider, id, baseURL string) (target, error) {
	entry, hasEntry := s.Entries[provider]
	if hasEntry {
		if _, err := entry.Validate(provider); err != nil {
			return target{}, fmt.Errorf("[providers.%s]: %w", provider, err)
		}
	}
	b, isBuiltin := builtinNamed(provider)
	if !isBuiltin && !hasEntry {
		b.keyVars = []string{customKeyVar}
	}
	if b.cloud != nil && entry.isGateway(entry.BaseURL) {
		b = builtin{}
	} else if b.cloud != nil {
		b.api = b.cloud.apiOf(id)
	}
	t := target{provider: provider, model: id, entry: entry, builtin: b, api: cmp.Or(entry.API, b.api, "chat")}
	t.format, _ = formatOf(t.api)
	t.url = strings.TrimRight(cmp.Or(baseURL, entry.BaseURL, b.address(s.getenv)), "/")
	if !isURL(t.url, "http", "https") && (t.url != "" || b.cloud == nil) {
		return target{}, fmt.Errorf("the base URL of %s must start with http:// or https://, as in http://127.0.0.1:8080/v1", provider)
	}
	return t, nil
}

// config returns what the entry and the environment say about t.
func (s Set) config(ctx context.Context, t target) (model.Config, error) {
	key, err := s.key(ctx, t)
	cfg := model.Config{
		Provider: t.provider, Model: t.model, BaseURL: t.url, Key: key,
		Headers: t.entry.Headers, MaxOutput: t.entry.MaxOutput, Price: t.entry.Price.complete(),
	}
	// The entry is valid, so these fail only where a field is empty.
	cfg.Extra, _ = t.entry.extraBody()
	cfg.IdleTimeout, _ = time.ParseDuration(t.entry.IdleTimeout)
	cfg.Client = s.Pool.client(t.entry.Proxy)
	if t.entry.OAuth != nil {
		cfg = wire.WithTransport(cfg, func(next http.RoundTripper) http.RoundTripper { return bearer{next, s.login(t)} })
	}
	return cfg, err
}

// names returns the name of every provider, sorted.
func (s Set) names() []string {
	names := slices.Collect(maps.Keys(s.Entries))
	for _, b := range builtins() {
		names = append(names, b.name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (s Set) getenv(name string) string {
	if s.Getenv == nil {
		return ""
	}
	return strings.TrimSpace(s.Getenv(name))
}
