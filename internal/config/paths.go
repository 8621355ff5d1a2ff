package config

import (
	"errors"
	"os"
	"path/filepath"
)

// Paths are where Pawl keeps things.
type Paths struct {
	ConfigDir string // config.toml and the user's AGENTS.md
	Database  string
	OutputDir string
}

// ConfigFile returns the path of the user's config.toml.
func (p Paths) ConfigFile() string { return filepath.Join(p.ConfigDir, "config.toml") }

// PathsIn puts everything in one directory, as PAWL_HOME does.
func PathsIn(home string) Paths {
	return Paths{ConfigDir: home, Database: filepath.Join(home, "pawl.db"), OutputDir: filepath.Join(home, "output")}
}

// FindPaths follows PAWL_HOME, or else the XDG base directories, on macOS too.
func FindPaths() (Paths, error) {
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
		Database:  filepath.Join(xdg("XDG_DATA_HOME", ".local/share"), "pawl.db"),
		OutputDir: filepath.Join(xdg("XDG_STATE_HOME", ".local/state"), "output"),
	}
	return paths, err
}
