package api

import (
	"context"
	"net/http"

	"github.com/pawl-runtime/pawl/internal/resource"
)

func (a *API) workerRoutes() {
	route(a, op{admins(), "GET /v1/workers", "listWorkers", "List the live processes, with their pools and leases"}, http.StatusOK,
		func(ctx context.Context, _ *none) (resource.Page[resource.Worker], error) {
			return whole(a.hub.Workers(ctx))
		})

	route(a, op{admins(), "GET /v1/pools", "listPools", "List the pools, with the depth of each one's queue"}, http.StatusOK,
		func(ctx context.Context, _ *none) (resource.Page[resource.Pool], error) {
			return whole(a.hub.Queues(ctx))
		})
}
