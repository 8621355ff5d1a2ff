// Package mirror keeps some files of each machine the same, through the records of the database that they share.
//
// The database has one index of the files, which is replaced whole. Each machine remembers how every file was when
// it last agreed with that, and so can tell which side has changed it. If both have, the database's takes its
// place and the machine's is kept beside it. All other code reads and writes plain files.
package mirror

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/store"
)

// An Area is a file or a directory that is mirrored. It may be a link.
type Area struct {
	// Name is what the database knows it by, and holds no slash.
	Name, Path string
	// Sealed says that its files are encrypted with the machine's key.
	Sealed bool
	// Packages, if set, lists the only directories in it to look in. They are taken
	// whole, where otherwise links, hidden files and editors' litter stay on their machine.
	Packages func() []string
	// Check, if set, keeps a file that would do harm from being published.
	Check func(path string) error
}

// A Mirror is safe for concurrent use, and processes that share its files must share its State.
type Mirror struct {
	DB backend.Records
	// Areas are written in this order, so one that refers to another comes after it.
	Areas []Area
	// State is the file in which it remembers what was agreed. No other file may be updated in its directory.
	State string
	// Key returns the fingerprint of the machine's key.
	Key func() (string, error)
	// Warn is told of each file that is set aside or left out.
	Warn func(error)

	synced atomic.Pointer[head] // the latest that this process has brought the files up to
}

// ErrKey means that the shared secrets are sealed with another key than this machine's.
var ErrKey = errors.New("this machine has another key than the one that the shared secrets are sealed with")

// ErrOvertaken means that a file was changed here and elsewhere at once, and that this side's was set aside.
var ErrOvertaken = errors.New("differs from the one that the other machines share")

// state is what a machine remembers.
type state struct {
	Head  head            `json:"head"`
	Files map[string]file `json:"files"`
	// Behind says that some file of the index could not be written here.
	Behind bool `json:"behind,omitempty"`
}

// Refresh takes up what other machines have changed. If that is nothing, it costs one query and reads no file.
func (m *Mirror) Refresh(ctx context.Context) error {
	now, _, err := readHead(ctx, m.DB)
	if was := m.synced.Load(); err != nil || was != nil && *was == now {
		return err
	}
	_, err = m.Sync(ctx)
	return err
}

// Sync also publishes what has changed here. It returns the conflicts, each an [ErrOvertaken].
func (m *Mirror) Sync(ctx context.Context) (conflicts []error, _ error) { return m.run(ctx, true) }

// Publish is Sync that changes no file here. In a conflict both sides keep what they have.
func (m *Mirror) Publish(ctx context.Context) (conflicts []error, _ error) { return m.run(ctx, false) }

func (m *Mirror) run(ctx context.Context, pull bool) (conflicts []error, err error) {
	for again := true; again; again = errors.Is(err, store.ErrConflict) {
		p := pass{Mirror: m, pulls: pull}
		err = p.locked(ctx)
		conflicts = append(conflicts, p.conflicts...)
	}
	if err != nil {
		return conflicts, fmt.Errorf("sharing the home's files: %w", err)
	}
	return conflicts, nil
}

// CheckKey returns [ErrKey] if, as of the last sync, this machine can neither read nor change sealed files.
func (m *Mirror) CheckKey() error {
	if h := m.synced.Load(); h != nil {
		return m.checkKey(*h)
	}
	return nil
}

func (m *Mirror) checkKey(h head) error {
	if h.Key == "" {
		return nil
	}
	own, err := m.Key()
	if err == nil && own != h.Key {
		err = ErrKey
	}
	return err
}

// Count returns how many files were the same on both sides at the last sync.
func (m *Mirror) Count() (int, error) {
	var s state
	data, err := os.ReadFile(m.State)
	if err == nil {
		err = json.Unmarshal(data, &s)
	}
	return len(s.Files), err
}

// StateIn returns where in dir a machine keeps the [Mirror.State] for a database, and whether it has one yet.
func StateIn(ctx context.Context, db backend.Records, dir string) (path string, exists bool, _ error) {
	id, err := identity(ctx, db)
	if err != nil {
		return "", false, err
	}
	path = filepath.Join(dir, id, "agreed.json")
	if _, err = os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return path, false, nil
	}
	return path, err == nil, err
}
