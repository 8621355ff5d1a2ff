package mcp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/pawl-runtime/pawl/internal/private"
	"github.com/pawl-runtime/pawl/internal/redact"
)

const (
	// A turn waits longWait for a server that it knows nothing of, and shortWait
	// for the news of one whose listing it has. It does not wait for a slow one.
	longWait, shortWait = 10 * time.Second, time.Second
	// restAfterFailure keeps turns in quick succession from trying a broken server again.
	restAfterFailure = 10 * time.Second

	maxItems       = 2000 // in one list, and its pages
	maxDescription = 4000 // characters
	maxSchema      = 64 << 10
)

// A Listing is what a server has.
type Listing struct {
	Instructions string   `json:"instructions,omitempty"`
	Tools        []Tool   `json:"tools"`
	Prompts      []Prompt `json:"prompts"`
	Resources    bool     `json:"resources"` // whether it has any
}

// A Tool is a tool as its server describes it.
type Tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Schema      json.RawMessage `json:"schema"`
	ReadOnly    bool            `json:"read_only,omitempty"`
	Idempotent  bool            `json:"idempotent,omitempty"`
}

// A record is what is known of a server without asking it.
type record struct {
	Listing *Listing `json:"listing"`
	// Slow and Failed describe its last start.
	Slow   bool `json:"slow"`
	Failed bool `json:"failed"`
}

// List connects, and returns what the server has.
func (c *Client) List(ctx context.Context) (Listing, error) {
	if _, err := c.connect(ctx); err != nil {
		return Listing{}, c.blame(err)
	}
	return c.Known(), nil
}

// Known returns what the server had when it was last asked, without connecting.
func (c *Client) Known() Listing {
	listing := *cmp.Or(c.recall().Listing, &Listing{})
	listing.Tools = slices.DeleteFunc(slices.Clone(listing.Tools), func(t Tool) bool {
		return c.server.Tools != nil && !slices.ContainsFunc(c.server.Tools, func(pattern string) bool {
			matches, _ := path.Match(pattern, t.Name)
			return matches
		})
	})
	return listing
}

func (c *Client) recall() record {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.known == nil {
		c.known = &record{}
		if data, err := os.ReadFile(c.server.Cache); err != nil || json.Unmarshal(data, c.known) != nil {
			*c.known = record{}
		}
	}
	return *c.known
}

// remember is called by one attempt at a time.
func (c *Client) remember(change func(*record)) {
	r := c.recall()
	before, _ := json.Marshal(r)
	change(&r)
	c.mu.Lock()
	c.known = &r
	c.mu.Unlock()
	if after, err := json.Marshal(r); err == nil && c.server.Cache != "" && !bytes.Equal(before, after) {
		_ = private.Update(c.server.Cache, func([]byte) ([]byte, error) { return after, nil }) // without it, turns only wait longer
	}
}

// await gives the server as long as a turn can spare, and reports whether its tools can be offered.
func (c *Client) await(ctx context.Context) (offer bool, err error) {
	known, patience := c.recall(), longWait
	if known.Listing != nil || known.Slow {
		patience = shortWait
	}
	if known.Listing != nil && known.Slow {
		patience = 0
	}
	a := c.begin(restAfterFailure)
	select {
	case <-a.done:
	case <-time.After(time.Until(a.began.Add(patience))):
	case <-ctx.Done():
	}
	switch {
	case isClosed(a.done):
		return a.err == nil, a.err
	case known.Listing == nil:
		c.mu.Lock()
		defer c.mu.Unlock()
		return false, a.explain(fmt.Errorf("it is still starting after %v, so this turn goes without it", patience))
	case known.Failed:
		return true, errors.New("its last start failed and this one is not done, so its tools may not work")
	}
	return true, nil
}

func (c *Client) list(ctx context.Context, cn *conn) (Listing, error) {
	hello := cn.InitializeResult()
	has := cmp.Or(hello.Capabilities, &sdk.ServerCapabilities{})
	listing := Listing{Instructions: c.clean(hello.Instructions)}
	tools, err := pages(func(cursor string) ([]*sdk.Tool, string, error) {
		page, err := cn.ListTools(ctx, &sdk.ListToolsParams{Cursor: cursor})
		if err != nil {
			return nil, "", err
		}
		return page.Tools, page.NextCursor, nil
	})
	if err != nil && has.Tools != nil { // some have tools without saying so
		return Listing{}, err
	}
	for _, t := range tools {
		hints := cmp.Or(t.Annotations, &sdk.ToolAnnotations{})
		listing.Tools = append(listing.Tools, Tool{
			Name: t.Name, Description: c.clean(cmp.Or(t.Description, t.Title)), Schema: schemaOf(t),
			ReadOnly: hints.ReadOnlyHint, Idempotent: hints.IdempotentHint,
		})
	}
	slices.SortStableFunc(listing.Tools, func(a, b Tool) int { return strings.Compare(a.Name, b.Name) })
	listing.Tools = slices.CompactFunc(listing.Tools, func(a, b Tool) bool { return a.Name == b.Name })

	// A fault in the other lists does not cost the tools.
	if has.Prompts != nil {
		listing.Prompts = c.listPrompts(ctx, cn)
	}
	listing.Resources = has.Resources != nil && hasResources(ctx, cn)
	return listing, nil
}

// pages gathers a list. It ends at a cursor that comes round again.
func pages[T any](next func(cursor string) ([]*T, string, error)) (all []*T, err error) {
	seen := map[string]bool{}
	for cursor := ""; !seen[cursor]; {
		var page []*T
		seen[cursor] = true
		if page, cursor, err = next(cursor); err != nil {
			return all, err
		}
		if all = append(all, slices.DeleteFunc(slices.Clone(page), func(item *T) bool { return item == nil })...); max(len(all), len(seen)) > maxItems {
			return all[:min(len(all), maxItems)], fmt.Errorf("its list is over the limit of %d entries", maxItems)
		}
	}
	return all, nil
}

func (c *Client) clean(text string) string { return clip(redact.String(text, c.server.Secrets)) }

func clip(text string) string { return fmt.Sprintf("%.*s", maxDescription, strings.TrimSpace(text)) }

// schemaOf returns a schema that the runtime can check arguments with. Where that
// is looser than the server's, the server still checks them.
func schemaOf(t *sdk.Tool) json.RawMessage {
	object, _ := t.InputSchema.(map[string]any)
	// The validator refuses all arguments under a dialect that it does not know.
	if dialect := object["$schema"]; dialect != "http://json-schema.org/draft-07/schema#" && dialect != "https://json-schema.org/draft/2020-12/schema" {
		object = maps.Clone(object)
		delete(object, "$schema")
	}
	schema, err := json.Marshal(object)
	if kind, ok := object["type"].(string); err != nil || object == nil || len(schema) > maxSchema || ok && kind != "object" {
		return json.RawMessage(`{"type":"object"}`)
	}
	return schema
}
