package api

import (
	"context"
	"net/http"
	"slices"

	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/hub"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/workbench"
)

const maxBenchBody = 2 << 20

type benchKey struct{}

// inWorkbench finds the workbench {id}, for [benchOf].
func inWorkbench() guard {
	return guard{"those who reach the workbench's project, and its own token", func(ctx context.Context, a *API, c access.Caller) (context.Context, error) {
		b, err := a.hub.Workbench(ctx, c, param(ctx, "id"))
		return context.WithValue(ctx, benchKey{}, b), err
	}}
}

func benchOf(ctx context.Context) hub.Bench { return ctx.Value(benchKey{}).(hub.Bench) }

type benchQuery struct {
	Project string `query:"project" doc:"Its id or name."`
}

func (a *API) workbenchRoutes() {
	h, people := a.hub, inWorkbench().and(users())
	after := func(ctx context.Context, err error) (resource.Workbench, error) {
		if err != nil {
			return resource.Workbench{}, err
		}
		return h.ViewWorkbench(ctx, benchOf(ctx))
	}

	route(a, op{users(), "GET /v1/workbenches", "listWorkbenches", "List the workbenches of the caller's projects"}, http.StatusOK,
		func(ctx context.Context, in *benchQuery) (resource.Page[resource.Workbench], error) {
			return whole(h.Workbenches(ctx, access.From(ctx), in.Project))
		})

	route(a, op{inSession().and(users()), "GET /v1/sessions/{id}/workbenches", "listTabs", "List the workbenches that are tabs of the session"}, http.StatusOK,
		func(ctx context.Context, _ *none) (resource.Page[resource.Workbench], error) {
			return whole(h.Tabs(ctx, sessionOf(ctx)))
		})

	route(a, op{users(), "POST /v1/workbench-example", "addWorkbenchExample", "Write an example, a task board, to a project"}, http.StatusCreated, a.addExample)

	action(a, op{users(), "POST /v1/workbench-skill", "addWorkbenchSkill", "Write the skill /workbench, which teaches an agent to make one, to a project"},
		func(ctx context.Context, in *with[resource.WorkbenchPlace]) error {
			_, err := h.AddWorkbenchFiles(ctx, access.From(ctx), in.Body.Project, workbench.Skill())
			return err
		})

	route(a, op{people, "GET /v1/workbenches/{id}", "getWorkbench", "Get a workbench, as it was when its files were last looked at"}, http.StatusOK,
		func(ctx context.Context, _ *none) (resource.Workbench, error) { return after(ctx, nil) })

	route(a, op{people, "POST /v1/workbenches/{id}/check", "checkWorkbench", "Check a workbench's files now, and make them live if they pass"}, http.StatusOK,
		func(ctx context.Context, _ *none) (resource.Workbench, error) {
			return after(ctx, h.CheckWorkbench(ctx, benchOf(ctx)))
		})

	route(a, op{people, "GET /v1/workbenches/{id}/versions", "listWorkbenchVersions", "List the versions that are kept, newest first"}, http.StatusOK,
		func(ctx context.Context, _ *none) (resource.Page[workbench.Version], error) {
			history, err := h.Benches.History(ctx, benchOf(ctx).ID())
			slices.Reverse(history.Versions)
			return whole(history.Versions, err)
		})

	route(a, op{people, "POST /v1/workbenches/{id}/rollback", "rollBackWorkbench", "Make a kept version live, until the files change"}, http.StatusOK,
		func(ctx context.Context, in *with[resource.WorkbenchRollback]) (resource.Workbench, error) {
			return after(ctx, h.RollBackWorkbench(ctx, benchOf(ctx), in.Body.Version))
		})

	route(a, op{people, "POST /v1/workbenches/{id}/report", "reportWorkbench", "Say how a version loaded; one that never has gives way to the one before"}, http.StatusOK,
		func(ctx context.Context, in *with[resource.WorkbenchReport]) (resource.Workbench, error) {
			return after(ctx, h.ReportWorkbench(ctx, benchOf(ctx), in.Body))
		})

	route(a, op{people, "GET /v1/workbenches/{id}/output", "getWorkbenchOutput", "Get the end of what its process has printed"}, http.StatusOK,
		func(ctx context.Context, _ *none) (resource.WorkbenchOutput, error) {
			return resource.WorkbenchOutput{Text: h.Benches.Output(benchOf(ctx).ID())}, nil
		})

	route(a, op{people, "POST /v1/workbenches/{id}/token", "issueWorkbenchToken", "Make or renew a token for the workbench's pages"}, http.StatusOK,
		func(ctx context.Context, in *maybe[resource.NewWorkbenchToken]) (resource.WorkbenchToken, error) {
			t, token, err := h.WorkbenchTicket(ctx, access.From(ctx), benchOf(ctx), in.body())
			return resource.WorkbenchToken{Token: token, Files: framePrefix + t.Pass + "/", Expires: t.Expires}, err
		})

	calling := op{inWorkbench(), "POST /v1/workbenches/{id}/call", "callWorkbench", "Call one of the routes that its process serves"}
	a.bodies[calling.pattern] = body{"application/json", maxBenchBody}
	route(a, calling, http.StatusOK, func(ctx context.Context, in *with[workbench.RouteCall]) (workbench.RouteAnswer, error) {
		return h.CallWorkbench(ctx, benchOf(ctx), in.Body)
	})

	a.workbenchStateRoutes()
	a.mux.HandleFunc(frameRoute, a.serveFrame)
}

func (a *API) addExample(ctx context.Context, in *with[resource.WorkbenchPlace]) (resource.Workbench, error) {
	c := access.From(ctx)
	place, err := a.hub.AddWorkbenchFiles(ctx, c, in.Body.Project, workbench.Example())
	if err != nil {
		return resource.Workbench{}, err
	}
	b, err := a.hub.Workbench(ctx, c, workbench.Ref{Place: place, Agent: app.AgentName, Name: workbench.ExampleName}.ID())
	if err != nil {
		return resource.Workbench{}, err
	}
	return a.hub.ViewWorkbench(ctx, b)
}

type stateQuery struct {
	Prefix string `query:"prefix" maxLength:"128"`
}

type stateRevision struct {
	Revision int64 `query:"revision" minimum:"0" doc:"Delete it only if it has this one."`
}

func (a *API) workbenchStateRoutes() {
	h := a.hub
	route(a, op{inWorkbench(), "GET /v1/workbenches/{id}/state", "listWorkbenchState", "List a workbench's stored values, by key"}, http.StatusOK,
		func(ctx context.Context, in *stateQuery) (resource.Page[workbench.Stored], error) {
			return whole(h.Benches.State(ctx, benchOf(ctx).ID(), in.Prefix))
		})

	route(a, op{inWorkbench(), "GET /v1/workbenches/{id}/state/{key}", "getWorkbenchState", "Get a stored value"}, http.StatusOK,
		func(ctx context.Context, _ *none) (workbench.Stored, error) {
			key := param(ctx, "key")
			values, err := h.Benches.State(ctx, benchOf(ctx).ID(), key)
			if err != nil {
				return workbench.Stored{}, err
			}
			if len(values) == 0 || values[0].ID != key {
				return workbench.Stored{}, resource.NotFound("key", key)
			}
			return values[0], nil
		})

	putting := op{inWorkbench(), "PUT /v1/workbenches/{id}/state/{key}", "putWorkbenchState", "Store a value; 409 if it has another revision than the one given"}
	a.bodies[putting.pattern] = body{"application/json", maxBenchBody}
	route(a, putting, http.StatusOK, func(ctx context.Context, in *with[resource.WorkbenchValue]) (workbench.Stored, error) {
		return h.PutWorkbenchState(ctx, benchOf(ctx), param(ctx, "key"), in.Body.Value, in.Body.Revision)
	})

	action(a, op{inWorkbench(), "DELETE /v1/workbenches/{id}/state/{key}", "deleteWorkbenchState", "Delete a stored value"},
		func(ctx context.Context, in *stateRevision) error {
			var seen *int64
			if in.Revision != 0 {
				seen = &in.Revision
			}
			_, err := h.PutWorkbenchState(ctx, benchOf(ctx), param(ctx, "key"), nil, seen)
			return err
		})
}
