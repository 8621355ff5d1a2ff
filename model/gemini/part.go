package gemini

import (
	"cmp"
	"encoding/json"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/rawjson"
	"github.com/pawl-runtime/pawl/internal/wire"
	"github.com/pawl-runtime/pawl/model"
)

// unsigned is the signature that Google documents for a call that Gemini did not make.
const unsigned = "skip_thought_signature_validator"

// A part is a piece of a content that is sent.
type part struct {
	Text             string            `json:"text,omitempty"`
	Thought          bool              `json:"thought,omitempty"`
	InlineData       *blob             `json:"inlineData,omitempty"`
	FunctionCall     *functionCall     `json:"functionCall,omitempty"`
	FunctionResponse *functionResponse `json:"functionResponse,omitempty"`
	ThoughtSignature string            `json:"thoughtSignature,omitempty"`
}

type blob struct {
	MIMEType string `json:"mimeType"`
	Data     []byte `json:"data"`
}

type functionCall struct {
	ID   string          `json:"id,omitempty"`
	Name string          `json:"name"`
	Args json.RawMessage `json:"args"`
}

type functionResponse struct {
	ID       string `json:"id,omitempty"`
	Name     string `json:"name"`
	Response struct {
		Output string `json:"output,omitempty"`
		Error  string `json:"error,omitempty"`
	} `json:"response"`
	Parts []part `json:"parts,omitempty"`
}

// encode returns the parts of m, and nothing if it has nothing to say to this model.
func (g *gemini) encode(m *model.Message) ([]byte, error) {
	switch m.Role {
	case model.Assistant:
		return wire.MarshalItems(g.modelParts(m))
	case model.Result:
		return g.encodeResult(m)
	}
	var parts []part
	for _, p := range wire.Content(m) {
		if p.File != nil {
			parts = append(parts, filePart(p.File))
		} else {
			parts = append(parts, part{Text: p.Text})
		}
	}
	return wire.MarshalItems(parts)
}

func filePart(f *event.File) part { return part{InlineData: &blob{f.Type, f.Data}} }

func (g *gemini) encodeResult(m *model.Message) ([]byte, error) {
	text, files := wire.Split(wire.Content(m))
	r := &functionResponse{ID: g.callID(m.Call), Name: wire.ToolName(m.Call.Name)}
	if m.Failed {
		r.Response.Error = text
	} else {
		r.Response.Output = text
	}
	apart := []part{{Text: wire.Caption(m.Call)}}
	for _, f := range files {
		if g.traits.modern() {
			r.Parts = append(r.Parts, filePart(f))
		} else {
			apart = append(apart, filePart(f))
		}
	}
	result, err := rawjson.Marshal(part{FunctionResponse: r})
	if err != nil || len(apart) == 1 {
		return result, err
	}
	attachment, err := wire.MarshalItems(apart)
	return wire.WithAttachment(result, attachment), err
}

func (g *gemini) callID(call *event.Call) string {
	if g.traits.modern() && !g.noIDs {
		return call.ID
	}
	return ""
}

func (g *gemini) modelParts(m *model.Message) []part {
	var parts []part
	said, called := false, false
	for _, p := range m.Parts {
		var out part
		if m.Model == g.Name() {
			out.ThoughtSignature, _ = wire.Unseal[string](format, p)
		}
		switch {
		case p.Call != nil:
			out.FunctionCall = &functionCall{ID: g.callID(p.Call), Name: wire.ToolName(p.Call.Name), Args: wire.Args(p.Call)}
			if !called && g.traits.modern() { // of parallel calls, only the first is signed
				out.ThoughtSignature = cmp.Or(out.ThoughtSignature, unsigned)
			}
			said, called = true, true
		case !wire.Blank(p.Text):
			out.Text, said = p.Text, true
		case !wire.Blank(p.Reasoning) && out.ThoughtSignature != "":
			out.Text, out.Thought = p.Reasoning, true
		default:
			continue
		}
		parts = append(parts, out)
	}
	if !said {
		return nil
	}
	return parts
}
