package workbench

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"

	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/store"
)

// This file keeps the files of versions in a cluster's database too, so that any server can show them.

// copies reports false if the shelf's directory is the only one.
func (s *Shelf) copies() (_ backend.Table[Files], shared bool) {
	_, shared = s.histories.DB.(backend.Cluster)
	return backend.Table[Files]{DB: s.histories.DB, Kind: "workbench-files"}, shared
}

func copyID(id string, v Version) string { return id + "/" + v.Digest }

func (s *Shelf) share(ctx context.Context, id string, v Version, files Files) error {
	if copies, shared := s.copies(); shared {
		if err := copies.Create(ctx, copyID(id, v), files); !errors.Is(err, backend.ErrExists) {
			return err
		}
	}
	return nil
}

// fetch writes the versions that another server has made, and removes those that it has dropped.
func (s *Shelf) fetch(ctx context.Context, h History) error {
	copies, shared := s.copies()
	if !shared {
		return nil
	}
	fetched := false
	for _, v := range h.Versions {
		if _, err := os.Stat(s.Dir(h.ID, v)); !errors.Is(err, os.ErrNotExist) {
			continue
		}
		files, err := copies.Get(ctx, copyID(h.ID, v))
		if err == nil && files.Digest() == v.Digest {
			err, fetched = s.keep(h.ID, v, files), true
		}
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
	}
	if fetched {
		s.prune(h, nil)
	}
	return nil
}

// unshare deletes the known versions that h no longer has. It only saves room.
func (s *Shelf) unshare(ctx context.Context, h History, known []Version) {
	copies, shared := s.copies()
	for _, v := range known {
		if shared && !slices.ContainsFunc(h.Versions, func(kept Version) bool { return kept.Digest == v.Digest }) {
			_ = copies.Delete(ctx, copyID(h.ID, v))
		}
	}
}

// Publish shares the versions that were made before the store moved to a cluster.
func (s *Shelf) Publish(ctx context.Context) error {
	for h, err := range s.histories.All(ctx, "", "") {
		if err != nil {
			return err
		}
		for _, v := range h.Versions {
			dir := s.Dir(h.ID, v)
			files, err := Folder{Root: dir, Dir: dir}.Read(func(string) bool { return false })
			if err == nil && files.Digest() == v.Digest {
				err = s.share(ctx, h.ID, v, files)
			}
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	return nil
}
