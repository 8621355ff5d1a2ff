// Package web is the app that people use in a browser.
//
// The server renders every page, and small modules keep it up to date. Pages only answer GET:
// whatever a person changes, their browser asks of the public API. Package page is the frame,
// ui the parts that pages are made of, and each of the others is one place in the app.
package web

import (
	"net/http"

	"github.com/pawl-runtime/pawl/internal/hub"
	"github.com/pawl-runtime/pawl/internal/web/evals"
	"github.com/pawl-runtime/pawl/internal/web/inbox"
	"github.com/pawl-runtime/pawl/internal/web/page"
	"github.com/pawl-runtime/pawl/internal/web/resident"
	"github.com/pawl-runtime/pawl/internal/web/session"
	"github.com/pawl-runtime/pawl/internal/web/settings"
	"github.com/pawl-runtime/pawl/internal/web/signin"
	"github.com/pawl-runtime/pawl/internal/web/teams"
	"github.com/pawl-runtime/pawl/internal/web/terminal"
	"github.com/pawl-runtime/pawl/internal/web/trace"
	"github.com/pawl-runtime/pawl/internal/web/usage"
	"github.com/pawl-runtime/pawl/internal/web/workbench"
)

// New returns the pages of a hub. They read through api, which takes its caller from a request's context.
func New(h *hub.Hub, api http.Handler) *http.ServeMux {
	site := page.NewSite(h, api)
	signin.Routes(site)
	session.Routes(site)
	trace.Routes(site)
	inbox.Routes(site)
	usage.Routes(site)
	evals.Routes(site)
	terminal.Routes(site)
	settings.Routes(site)
	workbench.Routes(site)
	teams.Routes(site)
	resident.Routes(site)
	return site.Mux
}
