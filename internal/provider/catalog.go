package provider

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"slices"
	"strings"

	"charm.land/catwalk/pkg/catwalk"

	"github.com/pawl-runtime/pawl/model"
)

// A listing is what the catalog says about a model. A zero field is unknown.
type listing struct {
	window, output int
	price          *model.Price
	noVision       bool
	efforts        []string
}

// catalog is catwalk's figures for the built-in providers, one provider to a line.
// catwalk itself gives all its providers or none, which would double the time
// that Pawl takes to start. A test keeps the two the same.
//
//go:generate go test -run TestTheCatalogIsCatwalks -update
//go:embed catalog.jsonl
var catalog string

func catalogOf(provider string) (p catwalk.Provider) {
	for line := range strings.Lines(catalog) {
		if strings.HasPrefix(line, `{"id":"`+provider+`",`) {
			_ = json.Unmarshal([]byte(line), &p)
		}
	}
	return p
}

// modelsOf returns the rows that may describe a provider's model, the likeliest first.
func modelsOf(provider, id string) []catwalk.Model {
	switch {
	case provider == "azure": // a deployment is usually named after its model
		return append(catalogOf(provider).Models, catalogOf("openai").Models...)
	case provider == "vertex":
		return slices.Concat(catalogOf("vertexai").Models, catalogOf("gemini").Models, catalogOf("anthropic").Models)
	case provider == "bedrock" && strings.HasPrefix(id, "eu."):
		return catalogOf("bedrock-europe").Models
	}
	return catalogOf(provider).Models
}

func lookUp(provider, id string) listing {
	if strings.HasPrefix(id, "arn:") {
		id = id[strings.LastIndex(id, "/")+1:]
	}
	return lookUpIn(modelsOf(provider, id), id)
}

func lookUpIn(models []catwalk.Model, id string) listing {
	i := slices.IndexFunc(models, func(m catwalk.Model) bool { return m.ID == id })
	if i < 0 {
		i = slices.IndexFunc(models, func(m catwalk.Model) bool { return family(m.ID) == family(id) })
	}
	if i < 0 {
		return listing{}
	}
	return listingOf(models[i])
}

func listingOf(m catwalk.Model) listing {
	return listing{
		window: int(m.ContextWindow), output: int(m.DefaultMaxTokens), price: priceOf(m),
		noVision: !m.SupportsImages, efforts: m.ReasoningLevels,
	}
}

// family returns id without what tells an alias from a snapshot:
// claude-sonnet-4-5-20250929, gpt-5-2025-08-07 and claude-opus-4-0 each lose their end.
// So does Vertex's claude-sonnet-4-5@20250929, and Bedrock's names lose their geography.
func family(id string) string {
	id, _, _ = strings.Cut(id, "@")
	if _, name, ok := strings.Cut(id, "anthropic."); ok {
		id = name
	}
	for _, shape := range []string{"-00000000", "-0000-00-00"} {
		if start := len(id) - len(shape); start > 0 && strings.Map(digitToZero, id[start:]) == shape {
			return id[:start]
		}
	}
	for _, alias := range []string{"-latest", "-0", "-customtools"} {
		id = strings.TrimSuffix(id, alias)
	}
	return id
}

func digitToZero(r rune) rune {
	if '0' <= r && r <= '9' {
		return '0'
	}
	return r
}

// priceOf reads the catalog's two cache columns by their size, because their
// meaning differs from row to row: reading is in either, the other being
// zero, a copy, the price of writing or that of output. Reading costs less
// than plain input; writing costs more, and is only ever in the first.
func priceOf(m catwalk.Model) *model.Price {
	input := m.CostPer1MIn
	if input <= 0 && m.CostPer1MOut <= 0 {
		return nil // the catalog writes zero for a price that it does not know
	}
	return &model.Price{
		Input:      input,
		Output:     m.CostPer1MOut,
		CacheRead:  min(input, cmp.Or(m.CostPer1MInCached, input), cmp.Or(m.CostPer1MOutCached, input)),
		CacheWrite: max(input, m.CostPer1MInCached),
	}
}
