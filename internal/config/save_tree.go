package config

import (
	"cmp"
	"encoding"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// A tree is settings as TOML has them: a table, or else a value as it is written.
type tree struct {
	table map[string]*tree
	value string
}

// treeOf leaves out the fields of a struct that say nothing.
func treeOf(v reflect.Value) *tree {
	for v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface {
		v = v.Elem()
	}
	if !v.IsValid() {
		return &tree{value: "null"}
	}
	if date, ok := reflect.TypeAssert[encoding.TextMarshaler](v); ok {
		text, _ := date.MarshalText()
		return &tree{value: string(text)}
	}
	t := &tree{}
	switch v.Kind() {
	case reflect.Struct:
		t.table = map[string]*tree{}
		for i, tag := range keysOf(v.Type()) {
			name, _, _ := strings.Cut(tag, ",")
			if field := v.Field(i); !field.IsZero() {
				if sub := treeOf(field); field.Kind() == reflect.Pointer || sub.String() != "{}" && sub.value != "[]" {
					t.table[name] = sub
				}
			}
		}
	case reflect.Map:
		t.table = map[string]*tree{}
		for key, value := range v.Seq2() {
			t.table[key.String()] = treeOf(value)
		}
	case reflect.Slice:
		var items []string
		for _, item := range v.Seq2() {
			items = append(items, treeOf(item).String())
		}
		t.value = "[" + strings.Join(items, ", ") + "]"
	case reflect.String:
		t.value = quote(v.String())
	case reflect.Float64:
		format := byte('f')
		if math.Abs(v.Float()) > 1e15 { // or it would be read as a whole number, and be too large
			format = 'e'
		}
		t.value = strings.ToLower(strconv.FormatFloat(cmp.Or(v.Float(), 0), format, -1, 64))
	default:
		t.value = fmt.Sprint(v.Interface())
	}
	return t
}

// String returns the tree on one line.
func (t *tree) String() string {
	switch {
	case t == nil:
		return ""
	case t.table == nil:
		return t.value
	case len(t.table) == 0:
		return "{}"
	}
	return "{ " + strings.ReplaceAll(t.lines(), "\n", ", ") + " }"
}

func (t *tree) lines() string {
	var lines []string
	for _, key := range slices.Sorted(maps.Keys(t.table)) {
		lines = append(lines, dotted(key)+" = "+t.table[key].String())
	}
	return strings.Join(lines, "\n")
}

// at returns nil if there is nothing at the key.
func (t *tree) at(key ...string) *tree {
	for _, part := range key {
		if t != nil {
			t = t.table[part]
		}
	}
	return t
}

// differences returns the keys at which two trees differ. A table that goes, or comes empty, is one key.
func differences(before, after *tree, at []string) (keys [][]string) {
	switch {
	case before.String() == after.String():
		return nil
	case after == nil || after.table == nil || before != nil && before.table == nil || before == nil && (len(after.table) == 0 || !isSection(at)):
		return [][]string{at}
	}
	names := slices.Collect(maps.Keys(after.table))
	if before != nil {
		names = slices.AppendSeq(names, maps.Keys(before.table))
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		keys = append(keys, differences(before.at(name), after.at(name), append(slices.Clip(at), name))...)
	}
	return keys
}

// isSection reports whether a table is one that gets a header, or holds such: [permissions] and [providers.NAME], but not its price.
func isSection(key []string) bool {
	typ, _ := typeAt(key[:1])
	return len(key) == 1 || len(key) == 2 && typ.Kind() == reflect.Map
}

func dotted(key ...string) string {
	parts := slices.Clone(key)
	for i, part := range parts {
		if part == "" || strings.Trim(part, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-") != "" {
			parts[i] = quote(part)
		}
	}
	return strings.Join(parts, ".")
}

// quote differs from [strconv.Quote], some of whose escapes TOML lacks.
func quote(text string) string {
	var b strings.Builder
	for _, r := range text {
		switch {
		case r == '"' || r == '\\':
			b.WriteString(`\` + string(r))
		case r < ' ' || r == 0x7f:
			fmt.Fprintf(&b, `\u%04x`, r)
		default:
			b.WriteRune(r)
		}
	}
	return `"` + b.String() + `"`
}
