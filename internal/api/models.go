package api

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/provider"
	"github.com/pawl-runtime/pawl/internal/resource"
)

type catalogQuery struct {
	Paging
	Provider string `query:"provider" maxLength:"128"`
	Text     string `query:"q" maxLength:"256" doc:"Words that the id must all hold, in any letter case."`
	Ready    bool   `query:"ready" doc:"Only the models of providers that are ready."`
}

type modelTrial struct {
	Model string `json:"model,omitempty" maxLength:"512" doc:"A model's own name, to ask it for one word. Without it the test lists models, which is free."`
}

type trialResult struct {
	OK      bool           `json:"ok"`
	Latency int64          `json:"latency_ms" doc:"Until the list of models, the reply's first fragment, or the failure."`
	Cause   provider.Cause `json:"cause,omitempty" enum:"settings,unreachable,denied,not_found,quota,throttled,server,protocol"`
	Detail  string         `json:"detail,omitempty"`
}

// Endpoint is a model server that need not have a connection. It gets the given key, and none of the server's.
type Endpoint struct {
	BaseURL string `json:"base_url" maxLength:"2048"`
	APIKey  string `json:"api_key,omitempty" maxLength:"8192" writeOnly:"true"`
}

type knownEndpoint struct {
	Endpoint
	API string `json:"api,omitempty" enum:"chat,responses,anthropic,gemini"`
}

type endpointTrial struct {
	Endpoint
	API   string `json:"api,omitempty" enum:"chat,responses,anthropic,gemini"`
	Model string `json:"model,omitempty" maxLength:"512"`
}

type detectedProtocol struct {
	API     string `json:"api"`
	BaseURL string `json:"base_url" doc:"What a connection needs for that api."`
}

func (a *API) modelRoutes() {
	home := a.hub.App

	route(a, op{users(), "GET /v1/models", "listCatalog", "List the catalog's models, with windows, abilities and prices"}, http.StatusOK, a.catalog)

	route(a, op{users(), "GET /v1/providers", "listProviders", "List the providers, and which are ready"}, http.StatusOK,
		func(ctx context.Context, _ *none) (resource.Page[resource.ProviderStatus], error) {
			providers, err := home.UserProviders()
			var items []resource.ProviderStatus
			for _, st := range providers.Statuses() {
				item := resource.ProviderStatus{ID: st.Name, API: st.API, Builtin: st.Builtin, Status: st.Readiness, Credential: st.Credential}
				item.Kind, item.Suggested = provider.KindOf(st.Name)
				if access.From(ctx).Admin {
					item.BaseURL, item.Variable = provider.Shown(st.Address), st.Variable
				}
				items = append(items, item)
			}
			return whole(items, err)
		})

	route(a, op{users(), "GET /v1/providers/{name}/models", "listProviderModels", "Ask a provider's server for its models"}, http.StatusOK,
		func(ctx context.Context, _ *none) (resource.Page[provider.Card], error) {
			providers, err := home.UserProviders()
			if err != nil {
				return resource.Page[provider.Card]{}, err
			}
			cards, err := providers.Served(ctx, param(ctx, "name"))
			err = providerProblem(err)
			if p, failed := errors.AsType[*resource.Problem](err); failed && !access.From(ctx).Admin {
				p.Detail = "the provider gave no list of models: an administrator can test it, and see why" // which may name its address
			}
			return whole(cards, err)
		})

	route(a, op{admins(), "POST /v1/providers/{name}/test", "testProvider", "Test a provider, or one of its models"}, http.StatusOK,
		func(ctx context.Context, in *maybe[modelTrial]) (trialResult, error) {
			providers, err := home.UserProviders()
			if err != nil {
				return trialResult{}, err
			}
			return tryProvider(ctx, providers, param(ctx, "name"), in.body().Model)
		})

	defaults := func(context.Context, *none) (resource.ModelSettings, error) {
		c, err := home.UserConfig()
		return resource.ModelSettings{Model: c.Model, Fallback: c.Fallback, Effort: c.Effort}, err
	}
	route(a, op{users(), "GET /v1/settings/models", "getModelSettings", "Get the default model, its fallbacks and the effort"}, http.StatusOK, defaults)

	route(a, op{admins(), "PUT /v1/settings/models", "setModelSettings", "Set the default model, its fallbacks and the effort"}, http.StatusOK,
		func(ctx context.Context, in *with[resource.ModelSettings]) (resource.ModelSettings, error) {
			if err := home.SetModels(in.Body.Model, in.Body.Fallback, in.Body.Effort); err != nil {
				return resource.ModelSettings{}, err
			}
			return defaults(ctx, nil)
		})

	a.endpointRoutes()
	a.connectionRoutes()
	a.providerLoginRoutes()
}

func (a *API) catalog(_ context.Context, in *catalogQuery) (resource.Page[provider.Card], error) {
	providers, err := a.hub.App.UserProviders()
	if err != nil {
		return resource.Page[provider.Card]{}, err
	}
	words, ready := strings.Fields(strings.ToLower(in.Text)), map[string]bool{}
	for _, st := range providers.Statuses() {
		ready[st.Name] = st.Readiness == provider.Ready
	}
	return pageOf(slices.DeleteFunc(providers.Catalog(in.Provider), func(c provider.Card) bool {
		return in.Ready && !ready[c.Provider] || slices.ContainsFunc(words, func(w string) bool { return !strings.Contains(strings.ToLower(c.ID), w) })
	}), in.Paging)
}

func (a *API) endpointRoutes() {
	route(a, op{admins(), "POST /v1/endpoints/detect", "detectEndpoint", "Find which protocols a server speaks, the likeliest first; costs no tokens"}, http.StatusOK,
		func(ctx context.Context, in *with[Endpoint]) (resource.Page[detectedProtocol], error) {
			found, err := provider.Detect(ctx, in.Body.BaseURL, in.Body.APIKey)
			var items []detectedProtocol
			for _, p := range found {
				items = append(items, detectedProtocol(p))
			}
			return whole(items, providerProblem(err))
		})

	route(a, op{admins(), "POST /v1/endpoints/models", "listEndpointModels", "Ask a server that has no connection for its models"}, http.StatusOK,
		func(ctx context.Context, in *with[knownEndpoint]) (resource.Page[provider.Card], error) {
			var cards []provider.Card
			providers, err := provider.At(in.Body.API, in.Body.BaseURL, in.Body.APIKey)
			if err == nil {
				cards, err = providers.Served(ctx, provider.Endpoint)
			}
			return whole(cards, providerProblem(err))
		})

	route(a, op{admins(), "POST /v1/endpoints/test", "testEndpoint", "Test a server that has no connection, or one of its models"}, http.StatusOK,
		func(ctx context.Context, in *with[endpointTrial]) (trialResult, error) {
			providers, err := provider.At(in.Body.API, in.Body.BaseURL, in.Body.APIKey)
			if err != nil {
				return trialResult{}, providerProblem(err)
			}
			return tryProvider(ctx, providers, provider.Endpoint, in.Body.Model)
		})
}

// tryProvider takes a failure for a result: that is what the caller asked about.
func tryProvider(ctx context.Context, providers provider.Set, name, model string) (trialResult, error) {
	took, err := providers.Test(ctx, name, model)
	if err == nil || errors.Is(err, provider.ErrUnknown) {
		return trialResult{OK: true, Latency: took.Milliseconds()}, providerProblem(err)
	}
	return trialResult{Latency: took.Milliseconds(), Cause: provider.CauseOf(err), Detail: err.Error()}, nil
}

// providerProblem keeps another server's failure from passing for this one's.
func providerProblem(err error) error {
	switch cause := provider.CauseOf(err); {
	case err == nil:
		return nil
	case errors.Is(err, provider.ErrUnknown):
		return resource.Problemf(http.StatusNotFound, "not_found", "%v", err)
	case cause == provider.BadSettings:
		return resource.Invalidf("%v", err)
	default:
		return resource.Problemf(http.StatusFailedDependency, "provider_"+string(cause), "%v", err)
	}
}
