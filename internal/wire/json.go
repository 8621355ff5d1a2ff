package wire

import (
	"bytes"
	"encoding/json"
	"slices"
	"unicode/utf8"

	"github.com/pawl-runtime/pawl/internal/rawjson"
)

// MarshalItems returns items as the inside of a JSON array, which is empty if there are none.
func MarshalItems[T any](items []T) ([]byte, error) {
	if len(items) == 0 {
		return nil, nil
	}
	b, err := rawjson.Marshal(items)
	if err != nil {
		return nil, err
	}
	return b[1 : len(b)-1], nil
}

// Present reports whether a field was sent with a value other than null.
func Present(value json.RawMessage) bool {
	return len(value) > 0 && string(value) != "null"
}

// wellFormed returns a JSON value without invalid UTF-8 and halves of
// surrogate pairs, both of which Go accepts and providers refuse.
func wellFormed(value []byte) []byte {
	if utf8.Valid(value) && !bytes.Contains(value, []byte(`\ud`)) && !bytes.Contains(value, []byte(`\uD`)) {
		return value
	}
	var v any
	dec := json.NewDecoder(bytes.NewReader(value))
	dec.UseNumber()
	if dec.Decode(&v) != nil {
		return value
	}
	clean, _ := rawjson.Marshal(v) // what was decoded can be encoded
	return clean
}

// An object is a JSON object that keeps the order of its members. Order
// matters in a schema: a model writes arguments in the order that it is shown.
type object []member

type member struct {
	name  string
	value json.RawMessage
}

// parseObject reports false if data is anything but a JSON object.
func parseObject(data []byte) (object, bool) {
	dec := json.NewDecoder(bytes.NewReader(data))
	if open, _ := dec.Token(); open != json.Delim('{') {
		return nil, false
	}
	var o object
	for dec.More() {
		token, _ := dec.Token()
		name, ok := token.(string)
		var value json.RawMessage
		if !ok || dec.Decode(&value) != nil {
			return nil, false
		}
		o = append(o, member{name, value})
	}
	_, err := dec.Token()
	return o, err == nil
}

func (o object) index(name string) int {
	return slices.IndexFunc(o, func(m member) bool { return m.name == name })
}

// get returns nil if there is no such member.
func (o object) get(name string) json.RawMessage {
	if i := o.index(name); i >= 0 {
		return o[i].value
	}
	return nil
}

func (o *object) set(name string, value []byte) {
	if i := o.index(name); i >= 0 {
		(*o)[i].value = value
	} else {
		*o = append(*o, member{name, value})
	}
}

func (o *object) remove(names ...string) {
	*o = slices.DeleteFunc(*o, func(m member) bool { return slices.Contains(names, m.name) })
}

func (o object) bytes() []byte {
	b := []byte{'{'}
	for i, m := range o {
		if i > 0 {
			b = append(b, ',')
		}
		name, _ := json.Marshal(m.name) // a string always encodes
		b = append(append(append(b, name...), ':'), m.value...)
	}
	return append(b, '}')
}

// merge applies patch to o as RFC 7386 does: objects merge, null removes, and anything else replaces.
func (o *object) merge(patch object) {
	for _, m := range patch {
		switch inner, isObject := parseObject(m.value); {
		case !Present(m.value):
			o.remove(m.name)
		case isObject:
			target, _ := parseObject(o.get(m.name))
			target.merge(inner)
			o.set(m.name, target.bytes())
		default:
			o.set(m.name, m.value)
		}
	}
}
