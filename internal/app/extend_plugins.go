package app

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/internal/config"
	"github.com/pawl-runtime/pawl/internal/extend/plugin"
	"github.com/pawl-runtime/pawl/internal/mirror"
)

// Shelf returns the installed plugins.
func (a *App) Shelf() plugin.Shelf {
	a.freshen()
	return a.shelf()
}

func (a *App) shelf() plugin.Shelf { return plugin.Shelf(a.Paths.Plugins()) }

// plugins returns those that are on and can be used. Only a mistake in the settings is an error.
func (a *App) plugins(c *config.Config, warn func(error)) (plugins []plugin.Plugin, mistake error) {
	records, err := a.shelf().List()
	warn(err)
	for _, name := range slices.Sorted(maps.Keys(c.Plugins)) {
		if !slices.ContainsFunc(records, func(r plugin.Record) bool { return r.Name == name }) && !c.Plugins.Off(name) {
			warn(c.Blame(errors.New("no such plugin is installed; see: pawl plugins list"), "plugins", name))
		}
	}
	for _, r := range records {
		if c.Plugins.Off(r.Name) {
			continue
		}
		p, err := a.OpenPlugin(c, r)
		if _, wrong := errors.AsType[*config.Error](err); wrong {
			mistake = cmp.Or(mistake, err)
		} else if warn(err); err == nil {
			for _, problem := range p.Problems {
				warn(problem)
			}
			plugins = append(plugins, p)
		}
	}
	return plugins, mistake
}

// OpenPlugin reads a plugin and gives it its settings. An error says why it cannot be used.
func (a *App) OpenPlugin(c *config.Config, r plugin.Record) (plugin.Plugin, error) {
	p, err := a.shelf().Open(r)
	if err != nil {
		return p, fmt.Errorf("plugin %s is left out: %w", r.Name, err)
	}
	if a.known().member {
		_ = os.MkdirAll(p.Data, 0o700) // which only the machine that installed it has made
	}
	err = p.Configure(c, func(name string) string {
		secrets, _ := a.Vault.Read() // a turn reports a vault that cannot be read
		own, err := a.pluginVault().Read()
		if errors.Is(err, mirror.ErrKey) {
			a.warn(err)
		}
		return cmp.Or(own[name], secrets[name], os.Getenv(name))
	})
	return p, err
}

// pluginServers returns the MCP servers of the plugins that are on.
func (a *App) pluginServers(c *config.Config) (files []mcpFile) {
	plugins, _ := a.plugins(c, func(error) {}) // addExtensions says what is wrong with them
	for _, p := range plugins {
		if servers := p.Servers(); len(servers) > 0 {
			text, _ := json.Marshal(map[string]map[string]plugin.Server{"mcpServers": servers})
			f := mcpFile{path: filepath.Join(p.Root, ".mcp.json"), text: string(text), vars: p.Vars(true)}
			for name, value := range f.vars {
				if value == "" { // a setting that may be left out
					f.text = strings.ReplaceAll(f.text, "${"+name+"}", "${"+name+":-}")
				}
			}
			f.vars["CLAUDE_PROJECT_DIR"] = "." // where servers start
			files = append(files, f)
		}
	}
	return files
}
