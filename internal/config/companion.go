package config

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// companionNames are a project's other files that name programs to run, and so need trust.
func companionNames() []string {
	return []string{".mcp.json", ".pawl/hooks.json", ".claude/settings.json", ".claude/settings.local.json"}
}

// A Companion is a file that is trusted together with a project's settings.
type Companion struct {
	Name string // from the project's root
	Path string
	Text string

	err error
}

// Companions returns those that the project has, trusted or not. They are read
// once, so what is trusted is what is used.
func (p *Project) Companions() []Companion {
	if p.companions == nil {
		p.companions = []Companion{}
		for _, name := range companionNames() {
			f := Companion{Name: name, Path: filepath.Join(p.Root, name)}
			f.Text, f.err = read(f.Path)
			if strings.HasPrefix(name, ".claude/") {
				f.Text = hooksOf(f.Text)
			}
			if f.Text != "" || f.err != nil {
				p.companions = append(p.companions, f)
			}
		}
	}
	return p.companions
}

// hooksOf returns the only part of Claude Code's settings that Pawl uses. The rest
// changes often and may hold keys, so it is neither trusted nor shown.
func hooksOf(text string) string {
	var settings struct {
		Hooks           map[string]json.RawMessage `json:"hooks"`
		DisableAllHooks bool                       `json:"disableAllHooks,omitempty"`
	}
	switch {
	case !strings.Contains(text, `"hooks"`):
		return ""
	case json.Unmarshal([]byte(text), &settings) != nil:
		return text // whoever parses it says what is wrong
	case len(settings.Hooks) == 0 || settings.DisableAllHooks:
		return ""
	}
	var b strings.Builder
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", "  ")
	_ = enc.Encode(settings) // it has just been read
	return b.String()
}

// Companion returns the file with the given name, whose Text is empty if there is
// none. With an error, which says why, the file must be ignored.
func (p *Project) Companion(name string) (Companion, error) {
	i := slices.IndexFunc(p.Companions(), func(f Companion) bool { return f.Name == name })
	if i < 0 {
		return Companion{Name: name, Path: filepath.Join(p.Root, name)}, nil
	}
	switch f, trusted := p.companions[i], p.record.Companions[name]; {
	case f.err != nil:
		return f, fmt.Errorf("%s is ignored, and cannot be trusted: %w", f.Path, f.err)
	case trusted == digest(f.Text):
		return f, nil
	case trusted != "":
		return f, fmt.Errorf("%s has changed since you trusted it, and is ignored; read it, then run: pawl trust", f.Path)
	default:
		return f, fmt.Errorf("%s is ignored until you trust it; read it, then run: pawl trust", f.Path)
	}
}
