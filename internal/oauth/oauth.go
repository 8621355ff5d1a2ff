// Package oauth logs in to MCP servers and model providers, keeps the tokens, and authorizes requests with them.
package oauth

import (
	"cmp"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"golang.org/x/oauth2"

	"github.com/pawl-runtime/pawl/internal/private"
)

const version = 1

// A Client says who logs in. The zero value registers with the authorization server.
type Client struct {
	ID, Secret string
	// Scopes replace those that the server suggests.
	Scopes []string
	// Port is that of the loopback redirect, or 0 for any.
	Port int
	// Machine uses the client credentials grant, which needs no person.
	Machine bool
}

// An Account is the login to one server.
type Account struct {
	// Name is the server's in messages, and URL its endpoint.
	Name, URL string
	Client    Client
	// File holds the tokens, sealed with Key. Its directory is locked during a refresh.
	File string
	Key  func() ([]byte, error)
	// Guard is around each change of the file, so a refresh too runs on one machine at a time.
	Guard private.Guard
}

// A record is the content of an account's file.
type record struct {
	// Challenge is the last that a login could meet.
	Challenge challenge `json:"challenge"`
	Grant     *grant    `json:"grant,omitempty"`
	Pending   *pending  `json:"pending,omitempty"`
}

// A grant is a token, with all that it takes to renew it.
type grant struct {
	Token        *oauth2.Token    `json:"token"`
	Scopes       []string         `json:"scopes"`
	Resource     string           `json:"resource"`
	Issuer       string           `json:"issuer"`
	TokenURL     string           `json:"token_url"`
	ClientID     string           `json:"client_id"`
	ClientSecret string           `json:"client_secret"`
	Style        oauth2.AuthStyle `json:"style"`
}

// Secrets returns what must stay out of the log. There is nothing without a login.
func (a Account) Secrets() []string {
	r, err := a.read()
	if err != nil || r.Grant == nil {
		return nil
	}
	return slices.DeleteFunc([]string{r.Grant.Token.AccessToken, r.Grant.Token.RefreshToken, r.Grant.ClientSecret}, func(s string) bool { return s == "" })
}

// Logout forgets the tokens.
func (a Account) Logout() error {
	return a.Guard.Do(func() error {
		if _, err := os.Stat(a.File); errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return private.Update(a.File, func([]byte) ([]byte, error) { return nil, nil })
	})
}

func (a Account) cipher() (cipher.AEAD, error) {
	key, err := a.Key()
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

func (a Account) read() (record, error) {
	sealed, err := os.ReadFile(a.File)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return record{}, err
	}
	return a.open(sealed)
}

// open takes a file that is damaged, or has lost its key, for no login: a new one mends it.
func (a Account) open(sealed []byte) (r record, err error) {
	if len(sealed) == 0 || sealed[0] != version {
		return r, nil
	}
	aead, err := a.cipher()
	if err != nil {
		return r, err
	}
	if text, err := aead.Open(nil, nil, sealed[1:], []byte(a.URL)); err == nil {
		err = json.Unmarshal(text, &r)
		return r, err
	}
	return r, nil
}

func (a Account) update(change func(*record) error) error {
	return a.Guard.Do(func() error { return a.rewrite(change) })
}

func (a Account) rewrite(change func(*record) error) error {
	return private.Update(a.File, func(sealed []byte) ([]byte, error) {
		r, err := a.open(sealed)
		if err == nil {
			err = change(&r)
		}
		if err != nil {
			return nil, err
		}
		aead, err := a.cipher()
		if err != nil {
			return nil, err
		}
		text, err := json.Marshal(r)
		return aead.Seal([]byte{version}, nil, text, []byte(a.URL)), err
	})
}

// explain leaves out the body of a token endpoint's reply, which may repeat what it was sent.
func explain(err error) error {
	if failed, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return fmt.Errorf("the authorization server refused: %s %.200s", cmp.Or(failed.ErrorCode, failed.Response.Status), failed.ErrorDescription)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return errors.New("the login took too long")
	}
	return err
}
