package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/pawl-runtime/pawl/internal/wire"
	"github.com/pawl-runtime/pawl/model"
)

const (
	probeTimeout = 500 * time.Millisecond // for a server that may not be there
	listTimeout  = 15 * time.Second       // for one that the user named
)

// Default picks a model for a user who has named none: the first of the
// server at baseURL if that is given, else the default of the first hosted
// provider that has a key, else the first of a local server that is running.
func (s Set) Default(ctx context.Context, baseURL string) (name string, err error) {
	if baseURL != "" {
		name, err := s.firstModel(ctx, custom, baseURL, listTimeout)
		if err != nil {
			return "", fmt.Errorf("no model is set, and the server names none: %w; give --model", err)
		}
		return name, nil
	}
	var keyVars, local []string
	for _, b := range builtins() {
		e := s.Entries[b.name]
		switch {
		case b.cloud != nil: // its credentials are seldom there for the sake of a model
		case b.local:
			local = append(local, b.name)
		case s.hasKey(b):
			return b.name + "/" + b.defaultModel(), nil
		default:
			keyVars = append(keyVars, cmp.Or(e.APIKeyEnv, b.keyVars[0]))
		}
	}

	found := make([]string, len(local))
	var probes sync.WaitGroup
	for i, provider := range local {
		probes.Go(func() { found[i], _ = s.firstModel(ctx, provider, "", probeTimeout) })
	}
	probes.Wait()
	if name := cmp.Or(found...); name != "" || ctx.Err() != nil {
		return name, ctx.Err()
	}
	return "", fmt.Errorf("no model to use: set one of %s; or start Ollama, llama.cpp, LM Studio or vLLM with a model; "+
		"or give --model provider/model, or --base-url for another server", strings.Join(keyVars, ", "))
}

// firstModel returns the full name of the first model of a Chat Completions server that can converse.
func (s Set) firstModel(ctx context.Context, provider, baseURL string, timeout time.Duration) (string, error) {
	t, err := s.target(provider, "", baseURL)
	if err != nil {
		return "", err
	}
	ids, err := s.served(ctx, t, timeout)
	if err != nil {
		return "", err
	}
	return provider + "/" + ids[0], nil
}

// served returns the models that a server lists and that can converse: at least one.
func (s Set) served(ctx context.Context, t target, timeout time.Duration) (ids []string, err error) {
	cards, err := s.list(ctx, t, timeout)
	for _, c := range cards {
		ids = append(ids, c.Model)
	}
	if err == nil && len(ids) == 0 {
		err = errors.New("its list of models is empty")
	}
	return ids, err
}

// Check reports whether the provider of the model called name can be reached
// and accepts the key. It lists models, which costs no tokens.
func (s Set) Check(ctx context.Context, name, baseURL string) error {
	t, err := s.resolve(name, baseURL)
	if err != nil {
		return err
	}
	cfg, err := s.config(ctx, t)
	if err != nil {
		return err
	}
	if t.builtin.cloud != nil {
		return s.checkAccount(ctx, t, cfg)
	}
	err = t.get(ctx, cfg, cmp.Or(t.builtin.keyRoute, t.format.listRoute), listTimeout, &struct{}{})
	switch refusal, _ := errors.AsType[*model.Error](err); {
	case refusal == nil:
		return err
	case refusal.Fault == model.Denied:
		return fmt.Errorf("%s refuses the key: %w", t.provider, err)
	case refusal.Status == http.StatusNotFound:
		return fmt.Errorf("%s has no list of models, so its base URL may be wrong: %w", t.provider, err)
	}
	return fmt.Errorf("%s: %w", t.provider, err)
}

// get decodes the JSON at route, below cfg's base URL, into v.
func (t target) get(ctx context.Context, cfg model.Config, route string, timeout time.Duration, v any) error {
	dialect := wire.Dialect{KeyHeader: t.format.keyHeader}
	if t.format.version != "" {
		dialect.Headers = map[string]string{"Anthropic-Version": t.format.version}
	}
	return wire.NewClient(cfg, dialect).Get(ctx, route, timeout, v)
}
