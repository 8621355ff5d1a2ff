package chat

import (
	"cmp"
	"context"
	"crypto/cipher"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/internal/chat/connector"
	"github.com/pawl-runtime/pawl/internal/digest"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/vault"
)

const maxError = 500

// Credential is a field of [resource.ChatCredentials].
type Credential struct {
	// Name is as in JSON.
	Name  string
	Value *string
}

// Fields lists those of some credentials.
func Fields(c *resource.ChatCredentials) []Credential {
	return []Credential{{"token", &c.Token}, {"app_token", &c.AppToken}, {"app_id", &c.AppID}, {"app_secret", &c.AppSecret}}
}

// PlatformNamed refuses a name that none has.
func PlatformNamed(name string) (connector.Platform, error) {
	var names []string
	for _, p := range Platforms() {
		if names = append(names, p.Name); strings.EqualFold(p.Name, name) {
			return p, nil
		}
	}
	return connector.Platform{}, resource.Invalidf("%.40q is no chat platform: choose from %s", name, strings.Join(names, ", "))
}

// entrust gives a record credentials that the platform has accepted, and their account.
func (b *Bots) entrust(ctx context.Context, r *record, credentials resource.ChatCredentials, signIn string) error {
	p, err := PlatformNamed(r.Platform)
	if err == nil {
		credentials, err = b.redeem(r, credentials, signIn)
	}
	if err == nil && p.SignIn != nil && credentials == (resource.ChatCredentials{}) {
		err = resource.Invalidf("a bot on %s needs a sign-in by QR code", p.Title)
	}
	if err != nil {
		return err
	}
	for _, f := range Fields(&credentials) {
		*f.Value = strings.Trim(*f.Value, " \t\r\n\uFEFF")
		if needed := slices.Contains(p.Needs, f.Name); needed != (*f.Value != "") {
			return resource.Invalidf("the credentials of %s are %s, and nothing else", p.Title, strings.Join(p.Needs, " and "))
		} else if strings.ContainsFunc(*f.Value, func(r rune) bool { return r <= ' ' || r > '~' }) {
			return resource.Invalidf("the %s has spaces or other odd characters: copy it again", f.Name)
		}
	}
	config := connector.Config{ChatCredentials: credentials, BaseURL: cmp.Or(r.BaseURL, p.BaseURL)}
	if err := connector.CheckBaseURL(config.BaseURL); err != nil {
		return resource.Invalidf("%v", err)
	}
	account, err := check(ctx, p, config)
	if err != nil {
		return resource.Invalidf("%v", err)
	} else if err := b.hub.App.PinKey(); err != nil { // any server may come to hold the account
		return resource.Conflictf("%v", err)
	}
	r.Account, r.Name = account.ID, cmp.Or(account.Name, account.ID)
	r.Sealed, err = b.seal(r.ID, credentials)
	return err
}

func check(ctx context.Context, p connector.Platform, config connector.Config) (connector.Account, error) {
	ctx, cancel := context.WithTimeout(ctx, checkWithin)
	defer cancel()
	account, err := p.Open(config).Check(ctx)
	if fault, _ := connector.FaultOf(err); err != nil && fault == connector.Passing {
		return account, fmt.Errorf("%s could not be asked about the credentials: %s", p.Title, shown(config, err))
	} else if err != nil {
		return account, fmt.Errorf("%s refuses the credentials: %s", p.Title, shown(config, err))
	}
	return account, nil
}

// shown returns an error's text without the secrets that a platform may have echoed.
func shown(c connector.Config, err error) string {
	text := err.Error()
	for _, secret := range []string{c.Token, c.AppToken, c.AppSecret} {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "[secret]")
		}
	}
	return digest.Clip(text, maxError, " […] ")
}

func (b *Bots) config(r record) (connector.Config, error) {
	p, err := PlatformNamed(r.Platform)
	if err != nil {
		return connector.Config{}, err
	}
	config := connector.Config{BaseURL: cmp.Or(r.BaseURL, p.BaseURL)}
	if err = b.unseal(r.ID, r.Sealed, &config.ChatCredentials); errors.Is(err, errSeal) {
		err = cmp.Or(b.hub.App.CheckKey(),
			fmt.Errorf("its credentials do not open with the key in %s: restore that key, or give them again", vault.KeyPlace(b.hub.App.Paths.Key())))
	}
	return config, err
}

var errSeal = errors.New("the seal does not open")

// seal encrypts a value for one purpose, such as a bot's id.
func (b *Bots) seal(purpose string, v any) ([]byte, error) {
	aead, err := b.cipher()
	if err != nil {
		return nil, err
	}
	plain, err := json.Marshal(v)
	return aead.Seal(nil, nil, plain, []byte(purpose)), err
}

func (b *Bots) unseal(purpose string, sealed []byte, v any) error {
	aead, err := b.cipher()
	if err != nil {
		return err
	}
	plain, err := aead.Open(nil, nil, sealed, []byte(purpose))
	if err != nil {
		return errSeal
	}
	return json.Unmarshal(plain, v)
}

func (b *Bots) cipher() (cipher.AEAD, error) { return vault.Cipher(b.hub.App.Paths.Key(), "chat") }
