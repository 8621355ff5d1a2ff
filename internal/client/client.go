// Package client is the other end of package api: a server's sessions, as a front end uses local ones.
//
// It rides out a server's restart. What is safe to repeat is sent again, and a stream goes on from its cursor.
package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/pawl-runtime/pawl/internal/rawjson"
	"github.com/pawl-runtime/pawl/internal/resource"
)

// Options say which server to call, and as whom.
type Options struct {
	URL string
	// Token is the bearer token. Without one, that in TokenFile goes to a server on this machine, and to no other.
	Token, TokenFile string
	// Project, if set, is where sessions are made and listed.
	Project string
	// Patience is how long a server that has answered may stay away, by default a minute. One that never has gets a twentieth of it.
	Patience time.Duration
}

// A Client is safe for concurrent use.
type Client struct {
	options  Options
	loopback bool
	http     *http.Client
	// noToken says why none is sent, or is empty. ownToken says that it is the home's.
	noToken  string
	ownToken bool

	met, away atomic.Bool
	onAway    atomic.Pointer[func(bool)]
	open      context.Context // ends with Interrupt
	interrupt context.CancelFunc
}

// New checks the address. It calls nobody.
func New(o Options) (*Client, error) {
	u, err := url.Parse(strings.TrimSpace(o.URL))
	switch {
	case err == nil && u.User != nil:
		return nil, errors.New("a server's address holds no name or password: put the token in PAWL_TOKEN")
	case err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" || u.RawQuery != "" || u.Fragment != "":
		return nil, fmt.Errorf("%q is not a server's address, such as http://127.0.0.1:7295 or https://pawl.example.com", o.URL)
	}
	o.URL = strings.TrimRight(u.String(), "/")
	o.Token = strings.TrimSpace(o.Token)
	o.Patience = cmp.Or(o.Patience, time.Minute)
	c := &Client{options: o, loopback: isLoopback(u.Hostname())}
	c.open, c.interrupt = context.WithCancel(context.Background())

	dialer := &net.Dialer{Timeout: 5 * time.Second}
	transport := &http.Transport{DialContext: dialer.DialContext, TLSHandshakeTimeout: 10 * time.Second, IdleConnTimeout: 30 * time.Second, ForceAttemptHTTP2: true}
	if c.loopback {
		dialer.Control = stayOnLoopback
	} else {
		transport.Proxy = http.ProxyFromEnvironment
	}
	c.http = &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	return c, c.findToken()
}

func isLoopback(host string) bool {
	addr, err := netip.ParseAddr(host)
	return err == nil && addr.IsLoopback() || strings.EqualFold(host, "localhost")
}

// stayOnLoopback holds a resolver to what localhost means.
func stayOnLoopback(_, address string, _ syscall.RawConn) error {
	if host, _, _ := net.SplitHostPort(address); !isLoopback(host) {
		return fmt.Errorf("localhost leads to %s, which is not this machine", host)
	}
	return nil
}

func (c *Client) findToken() error {
	switch o := &c.options; {
	case o.Token != "":
	case !c.loopback:
		c.noToken = "this home's own token goes to no other machine"
	default:
		text, err := os.ReadFile(o.TokenFile)
		o.Token, c.ownToken = strings.Trim(string(text), "\ufeff \t\r\n"), true
		if o.Token == "" {
			c.noToken = fmt.Sprintf("this home has none (%v)", cmp.Or(err, errors.New(o.TokenFile+" is empty")))
		}
	}
	if strings.ContainsFunc(c.options.Token, func(r rune) bool { return r < ' ' || r == 0x7f }) {
		return errors.New("the token has a line break or a control character in it: check PAWL_TOKEN")
	}
	return nil
}

// URL returns the server's address.
func (c *Client) URL() string { return c.options.URL }

// Project returns the one that was asked for, or "".
func (c *Client) Project() string { return c.options.Project }

// OnAway has f told, from any goroutine, when the server stops answering and when it answers again. It replaces the one before.
func (c *Client) OnAway(f func(away bool)) { c.onAway.Store(&f) }

// Interrupt ends the calls under way, and all later ones. The server's turns go on.
func (c *Client) Interrupt() { c.interrupt() }

// Close is Interrupt, and lets go of the connections.
func (c *Client) Close() error {
	c.interrupt()
	c.http.CloseIdleConnections()
	return nil
}

// Call sends a request whose body, unless nil, is JSON, and decodes the answer. An answer with no
// content is the zero value. A refusal is a [*resource.Problem], which unwraps to the library's error.
func Call[T any](ctx context.Context, c *Client, method, path string, body any) (T, error) {
	return call[T](ctx, c, request{method: method, path: path}, body)
}

// Do is [Call] for an answer that is of no interest.
func (c *Client) Do(ctx context.Context, method, path string, body any) error {
	_, err := Call[json.RawMessage](ctx, c, method, path, body)
	return err
}

func call[T any](ctx context.Context, c *Client, r request, body any) (answer T, _ error) {
	if body != nil {
		encoded, err := rawjson.Marshal(body)
		if err != nil {
			return answer, err
		}
		r.body = encoded
	}
	err := c.send(ctx, r, func(response *http.Response) error {
		text, err := io.ReadAll(response.Body)
		if err != nil {
			return brokenError{err}
		}
		if response.StatusCode == http.StatusNoContent {
			return nil
		}
		if err := json.Unmarshal(text, &answer); err != nil {
			return fmt.Errorf("the answer of %s cannot be read (%w): see that it is a Pawl server, of a version near this one", c.URL(), err)
		}
		return nil
	})
	return answer, err
}

// Items yields all of a list, a page at a time. The path may have a query.
func Items[T any](ctx context.Context, c *Client, path string) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for cursor := ""; ; {
			page, err := Call[resource.Page[T]](ctx, c, http.MethodGet, Query(path, "cursor", cursor), nil)
			if err != nil {
				yield(*new(T), err)
				return
			}
			for _, item := range page.Items {
				if !yield(item, nil) {
					return
				}
			}
			if cursor = page.Next; cursor == "" {
				return
			}
		}
	}
}

// List collects [Items].
func List[T any](ctx context.Context, c *Client, path string) (all []T, _ error) {
	for item, err := range Items[T](ctx, c, path) {
		if err != nil {
			return nil, err
		}
		all = append(all, item)
	}
	return all, nil
}

// Path joins a route's start and further parts, each of which stays one part whatever it holds.
func Path(start string, parts ...string) string {
	for _, part := range parts {
		if part = url.PathEscape(part); strings.Trim(part, ".") == "" {
			part = cmp.Or(strings.ReplaceAll(part, ".", "%2E"), "%20") // which names nothing
		}
		start += "/" + part
	}
	return start
}

// Query adds pairs of a name and a value to a path, but for those whose value is empty.
func Query(path string, pairs ...string) string {
	for i := 0; i+1 < len(pairs); i += 2 {
		if pairs[i+1] == "" {
			continue
		}
		separator := "?"
		if strings.Contains(path, "?") {
			separator = "&"
		}
		path += separator + pairs[i] + "=" + url.QueryEscape(pairs[i+1])
	}
	return path
}
