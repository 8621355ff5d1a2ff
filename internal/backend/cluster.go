package backend

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/pawl-runtime/pawl/store"
)

// DefaultPool runs the sessions that have no project, and those of projects that name no other.
const DefaultPool = "default"

// ProjectKind is that of the records of a server's projects, each of which has at least an id and a root.
const ProjectKind = "project"

// A Cluster is a [Store] that processes on many machines share, with one queue of jobs for them all.
//
// A job only says that a session may need something. Whoever gets it reads the session anew, and needs
// its lease to run it, so a job too many does no harm. One too few is made up for by the workers' sweeps.
type Cluster interface {
	Store

	// Acquire is [store.Store.Acquire], for a [Lock].
	Acquire(ctx context.Context, name string) (store.Lease, error)
	// Plan has each later append of this process commit the job that its session then needs, unless
	// that is the one it needed before. plan returns the zero Job for none. Call it before any append.
	Plan(plan func(store.Session) Job)
	// Join says what this process is, for [Cluster.Processes]. Its ID, Host, PID and times are filled in.
	Join(ctx context.Context, p Process) error
	// Work does the jobs of some pools, up to slots of each at once, and takes over those of workers that have died.
	// When ctx ends it takes no more, and returns once those under way have.
	Work(ctx context.Context, pools []string, slots int, log *slog.Logger, work Worker) error
	// Requeue gives a job to each session that needs one and has none in its pool.
	Requeue(ctx context.Context) error
	// Line returns the first two sessions that have a serial key, in the order in which they get it.
	Line(ctx context.Context, serial string) ([]string, error)
	// Troubles returns the latest error of each job that is to be tried again, by session.
	Troubles(ctx context.Context) (map[string]string, error)

	// Processes lists those that are alive and have joined or hold a lease, oldest first.
	Processes(ctx context.Context) ([]Process, error)
	// Depths counts the jobs of each pool that has any.
	Depths(ctx context.Context) ([]Depth, error)
}

// A Job is what a session needs of a worker.
type Job struct {
	Session, Turn string
	// Need tells one job of a turn from the next.
	Need int
	// Due, if it is to come, puts the job off.
	Due time.Time
	// Urgent jobs go first, then those of the highest priority, then the oldest.
	Urgent   bool
	Priority int
	Prompted time.Time
}

// A Worker does what a session needs. It may ask to be called again at some time, and after an error it is.
// lastError is that of its last try.
type Worker func(ctx context.Context, session, lastError string) (again time.Time, _ error)

// A Process is one that uses a cluster. It holds a secret, so it is not for callers to see.
type Process struct {
	ID string `json:"id"`
	// Role is server, worker, or for any other process that runs a turn, command.
	Role    string   `json:"role"`
	Host    string   `json:"host"`
	PID     int      `json:"pid"`
	Version string   `json:"version,omitempty"`
	Pools   []string `json:"pools,omitempty"`
	// Slots is how many turns of each pool it runs at once.
	Slots int `json:"slots,omitempty"`
	// Draining says that it takes no more turns.
	Draining bool `json:"draining,omitempty"`
	// Home tells its state directory from all others, and Door is how its peers reach it, if they can.
	Home string `json:"home,omitempty"`
	Door Door   `json:"door,omitzero"`

	Started time.Time `json:"started"`
	// Seen is its latest heartbeat, by the database's clock. At Expires its leases end, unless it is heard from.
	Seen    time.Time `json:"seen"`
	Expires time.Time `json:"expires"`
	// Leases are the sessions that it holds, and as server:NAME the jobs that it leads.
	Leases []string `json:"leases,omitempty"`
}

// A Door is a port on which a process takes its peers' word for who is calling.
type Door struct {
	Address string `json:"address"`
	// Certificate proves the process to its peers, and Secret them to it.
	Certificate []byte `json:"certificate"`
	Secret      string `json:"secret"`
}

// A Depth is how many jobs a pool has.
type Depth struct {
	Pool    string    `json:"id"`
	Running int       `json:"running"`
	Ready   int       `json:"ready" doc:"Those that wait for a free worker."`
	Later   int       `json:"later" doc:"Those that are put off, or wait to be tried again."`
	Oldest  time.Time `json:"oldest,omitzero" doc:"Since when the oldest that is ready has been."`
}

// PoolOf returns the pool that runs a project's turns.
func PoolOf(ctx context.Context, db Records, project string) (string, error) {
	if project == "" {
		return DefaultPool, nil
	}
	type pooled struct {
		Pool string `json:"pool"`
	}
	p, err := Table[pooled]{DB: db, Kind: ProjectKind}.Get(ctx, project)
	if errors.Is(err, store.ErrNotFound) {
		err = nil
	}
	return cmp.Or(p.Pool, DefaultPool), err
}

// SerialOf returns the key that a session's turn has or waits for, with its project's id, and whether
// the turn has begun. Its tries are one piece of work, which keeps the key between them.
func SerialOf(s store.Session) (serial string, begun bool) {
	if !s.Status.Open() && !s.IsRetrying() {
		return "", false
	}
	if s.Order.Serial != "" {
		serial = s.Settings.Owner.Project + "/" + s.Order.Serial
	}
	return serial, s.Started || 0 < s.Order.Setbacks && s.Order.Setbacks < s.Order.Attempts
}

// CheckPool refuses a name that cannot be a queue's.
func CheckPool(name string) error {
	for word := range strings.SplitSeq(strings.ReplaceAll(name, "_", "-"), "-") {
		if word == "" || strings.Trim(word, "abcdefghijklmnopqrstuvwxyz0123456789") != "" || len(name) > 64 {
			return fmt.Errorf("a pool's name is up to 64 small letters and digits, with single - or _ between them, which %q is not", name)
		}
	}
	return nil
}
