package hub

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/terminal"
	"github.com/pawl-runtime/pawl/internal/terminal/screen"
	"github.com/pawl-runtime/pawl/sandbox"
	"github.com/pawl-runtime/pawl/store"
)

// maxTerminals is how many a user may have on the server.
const maxTerminals = 16

// OpenTerminal starts a shell of the caller's in a session's directory.
func (h *Hub) OpenTerminal(ctx context.Context, c access.Caller, s store.Session, wish resource.NewTerminal) (t terminal.Terminal, _ error) {
	settings, err := h.terminalSettings(ctx, c, s.Settings)
	if err != nil {
		return t, err
	}
	t = terminal.Terminal{
		ID: backend.NewID("term"), Session: s.ID, User: c.User, Home: h.App.Terminals(),
		Dir: settings.Dir, Sandbox: settings.Sandbox, Network: settings.Network,
	}
	cmd, err := h.App.ShellCommand(ctx, s.ID, t.ID, settings)
	if err != nil {
		return t, resource.Conflictf("no terminal can be opened: %v", err)
	}

	h.opening.Lock()
	defer h.opening.Unlock()
	theirs := slices.DeleteFunc(terminal.All(t.Home), func(t terminal.Terminal) bool { return t.User != c.User })
	if len(theirs) >= maxTerminals && !slices.ContainsFunc(theirs, func(t terminal.Terminal) bool { return makesRoom(ctx, t) }) {
		return t, resource.Problemf(http.StatusTooManyRequests, "too_many", "a user can have %d terminals: close one", maxTerminals)
	}
	if t, err = terminal.Start(t, cmd, screen.Size{Cols: cmp.Or(wish.Cols, 80), Rows: cmp.Or(wish.Rows, 24)}); err != nil {
		return t, resource.Conflictf("%v", err)
	}
	// If the session was deleted meanwhile, the keeper has made its directory anew, and would never notice.
	if _, err = h.App.Session(s.ID).Info(ctx); err != nil {
		_ = t.Close(context.WithoutCancel(ctx))
	}
	return t, err
}

// makesRoom clears away a terminal whose shell has ended.
func makesRoom(ctx context.Context, t terminal.Terminal) bool {
	status, err := t.Status(ctx)
	return errors.Is(err, terminal.ErrGone) || status.Code != nil && t.Close(ctx) == nil
}

// terminalSettings returns a session's, with what is looser than the caller may have brought under the server's ceiling.
func (h *Hub) terminalSettings(ctx context.Context, c access.Caller, s event.Settings) (event.Settings, error) {
	switch {
	case c.Limited():
		return s, resource.Forbiddenf("a key that is limited to an agent cannot have a terminal")
	case s.Parent.Session != "":
		// Its bounds are in part its parent's, which only a running turn puts together.
		return s, resource.Conflictf("a child session has no terminals: open one in its parent")
	}
	ceiling, err := h.ceiling(s)
	if err != nil {
		return s, resource.Invalidf("%v", err)
	}
	s.Sandbox = cmp.Or(s.Sandbox, ceiling.Sandbox)
	s.Network = cmp.Or(s.Network, ceiling.Network)
	s.Masked = slices.Concat(s.Masked, ceiling.Masked)
	if !c.MayLoosen() {
		fits := func(a, b event.Settings) bool { ok, _ := noLooser(a, b); return ok }
		if !fits(event.Settings{Sandbox: s.Sandbox}, event.Settings{Sandbox: ceiling.Sandbox}) {
			s.Sandbox = ceiling.Sandbox
		}
		switch ours, servers := (event.Settings{Network: s.Network}), (event.Settings{Network: ceiling.Network}); {
		case fits(ours, servers):
		case fits(servers, ours):
			s.Network = ceiling.Network
		default:
			s.Network = string(sandbox.NetworkOff)
		}
	}
	return s, cmp.Or(h.admit(ctx, s), h.checkSandbox(c, s))
}

// Terminal returns one of the caller's own. Another's is not found, even by an administrator.
// Whatever reads it or types in it must ask [Hub.MayUse] too.
func (h *Hub) Terminal(c access.Caller, s store.Session, id string) (terminal.Terminal, error) {
	t, err := terminal.Find(h.App.Terminals(), id)
	if err == nil && !owns(c, s, t) {
		err = terminal.ErrGone
	}
	return t, TerminalProblem(id, err)
}

func owns(c access.Caller, s store.Session, t terminal.Terminal) bool {
	return !c.Limited() && t.User == c.User && t.Session == s.ID
}

// MayUse refuses a terminal that is looser than the caller could open now: one that an
// administrator opened while signed in, or one from before the server's sandbox was tightened.
func (h *Hub) MayUse(c access.Caller, s store.Session, t terminal.Terminal) error {
	s.Settings.Sandbox, s.Settings.Network = t.Sandbox, t.Network
	if err := h.checkSandbox(c, s.Settings); err != nil {
		return resource.Forbiddenf("the terminal (sandbox %s, network %s) is not within the server's sandbox, so only a signed-in administrator can use it: close it, and open another", t.Sandbox, t.Network)
	}
	return nil
}

// TerminalProblem puts a terminal's error in the server's terms.
func TerminalProblem(id string, err error) error {
	if refusal, ok := errors.AsType[terminal.Refusal](err); ok {
		return resource.Conflictf("%s", refusal)
	}
	if errors.Is(err, terminal.ErrGone) {
		return resource.NotFound("terminal", id)
	}
	return err
}

// ViewTerminal returns one as its user sees it.
func (h *Hub) ViewTerminal(ctx context.Context, c access.Caller, s store.Session, t terminal.Terminal) (resource.Terminal, error) {
	status, err := t.Status(ctx)
	v := resource.Terminal{
		ID: t.ID, Session: t.Session, User: t.User, Dir: t.Dir, Sandbox: t.Sandbox, Network: t.Network, Created: t.Created,
		Title: status.Title, Cols: status.Cols, Rows: status.Rows, Code: status.Code,
	}
	if refusal := h.MayUse(c, s, t); refusal != nil {
		v.Title, v.Locked = "", refusal.Error()
	}
	return v, TerminalProblem(t.ID, err)
}

// Terminals lists the caller's in a session, oldest first.
func (h *Hub) Terminals(ctx context.Context, c access.Caller, s store.Session) (list []resource.Terminal, _ error) {
	for _, t := range terminal.All(h.App.Terminals()) {
		if !owns(c, s, t) {
			continue
		}
		if v, err := h.ViewTerminal(ctx, c, s, t); !errors.Is(err, store.ErrNotFound) {
			list = append(list, v) // also one that does not answer, which must not hide the others
		}
	}
	return list, nil
}

// closeStrayTerminals ends those whose user can no longer see their session, and so could never close them.
func (h *Hub) closeStrayTerminals(ctx context.Context) error {
	for _, t := range terminal.All(h.App.Terminals()) {
		c, err := h.Access.Actor(ctx, t.User, "")
		if err == nil {
			_, err = h.Find(ctx, c, t.Session)
		}
		if err == nil {
			continue
		}
		if resource.ProblemOf(err).Status >= http.StatusInternalServerError {
			return err
		}
		_ = t.Close(ctx) // or else the next time
	}
	return nil
}
