package hub

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/workbench"
	"github.com/pawl-runtime/pawl/store"
)

// forgetAfter is how long a workbench's versions and state outlast its folder, as when another branch is checked out.
const forgetAfter = 30 * 24 * time.Hour

// A Bench is a workbench that a caller may use. A method that takes one relies on its having come from [Hub.Workbench].
type Bench struct {
	workbench.Folder
	dir string // where its sessions and its process work
}

// A place is a project, or with no id the server's directory.
type place struct {
	resource.Project
	// lent says that the server's directory is a project's too. Its members write
	// what is there, which must not run without the project's bounds.
	lent bool
}

func (h *Hub) place(ctx context.Context, c access.Caller, project string) (p place, err error) {
	if project != "" {
		p.Project, err = h.Access.Project(ctx, c, project)
		return p, err
	}
	if p.Root, err = filepath.EvalSymlinks(h.options.Dir); err != nil {
		p.Root = h.options.Dir
	}
	all, err := h.Access.Projects(ctx, access.Owner())
	p.lent = slices.ContainsFunc(all, func(other resource.Project) bool { return within(other.Root, p.Root) })
	return p, err
}

func (h *Hub) benchesIn(p place) (benches []Bench) {
	id := workbench.PlaceOf(p.ID, p.Root)
	var folders []workbench.Folder
	if !p.lent {
		folders = workbench.Find(id, p.Root)
	}
	l, _ := h.App.Library(event.Settings{Dir: p.Root}) // a mistake in the settings shows when one is opened
	for _, plugin := range l.Plugins {
		folders = append(folders, workbench.InPlugin(id, plugin.Name, plugin.Root)...)
	}
	for _, f := range folders {
		benches = append(benches, Bench{f, p.Root})
	}
	return benches
}

// Workbench finds one. A workbench's own token finds no other, and any other limited key none.
func (h *Hub) Workbench(ctx context.Context, c access.Caller, id string) (Bench, error) {
	ref, ok := workbench.ParseID(id)
	if ok && (c.Workbench() == id || !c.Limited() && c.Reaches(ref.Project())) {
		p, err := h.place(ctx, c, ref.Project())
		if err != nil {
			return Bench{}, err
		}
		for _, b := range h.benchesIn(p) {
			if b.Ref == ref {
				return b, nil
			}
		}
	}
	return Bench{}, resource.NotFound("workbench", id)
}

// Workbenches lists those of a project, or of all that the caller reaches.
func (h *Hub) Workbenches(ctx context.Context, c access.Caller, project string) (list []resource.Workbench, _ error) {
	ids := []string{project}
	if project == "" {
		if !c.Admin {
			ids = nil
		}
		projects, err := h.Access.Projects(ctx, c)
		if err != nil {
			return nil, err
		}
		for _, p := range projects {
			ids = append(ids, p.ID)
		}
	}
	for _, id := range ids {
		p, err := h.place(ctx, c, id)
		if err == nil {
			list, err = h.appendViews(ctx, list, h.benchesIn(p))
		}
		if err != nil {
			return nil, err
		}
	}
	return list, nil
}

// Tabs lists the workbenches that show as tabs of a session.
func (h *Hub) Tabs(ctx context.Context, s store.Session) ([]resource.Workbench, error) {
	p, err := h.place(ctx, access.Owner(), s.Settings.Owner.Project)
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	list, err := h.appendViews(ctx, nil, slices.DeleteFunc(h.benchesIn(p), func(b Bench) bool { return !b.suits(s) }))
	return slices.DeleteFunc(list, func(v resource.Workbench) bool { return v.Show != workbench.Tab }), err
}

// suits keeps what one directory's agents wrote from reading the sessions of another.
func (b Bench) suits(s store.Session) bool {
	settings := s.Settings
	return settings.Owner.Project == b.Project() && isAgent(settings, b.Agent) &&
		(b.Plugin != "" || within(b.dir, cmp.Or(settings.Origin, settings.Dir)))
}

func (h *Hub) appendViews(ctx context.Context, list []resource.Workbench, benches []Bench) ([]resource.Workbench, error) {
	for _, b := range benches {
		v, err := h.ViewWorkbench(ctx, b)
		if err != nil {
			return nil, err
		}
		list = append(list, v)
	}
	return list, nil
}

// ViewWorkbench returns one as it was when its files were last looked at. It starts nothing.
func (h *Hub) ViewWorkbench(ctx context.Context, b Bench) (resource.Workbench, error) {
	history, err := h.Benches.History(ctx, b.ID())
	folder, _ := filepath.Rel(b.Root, b.Dir)
	v := resource.Workbench{ID: b.ID(), Project: b.Project(), Agent: b.Agent, Plugin: b.Plugin, Folder: folder, Live: history.Live, Problem: history.Problem}
	if live := history.Version(history.Live); live != nil {
		v.Manifest = live.Manifest
		v.RolledBack = live.Digest != history.Digest && history.Problem == ""
		return v, err
	}
	hides, failure := h.hider(ctx, b)
	v.Manifest = b.Manifest(hides)
	if failure != nil {
		v.Problem = failure.Error()
	}
	return v, err
}

// owner is of whatever is done for a workbench. Like a key's turns, that cannot read other projects.
func (b Bench) owner() event.Owner {
	return event.Owner{Project: b.Project(), User: access.LocalUser, Key: access.KeyOfWorkbench(b.ID())}
}

// settingsOf returns those that a session has which a workbench's pages begin.
func (h *Hub) settingsOf(ctx context.Context, b Bench, agent string) (event.Settings, error) {
	s, err := h.App.CompletePolicy(event.Settings{Dir: b.dir, Agent: agent, Owner: b.owner()}, event.Settings{})
	if err != nil {
		return s, resource.Conflictf("%v", err)
	}
	return s, h.admit(ctx, s)
}

func (h *Hub) workspaceOf(ctx context.Context, b Bench) (*Workspace, error) {
	s, err := h.settingsOf(ctx, b, "")
	if err != nil {
		return nil, err
	}
	return h.Workspace(ctx, store.Session{Settings: s})
}

// hider returns the test of which of a folder's files its agent could not read. With an error, that is all of them.
func (h *Hub) hider(ctx context.Context, b Bench) (func(string) bool, error) {
	if b.Plugin != "" {
		return func(string) bool { return false }, nil
	}
	w, err := h.workspaceOf(ctx, b)
	if err != nil {
		return func(string) bool { return true }, err
	}
	w.Close()
	return w.hides, nil
}

// AddWorkbenchFiles writes files of Pawl's own to a project, as its agent could. It replaces none, and returns the place of what it wrote.
func (h *Hub) AddWorkbenchFiles(ctx context.Context, c access.Caller, project string, files map[string][]byte) (string, error) {
	b, w, err := h.roomFor(ctx, c, project, files)
	if err != nil {
		return "", err
	}
	defer w.Close()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if _, err := w.Write(resource.Upload{Path: name, Data: files[name]}); err != nil {
			return "", err
		}
	}
	return b.Place, nil
}

// LacksWorkbenchFiles reports whether [Hub.AddWorkbenchFiles] would find room for them.
func (h *Hub) LacksWorkbenchFiles(ctx context.Context, c access.Caller, project string, files map[string][]byte) bool {
	_, w, err := h.roomFor(ctx, c, project, files)
	if err == nil {
		w.Close()
	}
	return err == nil
}

// roomFor opens a project's workspace, unless one of the files is there.
func (h *Hub) roomFor(ctx context.Context, c access.Caller, project string, files map[string][]byte) (b Bench, _ *Workspace, _ error) {
	chosen, err := h.Access.ProjectFor(ctx, c, project)
	if err != nil {
		return b, nil, err
	}
	p, err := h.place(ctx, c, chosen.ID)
	if err != nil {
		return b, nil, err
	}
	if p.lent {
		return b, nil, resource.Invalidf("the server's directory is part of a project: name that")
	}
	b.dir, b.Place = p.Root, workbench.PlaceOf(p.ID, p.Root)
	w, err := h.workspaceOf(ctx, b)
	if err != nil {
		return b, nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		_, err := w.Lstat(filepath.Join(p.Root, name))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		w.Close()
		if err == nil {
			return b, nil, resource.Conflictf("%s is there already", name)
		}
		return b, nil, explain(name, err)
	}
	return b, w, nil
}

// WorkbenchTicket is [access.Register.Issue], but refuses a session that the workbench is no tab of.
func (h *Hub) WorkbenchTicket(ctx context.Context, c access.Caller, b Bench, wish resource.NewWorkbenchToken) (_ access.Ticket, token string, err error) {
	var s store.Session
	if wish.Session != "" {
		if s, err = h.Find(ctx, c, wish.Session); err != nil {
			return access.Ticket{}, "", err
		}
		if !b.suits(s) {
			return access.Ticket{}, "", resource.Invalidf("a workbench is a tab only of the sessions of its own agent and project")
		}
	}
	return h.Access.Issue(ctx, c, b.ID(), s.ID, wish.Renew)
}

// PutWorkbenchState is [workbench.Shelf.Put].
func (h *Hub) PutWorkbenchState(ctx context.Context, b Bench, key string, value json.RawMessage, seen *int64) (workbench.Stored, error) {
	v, err := h.Benches.Put(ctx, b.ID(), key, value, seen)
	if errors.Is(err, workbench.ErrStale) {
		err = resource.Problemf(http.StatusConflict, "stale", "%v", err)
	} else if errors.Is(err, workbench.ErrLimit) {
		err = resource.Invalidf("%v", err)
	}
	return v, err
}

// sweepWorkbenches spares those of a directory that is not this server's: another may be serving it.
func (h *Hub) sweepWorkbenches(ctx context.Context) error {
	return h.Benches.Sweep(ctx, func(id string) bool {
		if ref, _ := workbench.ParseID(id); ref.Project() == "" {
			if own, err := h.place(ctx, access.Owner(), ""); err != nil || ref.Place != workbench.PlaceOf("", own.Root) {
				return true
			}
		} else if p, err := h.place(ctx, access.Owner(), ref.Project()); err == nil && h.App.Cluster() != nil {
			if _, err := os.Stat(p.Root); err != nil { // it lies on another machine
				return true
			}
		}
		_, err := h.Workbench(ctx, access.Owner(), id)
		return !errors.Is(err, store.ErrNotFound)
	}, forgetAfter)
}
