package pawl

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/hook"
)

const (
	maxSchema     = 256 << 10
	schemaRetries = 3
)

// WithSchema makes the answer JSON that satisfies a JSON Schema, of draft 7 or 2020-12.
// One that does not is sent back up to three times, and then the turn fails.
func WithSchema(schema json.RawMessage) PromptOption {
	return func(o *promptOptions) { o.schema = func() (json.RawMessage, error) { return schema, nil } }
}

// WithSchemaOf is [WithSchema] with the schema of T, as tool.New derives it. [Outcome.Decode] gives the value.
func WithSchemaOf[T any]() PromptOption {
	return func(o *promptOptions) {
		o.schema = func() (json.RawMessage, error) {
			schema, err := jsonschema.For[T](nil)
			if err != nil {
				return nil, err
			}
			return json.Marshal(schema)
		}
	}
}

// Decode stores the JSON answer of a completed turn in the value that v points to.
func (o Outcome) Decode(v any) error {
	if o.Status != event.Completed || o.Reason != "" {
		return fmt.Errorf("the turn has no answer: it is %s. %s", o.Status, o.Reason)
	}
	return json.Unmarshal([]byte(o.Text), v)
}

func checkSchema(raw json.RawMessage) (err error) {
	if len(raw) > 0 {
		_, err = compileSchema(raw)
	}
	return err
}

func compileSchema(raw json.RawMessage) (resolved *jsonschema.Resolved, err error) {
	var schema jsonschema.Schema
	if len(raw) > maxSchema {
		return nil, fmt.Errorf("the schema is over the limit of %d KiB", maxSchema>>10)
	}
	if err = json.Unmarshal(raw, &schema); err == nil {
		err = checkPlausible(raw, &schema)
	}
	if err == nil {
		resolved, err = schema.Resolve(nil)
	}
	if err != nil {
		return nil, fmt.Errorf("the schema is not one of JSON Schema draft 7 or 2020-12 that stands alone: %w", err)
	}
	return resolved, nil
}

// checkPlausible refuses now what would otherwise fail every answer, and spells the draft as the validator wants it.
func checkPlausible(raw json.RawMessage, s *jsonschema.Schema) error {
	switch {
	case !bytes.HasPrefix(bytes.TrimSpace(raw), []byte("{")) || s.Ref == "#":
		return errors.New("it must be an object that describes something")
	case strings.Contains(s.Schema, "draft-07"):
		s.Schema = "http://json-schema.org/draft-07/schema#"
	case strings.Contains(s.Schema, "2020-12"):
		s.Schema = ""
	case s.Schema != "":
		return fmt.Errorf("its $schema is %q", s.Schema)
	}
	known := []string{"", "object", "array", "string", "number", "integer", "boolean", "null"}
	for left := []*jsonschema.Schema{s}; len(left) > 0; left = left[1:] {
		if s = left[0]; s == nil {
			continue
		}
		for _, name := range append(slices.Clip(s.Types), s.Type) {
			if !slices.Contains(known, name) {
				return fmt.Errorf("there is no type %q", name)
			}
		}
		left = append(append(append(append(left, s.Items), s.AnyOf...), s.OneOf...), s.AllOf...)
		for _, named := range []map[string]*jsonschema.Schema{s.Properties, s.Defs, s.Definitions} {
			left = slices.AppendSeq(left, maps.Values(named))
		}
	}
	return nil
}

// withSchema puts the hook that holds the answer to a schema last, where no other can undo that.
func withSchema(hooks []hook.Hook, raw json.RawMessage) []hook.Hook {
	if len(raw) == 0 {
		return hooks
	}
	return append(slices.Clip(hooks), hook.Hook{Name: "schema", BeforeFinish: func(_ context.Context, a *hook.Answer) error {
		schema, err := compileSchema(raw)
		if err != nil {
			return err
		}
		text, problem := fit(a.Text, schema)
		switch {
		case problem == nil:
			a.Text = text
		case a.SentBack < schemaRetries:
			a.Feedback = fmt.Sprintf("[Your answer does not satisfy the schema: %.2000s\nAnswer again, with the JSON alone.]", problem)
		default:
			a.Fail = fmt.Sprintf("none of %d answers satisfied the schema; the last: %.2000s", a.SentBack+1, problem)
		}
		return nil
	}})
}

// fit returns the JSON in an answer: all of it, or else what lies between its first fence and its last.
func fit(answer string, schema *jsonschema.Resolved) (string, error) {
	text := strings.TrimSpace(answer)
	if first, last := strings.Index(text, "```"), strings.LastIndex(text, "```"); first < last && !json.Valid([]byte(text)) {
		text = text[min(first+3, last):last]
		if len(text) > 4 && strings.EqualFold(text[:4], "json") {
			text = text[4:]
		}
	}
	var value any
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		return "", errors.New("it is not JSON: " + err.Error())
	}
	if err := schema.Validate(value); err != nil {
		return "", err
	}
	var compact bytes.Buffer
	err := json.Compact(&compact, []byte(text))
	return compact.String(), err
}
