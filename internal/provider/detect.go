package provider

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pawl-runtime/pawl/internal/wire"
	"github.com/pawl-runtime/pawl/model"
)

const detectTimeout = 10 * time.Second

// A Protocol is a format that a server speaks, and the base URL that an entry needs for it.
type Protocol struct{ API, BaseURL string }

// Detect returns the formats that the server at an address speaks, the likeliest first: at least one.
// The address may have its version or lack it, or be that of a route. The key may be empty.
//
// It spends no tokens. It reads the lists of models, and sends each route an empty request,
// which shows that the route exists if it is turned down otherwise than at a route that does not.
func Detect(ctx context.Context, address, key string) ([]Protocol, error) {
	if _, err := At("", address, key); err != nil {
		return nil, err
	}
	candidates := candidatesAt(address)
	for _, b := range builtins() {
		if p := (Protocol{b.api, b.url}); !b.local && slices.Contains(candidates, p) {
			return []Protocol{p}, nil
		}
	}
	findings := make([]finding, len(candidates))
	var probes sync.WaitGroup
	for i, p := range candidates {
		probes.Go(func() { findings[i] = probe(ctx, p, key) })
	}
	probes.Wait()

	slices.SortStableFunc(findings, func(a, b finding) int { return b.score - a.score })
	var found []Protocol
	var refusal, failure error
	for _, f := range findings {
		if f.score > 0 && !slices.ContainsFunc(found, func(p Protocol) bool { return p.API == f.API }) {
			found = append(found, f.Protocol)
		}
		if failure = cmp.Or(failure, f.err); Denied(f.err) {
			refusal = cmp.Or(refusal, f.err)
		}
	}
	switch {
	case found != nil:
		return found, nil
	case refusal != nil:
		return nil, fmt.Errorf("the server shows nothing without a key that it takes: %w", refusal)
	case failure != nil && CauseOf(failure) != NotFound:
		return nil, failure
	}
	return nil, &model.Error{Fault: model.Invalid, Message: "the server speaks none of chat, responses, anthropic and gemini at this address"}
}

func candidatesAt(address string) (candidates []Protocol) {
	u, _ := url.Parse(address)
	root := strings.TrimRight(u.Path, "/")
	for _, ending := range []string{"/chat/completions", "/responses", "/messages", "/models", "/v1beta", "/v1"} {
		root = strings.TrimSuffix(root, ending)
	}
	add := func(api, path string) {
		u.Path, u.RawPath = path, ""
		candidates = append(candidates, Protocol{api, u.String()})
	}
	for _, api := range []string{"chat", "responses"} {
		add(api, root+"/v1")
		add(api, root) // some have another version, or none
	}
	add("anthropic", root)
	add("gemini", root)
	return candidates
}

type finding struct {
	Protocol
	score int   // the weight of the evidence
	err   error // of the list of models
}

func probe(ctx context.Context, p Protocol, key string) finding {
	f := finding{Protocol: p}
	t := target{api: p.API}
	t.format, _ = formatOf(p.API)
	var list page
	var atRoute, atNothing int
	var requests sync.WaitGroup
	requests.Go(func() {
		f.err = t.get(ctx, model.Config{BaseURL: p.BaseURL, Key: key}, t.format.listRoute, detectTimeout, &list)
	})
	if t.format.route != "" {
		requests.Go(func() { atRoute = t.format.knock(ctx, p.BaseURL, t.format.route, key) })
		requests.Go(func() { atNothing = t.format.knock(ctx, p.BaseURL, t.format.route+"-none", key) })
	}
	requests.Wait()

	absent := atRoute/100 == 3 || slices.Contains([]int{0, http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusNotImplemented}, atRoute)
	if !absent && atNothing != 0 && atRoute != atNothing {
		f.score = 2
	}
	claude := len(list.Data) > 0 && list.Data[0].Type == "model"
	switch models := list.gemini(); {
	case f.err != nil:
	case p.API == "gemini" && len(models) > 0 && strings.HasPrefix(models[0].Name, "models/"),
		p.API == "anthropic" && claude && !absent:
		f.score += 2
	case p.API == "chat" && list.Data != nil && !claude && !absent:
		f.score++
	}
	return f
}

// knock posts an empty request, and returns the status of the answer, or zero.
func (f format) knock(ctx context.Context, baseURL, route, key string) int {
	ctx, cancel := context.WithTimeout(ctx, detectTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, baseURL, strings.NewReader("{}"))
	if err != nil {
		return 0
	}
	req.URL.Path, req.URL.RawPath, req.Close = req.URL.Path+route, "", true
	req.Header.Set("Content-Type", "application/json")
	if f.version != "" {
		req.Header.Set("Anthropic-Version", f.version)
	}
	if key != "" && f.keyHeader != "" {
		req.Header.Set(f.keyHeader, key)
	} else if key != "" {
		req.Header.Set("Authorization", "Bearer "+key)
	}
	transport := wire.NewTransport(http.ProxyFromEnvironment) // not a client, which would follow a redirect
	defer transport.CloseIdleConnections()
	resp, err := transport.RoundTrip(req)
	if err != nil {
		return 0
	}
	resp.Body.Close()
	return resp.StatusCode
}
