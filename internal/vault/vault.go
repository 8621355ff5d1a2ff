// Package vault keeps an agent's secrets, encrypted at rest.
//
// A vault is one file: a byte for its version, then its secrets as JSON, sealed
// with AES-256-GCM under a random nonce. The key is a file of its own.
package vault

import (
	"cmp"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pawl-runtime/pawl/internal/private"
)

const (
	version = 1
	keySize = 32
	// A shorter value would be redacted from ordinary text, and given away by where.
	minValue = 6
	// MaxValue is the most bytes of one secret.
	MaxValue = 32 << 10
)

// ErrInvalid means that a secret's name or value cannot be used, or that there is no such secret.
var ErrInvalid = errors.New("secret")

// ErrMissing is the [ErrInvalid] for a secret that is not there.
var ErrMissing = fmt.Errorf("there is no %w", ErrInvalid)

// KeyVariable may hold in base64 what the key's file otherwise does.
const KeyVariable = "PAWL_KEY"

// KeyPlace says where the key is taken from.
func KeyPlace(path string) string {
	if os.Getenv(KeyVariable) != "" {
		return KeyVariable
	}
	return path
}

// Fingerprint tells a key from others, and gives nothing of it away.
func Fingerprint(path string) (string, error) {
	derived, err := Key(path, "fingerprint")
	return fmt.Sprintf("%.8x", derived), err
}

// Key returns a key for one purpose, derived from [KeyVariable] or else the file at path. It makes that file if there is none.
func Key(path, purpose string) ([]byte, error) {
	if text := os.Getenv(KeyVariable); text != "" {
		root, err := base64.StdEncoding.DecodeString(strings.TrimSpace(text))
		if err != nil || len(root) != keySize {
			return nil, errors.New(KeyVariable + " is not 32 bytes in base64: take a home's with base64 < key, or a new one with openssl rand -base64 32")
		}
		return hkdf.Key(sha256.New, root, nil, purpose, keySize)
	}
	root, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = private.Update(path, func(old []byte) ([]byte, error) {
			if root = old; root == nil {
				root = make([]byte, keySize)
				_, _ = rand.Read(root)
			}
			return root, nil
		})
	}
	if err == nil && len(root) != keySize {
		err = fmt.Errorf("%s is damaged: restore it from a backup", path)
	}
	if err != nil {
		return nil, err
	}
	return hkdf.Key(sha256.New, root, nil, purpose, keySize)
}

// Cipher returns what seals and opens values for one purpose, under its [Key].
func Cipher(path, purpose string) (cipher.AEAD, error) {
	key, err := Key(path, purpose)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

// A Vault is one agent's secrets.
type Vault struct {
	Dir, KeyFile string
	Agent        string
	// Guard is around each update.
	Guard private.Guard
	// CheckKey, if set, says when the key is not that of others who share the vault.
	CheckKey func() error
}

func (v Vault) path() string { return filepath.Join(v.Dir, v.Agent+".vault") }

func (v Vault) checkKey() error {
	if v.CheckKey == nil {
		return nil
	}
	return v.CheckKey()
}

func (v Vault) cipher() (cipher.AEAD, error) { return Cipher(v.KeyFile, "vault "+v.Agent) }

// Read returns the secrets by name.
func (v Vault) Read() (map[string]string, error) {
	sealed, err := os.ReadFile(v.path())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return v.open(sealed)
}

func (v Vault) open(sealed []byte) (map[string]string, error) {
	secrets := map[string]string{}
	if len(sealed) == 0 {
		return secrets, nil
	}
	if sealed[0] > version {
		return nil, fmt.Errorf("%s is damaged or was written by a newer Pawl: upgrade, or delete it and set the secrets again", v.path())
	}
	aead, err := v.cipher()
	if err != nil {
		return nil, err
	}
	text, err := aead.Open(nil, nil, sealed[1:], nil)
	if err != nil {
		return nil, cmp.Or(v.checkKey(),
			fmt.Errorf("%s does not open with the key in %s: restore that key, or delete the vault and set the secrets again", v.path(), KeyPlace(v.KeyFile)))
	}
	return secrets, json.Unmarshal(text, &secrets)
}

// Set adds a secret or replaces it. Its name is that of the variable which commands get.
func (v Vault) Set(name, value string) error {
	const first = "_ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	reserved := slices.Contains([]string{"PATH", "HOME", "PWD", "SHELL", "TMPDIR", "ENV", "BASH_ENV"}, name) ||
		strings.HasPrefix(name, "LD_") || strings.HasPrefix(name, "DYLD_") || strings.HasPrefix(name, "PAWL_")
	switch {
	case name == "" || !strings.Contains(first, name[:1]) || strings.Trim(name, first+"0123456789") != "":
		return fmt.Errorf("a %w's name is that of a variable, such as DEPLOY_TOKEN; give the value on standard input", ErrInvalid)
	case reserved:
		return fmt.Errorf("%w %s: commands need that variable for something else", ErrInvalid, name)
	}
	if err := CheckValue(value); err != nil {
		return fmt.Errorf("%w %s: %w", ErrInvalid, name, err)
	}
	return v.Update(func(secrets map[string]string) error {
		secrets[name] = value
		return nil
	})
}

// CheckValue refuses what cannot be a secret.
func CheckValue(value string) error {
	if len(value) < minValue || len(value) > MaxValue || !utf8.ValidString(value) || strings.Contains(value, "\x00") {
		return fmt.Errorf("a value is text of %d bytes to %d KiB; a shorter one cannot be redacted", minValue, MaxValue>>10)
	}
	return nil
}

// Delete removes a secret.
func (v Vault) Delete(name string) error {
	return v.Update(func(secrets map[string]string) error {
		if _, ok := secrets[name]; !ok {
			return fmt.Errorf("%w named %q", ErrMissing, name)
		}
		delete(secrets, name)
		return nil
	})
}

// Update changes the secrets under a lock. It checks neither names nor values.
func (v Vault) Update(change func(map[string]string) error) error {
	return v.Guard.Do(func() error { return v.update(change) })
}

func (v Vault) update(change func(map[string]string) error) error {
	return private.Update(v.path(), func(sealed []byte) ([]byte, error) {
		secrets, err := v.open(sealed)
		if err == nil {
			err = change(secrets)
		}
		if err != nil || len(secrets) == 0 { // an empty vault needs no key to open
			return nil, err
		}
		if err := v.checkKey(); err != nil {
			return nil, err
		}
		aead, err := v.cipher()
		if err != nil {
			return nil, err
		}
		text, err := json.Marshal(secrets)
		return aead.Seal([]byte{version}, nil, text, nil), err
	})
}
