package mcp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/pawl-runtime/pawl/internal/redact"
)

const eventStream = "text/event-stream"

// A courier makes the HTTP requests of one session.
type courier struct {
	server  *Server
	origin  *url.URL
	session context.Context
	work    *sync.WaitGroup

	listening atomic.Bool
	// status and page describe the latest response.
	status atomic.Int32
	page   atomic.Bool
}

func (c *Client) overHTTP(cn *conn) (*courier, error) {
	origin, err := url.Parse(c.server.URL)
	return &courier{server: &c.server, origin: origin, session: cn.ctx, work: &c.work}, redact.URL(err)
}

func (t *courier) transport() sdk.Transport {
	client := &http.Client{Transport: t}
	if t.server.SSE {
		return &sdk.SSEClientTransport{Endpoint: t.server.URL, HTTPClient: client, MaxEventSize: maxMessage}
	}
	return &sdk.StreamableClientTransport{Endpoint: t.server.URL, HTTPClient: client, MaxEventSize: maxMessage, MaxRetries: 2}
}

// explain also cuts the address down to its host where the SDK has made text of it.
func (t *courier) explain(err error) error {
	err = redact.URL(err)
	address := regexp.MustCompile(`(?i)://([^\s"/]*@)?` + regexp.QuoteMeta(strings.ToValidUTF8(t.origin.Host, "")) + `([/?](\\.|[^\s"])*)?`)
	if text := address.ReplaceAllLiteralString(err.Error(), "://"+t.origin.Host); text != err.Error() {
		return reworded{err, text}
	}
	return err
}

type reworded struct {
	error
	text string
}

func (r reworded) Error() string { return r.text }
func (r reworded) Unwrap() error { return r.error }

// advise adds the way out to a failed start.
func (t *courier) advise(err error) error {
	switch status := t.status.Load(); {
	case errors.Is(err, fs.ErrPermission) && len(t.server.Header) > 0:
		return fmt.Errorf("%w (or, if its headers hold a key, check that)", err)
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return fmt.Errorf("%w; check its key, and that key's rights", err)
	case !t.server.SSE && (status == http.StatusMethodNotAllowed || status == http.StatusNotFound):
		return fmt.Errorf("%w; check its url, or set sse = true if it speaks the older HTTP+SSE", err)
	case t.page.Load():
		return fmt.Errorf("%w; it answers with a web page, so check its url, which often ends in /mcp", err)
	}
	return err
}

func (t *courier) isOwn(address *url.URL) bool {
	return address.Scheme == t.origin.Scheme && strings.EqualFold(address.Host, t.origin.Host)
}

func (t *courier) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Method == http.MethodGet && !t.server.SSE && req.Header.Get(lastEventID) == "" && !t.listening.Swap(true) {
		return t.listen(req), nil
	}
	ctx, cancel := context.WithCancel(req.Context())
	// A request outlives its session by just enough to say goodbye.
	stop := context.AfterFunc(t.session, func() { time.AfterFunc(2*farewell, cancel) })
	end := func() { stop(); cancel() }

	req = req.Clone(ctx)
	if t.isOwn(req.URL) {
		maps.Copy(req.Header, t.server.Header)
	}
	resp, err := cmp.Or(t.server.Transport, http.DefaultTransport).RoundTrip(req)
	if err != nil {
		if dial, ok := errors.AsType[*net.OpError](err); errors.Is(err, fs.ErrPermission) {
			sign(ctx, refused)
		} else if !ok || dial.Op != "dial" {
			sign(ctx, delivered)
		}
		end()
		return nil, err
	}
	status, kind := resp.StatusCode, resp.Header.Get("Content-Type")
	if req.Method == http.MethodPost || t.server.SSE {
		t.status.Store(int32(status)) //nolint:gosec // it has three digits
		t.page.Store(status == http.StatusOK && strings.HasPrefix(kind, "text/html"))
	}
	content := io.Reader(http.MaxBytesReader(nil, resp.Body, maxMessage))
	var complaint []byte
	switch {
	case status == http.StatusBadRequest:
		complaint, _ = io.ReadAll(io.LimitReader(content, 4<<10)) // the SDK meets the error again
		content = io.MultiReader(bytes.NewReader(complaint), content)
	case status/100 == 2 && strings.HasPrefix(kind, eventStream):
		content = mendStream(resp.Body)
	case status/100 == 2:
		content = mendBody(content)
	}
	switch {
	case status/100 == 3: // the request that follows decides
	case req.Header.Get("Mcp-Session-Id") != "" && (status == http.StatusNotFound || blamesSession(complaint)):
		sign(ctx, unsent)
	case status/100 == 4:
		sign(ctx, refused)
	default:
		sign(ctx, delivered)
	}
	resp.Body = body{content, resp.Body, end}
	return resp, nil
}

// blamesSession reports whether a 400 stands for the 404 of a forgotten session, as with many
// servers. One that answers the request by its id may come from the tool, which has then acted.
func blamesSession(complaint []byte) bool {
	var reply struct{ ID any }
	text := strings.NewReplacer("-", " ", "_", " ").Replace(strings.ToLower(string(complaint)))
	if err := json.Unmarshal(complaint, &reply); reply.ID != nil || err != nil && strings.HasPrefix(text, "{") {
		return strings.Contains(text, "valid session id") || strings.Contains(text, "mcp session id") ||
			strings.Contains(text, "missing session id") || strings.Contains(text, "server not initialized")
	}
	return strings.Contains(text, "session") || strings.Contains(text, "not initialized")
}

type body struct {
	io.Reader
	source io.Closer
	end    func()
}

func (b body) Close() error {
	defer b.end()
	return b.source.Close()
}
