package backend

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"strings"

	"github.com/pawl-runtime/pawl/store"
)

// ErrExists means that a table has the id already.
var ErrExists = errors.New("it exists already")

// Records keep what is no reading of a log, such as users and schedules. A write is on the disk when it returns.
type Records interface {
	// Records returns up to limit of a kind whose ids are at least from, in the order of their bytes.
	Records(ctx context.Context, kind, from string, limit int) ([]Record, error)
	// PutRecord stores r if the version that is there is r.Version, or 0 for none. Otherwise it returns [store.ErrConflict].
	PutRecord(ctx context.Context, kind string, r Record) error
	// DeleteRecord returns [store.ErrNotFound] if there is none.
	DeleteRecord(ctx context.Context, kind, id string) error
}

// A Record is a value in JSON.
type Record struct {
	ID      string
	Version int64
	Data    []byte
}

// A Table is the records of one kind. Users have them stored, so a kind keeps its name and T only gains fields.
type Table[T any] struct {
	DB   Records
	Kind string
}

// Get returns [store.ErrNotFound] if there is no such record.
func (t Table[T]) Get(ctx context.Context, id string) (T, error) {
	v, _, err := t.get(ctx, id)
	return v, err
}

func (t Table[T]) get(ctx context.Context, id string) (v T, version int64, err error) {
	found, err := t.DB.Records(ctx, t.Kind, id, 1)
	if err != nil {
		return v, 0, err
	}
	if len(found) == 0 || found[0].ID != id {
		return v, 0, t.about(id, store.ErrNotFound)
	}
	return v, found[0].Version, t.about(id, json.Unmarshal(found[0].Data, &v))
}

// Create returns [ErrExists] if the id is taken.
func (t Table[T]) Create(ctx context.Context, id string, v T) error {
	err := t.put(ctx, id, 0, v)
	if errors.Is(err, store.ErrConflict) {
		err = t.about(id, ErrExists)
	}
	return err
}

func (t Table[T]) put(ctx context.Context, id string, version int64, v T) error {
	data, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return t.DB.PutRecord(ctx, t.Kind, Record{id, version, data})
}

// Update stores what change makes of a record. If another writer gets in first, change is called again.
func (t Table[T]) Update(ctx context.Context, id string, change func(*T) error) (T, error) {
	return t.update(ctx, id, false, change)
}

// Upsert is Update, from the zero value if there is no record.
func (t Table[T]) Upsert(ctx context.Context, id string, change func(*T) error) (T, error) {
	return t.update(ctx, id, true, change)
}

func (t Table[T]) update(ctx context.Context, id string, create bool, change func(*T) error) (T, error) {
	for {
		v, version, err := t.get(ctx, id)
		if err == nil || create && errors.Is(err, store.ErrNotFound) {
			err = change(&v)
		}
		if err != nil {
			return v, err
		}
		if err := t.put(ctx, id, version, v); !errors.Is(err, store.ErrConflict) {
			return v, err
		}
	}
}

// Delete returns [store.ErrNotFound] if there is no such record.
func (t Table[T]) Delete(ctx context.Context, id string) error {
	return t.about(id, t.DB.DeleteRecord(ctx, t.Kind, id))
}

// All yields the records whose ids start with prefix and come after the id after, in order. The table may be changed meanwhile.
func (t Table[T]) All(ctx context.Context, prefix, after string) iter.Seq2[T, error] {
	const page = 128
	return func(yield func(T, error) bool) {
		for {
			found, err := t.DB.Records(ctx, t.Kind, max(prefix, after), page)
			if err != nil {
				yield(*new(T), err)
				return
			}
			for _, r := range found {
				if r.ID == after {
					continue
				}
				after = r.ID
				if !strings.HasPrefix(r.ID, prefix) {
					return
				}
				var v T
				if err := t.about(r.ID, json.Unmarshal(r.Data, &v)); !yield(v, err) {
					return
				}
			}
			if len(found) < page {
				return
			}
		}
	}
}

// List returns the records that keep accepts, or all if it is nil.
func (t Table[T]) List(ctx context.Context, keep func(T) bool) (list []T, _ error) {
	for v, err := range t.All(ctx, "", "") {
		if err != nil {
			return nil, err
		}
		if keep == nil || keep(v) {
			list = append(list, v)
		}
	}
	return list, nil
}

func (t Table[T]) about(id string, err error) error {
	if err != nil {
		return fmt.Errorf("%s %q: %w", t.Kind, id, err)
	}
	return nil
}

// NewID returns 60 random bits after letters that say what they name.
func NewID(kind string) string { return kind + "_" + strings.ToLower(rand.Text()[:12]) }
