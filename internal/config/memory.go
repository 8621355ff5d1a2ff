package config

import (
	"cmp"
	"path/filepath"
)

// Memory is the table [memory].
type Memory struct {
	Off *bool `toml:"off"`
	// WriteUser lets a model change the user's notes, which reach every project.
	WriteUser *bool  `toml:"write_user"`
	Learn     *bool  `toml:"learn"`
	Model     string `toml:"model"` // that learns; naming one turns that on
}

// IsOn reports whether turns have a memory.
func (t Memory) IsOn() bool { return !switchedOn(t.Off, false) }

// WritesUser reports whether a model may change the user's notes.
func (t Memory) WritesUser() bool { return switchedOn(t.WriteUser, false) }

// Learns reports whether what a turn learned is written down.
func (t Memory) Learns() bool { return switchedOn(t.Learn, t.Model != "") }

func (Memory) validate() (key []string, err error) { return nil, nil }

func (t Memory) over(user Memory) Memory {
	return Memory{cmp.Or(t.Off, user.Off), cmp.Or(t.WriteUser, user.WriteUser), cmp.Or(t.Learn, user.Learn), cmp.Or(t.Model, user.Model)}
}

// Titles is the table [titles].
type Titles struct {
	Auto  *bool  `toml:"auto"`
	Model string `toml:"model"` // naming one turns Auto on
}

// IsAuto reports whether a session's first completed turn gives it a title.
func (t Titles) IsAuto() bool { return switchedOn(t.Auto, t.Model != "") }

func (Titles) validate() (key []string, err error) { return nil, nil }

func (t Titles) over(user Titles) Titles {
	return Titles{cmp.Or(t.Auto, user.Auto), cmp.Or(t.Model, user.Model)}
}

func switchedOn(value *bool, otherwise bool) bool { return *cmp.Or(value, &otherwise) }

// UserNotes returns the directory of the notes that reach every project.
func (p Paths) UserNotes() string { return filepath.Join(p.DataDir, "memory", "user") }

// ProjectNotes returns the directory of a project's notes, or of those that a named agent has in it.
func (p Paths) ProjectNotes(root, agent string) string {
	dir := filepath.Join(p.DataDir, "memory", "projects", dirFor(root))
	if agent != "" {
		dir = filepath.Join(dir, "agents", dirFor(agent))
	}
	return dir
}

// dirFor returns a name that a person recognises, and that no other text shares.
func dirFor(text string) string {
	base := []rune(filepath.Base(text))
	return filepath.Base(string(base[:min(len(base), 40)]) + "-" + digest(text)[:16])
}
