package api

import (
	"context"
	"net/http"
	"slices"

	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/resource"
)

type newUser struct {
	resource.Credentials
	Admin bool `json:"admin,omitempty"`
}

func (a *API) peopleRoutes() {
	people := a.hub.Access

	route(a, op{signedInAdmins(), "GET /v1/users", "listUsers", "List the users"}, http.StatusOK,
		func(ctx context.Context, _ *none) (resource.Page[resource.User], error) {
			return whole(people.Users(ctx))
		})

	route(a, op{signedInAdmins(), "POST /v1/users", "addUser", "Add a user"}, http.StatusCreated,
		func(ctx context.Context, in *with[newUser]) (resource.User, error) {
			return people.AddUser(ctx, in.Body.Credentials, in.Body.Admin)
		})

	route(a, op{signedInAdmins(), "PATCH /v1/users/{id}", "changeUser", "Reset a password, or make a user an administrator or disabled"}, http.StatusOK,
		func(ctx context.Context, in *with[resource.UserChange]) (resource.User, error) {
			return people.ChangeUser(ctx, param(ctx, "id"), in.Body)
		})

	action(a, op{signedInAdmins(), "DELETE /v1/users/{id}", "deleteUser", "Delete a user and their keys"},
		func(ctx context.Context, _ *none) error { return people.DeleteUser(ctx, param(ctx, "id")) })

	route(a, op{users(), "GET /v1/keys", "listKeys", "List one's own API keys, or as a signed-in administrator everyone's"}, http.StatusOK,
		func(ctx context.Context, _ *none) (resource.Page[resource.Key], error) {
			c := access.From(ctx)
			keys, err := people.Keys(ctx, "")
			return whole(slices.DeleteFunc(keys, func(k resource.Key) bool { return !c.Manages(k) }), err)
		})

	makers := only("a person who has signed in, or the server's own token", func(c access.Caller) bool { return c.Key == "" })
	route(a, op{makers, "POST /v1/keys", "addKey", "Make an API key that acts for the caller"}, http.StatusCreated,
		func(ctx context.Context, in *with[resource.NewKey]) (resource.Key, error) {
			return a.hub.AddKey(ctx, access.From(ctx), in.Body)
		})

	action(a, op{callers(), "DELETE /v1/keys/{id}", "revokeKey", "Revoke a key, and end its streams"},
		func(ctx context.Context, _ *none) error {
			return people.RevokeKey(ctx, access.From(ctx), param(ctx, "id"))
		})
}
