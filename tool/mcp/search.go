package mcp

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/pawl-runtime/pawl/internal/plain"
	"github.com/pawl-runtime/pawl/tool"
)

const (
	maxFound = 8
	// maxIndex is the most bytes of tools' names in the search tool's description.
	maxIndex = 4000
)

type searchInput struct {
	Query string `json:"query" jsonschema:"words for what you want to do, or tools' names"`
}

func searchTool(remotes []*remote) tool.Tool {
	return tool.New("mcp__search", "Find tools of MCP servers, and load them so that you can call them. There are:"+index(remotes),
		func(ctx context.Context, in searchInput) (string, error) {
			found := search(remotes, in.Query)
			if len(found) == 0 {
				return "No tool matches. Try other words, or a server's name.", nil
			}
			lines := []string{"You can now call:"}
			for _, r := range found[:min(len(found), maxFound)] {
				tool.Load(ctx, r.spec.Name)
				lines = append(lines, r.spec.Name+": "+plain.Line(r.spec.Description, 120))
			}
			if len(found) > maxFound {
				lines = append(lines, fmt.Sprintf("%d more match less well, and were not loaded.", len(found)-maxFound))
			}
			return strings.Join(lines, "\n"), nil
		}, tool.ReadOnly)
}

// index names each server, and as many of its tools as its share of the room holds.
func index(remotes []*remote) string {
	var servers []*Client
	names := map[*Client][]string{}
	for _, r := range remotes {
		if names[r.client] = append(names[r.client], r.name); len(names[r.client]) == 1 {
			servers = append(servers, r.client)
		}
	}
	var text strings.Builder
	for _, c := range servers {
		fmt.Fprintf(&text, "\n%s (%d tools): %s", c.server.Name, len(names[c]), plain.Line(strings.Join(names[c], ", "), max(maxIndex/len(servers), 40)))
	}
	return text.String()
}

// search returns the tools that the query names, or else those that have its
// words, the best first. A rare word counts for more, and so does one in a name.
func search(remotes []*remote, query string) (found []*remote) {
	terms := strings.FieldsFunc(query, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
	for _, r := range remotes {
		if slices.Contains(terms, r.spec.Name) || len(terms) == 1 && terms[0] == r.name {
			found = append(found, r)
		}
	}
	if found != nil {
		return found
	}
	words := strings.FieldsFunc(strings.ToLower(query), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsNumber(r) })
	scores := map[*remote]float64{}
	for _, word := range words[:min(len(words), 32)] {
		if len(word) > 3 {
			word = strings.TrimSuffix(word, "s")
		}
		hits := map[*remote]float64{}
		for _, r := range remotes {
			if strings.Contains(strings.ToLower(r.client.server.Name+" "+r.name), word) {
				hits[r] = 3
			} else if strings.Contains(strings.ToLower(r.spec.Description), word) {
				hits[r] = 1
			}
		}
		for r, weight := range hits {
			scores[r] += weight * math.Log(1+float64(len(remotes))/float64(len(hits)))
		}
	}
	found = slices.DeleteFunc(slices.Clone(remotes), func(r *remote) bool { return scores[r] == 0 })
	slices.SortStableFunc(found, func(a, b *remote) int { return cmp.Compare(scores[b], scores[a]) })
	return found
}
