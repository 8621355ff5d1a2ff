package api

import (
	"context"
	"net/http"

	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/resource"
)

type outlookQuery struct {
	Project string `query:"project" maxLength:"128" doc:"Its id or name."`
	Cwd     string `query:"cwd" maxLength:"4096"`
	Agent   string `query:"agent" maxLength:"128"`
	Model   string `query:"model" maxLength:"256"`
}

func (a *API) outlookRoutes() {
	route(a, op{callers(), "GET /v1/outlook", "outlook", "Get the settings and slash commands that a new session would have, or why it would be refused"}, http.StatusOK,
		func(ctx context.Context, in *outlookQuery) (resource.Outlook, error) {
			return a.hub.Outlook(ctx, access.From(ctx), in.Project, resource.Choices{Cwd: in.Cwd, Agent: in.Agent, Model: in.Model})
		})
}
