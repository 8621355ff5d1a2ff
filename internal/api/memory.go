package api

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/config"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/store"
	"github.com/pawl-runtime/pawl/tool/memory"
)

// NotePlace is part of the input of the routes of notes.
type NotePlace struct {
	Agent string `query:"agent" maxLength:"128" doc:"A named agent, whose own scope then comes first."`
	Scope string `query:"scope" enum:"agent,project,user" doc:"Only this one. A new note goes to the narrowest."`
}

func (a *API) memoryRoutes() {
	for _, s := range a.shelves() {
		a.noteRoutes(s)
	}

	get := func(context.Context, *none) (resource.MemorySettings, error) {
		c, err := a.hub.App.UserConfig()
		m := c.Memory
		return resource.MemorySettings{Off: !m.IsOn(), WriteUser: m.WritesUser(), Learn: m.Learns(), Model: m.Model}, err
	}
	route(a, op{admins(), "GET /v1/settings/memory", "getMemorySettings", "Get what models may do with notes"}, http.StatusOK, get)

	route(a, op{signedInAdmins(), "PUT /v1/settings/memory", "setMemorySettings", "Set what models may do with notes"}, http.StatusOK,
		func(ctx context.Context, in *with[resource.MemorySettings]) (resource.MemorySettings, error) {
			m := in.Body
			if err := a.hub.App.SetMemory(config.Memory{
				Off: unless(m.Off, false), WriteUser: unless(m.WriteUser, false), Learn: unless(m.Learn, m.Model != ""), Model: m.Model,
			}); err != nil {
				return resource.MemorySettings{}, err
			}
			return get(ctx, nil)
		})
}

// unless keeps a switch out of the file if it is as it would be anyway.
func unless(value, usual bool) *bool {
	if value == usual {
		return nil
	}
	return &value
}

// notesAt returns the scopes that a request reaches. As in a project's turns, the notes of the home's owner are not among a project's.
func (a *API) notesAt(ctx context.Context, s shelf, at *NotePlace) (memory.Memory, error) {
	if strings.EqualFold(at.Agent, app.AgentName) {
		at.Agent = ""
	}
	m, err := a.hub.App.Memory(s.dir(ctx), at.Agent)
	if err != nil {
		return nil, resource.Invalidf("%v", err)
	}
	m = slices.DeleteFunc(m, func(scope memory.Scope) bool {
		return s.id != "" && scope.Name == "user" || at.Scope != "" && scope.Name != at.Scope
	})
	if len(m) == 0 {
		return nil, resource.Invalidf("the scope agent needs a named agent, and the scope user is not reached through a project")
	}
	return m, nil
}

func noteOf(n memory.Note) resource.Note {
	return resource.Note{ID: n.ID, NoteText: resource.NoteText{Type: n.Type, Description: n.Description, Text: n.Text}, Turn: n.Turn}
}

func (a *API) noteRoutes(s shelf) {
	route(a, op{s.write, "GET " + s.prefix + "/notes", "list" + s.id + "Notes", "List the notes, the narrowest scope first"}, http.StatusOK,
		func(ctx context.Context, in *NotePlace) (resource.Page[resource.Note], error) {
			m, err := a.notesAt(ctx, s, in)
			notes, unreadable := m.Search("")
			if unreadable != nil {
				a.hub.Report("settings", store.Session{}, unreadable)
			}
			var items []resource.Note
			for _, n := range notes {
				items = append(items, noteOf(n))
			}
			return whole(items, err)
		})

	route(a, op{s.write, "PUT " + s.prefix + "/notes/{name}", "put" + s.id + "Note", "Save a note, without the secrets that Pawl knows"}, http.StatusOK,
		func(ctx context.Context, in *struct {
			NotePlace
			Body resource.NoteText
		},
		) (resource.Note, error) {
			n := memory.Note{ID: param(ctx, "name"), Type: in.Body.Type, Description: in.Body.Description, Text: in.Body.Text}
			m, err := a.notesAt(ctx, s, &in.NotePlace)
			if err == nil {
				n, err = a.hub.App.Remember(ctx, m, s.dir(ctx), in.Agent, n)
			}
			if errors.Is(err, memory.ErrInvalid) {
				err = resource.Invalidf("%v", err)
			}
			return noteOf(n), err
		})

	action(a, op{s.write, "DELETE " + s.prefix + "/notes/{name}", "delete" + s.id + "Note", "Forget a note"},
		func(ctx context.Context, in *NotePlace) error {
			m, err := a.notesAt(ctx, s, in)
			if err == nil {
				err = a.hub.App.Forget(m, param(ctx, "name"))
			}
			if errors.Is(err, memory.ErrInvalid) {
				return resource.NotFound("note", param(ctx, "name"))
			}
			return err
		})
}
