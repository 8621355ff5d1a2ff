package oauth

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"
)

const requestTimeout = 30 * time.Second

// A challenge is what a server said when it turned a request away.
type challenge struct {
	Metadata string `json:"metadata,omitempty"`
	Scope    string `json:"scope,omitempty"`
	// StepUp says that the token was good, but lacked Scope.
	StepUp bool `json:"step_up,omitempty"`
}

// challengeOf reports false for a response that no token would change.
func challengeOf(resp *http.Response) (c challenge, ok bool) {
	offered, _ := oauthex.ParseWWWAuthenticate(resp.Header.Values("WWW-Authenticate"))
	for _, o := range offered {
		if o.Scheme == "bearer" {
			c = challenge{Metadata: o.Params["resource_metadata"], Scope: o.Params["scope"]}
			c.StepUp = resp.StatusCode == http.StatusForbidden && o.Params["error"] == "insufficient_scope"
		}
	}
	return c, c.StepUp || resp.StatusCode == http.StatusUnauthorized
}

// An authority is the authorization server of a resource.
type authority struct {
	*oauthex.AuthServerMeta
	source   string // of that metadata, if it has any
	resource string
	scopes   []string // that the resource suggests
}

// web follows no redirect of a request that carries a credential.
func web() *http.Client {
	return &http.Client{Timeout: requestTimeout, CheckRedirect: func(_ *http.Request, via []*http.Request) error {
		if via[0].Method != http.MethodGet || len(via) > 5 {
			return http.ErrUseLastResponse
		}
		return nil
	}}
}

func withWeb(ctx context.Context) context.Context {
	return context.WithValue(ctx, oauth2.HTTPClient, web())
}

// discover follows RFC 9728 to the issuer, and RFC 8414 or OpenID Connect to its endpoints.
func (a Account) discover(ctx context.Context, c challenge) (authority, error) {
	endpoint, err := url.Parse(a.URL)
	if err != nil {
		return authority{}, err
	}
	if !isPrivate(endpoint) {
		return authority{}, errors.New("a token is sent only over https, or to this machine")
	}
	origin, path := endpoint.Scheme+"://"+endpoint.Host, endpoint.EscapedPath()
	const wellKnown = "/.well-known/oauth-protected-resource"
	found, issuer := authority{resource: origin + path}, ""
	for _, source := range []string{c.Metadata, origin + wellKnown + strings.TrimSuffix(path, "/"), origin + wellKnown} {
		var meta oauthex.ProtectedResourceMetadata
		if getJSON(ctx, source, &meta) != nil || len(meta.AuthorizationServers) == 0 {
			continue
		}
		// Or else one server could have a token made for another, and be sent it.
		if within := strings.TrimSuffix(meta.Resource, "/"); meta.Resource != a.URL && (len(within) < len(origin) || !strings.HasPrefix(origin+path+"/", within+"/")) {
			return authority{}, fmt.Errorf("its metadata is that of another server, %.200s", meta.Resource)
		}
		found.resource, found.scopes, issuer = meta.Resource, meta.ScopesSupported, meta.AuthorizationServers[0]
		break
	}
	sources := metadataURLs(cmp.Or(issuer, origin))
	// Before protocol 2025-06-18, an origin's own metadata could name any issuer within it.
	var own oauthex.AuthServerMeta
	if issuer == "" && getJSON(ctx, sources[0], &own) == nil && strings.HasPrefix(own.Issuer, origin+"/") {
		issuer = own.Issuer
	}
	for _, found.source = range sources {
		if found.AuthServerMeta, err = oauthex.GetAuthServerMeta(ctx, found.source, cmp.Or(issuer, origin), web()); found.AuthServerMeta != nil || err != nil {
			return found, err
		}
	}
	if issuer != "" {
		return authority{}, fmt.Errorf("its authorization server, %.200s, publishes no metadata", issuer)
	}
	// The protocol of 2025-03-26 has fixed paths.
	found.source, found.AuthServerMeta = "", &oauthex.AuthServerMeta{
		Issuer: origin, AuthorizationEndpoint: origin + "/authorize", TokenEndpoint: origin + "/token",
		RegistrationEndpoint: origin + "/register", CodeChallengeMethodsSupported: []string{"S256"},
	}
	return found, nil
}

func metadataURLs(issuer string) []string {
	u, err := url.Parse(issuer)
	if err != nil {
		return nil
	}
	origin, path := u.Scheme+"://"+u.Host, strings.TrimSuffix(u.EscapedPath(), "/")
	return slices.Compact([]string{
		origin + "/.well-known/oauth-authorization-server" + path,
		origin + "/.well-known/openid-configuration" + path,
		origin + path + "/.well-known/openid-configuration",
	})
}

// isPrivate reports whether nobody on the way can read what is sent to u.
func isPrivate(u *url.URL) bool {
	address, _ := netip.ParseAddr(u.Hostname())
	return u.Scheme == "https" || u.Scheme == "http" && (u.Hostname() == "localhost" || address.IsLoopback())
}

func getJSON[T any](ctx context.Context, source string, into *T) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, source, nil)
	if err != nil || !isPrivate(req.URL) {
		return cmp.Or(err, errors.New("metadata comes only over https"))
	}
	resp, err := web().Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return errors.New(resp.Status)
	}
	return json.NewDecoder(io.LimitReader(resp.Body, 1<<20)).Decode(into)
}

// scopesFor adds what the server now demands to what was granted, so that one login does not undo another.
func (a Account) scopesFor(at authority, r record) []string {
	scopes := slices.Concat(a.Client.Scopes, strings.Fields(r.Challenge.Scope))
	if a.Client.Scopes != nil && !r.Challenge.StepUp {
		scopes = slices.Clone(a.Client.Scopes)
	} else if len(scopes) == 0 {
		scopes = slices.Clone(at.scopes)
	}
	if r.Grant != nil {
		scopes = append(scopes, r.Grant.Scopes...)
	}
	if len(scopes) > 0 && !a.Client.Machine && slices.Contains(at.ScopesSupported, "offline_access") {
		scopes = append(scopes, "offline_access")
	}
	return slices.Compact(slices.Sorted(slices.Values(scopes)))
}

// enrol returns a grant that lacks only its token, for the configured client or one that it registers.
func (a Account) enrol(ctx context.Context, at authority, r record, wanted oauthex.ClientRegistrationMetadata) (*grant, error) {
	if last := r.Grant; last != nil && a.Client.Secret != "" && last.ClientID == a.Client.ID && last.Issuer != at.Issuer {
		return nil, fmt.Errorf("oauth.client_secret was used with %s, but the server now names %.200s; if that is right, run: pawl mcp logout %s", last.Issuer, at.Issuer, a.Name)
	}
	g := &grant{
		Scopes: a.scopesFor(at, r), Resource: at.resource, Issuer: at.Issuer, TokenURL: at.TokenEndpoint, ClientID: a.Client.ID, ClientSecret: a.Client.Secret,
	}
	method := "client_secret_basic"
	for _, better := range []string{"client_secret_post", "client_secret_basic", "none"} {
		if slices.Contains(at.TokenEndpointAuthMethodsSupported, better) && (better != "none" || g.ClientSecret == "") {
			method = better
		}
	}
	if g.ClientID == "" {
		if at.RegistrationEndpoint == "" {
			return nil, errors.New("its authorization server does not register clients: register one there, and set oauth.client_id")
		}
		wanted.ClientName, wanted.ApplicationType, wanted.Scope = "Pawl", "native", strings.Join(g.Scopes, " ")
		if wanted.TokenEndpointAuthMethod = method; at.TokenEndpointAuthMethodsSupported == nil {
			wanted.TokenEndpointAuthMethod = "none"
		}
		registered, err := oauthex.RegisterClient(ctx, at.RegistrationEndpoint, &wanted, web())
		if err != nil {
			return nil, fmt.Errorf("registering a client (or set oauth.client_id): %.300s", err.Error())
		}
		g.ClientID, g.ClientSecret, method = registered.ClientID, registered.ClientSecret, cmp.Or(registered.TokenEndpointAuthMethod, method)
	}
	if g.Style = oauth2.AuthStyleInParams; method == "client_secret_basic" && g.ClientSecret != "" {
		g.Style = oauth2.AuthStyleInHeader
	}
	return g, nil
}
