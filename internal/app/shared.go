package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/internal/config"
	"github.com/pawl-runtime/pawl/internal/extend/plugin"
	"github.com/pawl-runtime/pawl/internal/mirror"
	"github.com/pawl-runtime/pawl/internal/sleep"
	"github.com/pawl-runtime/pawl/internal/vault"
	"github.com/pawl-runtime/pawl/internal/workbench"
)

// This file has the homes of a cluster share what people change in them.
//
// A home is a member once a server or a worker has run in it, or it has been migrated. Any other is
// a guest: its own files are left alone, and it has a copy of the cluster's notes apart from its own.

// syncEvery is how soon a file that was edited by hand is published.
const syncEvery = time.Second

// A sharedHome is nil on SQLite.
type sharedHome struct {
	changing backend.Lock
	finding  sync.Mutex
	found    atomic.Pointer[membership]
}

type membership struct {
	*mirror.Mirror
	member bool
	notes  config.Paths // whose DataDir has them
}

func notesArea(p config.Paths) mirror.Area {
	return mirror.Area{Name: "memory", Path: filepath.Join(p.DataDir, "memory")}
}

// areasOf leaves out the key, the token, keys that are kept in the clear, and all that a machine makes for itself.
func areasOf(p config.Paths) []mirror.Area {
	own := func(name string) mirror.Area { return mirror.Area{Name: name, Path: filepath.Join(p.ConfigDir, name)} }
	installed := func() (dirs []string) {
		records, _ := plugin.Shelf(p.Plugins()).List()
		for _, r := range records {
			dirs = append(dirs, r.Dir)
		}
		return dirs
	}
	return []mirror.Area{
		notesArea(p), own("agents"), own("skills"), own("commands"), own("AGENTS.md"),
		{Name: "projects", Path: p.Projects()},
		{Name: "vaults", Path: p.Vaults(), Sealed: true},
		{Name: "provider-keys", Path: filepath.Join(p.StateDir, "keys", "providers.vault"), Sealed: true},
		{Name: "provider-logins", Path: filepath.Join(p.StateDir, "keys", "logins.d"), Sealed: true},
		{Name: "plugin-files", Path: filepath.Join(p.Plugins(), "files"), Packages: installed},
		{Name: "plugins", Path: filepath.Join(p.Plugins(), "installed.json"), Check: func(string) error { _, err := plugin.Shelf(p.Plugins()).List(); return err }},
		{Name: "config.toml", Path: p.ConfigFile(), Check: func(path string) error { _, err := config.Load(path); return err }},
	}
}

func findMembership(ctx context.Context, paths config.Paths, db backend.Records, join bool, warn func(error)) (*membership, error) {
	state, member, err := mirror.StateIn(ctx, db, filepath.Join(paths.StateDir, "shared"))
	m := &membership{member: member || join, notes: paths, Mirror: &mirror.Mirror{
		DB: db, Areas: areasOf(paths), State: state, Key: func() (string, error) { return vault.Fingerprint(paths.Key()) },
		Warn: func(err error) { warn(explainKey(paths, err)) },
	}}
	if !m.member {
		m.notes = config.PathsIn(filepath.Join(filepath.Dir(state), "guest"))
		m.Areas, m.State = []mirror.Area{notesArea(m.notes)}, filepath.Join(m.notes.StateDir, filepath.Base(state))
	}
	return m, err
}

func explainKey(paths config.Paths, err error) error {
	if errors.Is(err, mirror.ErrKey) {
		host, _ := os.Hostname()
		return fmt.Errorf("%w (%s on %s): copy the file key from the machine where they were set, or give all machines its base64 as PAWL_KEY",
			err, vault.KeyPlace(paths.Key()), host)
	}
	return err
}

// PublishHome puts the files that a cluster's homes share into its database, and makes the home one of them.
// It changes none of the files, and can be run again. It returns how many are the same on both sides, and
// tells warn of each that is left out, as when the database has another of that name.
func PublishHome(ctx context.Context, paths config.Paths, db backend.Records, warn func(error)) (files int, _ error) {
	m, err := findMembership(ctx, paths, db, true, warn)
	if err != nil {
		return 0, err
	}
	conflicts, err := m.Publish(ctx)
	for _, conflict := range conflicts {
		warn(conflict)
	}
	benches := workbench.NewShelf(db, paths.Workbenches())
	defer benches.Close()
	if err := cmp.Or(err, benches.Publish(ctx)); err != nil {
		return 0, err
	}
	return m.Count()
}

// membership is found when it is first needed, so a command that reads no settings asks nothing.
func (a *App) membership(ctx context.Context) (*membership, error) {
	a.shared.finding.Lock()
	defer a.shared.finding.Unlock()
	if m := a.shared.found.Load(); m != nil {
		return m, nil
	}
	m, err := findMembership(ctx, a.Paths, a.Cluster(), a.options.Member, a.warn)
	if err == nil {
		a.shared.found.Store(m)
	}
	return m, err
}

// known returns the zero membership on SQLite, and before the first refresh.
func (a *App) known() membership {
	if a.shared != nil && a.shared.found.Load() != nil {
		return *a.shared.found.Load()
	}
	return membership{notes: a.Paths}
}

// refresh takes up what has changed on other machines. It must not be called under the lock of a file.
func (a *App) refresh(ctx context.Context) error {
	if a.shared == nil {
		return nil
	}
	m, err := a.membership(ctx)
	if err != nil {
		return err
	}
	return m.Refresh(ctx)
}

// freshen is refresh for a reader that is better served by the last copy than by an error.
func (a *App) freshen() { a.warn(a.refresh(a.life)) }

// keepSharing publishes what people edit by hand, until the app closes.
func (a *App) keepSharing() {
	for took := time.Duration(0); sleep.For(a.life, max(syncEvery, 20*took)) == nil; {
		began := time.Now()
		if _, err := a.known().Sync(a.life); a.life.Err() == nil {
			a.warn(err)
		}
		a.warn(a.CheckKey())
		took = min(time.Since(began), time.Second)
	}
}

// Change runs a change to the home's settings so that, in a cluster, it builds on all earlier ones and
// holds on every machine. The app's own methods, vaults and logins do so themselves, and change must call none that does.
func (a *App) Change(change func() error) error {
	err := a.guard(change)
	if err == nil && a.shared != nil && !a.known().member {
		a.warn(errors.New("the change holds in this home alone, since no server or worker of PAWL_DATABASE_URL has run in it: " +
			"to make it for all, use the web app or the home of one"))
	}
	return err
}

// guard is Change without a word to a guest.
func (a *App) guard(change func() error) error {
	if a.shared == nil {
		return change()
	}
	m, err := a.membership(a.life)
	if err != nil {
		return err
	} else if !m.member {
		return change()
	}
	return a.guardNotes(change)
}

// guardNotes is guard for what guests share too.
func (a *App) guardNotes(change func() error) error {
	if a.shared == nil {
		return change()
	}
	ctx := context.WithoutCancel(a.life) // a token that has been renewed must reach the others
	m, err := a.membership(ctx)
	if err != nil {
		return err
	}
	release, err := a.shared.changing.Hold(ctx, a.Cluster(), "settings")
	if err != nil {
		return err
	}
	defer release()
	if _, err := m.Sync(ctx); err != nil {
		return err
	}
	failure := change()
	conflicts, err := m.Sync(ctx)
	return cmp.Or(failure, err, errors.Join(conflicts...))
}

// CheckKey says if this machine's key is not that of the cluster's secrets, and what to do then.
func (a *App) CheckKey() error {
	if m := a.known(); m.member {
		return explainKey(a.Paths, m.CheckKey())
	}
	return nil
}

// PinKey is for a secret that is sealed into a record. It makes this machine's key the cluster's, or says that another is.
func (a *App) PinKey() error {
	if !a.known().member {
		return nil
	}
	v := a.Vault
	v.Dir, v.Agent = filepath.Join(v.Dir, "cluster"), "pin"
	return v.Update(func(secrets map[string]string) error {
		secrets["pinned"] = "yes"
		return nil
	})
}

// key is [vault.Key] for what is shared.
func (a *App) key(purpose string) ([]byte, error) {
	if err := a.CheckKey(); err != nil {
		return nil, err
	}
	return vault.Key(a.Paths.Key(), purpose)
}
