package api

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/vault"
)

type secretValue struct {
	Value string `json:"value" maxLength:"32768" writeOnly:"true"`
}

func (a *API) secretRoutes() {
	route(a, op{admins(), "GET /v1/agents/{name}/secrets", "listSecrets", "List the names of an agent's secrets; those of pawl go to every agent"}, http.StatusOK,
		func(ctx context.Context, _ *none) (resource.Page[resource.SecretName], error) {
			var secrets map[string]string
			v, err := a.vaultOf(ctx)
			if err == nil {
				secrets, err = v.Read()
			}
			var items []resource.SecretName
			for _, name := range slices.Sorted(maps.Keys(secrets)) {
				items = append(items, resource.SecretName{ID: name})
			}
			return whole(items, err)
		})

	action(a, op{admins(), "PUT /v1/agents/{name}/secrets/{secret}", "setSecret", "Give an agent's commands a secret, as a variable"},
		func(ctx context.Context, in *with[secretValue]) error {
			v, err := a.vaultOf(ctx)
			scope, scopeErr := a.hub.App.Scope("")
			_, unknown := findAgent(scope, param(ctx, "name"))
			if err := cmp.Or(err, scopeErr, unknown); err != nil {
				return err
			}
			// A secret wins over a variable in an MCP server's settings, which may be its address or its command.
			name := param(ctx, "secret")
			if _, set := os.LookupEnv(name); set && !access.From(ctx).MayLoosen() {
				return resource.Forbiddenf("the server has a variable %s, and replacing it needs a signed-in administrator", name)
			}
			settings, _ := a.hub.App.UserConfig() // settings that cannot be read start no server
			for id, server := range settings.MCP {
				if server.IsAddressedBy(name) && !access.From(ctx).MayLoosen() {
					return resource.Forbiddenf("%s is in the address of the MCP server %s, so setting it needs a signed-in administrator", name, id)
				}
			}
			return v.Set(name, in.Body.Value)
		})

	action(a, op{admins(), "DELETE /v1/agents/{name}/secrets/{secret}", "deleteSecret", "Delete a secret"},
		func(ctx context.Context, _ *none) error {
			v, err := a.vaultOf(ctx)
			if err == nil {
				err = v.Delete(param(ctx, "secret"))
			}
			if errors.Is(err, vault.ErrMissing) {
				return resource.NotFound("secret", param(ctx, "secret"))
			}
			return err
		})
}

// vaultOf returns that of the agent {name}. One whose file is gone may still have secrets, to list and to delete.
func (a *API) vaultOf(ctx context.Context) (vault.Vault, error) {
	name := param(ctx, "name")
	if len(name) > 100 || len(param(ctx, "secret")) > 128 {
		return vault.Vault{}, resource.Invalidf("an agent with secrets has a name of up to 100 bytes, and a secret one of up to 128")
	}
	if strings.EqualFold(name, app.AgentName) {
		name = ""
	}
	return a.hub.App.VaultOf(name), nil
}
