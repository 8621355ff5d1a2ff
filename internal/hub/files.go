package hub

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/disk"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/policy"
	"github.com/pawl-runtime/pawl/sandbox"
	"github.com/pawl-runtime/pawl/store"
	"github.com/pawl-runtime/pawl/tool"
)

const maxEntries = 50_000 // of one directory

// A Workspace is a session's files, as its own file tools may reach them without asking. It must be closed.
type Workspace struct {
	*disk.Confined
	dir    string
	policy policy.Policy
	hides  func(string) bool
}

// Workspace opens that of a session.
func (h *Hub) Workspace(ctx context.Context, s store.Session) (*Workspace, error) {
	settings := s.Settings
	settings.Model, settings.Fallback = "", nil
	agent, err := h.App.For(ctx, settings)
	if err != nil || settings.Dir == "" {
		return nil, resource.Conflictf("the session's workspace cannot be opened: %v", cmp.Or(err, fs.ErrNotExist))
	}
	home, _ := os.UserHomeDir()
	p := policy.Policy{Mode: policy.All, Rules: agent.Rules, Home: home, Sandbox: sandbox.Policy{
		Writes: sandbox.Writes(settings.Sandbox), Dirs: append([]string{settings.Dir}, settings.AddDirs...),
		Masked: slices.Concat(agent.Sandbox.Masked, settings.Masked), Protected: agent.Sandbox.Protected,
	}}
	return &Workspace{disk.Confine(p.Sandbox.Dirs, nil), settings.Dir, p, p.Hider()}, nil
}

// resolve returns where a path leads, if that is in the workspace and may be read.
func (w *Workspace) resolve(name string) (string, error) {
	path := name
	if !filepath.IsAbs(path) {
		path = filepath.Join(w.dir, path)
	}
	path, err := disk.Resolve(disk.Host(), filepath.Clean(path))
	if err != nil || !slices.ContainsFunc(w.policy.Sandbox.Dirs, func(dir string) bool { return within(dir, path) }) || w.hides(path) {
		return "", resource.NotFound("file", name)
	}
	return path, nil
}

// explain keeps what the disk says of a caller's path from counting as the server's own failure.
func explain(name string, err error) error {
	switch {
	case err == nil, errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EIO):
		return err
	case errors.Is(err, fs.ErrNotExist):
		return resource.NotFound("file", name)
	}
	return resource.Invalidf("%s: %v", name, err)
}

func (w *Workspace) describe(path string) (resource.File, error) {
	info, err := w.Lstat(path)
	if err != nil {
		return resource.File{}, err
	}
	f := resource.File{Path: path, Kind: "other", Modified: info.ModTime().UTC()}
	if rel, ok := disk.Within(w.dir, path); ok {
		f.Path = rel
	}
	switch mode := info.Mode(); {
	case mode.IsRegular():
		f.Kind, f.Size = "file", info.Size()
	case mode.IsDir():
		f.Kind = "directory"
	case mode&fs.ModeSymlink != 0:
		f.Kind = "link"
	}
	return f, nil
}

// Describe returns those of some absolute paths that exist and may be read.
func (w *Workspace) Describe(paths []string) (files []resource.File) {
	for _, path := range paths {
		if f, err := w.describe(path); err == nil && !w.hides(path) {
			files = append(files, f)
		}
	}
	return files
}

// List returns the absolute paths in a directory that may be read, in order.
func (w *Workspace) List(name string) (paths []string, _ error) {
	dir, err := w.resolve(name)
	if err != nil {
		return nil, err
	}
	entries, more, err := disk.List(w, dir, maxEntries)
	if more {
		return nil, resource.Invalidf("%s has more than %d entries, which is too many to list", name, maxEntries)
	}
	for _, entry := range entries {
		if path := filepath.Join(dir, entry.Name()); !w.hides(path) {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths, explain(name, err)
}

// Open opens a regular file.
func (w *Workspace) Open(name string) (*os.File, fs.FileInfo, error) {
	path, err := w.resolve(name)
	if err != nil {
		return nil, nil, err
	}
	f, info, err := disk.Open(w, path)
	return f, info, explain(name, err)
}

func (w *Workspace) writable(name string) (string, error) {
	path, err := w.resolve(name)
	if err != nil {
		return "", err
	}
	if v := w.policy.Judge("write", 0, tool.Intent{Subject: path, Writes: []string{path}}); v.Decision != policy.Allowed {
		return "", resource.Forbiddenf("%s", v.Reason)
	}
	return path, nil
}

// Write replaces a file whole, or makes it and its directories.
func (w *Workspace) Write(u resource.Upload) (resource.File, error) {
	path, err := w.writable(u.Path)
	if err != nil {
		return resource.File{}, err
	}
	like, err := w.Lstat(path)
	if err != nil {
		like = nil
	} else if err := disk.Regular(like.Mode()); err != nil {
		return resource.File{}, explain(u.Path, err)
	}
	draft := disk.NewDraft(w, path, access.Secret())
	if err = draft.Write(u.Data, like); err == nil {
		err = draft.Commit()
	}
	if err != nil {
		draft.Discard()
		return resource.File{}, explain(u.Path, err)
	}
	return w.describe(path)
}

// Delete removes a regular file.
func (w *Workspace) Delete(name string) error {
	path, err := w.writable(name)
	if err != nil {
		return err
	}
	info, err := w.Lstat(path)
	if err == nil {
		err = disk.Regular(info.Mode())
	}
	// Of a link it would be the target that went, which is not what was named.
	if named, _ := os.Lstat(filepath.Join(w.dir, name)); named != nil && named.Mode()&fs.ModeSymlink != 0 {
		err = disk.Regular(named.Mode())
	}
	if err == nil {
		err = disk.Remove(w, path)
	}
	return explain(name, err)
}
