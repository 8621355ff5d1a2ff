package app

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"reflect"
	"strings"

	"github.com/pawl-runtime/pawl/internal/config"
	"github.com/pawl-runtime/pawl/internal/keyring"
	"github.com/pawl-runtime/pawl/internal/provider"
)

// ErrNeedsPerson marks a change that would run a program, or send a secret to a new address, and that no person made.
var ErrNeedsPerson = errors.New("that needs a signed-in administrator")

// A Connection is a new [providers.NAME] entry. Whoever writes one has not been shown the secrets of the old.
type Connection struct {
	// In Entry, nil Headers keep the old ones, and an empty value keeps that header's. So does
	// an address as [provider.Shown] gives it, and an empty secret of an OAuth client that stays the same.
	Entry provider.Entry
	// Key, if set, is stored for the entry's address.
	Key string
	// KeepCredential takes the source of the key from the old entry.
	KeepCredential bool
	// Carry lets what is kept go along to a new address. It needs ByPerson.
	Carry bool
	// ByPerson says that the machine's owner makes the change, and not a program with a token.
	ByPerson bool
}

// PutConnection adds or replaces an entry of the user's config.toml.
func (a *App) PutConnection(name string, c Connection) error {
	relogin := false
	err := a.EditConfig(func(settings *config.Config) error {
		old, had := settings.Providers[name]
		if err := checkName("connection", name); err != nil && !had {
			return err
		}
		from, _ := a.providersWith(settings.Providers).Status(name)
		e, kept, err := c.over(old)
		if err != nil {
			return settingsError{err}
		}
		settings.Providers[name] = e
		to, err := a.providersWith(settings.Providers).Status(name)
		if err != nil {
			return settingsError{err}
		}
		moved := from.Address != to.Address || routeOf(old) != routeOf(e)
		usual, _ := a.providersWith(nil).Status(name)
		asBefore := !moved && from.Credential == to.Credential && old.APIKeyEnv == e.APIKeyEnv && old.APIKeyCommand == e.APIKeyCommand
		asUsual := to.Address == usual.Address && routeOf(e) == routeOf(provider.Entry{}) && e.APIKeyEnv+e.APIKeyCommand == ""
		switch {
		case moved && kept && !c.Carry:
			return settingsError{errors.New("the address changes, and a key or a header goes only where it was given for: give them anew, or set carry")}
		case moved && kept && !c.ByPerson:
			return fmt.Errorf("the old key or headers would go to a new address: %w", ErrNeedsPerson)
		case to.Credential.Ambient() && !asBefore && !asUsual && !c.ByPerson:
			return fmt.Errorf("%s would get its key from the server's environment or from a command: %w; or give it an api_key", name, ErrNeedsPerson)
		}
		relogin = old.OAuth != nil && (moved || !reflect.DeepEqual(old.OAuth, e.OAuth))
		return a.storeKey(name, c.Key, from, to)
	})
	return cmp.Or(err, a.forget(name, relogin && err == nil))
}

// over returns the entry that replaces old, and whether a secret of that is in it.
func (c Connection) over(old provider.Entry) (e provider.Entry, kept bool, err error) {
	e = c.Entry
	e.APIKeyStored = c.Key != ""
	if c.KeepCredential {
		e.APIKeyStored = old.APIKeyStored
		e.APIKeyEnv = old.APIKeyEnv
		e.APIKeyCommand = old.APIKeyCommand
		e.OAuth = old.OAuth
		kept = old.APIKeyStored || old.APIKeyEnv+old.APIKeyCommand != ""
	} else if o, was := e.OAuth, old.OAuth; o != nil && was != nil && o.ClientSecret == "" &&
		o.ClientID == was.ClientID && o.Issuer == was.Issuer && o.DeviceURL == was.DeviceURL && o.TokenURL == was.TokenURL {
		e.OAuth = new(*o)
		e.OAuth.ClientSecret = was.ClientSecret
	}
	if e.BaseURL, err = provider.Restored(e.BaseURL, old.BaseURL); err != nil {
		return e, false, err
	}
	if e.Proxy, err = provider.Restored(e.Proxy, old.Proxy); err != nil {
		return e, false, err
	}
	headers, keptHeader := keepValues(e.Headers, old.Headers)
	e.Headers = headers
	return e, kept || keptHeader || e.BaseURL != c.Entry.BaseURL, nil
}

// keepValues takes from old the values that are left empty, or all of them for a nil map, and reports whether it took any.
func keepValues(given, old map[string]string) (merged map[string]string, kept bool) {
	if given == nil {
		return old, len(old) > 0
	}
	merged = maps.Clone(given)
	for name, value := range given {
		if value == "" && old[name] != "" {
			merged[name], kept = old[name], true
		}
	}
	return merged, kept
}

// routeOf returns all but the address that decides who sees an entry's requests.
func routeOf(e provider.Entry) [5]string {
	header := http.Header{}
	for name, value := range e.Headers {
		header.Set(name, value)
	}
	return [...]string{e.Proxy, header.Get("Host"), e.Region, e.Profile, e.Project}
}

// storeKey comes before the entry is written, and leaves the old address its key: a crash finds either entry whole.
func (a *App) storeKey(name, key string, from, to provider.Status) (err error) {
	if key != "" {
		if err := keyring.CheckKey(key); err != nil {
			return settingsError{err}
		}
	} else if to.Credential == provider.Stored && from.Address != to.Address {
		key, err = a.keyring().Key(name, from.Address)
	}
	if key == "" || err != nil {
		return err
	}
	return a.keyring().Store(name, to.Address, key)
}

// DeleteConnection removes an entry, with its key and its login.
func (a *App) DeleteConnection(name string) error {
	err := a.EditConfig(func(c *config.Config) error {
		if _, ok := c.Providers[name]; !ok {
			return missingError{fmt.Errorf("there is no connection named %q", name)}
		}
		for _, m := range append([]string{c.Model}, c.Fallback...) {
			if strings.HasPrefix(m, name+"/") && provider.NeedsEntry(name) {
				return settingsError{fmt.Errorf("%s is the default model or a fallback: choose another first", m)}
			}
		}
		delete(c.Providers, name)
		return nil
	})
	if err != nil {
		return err
	}
	return a.forget(name, true)
}

// forget drops the keys of a provider that its entry does not use, and if asked its login.
func (a *App) forget(name string, login bool) error {
	if login {
		if err := a.keyring().Logout(name); err != nil {
			return err
		}
	}
	// Under the settings' lock, or it could take the key of an entry that is being written.
	return a.EditConfig(func(c *config.Config) error {
		if st, _ := a.providersWith(c.Providers).Status(name); st.Credential == provider.Stored {
			return a.keyring().Prune(name, st.Address)
		}
		return a.keyring().Prune(name)
	})
}

// StoreKey makes a key the one of a provider, in place of any other source of one.
func (a *App) StoreKey(name, key string) error {
	c, err := a.UserConfig()
	if err != nil {
		return err
	}
	e := c.Providers[name]
	e.APIKeyEnv, e.APIKeyCommand, e.OAuth = "", "", nil
	return a.PutConnection(name, Connection{Entry: e, Key: key, ByPerson: true})
}

// SignOut forgets a provider's login and its stored key. An entry that said nothing but that goes too.
func (a *App) SignOut(name string) error {
	err := a.EditConfig(func(c *config.Config) error {
		// Any other keeps asking for its key, or the environment's would go to its address.
		if e := c.Providers[name]; reflect.DeepEqual(e, provider.Entry{APIKeyStored: true}) {
			delete(c.Providers, name)
		}
		return a.keyring().Prune(name)
	})
	return cmp.Or(err, a.keyring().Logout(name))
}

func (a *App) keyring() keyring.Keyring {
	return keyring.Keyring{Dir: a.KeyDir(), KeyFile: a.Paths.Key(), Guard: a.guard, CheckKey: a.CheckKey}
}

func (a *App) providersWith(entries map[string]provider.Entry) provider.Set {
	return provider.Set{Entries: entries, Getenv: os.Getenv, Keyring: a.keyring(), Pool: &a.pool}
}
