package provider

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/model"
)

// An Offer is a model that can be chosen. A zero field is unknown.
type Offer struct {
	Name, BaseURL string
	Window        int
	Price         *model.Price
}

// A Vendor is a hosted provider that needs only a key.
type Vendor struct{ Name, KeyVariable string }

// Vendors returns them in the order in which [Set.Default] tries them.
func (s Set) Vendors() (vendors []Vendor) {
	for _, b := range builtins() {
		if b.cloud == nil && !b.local {
			vendors = append(vendors, Vendor{b.name, cmp.Or(s.Entries[b.name].APIKeyEnv, b.keyVars[0])})
		}
	}
	return vendors
}

// Sources returns the providers that may have models to offer: the vendors that have
// a key, those with an entry, and the local servers. It makes no request.
func (s Set) Sources() []string {
	var keyed, local []string
	for _, b := range builtins() {
		if b.local {
			local = append(local, b.name)
		} else if b.cloud == nil && s.hasKey(b) {
			keyed = append(keyed, b.name)
		}
	}
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(s.Entries)), local) {
		if !slices.Contains(keyed, name) {
			keyed = append(keyed, name)
		}
	}
	return keyed
}

func (s Set) hasKey(b builtin) bool {
	e := s.Entries[b.name]
	return e.APIKeyStored || e.OAuth != nil || e.APIKeyCommand != "" || e.APIKeyEnv != "" && s.getenv(e.APIKeyEnv) != "" || e.APIKeyEnv == "" && s.usualKey(b) != ""
}

// Offers returns a provider's models, its default first: from the catalog if that knows
// the provider, and else from its server. With no provider it asks the server at baseURL.
// A local server that nobody named has none, and no error, unless it refuses the key.
func (s Set) Offers(ctx context.Context, provider, baseURL string) ([]Offer, error) {
	t, err := s.target(cmp.Or(provider, custom), "", baseURL)
	if err != nil {
		return nil, err
	}
	var offers []Offer
	// Azure's models go by the names of their deployments, and a catalog that lacks the default is out of date.
	if t.hosted() && provider != "azure" && t.builtin.model == "" {
		for _, m := range modelsOf(provider, "") {
			offers = append(offers, Offer{Name: m.ID, Window: m.Window, Price: priceOf(m)})
		}
	}
	if len(offers) == 0 && t.builtin.cloud == nil {
		_, named := s.Entries[provider]
		guess, timeout := t.builtin.local && !named, listTimeout
		if guess {
			timeout = 4 * probeTimeout // nothing waits for it here
		}
		ids, err := s.served(ctx, t, timeout)
		if err != nil && (!guess || Denied(err)) {
			return nil, err
		}
		for _, id := range ids {
			offers = append(offers, Offer{Name: id})
		}
	}
	first := t.builtin.defaultModel()
	if i := slices.IndexFunc(offers, func(o Offer) bool { return o.Name == first }); i > 0 {
		offers = slices.Concat(offers[i:i+1], offers[:i], offers[i+1:])
	}
	for i, o := range offers {
		offers[i] = Offer{t.provider + "/" + o.Name, baseURL, cmp.Or(t.entry.ContextWindow, o.Window), cmp.Or(t.entry.Price.complete(), o.Price)}
	}
	return offers, nil
}

// Try asks a model for one word, which costs a few tokens and, unlike [Set.Check], proves that it exists.
func (s Set) Try(ctx context.Context, name, baseURL string) error {
	opened, err := s.Open(ctx, name, baseURL)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	answered := false
	_, err = opened.Model.Generate(ctx, &model.Request{
		Messages: []*model.Message{{Role: model.User, Parts: []event.Part{{Text: "Reply with the word ok."}}}},
	}, func(model.Delta) { answered = true; stop() })
	if answered {
		return nil
	}
	return err
}

// Denied reports whether an error is a provider's refusal of the key.
func Denied(err error) bool {
	refusal, ok := errors.AsType[*model.Error](err)
	return ok && refusal.Fault == model.Denied
}

// WithKey returns the set in which a provider has a key that is kept nowhere yet.
// With a baseURL, the provider is a new one.
func (s Set) WithKey(provider, baseURL, key string) Set {
	const variable = "PAWL_KEY_ON_TRIAL"
	entries := map[string]Entry{}
	maps.Copy(entries, s.Entries)
	e := entries[provider]
	e.BaseURL, e.APIKeyEnv, e.APIKeyCommand = cmp.Or(baseURL, e.BaseURL), variable, ""
	e.APIKeyStored, e.OAuth = false, nil
	entries[provider] = e
	return Set{Entries: entries, Keyring: s.Keyring, Getenv: func(name string) string {
		if name == variable {
			return key
		}
		return s.getenv(name)
	}}
}

// IsBuiltin reports whether a name has a meaning without an entry.
func IsBuiltin(name string) bool {
	_, ok := builtinNamed(name)
	return ok || name == custom || name == "local"
}
