package api

import (
	"context"
	"encoding/json"
	"net/http"
	"sync"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/resource"
)

type health struct {
	Status  string `json:"status"`
	Version string `json:"version"`
}

func (a *API) serverRoutes() {
	route(a, op{strangers(), "GET /healthz", "health", "Say whether the server is up and its store answers"}, http.StatusOK,
		func(ctx context.Context, _ *none) (health, error) {
			if _, err := a.hub.DB.LastChange(ctx); err != nil {
				a.hub.Log.Error("the store does not answer", "error", err)
				return health{}, resource.Problemf(http.StatusServiceUnavailable, "store", "the store does not answer: see the server's log")
			}
			return health{"ok", a.options.Version}, nil
		})

	document := sync.OnceValues(func() ([]byte, error) { return json.Marshal(a.huma.OpenAPI()) })
	route(a, op{strangers(), "GET /openapi.json", "openapi", "Get this document"}, http.StatusOK,
		func(context.Context, *none) (json.RawMessage, error) { return document() })

	route(a, op{callers(), "GET /v1/errors", "listErrors", "List what went wrong unseen, newest first"}, http.StatusOK,
		func(ctx context.Context, in *struct {
			Paging
			Session string `query:"session" doc:"Only those of the session with this id."`
		},
		) (resource.Page[resource.ErrorRecord], error) {
			records, next, err := a.hub.Errors(ctx, access.From(ctx), in.Session, in.Cursor, in.Limit)
			return resource.PageOf(records, next), err
		})

	a.mount(op{admins(), "GET /metrics", "metrics", "Get figures in Prometheus' text format"}, "text/plain", nil, a.options.Metrics)
	a.mount(op{callers(), "POST /agui", "agui", "Run an agent by the AG-UI protocol"}, "text/event-stream",
		&huma.Schema{Type: huma.TypeObject, Description: "AG-UI's RunAgentInput."}, a.options.AGUI)
}

// mount adds a route that another package answers, behind a guard of this one's.
func (a *API) mount(o op, mediaType string, input *huma.Schema, handler http.Handler) {
	if handler == nil {
		return
	}
	operation := a.operation(o, a.answering(http.StatusOK, mediaType, nil, ""))
	if input != nil {
		operation.RequestBody = &huma.RequestBody{Required: true, Content: map[string]*huma.MediaType{"application/json": {Schema: input}}}
	}
	a.huma.OpenAPI().AddOperation(&operation)
	a.huma.Adapter().Handle(&operation, operation.Middlewares.Handler(func(c huma.Context) {
		r, w := humago.Unwrap(c)
		handler.ServeHTTP(w, r)
	}))
}
