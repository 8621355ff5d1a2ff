package plurnk

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/agui/run"
	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/internal/hub"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/store"
)

const (
	// defaultThread does not hold the project's name, which may change.
	defaultThread = "~default"
	clientThread  = "~client"

	maxWorkers = 500 // in a list, the most recently active
)

// A creation is read only when a project is made.
type creation struct {
	ProjectRoot string                     `json:"projectRoot"`
	Constraints []constraint               `json:"constraints"`
	Settings    map[string]json.RawMessage `json:"settings"`
}

// enter binds the project with a name, and creates it if there is none.
func (c *call) enter(ctx context.Context, name string, wish creation) (err error) {
	if c.project, err = c.hub.Access.Project(ctx, c.caller, name); errors.Is(err, store.ErrNotFound) {
		if err = c.create(ctx, name, wish); errors.Is(err, backend.ErrExists) {
			c.project, err = c.hub.Access.Project(ctx, c.caller, name)
		}
	}
	if err == nil {
		c.number, err = c.numbers.of(ctx, c.project.ID)
	}
	return err
}

func (c *call) create(ctx context.Context, name string, wish creation) (err error) {
	if !c.caller.Admin {
		return resource.Forbiddenf("you have no workspace %q, and only an administrator can create one", name)
	} else if len(wish.Constraints) > maxConstraints {
		return errTooManyConstraints()
	}
	for i := range wish.Constraints {
		if err := wish.Constraints[i].clean(); err != nil {
			return err
		}
	}
	// A project must not be left without the constraints that it was to have.
	ctx = context.WithoutCancel(ctx)
	if c.project, err = c.hub.AddProject(ctx, c.caller, resource.NewProject{Name: name, Root: wish.ProjectRoot}); err != nil {
		return err
	}
	for _, k := range wish.Constraints {
		if err := c.setConstraint(ctx, k, true); err != nil {
			return errors.Join(err, c.hub.Access.DeleteProject(ctx, c.project.ID))
		}
	}
	c.created = true
	return nil
}

func (c *call) noteSettings(wish creation) {
	if len(wish.Settings) > 0 {
		c.tell("settings_unused", "Pawl takes a workspace's settings from its .pawl/config.toml, and has not used those that were sent.")
	}
}

// enterByNumber says the same of a project that is another's as of one that does not exist.
func (c *call) enterByNumber(ctx context.Context, number int64) error {
	id, err := c.numbers.id(ctx, number)
	if err == nil {
		c.project, err = c.hub.Access.Project(ctx, c.caller, id)
	}
	if c.number = number; errors.Is(err, store.ErrNotFound) || err == nil && c.project.ID != id {
		return resource.NotFound("workspace", strconv.FormatInt(number, 10))
	}
	return err
}

// worker returns a session of the bound project.
func (c *call) worker(ctx context.Context, number int64) (s store.Session, _ error) {
	id, err := c.numbers.id(ctx, number)
	if err == nil {
		s, err = c.hub.Find(ctx, c.caller, id)
	}
	if errors.Is(err, store.ErrNotFound) || err == nil && (s.ID != id || s.Settings.Owner.Project != c.project.ID) {
		return store.Session{}, resource.NotFound("worker", strconv.FormatInt(number, 10))
	}
	return s, err
}

func (c *call) threadName(thread string) (string, error) {
	if strings.HasPrefix(thread, clientThread) {
		return "", resource.Invalidf("names that start with %s are those of the workspace's client sessions: use another", clientThread)
	} else if thread == c.project.Name {
		return defaultThread, nil
	}
	return thread, nil
}

func (c *call) thread(ctx context.Context, thread string) (s store.Session, _ error) {
	name, err := c.threadName(thread)
	if err == nil {
		s, _, err = c.hub.Named(ctx, c.caller, run.Source, resource.NewSession{Name: name, Project: c.project.ID})
	}
	return s, err
}

func clientName(n int) string { return fmt.Sprintf("%s-%d", clientThread, n) }

// clientSession returns one of those in which op actions run, counting from 1.
func (c *call) clientSession(ctx context.Context, n int) (store.Session, error) {
	wish := resource.NewSession{Name: clientName(n), Project: c.project.ID, Title: "A client's own work"}
	s, _, err := c.hub.Named(ctx, c.caller, app.ScriptSource, wish)
	if err == nil && s.Settings.Owner.Source != app.ScriptSource {
		err = resource.Conflictf("the session %s has the name of a client session: delete it", s.ID)
	}
	return s, err
}

// nameOf returns the thread by which the caller reaches a session, or else its own name.
func (c *call) nameOf(s store.Session) string {
	name := strings.TrimPrefix(s.Name, strings.TrimSuffix(hub.SessionName(c.caller, c.project.ID, "."), "."))
	if name == defaultThread {
		return c.project.Name
	}
	return cmp.Or(name, s.ID)
}

func (c *call) rootOf(p resource.Project) *string {
	if c.caller.Limited() {
		return nil
	}
	return &p.Root
}

func (c *call) listWorkspaces(ctx context.Context, _ *action) (any, error) {
	projects, err := c.hub.Access.Projects(ctx, c.caller)
	list := []object{}
	for _, p := range projects {
		number, err := c.numbers.of(ctx, p.ID)
		if err != nil {
			return nil, err
		}
		list = append(list, object{"id": number, "name": p.Name, "project_root": c.rootOf(p), "created_at": p.Created})
	}
	return object{"workspaces": list}, err
}

func (c *call) createWorkspace(ctx context.Context, a *action) (any, error) {
	if err := c.enter(ctx, cmp.Or(a.Name, backend.NewID("workspace")), a.creation); err != nil {
		return nil, err
	} else if c.created {
		c.noteSettings(a.creation)
	}
	return c.attached(ctx, 0)
}

func (c *call) attachWorkspace(ctx context.Context, a *action) (any, error) {
	if a.ID == 0 {
		return nil, a.lacks("id")
	} else if err := c.enterByNumber(ctx, a.ID); err != nil {
		return nil, err
	}
	result, err := c.attached(ctx, a.WorkerID)
	if err != nil {
		return nil, err
	}
	result["modelWorkerId"] = nil
	s, err := c.hub.Find(ctx, c.caller, hub.SessionName(c.caller, c.project.ID, defaultThread))
	if errors.Is(err, store.ErrNotFound) {
		return result, nil
	} else if err == nil {
		result["modelWorkerId"], err = c.numbers.of(ctx, s.ID)
	}
	return result, err
}

func (c *call) attached(ctx context.Context, worker int64) (_ object, err error) {
	var s store.Session
	switch {
	case worker != 0:
		s, err = c.worker(ctx, worker)
	case c.caller.Limited(): // which could make any call in a client session of its own
		s, err = c.thread(ctx, defaultThread)
	default:
		s, err = c.clientSession(ctx, 1)
	}
	if err == nil {
		worker, err = c.numbers.of(ctx, s.ID)
	}
	return object{"id": c.number, "name": c.project.Name, "workerId": worker}, err
}

func (c *call) renameWorkspace(ctx context.Context, a *action) (any, error) {
	if a.Name == "" {
		return nil, a.lacks("name")
	}
	p, err := c.hub.Access.RenameProject(ctx, c.project.ID, a.Name)
	return object{"id": c.number, "name": p.Name}, err
}

// scope is the caller's, within the bound project.
func (c *call) scope() backend.Scope {
	return backend.Scope{Projects: []string{c.project.ID}, Key: c.caller.Scope().Key}
}

func (c *call) sessions(ctx context.Context) ([]store.Session, error) {
	sessions, _, err := c.hub.DB.Page(ctx, backend.Query{Scope: c.scope(), Own: true, Limit: maxWorkers})
	return sessions, err
}

func (c *call) listWorkers(ctx context.Context, a *action) (any, error) {
	if a.ID != 0 {
		if err := c.enterByNumber(ctx, a.ID); err != nil {
			return nil, err
		}
	}
	sessions, err := c.sessions(ctx)
	list := []object{}
	for _, s := range sessions {
		number, err := c.numbers.of(ctx, s.ID)
		if err != nil {
			return nil, err
		}
		origin := byModel
		if s.Settings.Owner.Source == app.ScriptSource {
			origin = byClient
		}
		list = append(list, object{"id": number, "name": c.nameOf(s), "created_at": s.Created, "origin": origin})
	}
	return object{"workers": list}, err
}

func (c *call) listPrompts(ctx context.Context, a *action) (any, error) {
	limit := a.limit()
	sessions, err := c.sessions(ctx)
	var turns []resource.Turn
	for _, s := range sessions {
		if s.Settings.Owner.Source == app.ScriptSource || len(turns) == limit && s.Updated.Before(turns[limit-1].Created) {
			continue
		}
		own, err := c.hub.Turns(ctx, s.ID)
		if err != nil {
			return nil, err
		}
		turns = append(turns, own...)
		slices.SortFunc(turns, func(a, b resource.Turn) int {
			return cmp.Or(time.Time.Compare(b.Created, a.Created), cmp.Compare(a.ID, b.ID))
		})
		turns = slices.CompactFunc(turns, func(a, b resource.Turn) bool { return a.ID == b.ID }) // a fork has its parent's
		turns = turns[:min(len(turns), limit)]
	}
	prompts := []string{}
	for _, t := range turns {
		prompts = append(prompts, t.Prompt)
	}
	return object{"prompts": prompts}, err
}

func (c *call) fork(ctx context.Context, a *action) (any, error) {
	name, err := c.threadName(cmp.Or(a.Name, backend.NewID("fork")))
	if err != nil {
		return nil, err
	}
	fork, err := c.hub.Fork(ctx, c.caller, c.session, run.Source, hub.SessionName(c.caller, c.project.ID, name), 0)
	if err != nil {
		return nil, err
	}
	// Its first prompt, too, gives back what the flags took.
	if was, err := c.flagsOf(ctx, c.session.ID); err != nil {
		return nil, err
	} else if err := c.flagged.Create(ctx, fork.ID, flagged{Flags: was.Flags, Before: was.Before}); err != nil {
		return nil, err
	}
	parent, errParent := c.numbers.of(ctx, c.session.ID)
	worker, err := c.numbers.of(ctx, fork.ID)
	return object{"workerId": worker, "workerName": cmp.Or(a.Name, name), "parentWorkerId": parent}, errors.Join(errParent, err)
}

// An alias is a model of the settings. Pawl has no other names for them, so it is called provider/model.
type alias struct {
	Alias        string `json:"alias"`
	Provider     string `json:"provider"`
	Model        string `json:"model"`
	Active       bool   `json:"active"`
	PromptBudget *int   `json:"promptBudget"`
}

func (c *call) aliases(ctx context.Context) ([]alias, error) {
	list := []alias{}
	settings, err := c.hub.Defaults(ctx, access.Owner(), c.project.ID)
	if err != nil || c.caller.Limited() {
		return list, err
	}
	config, err := c.hub.App.Config(settings)
	for _, name := range append([]string{config.Model}, config.Fallback...) {
		if provider, model, qualified := strings.Cut(name, "/"); name != "" {
			if !qualified {
				provider, model = "", name
			}
			list = append(list, alias{name, provider, model, name == config.Model, orNull(config.Providers[provider].ContextWindow)})
		}
	}
	return list, err
}
