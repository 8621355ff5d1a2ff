package checkpoint

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/pawl-runtime/pawl/internal/checkpoint/pack"
	"github.com/pawl-runtime/pawl/internal/checkpoint/tree"
)

// A reader reads the checkpoints that existed when it first met their workspace.
type reader struct {
	store       *Store
	keys        pack.Keys
	index       *pack.Index // nil until a checkpoint is asked for
	tags        map[tag]bool
	generations []string
}

// roots returns the top directories of a checkpoint.
func (r *reader) roots(id string) ([]tree.Entry, error) {
	raw, err := base64.RawURLEncoding.DecodeString(id)
	if err != nil || len(raw) != len(pack.Hash{}) {
		return nil, fmt.Errorf("%w: %q is no checkpoint's id", ErrExpired, id)
	}
	if err := r.load(tag(raw)); err != nil {
		return nil, err
	}
	data, err := r.index.Get(pack.Hash(raw))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, ErrExpired
	}
	if err != nil {
		return nil, r.lost(err)
	}
	return tree.DecodeRoots(data)
}

// load indexes the packs of a workspace.
func (r *reader) load(t tag) (err error) {
	if r.index == nil {
		if r.keys, err = r.store.loadKeys(); err != nil {
			return err
		}
		r.index, r.tags = pack.NewIndex(r.keys), map[tag]bool{}
	}
	if r.tags[t] {
		return nil
	}
	r.tags[t] = true
	for _, gen := range list(r.store.dir) {
		if !strings.HasPrefix(gen.Name(), t.String()+"-") {
			continue
		}
		dir := filepath.Join(r.store.dir, gen.Name())
		r.generations = append(r.generations, dir)
		for _, file := range list(dir) {
			if !strings.HasSuffix(file.Name(), packSuffix) {
				continue
			}
			if err := r.index.Add(filepath.Join(dir, file.Name())); errors.Is(err, pack.ErrDamaged) {
				retire(dir)
			} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	return nil
}

// content returns the object that an entry of a checkpoint refers to.
func (r *reader) content(e tree.Entry) ([]byte, error) {
	data, err := r.index.Get(e.Hash)
	if err == nil && r.keys.Sum(data) != e.Hash {
		err = pack.ErrDamaged
	}
	if err != nil {
		return nil, r.lost(err)
	}
	return data, nil
}

// lost returns the error for an object that should be there and cannot be read.
func (r *reader) lost(err error) error {
	if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, pack.ErrDamaged) {
		return err
	}
	for _, dir := range r.generations {
		retire(dir)
	}
	return ErrExpired
}

// children returns the entries of a directory, and none for anything else.
func (r *reader) children(e tree.Entry) ([]tree.Entry, error) {
	if e.Kind != tree.Dir {
		return nil, nil
	}
	data, err := r.content(e)
	if err != nil {
		return nil, err
	}
	return tree.Decode(data)
}
