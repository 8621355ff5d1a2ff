package wire

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

func TestSchemasBecomePortable(t *testing.T) {
	const empty = `{"type":"object","properties":{}}`
	for name, c := range map[string]struct{ schema, want string }{
		"none":           {``, empty},
		"not an object":  {`true`, empty},
		"no properties":  {`{"$schema":"x","type":"object","required":null}`, empty},
		"nullable top":   {`{"type":["null","object"]}`, empty},
		"order is kept":  {`{"type":"object","properties":{"z":{},"a":{}}}`, `{"type":"object","properties":{"z":{},"a":{}}}`},
		"keyword's name": {`{"properties":{"$ref":{},"definitions":true}}`, `{"properties":{"$ref":{},"definitions":{}},"type":"object"}`},
		"array":          {`{"properties":{"a":{"type":"array"}}}`, `{"properties":{"a":{"type":"array","items":{}}},"type":"object"}`},
		"reference": {
			`{"properties":{"a":{"$ref":"#/$defs/A","description":"d"}},"$defs":{"A":{"type":"string"}}}`,
			`{"properties":{"a":{"type":"string","description":"d"}},"type":"object"}`,
		},
		"recursive reference at the top": {
			`{"$ref":"#/definitions/N","definitions":{"N":{"properties":{"next":{"$ref":"#/definitions/N"}}}}}`,
			`{"properties":{"next":{}},"type":"object"}`,
		},
		"remote reference": {`{"properties":{"a":{"$ref":"other.json"}}}`, `{"properties":{"a":{}},"type":"object"}`},
		"alternatives at the top": {
			`{"anyOf":[{"properties":{"k":{"const":1},"a":{}},"required":["a"]},{"properties":{"k":{"const":2}}}]}`,
			`{"properties":{"k":{"anyOf":[{"const":1},{"const":2}]},"a":{}},"type":"object"}`,
		},
		"allOf at the top": {
			`{"required":["b"],"allOf":[{"properties":{"a":{}},"required":["a"]}]}`,
			`{"required":["a","b"],"properties":{"a":{}},"type":"object"}`,
		},
	} {
		if got := portableSchema([]byte(c.schema)); string(got) != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestReferencesCannotExpandWithoutBound(t *testing.T) {
	var defs []string
	for i := range 12 {
		next := fmt.Sprintf(`{"$ref":"#/$defs/d%d"},`, i+1)
		defs = append(defs, fmt.Sprintf(`"d%d":{"anyOf":[%s{}]}`, i, strings.Repeat(next, 10)))
	}
	schema := `{"properties":{"a":{"$ref":"#/$defs/d0"}},"$defs":{` + strings.Join(defs, ",") + `}}`
	if got := portableSchema([]byte(schema)); len(got) > maxInlined {
		t.Errorf("%d bytes became %d", len(schema), len(got))
	}
}

func FuzzAnySchemaBecomesAnObjectWithProperties(f *testing.F) {
	f.Add(`{"oneOf":[{"$ref":"#/$defs/a"}],"$defs":{"a":{"properties":{"b":{"type":"array","items":[true]}}}}}`)
	f.Fuzz(func(t *testing.T, schema string) {
		var got map[string]json.RawMessage
		out := portableSchema([]byte(schema))
		if err := json.Unmarshal(out, &got); err != nil || string(got["type"]) != `"object"` || got["properties"][0] != '{' {
			t.Errorf("got %s, %v", out, err)
		}
	})
}
