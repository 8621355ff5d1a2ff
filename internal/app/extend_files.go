package app

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/config"
	"github.com/pawl-runtime/pawl/internal/disk"
	"github.com/pawl-runtime/pawl/internal/extend"
	"github.com/pawl-runtime/pawl/internal/private"
)

// A Scope is the agents, skills and commands that a project's turns have, or those that all turns have.
type Scope struct {
	extend.Library
	// Folder is where the scope's own are written.
	Folder extend.Folder

	closed []string // what a project's members may not write to; nil in the user's scope
	guard  private.Guard
}

// Scope returns that of the project in dir, or with "" the user's.
func (a *App) Scope(dir string) (Scope, error) {
	c, err := a.UserConfig()
	if dir == "" {
		plugins, _ := a.plugins(c, func(error) {}) // the list of plugins says what is wrong with them
		l := a.library(&config.Project{}, c, event.Settings{Dir: a.Paths.ConfigDir}, plugins)
		l.Dir = ""
		return Scope{Library: l, Folder: l.UserFolder(), guard: a.Change}, cmp.Or(err, os.MkdirAll(a.Paths.ConfigDir, 0o700))
	}
	l, err := a.Library(event.Settings{Dir: dir})
	// In a project that is the user's home, these would define the user's own agents, which get secrets.
	closed := resolveAll("/", []string{"~/.pawl", "~/.agents", "~/.claude"})
	if _, made := disk.Within(resolveAll("/", []string{a.Paths.Workspaces()})[0], dir); made {
		closed = []string{} // it lies in Pawl's home, and is no part of the settings
	} else {
		closed = append(closed, a.ownPaths()...)
	}
	return Scope{l, l.ProjectFolder(), closed, nil}, err
}

// Put writes an agent's or a skill's file.
func (s Scope) Put(kind extend.Kind, name string, head extend.Head, body string) error {
	return s.write(kind, name, func() error { return s.Folder.Put(kind, name, head, body) })
}

func (s Scope) write(kind extend.Kind, name string, put func() error) error {
	path, exists := s.Folder.Path(kind, name)
	if err := checkName("new "+string(kind), name); err != nil && !exists {
		return err
	}
	if kind == extend.Agent && IsBuiltinAgent(name) {
		return settingsError{fmt.Errorf("the agent %s is built in: choose another name", name)}
	}
	if err := s.check(path); err != nil {
		return err
	}
	err := s.guard.Do(put)
	if errors.Is(err, extend.ErrInvalid) {
		err = settingsError{err}
	}
	return err
}

// Delete removes an agent's or a skill's file.
func (s Scope) Delete(kind extend.Kind, name string) error {
	path, exists := s.Folder.Path(kind, name)
	if err := s.check(path); err != nil && exists {
		return err
	}
	switch err := s.guard.Do(func() error { return s.Folder.Delete(kind, name) }); {
	case errors.Is(err, fs.ErrNotExist):
		return missingError{fmt.Errorf("no %s named %q is defined here", kind, name)}
	case errors.Is(err, extend.ErrInvalid):
		return settingsError{err}
	default:
		return err
	}
}

func (s Scope) check(path string) error {
	if s.closed == nil {
		return nil
	}
	if info, err := os.Stat(s.Dir); err != nil || !info.IsDir() {
		return settingsError{errors.New("the project's directory is gone")}
	}
	if s.Hides(path) || slices.ContainsFunc(s.closed, func(dir string) bool { _, inside := disk.Within(dir, path); return inside }) {
		return settingsError{errors.New("the file would lie in the user's own settings, or where a mask or a rule hides it")}
	}
	return nil
}

// IsBuiltinAgent reports whether a name is one that no file can define.
func IsBuiltinAgent(name string) bool {
	return slices.Contains([]string{AgentName, reviewer, Judge, Improver}, strings.ToLower(name))
}

// BuiltinInstructions returns how the instructions of the agent [AgentName] begin.
func BuiltinInstructions() string { return systemPrompt }
