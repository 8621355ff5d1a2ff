package app

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/pawl-runtime/pawl/internal/config"
	"github.com/pawl-runtime/pawl/internal/provider"
	"github.com/pawl-runtime/pawl/store"
)

// missingError is a [store.ErrNotFound] in its own words.
type missingError struct{ error }

func (e missingError) Is(target error) bool { return target == store.ErrNotFound }

// UserConfig reads the user's config.toml as it is now, without any project's.
func (a *App) UserConfig() (*config.Config, error) {
	a.freshen()
	loaded := a.reload()
	return loaded.config, loaded.err
}

// UserProviders returns the providers of [App.UserConfig].
func (a *App) UserProviders() (provider.Set, error) {
	c, err := a.UserConfig()
	return a.providersWith(c.Providers), err
}

// Overrides returns just the settings that [Options.Override] puts over those of the files.
func (a *App) Overrides() (c config.Config) {
	if a.options.Override != nil {
		a.options.Override(&c)
	}
	return c
}

// EditConfig changes the user's config.toml, for the turns that start afterwards.
// A wrong value is a [pawl.ErrInvalid], and a file that cannot be changed a [*config.Error].
func (a *App) EditConfig(change func(*config.Config) error) error {
	if err := a.keyring().Prepare(); err != nil { // change may open a vault
		return err
	}
	defer a.Reload()
	err := a.Change(func() error { return config.Edit(a.Paths.ConfigFile(), change) })
	if errors.Is(err, config.ErrValue) {
		return settingsError{err}
	}
	return err
}

// checkName holds a new name to what reads the same in a path, a TOML key and a shell.
func checkName(what, name string) error {
	const first = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	if name == "" || len(name) > 64 || !strings.Contains(first, name[:1]) || strings.Trim(name, first+"-_") != "" {
		return settingsError{fmt.Errorf("a %s's name is up to 64 letters, digits, - and _, and starts with a letter or a digit", what)}
	}
	return nil
}

// SetModels sets the default model, its fallbacks and the effort. Each may be empty.
func (a *App) SetModels(name string, fallback []string, effort string) error {
	return a.EditConfig(func(c *config.Config) error {
		if name != c.Model {
			c.BaseURL = "" // another model's key must not be sent to it
		}
		c.Model, c.Fallback, c.Effort = name, fallback, effort
		if name != "" && c.BaseURL == "" {
			fallback = append([]string{name}, fallback...)
		}
		for _, m := range fallback {
			if err := a.providersWith(c.Providers).Knows(m); err != nil {
				return settingsError{err}
			}
		}
		return nil
	})
}

// SetMemory replaces the table [memory].
func (a *App) SetMemory(m config.Memory) error {
	return a.EditConfig(func(c *config.Config) error {
		if err := a.providersWith(c.Providers).Knows(m.Model); err != nil && m.Model != "" && m.Model != c.Memory.Model {
			return settingsError{err}
		}
		c.Memory = m
		return nil
	})
}

// PutMCPServer adds or replaces a server of the user's config.toml. An empty value in
// Env or Headers keeps the old one, as do an empty client secret and a URL as [provider.Shown] gives it,
// but only while the server stays the same program or address.
func (a *App) PutMCPServer(name string, s config.MCPServer) error {
	return a.EditConfig(func(c *config.Config) error {
		old, had := c.MCP[name]
		if err := checkName("server", name); err != nil && !had {
			return err
		}
		var err error
		if s.URL, err = provider.Restored(s.URL, old.URL); err != nil {
			return settingsError{err}
		}
		var keptEnv, keptHeader bool
		s.Env, keptEnv = keepValues(orEmpty(s.Env), old.Env)
		s.Headers, keptHeader = keepValues(orEmpty(s.Headers), old.Headers)
		if moved := s.URL != old.URL || s.Command != old.Command; moved && (keptEnv || keptHeader) {
			return settingsError{errors.New("the command or the url changes, so give the values of env and headers anew")}
		} else if !moved && s.OAuth.ClientID == old.OAuth.ClientID {
			s.OAuth.ClientSecret = cmp.Or(s.OAuth.ClientSecret, old.OAuth.ClientSecret)
		}
		c.MCP[name] = s
		return nil
	})
}

func orEmpty(m map[string]string) map[string]string {
	if m == nil {
		return map[string]string{}
	}
	return m
}

// DeleteMCPServer removes a server of the user's config.toml.
func (a *App) DeleteMCPServer(name string) error {
	return a.EditConfig(func(c *config.Config) error {
		if _, ok := c.MCP[name]; !ok {
			return missingError{fmt.Errorf("there is no MCP server named %q", name)}
		}
		delete(c.MCP, name)
		return nil
	})
}
