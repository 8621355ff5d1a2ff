package provider

import (
	"cmp"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/model"
	"github.com/pawl-runtime/pawl/model/anthropic"
	"github.com/pawl-runtime/pawl/model/gemini"
	"github.com/pawl-runtime/pawl/model/openai"
)

// A builtin is a provider that needs no entry.
type builtin struct {
	name, api, url string
	keyVars        []string // the first that is set holds the key
	urlVar         string   // what the vendor's own tools read the address from
	local          bool     // runs on the user's machine: the key is optional, and the catalog knows nothing of it
	model          string   // the default model, where the catalog has none, or one that is retired
	keyRoute       string   // a route that checks the key, where the list of models is public
	statesCost     bool     // each reply says what it cost
	cloud          *cloud   // set for a company account
}

// builtins lists the providers in the order in which [Set.Default] tries them.
func builtins() []builtin {
	return []builtin{
		{name: "anthropic", api: "anthropic", url: "https://api.anthropic.com", keyVars: []string{"ANTHROPIC_API_KEY"}, urlVar: "ANTHROPIC_BASE_URL"},
		{name: "openai", api: "responses", url: "https://api.openai.com/v1", keyVars: []string{"OPENAI_API_KEY"}, urlVar: "OPENAI_BASE_URL"},
		{name: "gemini", api: "gemini", url: "https://generativelanguage.googleapis.com", keyVars: []string{"GEMINI_API_KEY", "GOOGLE_API_KEY"}, urlVar: "GOOGLE_GEMINI_BASE_URL"},
		{name: "openrouter", api: "chat", url: "https://openrouter.ai/api/v1", keyVars: []string{"OPENROUTER_API_KEY"}, keyRoute: "/key", statesCost: true},
		{name: "deepseek", api: "chat", url: "https://api.deepseek.com/v1", keyVars: []string{"DEEPSEEK_API_KEY"}},
		{name: "groq", api: "chat", url: "https://api.groq.com/openai/v1", keyVars: []string{"GROQ_API_KEY"}, model: "openai/gpt-oss-120b"},
		{name: "cerebras", api: "chat", url: "https://api.cerebras.ai/v1", keyVars: []string{"CEREBRAS_API_KEY"}},
		{name: "mistral", api: "chat", url: "https://api.mistral.ai/v1", keyVars: []string{"MISTRAL_API_KEY"}, model: "mistral-medium-latest"},
		{name: "xai", api: "chat", url: "https://api.x.ai/v1", keyVars: []string{"XAI_API_KEY"}},
		{name: "azure", keyVars: []string{"AZURE_OPENAI_API_KEY"}, urlVar: "AZURE_OPENAI_ENDPOINT", cloud: azureCloud()},
		{name: "bedrock", keyVars: []string{"AWS_BEARER_TOKEN_BEDROCK"}, urlVar: "AWS_ENDPOINT_URL_BEDROCK_RUNTIME", cloud: bedrockCloud()},
		{name: "vertex", urlVar: "GOOGLE_VERTEX_BASE_URL", cloud: vertexCloud()},
		{name: "ollama", api: "chat", url: "http://127.0.0.1:11434/v1", keyVars: []string{"OLLAMA_API_KEY"}, local: true},
		{name: "llamacpp", api: "chat", url: "http://127.0.0.1:8080/v1", keyVars: []string{"LLAMA_API_KEY"}, local: true},
		{name: "lmstudio", api: "chat", url: "http://127.0.0.1:1234/v1", keyVars: []string{"LM_API_TOKEN"}, local: true},
		{name: "vllm", api: "chat", url: "http://127.0.0.1:8000/v1", keyVars: []string{"VLLM_API_KEY"}, local: true},
	}
}

func builtinNamed(name string) (builtin, bool) {
	all := builtins()
	if i := slices.IndexFunc(all, func(b builtin) bool { return b.name == name }); i >= 0 {
		return all[i], true
	}
	return builtin{}, false
}

func (b builtin) defaultModel() string { return cmp.Or(b.model, catalogOf(b.name).Default) }

// address returns the provider's base URL in this environment.
func (b builtin) address(getenv func(string) string) string {
	if b.name == "ollama" {
		return cmp.Or(ollamaAddress(getenv("OLLAMA_HOST")), b.url)
	}
	if b.urlVar != "" {
		return cmp.Or(getenv(b.urlVar), b.url)
	}
	return b.url
}

// ollamaAddress reads OLLAMA_HOST, in which scheme, host and port are each
// optional, and which is often the address that the server listens on.
func ollamaAddress(host string) string {
	if host = strings.TrimSpace(host); host == "" {
		return ""
	}
	port := ""
	if !strings.Contains(host, "://") {
		host, port = "http://"+host, "11434"
	}
	u, err := url.Parse(host)
	if err != nil {
		return host // refused later, with the way out
	}
	name := u.Hostname()
	if name == "" || net.ParseIP(name).IsUnspecified() {
		name = "127.0.0.1"
	}
	if port = cmp.Or(u.Port(), port); port != "" {
		u.Host = net.JoinHostPort(name, port)
	}
	return u.JoinPath("v1").String()
}

// A format is a wire format as an entry's api key names it.
type format struct {
	open      func(model.Config) model.Model
	listRoute string
	route     string // of a request for a reply, unless that names the model
	keyHeader string // empty for a bearer token
	version   string // Anthropic's version header
	// output is the limit for a model that the catalog does not know, if the format requires one.
	output int
	// levels says that effort is sent as it is given, so that a level which the model lacks is refused.
	levels bool
}

func formatOf(api string) (format, bool) {
	switch api {
	case "chat":
		return format{open: openai.Chat, route: "/chat/completions", listRoute: "/models", levels: true}, true
	case "responses":
		return format{open: openai.Responses, route: "/responses", listRoute: "/models", levels: true}, true
	case "anthropic":
		return format{open: anthropic.New, route: "/v1/messages", listRoute: "/v1/models", keyHeader: "X-Api-Key", version: "2023-06-01", output: 16384}, true
	case "gemini":
		return format{open: gemini.New, listRoute: "/v1beta/models", keyHeader: "X-Goog-Api-Key"}, true
	}
	return format{}, false
}
