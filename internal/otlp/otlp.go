// Package otlp sends spans to a collector by OTLP over HTTP, as JSON.
//
// The official exporters link gRPC and protobuf. Over the SDK alone, that adds 10 MB to
// a binary, and 4 MB of memory and a millisecond to every start, whether or not they are used.
package otlp

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strconv"
	"sync"
	"time"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/pawl-runtime/pawl/internal/plain"
)

const (
	backoff  = 200 * time.Millisecond
	maxReply = 64 << 10
)

// A Collector is where spans go, and how.
type Collector struct {
	URL     *url.URL
	Header  http.Header
	Gzip    bool
	Timeout time.Duration // for a batch, with its retries
	TLS     *tls.Config
}

// An Exporter is a [sdktrace.SpanExporter].
type Exporter struct {
	to     Collector
	client *http.Client
	warn   func(error)
	warned sync.Once

	life context.Context
	end  context.CancelFunc
}

// New returns an exporter that tells warn of the first batch that it loses, and of no other.
func New(to Collector, warn func(error)) *Exporter {
	x := &Exporter{to: to, warn: warn, client: &http.Client{
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: to.TLS, ForceAttemptHTTP2: true},
		// The headers are secrets, and for this address alone.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	x.life, x.end = context.WithCancel(context.Background())
	return x
}

// ExportSpans returns no error, since the SDK would print each one.
func (x *Exporter) ExportSpans(_ context.Context, spans []sdktrace.ReadOnlySpan) error {
	if len(spans) == 0 {
		return nil
	}
	if err := x.export(spans); err != nil {
		// The rest of the address may hold a key.
		x.warned.Do(func() { x.warn(fmt.Errorf("traces were lost on the way to %s: %w", x.to.URL.Host, err)) })
	}
	return nil
}

// Shutdown fails the batch under way and all later ones at once.
func (x *Exporter) Shutdown(context.Context) error {
	x.end()
	x.client.CloseIdleConnections()
	return nil
}

func (x *Exporter) export(spans []sdktrace.ReadOnlySpan) error {
	ctx, cancel := context.WithTimeout(x.life, x.to.Timeout)
	defer cancel()
	body, err := json.Marshal(encode(spans))
	if err != nil {
		return err
	}
	if x.to.Gzip {
		var packed bytes.Buffer
		w := gzip.NewWriter(&packed)
		_, _ = w.Write(body)
		_ = w.Close()
		body = packed.Bytes()
	}
	failure := errors.New("it did not answer in time")
	for wait := backoff; ; wait *= 2 {
		retry, after, err := x.post(ctx, body)
		if err != nil && ctx.Err() != nil {
			return failure
		} else if failure = err; !retry {
			return err
		}
		select {
		case <-time.After(max(after, wait/2+rand.N(wait))):
		case <-ctx.Done():
			return failure
		}
	}
}

// post makes one attempt. It says whether another may succeed, and how soon if the collector knows.
func (x *Exporter) post(ctx context.Context, body []byte) (retry bool, after time.Duration, err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, x.to.URL.String(), bytes.NewReader(body))
	if err != nil {
		return false, 0, errors.Unwrap(err)
	}
	maps.Copy(req.Header, x.to.Header)
	req.Header.Set("Content-Type", "application/json")
	if x.to.Gzip {
		req.Header.Set("Content-Encoding", "gzip")
	}
	resp, err := x.client.Do(req)
	if err != nil {
		_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
		return !untrusted, 0, cmp.Or(errors.Unwrap(err), err) // without the address
	}
	defer resp.Body.Close()
	var reply struct {
		PartialSuccess struct {
			RejectedSpans json.Number `json:"rejectedSpans"`
			ErrorMessage  string      `json:"errorMessage"`
		} `json:"partialSuccess"`
	}
	text, _ := io.ReadAll(io.LimitReader(resp.Body, maxReply))
	_ = json.Unmarshal(text, &reply)
	refusal := fmt.Errorf("it answered %d %s", resp.StatusCode, http.StatusText(resp.StatusCode))
	switch resp.StatusCode {
	case http.StatusOK, http.StatusAccepted, http.StatusNoContent:
		if n, _ := reply.PartialSuccess.RejectedSpans.Int64(); n > 0 {
			return false, 0, fmt.Errorf("it rejected %d spans: %s", n, plain.Line(reply.PartialSuccess.ErrorMessage, 200))
		}
		return false, 0, nil
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		if at, err := http.ParseTime(resp.Header.Get("Retry-After")); err == nil {
			return true, time.Until(at), refusal
		}
		seconds, _ := strconv.ParseUint(resp.Header.Get("Retry-After"), 10, 16)
		return true, time.Duration(seconds) * time.Second, refusal
	case http.StatusUnsupportedMediaType:
		return false, 0, fmt.Errorf("%w: put an OpenTelemetry Collector before a backend that takes no JSON", refusal)
	}
	return false, 0, refusal
}
