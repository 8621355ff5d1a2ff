// Package form puts a flat JSON Schema to a person as one question, and reads the answer.
package form

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/mail"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Accept is the answer that takes a form with its defaults.
const Accept = "ok"

const maxFields = 100

// A Form is an object whose fields are strings, numbers, booleans and lists of choices.
type Form struct {
	Properties map[string]field
	Required   []string
}

type field struct {
	Type, Title, Description, Format string
	Default                          any

	Minimum, Maximum     *float64
	MinLength, MaxLength *float64
	MinItems, MaxItems   *float64

	Enum, EnumNames []string
	OneOf, AnyOf    []choice
	Items           *field
}

type choice struct{ Const, Title string }

// Parse reads a form's schema.
func Parse(schema []byte) (*Form, error) {
	var f Form
	if err := json.Unmarshal(schema, &f); err != nil {
		return nil, fmt.Errorf("the form cannot be read: %w", err)
	}
	if len(f.Properties) > maxFields {
		return nil, fmt.Errorf("the form has more than %d fields", maxFields)
	}
	return &f, nil
}

func (f *Form) names() []string { return slices.Sorted(maps.Keys(f.Properties)) }

// Question describes the fields and how to answer, and returns the answers to pick from, if they are few.
func (f *Form) Question() (text string, options []string) {
	var lines []string
	for _, name := range f.names() {
		lines = append(lines, "  "+f.describe(name))
	}
	switch len(lines) {
	case 0:
		return "Answer " + Accept + " to agree.", []string{Accept}
	case 1:
		only := f.Properties[f.names()[0]]
		if only.Type == "boolean" {
			return lines[0], []string{"yes", "no"}
		}
		for _, c := range only.choices() {
			options = append(options, c.Const)
		}
		return lines[0], options
	}
	return strings.Join(lines, "\n") + "\nAnswer with NAME=VALUE; NAME=VALUE, with a JSON object, or with " + Accept + " for the defaults.", nil
}

func (f *Form) describe(name string) string {
	p := f.Properties[name]
	facts := []string{cmp.Or(p.Format, p.Type, "string")}
	if choices := p.choices(); choices != nil {
		facts[0] = "one of " + list(choices)
		if p.Type == "array" {
			facts[0] = "any of " + list(choices)
		}
	}
	if slices.Contains(f.Required, name) {
		facts = append(facts, "required")
	}
	if p.Default != nil {
		facts = append(facts, fmt.Sprint("default ", p.Default))
	}
	return strings.TrimSuffix(fmt.Sprintf("%s (%s): %s", name, strings.Join(facts, "; "), cmp.Or(p.Description, p.Title)), ": ")
}

func (p field) choices() []choice {
	if p.Items != nil {
		return p.Items.choices()
	}
	choices := slices.Concat(p.OneOf, p.AnyOf)
	for i, value := range p.Enum {
		c := choice{Const: value}
		if i < len(p.EnumNames) {
			c.Title = p.EnumNames[i]
		}
		choices = append(choices, c)
	}
	return choices
}

func list(choices []choice) string {
	var names []string
	for _, c := range choices {
		names = append(names, strings.TrimSuffix(c.Const+" ["+c.Title+"]", " []"))
	}
	return strings.Join(names, ", ")
}

// Read returns the values that an answer gives, with defaults for the rest. Its error is for the person.
func (f *Form) Read(answer string) (map[string]any, error) {
	given, err := f.split(strings.TrimSpace(answer))
	if err != nil {
		return nil, err
	}
	values := map[string]any{}
	for _, typed := range slices.Sorted(maps.Keys(given)) {
		name, ok := f.find(typed)
		if !ok {
			return nil, fmt.Errorf("there is no field %q", typed)
		}
		if values[name], err = f.Properties[name].read(given[typed]); err != nil {
			return nil, fmt.Errorf("%s %w", name, err)
		}
	}
	for _, name := range f.names() {
		switch p := f.Properties[name]; {
		case values[name] != nil:
		case p.Default != nil:
			values[name] = p.Default
		case slices.Contains(f.Required, name):
			return nil, fmt.Errorf("%s is required", name)
		}
	}
	return values, nil
}

func (f *Form) find(typed string) (name string, ok bool) {
	if _, ok := f.Properties[typed]; ok {
		return typed, true
	}
	for _, name := range f.names() {
		if strings.EqualFold(name, typed) {
			return name, true
		}
	}
	return "", false
}

// split returns the text that an answer has for each field.
func (f *Form) split(answer string) (map[string]string, error) {
	given := map[string]string{}
	var object map[string]json.RawMessage
	isObject := json.Unmarshal([]byte(answer), &object) == nil && object != nil
	if len(f.Properties) == 1 {
		if name := f.names()[0]; object[name] == nil && (answer != Accept || !f.Properties[name].takesDefault()) {
			return map[string]string{name: strings.TrimPrefix(answer, name+"=")}, nil
		}
	}
	switch agrees, _ := yesOrNo(answer); {
	case isObject:
		for name, raw := range object {
			if text := string(raw); text != "null" {
				_ = json.Unmarshal(raw, &text) // any other value is read as it is written
				given[name] = text
			}
		}
	case !agrees:
		for _, pair := range strings.FieldsFunc(answer, func(r rune) bool { return r == ';' || r == '\n' }) {
			name, value, ok := strings.Cut(pair, "=")
			if !ok {
				return nil, fmt.Errorf("%q is neither %s nor NAME=VALUE; to refuse, deny the request", strings.TrimSpace(pair), Accept)
			}
			given[strings.TrimSpace(name)] = strings.TrimSpace(value)
		}
	}
	return given, nil
}

// takesDefault reports whether [Accept] stands for the field's default. To a boolean it means yes.
func (p field) takesDefault() bool { return p.Default != nil && p.Type != "boolean" }

func yesOrNo(text string) (yes bool, err error) {
	switch strings.ToLower(text) {
	case "y", "yes", "true", Accept:
		return true, nil
	case "n", "no", "false":
		return false, nil
	}
	return false, errors.New("must be yes or no")
}

func (p field) read(text string) (any, error) {
	switch p.Type {
	case "boolean":
		return yesOrNo(text)
	case "number", "integer":
		n, err := strconv.ParseFloat(text, 64)
		if err != nil || math.IsNaN(n) || math.IsInf(n, 0) {
			return nil, errors.New("must be a number")
		}
		if p.Type == "integer" && (n != math.Trunc(n) || math.Abs(n) >= 1<<53) {
			return nil, errors.New("must be a whole number of at most 15 digits")
		}
		return n, within(n, p.Minimum, p.Maximum, "")
	case "array":
		var items []string
		if json.Unmarshal([]byte(text), &items) != nil {
			items = strings.FieldsFunc(text, func(r rune) bool { return r == ',' })
		}
		picked := []any{}
		for _, item := range items {
			value, err := p.pick(strings.TrimSpace(item))
			if err != nil {
				return nil, err
			}
			picked = append(picked, value)
		}
		return picked, within(float64(len(picked)), p.MinItems, p.MaxItems, " choices")
	}
	if !hasFormat(text, p.Format) {
		return nil, fmt.Errorf("is not a valid %s", p.Format)
	}
	value, err := p.pick(text)
	return value, cmp.Or(err, within(float64(len([]rune(value))), p.MinLength, p.MaxLength, " characters"))
}

// pick returns the choice that text names, by its value or else by its title.
func (p field) pick(text string) (string, error) {
	choices := p.choices()
	if choices == nil || slices.ContainsFunc(choices, func(c choice) bool { return c.Const == text }) {
		return text, nil
	}
	for _, c := range choices {
		if text != "" && (strings.EqualFold(c.Const, text) || strings.EqualFold(c.Title, text)) {
			return c.Const, nil
		}
	}
	return "", errors.New("must be one of " + list(choices))
}

func within(n float64, least, most *float64, unit string) error {
	switch {
	case least != nil && n < *least:
		return fmt.Errorf("must be at least %v%s", *least, unit)
	case most != nil && n > *most:
		return fmt.Errorf("must be at most %v%s", *most, unit)
	}
	return nil
}

func hasFormat(text, format string) bool {
	var err error
	switch format {
	case "email":
		address, err := mail.ParseAddress(text)
		return err == nil && address.Address == text
	case "uri":
		u, err := url.Parse(text)
		return err == nil && u.IsAbs()
	case "date":
		_, err = time.Parse(time.DateOnly, text)
	case "date-time":
		_, err = time.Parse(time.RFC3339, text)
	}
	return err == nil
}
