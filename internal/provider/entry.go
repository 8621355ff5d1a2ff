package provider

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/pawl-runtime/pawl/model"
)

const maxNesting = 32

// An Entry is a [providers.NAME] table of config.toml. It overrides a built-in
// provider of the same name field by field.
type Entry struct {
	API           string            `toml:"api"` // chat, responses, anthropic or gemini
	BaseURL       string            `toml:"base_url"`
	APIKeyEnv     string            `toml:"api_key_env"`
	APIKeyCommand string            `toml:"api_key_command"` // a shell command that prints the key
	APIKeyStored  bool              `toml:"api_key_stored"`  // the key is in the keyring
	OAuth         *OAuth            `toml:"oauth"`
	ContextWindow int               `toml:"context_window"`
	MaxOutput     int               `toml:"max_output"`
	Tools         *bool             `toml:"tools"`
	Vision        *bool             `toml:"vision"`
	Headers       map[string]string `toml:"headers"`
	Extra         map[string]any    `toml:"extra_body"`
	Proxy         string            `toml:"proxy"`
	IdleTimeout   string            `toml:"idle_timeout"` // such as "90s"
	Price         *Price            `toml:"price"`

	// These say which account of a cloud is meant.
	Resource string `toml:"resource"`
	Region   string `toml:"region"`
	Profile  string `toml:"profile"`
	Project  string `toml:"project"`
}

// A Price is in US dollars for a million tokens. Cached tokens cost what other
// input does unless they have a price of their own.
type Price struct {
	Input      float64  `toml:"input" json:"input"`
	Output     float64  `toml:"output" json:"output"`
	CacheRead  *float64 `toml:"cache_read" json:"cache_read,omitempty"`
	CacheWrite *float64 `toml:"cache_write" json:"cache_write,omitempty"`
}

func (p *Price) complete() *model.Price {
	if p == nil {
		return nil
	}
	return &model.Price{
		Input: p.Input, Output: p.Output,
		CacheRead: *cmp.Or(p.CacheRead, &p.Input), CacheWrite: *cmp.Or(p.CacheWrite, &p.Input),
	}
}

// Validate checks the entry of the provider called name. With an error it
// returns the TOML key at fault, or "" if the fault is in the name.
func (e Entry) Validate(name string) (key string, err error) {
	_, known := builtinNamed(name)
	_, knownAPI := formatOf(e.API)
	switch {
	case name == "" || strings.Contains(name, "/"):
		return "", fmt.Errorf("a provider's name cannot be empty or hold a slash: %q", name)
	case e.API != "" && !knownAPI:
		return "api", fmt.Errorf("unknown api %q: use chat, responses, anthropic or gemini", e.API)
	case e.BaseURL == "" && !known:
		return "base_url", fmt.Errorf(`provider %q needs a base_url, such as "http://127.0.0.1:8080/v1"`, name)
	case e.BaseURL != "" && !isURL(e.BaseURL, "http", "https"):
		return "base_url", errors.New("base_url must be a URL that starts with http:// or https://")
	case e.APIKeyEnv != "" && e.APIKeyCommand != "":
		return "api_key_command", errors.New("set api_key_env or api_key_command, not both")
	case e.APIKeyStored && e.APIKeyEnv+e.APIKeyCommand != "":
		return "api_key_stored", errors.New("a stored key leaves no use for api_key_env or api_key_command: remove one")
	case e.OAuth != nil && e.bringsKey():
		return "oauth", errors.New("a provider has a key or an OAuth client, not both")
	case !onlyAlphanumericOr("_", e.APIKeyEnv):
		// The value is not quoted: it is likely to be the key.
		return "api_key_env", errors.New("api_key_env is the name of a variable, such as MY_KEY, not the key itself")
	case e.ContextWindow < 0:
		return "context_window", errors.New("context_window cannot be negative")
	case e.MaxOutput < 0:
		return "max_output", errors.New("max_output cannot be negative")
	case e.ContextWindow > 0 && e.MaxOutput >= e.ContextWindow:
		return "max_output", errors.New("max_output must be less than context_window")
	case e.Proxy != "" && !isURL(e.Proxy, "http", "https", "socks5", "socks5h"):
		return "proxy", errors.New("proxy must be a URL that starts with http://, https:// or socks5://")
	}
	if key, err := e.validateAccount(name); err != nil {
		return key, err
	}
	if err := e.validateOAuth(name); err != nil {
		return "oauth", err
	}
	if d, err := time.ParseDuration(e.IdleTimeout); e.IdleTimeout != "" && (err != nil || d <= 0) {
		return "idle_timeout", fmt.Errorf(`idle_timeout must be a time such as "90s" or "10m", not %q`, e.IdleTimeout)
	}
	if p := e.Price.complete(); p != nil && !(min(p.Input, p.Output, p.CacheRead, p.CacheWrite) >= 0) {
		return "price", errors.New("a price must be a number of dollars, zero or more")
	}
	for _, name := range slices.Sorted(maps.Keys(e.Headers)) {
		if name == "" || !onlyAlphanumericOr("-_.", name) || strings.ContainsAny(e.Headers[name], "\r\n\x00") {
			return "headers", fmt.Errorf("header %q has a character that HTTP does not allow", name)
		}
	}
	if _, err := e.extraBody(); err != nil {
		return "extra_body", err
	}
	return "", nil
}

func (e Entry) bringsKey() bool { return e.APIKeyStored || e.APIKeyEnv+e.APIKeyCommand != "" }

// extraBody returns Extra as JSON. TOML has no null, so the string "null" stands for it.
func (e Entry) extraBody() (json.RawMessage, error) {
	if len(e.Extra) == 0 {
		return nil, nil
	}
	for _, history := range []string{"messages", "input", "contents"} {
		if _, ok := e.Extra[history]; ok {
			return nil, fmt.Errorf("extra_body cannot set %q, which holds the conversation", history)
		}
	}
	if nestsOver(maxNesting, e.Extra) {
		return nil, fmt.Errorf("extra_body is nested more than %d deep", maxNesting)
	}
	body, err := json.Marshal(withNulls(e.Extra))
	if err != nil {
		return nil, fmt.Errorf("extra_body cannot be written as JSON: %w", err)
	}
	return body, nil
}

func nestsOver(depth int, value any) bool {
	var inner []any
	switch value := value.(type) {
	case map[string]any:
		inner = slices.Collect(maps.Values(value))
	case []any:
		inner = value
	}
	return depth < 0 || slices.ContainsFunc(inner, func(v any) bool { return nestsOver(depth-1, v) })
}

func withNulls(table map[string]any) map[string]any {
	out := maps.Clone(table)
	for key, value := range table {
		if inner, ok := value.(map[string]any); ok {
			out[key] = withNulls(inner)
		} else if value == "null" {
			out[key] = nil
		}
	}
	return out
}

func isURL(s string, schemes ...string) bool {
	u, err := url.Parse(s)
	return err == nil && u.Host != "" && slices.Contains(schemes, u.Scheme)
}

func onlyAlphanumericOr(extra, s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool {
		alphanumeric := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
		return !alphanumeric && !strings.ContainsRune(extra, r)
	})
}
