package api

import (
	"context"
	"net/http"

	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/resource"
)

func (a *API) projectRoutes() {
	people := a.hub.Access

	route(a, op{users(), "GET /v1/projects", "listProjects", "List the caller's projects"}, http.StatusOK,
		func(ctx context.Context, _ *none) (resource.Page[resource.Project], error) {
			return whole(people.Projects(ctx, access.From(ctx)))
		})

	route(a, op{admins(), "POST /v1/projects", "addProject", "Make a project"}, http.StatusCreated,
		func(ctx context.Context, in *with[resource.NewProject]) (resource.Project, error) {
			return a.hub.AddProject(ctx, access.From(ctx), in.Body)
		})

	route(a, op{inProject(), "GET /v1/projects/{id}", "getProject", "Get a project, by its id or name"}, http.StatusOK,
		func(ctx context.Context, _ *none) (resource.Project, error) { return projectOf(ctx), nil })

	route(a, op{inProject().and(admins()), "PATCH /v1/projects/{id}", "renameProject", "Rename a project, or change its pool"}, http.StatusOK,
		func(ctx context.Context, in *with[resource.ProjectChange]) (resource.Project, error) {
			return people.ChangeProject(ctx, projectOf(ctx).ID, in.Body)
		})

	action(a, op{inProject().and(admins()), "DELETE /v1/projects/{id}", "deleteProject", "Delete a project and its keys; its files and sessions stay"},
		func(ctx context.Context, _ *none) error {
			members, err := people.Members(ctx, projectOf(ctx).ID)
			if err != nil {
				return err
			}
			if len(members) > 0 && !access.From(ctx).MayLoosen() {
				return resource.Forbiddenf("the project has members, so deleting it needs a signed-in administrator, not a token")
			}
			return people.DeleteProject(ctx, projectOf(ctx).ID)
		})

	route(a, op{inProject(), "GET /v1/projects/{id}/members", "listMembers", "List a project's members"}, http.StatusOK,
		func(ctx context.Context, _ *none) (resource.Page[resource.User], error) {
			return whole(people.Members(ctx, projectOf(ctx).ID))
		})

	action(a, op{inProject().and(signedInAdmins()), "PUT /v1/projects/{id}/members/{user}", "addMember", "Add a member"},
		func(ctx context.Context, _ *none) error {
			return people.SetMember(ctx, projectOf(ctx).ID, param(ctx, "user"), true)
		})

	action(a, op{inProject().and(signedInAdmins()), "DELETE /v1/projects/{id}/members/{user}", "removeMember", "Take a member out"},
		func(ctx context.Context, _ *none) error {
			return people.SetMember(ctx, projectOf(ctx).ID, param(ctx, "user"), false)
		})
}
