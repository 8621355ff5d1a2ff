// Package wire is what the wire formats share: one attempt over HTTP.
//
// A format builds a [Body] from pieces that were each encoded once, and hands
// it to [Client.Stream] with a [Parser] for its events. The client sees to
// keys, silence, limits and cost, and sorts every failure into a model.Fault.
package wire

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode"

	"github.com/pawl-runtime/pawl/internal/redact"
	"github.com/pawl-runtime/pawl/model"
)

const (
	defaultIdleTimeout = 5 * time.Minute
	maxRedirects       = 5
	maxErrorBody       = 64 << 10
	maxListBody        = 16 << 20
)

// A Dialect is a wire format's way with HTTP, and its defaults for a model.Config.
type Dialect struct {
	Provider, BaseURL string
	Route             string // where requests go, below the base URL
	KeyHeader         string // empty for a bearer token
	Headers           map[string]string
	History           string // the field of the body that holds the conversation
}

// A Client makes the requests of one model. It is safe for concurrent use.
type Client struct {
	name    string
	dialect Dialect
	base    *url.URL
	url     string
	header  http.Header
	secrets []string
	extra   object
	http    http.Client
	idle    time.Duration
	price   *model.Price
	// broken is a mistake in the config, which every request reports.
	broken error
}

// NewClient returns a client for the model that cfg describes.
func NewClient(cfg model.Config, d Dialect) *Client {
	c := &Client{
		name:    cmp.Or(cfg.Provider, d.Provider) + "/" + cfg.Model,
		dialect: d,
		idle:    cmp.Or(max(cfg.IdleTimeout, 0), defaultIdleTimeout),
		price:   cfg.Price,
	}
	if cfg.Client != nil {
		c.http = *cfg.Client
	} else {
		c.http.Transport = NewTransport(http.ProxyFromEnvironment)
	}
	c.http.CheckRedirect = stayOnHost
	if err := cmp.Or(c.setURL(cmp.Or(cfg.BaseURL, d.BaseURL)), c.setHeader(cfg), c.setExtra(cfg.Extra)); err != nil {
		c.broken = &model.Error{Fault: model.Invalid, Message: err.Error()}
	}
	return c
}

// NewTransport returns a transport fit for many long streams to one host.
func NewTransport(proxy func(*http.Request) (*url.URL, error)) *http.Transport {
	return &http.Transport{
		Proxy:               proxy,
		DialContext:         (&net.Dialer{Timeout: 30 * time.Second}).DialContext,
		TLSHandshakeTimeout: 15 * time.Second,
		ForceAttemptHTTP2:   true,
		// Without pings, every retry would go to the same dead connection.
		HTTP2:               &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
		MaxIdleConnsPerHost: 256,
		IdleConnTimeout:     90 * time.Second,
		DisableCompression:  true, // a compressor holds fragments back
	}
}

// Name returns the model's name, "provider/model".
func (c *Client) Name() string { return c.name }

func (c *Client) setURL(base string) (err error) {
	c.base, err = url.Parse(base)
	if err != nil || c.base.Host == "" || c.base.Scheme != "http" && c.base.Scheme != "https" {
		return errors.New("the base URL must start with http:// or https://")
	}
	c.url = c.below(c.dialect.Route)
	return nil
}

// below returns the URL of route. It keeps the base URL's query, where Azure wants a version.
func (c *Client) below(route string) string {
	path, query, _ := strings.Cut(route, "?")
	u := *c.base
	u.Path, u.RawPath = strings.TrimRight(u.Path, "/")+path, ""
	u.RawQuery = strings.Trim(u.RawQuery+"&"+query, "&")
	return u.String()
}

func (c *Client) setHeader(cfg model.Config) error {
	c.header = http.Header{"Content-Type": {"application/json"}, "User-Agent": {"pawl"}}
	switch {
	case cfg.Key == "":
	case c.dialect.KeyHeader == "":
		c.header.Set("Authorization", "Bearer "+cfg.Key)
	default:
		c.header.Set(c.dialect.KeyHeader, cfg.Key)
	}
	c.secrets = []string{cfg.Key}
	for name, value := range c.dialect.Headers {
		c.header.Set(name, value)
	}
	for name, value := range cfg.Headers {
		c.header.Set(name, value)
		if containsAny(strings.ToLower(name), "auth", "key", "token", "secret", "cookie") {
			c.secrets = append(c.secrets, strings.TrimPrefix(value, "Bearer "))
		}
	}
	for name, values := range c.header {
		if strings.ContainsFunc(values[0], unicode.IsControl) {
			return fmt.Errorf("the value for the %s header holds a line break or another control character", name)
		}
	}
	return nil
}

// stayOnHost follows only redirects that keep the host, scheme and method. The
// standard client would hand any header but Authorization, and the
// conversation itself, to whatever host it is sent to.
func stayOnHost(req *http.Request, via []*http.Request) error {
	first := via[0]
	if len(via) > maxRedirects || req.URL.Host != first.URL.Host || req.URL.Scheme != first.URL.Scheme || req.Method != first.Method {
		return http.ErrUseLastResponse
	}
	return nil
}

// Get decodes the JSON at route into v, and leaves no connection open. Its
// errors are those of [Client.Stream].
func (c *Client) Get(ctx context.Context, route string, timeout time.Duration, v any) error {
	if c.broken != nil {
		return c.broken
	}
	attempt, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("no answer in %v", timeout))
	defer cancel()
	req, err := http.NewRequestWithContext(attempt, http.MethodGet, c.below(route), nil)
	if err != nil {
		return err
	}
	req.Close = true
	resp, err := c.do(req)
	if err != nil {
		return c.report(ctx, err)
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxListBody))
	switch {
	case err != nil:
		return c.report(ctx, c.lost(attempt, "lost the connection to", err))
	case resp.StatusCode != http.StatusOK:
		return c.report(ctx, refusal(resp, body))
	case json.Unmarshal(body, v) != nil:
		return c.report(ctx, transient("%s did not answer as a model server does: %s", c.base.Host, readable(body)))
	}
	return nil
}

func (c *Client) do(req *http.Request) (*http.Response, error) {
	req.Header = c.header.Clone()
	req.Host = cmp.Or(c.header.Get("Host"), req.Host)
	resp, err := c.http.Do(req)
	if failure, ok := errors.AsType[*model.Error](err); ok { // an account's
		return nil, failure
	}
	if err != nil {
		return nil, c.lost(req.Context(), "cannot reach", err)
	}
	return resp, nil
}

// lost describes a connection that failed. It names the host alone, since a URL can hold a key.
func (c *Client) lost(attempt context.Context, what string, err error) error {
	return transient("%s %s: %v", what, c.base.Host, cmp.Or(context.Cause(attempt), redact.URL(err)))
}

// report makes err fit to leave the package: the caller's own cancellation is
// not the provider's fault, and a message is one short line without secrets.
func (c *Client) report(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	failure, ok := errors.AsType[*model.Error](err)
	if !ok {
		failure = transient("%v", err)
	}
	failure.Message = c.quote(failure.Message)
	return failure
}
