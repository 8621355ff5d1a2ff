package hub

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/internal/peer"
	"github.com/pawl-runtime/pawl/internal/private"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/store"
)

// A Need is what a request wants of the machine that runs a project's turns.
type Need int

const (
	// Directory is the project's, which any machine of its pool has, and maybe this one.
	Directory Need = iota + 1
	// Shells are in that directory too, but each request must come to the same machine.
	Shells
	// Traces are the jobs and checkpoints that turns leave in the home where they ran.
	Traces
	// Cleanup is better done there, and is never refused.
	Cleanup
)

// homeID tells a state directory from all others, whatever the names of their machines.
func homeID(stateDir string) (id string, err error) {
	err = private.Update(filepath.Join(stateDir, "home-id"), func(old []byte) ([]byte, error) {
		id = cmp.Or(strings.TrimSpace(string(old)), backend.NewID("home"))
		return []byte(id + "\n"), nil
	})
	return id, err
}

type fromPeer struct{}

// FromPeer returns the context for a request that a peer has passed on, and that goes no further.
// A worker answers it with the defaults of the servers.
func (h *Hub) FromPeer(ctx context.Context, caller string) (context.Context, error) {
	return context.WithValue(access.With(ctx, access.Vouched(caller)), fromPeer{}, true), h.readCeiling(ctx)
}

// IsAlone reports whether a request is for this process to answer, whatever it is about.
func (h *Hub) IsAlone(ctx context.Context) bool {
	return h.App.Cluster() == nil || ctx.Value(fromPeer{}) != nil
}

// ProjectOf returns a session's project, or the zero value if it has none, or none any more.
func (h *Hub) ProjectOf(ctx context.Context, s store.Session) (p resource.Project, err error) {
	if id := s.Settings.Owner.Project; id != "" {
		if p, err = h.Access.Project(ctx, access.Owner(), id); errors.Is(err, store.ErrNotFound) {
			err = nil
		}
	}
	return p, err
}

// Reach returns a line to a process that has what a request needs of a project, or nil if this one is to answer.
func (h *Hub) Reach(ctx context.Context, c access.Caller, p resource.Project, need Need) (*peer.Line, error) {
	pool := cmp.Or(p.Pool, backend.DefaultPool)
	// Sessions with no project work in a directory of the server's.
	if need == Directory && (p.Name == "" || h.options.Workers > 0 && slices.Contains(h.Pools(), pool)) {
		return nil, nil
	}
	all, err := h.App.Cluster().Processes(ctx)
	if err != nil {
		return nil, err
	}
	all = slices.DeleteFunc(all, func(w backend.Process) bool { return !slices.Contains(w.Pools, pool) })
	home, err := h.home()
	if err != nil || need != Shells && slices.ContainsFunc(all, func(w backend.Process) bool { return w.Home == home }) {
		return nil, err
	}
	// Each server asks the machines in the same order, which a restart does not change.
	slices.SortStableFunc(all, func(a, b backend.Process) int {
		if a.Draining == b.Draining || need != Directory && a.Home != b.Home {
			return cmp.Compare(a.Home, b.Home)
		} else if a.Draining {
			return 1
		}
		return -1
	})
	var failure error
	for _, w := range all {
		if w.Home == home {
			return nil, nil
		} else if w.Door.Address != "" {
			var line *peer.Line
			if line, failure = peer.Dial(ctx, w.Door, c.Vouch()); failure == nil {
				return line, nil
			}
		}
	}
	_, missing := os.Stat(cmp.Or(p.Root, "/"))
	switch {
	case need == Cleanup:
	case failure != nil:
		return nil, Unreachable(pool, failure)
	case len(all) > 0 && (missing != nil || need == Traces):
		return nil, unavailable("this needs a machine of the pool %s, and none of its workers answers peers: start them with --peer", pool)
	case missing != nil && p.Pool != "":
		return nil, unavailable("%s is not on this machine, and the pool %s has no worker: start one with %s and --peer", p.Root, pool, startWorker(pool))
	}
	return nil, nil
}

// Unreachable is for a peer that is alive to the database, and gives no answer.
func Unreachable(pool string, err error) error {
	return unavailable("this needs a machine of the pool %s, which does not answer (%v): try again, or see `pawl workers`", cmp.Or(pool, backend.DefaultPool), err)
}

func unavailable(format string, args ...any) error {
	return resource.Problemf(http.StatusServiceUnavailable, "pool", format, args...)
}
