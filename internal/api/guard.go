package api

import (
	"context"
	"net/http"

	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/store"
)

// A guard says who may use a route. What depends on a request's body is for the hub to refuse.
type guard struct {
	who string
	// check is nil for a route that strangers may use. It may add what it found to the context.
	check func(ctx context.Context, a *API, c access.Caller) (context.Context, error)
}

func (g guard) pass(ctx context.Context, a *API) (context.Context, error) {
	if g.check == nil {
		return ctx, nil
	}
	c := access.From(ctx)
	if c.User == "" {
		return ctx, resource.Problemf(http.StatusUnauthorized, "stranger", "send a token as Authorization: Bearer TOKEN, or sign in")
	}
	return g.check(ctx, a, c)
}

// only makes a guard that looks at nothing but the caller.
func only(who string, may func(access.Caller) bool) guard {
	return guard{who, func(ctx context.Context, _ *API, c access.Caller) (context.Context, error) {
		if !may(c) {
			return ctx, resource.Forbiddenf("this is for %s", who)
		}
		return ctx, nil
	}}
}

// and is passed by those who pass both guards, in this order.
func (g guard) and(next guard) guard {
	return guard{g.who + "; of those, " + next.who, func(ctx context.Context, a *API, c access.Caller) (context.Context, error) {
		ctx, err := g.check(ctx, a, c)
		if err != nil {
			return ctx, err
		}
		return next.check(ctx, a, c)
	}}
}

func strangers() guard { return guard{who: "anyone"} }

// callers lets in limited keys too, so the route must keep to [access.Caller.Scope].
func callers() guard {
	return only("any user or key", func(access.Caller) bool { return true })
}

func users() guard {
	return only("users, and keys that are not limited to an agent", func(c access.Caller) bool { return !c.Limited() })
}

func signedIn() guard {
	return only("a person who has signed in, not a token", func(c access.Caller) bool { return c.SignedIn })
}

func admins() guard {
	return only("administrators", func(c access.Caller) bool { return c.Admin })
}

func signedInAdmins() guard {
	return only("an administrator who has signed in, not a token", func(c access.Caller) bool { return c.MayLoosen() })
}

type (
	sessionKey struct{}
	projectKey struct{}
	requestKey struct{}
)

// inSession finds the session {id}, for [sessionOf].
func inSession() guard {
	return guard{"those who can see the session", func(ctx context.Context, a *API, c access.Caller) (context.Context, error) {
		s, err := a.hub.Find(ctx, c, param(ctx, "id"))
		return context.WithValue(ctx, sessionKey{}, s), err
	}}
}

func sessionOf(ctx context.Context) store.Session { return ctx.Value(sessionKey{}).(store.Session) }

// inProject finds the project {id}, for [projectOf].
func inProject() guard {
	return users().and(guard{"the project's members and administrators", func(ctx context.Context, a *API, c access.Caller) (context.Context, error) {
		p, err := a.hub.Access.Project(ctx, c, param(ctx, "id"))
		return context.WithValue(ctx, projectKey{}, p), err
	}})
}

func projectOf(ctx context.Context) resource.Project {
	return ctx.Value(projectKey{}).(resource.Project)
}

// inRequest finds the request {id}, for [requestOf].
func inRequest() guard {
	return guard{"those who can see the request's session", func(ctx context.Context, a *API, c access.Caller) (context.Context, error) {
		r, _, err := a.hub.Request(ctx, c, param(ctx, "id"))
		return context.WithValue(ctx, requestKey{}, r), err
	}}
}

func requestOf(ctx context.Context) store.Request { return ctx.Value(requestKey{}).(store.Request) }
