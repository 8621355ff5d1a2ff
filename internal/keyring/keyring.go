// Package keyring keeps the keys and the logins of model providers, sealed as vaults are.
//
// Each is kept for a provider at one address. So no change to the settings, by
// whatever way it is made, can send one anywhere else.
package keyring

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/internal/oauth"
	"github.com/pawl-runtime/pawl/internal/private"
	"github.com/pawl-runtime/pawl/internal/vault"
)

const maxKey = 8 << 10

// A Keyring is a directory, and the file of the key that seals what is in it.
type Keyring struct {
	Dir, KeyFile string
	// Guard is around the changes to logins. Keys change along with the settings, under their guard.
	Guard private.Guard
	// CheckKey is as for a [vault.Vault].
	CheckKey func() error
}

// CheckKey refuses what cannot be a key, without quoting it.
func CheckKey(key string) error {
	if key == "" || len(key) > maxKey || strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return errors.New("a key is one word of ASCII characters, of at most 8 KiB: paste only the key")
	}
	return nil
}

func (k Keyring) vault() vault.Vault {
	return vault.Vault{Dir: k.Dir, KeyFile: k.KeyFile, Agent: "providers", CheckKey: k.CheckKey}
}

func (k Keyring) loginKey() ([]byte, error) {
	if k.CheckKey != nil {
		if err := k.CheckKey(); err != nil {
			return nil, err
		}
	}
	return vault.Key(k.KeyFile, "provider logins")
}

// Prepare makes the sealing key. That locks its directory, which may also be that of the
// settings, so it must come before a use of the keyring under their lock.
func (k Keyring) Prepare() error {
	_, err := vault.Fingerprint(k.KeyFile)
	return err
}

// A provider's name holds no slash.
func slot(provider, address string) string { return provider + "/" + address }

// Key returns the key of a provider at an address, or "" if there is none.
func (k Keyring) Key(provider, address string) (string, error) {
	keys, err := k.vault().Read()
	return keys[slot(provider, address)], err
}

// Store keeps a key. Those for the provider's other addresses stay until [Keyring.Prune].
func (k Keyring) Store(provider, address, key string) error {
	return k.vault().Update(func(keys map[string]string) error {
		keys[slot(provider, address)] = key
		return nil
	})
}

// Prune forgets a provider's keys but for those at the given addresses.
func (k Keyring) Prune(provider string, except ...string) error {
	stale := func(name, _ string) bool {
		address, ok := strings.CutPrefix(name, slot(provider, ""))
		return ok && !slices.Contains(except, address)
	}
	if keys, err := k.vault().Read(); err != nil || len(keys) == 0 {
		return err
	}
	return k.vault().Update(func(keys map[string]string) error {
		maps.DeleteFunc(keys, stale)
		return nil
	})
}

// Account returns the place of a provider's login. It has one, which counts only at the address that it was made for.
func (k Keyring) Account(provider, address string, c oauth.Client) oauth.Account {
	// A directory of its own, since that is locked while the authorization server is asked.
	dir := filepath.Join(k.Dir, "logins.d", fmt.Sprintf("%.16x", sha256.Sum256([]byte(provider))))
	return oauth.Account{Name: provider, URL: address, Client: c, File: filepath.Join(dir, "login"), Key: k.loginKey, Guard: k.Guard}
}

// Logout forgets a provider's login, whatever address it was made for.
func (k Keyring) Logout(provider string) error {
	return k.Account(provider, "", oauth.Client{}).Logout()
}
