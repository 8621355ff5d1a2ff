package provider

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"slices"
	"strings"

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
// Its package gives all its providers or none, which would double the time that
// Pawl takes to start, and to import it would tie Pawl to its version of Go.
//
//go:generate go run catalog_gen.go charm.land/catwalk@v0.52.86
//go:embed catalog.jsonl
var catalog string

// A section is a line of the catalog.
type section struct {
	Default string `json:"default_large_model_id"`
	Models  []row  `json:"models"`
}

// A row is a model in the catalog. Its prices are for a million tokens.
type row struct {
	ID        string   `json:"id"`
	In        float64  `json:"cost_per_1m_in"`
	Out       float64  `json:"cost_per_1m_out"`
	InCached  float64  `json:"cost_per_1m_in_cached"`
	OutCached float64  `json:"cost_per_1m_out_cached"`
	Window    int      `json:"context_window"`
	Output    int      `json:"default_max_tokens"`
	Vision    bool     `json:"supports_attachments"`
	Efforts   []string `json:"reasoning_levels"`
}

func catalogOf(provider string) (p section) {
	for line := range strings.Lines(catalog) {
		if strings.HasPrefix(line, `{"id":"`+provider+`",`) {
			_ = json.Unmarshal([]byte(line), &p)
		}
	}
	return p
}

// modelsOf returns the rows that may describe a provider's model, the likeliest first.
func modelsOf(provider, id string) []row {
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

func lookUpIn(models []row, id string) listing {
	i := slices.IndexFunc(models, func(m row) bool { return m.ID == id })
	if i < 0 {
		i = slices.IndexFunc(models, func(m row) bool { return family(m.ID) == family(id) })
	}
	if i < 0 {
		return listing{}
	}
	return listingOf(models[i])
}

func listingOf(m row) listing {
	return listing{
		window: m.Window, output: m.Output, price: priceOf(m),
		noVision: !m.Vision, efforts: m.Efforts,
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
func priceOf(m row) *model.Price {
	input := m.In
	if input <= 0 && m.Out <= 0 {
		return nil // the catalog writes zero for a price that it does not know
	}
	return &model.Price{
		Input:      input,
		Output:     m.Out,
		CacheRead:  min(input, cmp.Or(m.InCached, input), cmp.Or(m.OutCached, input)),
		CacheWrite: max(input, m.InCached),
	}
}
