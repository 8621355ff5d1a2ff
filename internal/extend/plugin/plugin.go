// Package plugin installs and reads bundles of skills, commands, agents, hooks and
// MCP servers, which are laid out as Claude Code's are.
package plugin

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

	"github.com/pawl-runtime/pawl/hook/command"
	"github.com/pawl-runtime/pawl/internal/config"
	"github.com/pawl-runtime/pawl/internal/rawjson"
)

// A Plugin is a plugin's directory, read.
type Plugin struct {
	Name, Version, Description string
	// Root holds its files, and Data is for what its programs keep across updates.
	Root, Data string
	// These are the paths to search.
	Skills, Commands, Agents []string
	Settings                 map[string]Setting
	// Problems name the parts that are left out.
	Problems []error

	hooks   []command.Command
	servers map[string]Server
	values  map[string]string // of Settings
}

// A Server is an entry of .mcp.json. Only the fields that say what it runs are looked into.
type Server map[string]json.RawMessage

type manifest struct {
	Name, Version, Description string
	Skills, Commands, Agents   oneOrMore
	Hooks, MCPServers          oneOrMore
	UserConfig                 map[string]Setting
}

// oneOrMore holds paths, or objects that stand in place of the files.
type oneOrMore []json.RawMessage

func (m *oneOrMore) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*[]json.RawMessage)(m)) != nil {
		*m = oneOrMore{slices.Clone(data)}
	}
	return nil
}

// Read reads the plugin in root. The name is for one that has no manifest.
func Read(root, name string) (Plugin, error) {
	var m manifest
	for _, file := range []string{".pawl-plugin/plugin.json", ".claude-plugin/plugin.json", "plugin.json"} {
		text, err := config.ReadText(filepath.Join(root, file))
		if err == nil && text == "" {
			continue
		}
		if err == nil {
			err = json.Unmarshal([]byte(text), &m)
		}
		if err != nil {
			return Plugin{}, fmt.Errorf("%s: %w", file, err)
		}
		break
	}
	p := Plugin{Name: cmp.Or(m.Name, name), Version: m.Version, Description: m.Description, Root: root, Settings: m.UserConfig}
	if !isName(p.Name) {
		return p, fmt.Errorf(`%q is no name for a plugin: give it a "name" of up to 64 letters, digits, - and _ in plugin.json`, p.Name)
	}
	for key, s := range p.Settings {
		if err := s.check(key); err != nil {
			return p, fmt.Errorf("the setting %q: %w", key, err)
		}
	}
	p.Skills = append([]string{filepath.Join(root, "skills")}, p.paths(m.Skills, "")...)
	if _, err := os.Stat(filepath.Join(root, "SKILL.md")); err == nil {
		p.Skills = append(p.Skills, root)
	}
	p.Commands, p.Agents = p.paths(m.Commands, "commands"), p.paths(m.Agents, "agents")
	for _, text := range p.texts(m.Hooks, "hooks/hooks.json") {
		hooks, err := command.Parse(text)
		p.hooks = append(p.hooks, slices.DeleteFunc(hooks, func(c command.Command) bool { return p.leaks(c.Args == nil, append([]string{c.Run}, c.Args...)) })...)
		p.note("hooks", err)
	}
	p.servers = map[string]Server{}
	for _, text := range p.texts(m.MCPServers, ".mcp.json") {
		var file struct{ MCPServers map[string]Server }
		err := json.Unmarshal(text, &file)
		if err == nil && file.MCPServers == nil {
			err = json.Unmarshal(text, &file.MCPServers) // the servers with nothing around them
		}
		p.note("MCP servers", err)
		if err == nil {
			maps.Copy(p.servers, file.MCPServers)
		}
	}
	maps.DeleteFunc(p.servers, func(_ string, s Server) bool { return s == nil || p.leaks(false, s.argv()) })
	return p, nil
}

func isName(name string) bool {
	return name != "" && len(name) <= 64 && name[0] != '-' && strings.Trim(strings.ToLower(name), "abcdefghijklmnopqrstuvwxyz0123456789-_") == ""
}

func (p *Plugin) note(part string, err error) {
	if err != nil {
		p.Problems = append(p.Problems, fmt.Errorf("plugin %s: %s: %w", p.Name, part, err))
	}
}

// paths returns those that the manifest gives, or else the usual one.
func (p *Plugin) paths(given oneOrMore, usual string) (paths []string) {
	if given == nil && usual != "" {
		return []string{filepath.Join(p.Root, usual)}
	}
	for _, raw := range given {
		var path string
		if json.Unmarshal(raw, &path) != nil || !filepath.IsLocal(path) {
			p.note("plugin.json", fmt.Errorf("%.80s is no path inside the plugin", raw))
		} else if _, err := os.Stat(filepath.Join(p.Root, path)); err != nil {
			p.note("plugin.json", fmt.Errorf("%s: %w", path, errors.Unwrap(err)))
		} else {
			paths = append(paths, filepath.Join(p.Root, path))
		}
	}
	return paths
}

// texts returns the JSON of the usual file, and of the files and objects that the manifest gives.
func (p *Plugin) texts(given oneOrMore, usual string) (texts [][]byte) {
	paths := []string{filepath.Join(p.Root, usual)}
	for _, raw := range given {
		if raw[0] == '{' {
			texts = append(texts, raw)
		} else {
			paths = append(paths, p.paths(oneOrMore{raw}, "")...)
		}
	}
	for i, path := range paths {
		text, err := config.ReadText(path)
		p.note(usual, err)
		if text != "" && !slices.Contains(paths[:i], path) {
			texts = append(texts, []byte(text))
		}
	}
	return texts
}

// leaks reports a command line that would put a setting before a shell, or a secret where any process can see it.
func (p *Plugin) leaks(shell bool, argv []string) bool {
	for _, key := range slices.Sorted(maps.Keys(p.Settings)) {
		if (shell || p.Settings[key].Sensitive) && strings.Contains(strings.Join(argv, " "), "${user_config."+key+"}") {
			p.note(argv[0], fmt.Errorf("it does not run, since it has the setting %s in its command line; it should read $%s", key, variableOf(key)))
			return true
		}
	}
	return false
}

// Hooks returns its command hooks, with their environment.
func (p Plugin) Hooks() []command.Command {
	env := []string{"CLAUDE_PLUGIN_ROOT=" + p.Root, "CLAUDE_PLUGIN_DATA=" + p.Data}
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(p.values)) {
		env = append(env, variableOf(key)+"="+p.values[key])
		pairs = append(pairs, "${user_config."+key+"}", "${"+variableOf(key)+"}")
	}
	hooks, rename := slices.Clone(p.hooks), strings.NewReplacer(pairs...)
	for i, c := range hooks {
		c.Env, c.Matcher, c.Run, c.Args = env, p.ToolNames(c.Matcher), rename.Replace(c.Run), slices.Clone(c.Args)
		for j := range c.Args {
			c.Args[j] = rename.Replace(c.Args[j])
		}
		hooks[i] = c
	}
	return hooks
}

// ToolNames takes out of a text the prefix that Claude Code gives to the plugin's servers, and Pawl does not.
func (p Plugin) ToolNames(text string) string {
	return strings.ReplaceAll(text, "mcp__plugin_"+p.Name+"_", "mcp__")
}

// Servers returns its MCP servers by name. Those that are programs get the variables that hooks do, in terms of [Plugin.Vars].
func (p Plugin) Servers() map[string]Server {
	servers := map[string]Server{}
	for name, s := range p.servers {
		env := map[string]string{"CLAUDE_PLUGIN_ROOT": "${CLAUDE_PLUGIN_ROOT}", "CLAUDE_PLUGIN_DATA": "${CLAUDE_PLUGIN_DATA}"}
		for key := range p.values {
			env[variableOf(key)] = "${user_config." + key + "}"
		}
		if s = maps.Clone(s); s["command"] != nil && (s["env"] == nil || json.Unmarshal(s["env"], &env) == nil) {
			s["env"], _ = json.Marshal(env)
		}
		servers[name] = s
	}
	return servers
}

// Declared returns each server as the plugin wrote it, on one line. Its environment can run code too, so nothing is left out.
func (p Plugin) Declared() map[string]string {
	lines := map[string]string{}
	for name, s := range p.servers {
		line, _ := rawjson.Marshal(s) // it has been read as JSON
		lines[name] = string(line)
	}
	return lines
}

// argv returns the server's command line, if it is a program.
func (s Server) argv() []string {
	var program string
	var args []string
	if json.Unmarshal(s["command"], &program) != nil {
		return nil
	}
	_ = json.Unmarshal(s["args"], &args) // whoever starts it says what is wrong
	return append([]string{program}, args...)
}
