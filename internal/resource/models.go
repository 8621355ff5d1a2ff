package resource

import (
	"time"

	"github.com/pawl-runtime/pawl/internal/oauth"
	"github.com/pawl-runtime/pawl/internal/provider"
)

// A ProviderStatus says whether a provider can be used.
type ProviderStatus struct {
	ID         string              `json:"id"`
	API        string              `json:"api"`
	Builtin    bool                `json:"builtin"`
	Kind       provider.Kind       `json:"kind" enum:"hosted,local,company,own"`
	Suggested  string              `json:"suggested_model,omitempty" doc:"The model of a hosted provider that is picked when none is set."`
	Status     provider.Readiness  `json:"status" enum:"ready,needs_key,needs_login,untested" doc:"Told from the settings, without a request."`
	Credential provider.Credential `json:"credential" enum:"none,stored,env,command,oauth,account"`
	BaseURL    string              `json:"base_url,omitempty" doc:"For administrators."`
	Variable   string              `json:"variable,omitempty" doc:"The variable that holds the key; for administrators."`
}

// ModelSettings are the defaults of config.toml.
type ModelSettings struct {
	Model    string   `json:"model,omitempty" maxLength:"640" doc:"provider/model. Without one, the first provider that is ready gives its default."`
	Fallback []string `json:"fallback,omitempty" maxItems:"16"`
	Effort   string   `json:"effort,omitempty" maxLength:"16" doc:"none, minimal, low, medium, high, xhigh or max."`
}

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

// A Connection is a [providers.NAME] table, without its secrets.
type Connection struct {
	ID string `json:"id"`
	ConnectionSettings
	Status     provider.Readiness  `json:"status" enum:"ready,needs_key,needs_login,untested"`
	Credential provider.Credential `json:"credential" enum:"none,stored,env,command,oauth,account"`
	Variable   string              `json:"variable,omitempty"`
	OAuth      *DeviceClient       `json:"oauth,omitempty"`
}

// A DeviceClient signs in to a provider by the OAuth device flow.
type DeviceClient struct {
	Issuer       string   `json:"issuer,omitempty" maxLength:"2048"`
	DeviceURL    string   `json:"device_url,omitempty" maxLength:"2048"`
	TokenURL     string   `json:"token_url,omitempty" maxLength:"2048"`
	ClientID     string   `json:"client_id" maxLength:"512"`
	ClientSecret string   `json:"client_secret,omitempty" maxLength:"4096" writeOnly:"true"`
	Scopes       []string `json:"scopes,omitempty" maxItems:"64"`
}

// A ProviderLogin is how far such a sign-in has come.
type ProviderLogin struct {
	Status   oauth.Stage `json:"status" enum:"signed_out,pending,signed_in,denied,expired"`
	UserCode string      `json:"user_code,omitempty" doc:"What the person enters at verification_uri."`
	Page     string      `json:"verification_uri,omitempty"`
	FullPage string      `json:"verification_uri_complete,omitempty"`
	Expires  time.Time   `json:"expires,omitzero"`
	Interval int         `json:"poll_in,omitempty" doc:"Seconds until a poll can bring news."`
	Detail   string      `json:"detail,omitempty"`
}
