package provider

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/pawl-runtime/pawl/internal/wire/wiretest"
	"github.com/pawl-runtime/pawl/model"
)

// accounts gives each cloud a key and the address of server, so that no vendor's chain of credentials is walked.
func accounts(server *wiretest.Server) Set {
	return Set{Entries: map[string]Entry{"vertex": {APIKeyEnv: "TOKEN", Project: "p"}}, Getenv: env(
		"AZURE_OPENAI_ENDPOINT", server.URL, "AZURE_OPENAI_API_KEY", "key-1",
		"AWS_ENDPOINT_URL_BEDROCK_RUNTIME", server.URL, "AWS_BEARER_TOKEN_BEDROCK", "key-2",
		"GOOGLE_VERTEX_BASE_URL", server.URL, "TOKEN", "key-3", "GOOGLE_CLOUD_LOCATION", "eu", "CLOUD_ML_REGION", "us-east5")}
}

func TestACloudsModelHasItsFormatAndItsFacts(t *testing.T) {
	for _, c := range []struct {
		name, route string
		window      int
	}{
		{"azure/gpt-5", "/openai/v1/responses", 400000},
		{"azure/gpt-5.4", "/openai/v1/responses", 1050000},
		{"azure/ours", "/openai/v1/responses", 0},
		{"bedrock/global.anthropic.claude-haiku-4-5-20251001-v1:0", "/invoke-with-response-stream", 200000},
		{"bedrock/arn:aws:bedrock:eu-west-1:1:inference-profile/eu.anthropic.claude-sonnet-4-6", "/invoke-with-response-stream", 1000000},
		{"bedrock/openai.gpt-oss-120b-1:0", "/openai/v1/chat/completions", 0},
		{"vertex/gemini-2.5-pro", "/projects/p/locations/eu/publishers/google/models/gemini-2.5-pro:streamGenerateContent", 1048576},
		{"vertex/claude-sonnet-4-5@20250929", "/us-east5/publishers/anthropic/models/claude-sonnet-4-5@20250929:streamRawPredict", 200000},
	} {
		server := silent(t)
		o := mustOpen(t, accounts(server), c.name, "")
		r := firstRequest(t, o, server)
		if !strings.HasSuffix(r.URL.Path, c.route) || model.InfoOf(o.Model).Window != c.window || o.Unpriced != (c.window == 0) || o.Key == "" || o.Model.Name() != c.name {
			t.Errorf("%s: %+v sent %s", c.name, o, r.URL.Path)
		}
	}
	if us, eu := lookUp("bedrock", "us.anthropic.claude-opus-5"), lookUp("bedrock", "eu.anthropic.claude-opus-5"); us.price.Input >= eu.price.Input {
		t.Errorf("Europe has no price of its own: %+v", eu.price)
	}
}

func TestAGatewayWithACloudsNameIsAnOrdinaryServer(t *testing.T) {
	for _, name := range []string{"azure", "bedrock", "vertex"} {
		server := silent(t)
		s := Set{Getenv: accounts(server).Getenv}
		byFlag := firstRequest(t, mustOpen(t, s, name+"/claude", server.URL+"/v1"), server)
		byFlag.Body.Want(t, "model", `"`+name+`/claude"`)
		s.Entries = map[string]Entry{name: {BaseURL: server.URL + "/v1"}}
		for _, r := range []wiretest.Request{byFlag, firstRequest(t, mustOpen(t, s, name+"/claude", ""), server)} {
			if r.URL.Path != "/v1/chat/completions" || r.Header.Get("Authorization")+r.Header.Get("Api-Key") != "" {
				t.Errorf("%s sent %s %v", name, r.URL.Path, r.Header)
			}
		}
	}
}

func TestAnAccountIsCheckedWithARequestThatNoModelTakes(t *testing.T) {
	for _, name := range []string{"azure/m", "bedrock/claude", "bedrock/m", "vertex/claude", "vertex/m"} {
		for message, status := range map[string]int{"": 400, "The provided model identifier is invalid.": 400, "Not you.": 403, "No such deployment.": 404} {
			server := wiretest.Serve(t, wiretest.Answer(status, `{"message": "`+message+`"}`))
			err := accounts(server).Check(t.Context(), name, "")
			if message != "" {
				wantError(t, err, message)
			} else if r := server.Requests()[0]; err != nil || r.Method != http.MethodPost || !strings.Contains(string(r.Body), `okens":-1`) {
				t.Errorf("%s sent %s: %v", name, r.Body, err)
			}
		}
	}
}

func TestAKeyOfAnotherCloudIsAMistake(t *testing.T) {
	for want, c := range map[string]struct {
		name  string
		entry Entry
	}{
		"region": {"openai", Entry{Region: "a"}}, "profile": {"vertex", Entry{Profile: "a"}},
		"resource": {"azure", Entry{Resource: "a.example/"}}, "api": {"bedrock", Entry{API: "gemini"}},
	} {
		if key, err := c.entry.Validate(c.name); key != want || err == nil {
			t.Errorf("got %q, %v, want %q", key, err, want)
		}
	}
	_, err := Set{}.Open(t.Context(), "azure/m", "")
	wantError(t, err, "AZURE_OPENAI_ENDPOINT")
}

func TestCommandsKeepACloudsCredentialsUnlessItServesModels(t *testing.T) {
	const secret = "AWS_SECRET_ACCESS_KEY"
	withEntry := Set{Entries: map[string]Entry{"bedrock": {Region: "us-east-1"}}}
	if slices.Contains(Set{}.KeyVariables("azure/m"), secret) || !slices.Contains(Set{}.KeyVariables("bedrock/m"), secret) ||
		!slices.Contains(withEntry.KeyVariables(), secret) {
		t.Error("the secret is hidden in the wrong cases")
	}
}
