package config

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
)

// Paths are where Pawl keeps things.
type Paths struct {
	ConfigDir string // what the user writes
	DataDir   string // what is worth a backup
	StateDir  string // what expires, or belongs to this machine
	CacheDir  string // what sandboxed builds download; empty for the default
	// DatabaseURL, if set, is of the PostgreSQL that stands in for the file [Paths.Database].
	DatabaseURL string
}

// PathsIn puts everything in one directory, as PAWL_HOME does.
func PathsIn(home string) Paths { return Paths{home, home, home, filepath.Join(home, "cache"), ""} }

// ConfigFile returns the path of the user's config.toml.
func (p Paths) ConfigFile() string { return filepath.Join(p.ConfigDir, "config.toml") }

// Database returns the path of the store.
func (p Paths) Database() string { return filepath.Join(p.DataDir, "pawl.db") }

// Projects returns the directory of what the user has said of each project.
func (p Paths) Projects() string { return filepath.Join(p.DataDir, "projects") }

// Vaults returns the directory of the agents' secrets.
func (p Paths) Vaults() string { return filepath.Join(p.DataDir, "vaults") }

// Worktrees returns the directory of sessions' Git worktrees.
func (p Paths) Worktrees() string { return filepath.Join(p.DataDir, "worktrees") }

// Workspaces returns the directory of the projects that a server made a root for.
func (p Paths) Workspaces() string { return filepath.Join(p.DataDir, "workspaces") }

// Evals returns the directory in which the runs of evaluations work.
func (p Paths) Evals() string { return filepath.Join(p.DataDir, "evals") }

// Token returns the path of a server's own bearer token.
func (p Paths) Token() string { return filepath.Join(p.StateDir, "token") }

// Servers returns the directory by which the servers of this home can be reached, to be upgraded.
func (p Paths) Servers() string { return filepath.Join(p.StateDir, "servers") }

// Output returns the directory of long results and of commands' records.
func (p Paths) Output() string { return filepath.Join(p.StateDir, "output") }

// Checkpoints returns the directory of workspaces' earlier states.
func (p Paths) Checkpoints() string { return filepath.Join(p.StateDir, "checkpoints") }

// Workbenches returns the directory of workbenches' versions.
func (p Paths) Workbenches() string { return filepath.Join(p.StateDir, "workbenches") }

// Key returns the path of the key to vaults and checkpoints. It lies apart from
// the vaults, so that a backup of those does not open them.
func (p Paths) Key() string { return filepath.Join(p.StateDir, "key") }

// FindPaths follows PAWL_DATABASE_URL and PAWL_HOME, or else the XDG base directories, on macOS too.
func FindPaths() (Paths, error) {
	paths, err := findDirs()
	paths.DatabaseURL = strings.TrimSpace(os.Getenv("PAWL_DATABASE_URL"))
	return paths, err
}

func findDirs() (Paths, error) {
	if home := os.Getenv("PAWL_HOME"); home != "" {
		home, err := filepath.Abs(home)
		return PathsIn(home), err
	}
	var err error
	xdg := func(variable, fallback string) string {
		base := os.Getenv(variable)
		if !filepath.IsAbs(base) { // the specification says to ignore a relative path
			if base = filepath.Join(os.Getenv("HOME"), fallback); !filepath.IsAbs(base) {
				err = errors.New("there is no home directory to keep sessions in: set PAWL_HOME or HOME")
			}
		}
		return filepath.Join(base, "pawl")
	}
	paths := Paths{
		ConfigDir: xdg("XDG_CONFIG_HOME", ".config"),
		DataDir:   xdg("XDG_DATA_HOME", ".local/share"),
		StateDir:  xdg("XDG_STATE_HOME", ".local/state"),
	}
	return paths, err
}
