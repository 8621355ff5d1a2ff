package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/config"
	"github.com/pawl-runtime/pawl/internal/keyring"
	"github.com/pawl-runtime/pawl/internal/provider"
)

type loadedConfig struct {
	config *config.Config
	err    error
	file   fs.FileInfo // as it was just before it was read; nil if there was none
}

// Reload reads the user's config.toml again, for the turns that start afterwards.
func (a *App) Reload() { a.reload() }

func (a *App) reload() *loadedConfig {
	a.mu.Lock() // or an earlier reading could replace a later one
	defer a.mu.Unlock()
	file, _ := os.Stat(a.Paths.ConfigFile())
	c, err := config.Load(a.Paths.ConfigFile())
	a.reloaded.Store(&loadedConfig{c, err, file})
	return a.reloaded.Load()
}

func (a *App) follow() {
	now, _ := os.Stat(a.Paths.ConfigFile())
	switch was := a.reloaded.Load(); {
	case was == nil, (was.file == nil) != (now == nil):
		a.reload()
	case now != nil && (!os.SameFile(was.file, now) || !was.file.ModTime().Equal(now.ModTime()) || was.file.Size() != now.Size()):
		a.reload()
	}
}

// Providers returns those that a turn could use.
func (a *App) Providers(s event.Settings) (provider.Set, error) {
	c, err := a.Config(s)
	return a.providersWith(c.Providers), err
}

// SaveModel makes a model the user's default.
func (a *App) SaveModel(name, baseURL string) error {
	if err := CheckBaseURL(baseURL); err != nil {
		return err
	}
	defer a.Reload()
	return a.Change(func() error { return config.SaveModel(a.Paths.ConfigFile(), name, baseURL) })
}

// KeyDir returns where the keys of providers are stored: among Pawl's own paths, which no
// agent may read, and apart from the settings, which people share and back up.
func (a *App) KeyDir() string { return filepath.Join(a.Paths.StateDir, "keys") }

// KeepKey tests the key of a vendor, or else of the server at baseURL, and stores it encrypted.
// It returns the name of the provider's entry. A server gets one of its own, named after its host,
// so that its key goes to no other.
func (a *App) KeepKey(ctx context.Context, s event.Settings, vendor, baseURL, key string) (name string, err error) {
	if err := keyring.CheckKey(key); err != nil {
		return "", err
	}
	providers, err := a.Providers(s)
	if err = errors.Join(err, CheckBaseURL(baseURL)); err != nil {
		return "", err
	}
	if name = vendor; name == "" {
		name = serverName(providers, baseURL)
	}
	switch e := providers.Entries[name]; {
	case e.OAuth != nil:
		return "", fmt.Errorf("[providers.%s] takes a login: run pawl models login %[1]s", name)
	case e.APIKeyEnv != "":
		return "", fmt.Errorf("[providers.%s] takes its key from %s: set that variable", name, e.APIKeyEnv)
	case a.HasOwnKeyCommand(e):
		return "", fmt.Errorf("[providers.%s] gets its key from an api_key_command of yours: change that", name)
	}
	if err := providers.WithKey(name, baseURL, key).Check(ctx, name+"/any", ""); err != nil {
		return "", errors.New(strings.ReplaceAll(err.Error(), key, "…")) // some servers quote it
	}
	own, err := a.UserConfig() // nothing of a project's entry belongs there
	if err != nil {
		return "", err
	}
	e := own.Providers[name]
	e.BaseURL, e.APIKeyCommand = cmp.Or(baseURL, e.BaseURL), ""
	return name, a.PutConnection(name, Connection{Entry: e, Key: key, ByPerson: true, Carry: true})
}

// HasOwnKeyCommand reports whether the user wrote an entry's api_key_command. One that reads
// a file of [App.KeyDir] is an older release's way to keep a pasted key, and a stored key may replace it.
func (a *App) HasOwnKeyCommand(e provider.Entry) bool {
	return e.APIKeyCommand != "" && !strings.Contains(e.APIKeyCommand, strings.ReplaceAll(a.KeyDir(), "'", `'\''`))
}

// serverName returns a bare TOML key that names no other provider.
func serverName(providers provider.Set, baseURL string) string {
	stem := "server"
	if u, err := url.Parse(baseURL); err == nil && u.Host != "" {
		stem = strings.Map(func(r rune) rune {
			if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' {
				return r
			}
			return '-'
		}, strings.ToLower(u.Host))
	}
	for n, name := 2, stem; ; n, name = n+1, fmt.Sprintf("%s-%d", stem, n) {
		if e, taken := providers.Entries[name]; !provider.IsBuiltin(name) && (!taken || e.BaseURL == baseURL) {
			return name
		}
	}
}
