package hub

import (
	"cmp"
	"context"
	"errors"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/disk"
	"github.com/pawl-runtime/pawl/internal/redact"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/sandbox"
	"github.com/pawl-runtime/pawl/store"
)

// IsLed reports whether a server runs a job through [Hub.Lead].
func (h *Hub) IsLed(ctx context.Context, job string) bool {
	lease, err := h.App.Store.Acquire(ctx, "server:"+job)
	if err == nil {
		lease.Release()
	}
	return errors.Is(err, store.ErrHeld)
}

// Preview returns the session that [Hub.Create] would make, and makes none.
func (h *Hub) Preview(ctx context.Context, c access.Caller, source string, wish resource.NewSession) (s store.Session, err error) {
	if out, settled, err := send[store.Session](ctx, h, c, errand{Call: "Preview", Source: source, NewSession: wish}); settled {
		return out, err
	}
	if s.Settings, err = h.settingsOfNew(ctx, c, source, wish.Project, wish.Choices); err == nil && wish.Worktree {
		if _, ok := disk.Repository(disk.Host(), s.Settings.Dir); !ok {
			return s, resource.Invalidf("a worktree needs a Git repository, and %s is in none", s.Settings.Dir)
		}
		err = h.checkWorktree(c, s.Settings)
	}
	return s, err
}

// Vet refuses what [Hub.Prompt] would, as far as that shows without running anything.
// It returns the prompt without the secrets that its turn would have, so that it can be stored.
func (h *Hub) Vet(ctx context.Context, c access.Caller, s store.Session, p resource.Prompt) (resource.Prompt, error) {
	if out, settled, err := send[resource.Prompt](ctx, h, c, errand{Call: "Vet", Session: s, Prompt: Prompt{Prompt: p}}); settled {
		return out, err
	}
	wish, err := h.wish(ctx, c, s, p)
	if err == nil {
		_, _, err = attach(p.Attachments)
	}
	if err != nil {
		return p, err
	}
	secrets, err := h.App.Vet(ctx, s.Settings, wish, p.Prompt)
	p.Prompt, p.Context = redact.String(p.Prompt, secrets), redact.String(p.Context, secrets)
	return p, err
}

// PreviewLike is [Hub.Preview] for a session that takes the settings of another, which the caller did not
// choose. Where their sandbox is looser than the server's, it is tightened.
func (h *Hub) PreviewLike(ctx context.Context, c access.Caller, source string, like event.Settings) (store.Session, error) {
	if out, settled, err := send[store.Session](ctx, h, c, errand{Call: "PreviewLike", Source: source, Like: like}); settled {
		return out, err
	}
	if !c.Scope().Holds(event.Owner{Project: like.Owner.Project, Key: c.Key}) {
		return store.Session{}, resource.NotFound("project", like.Owner.Project)
	}
	ceiling, err := h.ceiling(like)
	if err != nil {
		return store.Session{}, resource.Invalidf("%v", err)
	}
	within := func(writes, network string, than event.Settings) bool {
		ok, _ := noLooser(event.Settings{Sandbox: writes, Network: network}, than)
		return ok
	}
	s := like
	s.Owner = event.Owner{Project: like.Owner.Project, User: c.User, Key: c.Key, Source: source}
	if !within(s.Sandbox, ceiling.Network, ceiling) {
		s.Sandbox = ceiling.Sandbox
	}
	if !within(s.Sandbox, s.Network, ceiling) {
		if s.Network = ceiling.Network; !within(s.Sandbox, s.Network, like) {
			s.Network = string(sandbox.NetworkOff)
		}
	}
	return store.Session{Settings: s}, cmp.Or(h.admit(ctx, s), h.checkSandbox(c, s))
}

// NamedLike is [Hub.Named] with the settings of [Hub.PreviewLike]. It is for the caller to see whose a session is that it finds.
func (h *Hub) NamedLike(ctx context.Context, c access.Caller, source, name string, like event.Settings) (store.Session, error) {
	if out, settled, err := send[store.Session](ctx, h, c, errand{Call: "NamedLike", Source: source, Name: name, Like: like}); settled {
		return out, err
	}
	name = SessionName(c, like.Owner.Project, name)
	s, err := h.Find(ctx, c, name)
	if !errors.Is(err, store.ErrNotFound) {
		return s, err
	}
	if s, err = h.PreviewLike(ctx, c, source, like); err == nil {
		err = nameTaken(name, h.App.Create(ctx, h.App.Session(name), s.Settings, false))
	}
	if err != nil {
		return s, err
	}
	return h.Find(ctx, c, name)
}
