//nolint:staticcheck // protocol 2026-07-28 deprecates roots, but servers still ask for them
package mcp

import (
	"net/url"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

type rootsRequest = sdk.ListRootsParams

func (c *Client) roots() *sdk.ListRootsResult {
	roots := []*sdk.Root{}
	for _, dir := range c.server.Roots {
		roots = append(roots, &sdk.Root{URI: (&url.URL{Scheme: "file", Path: dir}).String()})
	}
	return &sdk.ListRootsResult{Roots: roots}
}

// withRoots makes an SDK client that offers them.
func (c *Client) withRoots(self *sdk.Implementation, options *sdk.ClientOptions) *sdk.Client {
	options.Capabilities.RootsV2 = &sdk.RootCapabilities{}
	client := sdk.NewClient(self, options)
	client.AddRoots(c.roots().Roots...)
	return client
}
