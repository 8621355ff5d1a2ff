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

// ConnectionSettings are the keys of a [providers.NAME] table, but for where its key comes from.
type ConnectionSettings struct {
	API           string            `json:"api,omitempty" enum:"chat,responses,anthropic,gemini"`
	BaseURL       string            `json:"base_url,omitempty" maxLength:"2048" doc:"Its user and its query are shown as hidden. Sent back so, they stay."`
	ContextWindow int               `json:"context_window,omitempty" minimum:"0" maximum:"1000000000"`
	MaxOutput     int               `json:"max_output,omitempty" minimum:"0" maximum:"1000000000"`
	Tools         *bool             `json:"tools,omitempty"`
	Vision        *bool             `json:"vision,omitempty"`
	Headers       map[string]string `json:"headers,omitempty" maxProperties:"64" doc:"Values are shown empty, and one that is sent empty stays. Without this field all stay."`
	Extra         map[string]any    `json:"extra_body,omitempty" maxProperties:"64" doc:"The string \"null\" removes a field from requests."`
	Proxy         string            `json:"proxy,omitempty" maxLength:"2048"`
	IdleTimeout   string            `json:"idle_timeout,omitempty" maxLength:"32"`
	Price         *provider.Price   `json:"price,omitempty"`
	Resource      string            `json:"resource,omitempty" maxLength:"128"`
	Region        string            `json:"region,omitempty" maxLength:"128"`
	Profile       string            `json:"profile,omitempty" maxLength:"128"`
	Project       string            `json:"project,omitempty" maxLength:"128"`
}

type connection struct {
	ID string `json:"id"`
	ConnectionSettings
	Status     provider.Readiness  `json:"status" enum:"ready,needs_key,needs_login,untested"`
	Credential provider.Credential `json:"credential" enum:"none,stored,env,command,oauth,account"`
	Variable   string              `json:"variable,omitempty"`
	OAuth      *deviceClient       `json:"oauth,omitempty"`
}

type connectionChange struct {
	ConnectionSettings
	Credential *connectionKey `json:"credential,omitempty" doc:"Without it the old one stays; {} is none."`
	Carry      bool           `json:"carry,omitempty" doc:"Lets the old key and headers go to a new address. For a signed-in administrator."`
}

// A connectionKey has at most one field.
type connectionKey struct {
	APIKey  string        `json:"api_key,omitempty" maxLength:"8192" doc:"Stored encrypted, for this address alone."`
	Env     string        `json:"api_key_env,omitempty" maxLength:"128" doc:"For a signed-in administrator."`
	Command string        `json:"api_key_command,omitempty" maxLength:"4096" doc:"For a signed-in administrator."`
	OAuth   *deviceClient `json:"oauth,omitempty"`
}

type deviceClient struct {
	Issuer       string   `json:"issuer,omitempty" maxLength:"2048"`
	DeviceURL    string   `json:"device_url,omitempty" maxLength:"2048"`
	TokenURL     string   `json:"token_url,omitempty" maxLength:"2048"`
	ClientID     string   `json:"client_id" maxLength:"512"`
	ClientSecret string   `json:"client_secret,omitempty" maxLength:"4096" writeOnly:"true"`
	Scopes       []string `json:"scopes,omitempty" maxItems:"64"`
}

func connectionOf(providers provider.Set, name string) connection {
	e := providers.Entries[name]
	st, err := providers.Status(name)
	if err != nil { // its address is the environment's, and is no URL
		st.Readiness, st.Credential = provider.Untested, provider.NoKey
	}
	c := connection{ID: name, Status: st.Readiness, Credential: st.Credential, Variable: st.Variable, ConnectionSettings: ConnectionSettings{
		API: e.API, BaseURL: provider.Shown(e.BaseURL), ContextWindow: e.ContextWindow, MaxOutput: e.MaxOutput, Tools: e.Tools, Vision: e.Vision,
		Headers: withoutValues(e.Headers), Extra: e.Extra, Proxy: provider.Shown(e.Proxy), IdleTimeout: e.IdleTimeout, Price: e.Price,
		Resource: e.Resource, Region: e.Region, Profile: e.Profile, Project: e.Project,
	}}
	if e.OAuth != nil {
		c.OAuth = new(deviceClient(*e.OAuth))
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
		func(context.Context, *none) (resource.Page[connection], error) {
			providers, err := home.UserProviders()
			var items []connection
			for _, name := range slices.Sorted(maps.Keys(providers.Entries)) {
				items = append(items, connectionOf(providers, name))
			}
			return whole(items, err)
		})

	get := func(ctx context.Context, _ *none) (connection, error) {
		providers, err := home.UserProviders()
		name := param(ctx, "name")
		if _, ok := providers.Entries[name]; !ok && err == nil {
			err = resource.NotFound("connection", name)
		}
		return connectionOf(providers, name), err
	}
	route(a, op{admins(), "GET /v1/connections/{name}", "getConnection", "Get a connection, without its secrets"}, http.StatusOK, get)

	route(a, op{admins(), "PUT /v1/connections/{name}", "putConnection", "Add or replace a connection"}, http.StatusOK,
		func(ctx context.Context, in *with[connectionChange]) (connection, error) {
			if err := home.PutConnection(param(ctx, "name"), in.Body.by(access.From(ctx))); errors.Is(err, app.ErrNeedsPerson) {
				return connection{}, resource.Forbiddenf("%v", err)
			} else if err != nil {
				return connection{}, err
			}
			return get(ctx, nil)
		})

	action(a, op{admins(), "DELETE /v1/connections/{name}", "deleteConnection", "Delete a connection, with its key and its login"},
		func(ctx context.Context, _ *none) error { return home.DeleteConnection(param(ctx, "name")) })
}

type providerLogin struct {
	Status   oauth.Stage `json:"status" enum:"signed_out,pending,signed_in,denied,expired"`
	UserCode string      `json:"user_code,omitempty" doc:"What the person enters at verification_uri."`
	Page     string      `json:"verification_uri,omitempty"`
	FullPage string      `json:"verification_uri_complete,omitempty"`
	Expires  time.Time   `json:"expires,omitzero"`
	Interval int         `json:"poll_in,omitempty" doc:"Seconds until a poll can bring news."`
	Detail   string      `json:"detail,omitempty"`
}

func (a *API) providerLoginRoutes() {
	step := func(take func(oauth.Device, context.Context) (oauth.Progress, error)) func(context.Context, *none) (providerLogin, error) {
		return func(ctx context.Context, _ *none) (providerLogin, error) {
			providers, err := a.hub.App.UserProviders()
			if err != nil {
				return providerLogin{}, err
			}
			login, err := providers.Login(param(ctx, "name"))
			if err != nil {
				return providerLogin{}, providerProblem(err)
			}
			p, err := take(login, ctx)
			if err != nil {
				return providerLogin{}, resource.Problemf(http.StatusFailedDependency, "provider_login", "%v", err)
			}
			out := providerLogin{Status: p.Stage, UserCode: p.Code, Page: p.Page, FullPage: p.FullPage, Expires: p.Expires.UTC(), Detail: p.Problem}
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
