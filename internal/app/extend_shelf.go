package app

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/internal/config"
	"github.com/pawl-runtime/pawl/internal/extend"
	"github.com/pawl-runtime/pawl/internal/extend/plugin"
	"github.com/pawl-runtime/pawl/internal/vault"
	"github.com/pawl-runtime/pawl/internal/workbench"
)

// pluginVault holds the secrets that were set as plugins' settings. All turns redact them, and no command gets them.
func (a *App) pluginVault() vault.Vault {
	v := a.Vault
	v.Agent, v.Guard = "plugins", nil // it changes along with the settings, under their guard
	return v
}

// secretOf names the secret of a setting. It digests the plugin's name, which may hold a dash where a secret's may not.
func secretOf(pluginName, key string) string {
	return fmt.Sprintf("P%.12s_%s", fingerprint(pluginName), key)
}

// InstallPlugin fetches a plugin and, unless it is a trial, installs it or replaces the version from the same place.
// It calls seen while the files are there.
func (a *App) InstallPlugin(ctx context.Context, from plugin.Source, trial bool, seen func(plugin.Record, plugin.Plugin)) error {
	r, p, err := a.Shelf().Fetch(ctx, from)
	if err != nil {
		return err
	}
	if len(extend.In(p, func(error) {}))+len(p.Hooks())+len(p.Declared())+len(workbench.InPlugin("", p.Name, p.Root)) == 0 {
		err = fmt.Errorf("%w %s holds no skills, commands, agents, hooks or servers; if it lies deeper in the source, give its path", plugin.ErrInvalid, p.Name)
	} else if seen(r, p); !trial {
		err = a.Change(func() error { return a.shelf().Install(r) })
	}
	if err != nil || trial {
		a.Shelf().Discard(r)
	}
	return err
}

// InstalledPlugin finds a plugin's record.
func (a *App) InstalledPlugin(name string) (plugin.Record, error) {
	records, err := a.Shelf().List()
	if err != nil {
		return plugin.Record{}, err
	}
	i, err := plugin.Index(records, name)
	if err != nil {
		return plugin.Record{}, missingError{fmt.Errorf("no plugin named %q is installed", name)}
	}
	return records[i], nil
}

// SetPlugin turns a plugin on or off, unless on is nil, and changes the settings that values names. A nil value removes one.
// A sensitive one is given as it is, and goes to a vault.
func (a *App) SetPlugin(name string, on *bool, values map[string]any) error {
	r, err := a.InstalledPlugin(name)
	if err != nil {
		return err
	}
	p, err := a.Shelf().Open(r)
	if err != nil && len(values) > 0 { // one that is broken can still be turned off
		return settingsError{err}
	}
	return a.EditConfig(func(c *config.Config) error {
		table, secrets := map[string]any{}, map[string]string{}
		maps.Copy(table, c.Plugins[r.Name])
		for _, key := range slices.Sorted(maps.Keys(values)) {
			value := values[key]
			if _, isSet := table[key]; value == nil && isSet && key != "off" {
				delete(table, key) // even one that an update has dropped
				secrets[secretOf(r.Name, key)] = ""
			} else if err := p.Check(key, value); err != nil {
				return settingsError{err}
			} else if text, ok := value.(string); ok && p.Settings[key].Sensitive {
				secrets[secretOf(r.Name, key)], table[key] = text, "$"+secretOf(r.Name, key)
			} else if value != nil {
				table[key] = value
			}
		}
		if on != nil {
			table["off"] = true
			if *on {
				delete(table, "off")
			}
		}
		c.Plugins[r.Name] = table
		if len(table) == 0 {
			delete(c.Plugins, r.Name)
		}
		return a.keepPluginSecrets(secrets)
	})
}

// keepPluginSecrets removes those whose value is empty.
func (a *App) keepPluginSecrets(changes map[string]string) error {
	if len(changes) == 0 {
		return nil
	}
	return a.pluginVault().Update(func(secrets map[string]string) error {
		maps.Copy(secrets, changes)
		maps.DeleteFunc(secrets, func(_, value string) bool { return value == "" })
		return nil
	})
}

// RemovePlugin takes away a plugin with its data, its settings and their secrets.
func (a *App) RemovePlugin(name string) error {
	r, err := a.InstalledPlugin(name)
	if err != nil {
		return err
	}
	if err := a.Change(func() error { return a.shelf().Remove(r.Name) }); errors.Is(err, plugin.ErrInvalid) {
		return missingError{err}
	} else if err != nil {
		return err
	}
	err = a.Change(func() error {
		secrets, _ := a.pluginVault().Read()
		maps.DeleteFunc(secrets, func(key, _ string) bool { return !strings.HasPrefix(key, secretOf(r.Name, "")) })
		for key := range secrets {
			secrets[key] = ""
		}
		return a.keepPluginSecrets(secrets)
	})
	return errors.Join(err, a.EditConfig(func(c *config.Config) error {
		delete(c.Plugins, r.Name)
		return nil
	}))
}
