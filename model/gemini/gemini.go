// Package gemini speaks Google's Gemini API.
//
//	m := gemini.New(model.Config{Model: "gemini-2.5-pro", Key: os.Getenv("GEMINI_API_KEY")})
package gemini

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/pawl-runtime/pawl/internal/wire"
	"github.com/pawl-runtime/pawl/model"
)

const format = "gemini"

// New returns a model that speaks the Gemini API.
func New(cfg model.Config) model.Model {
	resource := cfg.Model
	if !strings.HasPrefix(resource, "models/") && !strings.HasPrefix(resource, "tunedModels/") {
		resource = "models/" + resource
	}
	return &gemini{
		client: wire.NewClient(cfg, wire.Dialect{
			Provider: "gemini", BaseURL: "https://generativelanguage.googleapis.com", KeyHeader: "X-Goog-Api-Key",
			Route: "/v1beta/" + resource + ":streamGenerateContent?alt=sse", History: "contents",
		}),
		maxOutput: cfg.MaxOutput, traits: traitsOf(cfg.Model),
		noIDs: cfg.Provider == "vertex" || strings.Contains(cfg.BaseURL, "aiplatform."),
	}
}

type gemini struct {
	client    *wire.Client
	maxOutput int
	traits    traits
	noIDs     bool // Vertex AI refuses a call's id
	preambles wire.Preambles
}

func (g *gemini) Name() string { return g.client.Name() }

func (g *gemini) Generate(ctx context.Context, req *model.Request, emit func(model.Delta)) (model.Reply, error) {
	return g.client.Stream(ctx, g.body(req), &parser{emit: emit})
}

type settings struct {
	GenerationConfig struct {
		MaxOutputTokens int            `json:"maxOutputTokens,omitempty"`
		ThinkingConfig  thinkingConfig `json:"thinkingConfig,omitzero"`
	} `json:"generationConfig,omitzero"`
}

func preamble(p *wire.Preamble, instructions string, tools []model.Tool) {
	type declaration struct {
		Name        string `json:"name"`
		Description string `json:"description,omitempty"`
		// The older field, parameters, takes a dialect of OpenAPI that refuses most schemas.
		Schema json.RawMessage `json:"parametersJsonSchema"`
	}
	type toolGroup struct {
		Declarations []declaration `json:"functionDeclarations"`
	}
	type content struct {
		Parts []part `json:"parts"`
	}
	if instructions != "" {
		p.Set("systemInstruction", content{[]part{{Text: instructions}}})
	}
	var list []declaration
	for _, t := range tools {
		list = append(list, declaration{t.Name, t.Description, t.Schema})
	}
	if list != nil {
		p.Set("tools", []toolGroup{{list}})
	}
}

// body joins neighbours of one role into one content. A step's results make a
// content of their own, which must have exactly as many parts as there were calls.
func (g *gemini) body(req *model.Request) *wire.Body {
	var s settings
	s.GenerationConfig.MaxOutputTokens = g.maxOutput
	s.GenerationConfig.ThinkingConfig = g.traits.thinking(req.Effort)
	body := g.client.NewBody(s, g.preambles.For(req, preamble), len(req.Messages)+4)

	last := model.Role("")
	add := func(role model.Role, parts []byte) {
		switch {
		case role == last:
			body.Add(",", parts)
		case last == "":
			body.Add(`{"role":"user","parts":[`, parts)
		case role == model.Assistant:
			body.Add(`]},{"role":"model","parts":[`, parts)
		default:
			body.Add(`]},{"role":"user","parts":[`, parts)
		}
		last = role
	}
	body.Walk(req.Messages, g, g.encode, add)
	if last != "" {
		body.Add("]}", nil)
	}
	body.Add("]}", nil)
	return body
}
