package oauth

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"
)

const loginTimeout = 15 * time.Minute

// A Visit sends a person to a page. In the device flow they enter a code there.
type Visit func(page, code string)

// Login gets tokens and keeps them: through a browser on this machine, or with
// device through any browser. It asks for the scopes that the server last demanded.
func (a Account) Login(ctx context.Context, device bool, visit Visit) error {
	ctx, cancel := context.WithTimeout(withWeb(ctx), loginTimeout)
	defer cancel()
	r, err := a.read()
	if err != nil {
		return err
	}
	at, err := a.discover(ctx, r.Challenge)
	if err != nil {
		return err
	}
	var g *grant
	switch {
	case a.Client.Machine:
		g, err = a.asMachine(ctx, at, r)
	case device || at.AuthorizationEndpoint == "":
		g, err = a.byDevice(ctx, at, r, visit)
	default:
		g, err = a.byBrowser(ctx, at, r, visit)
	}
	if err != nil {
		return explain(err)
	}
	return a.update(func(r *record) error { r.Grant = g; return nil })
}

func (g *grant) config() *oauth2.Config {
	return &oauth2.Config{
		ClientID: g.ClientID, ClientSecret: g.ClientSecret, Scopes: g.Scopes, Endpoint: oauth2.Endpoint{TokenURL: g.TokenURL, AuthStyle: g.Style},
	}
}

func (a Account) asMachine(ctx context.Context, at authority, r record) (*grant, error) {
	g, err := a.enrol(ctx, at, r, oauthex.ClientRegistrationMetadata{GrantTypes: []string{"client_credentials"}})
	if err == nil {
		g.Token, err = g.fetch(ctx, g.Scopes, url.Values{})
	}
	return g, err
}

// askDevice begins the device flow. If there is none, the error says what to do otherwise.
func (a Account) askDevice(ctx context.Context, at authority, r record, otherwise string) (*grant, *oauth2.DeviceAuthResponse, error) {
	var meta struct {
		Endpoint string `json:"device_authorization_endpoint"`
	}
	_ = getJSON(ctx, at.source, &meta)
	if endpoint, err := url.Parse(meta.Endpoint); err != nil || !isPrivate(endpoint) {
		return nil, nil, errors.New("its authorization server has no device flow: " + otherwise)
	}
	g, err := a.enrol(ctx, at, r, oauthex.ClientRegistrationMetadata{
		GrantTypes: []string{deviceGrant, "refresh_token"}, RedirectURIs: []string{},
	})
	if err != nil {
		return nil, nil, err
	}
	config, options := g.config(), []oauth2.AuthCodeOption{oauth2.SetAuthURLParam("resource", g.Resource)}
	if config.Endpoint.DeviceAuthURL = meta.Endpoint; g.ClientSecret != "" {
		options = append(options, oauth2.SetAuthURLParam("client_secret", g.ClientSecret))
	}
	pending, err := config.DeviceAuth(ctx, options...)
	return g, pending, err
}

func (a Account) byDevice(ctx context.Context, at authority, r record, visit Visit) (*grant, error) {
	g, pending, err := a.askDevice(ctx, at, r, "log in without --device")
	if err != nil {
		return nil, err
	}
	config, resource := g.config(), oauth2.SetAuthURLParam("resource", g.Resource)
	visit(cmp.Or(pending.VerificationURIComplete, pending.VerificationURI), pending.UserCode)
	pending.Interval = min(max(pending.Interval, 0), 60)
	g.Token, err = config.DeviceAccessToken(ctx, pending, resource)
	return g, err
}

func (a Account) byBrowser(ctx context.Context, at authority, r record, visit Visit) (*grant, error) {
	if !slices.Contains(at.CodeChallengeMethodsSupported, "S256") {
		return nil, errors.New("its authorization server does not offer PKCE with S256, without which a login can be stolen")
	}
	listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", a.Client.Port))
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	redirect := "http://" + listener.Addr().String() + "/callback"
	g, err := a.enrol(ctx, at, r, oauthex.ClientRegistrationMetadata{
		GrantTypes: []string{"authorization_code", "refresh_token"}, ResponseTypes: []string{"code"}, RedirectURIs: []string{redirect},
	})
	if err != nil {
		return nil, err
	}
	config, resource := g.config(), oauth2.SetAuthURLParam("resource", g.Resource)
	config.Endpoint.AuthURL, config.RedirectURL = at.AuthorizationEndpoint, redirect
	state, verifier := rand.Text(), oauth2.GenerateVerifier()
	visit(config.AuthCodeURL(state, oauth2.S256ChallengeOption(verifier), resource), "")
	said, err := awaitRedirect(ctx, listener, state)
	switch {
	case err != nil:
		return nil, err
	case (said.Has("iss") || at.AuthorizationResponseIssParameterSupported) && said.Get("iss") != at.Issuer: // RFC 9207
		return nil, fmt.Errorf("the browser came back from %.200q, not from %s", said.Get("iss"), at.Issuer)
	case said.Get("code") == "":
		return nil, fmt.Errorf("the authorization server refused: %.100s %.200s", said.Get("error"), said.Get("error_description"))
	}
	g.Token, err = config.Exchange(ctx, said.Get("code"), oauth2.VerifierOption(verifier), resource)
	return g, err
}

// awaitRedirect returns the query of the first request that knows the state.
func awaitRedirect(ctx context.Context, listener net.Listener, state string) (url.Values, error) {
	arrived := make(chan url.Values, 1)
	server := &http.Server{ReadHeaderTimeout: requestTimeout, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("state") != state {
			http.NotFound(w, r)
			return
		}
		const page = "Go back to Pawl. You can close this page.\n"
		w.Header().Set("Content-Length", fmt.Sprint(len(page)))
		fmt.Fprint(w, page)
		_ = http.NewResponseController(w).Flush()
		select {
		case arrived <- r.URL.Query():
		default:
		}
	})}
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(listener) })
	defer serving.Wait()
	defer server.Close()
	select {
	case query := <-arrived:
		return query, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
