// Package outputs lets a turn read a long result that was spilled on another machine of its cluster.
//
// A result names a file by its path where it was written. That file is also stored as a
// record, and a call that names the path elsewhere is given that of a copy instead.
package outputs

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/internal/rawjson"
	"github.com/pawl-runtime/pawl/internal/spill"
	"github.com/pawl-runtime/pawl/store"
)

// dataKind has the contents apart, so that listing a session's files reads none.
const kind, dataKind = "output", "output-data"

type file struct {
	ID     string    `json:"id"` // session/name
	Path   string    `json:"path"`
	Size   int64     `json:"size"`
	Stored time.Time `json:"stored"`
}

// Shared is the spilled output of a cluster. The nil Shared is that of one machine, and does nothing.
type Shared struct{ files backend.Table[file] }

// Of returns nil unless db is a cluster.
func Of(db backend.Store) *Shared {
	if _, ok := db.(backend.Cluster); !ok {
		return nil
	}
	return &Shared{backend.Table[file]{DB: db, Kind: kind}}
}

// Publish stores the files that a result sends the model to. dir is the session's own, and the caller has its lease.
func (s *Shared) Publish(ctx context.Context, session, dir, result string) (err error) {
	if s == nil {
		return nil
	}
	for _, name := range spill.Named(result, dir) {
		err = errors.Join(err, s.publish(ctx, file{ID: session + "/" + name, Path: filepath.Join(dir, name), Stored: time.Now()}))
	}
	return err
}

func (s *Shared) publish(ctx context.Context, f file) error {
	info, err := os.Lstat(f.Path)
	if err != nil || !info.Mode().IsRegular() || info.Size() > spill.MaxFile {
		return nil //nolint:nilerr // the note is only text that a tool came across
	}
	if old, err := s.files.Get(ctx, f.ID); err == nil && old.Size == info.Size() {
		return nil // a job's output only grows
	}
	data, err := os.ReadFile(f.Path)
	if err != nil {
		return err
	}
	// The entry comes first, since contents without one would never be swept.
	f.Size = int64(len(data))
	if _, err := s.files.Upsert(ctx, f.ID, func(old *file) error { *old = f; return nil }); err != nil {
		return err
	}
	if err := orGone(s.files.DB.DeleteRecord(ctx, dataKind, f.ID)); err != nil {
		return err
	}
	return s.files.DB.PutRecord(ctx, dataKind, backend.Record{ID: f.ID, Data: data})
}

// Localize returns a call's arguments with the path of a copy in dir for each of the session's files that is not there.
// Arguments that do not name the session cost no query. A file that cannot be fetched keeps its path.
func (s *Shared) Localize(ctx context.Context, session, dir string, args json.RawMessage) json.RawMessage {
	if s == nil || !bytes.Contains(args, []byte("/"+session+"/")) {
		return args
	}
	for f, err := range s.files.All(ctx, session+"/", "") {
		if err != nil || !bytes.Contains(args, inJSON(f.Path)) {
			continue
		}
		if _, err := os.Stat(f.Path); err == nil && filepath.Dir(f.Path) == dir {
			continue
		}
		// Under its own name, a command's output would pass for the record of one that ran here.
		if local := filepath.Join(dir, "copy-"+filepath.Base(f.Path)); s.fetch(ctx, f, local) == nil {
			args = bytes.ReplaceAll(args, inJSON(f.Path), inJSON(local))
		}
	}
	return args
}

// inJSON returns text as a model writes it inside a string.
func inJSON(text string) []byte {
	quoted, _ := rawjson.Marshal(text)
	return quoted[1 : len(quoted)-1]
}

func (s *Shared) fetch(ctx context.Context, f file, to string) error {
	if info, err := os.Stat(to); err == nil && info.Size() == f.Size {
		return nil
	}
	found, err := s.files.DB.Records(ctx, dataKind, f.ID, 1)
	if err != nil || len(found) == 0 || found[0].ID != f.ID {
		return cmp.Or(err, store.ErrNotFound)
	}
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	return os.WriteFile(to, found[0].Data, 0o600)
}

// Forget deletes a session's files from the database.
func (s *Shared) Forget(ctx context.Context, session string) error {
	return s.delete(ctx, session+"/", func(file) bool { return true })
}

// Sweep deletes those that have expired.
func (s *Shared) Sweep(ctx context.Context, now time.Time) error {
	return s.delete(ctx, "", func(f file) bool { return now.Sub(f.Stored) > spill.Retention })
}

func (s *Shared) delete(ctx context.Context, prefix string, goes func(file) bool) error {
	if s == nil {
		return nil
	}
	for f, err := range s.files.All(ctx, prefix, "") {
		if err == nil && goes(f) {
			if err = orGone(s.files.DB.DeleteRecord(ctx, dataKind, f.ID)); err == nil {
				err = orGone(s.files.Delete(ctx, f.ID))
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func orGone(err error) error {
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	return err
}
