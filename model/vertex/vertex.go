// Package vertex reaches Gemini and Claude on Google's Vertex AI.
//
//	m, err := vertex.Gemini(model.Config{Model: "gemini-2.5-pro"}, vertex.Account{Project: "my-project"})
//
// The config's Key, if it has one, is an OAuth access token. No credentials are
// fetched before the first request. BaseURL replaces the region's endpoint.
package vertex

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"

	"github.com/pawl-runtime/pawl/internal/wire"
	"github.com/pawl-runtime/pawl/model"
	"github.com/pawl-runtime/pawl/model/anthropic"
	"github.com/pawl-runtime/pawl/model/gemini"
)

// An Account says where and as whom models are called.
type Account struct {
	// Project defaults to that of the credentials, and Region to "global".
	Project, Region string
	// Tokens defaults to the application default credentials.
	Tokens oauth2.TokenSource
}

// Gemini returns one of Google's models.
func Gemini(cfg model.Config, a Account) (model.Model, error) {
	return a.open(gemini.New, cfg, "/v1beta1", "/publishers/google/models/"+cfg.Model+":streamGenerateContent")
}

// Anthropic returns a Claude model, such as claude-sonnet-4-5@20250929.
func Anthropic(cfg model.Config, a Account) (model.Model, error) {
	cfg = wire.WithFields(cfg, []byte(`{"anthropic_version":"vertex-2023-10-16","model":null}`))
	return a.open(anthropic.New, cfg, "/v1", "/publishers/anthropic/models/"+cfg.Model+":streamRawPredict")
}

func (a Account) open(format func(model.Config) model.Model, cfg model.Config, version, method string) (model.Model, error) {
	switch a.Region = cmp.Or(a.Region, "global"); {
	case !wire.IsLabel(a.Region):
		return nil, fmt.Errorf("%q is no region of Vertex AI, such as global or us-east5", a.Region)
	case strings.Contains(cfg.Model, "/"):
		return nil, fmt.Errorf("the name of a model on Vertex AI has no slash: %q", cfg.Model)
	case cfg.Key != "":
		a.Tokens, cfg.Key = oauth2.StaticTokenSource(&oauth2.Token{AccessToken: cfg.Key}), ""
	}
	cfg.Provider, cfg.BaseURL = cmp.Or(cfg.Provider, "vertex"), cmp.Or(cfg.BaseURL, endpoint(a.Region))
	return format(wire.WithAccount(cfg, func(ctx context.Context) (wire.Pass, error) {
		return a.signIn(ctx, version, method)
	})), nil
}

func endpoint(region string) string {
	switch region {
	case "global":
		return "https://aiplatform.googleapis.com"
	case "us", "eu":
		return "https://aiplatform." + region + ".rep.googleapis.com"
	}
	return "https://" + region + "-aiplatform.googleapis.com"
}

// signIn's pass also sets the route, since only the credentials may know the project.
func (a Account) signIn(ctx context.Context, version, method string) (wire.Pass, error) {
	const advice = "no valid credentials for Google Cloud: run gcloud auth application-default login, or set GOOGLE_APPLICATION_CREDENTIALS"
	var file struct {
		QuotaProject string `json:"quota_project_id"`
	}
	exchange := &tokenExchange{ctx: ctx}
	if a.Tokens == nil {
		found, err := google.FindDefaultCredentials(context.WithValue(ctx, oauth2.HTTPClient, &http.Client{Transport: exchange}),
			"https://www.googleapis.com/auth/cloud-platform")
		if err != nil {
			return wire.Pass{}, wire.Denial(advice, err)
		}
		_ = json.Unmarshal(found.JSON, &file) // a machine's own account has no file
		file.QuotaProject = cmp.Or(os.Getenv("GOOGLE_CLOUD_QUOTA_PROJECT"), file.QuotaProject)
		a.Tokens, a.Project = found.TokenSource, cmp.Or(a.Project, found.ProjectID, file.QuotaProject)
	}
	if a.Project == "" || strings.Contains(a.Project, "/") {
		return wire.Pass{}, &model.Error{Fault: model.Invalid, Message: "no project for Vertex AI: set GOOGLE_CLOUD_PROJECT, or the provider's project, to its id"}
	}
	token, err := a.Tokens.Token()
	if err != nil {
		return wire.Pass{}, wire.NoCredentials(advice, exchange.status, cmp.Or(exchange.err, err))
	}
	return wire.Pass{Expires: token.Expiry, Sign: func(req *http.Request) error {
		// The format's own route is the last thing that starts with /v1.
		if at := strings.LastIndex(req.URL.Path, "/v1"); at >= 0 {
			req.URL.Path = req.URL.Path[:at] + version + "/projects/" + a.Project + "/locations/" + a.Region + method
		}
		if token.SetAuthHeader(req); file.QuotaProject != "" {
			req.Header.Set("X-Goog-User-Project", file.QuotaProject)
		}
		return nil
	}}, nil
}

// A tokenExchange carries the requests of one sign-in. For a service account the
// library would send them with no context, and turn their errors into mere text.
type tokenExchange struct {
	ctx    context.Context
	status int // of the last request, as is err
	err    error
}

func (x *tokenExchange) RoundTrip(req *http.Request) (resp *http.Response, _ error) {
	req = req.WithContext(x.ctx)
	req.Close = true
	if resp, x.err = http.DefaultTransport.RoundTrip(req); x.err == nil {
		x.status = resp.StatusCode
	}
	return resp, x.err
}
