// Package workbench finds, checks and keeps the small apps that agents have.
//
// A [Folder] is where one is written, by people and models whom its viewer need not trust. Nothing is
// served or run from there: its [Files] are copied to a [Shelf], as a version, once they pass the checks.
// Who may do what with one is for package hub to say.
package workbench

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/internal/disk"
)

// Home is the directory of a project's workbenches. It is not in .pawl, which agents cannot write to.
const Home = ".agents/workbenches"

const (
	maxFolders = 100 // of one project or plugin
	maxName    = 64
	builtIn    = "pawl" // the agent that a plugin can name besides its own
	dirPrefix  = "d_"
)

// A Ref names a workbench. A plugin's Name is PLUGIN:NAME.
type Ref struct{ Place, Agent, Name string }

// PlaceOf returns a project's id, or with none a name for the directory.
func PlaceOf(project, dir string) string {
	if project != "" {
		return project
	}
	return fmt.Sprintf("%s%.6x", dirPrefix, sha256.Sum256([]byte(dir)))
}

// Project returns the id of the workbench's project, or "".
func (r Ref) Project() string {
	if strings.HasPrefix(r.Place, dirPrefix) {
		return ""
	}
	return r.Place
}

// IsPlugins reports whether a plugin brings it.
func (r Ref) IsPlugins() bool { return strings.Contains(r.Name, ":") }

// ID can be part of a URL or of a file's name as it is.
func (r Ref) ID() string { return r.Place + "." + r.Agent + "." + r.Name }

// ParseID is the inverse of [Ref.ID]. Of the three parts, only the agent may have dots.
func ParseID(id string) (r Ref, ok bool) {
	place, rest, _ := strings.Cut(id, ".")
	dot := strings.LastIndexByte(rest, '.')
	if dot < 0 {
		return r, false
	}
	r = Ref{place, rest[:dot], rest[dot+1:]}
	return r, isName(r.Place, "") && isName(r.Agent, ".:") && isName(r.Name, ":")
}

func isName(name, also string) bool {
	return name != "" && name[0] != '.' && !strings.ContainsFunc(name, func(r rune) bool {
		return !strings.ContainsRune("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"+also, r)
	})
}

// A Folder holds a workbench's files as they are now.
type Folder struct {
	Ref
	// Dir lies in Root, and is reached from there by no link.
	Root, Dir string
	Plugin    string
}

// Find returns the folders of the project in root, by agent and name.
func Find(place, root string) []Folder { return find(place, root, Home) }

// InPlugin returns those that a plugin brings to a place.
func InPlugin(place, plugin, root string) []Folder {
	folders := find(place, root, "workbenches")
	for i := range folders {
		f := &folders[i]
		f.Plugin, f.Name = plugin, plugin+":"+f.Name
		if f.Agent != builtIn {
			f.Agent = plugin + ":" + f.Agent
		}
	}
	return folders
}

// A Part is a workbench that a plugin would bring.
type Part struct {
	Name string
	Manifest
}

// Declared returns a plugin's workbenches, and warns of those that do not pass the checks. It runs nothing.
func Declared(plugin, root string, warn func(error)) (parts []Part) {
	for _, f := range InPlugin("", plugin, root) {
		files, err := f.Read(func(string) bool { return false })
		part := Part{Name: f.Name}
		if err == nil {
			part.Manifest, err = files.Check()
		}
		if err != nil {
			warn(fmt.Errorf("workbench %s: %w", f.Name, err))
		} else {
			parts = append(parts, part)
		}
	}
	return parts
}

func find(place, root, home string) (folders []Folder) {
	root, err := filepath.EvalSymlinks(root)
	if err != nil {
		return nil
	}
	fsys := disk.Confine([]string{root}, nil)
	defer fsys.Close()
	below := func(dir, also string) (names []string) {
		entries, _, _ := disk.List(fsys, dir, 10*maxFolders) // most projects have none
		for _, e := range entries {
			if e.IsDir() && isName(e.Name(), also) && len(e.Name()) <= maxName {
				names = append(names, e.Name())
			}
		}
		slices.Sort(names)
		return names
	}
	for _, agent := range below(filepath.Join(root, home), ".:") {
		for _, name := range below(filepath.Join(root, home, agent), "") {
			if len(folders) == maxFolders {
				return folders
			}
			folders = append(folders, Folder{Ref: Ref{place, agent, name}, Root: root, Dir: filepath.Join(root, home, agent, name)})
		}
	}
	return folders
}
