package provider

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/pawl-runtime/pawl/internal/keyring"
	"github.com/pawl-runtime/pawl/internal/oauth"
	"github.com/pawl-runtime/pawl/internal/redact"
	"github.com/pawl-runtime/pawl/model"
)

// OAuth is the client with which a person signs in to a provider by the device flow.
type OAuth struct {
	Issuer       string   `toml:"issuer"`
	DeviceURL    string   `toml:"device_url"`
	TokenURL     string   `toml:"token_url"`
	ClientID     string   `toml:"client_id"`
	ClientSecret string   `toml:"client_secret"`
	Scopes       []string `toml:"scopes"`
}

func (o OAuth) device(k keyring.Keyring, provider, address string) oauth.Device {
	account := k.Account(provider, address, oauth.Client{ID: o.ClientID, Secret: o.ClientSecret, Scopes: o.Scopes})
	return oauth.Device{Account: account, Issuer: o.Issuer, DeviceURL: o.DeviceURL, TokenURL: o.TokenURL}
}

func (e Entry) validateOAuth(name string) error {
	if e.OAuth == nil {
		return nil
	}
	if b, _ := builtinNamed(name); b.cloud != nil && !e.isGateway(e.BaseURL) {
		return fmt.Errorf("%s signs in by its vendor's own means: give the entry another name, and a base_url", name)
	}
	return e.OAuth.device(keyring.Keyring{}, name, "").Check()
}

func (s Set) login(t target) oauth.Device {
	return t.entry.OAuth.device(s.Keyring, t.provider, t.address())
}

// Login returns the login of a provider whose entry names an OAuth client.
func (s Set) Login(provider string) (oauth.Device, error) {
	t, err := s.named(provider)
	if err != nil {
		return oauth.Device{}, err
	}
	if t.entry.OAuth == nil {
		return oauth.Device{}, fmt.Errorf("%s has no OAuth client to sign in with: give [providers.%[1]s] an oauth table", provider)
	}
	return s.login(t), nil
}

// Secrets returns the entries' stored keys and tokens, for redaction. It reads nothing for an entry that has none.
func (s Set) Secrets() (secrets []string) {
	for name, e := range s.Entries {
		if !e.APIKeyStored && e.OAuth == nil {
			continue
		}
		if t, err := s.named(name); err == nil && e.OAuth != nil {
			secrets = append(append(secrets, e.OAuth.ClientSecret), s.login(t).Account.Secrets()...)
		} else if key, _ := s.Keyring.Key(name, t.address()); key != "" {
			secrets = append(secrets, key)
		}
	}
	return secrets
}

// A bearer signs each request with the token of that moment, so a turn outlives
// its tokens, and a login or a logout in another process counts at once.
type bearer struct {
	next  http.RoundTripper
	login oauth.Device
}

func (b bearer) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.GetBody != nil {
		defer req.Body.Close() // each attempt reads a body of its own
	}
	for refused := ""; ; {
		token, err := b.login.Token(req.Context(), refused)
		if errors.Is(err, oauth.ErrLogin) {
			return nil, &model.Error{Fault: model.Denied, Message: fmt.Sprintf("nobody is signed in to %s at this address; run: pawl models login %[1]s", b.login.Account.Name)}
		} else if err != nil {
			return nil, &model.Error{Fault: model.Transient, Message: err.Error()}
		}
		signed := req.Clone(req.Context())
		signed.Header.Set("Authorization", "Bearer "+token)
		if req.GetBody != nil {
			if signed.Body, err = req.GetBody(); err != nil {
				return nil, err
			}
		}
		resp, err := b.next.RoundTrip(signed)
		if err != nil || resp.StatusCode != http.StatusUnauthorized || refused != "" {
			return resp, err
		}
		resp.Body.Close()
		refused = token
	}
}

// A discreet model keeps out of its errors a token that is newer than the turn, and so not among the turn's secrets.
type discreet struct {
	model.Model
	login oauth.Device
}

func (d discreet) Generate(ctx context.Context, req *model.Request, emit func(model.Delta)) (model.Reply, error) {
	reply, err := d.Model.Generate(ctx, req, emit)
	if failure, ok := errors.AsType[*model.Error](err); ok {
		failure.Message = redact.String(failure.Message, d.login.Account.Secrets())
	}
	return reply, err
}
