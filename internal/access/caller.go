package access

import (
	"context"
	"slices"

	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/internal/resource"
)

// A Caller is a [resource.Caller] with what proves it.
type Caller struct {
	resource.Caller
	// Shown is a session that a workbench may read, as one of its tabs.
	Shown string
	login string // the digest of its cookie
	pass  string // that of its ticket
}

// Scope returns the sessions that the caller may see.
func (c Caller) Scope() backend.Scope {
	scope := backend.Scope{All: c.Admin, Projects: c.Projects}
	if c.Limited() {
		// A key that has no project began its sessions in none.
		scope.Key, scope.All = c.Key, len(c.Projects) == 0
	}
	return scope
}

// Reaches reports whether the caller may work in a project.
func (c Caller) Reaches(project string) bool { return c.Admin || slices.Contains(c.Projects, project) }

// Owner returns a caller for whoever can open the home's files, and so could do anything.
func Owner() Caller {
	return Caller{Caller: resource.Caller{User: LocalUser, Admin: true, SignedIn: true, Projects: []string{}}}
}

// IsOwner reports whether the caller is [Owner], which no request can be.
func (c Caller) IsOwner() bool { return c.User == LocalUser && c.SignedIn }

type callerKey struct{}

// With returns a context that carries the caller.
func With(ctx context.Context, c Caller) context.Context {
	return context.WithValue(ctx, callerKey{}, c)
}

// From returns the caller of a request. Without one it is nobody, who reaches nothing.
func From(ctx context.Context) Caller {
	c, _ := ctx.Value(callerKey{}).(Caller)
	return c
}
