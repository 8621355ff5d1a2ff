package mcp

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/pawl-runtime/pawl/tool"
)

const (
	maxName, maxServerName = 64, 32
	// Beyond either bound, tools are loaded on demand.
	manyTools, manyBytes = 40, 40_000
)

// Tools connects to the servers side by side, and returns their tools, named
// mcp__SERVER__TOOL. It adds mcp__resources if a server has resources. If the tools
// are many, they are [tool.Deferred], and it adds mcp__search to load them.
//
// It waits ten seconds at most, and one second at most for a server whose listing
// is known. The error joins one for each server that is in trouble; the other
// servers' tools are returned with it.
func Tools(ctx context.Context, clients ...*Client) ([]tool.Tool, error) {
	errs, offer := make([]error, len(clients)), make([]bool, len(clients))
	var waits sync.WaitGroup
	for i, c := range clients {
		waits.Go(func() { offer[i], errs[i] = c.await(ctx) })
	}
	waits.Wait()
	var ready []*Client
	for i, c := range clients {
		if errs[i] = c.blame(errs[i]); offer[i] {
			ready = append(ready, c)
		}
	}
	return KnownTools(ready...), errors.Join(errs...)
}

// KnownTools is [Tools] by what is [Client.Known]. A server starts when one of its tools is called.
// The servers' own tools come first, in the order of their listings.
func KnownTools(clients ...*Client) (tools []tool.Tool) {
	var (
		remotes       []*remote
		withResources []*Client
		size          int
	)
	for _, c := range clients {
		listing := c.Known()
		if listing.Resources {
			withResources = append(withResources, c)
		}
		for _, t := range listing.Tools {
			size += len(t.Description) + len(t.Schema)
			remotes = append(remotes, &remote{client: c, name: t.Name, spec: tool.Spec{
				Name: c.Qualify(t.Name), Description: t.Description, Schema: t.Schema, Traits: c.traits(t),
			}})
		}
	}
	tellApart(remotes)
	many := len(remotes) > manyTools || size > manyBytes
	for _, r := range remotes {
		if tools = append(tools, r); many {
			r.spec.Traits |= tool.Deferred
		}
	}
	if many {
		tools = append(tools, searchTool(remotes))
	}
	if withResources != nil {
		tools = append(tools, newResourcesTool(withResources))
	}
	return tools
}

func (c *Client) traits(t Tool) tool.Trait {
	switch {
	case c.server.TrustHints && t.ReadOnly:
		return tool.ReadOnly
	case c.server.TrustHints && t.Idempotent:
		return tool.NeedsApproval | tool.Idempotent
	}
	return tool.NeedsApproval
}

// Qualify returns mcp__SERVER__NAME for a tool's or a prompt's name, in a form that every provider accepts.
func (c *Client) Qualify(name string) string {
	// SERVER has no __ in it and no _ at its end, or a rule for one server would cover another.
	server := strings.Join(strings.FieldsFunc(portable(c.server.Name), func(r rune) bool { return r == '_' }), "_")
	if server == "" || len(server) > maxServerName {
		server = marked(server, maxServerName, c.server.Name)
	}
	qualified := "mcp__" + server + "__" + portable(name)
	if len(qualified) > maxName {
		return marked(qualified, maxName, name)
	}
	return qualified
}

func portable(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '-' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' {
			return r
		}
		return '_'
	}, name)
}

// marked ends a name with a digest of what it stands for, within a length.
func marked(name string, length int, original string) string {
	sum := sha256.Sum256([]byte(original))
	return fmt.Sprintf("%.*s-%x", length-9, name, sum[:4])
}

// tellApart marks the names that are alike to rules, which ignore case.
func tellApart(remotes []*remote) {
	count := map[string]int{}
	for _, r := range remotes {
		count[strings.ToLower(r.spec.Name)]++
	}
	for _, r := range remotes {
		if count[strings.ToLower(r.spec.Name)] > 1 {
			r.spec.Name = marked(r.spec.Name, maxName, r.client.server.Name+"\x00"+r.name)
		}
	}
}

// A remote is one of a server's tools.
type remote struct {
	client *Client
	name   string // the server's
	spec   tool.Spec
}

func (r *remote) Spec() tool.Spec { return r.spec }

func (r *remote) Run(ctx context.Context, args json.RawMessage) (tool.Result, error) {
	return r.client.converse(ctx, func(ctx context.Context, cn *conn, in input) (reply, error) {
		result, err := cn.CallTool(ctx, &sdk.CallToolParams{
			Meta: in.meta, Name: r.name, Arguments: args, InputResponses: in.responses, RequestState: in.state,
		})
		switch {
		case err != nil:
			return reply{}, err
		case result.NeedsInput():
			return reply{pause: &pause{Requests: result.InputRequests, State: result.RequestState}}, nil
		}
		return reply{result: resultOf(result)}, nil
	})
}

// Cancel implements [tool.Canceller], for calls that wait on the server while a person is asked.
func (r *remote) Cancel(ctx context.Context) error {
	of := tool.CallOf(ctx)
	r.client.abandon(func(f *flight) bool { return f.call.Session == of.Session && (of.Turn == "" || f.call.Turn == of.Turn) })
	return nil
}
