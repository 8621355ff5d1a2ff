// Package extend finds what people add to Pawl with files: skills, prompt templates
// and named agents, of their own, of a project and of plugins.
package extend

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/internal/disk"
	"github.com/pawl-runtime/pawl/internal/extend/plugin"
	"github.com/pawl-runtime/pawl/internal/frontmatter"
)

// A Kind is what a Markdown file defines. With an s, it is the name of the directories that hold such files.
type Kind string

// The kinds.
const (
	Skill   Kind = "skill"
	Command Kind = "command"
	Agent   Kind = "agent"
)

// A Library is the places to look in; any may be empty. Of two entries with one name, the project's
// counts before the user's. A plugin's are named PLUGIN:NAME.
type Library struct {
	// Root is the project's, and Dir the directory in it where the work is done.
	Root, Dir       string
	Home, ConfigDir string
	Plugins         []plugin.Plugin
	// Hides reports whether a path is kept from the model.
	Hides func(path string) bool
	Warn  func(error)
}

// An Entry is a skill, a command or an agent.
type Entry struct {
	frontmatter.Doc
	Kind Kind
	// Source is "project", "user" or "plugin".
	Source string
	// Within is the directory, free of links, that holds the entry and all that it needs.
	Within string

	plugin *plugin.Plugin
	root   string
}

// A place is where entries are searched for, and the directory that their links may not leave, if any.
type place struct {
	source, path, bound string
	own                 bool // it lies in Pawl's home, which is masked
	plugin              *plugin.Plugin
}

func (l Library) places(kind Kind) (places []place) {
	leaf := string(kind) + "s"
	usual := func(source, dir, bound string) {
		for _, name := range []string{".pawl", ".agents", ".claude"} {
			if path := filepath.Join(dir, name, leaf); path != filepath.Join(l.ConfigDir, leaf) {
				places = append(places, place{source: source, path: path, bound: bound})
			}
		}
	}
	for _, dir := range slices.Backward(append([]string{l.Root}, disk.Descend(l.Root, l.Dir)...)) {
		if dir != l.Home && dir != "" {
			usual("project", dir, l.Root)
		}
	}
	if l.ConfigDir != "" {
		places = append(places, place{source: "user", path: filepath.Join(l.ConfigDir, leaf), own: true})
	}
	if l.Home != "" {
		usual("user", l.Home, "")
	}
	for i, p := range l.Plugins {
		for _, path := range map[Kind][]string{Skill: p.Skills, Command: p.Commands, Agent: p.Agents}[kind] {
			places = append(places, place{"plugin", path, p.Root, true, &l.Plugins[i]})
		}
	}
	return places
}

// admit keeps a link from bringing a file before the model that it may not read.
// A repository may be a stranger's, so its links must also stay inside it.
func (l Library) admit(p place, target string) error {
	if p.bound != "" {
		if rel, inside := disk.Within(resolve(p.bound), target); !inside || strings.HasPrefix(strings.ToLower(rel), ".git/") {
			return errors.New("it is a link that leads out of the " + p.source)
		}
	}
	if p.own {
		if _, inside := disk.Within(resolve(cmp.Or(p.bound, p.path)), target); inside {
			return nil
		}
	}
	if l.Hides(target) || l.Hides(filepath.Dir(target)) {
		return errors.New("it is masked, or a rule restricts reading it")
	}
	return nil
}

// Find returns the entries of a kind, sorted by name.
func (l Library) Find(kind Kind) []Entry {
	var entries []Entry
	taken := map[string]bool{}
	for _, p := range l.places(kind) {
		f := frontmatter.Finder{Admit: func(target string) error { return l.admit(p, target) }}
		find := f.Files
		if kind == Skill {
			find = f.Skills
		}
		docs := find(p.path)
		var top string // what holds the place's entries, if it can stand for them all, which keeps the policy short
		if len(docs) > 0 && p.source != "project" {
			if top = resolve(cmp.Or(p.bound, p.path)); !p.own && l.Hides(top) {
				top = ""
			}
		}
		for _, d := range docs {
			e := Entry{Doc: d, Kind: kind, Source: p.source, Within: filepath.Dir(d.Path), plugin: p.plugin, root: l.Root}
			if name := d.Text("name"); kind == Agent && frontmatter.IsName(name) {
				e.Name = name
			}
			if p.plugin != nil {
				if e.Within = top; kind == Skill && filepath.Dir(d.Path) == e.Within && !d.Has("name") {
					e.Name = p.plugin.Name
				}
				e.Name = p.plugin.Name + ":" + e.Name
			} else if filepath.Dir(e.Within) == top {
				e.Within = top
			}
			if key := strings.ToLower(e.Name); !taken[key] {
				taken[key], entries = true, append(entries, e)
			}
		}
		for _, problem := range f.Problems {
			l.Warn(problem)
		}
	}
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
	return entries
}

// In returns the skills, the commands and the agents of one plugin.
func In(p plugin.Plugin, warn func(error)) []Entry {
	l := Library{Plugins: []plugin.Plugin{p}, Hides: func(string) bool { return false }, Warn: warn}
	entries := append(l.Find(Skill), l.Find(Command)...)
	for _, agent := range l.Agents() {
		entries = append(entries, agent.Entry)
	}
	return entries
}

// Content returns the body, with the paths and the plugin's settings that it names filled in.
func (e Entry) Content() string {
	if !strings.Contains(e.Body, "${") {
		return e.Body
	}
	return strings.NewReplacer(e.variables()...).Replace(e.Body)
}

func (e Entry) variables() []string {
	pairs := []string{"${CLAUDE_PROJECT_DIR}", e.root, "${CLAUDE_SKILL_DIR}", filepath.Dir(e.Path)}
	if e.plugin != nil {
		for name, value := range e.plugin.Vars(false) {
			pairs = append(pairs, "${"+name+"}", value)
		}
	}
	return pairs
}

func resolve(path string) string {
	if target, err := disk.Resolve(disk.Host(), path); err == nil {
		return target
	}
	return path
}
