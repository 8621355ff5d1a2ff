package wire

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/internal/rawjson"
)

// Beyond these bounds a schema allows anything: references can make a small
// schema expand without end.
const (
	maxSchemaDepth = 24
	maxInlined     = 256 << 10 // bytes
)

// portableSchema returns a tool's schema in the subset that every provider
// takes, since one schema that is refused fails every request. The result is
// an object with properties, no references, and no alternatives at the top. It
// may allow more than the original, against which arguments are still checked.
func portableSchema(schema json.RawMessage) json.RawMessage {
	s := simplifier{root: wellFormed(schema), expanding: []string{"#"}}
	top := s.simplify(s.root, 0)
	flatten(&top)
	top.remove("not", "enum", "const", "if", "then", "else")
	top.set("type", []byte(`"object"`))
	if _, ok := parseObject(top.get("properties")); !ok {
		top.set("properties", []byte("{}"))
	}
	return top.bytes()
}

type simplifier struct {
	root      []byte
	expanding []string // the references that are being replaced
	inlined   int
}

func (s *simplifier) simplify(schema []byte, depth int) object {
	o, _ := parseObject(schema)
	if depth > maxSchemaDepth {
		return nil
	}
	ref := plain(o.get("$ref"))
	o.remove("$ref", "$defs", "definitions", "$schema", "$id", "$anchor", "$comment")
	o = slices.DeleteFunc(o, func(m member) bool { return !Present(m.value) && m.name != "const" })
	for i, m := range o {
		switch m.name {
		case "properties", "patternProperties", "dependentSchemas":
			named, _ := parseObject(m.value)
			for j, n := range named {
				named[j].value = s.simplify(n.value, depth+1).bytes()
			}
			o[i].value = named.bytes()
		case "items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf",
			"not", "if", "then", "else", "contains", "propertyNames":
			o[i].value = s.simplifyEach(m.value, depth+1)
		}
	}
	if ref != "" {
		beside := o
		o = s.inline(ref, depth)
		for _, m := range beside {
			o.set(m.name, m.value)
		}
	}
	if bytes.Contains(o.get("type"), []byte(`"array"`)) && o.get("items") == nil {
		o.set("items", []byte("{}"))
	}
	return o
}

// simplifyEach simplifies a schema or a list of them, and leaves a boolean alone.
func (s *simplifier) simplifyEach(value json.RawMessage, depth int) json.RawMessage {
	if value[0] == '{' {
		return s.simplify(value, depth).bytes()
	}
	var list []json.RawMessage
	if json.Unmarshal(value, &list) != nil {
		return value
	}
	for i, item := range list {
		list[i] = s.simplify(item, depth).bytes()
	}
	value, _ = rawjson.Marshal(list) // each item was just written as JSON
	return value
}

// inline returns the schema that ref points at. One that is remote, missing or
// recursive becomes a schema that allows anything.
func (s *simplifier) inline(ref string, depth int) object {
	path, local := strings.CutPrefix(ref, "#/")
	if !local || slices.Contains(s.expanding, ref) || s.inlined > maxInlined {
		return nil
	}
	target := s.root
	for name := range strings.SplitSeq(path, "/") {
		parent, _ := parseObject(target)
		target = parent.get(strings.ReplaceAll(strings.ReplaceAll(name, "~1", "/"), "~0", "~"))
	}
	s.inlined += len(target)
	s.expanding = append(s.expanding, ref)
	defer func() { s.expanding = s.expanding[:len(s.expanding)-1] }()
	return s.simplify(target, depth+1)
}

// flatten replaces the alternatives of o by the union of their properties.
// Only what allOf requires stays required.
func flatten(o *object) {
	for _, keyword := range []string{"allOf", "anyOf", "oneOf"} {
		var branches []json.RawMessage
		_ = json.Unmarshal(o.get(keyword), &branches) // what is no list has no branches
		o.remove(keyword)
		for _, raw := range branches {
			branch, _ := parseObject(raw)
			flatten(&branch)
			o.set("properties", unionOfProperties(o.get("properties"), branch.get("properties")))
			if required := branch.get("required"); keyword == "allOf" && required != nil {
				o.set("required", unionOfNames(o.get("required"), required))
			}
		}
	}
}

func unionOfProperties(a, b json.RawMessage) []byte {
	union, _ := parseObject(a)
	more, _ := parseObject(b)
	for _, m := range more {
		if old := union.get(m.name); old != nil && !bytes.Equal(old, m.value) {
			m.value = slices.Concat([]byte(`{"anyOf":[`), old, []byte(","), m.value, []byte("]}"))
		}
		union.set(m.name, m.value)
	}
	return union.bytes()
}

func unionOfNames(lists ...json.RawMessage) []byte {
	union := []string{}
	for _, list := range lists {
		var names []string
		_ = json.Unmarshal(list, &names) // what is no list names nothing
		union = append(union, names...)
	}
	slices.Sort(union)
	b, _ := rawjson.Marshal(slices.Compact(union)) // strings always encode
	return b
}
