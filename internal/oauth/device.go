package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	"golang.org/x/oauth2"
)

const (
	deviceGrant = "urn:ietf:params:oauth:grant-type:device_code"
	// pollStep is both the default interval and what slow_down adds to it (RFC 8628, 3.2 and 3.5).
	pollStep = 5 * time.Second
	// renewEarly allows for clocks that differ, and for a request that is slow to arrive.
	renewEarly = time.Minute
)

// A Device is a login by the device flow (RFC 8628) with a client that is registered already.
// The whole flow is in the account's file, so any process can poll what another began.
type Device struct {
	// Account's URL is the only address for which the tokens open.
	Account Account
	// Either Issuer is set, whose metadata names the endpoints, or both of those are.
	Issuer, DeviceURL, TokenURL string
}

// A Stage is how far a login has come.
type Stage string

// The stages. After Refused and Expired only a new start helps.
const (
	SignedOut Stage = "signed_out"
	Waiting   Stage = "pending"
	SignedIn  Stage = "signed_in"
	Refused   Stage = "denied"
	Expired   Stage = "expired"
)

// Progress says how a login stands, and while it is [Waiting] what the person must do.
type Progress struct {
	Stage Stage `json:"stage"`
	// The person enters Code at Page. FullPage, if there is one, has it filled in.
	Page     string    `json:"page"`
	FullPage string    `json:"full_page"`
	Code     string    `json:"code"`
	Expires  time.Time `json:"expires"`
	// Next is the earliest time at which the server may be asked again.
	Next time.Time `json:"next"`
	// Problem is the reason for a refusal, or why the last poll had no answer.
	Problem string `json:"problem"`
}

type pending struct {
	Progress
	DeviceCode string        `json:"device_code"`
	Interval   time.Duration `json:"interval"`
	Grant      grant         `json:"grant"` // but for its token
}

// Check refuses settings with which no login could work, or with which it could be overheard.
func (d Device) Check() error {
	if d.Account.Client.ID == "" {
		return errors.New("it needs a client_id")
	}
	addresses := []string{d.DeviceURL, d.TokenURL}
	if (d.Issuer == "") == (d.DeviceURL+d.TokenURL == "") {
		return errors.New("it needs either an issuer, or a device_url and a token_url")
	} else if d.Issuer != "" {
		addresses = []string{d.Issuer}
	}
	for _, address := range addresses {
		if u, err := url.Parse(address); err != nil || u.Host == "" || u.User != nil || !isPrivate(u) {
			return errors.New("its issuer, or its device_url and token_url, must start with https://, unless they are on this machine, and hold no password")
		}
	}
	return nil
}

// discover fills in the endpoints from the issuer's metadata.
func (d *Device) discover(ctx context.Context) (err error) {
	for _, source := range metadataURLs(d.Issuer) {
		var meta struct {
			Issuer    string `json:"issuer"`
			DeviceURL string `json:"device_authorization_endpoint"`
			TokenURL  string `json:"token_endpoint"`
		}
		if err = getJSON(ctx, source, &meta); err != nil {
			continue
		}
		if meta.Issuer != d.Issuer && meta.Issuer != d.Issuer+"/" { // RFC 8414, 3.3
			return fmt.Errorf("the metadata of %s is that of another issuer, %.200q", d.Issuer, meta.Issuer)
		}
		if (Device{Account: d.Account, DeviceURL: meta.DeviceURL, TokenURL: meta.TokenURL}).Check() != nil {
			return fmt.Errorf("%s offers no device flow over https", d.Issuer)
		}
		d.DeviceURL, d.TokenURL = meta.DeviceURL, meta.TokenURL
		return nil
	}
	return fmt.Errorf("%s publishes no metadata (%w): correct it, or give device_url and token_url", d.Issuer, err)
}

// Start asks for a code. A login from before counts until this one is complete.
func (d Device) Start(ctx context.Context) (Progress, error) {
	ctx, cancel := context.WithTimeout(withWeb(ctx), requestTimeout)
	defer cancel()
	if u, err := url.Parse(d.Account.URL); err != nil || !isPrivate(u) {
		return Progress{}, errors.New("a token is sent only over https, or to this machine")
	}
	if d.Issuer != "" {
		if err := d.discover(ctx); err != nil {
			return Progress{}, explain(err)
		}
	}
	c := d.Account.Client
	g := grant{Scopes: c.Scopes, Issuer: d.Issuer, TokenURL: d.TokenURL, ClientID: c.ID, ClientSecret: c.Secret, Style: oauth2.AuthStyleInParams}
	config := g.config()
	config.Endpoint.DeviceAuthURL = d.DeviceURL
	var options []oauth2.AuthCodeOption
	if c.Secret != "" {
		options = append(options, oauth2.SetAuthURLParam("client_secret", c.Secret))
	}
	said, err := config.DeviceAuth(ctx, options...)
	if err != nil {
		return Progress{}, explain(err)
	}
	if said.DeviceCode == "" || said.UserCode == "" || !isPage(said.VerificationURI) {
		return Progress{}, errors.New("the authorization server gave no code, or no https page to enter it at")
	}
	if !isPage(said.VerificationURIComplete) {
		said.VerificationURIComplete = ""
	}
	now, interval := time.Now(), cmp.Or(time.Duration(min(max(said.Interval, 0), 3600))*time.Second, pollStep)
	p := pending{DeviceCode: said.DeviceCode, Interval: interval, Grant: g, Progress: Progress{
		Stage: Waiting, Page: said.VerificationURI, FullPage: said.VerificationURIComplete, Code: said.UserCode,
		Expires: cmp.Or(said.Expiry, now.Add(loginTimeout)), Next: now.Add(interval),
	}}
	return p.Progress, d.Account.update(func(r *record) error { r.Pending = &p; return nil })
}

// isPage keeps a javascript: address from becoming a link.
func isPage(address string) bool {
	u, err := url.Parse(address)
	return err == nil && isPrivate(u)
}

// Poll returns how the login stands. It asks the server only if that is due, however often it is called.
func (d Device) Poll(ctx context.Context) (Progress, error) {
	r, err := d.Account.read()
	if err == nil && r.Pending.isDue() {
		err = d.Account.update(func(locked *record) error {
			if locked.Pending.isDue() {
				// A cancel between the server's reply and the disk would lose the login.
				locked.poll(withWeb(context.WithoutCancel(ctx)))
			}
			r = *locked
			return nil
		})
	}
	switch {
	case r.Pending != nil:
		return r.Pending.Progress, err
	case r.isSignedIn():
		return Progress{Stage: SignedIn}, err
	}
	return Progress{Stage: SignedOut}, err
}

func (p *pending) isDue() bool { return p != nil && p.Stage == Waiting && !time.Now().Before(p.Next) }

func (r *record) poll(ctx context.Context) {
	p := r.Pending
	if time.Now().After(p.Expires) {
		r.Pending = &pending{Progress: Progress{Stage: Expired}}
		return
	}
	token, err := p.Grant.fetch(ctx, nil, url.Values{"grant_type": {deviceGrant}, "device_code": {p.DeviceCode}})
	p.Problem = ""
	switch failed, answered := errors.AsType[*oauth2.RetrieveError](err); {
	case err == nil:
		p.Grant.Token, r.Grant, r.Pending = token, &p.Grant, nil
	case answered && failed.ErrorCode == "authorization_pending":
	case answered && failed.ErrorCode == "slow_down":
		p.Interval += pollStep
	case answered && failed.ErrorCode == "expired_token":
		r.Pending = &pending{Progress: Progress{Stage: Expired}}
	case answered && (isFinal(failed) || failed.ErrorCode == "access_denied"):
		r.Pending = &pending{Progress: Progress{Stage: Refused, Problem: explain(err).Error()}}
	default: // an outage, in which the person's code is still good
		p.Interval, p.Problem = max(p.Interval, min(2*p.Interval, time.Minute)), explain(err).Error()
	}
	p.Next = time.Now().Add(p.Interval)
}

func (r record) isSignedIn() bool {
	return r.Grant != nil && (r.Grant.Token.Valid() || r.Grant.Token.RefreshToken != "")
}

// SignedIn reports whether there is a token, or the means to get one. It makes no request.
func (d Device) SignedIn() bool {
	r, _ := d.Account.read()
	return r.isSignedIn()
}

// Token returns an access token other than the refused one, which may be empty. It renews
// one that is about to expire. With [ErrLogin], only a person can help.
func (d Device) Token(ctx context.Context, refused string) (string, error) {
	r, err := d.Account.read()
	if err == nil && r.Grant != nil {
		t := r.Grant.Token
		good := t.Valid() && t.AccessToken != refused
		if good && (t.Expiry.IsZero() || t.RefreshToken == "" || time.Until(t.Expiry) > renewEarly) {
			return t.AccessToken, nil
		}
		if r, err = d.Account.renew(ctx, r, challenge{}); err != nil && good {
			return t.AccessToken, nil
		}
	}
	switch {
	case err != nil:
		return "", err
	case r.Grant == nil:
		return "", ErrLogin
	}
	return r.Grant.Token.AccessToken, nil
}
