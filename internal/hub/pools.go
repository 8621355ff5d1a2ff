package hub

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/store"
)

const queueJob = "queue"

// leaders has the process that last ran a job. SQLite's lease only says whether it still does.
func (h *Hub) leaders() backend.Table[backend.Process] {
	return backend.Table[backend.Process]{DB: h.DB, Kind: "leader"}
}

// runOwnQueue runs the one queue of a home that is no cluster.
func (h *Hub) runOwnQueue(ctx context.Context) error {
	self := *cmp.Or(h.self.Load(), &backend.Process{})
	self.Host, _ = os.Hostname()
	self.PID = os.Getpid()
	self.ID, self.Leases = self.Host+"-"+strconv.Itoa(self.PID), []string{"server:" + queueJob}
	// It only informs, so a full disk must not keep the queue from starting.
	_, _ = h.leaders().Upsert(ctx, queueJob, func(p *backend.Process) error {
		*p = self
		return nil
	})
	return h.queue.Run(ctx)
}

func (h *Hub) processes(ctx context.Context) ([]backend.Process, error) {
	if c := h.App.Cluster(); c != nil {
		return c.Processes(ctx)
	} else if !h.IsLed(ctx, queueJob) {
		return nil, nil
	}
	p, err := h.leaders().Get(ctx, queueJob)
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	}
	return []backend.Process{p}, err
}

// Workers lists a cluster's processes, oldest first, or else the one that runs the home's queue.
func (h *Hub) Workers(ctx context.Context) (list []resource.Worker, _ error) {
	all, err := h.processes(ctx)
	for _, p := range all {
		w := resource.Worker{
			ID: p.ID, Role: p.Role, Host: p.Host, PID: p.PID, Version: p.Version, Pools: p.Pools, Slots: p.Slots, Draining: p.Draining,
			Peer: p.Door.Address, Started: p.Started, Seen: p.Seen, Expires: p.Expires,
		}
		for _, lease := range p.Leases {
			if job, ok := strings.CutPrefix(lease, "server:"); ok {
				w.Leads = append(w.Leads, job)
			} else if !strings.HasPrefix(lease, "serial:") {
				w.Leases = append(w.Leases, lease)
			}
		}
		slices.Sort(w.Leads)
		list = append(list, w)
	}
	return list, err
}

// Queues lists by name the default pool, and each that has a job, a worker or a project.
func (h *Hub) Queues(ctx context.Context) ([]resource.Pool, error) {
	depths, errDepths := h.queue.Depths(ctx)
	processes, errProcesses := h.processes(ctx)
	projects, errProjects := h.Access.Projects(ctx, access.Owner())
	pools := map[string]resource.Pool{backend.DefaultPool: {}}
	for _, d := range depths {
		pools[d.Pool] = resource.Pool{Depth: d}
	}
	for _, p := range processes {
		for _, name := range p.Pools {
			pool := pools[name]
			if !p.Draining {
				pool.Workers, pool.Slots = pool.Workers+1, pool.Slots+p.Slots
			}
			pools[name] = pool
		}
	}
	for _, p := range projects {
		if pool := pools[p.Pool]; p.Pool != "" {
			pool.Projects = append(pool.Projects, p.Name)
			pools[p.Pool] = pool
		}
	}
	var list []resource.Pool
	for _, name := range slices.Sorted(maps.Keys(pools)) {
		pool := pools[name]
		pool.Pool = name
		list = append(list, pool)
	}
	return list, cmp.Or(errDepths, errProcesses, errProjects)
}

// staffing is read at most once a second, since a page asks for each of its sessions.
type staffing struct {
	mu      sync.Mutex
	read    time.Time
	staffed map[string]bool   // by pool; nil if that is not known
	pools   map[string]string // by project
}

// unstaffed returns a project's pool if no live process takes its turns, and otherwise "".
func (h *Hub) unstaffed(project string) string {
	db, s := h.App.Cluster(), &h.staffing
	if db == nil {
		return ""
	}
	ctx, cancel := context.WithTimeout(h.serving, time.Second)
	defer cancel()
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Since(s.read) > time.Second {
		all, err := db.Processes(ctx)
		if s.read, s.staffed, s.pools = time.Now(), nil, map[string]string{}; err == nil {
			s.staffed = map[string]bool{}
		}
		for _, p := range all {
			for _, pool := range p.Pools {
				if err == nil && !p.Draining {
					s.staffed[pool] = true
				}
			}
		}
	}
	if s.staffed != nil && s.pools[project] == "" {
		if pool, err := backend.PoolOf(ctx, db, project); err == nil {
			s.pools[project] = pool
		}
	}
	if pool := s.pools[project]; !s.staffed[pool] {
		return pool
	}
	return ""
}

// startWorker returns the command that gives a pool one.
func startWorker(pool string) string {
	if pool == backend.DefaultPool {
		return "`pawl worker`"
	}
	return "`pawl worker --pool " + pool + "`"
}
