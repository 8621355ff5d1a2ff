package resource

import (
	"time"

	"github.com/pawl-runtime/pawl/internal/backend"
)

// A Worker is what callers may know of a [backend.Process].
type Worker struct {
	ID       string   `json:"id"`
	Role     string   `json:"role" enum:"server,worker,command" doc:"A command is any other process that runs a turn."`
	Host     string   `json:"host"`
	PID      int      `json:"pid"`
	Version  string   `json:"version,omitempty"`
	Pools    []string `json:"pools,omitempty"`
	Slots    int      `json:"slots,omitempty" doc:"How many turns of each pool it runs at once."`
	Draining bool     `json:"draining,omitempty" doc:"It takes no more turns."`
	Peer     string   `json:"peer,omitempty" doc:"The address at which it answers for its machine's files."`

	Started time.Time `json:"started"`
	Seen    time.Time `json:"seen,omitzero" doc:"Its latest heartbeat, by the database's clock. SQLite needs none."`
	Expires time.Time `json:"expires,omitzero" doc:"When its leases end, unless it is heard from."`
	Leases  []string  `json:"leases,omitempty" doc:"The ids of the sessions that it holds. SQLite does not say."`
	Leads   []string  `json:"leads,omitempty" doc:"The jobs that it does for all, such as schedules."`
}

// A Pool is a queue, with those who work on it.
type Pool struct {
	backend.Depth
	Workers  int      `json:"workers" doc:"The processes that take its turns."`
	Slots    int      `json:"slots" doc:"How many turns they can run at once."`
	Projects []string `json:"projects,omitempty" doc:"The names of those that it is set for."`
}

// NewProject asks for a project.
type NewProject struct {
	Name string `json:"name" maxLength:"128"`
	Root string `json:"root,omitempty" maxLength:"4096" doc:"An absolute path on the server, or on its pool's workers. Without one the project gets an empty directory."`
	Pool string `json:"pool,omitempty" maxLength:"64" doc:"With PostgreSQL, the pool of workers that runs its turns."`
}

// A ProjectChange leaves what it does not name as it is.
type ProjectChange struct {
	Name *string `json:"name,omitempty" maxLength:"128"`
	Pool string  `json:"pool,omitempty" maxLength:"64" doc:"Turns that have yet to be taken up move to it. The pool of projects that name none is default."`
}
