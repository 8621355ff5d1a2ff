package api

import (
	"bytes"
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/store"
)

const (
	jsonLines = "application/x-ndjson"
	maxImport = 256 << 20
)

type sessionQuery struct {
	Paging
	Project  string `query:"project" doc:"Its id or name."`
	Source   string `query:"source" doc:"What began it: api, agui, schedule, import, cli and so on, or what it works for, such as resident:ID."`
	All      bool   `query:"all" doc:"Also those that work for teams, residents and evaluations. A source does that too."`
	Status   string `query:"status" enum:"idle,queued,running,waiting,paused,interrupted,completed,failed,cancelled"`
	Open     bool   `query:"open" doc:"Only those whose latest turn has not finished."`
	User     string `query:"user" doc:"Who began it."`
	Cwd      string `query:"cwd"`
	Archived bool   `query:"archived" doc:"List the archive in place of the rest."`
	Search   string `query:"q" maxLength:"1000" doc:"Words that it must hold. A search covers the archive too."`
}

type importQuery struct {
	Name    string `query:"name" maxLength:"128"`
	Project string `query:"project" maxLength:"128"`
	Cwd     string `query:"cwd" maxLength:"4096"`
}

func (a *API) sessionRoutes() {
	route(a, op{callers(), "GET /v1/sessions", "listSessions", "List or search sessions, the most recently active first"}, http.StatusOK, a.listSessions)

	route(a, op{callers(), "POST /v1/sessions", "createSession", "Make a session"}, http.StatusCreated,
		func(ctx context.Context, in *maybe[resource.NewSession]) (resource.Session, error) {
			return a.view(a.hub.Create(ctx, access.From(ctx), "api", in.body()))
		})

	route(a, op{inSession(), "GET /v1/sessions/{id}", "getSession", "Get a session, by its id or name"}, http.StatusOK,
		func(ctx context.Context, _ *none) (resource.Session, error) { return a.view(sessionOf(ctx), nil) })

	route(a, op{inSession(), "PATCH /v1/sessions/{id}", "changeSession", "Change a session's title, marks, model, effort, mode or sandbox"}, http.StatusOK,
		func(ctx context.Context, in *with[resource.SessionChange]) (resource.Session, error) {
			return a.view(a.hub.Change(ctx, access.From(ctx), sessionOf(ctx), in.Body))
		})

	action(a, op{inSession(), "DELETE /v1/sessions/{id}", "deleteSession", "Delete a session and its children, and stop its jobs"},
		func(ctx context.Context, _ *none) error { return a.hub.Delete(ctx, sessionOf(ctx)) })

	route(a, op{inSession(), "GET /v1/sessions/{id}/children", "listChildren", "List the sessions that this one delegated to"}, http.StatusOK,
		func(ctx context.Context, in *Paging) (resource.Page[resource.Session], error) {
			return a.page(ctx, backend.Query{Scope: backend.Scope{All: true}, Parent: sessionOf(ctx).ID, Cursor: in.Cursor, Limit: in.Limit})
		})

	route(a, op{inSession(), "POST /v1/sessions/{id}/title", "generateTitle", "Have a model give the session a title"}, http.StatusOK,
		func(ctx context.Context, _ *none) (resource.Session, error) {
			if _, err := a.hub.App.GenerateTitle(ctx, a.session(ctx)); err != nil {
				return resource.Session{}, modelFailed(err)
			}
			return a.current(ctx, nil)
		})

	a.historyRoutes()
}

// historyRoutes are those that copy, cut or move a conversation.
func (a *API) historyRoutes() {
	route(a, op{inSession(), "POST /v1/sessions/{id}/fork", "forkSession", "Make a session that begins as this one does"}, http.StatusCreated,
		func(ctx context.Context, in *maybe[resource.Fork]) (resource.Session, error) {
			return a.view(a.hub.Fork(ctx, access.From(ctx), sessionOf(ctx), "api", in.body().Name, in.body().At))
		})

	route(a, op{inSession(), "POST /v1/sessions/{id}/rewind", "rewindSession", "Take turns back: the conversation, the files or both"}, http.StatusOK,
		func(ctx context.Context, in *maybe[resource.Rewind]) (resource.Rewound, error) {
			r, c := in.body(), access.From(ctx)
			if r.Force && c.Limited() {
				return resource.Rewound{}, resource.Forbiddenf("a key that is limited to an agent cannot overwrite what others have changed")
			}
			if err := a.hub.MayDirect(c, sessionOf(ctx)); err != nil {
				return resource.Rewound{}, err
			}
			done, err := a.session(ctx).Rewind(ctx, pawl.Rewind{
				Turn: r.Turn, Undo: r.Undo, KeepFiles: r.KeepFiles, KeepConversation: r.KeepConversation, Force: r.Force, By: c.User,
			})
			return resource.Rewound(done), err
		})

	route(a, op{inSession(), "GET /v1/sessions/{id}/diff", "diffSession", "Get what the session did to files"}, http.StatusOK,
		func(ctx context.Context, in *struct {
			Turn string `query:"turn" doc:"From this turn on: its id, or its number from 1."`
		},
		) (resource.Diff, error) {
			var diff bytes.Buffer
			gaps, err := a.session(ctx).Diff(ctx, &diff, in.Turn)
			return resource.Diff{Diff: diff.String(), Gaps: gaps}, err
		})

	route(a, op{inSession(), "POST /v1/sessions/{id}/compact", "compactSession", "Replace the conversation with a summary, now or before the turn's next step"}, http.StatusOK,
		func(ctx context.Context, in *maybe[resource.Compact]) (resource.Compacted, error) {
			if err := a.hub.MayDirect(access.From(ctx), sessionOf(ctx)); err != nil {
				return resource.Compacted{}, err
			}
			done, err := a.session(ctx).Compact(ctx, in.body().Focus)
			if err != nil || done.Reason == "" {
				return resource.Compacted{}, modelFailed(err)
			}
			return resource.Compacted{Done: &done}, nil
		})

	download(a, op{inSession(), "GET /v1/sessions/{id}/export", "exportSession", "Get the log and its children's, as JSON lines"}, jsonLines, nil,
		func(ctx context.Context, _ *none) (http.HandlerFunc, error) {
			return func(w http.ResponseWriter, _ *http.Request) {
				if a.session(ctx).Export(ctx, w) != nil {
					panic(http.ErrAbortHandler) // so that a part does not pass for the whole
				}
			}, nil
		})

	importing := op{users(), "POST /v1/imports", "importSession", "Make a session of an export"}
	lines := &huma.RequestBody{Required: true, Content: map[string]*huma.MediaType{
		jsonLines: {Schema: &huma.Schema{Type: huma.TypeString}}, bytesType: {Schema: &huma.Schema{Type: huma.TypeString, Format: "binary"}},
	}}
	a.bodies[importing.pattern] = body{jsonLines, maxImport}
	route(a, importing, http.StatusCreated, func(ctx context.Context, in *importQuery) (resource.Session, error) {
		wish := resource.NewSession{Name: in.Name, Project: in.Project, Choices: resource.Choices{Cwd: in.Cwd}}
		return a.view(a.hub.Import(ctx, access.From(ctx), exchangeOf(ctx).r.Body, wish))
	})
	a.huma.OpenAPI().Paths["/v1/imports"].Post.RequestBody = lines // afterwards, or the framework would read it all first
}

// modelFailed is for work that calls a model while the caller waits. What has no better name is that model's failure.
func modelFailed(err error) error {
	if err != nil && resource.ProblemOf(err).Status == http.StatusInternalServerError {
		return resource.Problemf(http.StatusFailedDependency, "model", "%v", err)
	}
	return err
}

func (a *API) session(ctx context.Context) *pawl.Session { return a.hub.App.Session(sessionOf(ctx).ID) }

func (a *API) view(s store.Session, err error) (resource.Session, error) { return a.hub.View(s), err }

// current returns the route's session as it is after an action, or that action's error.
func (a *API) current(ctx context.Context, err error) (resource.Session, error) {
	if err != nil {
		return resource.Session{}, err
	}
	return a.view(a.session(ctx).Info(ctx))
}

// scope returns what the caller may see, of one project if that is named.
func (a *API) scope(ctx context.Context, project string) (backend.Scope, error) {
	c := access.From(ctx)
	if project == "" {
		return c.Scope(), nil
	}
	p, err := a.hub.Access.Project(ctx, c, project)
	return backend.Scope{Projects: []string{p.ID}, Key: c.Scope().Key}, err
}

func (a *API) listSessions(ctx context.Context, in *sessionQuery) (resource.Page[resource.Session], error) {
	scope, err := a.scope(ctx, in.Project)
	if err != nil {
		return resource.Page[resource.Session]{}, err
	}
	q := backend.Query{
		Scope: scope, Source: in.Source, User: in.User, Dir: in.Cwd, Status: event.Status(in.Status), Open: in.Open,
		Own: in.Source == "" && !in.All, Archived: in.Archived, Cursor: in.Cursor, Limit: in.Limit,
	}
	if in.Search == "" {
		return a.page(ctx, q)
	}
	hits, err := a.hub.App.Search(ctx, in.Search, store.Filter{Open: q.Open, Dir: q.Dir, Roots: true})
	if err != nil {
		return resource.Page[resource.Session]{}, err
	}
	var found []resource.Session
	for _, hit := range hits {
		if q.Selects(hit.Session) && (hit.Archived || !q.Archived) {
			v := a.hub.View(hit.Session)
			v.Snippet, v.Event = hit.Snippet, hit.Event
			found = append(found, v)
		}
	}
	return pageOf(found, in.Paging)
}

func (a *API) page(ctx context.Context, q backend.Query) (resource.Page[resource.Session], error) {
	sessions, next, err := a.hub.DB.Page(ctx, q)
	views := make([]resource.Session, len(sessions))
	for i, s := range sessions {
		views[i] = a.hub.View(s)
	}
	return resource.PageOf(views, next), err
}
