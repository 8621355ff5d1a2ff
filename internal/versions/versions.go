// Package versions keeps what the files of named agents have said.
//
// The file stays the truth, so that people can edit it as they like. Whoever reads it tells [History.Note],
// which adds a version if the text is not the latest. Texts are kept apart under their digests, so that
// a turn can run one that is no longer in the file, or not yet.
package versions

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/store"
)

// A Version is one state of an agent's file.
type Version struct {
	Number  int       `json:"id" doc:"Counts from 1."`
	Digest  string    `json:"digest" doc:"Of its text."`
	Created time.Time `json:"created" doc:"When it was written, or for an edit by hand when that was noticed."`
	Origin
}

// An Origin says how a version came about.
type Origin struct {
	By   string `json:"by,omitempty" doc:"Empty for an edit by hand."`
	Note string `json:"note"`
}

// Texts are the definitions of all agents, by digest. They never change.
type Texts struct{ DB backend.Records }

func (t Texts) table() backend.Table[string] {
	return backend.Table[string]{DB: t.DB, Kind: "definition"}
}

func digestOf(text string) string { return fmt.Sprintf("%.16x", sha256.Sum256([]byte(text))) }

// Put returns the text's digest.
func (t Texts) Put(ctx context.Context, text string) (string, error) {
	err := t.table().Create(ctx, digestOf(text), text)
	if errors.Is(err, backend.ErrExists) {
		err = nil
	}
	return digestOf(text), err
}

// Get returns [store.ErrNotFound] for a digest that it does not know.
func (t Texts) Get(ctx context.Context, digest string) (string, error) {
	return t.table().Get(ctx, digest)
}

// A History is the versions of one agent.
type History struct {
	Texts
	// Place tells the agent from others of its name.
	Place, Agent string
}

func (h History) table() backend.Table[Version] {
	return backend.Table[Version]{DB: h.DB, Kind: "agent-version"}
}

func (h History) prefix() string { return digestOf(h.Place+"\x00"+strings.ToLower(h.Agent)) + "/" }

func (h History) id(number int) string { return fmt.Sprintf("%s%09d", h.prefix(), number) }

// List returns the versions, oldest first.
func (h History) List(ctx context.Context) (list []Version, _ error) {
	for v, err := range h.table().All(ctx, h.prefix(), "") {
		if err != nil {
			return nil, err
		}
		list = append(list, v)
	}
	return list, nil
}

// Version returns [store.ErrNotFound] if the agent has none of that number.
func (h History) Version(ctx context.Context, number int) (Version, error) {
	v, err := h.table().Get(ctx, h.id(number))
	if errors.Is(err, store.ErrNotFound) {
		err = fmt.Errorf("version %d of the agent %s: %w", number, h.Agent, store.ErrNotFound)
	}
	return v, err
}

// Note returns the latest version, once that has the text.
func (h History) Note(ctx context.Context, text string, origin Origin) (Version, error) {
	for {
		list, err := h.List(ctx)
		if err != nil {
			return Version{}, err
		} else if len(list) > 0 && list[len(list)-1].Digest == digestOf(text) {
			return list[len(list)-1], nil
		}
		v := Version{Number: len(list) + 1, Created: time.Now().UTC(), Origin: origin}
		if v.Digest, err = h.Put(ctx, text); err == nil {
			err = h.table().Create(ctx, h.id(v.Number), v)
		}
		if !errors.Is(err, backend.ErrExists) { // or another process has taken the number
			return v, err
		}
	}
}
