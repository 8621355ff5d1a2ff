// Package azure reaches the deployments of an Azure OpenAI resource.
//
//	m, err := azure.Responses(model.Config{Model: "my-deployment", BaseURL: "https://contoso.openai.azure.com"}, nil)
//
// The config's Model is the name of a deployment, and its BaseURL the resource's endpoint. With a Key
// the credential is not used. Otherwise requests carry a token of Microsoft Entra ID from the credential
// or, if that is nil, from Azure's default chain. No token is fetched before the first request.
package azure

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"

	"github.com/pawl-runtime/pawl/internal/wire"
	"github.com/pawl-runtime/pawl/model"
	"github.com/pawl-runtime/pawl/model/openai"
)

// Responses returns a deployment that speaks the Responses API.
func Responses(cfg model.Config, credential azcore.TokenCredential) (model.Model, error) {
	return open(openai.Responses, cfg, credential)
}

// Chat returns a deployment that speaks Chat Completions.
func Chat(cfg model.Config, credential azcore.TokenCredential) (model.Model, error) {
	return open(openai.Chat, cfg, credential)
}

func open(format func(model.Config) model.Model, cfg model.Config, credential azcore.TokenCredential) (model.Model, error) {
	u, err := url.Parse(cfg.BaseURL)
	if err != nil || u.Host == "" {
		return nil, errors.New("the endpoint of an Azure resource is a URL such as https://NAME.openai.azure.com")
	}
	if !strings.Contains(strings.TrimRight(u.Path, "/"), "/openai/") {
		u.Path = strings.TrimSuffix(strings.TrimRight(u.Path, "/"), "/openai") + "/openai/v1"
	}
	cfg.Provider, cfg.BaseURL = cmp.Or(cfg.Provider, "azure"), u.String()
	if cfg.Key != "" {
		headers := map[string]string{"Api-Key": cfg.Key}
		maps.Copy(headers, cfg.Headers)
		cfg.Key, cfg.Headers = "", headers
		return format(cfg), nil
	}
	return format(wire.WithAccount(cfg, func(ctx context.Context) (wire.Pass, error) {
		return signIn(ctx, credential, scopeOf(u.Hostname()))
	})), nil
}

// scopeOf knows the national clouds, whose tokens are their own.
func scopeOf(host string) string {
	domain := "azure.com"
	for _, national := range []string{"azure.us", "azure.cn"} {
		if strings.HasSuffix(host, "."+national) {
			domain = national
		}
	}
	return "https://cognitiveservices." + domain + "/.default"
}

func signIn(ctx context.Context, credential azcore.TokenCredential, scope string) (_ wire.Pass, err error) {
	const advice = "no valid credentials for Azure: run az login, or set AZURE_OPENAI_API_KEY"
	if credential == nil {
		if credential, err = azidentity.NewDefaultAzureCredential(nil); err != nil {
			return wire.Pass{}, wire.Denial(advice, err)
		}
	}
	token, err := credential.GetToken(ctx, policy.TokenRequestOptions{Scopes: []string{scope}})
	if failed, ok := errors.AsType[*azidentity.AuthenticationFailedError](err); ok && failed.RawResponse != nil {
		return wire.Pass{}, wire.NoCredentials(advice, failed.RawResponse.StatusCode, err)
	} else if err != nil {
		return wire.Pass{}, wire.NoCredentials(advice, 0, err)
	}
	return wire.Pass{Expires: token.ExpiresOn, Sign: func(req *http.Request) error {
		req.Header.Set("Authorization", "Bearer "+token.Token)
		return nil
	}}, nil
}
