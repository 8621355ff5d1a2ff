package api

import (
	"context"

	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/extend"
	"github.com/pawl-runtime/pawl/internal/resource"
)

// A shelf is the routes below one prefix: the server's own, or a project's.
type shelf struct {
	prefix, id        string
	list, read, write guard
	dir               func(context.Context) string // where its sessions work
	scope             func(context.Context) (app.Scope, error)
}

func (a *API) shelves() []shelf {
	root := func(ctx context.Context) string { return projectOf(ctx).Root }
	return []shelf{
		{"/v1", "", callers(), users(), admins(), func(context.Context) string { return a.hub.DefaultDir() }, a.callersScope},
		{"/v1/projects/{id}", "Project", inProject(), inProject(), inProject(), root, func(ctx context.Context) (app.Scope, error) {
			return a.hub.App.Scope(root(ctx))
		}},
	}
}

// callersScope is the server's own, but for a limited key, whose agent may be its project's.
func (a *API) callersScope(ctx context.Context) (_ app.Scope, err error) {
	var p resource.Project
	if c := access.From(ctx); c.Limited() {
		if p, err = a.hub.Access.ProjectFor(ctx, c, ""); err != nil {
			return app.Scope{}, err
		}
	}
	return a.hub.App.Scope(p.Root)
}

// within hands a route its scope.
func within[I, O any](s shelf, handle func(context.Context, app.Scope, *I) (O, error)) func(context.Context, *I) (O, error) {
	return func(ctx context.Context, in *I) (out O, err error) {
		scope, err := s.scope(ctx)
		if err != nil {
			return out, err
		}
		return handle(ctx, scope, in)
	}
}

func (a *API) remover(s shelf, kind extend.Kind) func(context.Context, *none) error {
	return func(ctx context.Context, _ *none) error {
		scope, err := s.scope(ctx)
		if err != nil {
			return err
		}
		remove := func() error { return scope.Delete(kind, param(ctx, "name")) }
		if kind == extend.Agent {
			return a.noting(ctx, scope, remove)
		}
		return remove()
	}
}
