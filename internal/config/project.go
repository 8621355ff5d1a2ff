package config

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/pawl-runtime/pawl/internal/disk"
	"github.com/pawl-runtime/pawl/internal/private"
	"github.com/pawl-runtime/pawl/internal/provider"
)

// A Project is a directory with settings of its own, and what the user has said of it.
type Project struct {
	Root string
	// Text is its .pawl/config.toml. It is read once, so what is trusted is what is used.
	Text string

	readErr    error
	companions []Companion // nil until they are read
	record     projectRecord
	path       string          // of the record
	above      []projectRecord // of the trusted projects that it lies in
}

// A projectRecord is kept in Pawl's home, where neither a clone nor an agent can write.
type projectRecord struct {
	Root    string   `json:"root"`
	Trusted string   `json:"trusted,omitempty"` // the digest of the settings that the user trusts
	Allow   []string `json:"allow,omitempty"`   // from "always allow"
	// Companions holds the digests of the trusted companions, by name.
	Companions map[string]string `json:"companions,omitempty"`

	// These are the trusted settings' restrictions. They hold until the user trusts
	// others, so that neither a change to the file nor a new project inside lifts them.
	Ask  []string `json:"ask,omitempty"`
	Deny []string `json:"deny,omitempty"`
	Mask []string `json:"mask,omitempty"`
}

// FindProject returns the project that dir lies in: the nearest directory with
// settings, from dir up to the root of its repository, or else that root, or else dir.
func FindProject(paths Paths, dir string) (*Project, error) {
	top, inRepository := disk.Repository(disk.Host(), dir)
	if !inRepository {
		top = dir
	}
	p := &Project{Root: top}
	for _, candidate := range disk.Descend(top, dir) {
		if _, err := os.Lstat((&Project{Root: candidate}).File()); err == nil {
			p.Root = candidate
		}
	}
	if !sameFile(p.File(), paths.ConfigFile()) { // as with PAWL_HOME=~/.pawl, in ~
		p.Text, p.readErr = read(p.File())
	}
	err := p.load(paths)
	for _, outer := range disk.Descend("/", filepath.Dir(p.Root)) {
		o := &Project{Root: outer}
		err = cmp.Or(err, o.load(paths))
		p.above = append(p.above, o.record)
	}
	return p, err
}

func (p *Project) load(paths Paths) error {
	p.path = filepath.Join(paths.Projects(), digest(p.Root)[:32]+".json")
	data, err := os.ReadFile(p.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return cmp.Or(err, p.decode(data))
}

func (p *Project) decode(data []byte) error {
	if p.record = (projectRecord{}); data != nil && json.Unmarshal(data, &p.record) != nil {
		return &Error{File: p.path, Problem: "it is damaged; delete it, and trust the project again"}
	}
	return nil
}

func sameFile(a, b string) bool {
	infoA, err := os.Stat(a)
	if err != nil {
		return false
	}
	infoB, err := os.Stat(b)
	return err == nil && os.SameFile(infoA, infoB)
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}

// File returns the path of the project's settings.
func (p *Project) File() string { return filepath.Join(p.Root, ".pawl", "config.toml") }

// Untrusted says why the project's settings are ignored, or returns nil if they are not or there are none.
func (p *Project) Untrusted() error {
	switch {
	case p.readErr != nil:
		return fmt.Errorf("%s is ignored, and cannot be trusted: %w", p.File(), p.readErr)
	case p.Text == "" || p.record.Trusted == digest(p.Text):
		return nil
	case p.record.Trusted != "":
		return fmt.Errorf("%s has changed since you trusted it, and is ignored; read it, then run: pawl trust", p.File())
	}
	return fmt.Errorf("%s is ignored until you trust it; read it, then run: pawl trust", p.File())
}

// Trust makes the project's settings count for as long as they stay as they are.
func (p *Project) Trust() error {
	if p.readErr != nil {
		return &Error{File: p.File(), Problem: p.readErr.Error()}
	}
	c, err := p.parse()
	if err != nil {
		return err
	}
	return p.update(func(r *projectRecord) {
		r.Companions = map[string]string{}
		for _, f := range p.Companions() {
			r.Companions[f.Name] = digest(f.Text)
		}
		r.Trusted = digest(p.Text)
		r.Ask = c.Permissions.Ask
		r.Deny = c.Permissions.Deny
		r.Mask = c.Mask
	})
}

// Revoke forgets all that the user has said of the project.
func (p *Project) Revoke() error { return p.update(func(r *projectRecord) { *r = projectRecord{} }) }

// Allow remembers rules for all the project's sessions.
func (p *Project) Allow(rules []string) error {
	return p.update(func(r *projectRecord) {
		r.Allow = slices.Compact(slices.Sorted(slices.Values(slices.Concat(r.Allow, rules))))
	})
}

func (p *Project) update(change func(*projectRecord)) error {
	return private.Update(p.path, func(old []byte) ([]byte, error) {
		if err := p.decode(old); err != nil {
			return nil, err
		}
		change(&p.record)
		p.record.Root = p.Root
		return json.MarshalIndent(p.record, "", "  ")
	})
}

func (p *Project) parse() (*Config, error) {
	c, err := parse(p.File(), p.Text)
	if err == nil && c.Checkpoints != (Config{}).Checkpoints {
		err = c.Blame(errors.New("all projects share them, so set this in your own config.toml"), "checkpoints")
	}
	if err == nil && lineOf(p.Text, []string{"telemetry"}) > 0 {
		err = c.Blame(errors.New("all projects share it, so set this in your own config.toml"), "telemetry")
	}
	if err == nil && c.Computer != (Computer{}) {
		err = c.Blame(errors.New("the desktop is yours and no project's, so set this in your own config.toml"), "computer")
	}
	return c, err
}

// Over returns the settings that hold in the project. A value of its own wins, if
// it is trusted; lists add up, so it cannot take away a rule or a mask of the user's.
func (p *Project) Over(user *Config) (*Config, error) {
	own := &Config{}
	if p.Untrusted() == nil && p.Text != "" {
		var err error
		if own, err = p.parse(); err != nil {
			return user, err
		}
	}
	c := *own
	c.under, c.Checkpoints, c.Computer = user, user.Checkpoints, user.Computer
	if c.Model == "" {
		c.Model, c.BaseURL = user.Model, cmp.Or(c.BaseURL, user.BaseURL)
	}
	if c.Fallback == nil {
		c.Fallback = user.Fallback
	}
	c.Effort = cmp.Or(c.Effort, user.Effort)
	c.Shell.Wait = cmp.Or(c.Shell.Wait, user.Shell.Wait)
	c.Sandbox = cmp.Or(c.Sandbox, user.Sandbox)
	c.Network = cmp.Or(c.Network, user.Network)
	c.AddDirs = slices.Concat(user.AddDirs, c.AddDirs)
	c.Permissions.Mode = cmp.Or(c.Permissions.Mode, user.Permissions.Mode)
	c.Permissions.Allow = slices.Concat(user.Permissions.Allow, c.Permissions.Allow, p.record.Allow)
	c.Permissions.Ask = user.Permissions.Ask
	c.Permissions.Deny = user.Permissions.Deny
	c.Mask = user.Mask
	for _, r := range append(slices.Clip(p.above), p.record) {
		c.Permissions.Ask = slices.Concat(c.Permissions.Ask, r.Ask)
		c.Permissions.Deny = slices.Concat(c.Permissions.Deny, r.Deny)
		c.Mask = slices.Concat(c.Mask, r.Mask)
	}
	c.Limits, c.Subagents, c.Advisor = own.Limits.over(user.Limits), own.Subagents.over(user.Subagents), own.Advisor.over(user.Advisor)
	c.MCP, c.Hooks, c.Plugins = own.MCP.over(user.MCP), own.Hooks.over(user.Hooks), own.Plugins.over(user.Plugins)
	c.Web, c.Memory, c.Titles = own.Web.over(user.Web), own.Memory.over(user.Memory), own.Titles.over(user.Titles)
	c.Schedules = own.Schedules.over(user.Schedules)
	c.Telemetry, c.Strict = user.Telemetry, own.Strict || user.Strict
	c.Providers = map[string]provider.Entry{}
	maps.Copy(c.Providers, user.Providers)
	maps.Copy(c.Providers, own.Providers)
	return &c, nil
}
