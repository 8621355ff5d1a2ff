package access

import (
	"context"
	"time"

	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/internal/resource"
)

const (
	// tokenPrefix lets a scanner for secrets know one.
	tokenPrefix = "pawl_"
	maxKeys     = 200 // of one user
)

type key struct {
	resource.Key
	Digest string `json:"digest"`
}

// Keys lists those of a user, or with no name everyone's.
func (r *Register) Keys(ctx context.Context, name string) (list []resource.Key, _ error) {
	keys, err := r.keys.List(ctx, func(k key) bool { return name == "" || k.User == name })
	for _, k := range keys {
		list = append(list, k.Key)
	}
	return list, err
}

// AddKey makes a key that acts for the caller. Its token cannot be learnt again.
func (r *Register) AddKey(ctx context.Context, c Caller, wish resource.NewKey) (resource.Key, error) {
	k := resource.Key{ID: backend.NewID("k"), User: c.User, NewKey: wish, Created: now()}
	own, err := r.Keys(ctx, c.User)
	switch {
	case err != nil:
		return k, err
	case c.Key != "":
		return k, resource.Forbiddenf("a key cannot make keys, which would outlive it: sign in")
	case len(own) >= maxKeys:
		return k, resource.Conflictf("a user has at most %d keys: revoke one", maxKeys)
	case !wish.Expires.IsZero() && wish.Expires.Before(time.Now()):
		return k, resource.Invalidf("the key would have expired already")
	}
	if err := checkName("key", wish.Name); err != nil {
		return k, err
	}
	if wish.Project != "" || wish.Agent != "" {
		p, err := r.ProjectFor(ctx, c, wish.Project)
		k.Project = p.ID
		if err != nil {
			return k, err
		}
	}
	token := tokenPrefix + k.ID + "." + Secret()
	err = r.keys.Create(ctx, k.ID, key{k, digest(token)})
	k.Token = token
	return k, err
}

// Manages reports whether the caller may see and revoke a key. A key manages only itself.
func (c Caller) Manages(k resource.Key) bool {
	return c.MayLoosen() || k.User == c.User && (c.Key == "" || c.Key == k.ID)
}

// RevokeKey ends a key, and its streams.
func (r *Register) RevokeKey(ctx context.Context, c Caller, id string) error {
	k, err := r.keys.Get(ctx, id)
	switch {
	case err != nil:
		return err
	case !c.Manages(k.Key):
		return resource.NotFound("key", id)
	}
	defer r.announce()
	return r.keys.Delete(ctx, id)
}
