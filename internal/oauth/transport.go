package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
)

// ErrLogin means that a person must log in.
var ErrLogin = errors.New("it needs a login")

// A denial is [fs.ErrPermission], which tells a caller that the server did not act on the request.
type denial struct{ error }

func (d denial) Unwrap() []error { return []error{d.error, fs.ErrPermission} }

// RoundTrip sends a request with the account's token, which it renews when it must.
// The file is read each time, so that a login in another process counts at once.
func (a Account) RoundTrip(req *http.Request) (*http.Response, error) {
	if own, err := url.Parse(a.URL); err != nil || own.Scheme != req.URL.Scheme || !strings.EqualFold(own.Host, req.URL.Host) {
		return http.DefaultTransport.RoundTrip(req)
	}
	r, err := a.read()
	renewed := err == nil && r.Grant != nil && !r.Grant.Token.Valid()
	if renewed {
		r, err = a.renew(req.Context(), r, r.Challenge)
	}
	for ; err == nil; renewed = true {
		resp, failure := send(req, r.Grant)
		if failure != nil {
			return nil, failure
		}
		c, challenged := challengeOf(resp)
		if !challenged {
			return resp, nil
		}
		_ = resp.Body.Close()
		// A refresh cannot widen the scopes.
		if canRenew := a.Client.Machine || r.Grant != nil && !c.StepUp; canRenew && !renewed {
			r, err = a.renew(req.Context(), r, c)
		} else {
			err = a.needsLogin(r, c)
		}
	}
	if req.Body != nil {
		_ = req.Body.Close()
	}
	return nil, denial{err}
}

func send(req *http.Request, g *grant) (resp *http.Response, err error) {
	req = req.Clone(req.Context())
	if req.GetBody != nil {
		if req.Body, err = req.GetBody(); err != nil {
			return nil, err
		}
	}
	if g != nil {
		req.Header.Set("Authorization", "Bearer "+g.Token.AccessToken)
	}
	return http.DefaultTransport.RoundTrip(req)
}

// needsLogin keeps a challenge for the login that is to meet it.
func (a Account) needsLogin(r record, c challenge) error {
	if c != r.Challenge {
		if err := a.update(func(r *record) error { r.Challenge = c; return nil }); err != nil {
			return err
		}
	}
	switch {
	case a.Client.Machine:
		return errors.New("it refuses the token of oauth.client_id: check that client's rights")
	case c.Scope != "":
		return fmt.Errorf("%w that grants %.200q; run: pawl mcp login %s", ErrLogin, c.Scope, a.Name)
	}
	return fmt.Errorf("%w; run: pawl mcp login %s", ErrLogin, a.Name)
}

// renew replaces a token that is no good, and drops one that cannot be replaced. It holds
// the file's lock, since a refresh token may be good for one use by all processes.
func (a Account) renew(ctx context.Context, stale record, c challenge) (fresh record, err error) {
	// A cancel between the server's reply and the disk would lose the login.
	ctx = withWeb(context.WithoutCancel(ctx))
	err = a.update(func(r *record) (err error) {
		defer func() { fresh = *r }()
		g := r.Grant
		switch r.Challenge = c; {
		case g != nil && g.Token.Valid() && (stale.Grant == nil || g.Token.AccessToken != stale.Grant.Token.AccessToken):
		case a.Client.Machine:
			var at authority
			if at, err = a.discover(ctx, c); err == nil {
				r.Grant, err = a.asMachine(ctx, at, *r)
			}
		case g == nil || g.Token.RefreshToken == "":
			r.Grant = nil
		default:
			spent := g.Token.RefreshToken
			g.Token, err = g.fetch(ctx, nil, url.Values{"grant_type": {"refresh_token"}, "refresh_token": {spent}})
			if failed, ok := errors.AsType[*oauth2.RetrieveError](err); ok && isFinal(failed) {
				r.Grant, err = nil, nil
			} else if err == nil {
				g.Token.RefreshToken = cmp.Or(g.Token.RefreshToken, spent)
			}
		}
		return err
	})
	if err != nil {
		return fresh, fmt.Errorf("getting a token: %w", explain(err))
	}
	return fresh, nil
}

// isFinal tells a refusal from an outage, which must not cost the login.
func isFinal(failed *oauth2.RetrieveError) bool {
	status := failed.Response.StatusCode
	return status == http.StatusBadRequest || status == http.StatusUnauthorized || status == http.StatusOK
}

// fetch asks for a token for the resource. It serves for a refresh too, to which
// [oauth2.Config] cannot add the resource.
func (g *grant) fetch(ctx context.Context, scopes []string, params url.Values) (*oauth2.Token, error) {
	if g.Resource != "" {
		params.Set("resource", g.Resource)
	}
	return (&clientcredentials.Config{
		ClientID: g.ClientID, ClientSecret: g.ClientSecret, TokenURL: g.TokenURL, AuthStyle: g.Style, Scopes: scopes, EndpointParams: params,
	}).Token(ctx)
}
