package web

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/pawl-runtime/pawl/internal/redact"
	"github.com/pawl-runtime/pawl/internal/textfile"
	"github.com/pawl-runtime/pawl/tool"
)

const (
	defaultHits, maxHits = 8, 20
	maxQuery             = 400 // characters; Brave's limit
	maxField             = 600 // bytes of a title or an excerpt
)

// An Engine is a search service.
type Engine struct {
	// Name is "searxng", "brave" or "tavily".
	Name string
	// URL is the address of the service, without a route. SearXNG needs one; the others have a default.
	URL string
	// Key is needed by Brave and Tavily. SearXNG is sent one as a bearer token, for a gateway in front of it.
	Key string
}

// Search returns the tool "search", or an error if e lacks something.
//
// Queries go to the engine alone, which the user chose, so a call needs no approval unless a rule says so.
func Search(e Engine) (tool.Tool, error) {
	s := &searcher{Engine: e}
	switch e.Name {
	case "searxng":
		s.request = s.searxng
	case "brave":
		s.request, s.URL = s.brave, cmp.Or(e.URL, "https://api.search.brave.com")
	case "tavily":
		s.request, s.URL = s.tavily, cmp.Or(e.URL, "https://api.tavily.com")
	default:
		return nil, fmt.Errorf("unknown search engine %q: use searxng, brave or tavily", e.Name)
	}
	var err error
	if s.base, err = url.Parse(s.URL); err != nil || s.base.Host == "" || s.base.Scheme != "http" && s.base.Scheme != "https" {
		return nil, fmt.Errorf("%s needs a URL that starts with http:// or https://", e.Name)
	}
	if e.Key == "" && e.Name != "searxng" {
		return nil, fmt.Errorf("%s needs a key", e.Name)
	}
	s.Tool = tool.New("search", "Search the web. Returns titles, URLs and excerpts.", s.run, tool.ReadOnly)
	return s, nil
}

type searcher struct {
	tool.Tool
	Engine
	base    *url.URL
	request func(context.Context, searchInput) (*http.Request, error)
}

type searchInput struct {
	Query string `json:"query"`
	Count int    `json:"count,omitempty" jsonschema:"at most 20"`
}

func (s *searcher) Inspect(_ context.Context, args json.RawMessage) tool.Intent {
	var in searchInput
	_ = json.Unmarshal(args, &in) // Run refuses what this cannot read
	return tool.Intent{Subject: in.Query, Hosts: []string{hostOf(s.base)}, Harmless: true}
}

func (s *searcher) route(path string, query url.Values) string {
	u := s.base.JoinPath(path)
	u.RawQuery = strings.Trim(u.RawQuery+"&"+query.Encode(), "&")
	return u.String()
}

func (s *searcher) searxng(ctx context.Context, in searchInput) (*http.Request, error) {
	return http.NewRequestWithContext(ctx, http.MethodGet, s.route("search", url.Values{"q": {in.Query}, "format": {"json"}}), nil)
}

func (s *searcher) brave(ctx context.Context, in searchInput) (*http.Request, error) {
	query := url.Values{"q": {in.Query}, "count": {strconv.Itoa(in.Count)}, "text_decorations": {"false"}}
	return http.NewRequestWithContext(ctx, http.MethodGet, s.route("res/v1/web/search", query), nil)
}

func (s *searcher) tavily(ctx context.Context, in searchInput) (*http.Request, error) {
	body, _ := json.Marshal(struct {
		Query string `json:"query"`
		Count int    `json:"max_results"`
	}{in.Query, in.Count})
	return http.NewRequestWithContext(ctx, http.MethodPost, s.route("search", nil), bytes.NewReader(body))
}

// A hit is a result in any engine's words.
type hit struct {
	Title       string `json:"title"`
	URL         string `json:"url"`
	Content     string `json:"content"`
	Description string `json:"description"` // Brave's
}

type findings struct {
	Results []hit `json:"results"`
	Web     struct {
		Results []hit `json:"results"`
	} `json:"web"` // Brave's
	Unresponsive []json.RawMessage `json:"unresponsive_engines"` // SearXNG's
}

func (s *searcher) run(ctx context.Context, in searchInput) (string, error) {
	if n := len([]rune(strings.TrimSpace(in.Query))); n == 0 || n > maxQuery {
		return "", fmt.Errorf("a query has 1 to %d characters", maxQuery)
	}
	if in.Count = cmp.Or(in.Count, defaultHits); in.Count < 0 || in.Count > maxHits {
		return "", fmt.Errorf("count is from 1 to %d", maxHits)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("no answer in %v", timeout))
	defer cancel()
	found, err := s.ask(ctx, in)
	if err != nil {
		return "", fmt.Errorf("%s at %s: %w", s.Name, s.base.Host, redact.URL(err))
	}
	hits := slices.Concat(found.Results, found.Web.Results)
	if len(hits) == 0 && len(found.Unresponsive) > 0 {
		return "", fmt.Errorf("%s found nothing, and these of its engines failed: %.300s", s.Name, found.Unresponsive)
	}
	var out strings.Builder
	for i, h := range hits[:min(len(hits), in.Count)] {
		fmt.Fprintf(&out, "%d. %s\n%s\n%s\n\n", i+1, line(html.UnescapeString(h.Title), maxField), line(h.URL, maxURL),
			line(html.UnescapeString(cmp.Or(h.Content, h.Description)), maxField))
	}
	return cmp.Or(strings.TrimSpace(out.String()), "Nothing was found."), nil
}

func (s *searcher) ask(ctx context.Context, in searchInput) (found findings, err error) {
	req, err := s.request(ctx, in)
	if err != nil {
		return found, err
	}
	req.Close = true
	req.Header = http.Header{"User-Agent": {userAgent}, "Accept": {"application/json"}, "Content-Type": {"application/json"}}
	if s.Name == "brave" {
		req.Header.Set("X-Subscription-Token", s.Key)
	} else if s.Key != "" {
		req.Header.Set("Authorization", "Bearer "+s.Key)
	}
	// A redirect would take the key and the query to an address that nobody chose.
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	resp, err := client.Do(req)
	if err != nil {
		return found, err
	}
	defer resp.Body.Close()
	body, err := readBody(resp)
	switch {
	case resp.StatusCode == http.StatusForbidden && s.Name == "searxng":
		return found, errors.New("HTTP 403; the instance must list json under search.formats in its settings.yml")
	case resp.StatusCode != http.StatusOK:
		said := words(string(body))
		if s.Key != "" {
			said = strings.ReplaceAll(said, s.Key, "[key]")
		}
		return found, fmt.Errorf("HTTP %d %s", resp.StatusCode, line(said, maxField))
	case err == nil && json.Unmarshal(body, &found) != nil:
		return found, errors.New("the answer is no list of results, so the URL may be wrong")
	}
	return found, err
}

// line returns text as one line of at most size bytes.
func line(text string, size int) string {
	return textfile.Clip(strings.Join(strings.Fields(text), " "), size)
}
