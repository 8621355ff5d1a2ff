package plugin

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/pawl-runtime/pawl/internal/config"
	"github.com/pawl-runtime/pawl/internal/vault"
)

// A Setting is one that a manifest declares.
type Setting struct {
	Type        string   `json:"type,omitempty"`
	Title       string   `json:"title,omitempty"`
	Description string   `json:"description,omitempty"`
	Sensitive   bool     `json:"sensitive,omitempty"`
	Required    bool     `json:"required,omitempty"`
	Multiple    bool     `json:"multiple,omitempty"`
	Default     any      `json:"default,omitempty"`
	Min         *float64 `json:"min,omitempty"`
	Max         *float64 `json:"max,omitempty"`
}

func variableOf(key string) string { return "CLAUDE_PLUGIN_OPTION_" + strings.ToUpper(key) }

func isIdentifier(name string) bool { return isName(name) && !strings.Contains(name, "-") }

func (s Setting) check(key string) error {
	switch {
	case !isIdentifier(key) || key == "off":
		return errors.New(`its name is made of letters, digits and _, and is not "off"`)
	case !slices.Contains([]string{"", "string", "number", "boolean", "directory", "file"}, s.Type):
		return fmt.Errorf("unknown type %q: use string, number, boolean, directory or file", s.Type)
	}
	return nil
}

// Configure takes the plugin's values from the settings, and its secrets from lookup. A wrong
// value is a [*config.Error]. Any other error says what is missing before the plugin can be used.
func (p *Plugin) Configure(c *config.Config, lookup func(name string) string) error {
	table, keys := c.Plugins[p.Name], slices.Sorted(maps.Keys(p.Settings))
	for _, key := range slices.Sorted(maps.Keys(table)) {
		if key != "off" && !slices.Contains(keys, key) {
			return c.Blame(fmt.Errorf("the plugin has no such setting (it has %s)", strings.Join(append(keys, "off"), ", ")), "plugins", p.Name, key)
		}
	}
	p.values = map[string]string{}
	var missing error
	for _, key := range keys {
		s, value := p.Settings[key], table[key]
		text, err := s.text(value)
		switch {
		case value == nil && s.Default != nil:
			text = render(s.Default)
		case value == nil:
		case err != nil:
			return c.Blame(err, "plugins", p.Name, key)
		case s.Sensitive:
			name := text
			if text = lookup(name); text == "" {
				missing = cmp.Or(missing, fmt.Errorf("plugin %s is left out until its %s has a value; run: pawl secrets set %s", p.Name, key, name))
			}
		}
		p.values[key] = text
		if text == "" && s.Required {
			missing = cmp.Or(missing, fmt.Errorf("plugin %s is left out until you set %s under [plugins.%[1]s] in config.toml", p.Name, key))
		}
	}
	return missing
}

// Check reports whether a setting can take a value, which for a sensitive one is the secret itself. No error quotes it.
func (p Plugin) Check(key string, value any) (err error) {
	s, declared := p.Settings[key]
	if !declared {
		return fmt.Errorf("plugin %s has no setting %q (it has %s)", p.Name, key, cmp.Or(strings.Join(slices.Sorted(maps.Keys(p.Settings)), ", "), "none"))
	}
	if text, _ := value.(string); s.Sensitive && value != nil {
		err = vault.CheckValue(text)
	} else {
		_, err = s.text(value)
	}
	if err != nil {
		return fmt.Errorf("the setting %s: %w", key, err)
	}
	return nil
}

// text checks a value from config.toml. For a sensitive one it returns the name of the secret. No error quotes the value.
func (s Setting) text(value any) (string, error) {
	text, isText := value.(string)
	list, isList := value.([]any)
	switch {
	case value == nil:
		return "", nil
	case s.Sensitive:
		if name, ok := strings.CutPrefix(text, "$"); ok && isIdentifier(name) {
			return name, nil
		}
		return "", errors.New(`it is secret, so write "$NAME" here, and then run: pawl secrets set NAME`)
	case s.Type == "boolean":
		if _, ok := value.(bool); !ok {
			return "", errors.New("it must be true or false")
		}
	case s.Type == "number":
		low, high := *cmp.Or(s.Min, new(math.Inf(-1))), *cmp.Or(s.Max, new(math.Inf(1)))
		if n, err := strconv.ParseFloat(render(value), 64); err != nil || isText || isList || !(low <= n && n <= high) {
			return "", fmt.Errorf("it must be a number from %g to %g", low, high)
		}
	case s.Multiple && isList && !slices.ContainsFunc(list, func(item any) bool { _, ok := item.(string); return !ok }):
	case !isText:
		return "", errors.New("it must be text in quotes")
	case s.Type == "directory" || s.Type == "file":
		if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(text, "~/") {
			text = home + text[1:]
		}
		if info, err := os.Stat(text); err != nil || !filepath.IsAbs(text) || info.IsDir() != (s.Type == "directory") {
			return "", fmt.Errorf("it must be the absolute path of a %s that exists", s.Type)
		}
		return text, nil
	}
	return render(value), nil
}

func render(value any) string {
	switch value := value.(type) {
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64)
	case []any:
		items := make([]string, len(value))
		for i, item := range value {
			items[i] = render(item)
		}
		return strings.Join(items, ",")
	}
	return fmt.Sprint(value)
}

// Vars returns what ${NAME} stands for in the plugin's files, with or without its secrets.
func (p Plugin) Vars(secrets bool) map[string]string {
	vars := map[string]string{"CLAUDE_PLUGIN_ROOT": p.Root, "CLAUDE_PLUGIN_DATA": p.Data}
	for key, value := range p.values {
		if secrets || !p.Settings[key].Sensitive {
			vars["user_config."+key] = value
		}
	}
	return vars
}

// Secrets returns the values that the user gave to its sensitive settings.
func (p Plugin) Secrets() (secrets []string) {
	for key, value := range p.values {
		if s := p.Settings[key]; s.Sensitive && value != "" && value != s.Default {
			secrets = append(secrets, value)
		}
	}
	return secrets
}
