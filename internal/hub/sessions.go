package hub

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"time"
	"unicode"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/policy"
	"github.com/pawl-runtime/pawl/store"
)

// Find returns the session with an id or a name. One that the caller may not see is not found.
func (h *Hub) Find(ctx context.Context, c access.Caller, ref string) (store.Session, error) {
	s, err := h.App.Session(ref).Info(ctx)
	if err == nil && !c.Scope().Holds(s.Settings.Owner) && s.ID != c.Shown {
		return store.Session{}, resource.NotFound("session", ref)
	}
	return s, err
}

// View returns a session as callers see it.
func (h *Hub) View(s store.Session) resource.Session {
	v := resource.Session{Session: s, Problem: h.queue.Trouble(s)}
	if !app.IsServed(s) && (s.Status == event.Queued || s.Status == event.Interrupted) {
		v.Problem = "the turn is for the editor or the program that began it to take up; or cancel it"
	}
	if _, due := s.Next(time.Now()); due && !s.Status.Open() {
		v.Status = event.Queued
	}
	if app.IsServed(s) && (v.Status == event.Queued || v.Status == event.Interrupted) {
		if v.AwaitsPool = h.unstaffed(s.Settings.Owner.Project); v.AwaitsPool != "" {
			v.Problem = fmt.Sprintf("the pool %s has no worker, so the turn waits: start one with %s", v.AwaitsPool, startWorker(v.AwaitsPool))
		}
	}
	return v
}

// Create makes a session. source says what began it, such as "api".
func (h *Hub) Create(ctx context.Context, c access.Caller, source string, wish resource.NewSession) (store.Session, error) {
	if out, settled, err := send[store.Session](ctx, h, c, errand{Call: "Create", Source: source, NewSession: wish}); settled {
		return out, err
	}
	settings, err := h.settingsOfNew(ctx, c, source, wish.Project, wish.Choices)
	if err == nil && wish.Worktree {
		err = h.checkWorktree(c, settings)
	}
	if err == nil {
		err = h.checkName(ctx, c, settings.Owner.Project, wish.Name)
	}
	if err != nil {
		return store.Session{}, err
	}
	session := h.App.NewSession()
	if wish.Name != "" {
		session = h.App.Session(wish.Name)
	}
	if err := h.App.Create(ctx, session, settings, wish.Worktree); err != nil {
		return store.Session{}, nameTaken(wish.Name, err)
	}
	if strings.TrimSpace(wish.Title) != "" {
		if err := session.SetTitle(ctx, wish.Title); err != nil {
			return store.Session{}, err
		}
	}
	return session.Info(ctx)
}

func (h *Hub) settingsOfNew(ctx context.Context, c access.Caller, source, project string, ch resource.Choices) (event.Settings, error) {
	p, err := h.Access.ProjectFor(ctx, c, project)
	if err != nil {
		return event.Settings{}, err
	}
	_, settings, err := h.choose(ctx, c, event.Settings{Owner: event.Owner{Project: p.ID, User: c.User, Key: c.Key, Source: source}}, ch)
	askAtMost(c, &settings)
	return settings, err
}

// checkName also refuses one that is a session's id, by which the new session could not be found.
func (h *Hub) checkName(ctx context.Context, c access.Caller, project, name string) error {
	// The project's members would find it by [Hub.Named], and write where the key can read.
	if c.Limited() && strings.HasPrefix(name, project+":") {
		return resource.Forbiddenf("names that begin with %s: are the project's own: choose another", project)
	}
	_, err := h.App.Session(name).Info(ctx)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	return nameTaken(name, cmp.Or(err, store.ErrNameTaken))
}

func nameTaken(name string, err error) error {
	if errors.Is(err, store.ErrNameTaken) {
		return fmt.Errorf("session %q: %w", name, backend.ErrExists)
	}
	return err
}

// SessionName returns the name of the session that a caller knows by a name of its own. Projects
// and limited keys each have their own names, so that none can take or learn of another's.
func SessionName(c access.Caller, project, name string) string {
	if len(name) > 80 || strings.TrimSpace(name) == "" || strings.ContainsFunc(name, unicode.IsControl) {
		name = fmt.Sprintf("%x", sha256.Sum256([]byte(name)))[:32]
	}
	if c.Limited() {
		return c.Key + ":" + name
	}
	if project != "" {
		return project + ":" + name
	}
	return name
}

// Named returns the session that wish.Name stands for, as in [SessionName], and creates it if there is none.
func (h *Hub) Named(ctx context.Context, c access.Caller, source string, wish resource.NewSession) (s store.Session, created bool, err error) {
	p, err := h.Access.ProjectFor(ctx, c, wish.Project)
	if err != nil {
		return s, false, err
	}
	wish.Name = SessionName(c, p.ID, wish.Name)
	if s, err = h.Find(ctx, c, wish.Name); errors.Is(err, store.ErrNotFound) {
		if s, err = h.Create(ctx, c, source, wish); !errors.Is(err, backend.ErrExists) {
			return s, err == nil, err
		}
		s, err = h.Find(ctx, c, wish.Name)
	}
	// Anyone can give a session any name, and so might wait there for another's prompts.
	if o := s.Settings.Owner; errors.Is(err, store.ErrNotFound) || err == nil && s.ID != wish.Name && o.Project != p.ID {
		return store.Session{}, false, resource.Conflictf("a session elsewhere has the name %q: use another", wish.Name)
	}
	return s, false, err
}

// Change alters a session's title, marks and settings.
func (h *Hub) Change(ctx context.Context, c access.Caller, s store.Session, change resource.SessionChange) (store.Session, error) {
	session := h.App.Session(s.ID)
	var err error
	if !reflect.ValueOf(change.Choices).IsZero() {
		err = h.configure(ctx, c, s, change.Choices)
	}
	if err == nil && change.Title != "" {
		err = session.SetTitle(ctx, change.Title)
	}
	if err == nil {
		err = session.Mark(ctx, func(m *event.SessionMarked) {
			m.Archived, m.Kept = *cmp.Or(change.Archived, &m.Archived), *cmp.Or(change.Kept, &m.Kept)
		})
	}
	if err != nil {
		return s, err
	}
	return session.Info(ctx)
}

func (h *Hub) configure(ctx context.Context, c access.Caller, s store.Session, ch resource.Choices) error {
	session := h.App.Session(s.ID)
	_, settings, err := h.choose(ctx, c, s.Settings, ch)
	err = cmp.Or(err, h.checkWaiting(c, s))
	switch light := reflect.DeepEqual(ch, resource.Choices{Model: ch.Model, Effort: ch.Effort, Permissions: ch.Permissions}); {
	case err != nil:
		return err
	case !light && len(s.Queue) > 0:
		return resource.Conflictf("the prompts that wait keep their agent, sandbox and directories: let them run, or recall them")
	case !s.Status.Open():
		return session.Configure(ctx, settings)
	case !light:
		return fmt.Errorf("a turn keeps its agent, sandbox and directories: %w", &pawl.BusyError{Session: s.ID, Turn: s.Turn, Status: s.Status})
	}
	if _, err := policy.ParseMode(ch.Permissions); err != nil {
		return resource.Invalidf("%v", err)
	}
	if change := (event.ModelChanged{Model: ch.Model, Effort: ch.Effort}); change != (event.ModelChanged{}) {
		if ch.Model != "" {
			settings, _ = h.App.Complete(ctx, settings, s.Settings)
			change.BaseURL = settings.BaseURL
		}
		err = session.SetModel(ctx, change)
	}
	if err == nil && ch.Permissions != "" {
		err = session.SetMode(ctx, policy.Mode(ch.Permissions), c.User)
	}
	return err
}

// Fork makes a session of the caller's that begins with another's events up to a seq, or with all if that is 0.
func (h *Hub) Fork(ctx context.Context, c access.Caller, s store.Session, source, name string, at int64) (store.Session, error) {
	if err := h.checkName(ctx, c, s.Settings.Owner.Project, name); err != nil {
		return s, err
	}
	fork, err := h.App.Session(s.ID).Fork(ctx, name, at)
	if err != nil {
		return s, nameTaken(name, err)
	}
	settings := s.Settings
	settings.Owner = event.Owner{Project: settings.Owner.Project, User: c.User, Key: c.Key, Source: source}
	// If the settings no longer work, as when the directory is gone, the fork can still be read, and keeps its parent's owner.
	if err := fork.Configure(ctx, settings); err != nil && !errors.Is(err, pawl.ErrInvalid) {
		return s, err
	}
	return fork.Info(ctx)
}

// Import makes a session of an export, with the settings that a new one would have.
func (h *Hub) Import(ctx context.Context, c access.Caller, r io.Reader, wish resource.NewSession) (store.Session, error) {
	settings, err := h.settingsOfNew(ctx, c, "import", wish.Project, wish.Choices)
	if err == nil {
		err = h.checkName(ctx, c, settings.Owner.Project, wish.Name)
	}
	if err != nil {
		return store.Session{}, err
	}
	session, err := h.App.Import(ctx, r, wish.Name, settings)
	if err != nil {
		return store.Session{}, nameTaken(wish.Name, err)
	}
	return session.Info(ctx)
}

// Delete removes a session, unless it is kept or running.
func (h *Hub) Delete(ctx context.Context, s store.Session) error {
	if s.Kept {
		return resource.Conflictf("session %s is kept: set kept to false first", s.ID)
	}
	return h.App.Session(s.ID).Delete(ctx)
}
