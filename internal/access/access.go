// Package access knows a server's users, keys and projects, and who is behind a token or a cookie.
// What a caller may do to a session is for package hub to say.
package access

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"errors"
	"net/http"
	"reflect"
	"strings"
	"sync"
	"time"

	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/store"
)

// LocalUser is whoever has the home's own token: an administrator who cannot sign in.
const LocalUser = "local"

// recheckEvery bounds how long a stream outlives a right that another process took away.
const recheckEvery = 5 * time.Second

// A Register is safe for concurrent use.
type Register struct {
	users    backend.Table[user]
	keys     backend.Table[key]
	logins   backend.Table[login]
	projects backend.Table[resource.Project]
	setup    backend.Table[setup]
	tickets  backend.Table[Ticket]

	localToken string // its digest
	workspaces string
	throttle   throttle
	hashing    chan struct{} // bounds the memory that passwords take

	writing backend.Lock // keeps rules that span records, such as that one administrator remains
	mu      sync.Mutex
	changed chan struct{} // closed and replaced when a right may have been taken away
}

// New returns the register of a store. Projects that are given no root get one in workspaces.
func New(db backend.Records, localToken, workspaces string) *Register {
	r := &Register{
		users: backend.Table[user]{DB: db, Kind: "user"}, keys: backend.Table[key]{DB: db, Kind: "key"},
		logins: backend.Table[login]{DB: db, Kind: "login"}, projects: backend.Table[resource.Project]{DB: db, Kind: backend.ProjectKind},
		setup: backend.Table[setup]{DB: db, Kind: "setup"}, tickets: backend.Table[Ticket]{DB: db, Kind: "ticket"},
		workspaces: workspaces, hashing: make(chan struct{}, 2), changed: make(chan struct{}),
	}
	if localToken != "" {
		r.localToken = digest(localToken)
	}
	return r
}

func (r *Register) hold(ctx context.Context) (release func(), _ error) {
	return r.writing.Hold(ctx, r.users.DB, "users")
}

func stranger(why string) error {
	return resource.Problemf(http.StatusUnauthorized, "stranger", "%s", why)
}

// orStranger keeps a failure of the store apart from a credential that it does not have.
func orStranger(err error, why string) error {
	if err == nil || errors.Is(err, store.ErrNotFound) {
		return stranger(why)
	}
	return err
}

// Bearer returns who has a token.
func (r *Register) Bearer(ctx context.Context, token string) (Caller, error) {
	if same(digest(token), r.localToken) {
		return r.Actor(ctx, LocalUser, "")
	}
	if strings.HasPrefix(token, TicketPrefix) {
		return r.Pass(ctx, digest(token))
	}
	id, _, _ := strings.Cut(strings.TrimPrefix(token, tokenPrefix), ".")
	k, err := r.keys.Get(ctx, id)
	if err != nil || !same(digest(token), k.Digest) {
		return Caller{}, orStranger(err, "the token is wrong, or has been revoked")
	}
	return r.Actor(ctx, k.User, k.ID)
}

// Actor returns the rights that a user has now, through a key if one is named. It is never signed in.
// Work that goes on in someone's name, such as a schedule, asks again each time.
func (r *Register) Actor(ctx context.Context, name, keyID string) (Caller, error) {
	u := user{User: resource.User{ID: LocalUser, Admin: true}}
	if name != LocalUser {
		var err error
		if u, err = r.users.Get(ctx, name); err != nil || u.Disabled {
			return Caller{}, orStranger(err, "the user "+name+" does not exist, or is disabled")
		}
	}
	c := Caller{Caller: resource.Caller{User: u.ID, Admin: u.Admin, Projects: append([]string{}, u.Projects...)}}
	if keyID == "" {
		return c, nil
	}
	k, err := r.key(ctx, keyID)
	switch {
	case err != nil:
		return Caller{}, orStranger(err, "the key has been revoked")
	case !k.Expires.IsZero() && k.Expires.Before(time.Now()):
		return Caller{}, stranger("the key has expired: make another")
	case k.Project != "" && !c.Reaches(k.Project), k.Project == "" && k.Agent != "" && !c.Admin:
		return Caller{}, stranger("the key's user no longer has the rights that it was made with")
	case k.Project != "":
		c.Admin, c.Projects = false, []string{k.Project}
	case k.Agent != "":
		c.Admin, c.Projects = false, []string{}
	}
	c.Key, c.Agent = k.ID, k.Agent
	return c, nil
}

// While returns a context that ends once the caller's rights are no longer what they were.
func (r *Register) While(ctx context.Context, c Caller) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	var watcher sync.WaitGroup
	if c.User != LocalUser || c.Key != "" {
		changed := r.whenChanged()
		watcher.Go(func() {
			tick := time.NewTicker(recheckEvery)
			defer tick.Stop()
			for {
				select {
				case <-ctx.Done():
					return
				case <-changed:
					changed = r.whenChanged()
				case <-tick.C:
				}
				if now, err := r.again(ctx, c); err != nil || !reflect.DeepEqual(now, c) {
					cancel(stranger("the caller's rights have changed"))
				}
			}
		})
	}
	return ctx, func() {
		cancel(nil)
		watcher.Wait()
	}
}

func (r *Register) again(ctx context.Context, c Caller) (Caller, error) {
	if c.login != "" {
		return r.signedIn(ctx, c.login)
	}
	if c.pass != "" {
		return r.Pass(ctx, c.pass)
	}
	return r.Actor(ctx, c.User, c.Key)
}

func (r *Register) whenChanged() <-chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.changed
}

func (r *Register) announce() {
	r.mu.Lock()
	defer r.mu.Unlock()
	close(r.changed)
	r.changed = make(chan struct{})
}

// Secret returns 130 random bits. They need no slow hash, and are stored as a digest.
func Secret() string { return strings.ToLower(rand.Text()) }

func digest(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

func same(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }

func now() time.Time { return time.Now().UTC().Truncate(time.Second) }
