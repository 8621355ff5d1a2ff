package config

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/pawl-runtime/pawl/internal/match"
)

// explain puts a decoder's error in the terms of the file, not those of Go.
func explain(text string, err error) (line int, problem string) {
	decode, ok := errors.AsType[*toml.DecodeError](err)
	if !ok {
		return 0, err.Error()
	}
	line, _ = decode.Position()
	if _, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		return line, unknownKey(decode.Key())
	}
	key := decode.Key()
	if typ, known := typeAt(key); known == len(key) && known > 0 && isTOML(text) {
		return line, fmt.Sprintf("%s must be %s", strings.Join(key, "."), describe(typ))
	}
	lines := strings.Split(text, "\n")
	// Only the key is quoted: the value may be a secret.
	start, _, _ := strings.Cut(lines[min(max(line, 1), len(lines))-1], "=")
	return line, fmt.Sprintf("%.60s: %s", strings.TrimSpace(start), strings.TrimPrefix(decode.Error(), "toml: "))
}

func isTOML(text string) bool { return toml.Unmarshal([]byte(text), new(any)) == nil }

func unknownKey(key []string) string {
	table, known := typeAt(key)
	if known == len(key) {
		return fmt.Sprintf("unknown key %q", strings.Join(key, "."))
	}
	name, names := key[known], keysOf(table)
	problem := fmt.Sprintf("unknown key %q", name)
	if known > 0 {
		problem += " in [" + strings.Join(key[:known], ".") + "]"
	}
	if known > 0 && slices.Contains(keysOf(reflect.TypeFor[Config]()), name) {
		return problem + " (move it above the first table)"
	}
	if near := match.Closest(name, names, 1); len(near) > 0 {
		return fmt.Sprintf("%s (did you mean %q?)", problem, near[0])
	}
	return problem + " (the keys here are " + strings.Join(names, ", ") + ")"
}

// typeAt follows a key through Config for as many parts as it can.
func typeAt(key []string) (typ reflect.Type, known int) {
	typ = reflect.TypeFor[Config]()
	for _, part := range key {
		if typ.Kind() == reflect.Map {
			typ = typ.Elem()
		} else if i := slices.Index(keysOf(typ), strings.ToLower(part)); i >= 0 {
			typ = typ.Field(i).Type
		} else {
			break
		}
		known++
		if typ.Kind() == reflect.Pointer {
			typ = typ.Elem()
		}
	}
	return typ, known
}

// keysOf returns the keys of a struct's exported fields, which come first.
func keysOf(typ reflect.Type) (keys []string) {
	for i := 0; typ.Kind() == reflect.Struct && i < typ.NumField() && typ.Field(i).IsExported(); i++ {
		keys = append(keys, typ.Field(i).Tag.Get("toml"))
	}
	return keys
}

func describe(typ reflect.Type) string {
	switch typ.Kind() {
	case reflect.String:
		return "text in quotes"
	case reflect.Int:
		return "a whole number"
	case reflect.Float64:
		return "a number"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice:
		return `a list, such as ["a", "b"]`
	case reflect.Struct:
		return "a table, with the keys " + strings.Join(keysOf(typ), ", ")
	}
	return "a table"
}

// lineOf returns the line that sets key, or else the one that comes closest, such as its table's.
func lineOf(text string, key []string) (line int) {
	var p unstable.Parser
	p.Reset([]byte(text))
	var table []string
	for best := 0; p.NextExpression(); {
		node, path, at := p.Expression(), slices.Clone(table), 0
		if node.Kind != unstable.KeyValue {
			path = nil
		}
		for parts := node.Key(); parts.Next(); {
			path, at = append(path, string(parts.Node().Data)), p.Shape(parts.Node().Raw).Start.Line
		}
		if node.Kind != unstable.KeyValue {
			table = path
		}
		shared := 0
		for shared < min(len(path), len(key)) && strings.EqualFold(path[shared], key[shared]) {
			shared++
		}
		if shared > best {
			best, line = shared, at
		}
	}
	return line
}
