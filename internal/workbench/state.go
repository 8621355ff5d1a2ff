package workbench

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/store"
)

const (
	maxKeys  = 1000
	maxKey   = 128
	maxState = 1 << 20
)

var (
	// ErrStale means that a key has been written since it was read.
	ErrStale = errors.New("it has changed since it was read: read it again")
	// ErrLimit means that a key or a value cannot be stored.
	ErrLimit = errors.New("it cannot be stored")
)

// A Stored is one value of a workbench's state.
type Stored struct {
	ID       string          `json:"id" doc:"Its key."`
	Value    json.RawMessage `json:"value"`
	Revision int64           `json:"revision" doc:"Grows with each write, and never comes again."`
}

// state is one record, so that its limits hold against writers that race.
type state struct {
	Revision int64    `json:"revision"`
	Values   []Stored `json:"values"` // by key
}

// State returns the values whose keys have a prefix, by key.
func (s *Shelf) State(ctx context.Context, id, prefix string) ([]Stored, error) {
	all, err := s.states.Get(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		err = nil
	}
	return slices.DeleteFunc(all.Values, func(v Stored) bool { return !strings.HasPrefix(v.ID, prefix) }), err
}

// Put stores a value, or with none deletes the key. If seen is set, it is the revision that the key must have, or 0 if it must not exist.
func (s *Shelf) Put(ctx context.Context, id, key string, value json.RawMessage, seen *int64) (Stored, error) {
	if !isName(key, ".:") || len(key) > maxKey {
		return Stored{}, fmt.Errorf("%w: a key is up to %d letters, digits, -, _, : and dots, and begins with no dot", ErrLimit, maxKey)
	}
	all, err := s.states.Upsert(ctx, id, func(all *state) error {
		var revision int64
		i, found := slices.BinarySearchFunc(all.Values, key, func(v Stored, key string) int { return strings.Compare(v.ID, key) })
		if found {
			revision = all.Values[i].Revision
			all.Values = slices.Delete(all.Values, i, i+1)
		}
		if seen != nil && *seen != revision {
			return fmt.Errorf("%s: %w", key, ErrStale)
		}
		all.Revision++
		if value == nil {
			return nil
		}
		all.Values = slices.Insert(all.Values, i, Stored{key, value, all.Revision})
		size := 0
		for _, v := range all.Values {
			size += len(v.Value)
		}
		if len(all.Values) > maxKeys || size > maxState {
			return fmt.Errorf("%w: a workbench has at most %d keys and %d KiB of values; delete some", ErrLimit, maxKeys, maxState>>10)
		}
		return nil
	})
	return Stored{key, value, all.Revision}, err
}
