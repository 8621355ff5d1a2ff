package pawl

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/pawl-runtime/pawl/internal/rawjson"
	"github.com/pawl-runtime/pawl/internal/state"
	"github.com/pawl-runtime/pawl/internal/toolcall"
	"github.com/pawl-runtime/pawl/model"
	"github.com/pawl-runtime/pawl/tool"
)

// A toolbox is an agent's tools, ready for a turn.
type toolbox struct {
	// all is sorted by name: tools are part of the prefix that providers cache.
	all    []*boxed
	byName map[string]*boxed
	latest offer
}

// An offer is the tools that a model is shown.
type offer struct {
	tools []model.Tool
	size  int
}

type boxed struct {
	tool.Tool
	spec tool.Spec
	// schema is compiled on first use. It is nil if the validator cannot read it,
	// and then the tool checks its own arguments.
	schema func() *jsonschema.Resolved
}

func newToolbox(tools []tool.Tool) *toolbox {
	box := &toolbox{byName: map[string]*boxed{}}
	for _, t := range tools {
		spec := t.Spec()
		box.byName[spec.Name] = &boxed{t, spec, sync.OnceValue(func() *jsonschema.Resolved {
			var schema jsonschema.Schema
			if json.Unmarshal(spec.Schema, &schema) != nil {
				return nil
			}
			resolved, _ := schema.Resolve(nil)
			return resolved
		})}
	}
	box.all = slices.SortedFunc(maps.Values(box.byName), func(a, b *boxed) int { return strings.Compare(a.spec.Name, b.spec.Name) })
	box.offer(&state.State{})
	return box
}

// offer returns the tools that are not deferred, and those that the session has loaded.
func (box *toolbox) offer(s *state.State) offer {
	o := offer{tools: make([]model.Tool, 0, len(box.latest.tools))}
	for _, t := range box.all {
		spec := t.spec
		if !spec.Traits.HasAny(tool.Deferred) || s.Notes[toolcall.Loaded+spec.Name] != "" || spec.Name == state.HistoryTool && s.Compactions > 0 {
			o.tools = append(o.tools, model.Tool{Name: spec.Name, Description: spec.Description, Schema: spec.Schema})
			o.size += len(spec.Name) + len(spec.Description) + len(spec.Schema)
		}
	}
	box.latest = o
	return o
}

func namesOf(tools []model.Tool) []string {
	names := make([]string, len(tools))
	for i, t := range tools {
		names[i] = t.Name
	}
	return names
}

func (box *toolbox) traits(name string) tool.Trait {
	if t := box.byName[name]; t != nil {
		return t.spec.Traits
	}
	return 0
}

// match finds a call's tool and checks its arguments. Its error is for the model.
func (box *toolbox) match(name string, sent json.RawMessage) (*boxed, json.RawMessage, error) {
	t := box.byName[name]
	if t == nil {
		return nil, nil, fmt.Errorf("there is no tool named %q. The tools are: %s", name, strings.Join(namesOf(box.latest.tools), ", "))
	}
	// What is approved and what runs must be the same, so the tool gets the
	// arguments as they were checked: no key twice, for parsers to disagree about.
	var fields map[string]any
	var exact map[string]json.RawMessage
	if err := json.Unmarshal(sent, &fields); err != nil || fields == nil {
		return nil, nil, errors.New("the arguments are not a JSON object")
	}
	_ = json.Unmarshal(sent, &exact)
	if schema := t.schema(); schema != nil && schema.Validate(fields) != nil {
		// Models say null for an argument that they mean to leave out.
		maps.DeleteFunc(fields, func(_ string, v any) bool { return v == nil })
		maps.DeleteFunc(exact, func(_ string, v json.RawMessage) bool { return string(v) == "null" })
		if err := schema.Validate(fields); err != nil {
			return nil, nil, fmt.Errorf("the arguments do not fit the schema: %.1000s\nThe schema of %s is: %s", err.Error(), name, t.spec.Schema)
		}
	}
	args, err := rawjson.Marshal(exact)
	return t, args, err
}
