package oauth

import (
	"cmp"
	"context"
	"errors"
	"time"
)

// StartDevice is [Account.Login] by the device flow for a caller that cannot wait. [Device.Poll] goes on from there.
func (a Account) StartDevice(ctx context.Context) (Progress, error) {
	ctx, cancel := context.WithTimeout(withWeb(ctx), requestTimeout)
	defer cancel()
	r, err := a.read()
	if err != nil {
		return Progress{}, err
	}
	at, err := a.discover(ctx, r.Challenge)
	if err != nil {
		return Progress{}, err
	}
	g, said, err := a.askDevice(ctx, at, r, "run pawl mcp login on the server's machine")
	if err != nil {
		return Progress{}, explain(err)
	} else if said.DeviceCode == "" || said.UserCode == "" || !isPage(said.VerificationURI) {
		return Progress{}, errors.New("the authorization server gave no code, or no https page to enter it at")
	}
	now, interval := time.Now(), cmp.Or(time.Duration(min(max(said.Interval, 0), 60))*time.Second, pollStep)
	p := pending{DeviceCode: said.DeviceCode, Interval: interval, Grant: *g, Progress: Progress{
		Stage: Waiting, Page: said.VerificationURI, Code: said.UserCode, Expires: cmp.Or(said.Expiry, now.Add(loginTimeout)), Next: now.Add(interval),
	}}
	if isPage(said.VerificationURIComplete) {
		p.FullPage = said.VerificationURIComplete
	}
	return p.Progress, a.update(func(r *record) error { r.Pending = &p; return nil })
}
