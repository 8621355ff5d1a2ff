package wire

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/pawl-runtime/pawl/model"
)

const (
	signInTimeout = time.Minute
	// renewEarly allows for clocks that differ.
	renewEarly = 2 * time.Minute
)

// A Pass lets requests into a cloud account.
type Pass struct {
	// Sign adds credentials to a request, and may change its URL.
	Sign    func(*http.Request) error
	Expires time.Time // zero for never
}

// WithAccount returns cfg with a client that signs each request. It calls signIn before the first,
// when the pass is about to expire, and when the server refuses an old one, so a long turn
// outlives its tokens and sees a new login. signIn's error should be [NoCredentials]'s.
func WithAccount(cfg model.Config, signIn func(context.Context) (Pass, error)) model.Config {
	return WithTransport(cfg, func(next http.RoundTripper) http.RoundTripper {
		return &account{next: next, signIn: signIn, turn: make(chan struct{}, 1)}
	})
}

// WithTransport returns cfg with a copy of its client, whose transport is wrapped.
func WithTransport(cfg model.Config, wrap func(next http.RoundTripper) http.RoundTripper) model.Config {
	client := *cmp.Or(cfg.Client, &http.Client{Transport: NewTransport(http.ProxyFromEnvironment)})
	if client.Transport == nil {
		client.Transport = http.DefaultTransport
	}
	client.Transport, cfg.Client = wrap(client.Transport), &client
	return cfg
}

// WithFields returns cfg with more extra fields, which is a JSON object. Its own win.
func WithFields(cfg model.Config, fields []byte) model.Config {
	var compact bytes.Buffer
	err := json.Compact(&compact, cfg.Extra)
	own, isObject := parseObject(compact.Bytes())
	if len(cfg.Extra) > 0 && (err != nil || !isObject) {
		return cfg // NewClient says what is wrong
	}
	all, _ := parseObject(fields)
	for _, f := range own {
		all.set(f.name, f.value)
	}
	cfg.Extra = all.bytes()
	return cfg
}

// NoCredentials returns the error for a failed sign-in, with advice that comes first
// because the libraries' own words are long. Status is the token service's, if it answered.
func NoCredentials(advice string, status int, err error) error {
	if _, unreachable := errors.AsType[*net.OpError](err); unreachable || status >= 500 || status == http.StatusTooManyRequests {
		return transient("cannot sign in for now: %v", err)
	}
	return Denial(advice, err)
}

// Denial is [NoCredentials] for a failure that no wait will mend.
func Denial(advice string, err error) error {
	return &model.Error{Fault: model.Denied, Message: fmt.Sprintf("%s (%v)", advice, err)}
}

// IsLabel reports whether s can stand in a host's name, as a region does, without leading to another host.
func IsLabel(s string) bool {
	return s != "" && strings.Trim(strings.ToLower(s), "abcdefghijklmnopqrstuvwxyz0123456789-") == ""
}

type account struct {
	next   http.RoundTripper
	signIn func(context.Context) (Pass, error)

	turn  chan struct{} // a lock that a cancelled request need not wait for
	pass  *Pass
	renew time.Time
}

func (a *account) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.GetBody != nil {
		defer req.Body.Close() // each attempt reads a body of its own
	}
	var refused *Pass
	for {
		pass, fresh, err := a.passFor(req.Context(), refused)
		signed := req.Clone(req.Context())
		if err == nil && req.GetBody != nil {
			signed.Body, err = req.GetBody()
		}
		if err == nil {
			err = pass.Sign(signed)
		}
		if err != nil {
			return nil, err
		}
		resp, err := a.next.RoundTrip(signed)
		if err != nil || fresh || refused != nil || resp.StatusCode != http.StatusUnauthorized && resp.StatusCode != http.StatusForbidden {
			return resp, err
		}
		resp.Body.Close()
		refused = pass
	}
}

// passFor returns a pass other than the refused one, and whether it has just been obtained.
func (a *account) passFor(ctx context.Context, refused *Pass) (_ *Pass, fresh bool, _ error) {
	select {
	case a.turn <- struct{}{}:
		defer func() { <-a.turn }()
	case <-ctx.Done():
		return nil, false, ctx.Err()
	}
	now := time.Now().Round(0) // the wall clock, which goes on while a laptop sleeps
	usable := a.pass != nil && a.pass != refused
	if usable && (a.pass.Expires.IsZero() || now.Before(a.renew)) {
		return a.pass, false, nil
	}
	ctx, cancel := context.WithTimeout(ctx, signInTimeout)
	defer cancel()
	pass, err := a.signIn(ctx)
	switch {
	case err != nil && usable && time.Now().Round(0).Before(a.pass.Expires):
		return a.pass, true, nil
	case err != nil && ctx.Err() != nil:
		return nil, false, fmt.Errorf("signing in took more than %v", signInTimeout)
	case err != nil:
		return nil, false, err
	}
	a.pass, a.renew = &pass, pass.Expires.Add(-min(renewEarly, pass.Expires.Sub(now)/2))
	return a.pass, true, nil
}

// withoutTokens removes from an error's body what a [Pass] added to the request. AWS quotes it all when a signature is wrong.
func withoutTokens(body []byte, sent *http.Request) []byte {
	if sent == nil {
		return body
	}
	for _, name := range []string{"Authorization", "X-Amz-Security-Token"} {
		if token := strings.TrimPrefix(sent.Header.Get(name), "Bearer "); len(token) >= 4 {
			body = bytes.ReplaceAll(body, []byte(token), []byte("[key]"))
		}
	}
	return body
}
