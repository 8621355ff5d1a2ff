package workbench

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/internal/digest"
	"github.com/pawl-runtime/pawl/store"
)

const (
	maxVersions = 20
	maxProblem  = 2000
)

// A Shelf keeps the versions and the state of all workbenches, and runs their processes. It is safe for concurrent use.
type Shelf struct {
	dir       string
	histories backend.Table[History]
	states    backend.Table[state]
	places    chan struct{} // for processes

	mu      sync.Mutex
	runners map[string]*runner
	closed  bool
}

// NewShelf returns the shelf whose files are in dir. It touches nothing, and must be closed.
func NewShelf(db backend.Records, dir string) *Shelf {
	return &Shelf{
		dir: dir, runners: map[string]*runner{}, places: make(chan struct{}, maxProcesses),
		histories: backend.Table[History]{DB: db, Kind: "workbench"}, states: backend.Table[state]{DB: db, Kind: "workbench-state"},
	}
}

// History returns an empty one for a workbench that nobody has opened.
func (s *Shelf) History(ctx context.Context, id string) (History, error) {
	h, err := s.histories.Get(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		err = nil
	} else if err == nil {
		err = s.fetch(ctx, h)
	}
	// A backup has the store and not the state directory. The folder is then offered anew.
	if s.isLost(id, h.Version(h.Live)) {
		h.Live, h.Stamp, h.Digest = 0, "", ""
	}
	return h, err
}

// isLost reports whether there is a version, and its files are gone.
func (s *Shelf) isLost(id string, v *Version) bool {
	if v == nil {
		return false
	}
	_, err := os.Stat(s.Dir(id, *v))
	return errors.Is(err, os.ErrNotExist)
}

// Dir returns where a version's files are.
func (s *Shelf) Dir(id string, v Version) string {
	return filepath.Join(s.dir, id, "versions", v.Digest)
}

// Scratch returns a directory for what a workbench's process needs besides.
func (s *Shelf) Scratch(id, name string) string { return filepath.Join(s.dir, id, name) }

// An Offer is of a folder's files, for a new version.
type Offer struct {
	Folder Folder
	Hides  func(path string) bool
	// Again has files checked once more that were refused.
	Again bool
	// Try is the last check, of a version whose files are in place.
	Try func(Version) error
}

// Offer makes a folder's files the live version, or records why not. Files that were
// offered before change nothing, which is how a rollback holds.
func (s *Shelf) Offer(ctx context.Context, o Offer) (History, error) {
	id := o.Folder.ID()
	r := s.runner(id)
	r.offering.Lock()
	defer r.offering.Unlock()
	before, err := s.History(ctx, id)
	stamp, _ := o.Folder.Stamp()
	again := o.Again && before.Problem != ""
	if err != nil || stamp == before.Stamp && !again {
		return before, err
	}
	files, problem := o.Folder.Read(o.Hides)
	if now, _ := o.Folder.Stamp(); now != stamp {
		return before, nil // they are being written
	}
	v := Version{Digest: files.Digest(), Created: time.Now().UTC().Truncate(time.Second)}
	if problem != nil {
		v.Digest = ""
	} else if v.Digest == before.Digest && !again {
		return s.change(ctx, id, func(h *History) error { h.Stamp = stamp; return nil })
	} else if v.Manifest, problem = files.Check(); problem == nil {
		if err := s.keep(id, v, files); err != nil {
			return before, err
		}
		if problem = o.Try(v); problem == nil {
			if err := s.share(ctx, id, v, files); err != nil {
				return before, err
			}
		}
	}
	h, err := s.change(ctx, id, func(h *History) error {
		h.Stamp, h.Digest, h.Problem = stamp, v.Digest, ""
		if before.Live == 0 && s.isLost(id, h.Version(h.Live)) {
			h.Live = 0 // or the same files would be checked again and again
		}
		if problem == nil {
			h.promote(v)
		} else {
			h.Problem = digest.Clip(problem.Error(), maxProblem, " […] ")
		}
		return ctx.Err() // a check that was cut short says nothing of the files
	})
	if err == nil {
		s.prune(h, append(before.Versions, v))
		s.unshare(ctx, h, before.Versions)
	}
	return h, err
}

// change also stops the process of a version that is live no longer.
func (s *Shelf) change(ctx context.Context, id string, change func(*History) error) (History, error) {
	var was int
	h, err := s.histories.Upsert(ctx, id, func(h *History) error {
		h.ID, was = id, h.Live
		return change(h)
	})
	if err == nil && h.Live != was {
		s.runner(id).stop()
	}
	return h, err
}

// keep writes a version's directory, which is there whole or not at all.
func (s *Shelf) keep(id string, v Version, files Files) error {
	dir := s.Dir(id, v)
	if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
		return err
	}
	draft, err := os.MkdirTemp(filepath.Dir(dir), "draft")
	if err != nil {
		return err
	}
	defer os.RemoveAll(draft)
	for name, file := range files {
		if err := writeSynced(filepath.Join(draft, name), file); err != nil {
			return err
		}
	}
	if err := os.Rename(draft, dir); !errors.Is(err, os.ErrExist) {
		return err
	}
	return nil
}

func writeSynced(path string, file File) error {
	mode := os.FileMode(0o400)
	if file.Executable {
		mode = 0o500
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = f.Write(file.Data)
	return errors.Join(err, f.Sync(), f.Close())
}

// prune removes the directories of no kept version. It spares young ones, which another server
// may be about to record, unless they are of versions that this one has known.
func (s *Shelf) prune(h History, known []Version) {
	versions := s.Dir(h.ID, Version{})
	entries, _ := os.ReadDir(versions)
	for _, e := range entries {
		info, err := e.Info()
		isIts := func(v Version) bool { return v.Digest == e.Name() }
		if !slices.ContainsFunc(h.Versions, isIts) && err == nil && (slices.ContainsFunc(known, isIts) || time.Since(info.ModTime()) > time.Minute) {
			_ = os.RemoveAll(filepath.Join(versions, e.Name())) // the next offer tries again
		}
	}
}

func errNoVersion(version int) error { return fmt.Errorf("version %d: %w", version, store.ErrNotFound) }

// Rollback makes a kept version live, until the files change.
func (s *Shelf) Rollback(ctx context.Context, id string, version int) (History, error) {
	if h, err := s.History(ctx, id); err != nil { // which fetches the files that other machines have kept
		return h, err
	}
	return s.change(ctx, id, func(h *History) error {
		v := h.Version(version)
		if v == nil {
			return errNoVersion(version)
		} else if s.isLost(id, v) {
			return fmt.Errorf("the files of %w", errNoVersion(version))
		}
		h.promote(*v)
		if v.Digest == h.Digest {
			h.Problem = ""
		}
		return nil
	})
}

// Report takes a browser's word on how a version loaded. Once one has loaded it, a failure is put down to the browser.
func (s *Shelf) Report(ctx context.Context, id string, version int, problem string) (History, error) {
	return s.change(ctx, id, func(h *History) error {
		v := h.Version(version)
		switch {
		case v == nil:
			return errNoVersion(version)
		case problem == "":
			v.Loaded = v.Problem == ""
		case !v.Loaded:
			v.Problem = "in the browser: " + digest.Clip(problem, maxProblem, " […] ")
			if v.Digest == h.Digest {
				h.Problem = v.Problem
			}
			if h.Live == version {
				h.demote()
			}
		}
		return nil
	})
}

// Sweep forgets the versions and the state of workbenches whose folders have been gone for a time.
func (s *Shelf) Sweep(ctx context.Context, exists func(id string) bool, grace time.Duration) error {
	for h, err := range s.histories.All(ctx, "", "") {
		if err != nil {
			return err
		}
		switch gone := !exists(h.ID); {
		case gone == h.Missed.IsZero():
			_, err = s.change(ctx, h.ID, func(h *History) error {
				h.Missed = time.Time{}
				if gone {
					h.Missed = time.Now()
				}
				return nil
			})
		case gone && time.Since(h.Missed) >= grace:
			if err = s.states.Delete(ctx, h.ID); err == nil || errors.Is(err, store.ErrNotFound) {
				_ = os.RemoveAll(filepath.Join(s.dir, h.ID)) // a process may have left what cannot be removed
				s.unshare(ctx, History{ID: h.ID}, h.Versions)
				err = s.histories.Delete(ctx, h.ID)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}
