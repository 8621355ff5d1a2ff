package api

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/oauth"
	"github.com/pawl-runtime/pawl/internal/provider"
	"github.com/pawl-runtime/pawl/internal/resource"
)

type connectionChange struct {
	resource.ConnectionSettings
	Credential *connectionKey `json:"credential,omitempty" doc:"Without it the old one stays; {} is none."`
	Carry      bool           `json:"carry,omitempty" doc:"Lets the old key and headers go to a new address. For a signed-in administrator."`
}

// A connectionKey has at most one field.
type connectionKey struct {
	APIKey  string                 `json:"api_key,omitempty" maxLength:"8192" doc:"Stored encrypted, for this address alone."`
	Env     string                 `json:"api_key_env,omitempty" maxLength:"128" doc:"For a signed-in administrator."`
	Command string                 `json:"api_key_command,omitempty" maxLength:"4096" doc:"For a signed-in administrator."`
	OAuth   *resource.DeviceClient `json:"oauth,omitempty"`
}

func connectionOf(providers provider.Set, name string) resource.Connection {
	e := providers.Entries[name]
	st, err := providers.Status(name)
	if err != nil { // its address is the environment's, and is no URL
		st.Readiness, st.Credential = provider.Untested, provider.NoKey
	}
	c := resource.Connection{ID: name, Status: st.Readiness, Credential: st.Credential, Variable: st.Variable, ConnectionSettings: resource.ConnectionSettings{
		API: e.API, BaseURL: provider.Shown(e.BaseURL), ContextWindow: e.ContextWindow, MaxOutput: e.MaxOutput, Tools: e.Tools, Vision: e.Vision,
		Headers: withoutValues(e.Headers), Extra: e.Extra, Proxy: provider.Shown(e.Proxy), IdleTimeout: e.IdleTimeout, Price: e.Price,
		Resource: e.Resource, Region: e.Region, Profile: e.Profile, Project: e.Project,
	}}
	if e.OAuth != nil {
		c.OAuth = new(resource.DeviceClient(*e.OAuth))
		c.OAuth.ClientSecret = ""
	}
	return c
}

func withoutValues(table map[string]string) map[string]string {
	names := map[string]string{}
	for name := range table {
		names[name] = ""
	}
	return names
}

func (c connectionChange) by(caller access.Caller) app.Connection {
	put := app.Connection{KeepCredential: c.Credential == nil, Carry: c.Carry, ByPerson: caller.MayLoosen(), Entry: provider.Entry{
		API: c.API, BaseURL: c.BaseURL, ContextWindow: c.ContextWindow, MaxOutput: c.MaxOutput, Tools: c.Tools, Vision: c.Vision,
		Headers: c.Headers, Extra: c.Extra, Proxy: c.Proxy, IdleTimeout: c.IdleTimeout, Price: c.Price,
		Resource: c.Resource, Region: c.Region, Profile: c.Profile, Project: c.Project,
	}}
	if k := c.Credential; k != nil {
		put.Key, put.Entry.APIKeyEnv, put.Entry.APIKeyCommand, put.Entry.OAuth = k.APIKey, k.Env, k.Command, (*provider.OAuth)(k.OAuth)
	}
	return put
}

func (a *API) connectionRoutes() {
	home := a.hub.App

	route(a, op{admins(), "GET /v1/connections", "listConnections", "List the [providers] entries of the server's config.toml"}, http.StatusOK,
		func(context.Context, *none) (resource.Page[resource.Connection], error) {
			providers, err := home.UserProviders()
			var items []resource.Connection
			for _, name := range slices.Sorted(maps.Keys(providers.Entries)) {
				items = append(items, connectionOf(providers, name))
			}
			return whole(items, err)
		})

	get := func(ctx context.Context, _ *none) (resource.Connection, error) {
		providers, err := home.UserProviders()
		name := param(ctx, "name")
		if _, ok := providers.Entries[name]; !ok && err == nil {
			err = resource.NotFound("connection", name)
		}
		return connectionOf(providers, name), err
	}
	route(a, op{admins(), "GET /v1/connections/{name}", "getConnection", "Get a connection, without its secrets"}, http.StatusOK, get)

	route(a, op{admins(), "PUT /v1/connections/{name}", "putConnection", "Add or replace a connection"}, http.StatusOK,
		func(ctx context.Context, in *with[connectionChange]) (resource.Connection, error) {
			if err := home.PutConnection(param(ctx, "name"), in.Body.by(access.From(ctx))); errors.Is(err, app.ErrNeedsPerson) {
				return resource.Connection{}, resource.Forbiddenf("%v", err)
			} else if err != nil {
				return resource.Connection{}, err
			}
			return get(ctx, nil)
		})

	action(a, op{admins(), "DELETE /v1/connections/{name}", "deleteConnection", "Delete a connection, with its key and its login"},
		func(ctx context.Context, _ *none) error { return home.DeleteConnection(param(ctx, "name")) })
}

func (a *API) providerLoginRoutes() {
	step := func(take func(oauth.Device, context.Context) (oauth.Progress, error)) func(context.Context, *none) (resource.ProviderLogin, error) {
		return func(ctx context.Context, _ *none) (resource.ProviderLogin, error) {
			providers, err := a.hub.App.UserProviders()
			if err != nil {
				return resource.ProviderLogin{}, err
			}
			login, err := providers.Login(param(ctx, "name"))
			if err != nil {
				return resource.ProviderLogin{}, providerProblem(err)
			}
			p, err := take(login, ctx)
			if err != nil {
				return resource.ProviderLogin{}, resource.Problemf(http.StatusFailedDependency, "provider_login", "%v", err)
			}
			out := resource.ProviderLogin{Status: p.Stage, UserCode: p.Code, Page: p.Page, FullPage: p.FullPage, Expires: p.Expires.UTC(), Detail: p.Problem}
			if p.Stage == oauth.Waiting {
				out.Interval = int(max(time.Until(p.Next), 0)/time.Second) + 1
			}
			return out, nil
		}
	}
	route(a, op{admins(), "POST /v1/connections/{name}/login", "startProviderLogin", "Start to sign in by the OAuth device flow"}, http.StatusOK, step(oauth.Device.Start))
	route(a, op{admins(), "GET /v1/connections/{name}/login", "pollProviderLogin", "Poll a sign-in, which completes it once the person has agreed"}, http.StatusOK, step(oauth.Device.Poll))
	action(a, op{admins(), "DELETE /v1/connections/{name}/login", "endProviderLogin", "Sign out, or give up a sign-in"},
		func(ctx context.Context, _ *none) error {
			_, err := step(func(d oauth.Device, _ context.Context) (oauth.Progress, error) {
				return oauth.Progress{}, d.Account.Logout()
			})(ctx, nil)
			return err
		})
}
