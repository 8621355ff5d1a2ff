package api

import (
	"context"
	"errors"
	"net/http"

	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/eval"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/store"
)

func (a *API) evalRoutes() {
	evals := eval.Of(a.hub)
	seers := users().and(guard{"those who can see the evaluation", func(ctx context.Context, _ *API, c access.Caller) (context.Context, error) {
		return ctx, evals.Check(ctx, c, param(ctx, "id"))
	}})

	route(a, op{users(), "GET /v1/evals", "listEvals", "List evaluations, newest first"}, http.StatusOK,
		func(ctx context.Context, in *Paging) (page resource.Page[resource.Eval], _ error) {
			all, err := evals.IDs(ctx, access.From(ctx))
			if err != nil {
				return page, err
			}
			ids, err := pageOf(all, *in)
			var items []resource.Eval
			for _, id := range ids.Items {
				if e, err := evals.Get(ctx, id); err == nil {
					items = append(items, e)
				} else if !errors.Is(err, store.ErrNotFound) {
					return page, err
				}
			}
			return resource.PageOf(items, ids.Next), err
		})

	route(a, op{users(), "POST /v1/evals", "createEval", "Begin an evaluation, which acts with the caller's rights"}, http.StatusCreated,
		func(ctx context.Context, in *struct {
			Project string `query:"project" maxLength:"128" doc:"Its id or name. A member of just one project can leave it out."`
			Body    resource.NewEval
		},
		) (resource.Eval, error) {
			return evals.Add(ctx, access.From(ctx), in.Project, in.Body)
		})

	route(a, op{seers, "GET /v1/evals/{id}", "getEval", "Get an evaluation, with its results so far"}, http.StatusOK,
		func(ctx context.Context, _ *none) (resource.Eval, error) { return evals.Get(ctx, param(ctx, "id")) })

	route(a, op{seers, "GET /v1/evals/{id}/runs", "listEvalRuns", "List the runs that have ended or been cut short"}, http.StatusOK,
		func(ctx context.Context, in *Paging) (resource.Page[resource.EvalRun], error) {
			runs, err := evals.RunsOf(ctx, param(ctx, "id"))
			if err != nil {
				return resource.Page[resource.EvalRun]{}, err
			}
			return pageOf(runs, *in)
		})

	route(a, op{seers, "POST /v1/evals/{id}/pause", "pauseEval", "Begin no more runs; those under way go on to their end"}, http.StatusOK,
		func(ctx context.Context, _ *none) (resource.Eval, error) {
			return evals.Pause(ctx, access.From(ctx), param(ctx, "id"))
		})

	route(a, op{seers, "POST /v1/evals/{id}/resume", "resumeEval", "Go on with the runs that have no score, with the caller's rights"}, http.StatusOK,
		func(ctx context.Context, in *struct {
			Budget float64 `query:"budget" minimum:"0" doc:"In US dollars, in place of the one that it has."`
		},
		) (resource.Eval, error) {
			return evals.Resume(ctx, access.From(ctx), param(ctx, "id"), in.Budget)
		})

	action(a, op{seers, "DELETE /v1/evals/{id}", "deleteEval", "Delete an evaluation that is not running, with its sessions and files"},
		func(ctx context.Context, _ *none) error { return evals.Delete(ctx, param(ctx, "id")) })
}
