package chat

import (
	"cmp"
	"context"
	"encoding/base64"
	"strings"
	"time"

	"rsc.io/qr"

	"github.com/pawl-runtime/pawl/internal/chat/connector"
	"github.com/pawl-runtime/pawl/internal/resource"
)

const (
	ticketPurpose = "sign-in"
	ticketLasts   = 10 * time.Minute
)

// A ticket is a sign-in under way. The caller carries it sealed, so nothing is stored, any server
// can take the next step, and the credentials that it ends with are never shown.
type ticket struct {
	connector.SignIn
	Platform string
	Expires  time.Time
}

// SignIn begins a sign-in by QR code, or with a ticket waits some seconds for it to get further.
func (b *Bots) SignIn(ctx context.Context, step resource.ChatSignInStep) (resource.ChatSignIn, error) {
	p, err := PlatformNamed(step.Platform)
	if err != nil {
		return resource.ChatSignIn{}, err
	} else if p.SignIn == nil {
		return resource.ChatSignIn{}, resource.Invalidf("%s has no sign-in by QR code: give the bot's %s", p.Title, strings.Join(p.Needs, " and "))
	}
	t := ticket{Platform: p.Name, Expires: time.Now().Add(ticketLasts)}
	if t.BaseURL = cmp.Or(strings.TrimRight(step.BaseURL, "/"), p.BaseURL); step.Ticket != "" {
		t, err = b.openTicket(step.Ticket, p.Name)
	} else if err = connector.CheckBaseURL(t.BaseURL); err == nil {
		err = b.hub.App.PinKey()
	}
	if err == nil && t.State != connector.Confirmed {
		err = p.SignIn(ctx, &t.SignIn, strings.TrimSpace(step.Digits))
	}
	var code *qr.Code
	if err == nil {
		code, err = qr.Encode(t.QR, qr.L)
	}
	if err != nil {
		return resource.ChatSignIn{}, resource.Invalidf("%v", err)
	}
	sealed, err := b.seal(ticketPurpose, t)
	return resource.ChatSignIn{State: t.State, Ticket: base64.RawURLEncoding.EncodeToString(sealed), QR: rowsOf(code)}, err
}

func rowsOf(code *qr.Code) (rows []string) {
	const margin = 4
	for y := -margin; y < code.Size+margin; y++ {
		row := []byte(strings.Repeat("0", code.Size+2*margin))
		for x := range code.Size {
			if code.Black(x, y) {
				row[margin+x] = '1'
			}
		}
		rows = append(rows, string(row))
	}
	return rows
}

func (b *Bots) openTicket(text, platform string) (t ticket, _ error) {
	sealed, err := base64.RawURLEncoding.DecodeString(text)
	if err != nil || b.unseal(ticketPurpose, sealed, &t) != nil || t.Platform != platform || time.Now().After(t.Expires) {
		return t, resource.Invalidf("the sign-in has expired, or is not one for %s on this server: start again", platform)
	}
	return t, nil
}

// redeem returns the credentials that were given, or those of a sign-in. That also knows the record's base URL.
func (b *Bots) redeem(r *record, given resource.ChatCredentials, signIn string) (resource.ChatCredentials, error) {
	if signIn == "" {
		return given, nil
	} else if given != (resource.ChatCredentials{}) {
		return given, resource.Invalidf("give credentials or a sign-in, not both")
	}
	t, err := b.openTicket(signIn, r.Platform)
	if r.BaseURL = t.BaseURL; err == nil && t.State != connector.Confirmed {
		err = resource.Invalidf("the sign-in is not confirmed yet: scan its QR code first")
	}
	return t.ChatCredentials, err
}
