package wire

import (
	"bytes"
	"cmp"
	"slices"
	"sync"

	"github.com/pawl-runtime/pawl/internal/rawjson"
	"github.com/pawl-runtime/pawl/model"
)

// maxPreambles is how many agents can share a model without encoding their tools again.
const maxPreambles = 16

// A Preamble is the encoded part of a request that is the same at every step:
// instructions and tools.
type Preamble struct {
	Fields []Field // of the body
	Lead   []byte  // the first item of the conversation, in a format that has the instructions there

	instructions string
	tools        []model.Tool
	realNames    map[string]string // of the tools that go by another name on the wire
	err          error
}

// A Field is an encoded member of the body.
type Field struct {
	Name  string
	Value []byte
}

// Set adds a field.
func (p *Preamble) Set(name string, v any) {
	p.Fields = append(p.Fields, Field{name, p.marshal(v)})
}

// SetLead sets the first item of the conversation.
func (p *Preamble) SetLead(v any) { p.Lead = p.marshal(v) }

func (p *Preamble) marshal(v any) []byte {
	b, err := rawjson.Marshal(v)
	p.err = cmp.Or(p.err, err)
	return b
}

func (p *Preamble) realName(name string) string { return cmp.Or(p.realNames[name], name) }

// Preambles remembers the latest preambles of a model. The zero value is ready to use.
type Preambles struct {
	mu     sync.Mutex
	latest []*Preamble
}

// For returns the preamble of req. If that is new, encode fills it in from
// instructions that are empty or not blank, and from tools whose names and
// schemas every provider accepts.
func (ps *Preambles) For(req *model.Request, encode func(p *Preamble, instructions string, tools []model.Tool)) *Preamble {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	for _, p := range ps.latest {
		// Within a turn both sides share their memory, so comparing reads none of it.
		if p.instructions == req.Instructions && slices.EqualFunc(p.tools, req.Tools, sameTool) {
			return p
		}
	}

	p := &Preamble{instructions: req.Instructions, tools: slices.Clone(req.Tools), realNames: map[string]string{}}
	tools := make([]model.Tool, len(req.Tools))
	for i, t := range req.Tools {
		tools[i] = model.Tool{Name: ToolName(t.Name), Description: t.Description, Schema: portableSchema(t.Schema)}
		if tools[i].Name != t.Name {
			p.realNames[tools[i].Name] = t.Name
		}
	}
	if Blank(req.Instructions) {
		encode(p, "", tools)
	} else {
		encode(p, req.Instructions, tools)
	}
	ps.latest = append([]*Preamble{p}, ps.latest[:min(len(ps.latest), maxPreambles-1)]...)
	return p
}

func sameTool(a, b model.Tool) bool {
	return a.Name == b.Name && a.Description == b.Description && bytes.Equal(a.Schema, b.Schema)
}
