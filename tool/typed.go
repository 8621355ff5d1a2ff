package tool

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"
)

// New makes a tool from a function.
//
// The schema comes from the struct In. A field is required unless its json tag
// says omitempty or omitzero, and its jsonschema tag is its description. If In
// has a method
//
//	Intent(context.Context) tool.Intent
//
// then that describes each call to the policy and to people.
//
// If Out is a string or a [Result], it is used as it is; anything else reaches
// the model as JSON. New panics if In cannot be described by a schema.
func New[In, Out any](name, description string, run func(context.Context, In) (Out, error), traits ...Trait) Tool {
	schema, err := schemaOf[In]()
	if err != nil {
		panic(fmt.Sprintf("tool.New(%q): %v", name, err))
	}
	t := &typed[In, Out]{spec: Spec{Name: name, Description: description, Schema: schema}, run: run}
	for _, trait := range traits {
		t.spec.Traits |= trait
	}
	return t
}

// schemas remembers each type's, since a server makes an agent's tools anew for every turn.
var schemas sync.Map // reflect.Type → json.RawMessage

func schemaOf[In any]() (json.RawMessage, error) {
	if known, ok := schemas.Load(reflect.TypeFor[In]()); ok {
		return slices.Clone(known.(json.RawMessage)), nil
	}
	schema, err := jsonschema.For[In](nil)
	if err != nil {
		return nil, err
	}
	if schema.Type != "object" {
		return nil, fmt.Errorf("the input must be a struct, not %T", *new(In))
	}
	encoded, err := json.Marshal(schema)
	if err == nil {
		schemas.Store(reflect.TypeFor[In](), json.RawMessage(slices.Clone(encoded)))
	}
	return encoded, err
}

type typed[In, Out any] struct {
	spec Spec
	run  func(context.Context, In) (Out, error)
}

func (t *typed[In, Out]) Spec() Spec { return t.spec }

func (t *typed[In, Out]) Run(ctx context.Context, args json.RawMessage) (Result, error) {
	var in In
	if err := json.Unmarshal(args, &in); err != nil {
		return Result{}, fmt.Errorf("the arguments do not fit the schema: %w", err)
	}
	out, err := t.run(ctx, in)
	if err != nil {
		return Result{}, err
	}
	switch out := any(out).(type) {
	case Result:
		return out, nil
	case string:
		return Result{Text: out}, nil
	}
	text, err := json.Marshal(out)
	return Result{Text: string(text)}, err
}

func (t *typed[In, Out]) Inspect(ctx context.Context, args json.RawMessage) Intent {
	in, ok := any(new(In)).(interface{ Intent(context.Context) Intent })
	if !ok || json.Unmarshal(args, in) != nil {
		return Intent{}
	}
	return in.Intent(ctx)
}
