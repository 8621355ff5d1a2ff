package api

import (
	"context"
	"net/http"

	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/store"
)

type requestQuery struct {
	Paging
	Project string `query:"project" doc:"Its id or name."`
	Session string `query:"session" doc:"Its id or name."`
}

func (a *API) requestRoutes() {
	route(a, op{callers(), "GET /v1/requests", "listRequests", "List the open approvals and questions, oldest first"}, http.StatusOK,
		func(ctx context.Context, in *requestQuery) (resource.Page[store.Request], error) {
			var s store.Session
			scope, err := a.scope(ctx, in.Project)
			if err == nil && in.Session != "" {
				s, err = a.hub.Find(ctx, access.From(ctx), in.Session)
			}
			if err != nil {
				return resource.Page[store.Request]{}, err
			}
			requests, next, err := a.hub.DB.Requests(ctx, scope, s.ID, in.Cursor, in.Limit)
			return resource.PageOf(requests, next), err
		})

	route(a, op{inRequest(), "GET /v1/requests/{id}", "getRequest", "Get a request, open or not"}, http.StatusOK,
		func(ctx context.Context, _ *none) (store.Request, error) { return requestOf(ctx), nil })

	route(a, op{inRequest(), "POST /v1/requests/{id}", "decide", "Approve, deny or answer; 409 once it is decided"}, http.StatusOK,
		func(ctx context.Context, in *with[resource.Decision]) (store.Request, error) {
			if err := a.hub.Decide(ctx, access.From(ctx), requestOf(ctx).ID, in.Body); err != nil {
				return store.Request{}, err
			}
			return a.hub.App.Request(ctx, requestOf(ctx).ID)
		})
}
