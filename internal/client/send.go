package client

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/pawl-runtime/pawl/internal/redact"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/sleep"
)

var (
	// ErrAway means that the server did not answer for as long as the client waits.
	ErrAway = errors.New("the server does not answer")
	// ErrNoServer means that what answers at the address is no Pawl server.
	ErrNoServer = errors.New("no Pawl server")
)

const jsonLines = "application/x-ndjson"

type request struct {
	method, path string
	body         []byte
	// sends and accepts are media types, by default that of JSON.
	sends, accepts string
	// key makes a prompt safe to repeat. harmless says so of another POST.
	key      string
	harmless bool
}

func (r request) repeatable() bool {
	return r.key != "" || r.harmless || r.method != http.MethodPost && r.method != http.MethodDelete
}

// A brokenError is a failure of the connection, after which the server may or may not have acted.
type brokenError struct{ error }

func (e brokenError) Unwrap() error { return e.error }

// A slowDown is a refusal that says when to come back.
type slowDown struct {
	error
	after time.Duration
}

func (e slowDown) Unwrap() error { return e.error }

// send gives a successful answer to read. It tries again while that is safe, and the client has patience.
func (c *Client) send(ctx context.Context, r request, read func(*http.Response) error) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	defer context.AfterFunc(c.open, stop)()
	var since time.Time
	for pause := 25 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		err := c.attempt(ctx, r, read)
		if since.IsZero() {
			since = time.Now()
		}
		patience, wait := c.options.Patience, pause
		if !c.met.Load() {
			patience /= 20
		}
		broken, isBroken := errors.AsType[brokenError](err)
		slow, isSlow := errors.AsType[slowDown](err)
		switch {
		case err != nil && ctx.Err() != nil:
			return context.Cause(ctx)
		case isSlow && time.Since(since)+slow.after < patience/6:
			wait = slow.after
		case !isBroken:
			return err
		case !r.repeatable() && !neverSent(err):
			return fmt.Errorf("the connection to %s broke (%w), so this may or may not have been done: look before you repeat it", c.URL(), broken.error)
		case time.Since(since) >= patience && c.met.Load():
			return fmt.Errorf("%w: %s has been away for %s (%w)", ErrAway, c.URL(), patience, broken.error)
		case time.Since(since) >= patience:
			return fmt.Errorf("%w at %s (%w): start one with `pawl serve`, or check the address", ErrAway, c.URL(), broken.error)
		case c.met.Load() && time.Since(since) > time.Second:
			c.setAway(true)
		}
		if err := sleep.For(ctx, wait); err != nil {
			return err
		}
	}
}

func neverSent(err error) bool {
	op, ok := errors.AsType[*net.OpError](err)
	return ok && (op.Op == "dial" || op.Op == "proxyconnect")
}

func (c *Client) setAway(away bool) {
	if tell := c.onAway.Load(); c.away.Swap(away) != away && tell != nil {
		(*tell)(away)
	}
}

func (c *Client) attempt(ctx context.Context, r request, read func(*http.Response) error) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	out, err := http.NewRequestWithContext(ctx, r.method, c.URL()+r.path, bytes.NewReader(r.body))
	if err != nil {
		return err
	}
	out.Header.Set("Content-Type", cmp.Or(r.sends, "application/json"))
	if c.options.Token != "" {
		out.Header.Set("Authorization", "Bearer "+c.options.Token)
	}
	if r.key != "" {
		out.Header.Set("Idempotency-Key", r.key)
	}
	// A write may wait for a model or a hook. A read that gets no answer has met a server that hangs.
	hung := time.AfterFunc(c.options.Patience/2, func() { stop(errors.New("it took the request, and said nothing")) })
	if r.method != http.MethodGet {
		hung.Stop()
	}
	response, err := c.http.Do(out)
	hung.Stop()
	if err != nil {
		return c.failure(cmp.Or(context.Cause(ctx), err))
	}
	defer response.Body.Close()
	mediaType, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	if response.StatusCode/100 != 2 || response.StatusCode != http.StatusNoContent && mediaType != cmp.Or(r.accepts, "application/json") {
		return c.refusal(response, mediaType)
	}
	c.met.Store(true)
	c.setAway(false)
	return read(response)
}

// failure tells what waiting may mend from what it will not.
func (c *Client) failure(err error) error {
	err = redact.URL(err)
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Errorf("%s is not trusted (%w): check the address, or name its authority's certificate in SSL_CERT_FILE", c.URL(), err)
	}
	if errors.Is(err, http.ErrSchemeMismatch) {
		return fmt.Errorf("there is %w with TLS at %s: try http:// in place of https://", ErrNoServer, c.URL())
	}
	return brokenError{err}
}

// refusal explains an answer that is not the one that was asked for.
func (c *Client) refusal(response *http.Response, mediaType string) error {
	p, status := &resource.Problem{}, response.StatusCode
	text, _ := io.ReadAll(io.LimitReader(response.Body, 1<<20))
	if !strings.HasSuffix(mediaType, "json") || json.Unmarshal(text, p) != nil || p.Status != status || p.Detail == "" {
		return c.foreign(response, mediaType)
	}
	c.met.Store(true)
	switch seconds, _ := strconv.Atoi(response.Header.Get("Retry-After")); {
	case status == http.StatusServiceUnavailable:
		return brokenError{p}
	case status == http.StatusUnauthorized:
		p.Detail = c.whyUnknown()
	case status == http.StatusForbidden:
		p.Detail = "the server does not allow it: " + p.Detail
	case p.Code == "no_route":
		p.Detail = fmt.Sprintf("%s has no route %s: see that the address has no path too many, and that the server is not older than this program",
			c.URL(), response.Request.URL.EscapedPath())
	case p.Code == "rate":
		p.Detail = "the server has had too many requests: " + p.Detail
		return slowDown{p, time.Duration(max(seconds, 1)) * time.Second}
	}
	return p
}

func (c *Client) whyUnknown() string {
	const wayOut = "set PAWL_TOKEN to the server's token or to an API key"
	switch {
	case c.noToken != "":
		return fmt.Sprintf("%s needs a token, and %s: %s", c.URL(), c.noToken, wayOut)
	case c.ownToken:
		return fmt.Sprintf("%s does not take the token in %s, so it has another home or a PAWL_TOKEN of its own: %s", c.URL(), c.options.TokenFile, wayOut)
	}
	return fmt.Sprintf("%s does not take the token in PAWL_TOKEN, which is wrong, expired or revoked: %s", c.URL(), wayOut)
}

// foreign explains an answer that Pawl did not write. It may be that of a proxy in front of it.
func (c *Client) foreign(response *http.Response, mediaType string) error {
	switch status := response.StatusCode; status {
	case http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return brokenError{errors.New("a proxy answers " + response.Status)}
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusRequestEntityTooLarge, http.StatusTooManyRequests:
		return resource.Problemf(status, "", "%s answers %s, and not as Pawl does: check the address, and what a proxy in front of it lets through", c.URL(), response.Status)
	}
	if to := response.Header.Get("Location"); to != "" {
		return fmt.Errorf("there is %w at %s: it redirects to %.200q, and a token follows no redirect; if that is the server, use its address", ErrNoServer, c.URL(), to)
	}
	return fmt.Errorf("there is %w at %s: it answers %s with %s; use the address that `pawl serve` prints", ErrNoServer, c.URL(), response.Status, cmp.Or(mediaType, "no type"))
}
