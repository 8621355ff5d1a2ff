package api

import (
	"context"
	"net/http"

	"github.com/pawl-runtime/pawl/internal/resource"
)

type jobInput struct {
	From int64 `query:"from" minimum:"0" doc:"The offset in its output to read from."`
}

func (a *API) workRoutes() {
	route(a, op{inSession(), "GET /v1/sessions/{id}/goal", "getGoal", "Get the latest turn that was asked for as a goal"}, http.StatusOK,
		func(ctx context.Context, _ *none) (resource.Goal, error) { return a.hub.Goal(ctx, sessionOf(ctx)) })

	route(a, op{inSession(), "GET /v1/sessions/{id}/tasks", "listTasks", "Get the model's task list"}, http.StatusOK,
		func(ctx context.Context, _ *none) (resource.Page[resource.Task], error) {
			return whole(a.hub.Tasks(ctx, sessionOf(ctx)))
		})

	route(a, op{inSession(), "GET /v1/sessions/{id}/jobs", "listJobs", "List the session's commands that are running"}, http.StatusOK,
		func(ctx context.Context, _ *none) (resource.Page[resource.Job], error) {
			return whole(a.hub.Jobs(ctx, sessionOf(ctx)))
		})

	route(a, op{inSession(), "GET /v1/sessions/{id}/jobs/{job}", "getJob", "Get a command's state and output"}, http.StatusOK,
		func(ctx context.Context, in *jobInput) (resource.Job, error) {
			return a.hub.Job(ctx, sessionOf(ctx), param(ctx, "job"), in.From, false)
		})

	route(a, op{inSession(), "POST /v1/sessions/{id}/jobs/{job}/stop", "stopJob", "End a command and all its processes"}, http.StatusOK,
		func(ctx context.Context, _ *none) (resource.Job, error) {
			return a.hub.Job(ctx, sessionOf(ctx), param(ctx, "job"), 0, true)
		})
}
