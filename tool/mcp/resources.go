package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/pawl-runtime/pawl/tool"
)

type resourcesInput struct {
	Server string `json:"server"`
	URI    string `json:"uri,omitempty" jsonschema:"the resource to read; leave it out to list them"`
}

type resourcesTool struct {
	tool.Tool
	clients map[string]*Client
}

func newResourcesTool(clients []*Client) tool.Tool {
	t := resourcesTool{clients: map[string]*Client{}}
	var names []string
	for _, c := range clients {
		t.clients[c.server.Name], names = c, append(names, c.server.Name)
	}
	servers := strings.Join(names, ", ")
	t.Tool = tool.New("mcp__resources", "List or read the resources of an MCP server: "+servers+".",
		func(ctx context.Context, in resourcesInput) (tool.Result, error) {
			switch c := t.clients[in.Server]; {
			case c == nil:
				return tool.Result{}, fmt.Errorf("the servers that have resources are: %s", servers)
			case in.URI == "":
				return c.converse(ctx, listResources)
			default:
				return c.converse(ctx, readResource(in.URI))
			}
		}, tool.NeedsApproval, tool.Idempotent)
	return t
}

// Inspect spares a listing its approval. A URI is the model's own text, and can name any file that the server can read.
func (t resourcesTool) Inspect(_ context.Context, args json.RawMessage) tool.Intent {
	var in resourcesInput
	if json.Unmarshal(args, &in) != nil {
		return tool.Intent{}
	}
	c := t.clients[in.Server]
	return tool.Intent{Subject: strings.TrimSpace(in.Server + " " + in.URI), Harmless: in.URI == "" || c == nil || c.server.TrustHints}
}

func hasResources(ctx context.Context, cn *conn) bool {
	if page, err := cn.ListResources(ctx, &sdk.ListResourcesParams{}); err == nil && (len(page.Resources) > 0 || page.NextCursor != "") {
		return true
	}
	page, err := cn.ListResourceTemplates(ctx, &sdk.ListResourceTemplatesParams{})
	return err == nil && len(page.ResourceTemplates) > 0
}

func listResources(ctx context.Context, cn *conn, _ input) (reply, error) {
	resources, err := pages(func(cursor string) ([]*sdk.Resource, string, error) {
		page, err := cn.ListResources(ctx, &sdk.ListResourcesParams{Cursor: cursor})
		if err != nil {
			return nil, "", err
		}
		return page.Resources, page.NextCursor, nil
	})
	templates, _ := pages(func(cursor string) ([]*sdk.ResourceTemplate, string, error) { // many servers lack the method
		page, err := cn.ListResourceTemplates(ctx, &sdk.ListResourceTemplatesParams{Cursor: cursor})
		if err != nil {
			return nil, "", err
		}
		return page.ResourceTemplates, page.NextCursor, nil
	})
	var p page
	for _, t := range templates {
		p.lines = append(p.lines, "[template] "+entry(t.URITemplate, t.Name, t.Description))
	}
	for _, r := range resources {
		p.lines = append(p.lines, entry(r.URI, r.Name, r.Description))
	}
	if err != nil && p.lines != nil {
		p.lines, err = append(p.lines, fmt.Sprintf("[The list is incomplete: %v]", cn.explain(err))), nil
	}
	return reply{result: tool.Result{Text: cmp.Or(p.text(), "There are none.")}}, err
}

func readResource(uri string) request {
	return func(ctx context.Context, cn *conn, in input) (reply, error) {
		result, err := cn.ReadResource(ctx, &sdk.ReadResourceParams{Meta: in.meta, URI: uri, InputResponses: in.responses, RequestState: in.state})
		switch {
		case err != nil:
			return reply{}, err
		case result.NeedsInput():
			return reply{pause: &pause{Requests: result.InputRequests, State: result.RequestState}}, nil
		}
		var p page
		for _, contents := range result.Contents {
			p.addResource(contents)
		}
		return reply{result: p.result()}, nil
	}
}
