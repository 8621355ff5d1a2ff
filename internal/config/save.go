package config

import (
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/pawl-runtime/pawl/internal/private"
	"github.com/pawl-runtime/pawl/internal/provider"
	"github.com/pawl-runtime/pawl/internal/textfile"
)

// SaveModel makes a model the default in a config.toml. The address there
// belongs to the model before, so an empty baseURL removes it.
func SaveModel(path, model, baseURL string) error {
	return save(path, func(c *Config) {
		c.Model, c.BaseURL = model, baseURL
		c.text = withValue(withValue(c.text, nil, "model", model), nil, "base_url", baseURL)
	})
}

// SaveKeyCommand says in a config.toml how a provider's key is got and, unless baseURL is empty, where the provider is.
func SaveKeyCommand(path, name, baseURL, command string) error {
	return save(path, func(c *Config) {
		e, table := c.Providers[name], []string{"providers", name}
		if baseURL != "" {
			e.BaseURL, c.text = baseURL, withValue(c.text, table, "base_url", baseURL)
		}
		e.APIKeyCommand, c.text = command, withValue(c.text, table, "api_key_command", command)
		entries := map[string]provider.Entry{}
		maps.Copy(entries, c.Providers)
		entries[name], c.Providers = e, entries
	})
}

// save lets change alter both the settings and their text, and writes the text only if it means just those settings.
func save(path string, change func(*Config)) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if _, err := Load(path); err != nil { // before Update reads what may be no ordinary file
		return err
	}
	if info, err := os.Stat(path); err == nil && info.Mode().Perm()&0o200 == 0 {
		return &Error{File: path, Problem: "it is read-only"}
	}
	return private.Update(path, func(old []byte) ([]byte, error) {
		want, err := Load(path)
		if err != nil {
			return nil, err
		}
		change(want)
		if got, err := parse(path, want.text); err != nil || !reflect.DeepEqual(got, want) {
			return nil, &Error{File: path, Problem: "it is written in a way that cannot be changed safely, so edit it by hand"}
		}
		file, err := textfile.Decode(bytes.Clone(old))
		if err != nil {
			return nil, err
		}
		return file.Rewrite(want.text)
	})
}

// withValue sets a key of a table to a string in valid TOML, or removes it if that is empty. Comments stay.
func withValue(text string, table []string, key, value string) string {
	var (
		p       unstable.Parser
		current []string
		insert  = -1 // the end of the table's last line
	)
	lineEnd := func(at int) int { return at + strings.IndexByte(text[at:]+"\n", '\n') }
	same := func(a, b []string) bool { return slices.EqualFunc(a, b, strings.EqualFold) }
	for p.Reset([]byte(text)); p.NextExpression(); {
		node := p.Expression()
		var path []string
		start, end := -1, 0
		for parts := node.Key(); parts.Next(); {
			raw := parts.Node().Raw
			if path, end = append(path, string(parts.Node().Data)), int(raw.Offset+raw.Length); start < 0 {
				start = int(raw.Offset)
			}
		}
		if node.Kind != unstable.KeyValue {
			if current = path; same(current, table) {
				insert = lineEnd(end)
			}
			continue
		}
		if node.Value().Kind != unstable.String {
			continue
		}
		raw := node.Value().Raw
		from, to := int(raw.Offset), int(raw.Offset+raw.Length)
		switch rest := strings.TrimSpace(text[to:lineEnd(to)]); {
		case !same(slices.Concat(current, path), append(slices.Clip(table), key)):
			if same(current, table) {
				insert = lineEnd(to)
			}
		case value != "":
			return text[:from] + strconv.Quote(value) + text[to:]
		case rest != "":
			return text[:start] + rest + text[lineEnd(to):]
		default:
			return text[:strings.LastIndexByte(text[:start], '\n')+1] + text[min(lineEnd(to)+1, len(text)):]
		}
	}
	line := key + " = " + strconv.Quote(value)
	switch {
	case value == "":
		return text
	case insert >= 0:
		return text[:insert] + "\n" + line + text[insert:]
	case table == nil && text == "":
		return line + "\n"
	case table == nil && strings.HasPrefix(text, "#:schema"): // editors look for it on the first line
		return text[:lineEnd(0)] + "\n" + line + text[lineEnd(0):]
	case table == nil:
		return line + "\n\n" + text
	case text != "":
		text = strings.TrimSuffix(text, "\n") + "\n\n"
	}
	return text + "[" + strings.Join(table, ".") + "]\n" + line + "\n"
}
