package api

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/hub"
	"github.com/pawl-runtime/pawl/internal/resource"
)

// needOf says what a route wants of the machine that runs its project's turns, or 0 for nothing.
// The hub sends on by itself what makes a project, a session or a turn, and approvals.
func needOf(o op) hub.Need {
	switch o.id {
	case "listFiles", "getFile", "putFile", "deleteFile", "changeSession", "generateTitle", "compactSession", "getStep", "retryTurn",
		"outlook", "importSession", "createEval":
		return hub.Directory
	case "rewindSession", "diffSession", "listArtifacts", "listJobs", "getJob", "stopJob":
		return hub.Traces
	case "cancel", "abandonTurn", "deleteSession", "forkSession", "steer", "tell":
		return hub.Cleanup
	}
	_, below, _ := strings.Cut(o.pattern, " /v1/projects/{id}/")
	switch {
	case strings.Contains(o.pattern, "/terminals"):
		return hub.Shells
	case below != "" && !strings.HasPrefix(below, "members"):
		return hub.Directory
	}
	return 0
}

// projectBehind returns the project that a request is about, if the caller may know of it.
func (a *API) projectBehind(r *http.Request, pattern string) (resource.Project, error) {
	ctx, c, id := r.Context(), access.From(r.Context()), r.PathValue("id")
	if id == "" {
		return a.hub.Access.ProjectFor(ctx, c, r.URL.Query().Get("project"))
	} else if strings.Contains(pattern, "/v1/projects/") {
		return a.hub.Access.Project(ctx, c, id)
	}
	s, err := a.hub.Find(ctx, c, id)
	if err != nil {
		return resource.Project{}, err
	}
	return a.hub.ProjectOf(ctx, s)
}

// forward reports whether it has answered a request that needs another machine. The route's guard then runs there.
func (a *API) forward(w http.ResponseWriter, r *http.Request, o op) bool {
	ctx, c := r.Context(), access.From(r.Context())
	if a.hub.IsAlone(ctx) || c.User == "" || needOf(o) == 0 {
		return false
	}
	p, err := a.projectBehind(r, o.pattern)
	if err != nil && resource.ProblemOf(err).Status < http.StatusInternalServerError {
		return false // the route refuses it in its own words
	} else if err != nil {
		a.refuse(w, r, err)
		return true
	}
	line, err := a.hub.Reach(ctx, c, p, needOf(o))
	if err != nil {
		a.refuse(w, r, err)
	}
	if line == nil {
		return err != nil
	}
	defer line.Close()
	if r.Header.Get("Upgrade") != "" {
		var stop context.CancelFunc
		ctx, stop = a.hub.While(ctx, c)
		defer stop()
	}
	line.Forward(w, r.WithContext(ctx), a.hub.Log, func(err error) { a.refuse(w, r, hub.Unreachable(p.Pool, err)) })
	return true
}

// AnswerPeer answers what another process has let through its gate, and passed on in a caller's name.
func (a *API) AnswerPeer(w http.ResponseWriter, r *http.Request, caller string) {
	ctx, err := a.hub.FromPeer(r.Context(), caller)
	if err == nil && r.URL.Path != hub.ErrandPath {
		a.mux.ServeHTTP(w, r.WithContext(ctx))
		return
	}
	var out any
	if err == nil {
		out, err = a.hub.RunErrand(ctx, json.NewDecoder(r.Body))
	}
	if err != nil {
		a.refuse(w, r, err)
		return
	}
	writeJSON(w, http.StatusOK, "application/json", out)
}
