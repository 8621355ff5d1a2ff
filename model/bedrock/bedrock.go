// Package bedrock reaches the models of Amazon Bedrock.
//
//	m, err := bedrock.Anthropic(model.Config{Model: "us.anthropic.claude-sonnet-4-6"}, bedrock.Account{Region: "us-east-1"})
//
// The config's Key, if it has one, is a Bedrock API key. Otherwise requests are signed with SigV4.
// No credentials are fetched before the first request. BaseURL replaces the region's endpoint.
package bedrock

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/smithy-go/logging"

	"github.com/pawl-runtime/pawl/internal/wire"
	"github.com/pawl-runtime/pawl/model"
	"github.com/pawl-runtime/pawl/model/anthropic"
	"github.com/pawl-runtime/pawl/model/openai"
)

// An Account says where and as whom models are called. What is left out is
// found as AWS's own tools find it, in the environment and in ~/.aws.
type Account struct {
	Region, Profile string
	Credentials     aws.CredentialsProvider
}

// Anthropic returns a Claude model. Its name is the id of a model or of an inference profile, or an ARN.
func Anthropic(cfg model.Config, a Account) (model.Model, error) {
	cfg, err := a.connect(cfg)
	if err != nil {
		return nil, err
	}
	fields := struct {
		Version string   `json:"anthropic_version"`
		Betas   []string `json:"anthropic_beta,omitempty"`
		// The route says both of these, and null removes them.
		Model  *string `json:"model"`
		Stream *bool   `json:"stream"`
	}{Version: "bedrock-2023-05-31"}
	cfg.Headers = maps.Clone(cfg.Headers)
	for name, value := range cfg.Headers {
		if strings.EqualFold(name, "Anthropic-Beta") {
			fields.Betas = strings.Fields(strings.ReplaceAll(value, ",", " "))
			delete(cfg.Headers, name)
		}
	}
	if cfg.Key != "" { // the format would send it as X-Api-Key
		headers := map[string]string{"Authorization": "Bearer " + cfg.Key}
		maps.Copy(headers, cfg.Headers)
		cfg.Key, cfg.Headers = "", headers
	}
	extra, _ := json.Marshal(fields)
	return anthropic.New(wire.WithTransport(wire.WithFields(cfg, extra), func(next http.RoundTripper) http.RoundTripper {
		return invoker{next, cfg.Model}
	})), nil
}

// Chat returns a model behind Bedrock's Chat Completions endpoint.
func Chat(cfg model.Config, a Account) (model.Model, error) { return a.open(openai.Chat, cfg) }

// Responses returns a model behind Bedrock's Responses endpoint.
func Responses(cfg model.Config, a Account) (model.Model, error) {
	return a.open(openai.Responses, cfg)
}

func (a Account) open(format func(model.Config) model.Model, cfg model.Config) (model.Model, error) {
	cfg, err := a.connect(cfg)
	if err != nil {
		return nil, err
	}
	if !strings.HasSuffix(cfg.BaseURL, "/v1") {
		cfg.BaseURL += "/openai/v1"
	}
	return format(cfg), nil
}

// connect returns cfg with the endpoint, and with a client that signs unless there is a key.
func (a Account) connect(cfg model.Config) (model.Config, error) {
	needsRegion := cfg.Key == "" || cfg.BaseURL == ""
	if a.Region == "" && needsRegion {
		found, err := a.load(context.Background())
		if err != nil {
			return cfg, fmt.Errorf("cannot read AWS's settings: %w", err)
		}
		a.Region = found.Region
	}
	if needsRegion && !wire.IsLabel(a.Region) {
		return cfg, errors.New("no region for Bedrock: set AWS_REGION, or the provider's region, to one such as us-east-1")
	}
	domain := "amazonaws.com"
	if strings.HasPrefix(a.Region, "eusc-") {
		domain = "amazonaws.eu"
	}
	cfg.Provider = cmp.Or(cfg.Provider, "bedrock")
	cfg.BaseURL = cmp.Or(strings.TrimRight(cfg.BaseURL, "/"), "https://bedrock-runtime."+a.Region+"."+domain)
	if cfg.Key != "" {
		return cfg, nil
	}
	return wire.WithAccount(cfg, a.signIn), nil
}

// load reads variables and files. The mode is fixed, because "auto" would ask the instance's metadata service.
func (a Account) load(ctx context.Context) (aws.Config, error) {
	return config.LoadDefaultConfig(ctx, config.WithRegion(a.Region), config.WithSharedConfigProfile(a.Profile),
		config.WithDefaultsMode(aws.DefaultsModeStandard), config.WithLogger(logging.Nop{}))
}

func (a Account) signIn(ctx context.Context) (wire.Pass, error) {
	const advice = "no valid credentials for AWS: run aws sso login or aws configure, or set AWS_PROFILE or AWS_BEARER_TOKEN_BEDROCK"
	if a.Credentials == nil {
		found, err := a.load(ctx)
		if err != nil {
			return wire.Pass{}, wire.Denial(advice, err)
		}
		a.Credentials = found.Credentials
	}
	keys, err := a.Credentials.Retrieve(ctx)
	if err != nil {
		var answer interface{ HTTPStatusCode() int }
		switch {
		case strings.Contains(err.Error(), "no EC2 IMDS role found"): // the end of the chain, which most machines cannot reach
			return wire.Pass{}, wire.Denial(advice, err)
		case errors.As(err, &answer):
			return wire.Pass{}, wire.NoCredentials(advice, answer.HTTPStatusCode(), err)
		}
		return wire.Pass{}, wire.NoCredentials(advice, 0, err)
	}
	signer := v4.NewSigner()
	pass := wire.Pass{Sign: func(req *http.Request) error {
		body, err := req.GetBody()
		if err != nil {
			return err
		}
		defer body.Close()
		hash := sha256.New()
		if _, err := io.Copy(hash, body); err != nil {
			return err
		}
		service := "bedrock"
		if strings.HasPrefix(req.URL.Host, "bedrock-mantle.") {
			service = "bedrock-mantle"
		}
		return signer.SignHTTP(req.Context(), keys, req, hex.EncodeToString(hash.Sum(nil)), service, a.Region, time.Now())
	}}
	if keys.CanExpire {
		pass.Expires = keys.Expires
	}
	return pass, nil
}
