// Package web gives an agent the web: [Fetch] reads a page, and [Search] finds pages.
//
//	agent.Tools = append(agent.Tools, web.Fetch())
//
// What they return was written by strangers, and may be meant to mislead the model.
package web

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/pawl-runtime/pawl/internal/textfile"
	"github.com/pawl-runtime/pawl/tool"
)

const (
	timeout      = 30 * time.Second // for all of one call
	maxRedirects = 10
	maxHeaders   = 256 << 10
	pageSize     = 30_000 // bytes of text in one result
	maxComplaint = 1000   // bytes that are quoted from the page of an error
	userAgent    = "Mozilla/5.0 (compatible; pawl)"
)

// Fetch returns the tool "fetch", which gives a page as Markdown, other text as
// it is, and an image or a PDF as a file.
//
// It refuses addresses that are not public, except those that allowPrivate covers. An entry is a
// name, *.name or an address, each with an optional :port, or a range such as 10.0.0.0/8.
//
// A URL can carry data out, so a host needs approval or an allow rule unless the turn's sandbox
// has it in its network. A redirect to another host is left for the model to follow with
// another call, which the policy judges afresh.
func Fetch(allowPrivate ...string) tool.Tool {
	return newFetcher(guard{private: allowPrivate, proxy: http.ProxyFromEnvironment, resolve: net.DefaultResolver.LookupNetIP}, timeout)
}

type fetcher struct {
	tool.Tool
	guard   guard
	timeout time.Duration
}

func newFetcher(g guard, timeout time.Duration) *fetcher {
	f := &fetcher{guard: g, timeout: timeout}
	f.Tool = tool.New("fetch", "Read a web page as Markdown, or text, JSON, an image or a PDF at a URL.", f.run, tool.ReadOnly, tool.NeedsApproval)
	return f
}

type fetchInput struct {
	URL    string `json:"url"`
	Offset int    `json:"offset,omitempty" jsonschema:"where to go on in a long text"`
}

func (f *fetcher) Inspect(ctx context.Context, args json.RawMessage) tool.Intent {
	var in fetchInput
	_ = json.Unmarshal(args, &in) // Run refuses what this cannot read
	u, err := parseURL(in.URL)
	if err != nil {
		return tool.Intent{Subject: in.URL, Harmless: true}
	}
	return tool.Intent{
		Subject: u.String(), Hosts: []string{hostOf(u)},
		// It connects to this host alone, and the policy holds that to the sandbox's network.
		Sandboxed: tool.CallOf(ctx).Sandbox.On(),
		// Nobody is asked about a call that is sure to be refused.
		Harmless: f.guard.checkName(u) != nil,
	}
}

func (f *fetcher) run(ctx context.Context, in fetchInput) (tool.Result, error) {
	u, err := parseURL(in.URL)
	if err != nil {
		return tool.Result{}, err
	}
	if in.Offset < 0 {
		return tool.Result{}, errors.New("offset cannot be negative")
	}
	ctx, cancel := context.WithTimeoutCause(ctx, f.timeout, fmt.Errorf("it took more than %v", f.timeout))
	defer cancel()
	g := f.guard
	g.denied = tool.CallOf(ctx).Sandbox.DeniedHosts
	result, err := follow(ctx, g, u)
	if err = cmp.Or(context.Cause(ctx), err); err != nil {
		return tool.Result{}, fmt.Errorf("cannot fetch %s: %w", u, err)
	}
	result.Text, err = page(result.Text, in.Offset)
	return result, err
}

// follow reads what is at u, through the redirects that stay on its host.
func follow(ctx context.Context, g guard, u *url.URL) (tool.Result, error) {
	for range maxRedirects + 1 {
		resp, err := g.get(ctx, u)
		if err != nil {
			return tool.Result{}, err
		}
		to, err := resp.Location()
		if resp.StatusCode/100 != 3 || err != nil {
			return answer(ctx, resp)
		}
		resp.Body.Close()
		if to, err = parseURL(to.String()); err == nil {
			err = g.checkName(to)
		}
		if err != nil {
			return tool.Result{}, fmt.Errorf("it redirects, and %w", err)
		}
		if !staysOnHost(u, to) {
			return tool.Result{Text: fmt.Sprintf("This redirects to another host. To follow it, fetch %s", to)}, nil
		}
		u = to
	}
	return tool.Result{}, fmt.Errorf("it redirects more than %d times", maxRedirects)
}

// staysOnHost lets a site move from http to https, and change nothing else about its address.
func staysOnHost(from, to *url.URL) bool {
	secured := from.Host == to.Host && from.Port() == "" && to.Scheme == "https"
	return secured || from.Scheme == to.Scheme && hostOf(from) == hostOf(to)
}

func answer(ctx context.Context, resp *http.Response) (tool.Result, error) {
	defer resp.Body.Close()
	result, err := content(ctx, resp)
	if resp.StatusCode/100 != 2 {
		said := fmt.Sprintf("HTTP %d %s\n\n%s", resp.StatusCode, http.StatusText(resp.StatusCode), textfile.Clip(result.Text, maxComplaint))
		return tool.Result{}, errors.New(strings.TrimSpace(said))
	}
	return result, err
}

// page returns the part of text that starts at offset. It ends with a line, if one ends in its last tenth.
func page(text string, offset int) (string, error) {
	if offset >= len(text) && offset > 0 {
		return "", fmt.Errorf("offset %d is past the end: the text has %d bytes", offset, len(text))
	}
	start := len(textfile.Clip(text, offset))
	part := textfile.Clip(text[start:], pageSize)
	if start+len(part) == len(text) {
		return part, nil
	}
	if end := strings.LastIndexByte(part, '\n'); end > pageSize-pageSize/10 {
		part = part[:end+1]
	}
	next := start + len(part)
	return fmt.Sprintf("%s\n[Bytes %d to %d of %d. For more, fetch again with offset %d.]", part, start, next, len(text), next), nil
}
