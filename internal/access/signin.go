package access

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/store"
)

// LoginLasts is how long a cookie does.
const LoginLasts = 30 * 24 * time.Hour

type login struct {
	Digest  string    `json:"digest"`
	User    string    `json:"user"`
	Expires time.Time `json:"expires"`
	// Password is the digest of the hash at the time, so that a new password ends the login.
	Password string `json:"password"`
}

// SignIn returns the secret for a cookie. from is the address that the attempt counts against.
func (r *Register) SignIn(ctx context.Context, c resource.Credentials, from string) (secret string, _ error) {
	u, err := r.checkPassword(ctx, c, from)
	if err != nil {
		return "", err
	}
	secret = Secret()
	return secret, r.logins.Create(ctx, digest(secret), login{digest(secret), u.ID, now().Add(LoginLasts), digest(u.Password)})
}

func (r *Register) checkPassword(ctx context.Context, c resource.Credentials, from string) (user, error) {
	forgive, err := r.throttle.try(userID(c.Name), from)
	if err != nil {
		return user{}, err
	}
	u, err := r.users.Get(ctx, userID(c.Name))
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return u, err
	}
	if ok, err := r.verify(ctx, c.Password, u.Password); !ok || u.Disabled {
		return u, orStranger(err, "the name or the password is wrong")
	}
	forgive()
	return u, nil
}

// ChangePassword is for a person's own. It signs them out everywhere.
func (r *Register) ChangePassword(ctx context.Context, current resource.Credentials, password, from string) error {
	if _, err := r.checkPassword(ctx, current, from); err != nil {
		if resource.ProblemOf(err).Status == http.StatusUnauthorized {
			return resource.Forbiddenf("the current password is wrong")
		}
		return err
	}
	_, err := r.ChangeUser(ctx, current.Name, resource.UserChange{Password: password})
	return err
}

// Cookie returns who has the secret that [Register.SignIn] gave out.
func (r *Register) Cookie(ctx context.Context, secret string) (Caller, error) {
	return r.signedIn(ctx, digest(secret))
}

func (r *Register) signedIn(ctx context.Context, id string) (Caller, error) {
	const ended = "the sign-in has ended: sign in again"
	l, err := r.logins.Get(ctx, id)
	if err != nil || l.Expires.Before(time.Now()) {
		return Caller{}, orStranger(err, ended)
	}
	if u, err := r.users.Get(ctx, l.User); err != nil || digest(u.Password) != l.Password {
		return Caller{}, orStranger(err, ended)
	}
	c, err := r.Actor(ctx, l.User, "")
	c.SignedIn, c.login = err == nil, id
	return c, err
}

// SignOut ends the caller's login.
func (r *Register) SignOut(ctx context.Context, c Caller) error {
	defer r.announce()
	return r.logins.Delete(ctx, c.login)
}

// Sweep forgets the logins and the tickets that have run out.
func (r *Register) Sweep(ctx context.Context) error {
	old, err := r.logins.List(ctx, func(l login) bool { return l.Expires.Before(time.Now()) })
	for _, l := range old {
		err = errors.Join(err, r.logins.Delete(ctx, l.Digest))
	}
	return errors.Join(err, r.sweepTickets(ctx))
}

type setup struct {
	Digest string `json:"digest"`
	// Earlier are those of a cluster's other servers, which may have started at the same time.
	Earlier []string `json:"earlier,omitempty"`
}

const (
	setupID    = "first-administrator"
	maxEarlier = 15
)

// SetupCode returns a code with which the first administrator can be made, or "" if there
// is a user. It replaces the code before it, except in a cluster.
func (r *Register) SetupCode(ctx context.Context) (string, error) {
	if used, err := r.HasUsers(ctx); used || err != nil {
		return "", err
	}
	code := Secret()
	_, err := r.setup.Upsert(ctx, setupID, func(s *setup) error {
		if _, inCluster := r.setup.DB.(backend.Cluster); inCluster && s.Digest != "" {
			s.Earlier = append(s.Earlier[max(len(s.Earlier)+1-maxEarlier, 0):], s.Digest)
		}
		s.Digest = digest(code)
		return nil
	})
	return code, err
}

// HasUsers reports whether anyone can sign in.
func (r *Register) HasUsers(ctx context.Context) (bool, error) {
	for _, err := range r.users.All(ctx, "", "") {
		return true, err
	}
	return false, nil
}

// SetUp makes the first administrator, and uses the code up.
func (r *Register) SetUp(ctx context.Context, code string, c resource.Credentials) error {
	release, err := r.hold(ctx)
	if err != nil {
		return err
	}
	defer release()
	const spent = "the link has been used, or the server has printed a newer one"
	s, err := r.setup.Get(ctx, setupID)
	if err != nil || !slices.ContainsFunc(append(s.Earlier, s.Digest), func(d string) bool { return same(digest(code), d) }) {
		return orStranger(err, spent)
	}
	if used, err := r.HasUsers(ctx); used || err != nil {
		return orStranger(err, spent)
	}
	u, err := r.newUser(ctx, c, true)
	if err != nil {
		return err
	}
	// Of two processes, only one deletes it.
	if err := r.setup.Delete(ctx, setupID); err != nil {
		return orStranger(err, spent)
	}
	return r.users.Create(ctx, u.ID, u)
}
