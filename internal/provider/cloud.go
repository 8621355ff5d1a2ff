package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/internal/wire"
	"github.com/pawl-runtime/pawl/model"
	"github.com/pawl-runtime/pawl/model/azure"
	"github.com/pawl-runtime/pawl/model/bedrock"
	"github.com/pawl-runtime/pawl/model/vertex"
)

// A cloud is a provider that serves several formats to a company's account.
type cloud struct {
	apis       []string // the first is the default, except for Claude
	keys       []string // those of an entry that say which account is meant
	secretVars []string // what the vendor's library reads secrets from
	open       func(Set, target, model.Config) (model.Model, error)
}

func azureCloud() *cloud {
	return &cloud{
		apis: []string{"responses", "chat"}, keys: []string{"resource"}, open: openAzure,
		secretVars: []string{"AZURE_CLIENT_SECRET", "AZURE_CLIENT_CERTIFICATE_PASSWORD", "AZURE_PASSWORD", "IDENTITY_HEADER", "MSI_SECRET"},
	}
}

func bedrockCloud() *cloud {
	return &cloud{
		apis: []string{"chat", "responses", "anthropic"}, keys: []string{"region", "profile"}, open: openBedrock,
		secretVars: []string{"AWS_SECRET_ACCESS_KEY", "AWS_SECRET_KEY", "AWS_SESSION_TOKEN", "AWS_CONTAINER_AUTHORIZATION_TOKEN"},
	}
}

func vertexCloud() *cloud {
	return &cloud{apis: []string{"gemini", "anthropic"}, keys: []string{"region", "project"}, open: openVertex}
}

// AccountVariables returns the variables that hold the clouds' general credentials, for redaction.
func AccountVariables() []string {
	return slices.Concat(azureCloud().secretVars, bedrockCloud().secretVars)
}

// apiOf takes an ARN, which need not name its model, for Claude's.
func (c *cloud) apiOf(id string) string {
	if slices.Contains(c.apis, "anthropic") && (strings.Contains(id, "claude") || strings.HasPrefix(id, "arn:")) {
		return "anthropic"
	}
	return c.apis[0]
}

func openAzure(s Set, t target, cfg model.Config) (model.Model, error) {
	if t.entry.Resource != "" && cfg.BaseURL == strings.TrimRight(t.builtin.address(s.getenv), "/") {
		cfg.BaseURL = "https://" + t.entry.Resource + ".openai.azure.com"
	}
	switch {
	case cfg.BaseURL == "":
		return nil, errors.New("no resource for azure: set AZURE_OPENAI_ENDPOINT, or resource under [providers.azure] in config.toml")
	case t.api == "chat":
		return azure.Chat(cfg, nil)
	}
	return azure.Responses(cfg, nil)
}

func openBedrock(s Set, t target, cfg model.Config) (model.Model, error) {
	account := bedrock.Account{Region: cmp.Or(t.entry.Region, s.getenv("AWS_REGION")), Profile: t.entry.Profile}
	switch t.api {
	case "anthropic":
		return bedrock.Anthropic(cfg, account)
	case "responses":
		return bedrock.Responses(cfg, account)
	}
	return bedrock.Chat(cfg, account)
}

func openVertex(s Set, t target, cfg model.Config) (model.Model, error) {
	account := vertex.Account{Project: s.getenv("GOOGLE_CLOUD_PROJECT"), Region: cmp.Or(s.getenv("GOOGLE_CLOUD_LOCATION"), s.getenv("GOOGLE_CLOUD_REGION"))}
	open := vertex.Gemini
	if t.api == "anthropic" { // Anthropic's own tools have variables of their own
		open = vertex.Anthropic
		account.Project, account.Region = cmp.Or(s.getenv("ANTHROPIC_VERTEX_PROJECT_ID"), account.Project), cmp.Or(s.getenv("CLOUD_ML_REGION"), account.Region)
	}
	account.Project, account.Region = cmp.Or(t.entry.Project, account.Project), cmp.Or(t.entry.Region, account.Region)
	return open(cfg, account)
}

// isGateway reports whether an entry that has a cloud's name is for an ordinary server
// at baseURL, which must not be sent the account's credentials nor the cloud's own routes.
func (e Entry) isGateway(baseURL string) bool {
	u, err := url.Parse(baseURL)
	if err != nil || baseURL == "" || e.Resource+e.Region+e.Profile+e.Project != "" {
		return false
	}
	if hasKey := e.bringsKey() || e.OAuth != nil || len(e.Headers) > 0; strings.HasPrefix(u.Path, "/openai") && !hasKey {
		return false
	}
	return strings.Trim(u.Path, "/") != "" || e.API == "anthropic" || e.API == "gemini"
}

func (e Entry) validateAccount(name string) (key string, err error) {
	b, _ := builtinNamed(name)
	c := cmp.Or(b.cloud, &cloud{})
	for _, field := range [][2]string{{"resource", e.Resource}, {"region", e.Region}, {"profile", e.Profile}, {"project", e.Project}} {
		switch key, value := field[0], field[1]; {
		case value == "":
		case !slices.Contains(c.keys, key):
			return key, fmt.Errorf("%s has no %s: azure takes resource, bedrock region and profile, and vertex region and project", name, key)
		case (key == "resource" || key == "region") && !wire.IsLabel(value):
			return key, fmt.Errorf("a %s is a name of letters, digits and dashes, not %q", key, value)
		}
	}
	if b.cloud != nil && e.API != "" && !slices.Contains(c.apis, e.API) && !e.isGateway(e.BaseURL) {
		return "api", fmt.Errorf("the api of %s is one of %s", name, strings.Join(c.apis, ", "))
	}
	return "", nil
}

// checkAccount sends a request that no model takes, and so costs nothing: it has no conversation and
// a limit below zero. To be told that it is malformed, the caller must have been let in. A list of
// models would need other permissions than a turn does.
func (s Set) checkAccount(ctx context.Context, t target, cfg model.Config) error {
	cfg.MaxOutput, cfg.Extra, cfg.IdleTimeout = -1, nil, listTimeout
	m, err := s.open(t, cfg)
	if err != nil {
		return err
	}
	_, err = m.Generate(ctx, &model.Request{}, nil)
	refusal, _ := errors.AsType[*model.Error](err)
	if err == nil || refusal != nil && refusal.Status == http.StatusBadRequest && refusal.Fault != model.Denied && !blamesModel(refusal.Message) {
		return nil
	}
	return fmt.Errorf("%s: %w", t.provider, err)
}

// blamesModel knows the words in which Bedrock, with the status of a malformed request, refuses a model's name.
func blamesModel(message string) bool {
	return strings.Contains(message, "model identifier") || strings.Contains(message, "inference profile")
}
