// Package api is the HTTP API: routes, sign-in, streams, and the OpenAPI document that is made from them.
// It turns requests into calls of the hub, and holds no agent logic.
package api

import (
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/pawl-runtime/pawl/internal/hub"
)

// Options say whom the API lets in, and what is mounted beside its own routes.
type Options struct {
	Version string
	// URL is the address by which people reach the server, if that is through a proxy.
	URL string
	// Hosts are names that requests may have as their Host, besides addresses and localhost.
	Hosts []string
	// AnyHost spares requests with a bearer token that check, where the server is not on loopback.
	AnyHost bool
	// Origins are the sites whose pages may call the API, with a bearer token.
	Origins []string
	// BehindProxy takes a caller's address from the last entry of X-Forwarded-For.
	BehindProxy bool
	// Rate is how many requests a caller may make in a minute, or 0 for no limit.
	Rate int

	// AGUI and Metrics get requests that have passed their guard: see [access.From].
	AGUI, Metrics http.Handler
	// Observe, if set, is told of each request when it has been answered. The route is a pattern, never a path.
	Observe func(route string, status int, took time.Duration)
}

// An API is an [http.Handler].
type API struct {
	hub     *hub.Hub
	options Options
	mux     *http.ServeMux
	pages   *http.ServeMux
	huma    huma.API
	bodies  map[string]body // by pattern
	rates   rates
}

// New returns the API of a hub.
func New(h *hub.Hub, o Options) *API {
	a := &API{hub: h, options: o, mux: http.NewServeMux(), pages: http.NewServeMux(), bodies: map[string]body{}, rates: rates{perMinute: o.Rate}}
	a.huma = humago.New(a.mux, humaConfig(o.Version))
	a.serverRoutes()
	a.signInRoutes()
	a.peopleRoutes()
	a.projectRoutes()
	a.sessionRoutes()
	a.turnRoutes()
	a.requestRoutes()
	a.streamRoutes()
	a.scheduleRoutes()
	a.webhookRoutes()
	a.teamRoutes()
	a.chatRoutes()
	a.residentRoutes()
	a.outlookRoutes()
	a.settingsRoutes()
	a.workRoutes()
	a.terminalRoutes()
	a.fileRoutes()
	a.usageRoutes()
	a.workerRoutes()
	a.workbenchRoutes()
	a.evalRoutes()
	finishDocument(a.huma.OpenAPI())
	return a
}

// Routes answers requests from inside the process, for the caller that their context carries. Only the guards apply.
func (a *API) Routes() http.Handler { return a.mux }

// Mount puts pages behind the same gate as the routes. They get strangers too: see [access.From]. Call it before serving.
func (a *API) Mount(pages *http.ServeMux) { a.pages = pages }
