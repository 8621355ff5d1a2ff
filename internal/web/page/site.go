// Package page is the frame of the web app: how a page is asked for, what it may read, and what surrounds it.
package page

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strings"

	g "maragu.dev/gomponents"

	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/hub"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/web/static"
	"github.com/pawl-runtime/pawl/internal/web/ui"
)

// A Site is all the pages of a server.
type Site struct {
	Hub   *hub.Hub
	Mux   *http.ServeMux
	Files static.Files
	// Tabs are asked, in order, for those of a session.
	Tabs []func(*Request, resource.Session) []ui.Link

	api http.Handler
}

// NewSite returns one that has only the frame.
func NewSite(h *hub.Hub, api http.Handler) *Site {
	s := &Site{Hub: h, Mux: http.NewServeMux(), api: api}
	s.Mux.Handle(static.Pattern, &s.Files)
	s.Part("/sidebar", sidebarParts)
	s.Socket("/changes", changes)
	s.Page("/", func(r *Request) (Page, error) { return Page{}, r.notFound() })
	return s
}

// A Request is one for a page or a part of one.
type Request struct {
	*http.Request
	Site   *Site
	Caller access.Caller
}

func (s *Site) request(r *http.Request) *Request { return &Request{r, s, access.From(r.Context())} }

func (r *Request) notFound() error {
	return resource.Problemf(http.StatusNotFound, "not_found", "there is nothing at %s", r.URL.Path)
}

// Query returns a parameter, or "".
func (r *Request) Query(name string) string { return r.URL.Query().Get(name) }

// Page adds a page at a path, as in [http.ServeMux]. A stranger is asked to sign in first.
func (s *Site) Page(path string, render func(*Request) (Page, error)) {
	s.OpenPage(path, func(r *Request) (Page, error) {
		if r.Caller.User == "" {
			return Page{Redirect: "/signin?next=" + url.QueryEscape(r.URL.RequestURI())}, nil
		}
		return render(r)
	})
}

// OpenPage adds one that strangers get too.
func (s *Site) OpenPage(path string, render func(*Request) (Page, error)) {
	s.Mux.HandleFunc("GET "+path, func(w http.ResponseWriter, hr *http.Request) {
		r, status := s.request(hr), http.StatusOK
		change, _ := s.Hub.DB.LastChange(r.Context()) // first, so that nothing falls between the page and its socket
		p, err := render(r)
		if err != nil {
			problem := s.problem(r, err)
			p, status = failure(problem), problem.Status
		}
		if p.Redirect != "" {
			http.Redirect(w, hr, p.Redirect, http.StatusSeeOther)
			return
		}
		nonce := access.Secret()
		w.Header().Set("Content-Security-Policy", policy(nonce))
		w.Header().Set("Referrer-Policy", "same-origin")
		w.Header().Set("Cross-Origin-Opener-Policy", "same-origin")
		write(w, hr, status, p.document(r, nonce, change))
	})
}

// policy lets a page run only the scripts that it names itself. Nothing else that this origin serves, such as
// a file that an agent wrote, can run in it. Markup reaches a live page in one place: see dom.js.
func policy(nonce string) string {
	return "default-src 'none'; script-src 'nonce-" + nonce + "'; style-src 'self'; img-src 'self'; connect-src 'self'; frame-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types server"
}

// Part adds a piece of HTML that pages fetch. It keeps the gate's policy, so opened by itself it is inert.
func (s *Site) Part(path string, render func(*Request) (g.Node, error)) {
	s.Mux.HandleFunc("GET "+path, func(w http.ResponseWriter, hr *http.Request) {
		r := s.request(hr)
		part := g.Node(nil)
		err := error(resource.Problemf(http.StatusUnauthorized, "stranger", "sign in again"))
		if r.Caller.User != "" {
			part, err = render(r)
		}
		if err != nil {
			problem := s.problem(r, err)
			http.Error(w, problem.Detail, problem.Status)
			return
		}
		write(w, hr, http.StatusOK, g.Group{part})
	})
}

func (s *Site) problem(r *Request, err error) *resource.Problem {
	problem := resource.ProblemOf(err)
	if problem.Status == http.StatusInternalServerError && r.Context().Err() == nil {
		s.Hub.Log.Error("a page failed", "route", r.Pattern, "error", err)
	}
	return problem
}

func write(w http.ResponseWriter, r *http.Request, status int, n g.Node) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	out := io.Writer(w)
	w.Header().Set("Vary", "Accept-Encoding")
	if strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
		w.Header().Set("Content-Encoding", "gzip")
		zipped, _ := gzip.NewWriterLevel(w, gzip.BestSpeed)
		defer zipped.Close()
		out = zipped
	}
	w.WriteHeader(status)
	_, _ = io.WriteString(out, ui.HTML(n)) // which fails only if the browser has gone
}

// Get reads a path of the public API as the caller, so a page can show nothing that the API would refuse.
// Build the path with [ui.Path].
func Get[T any](r *Request, path string) (v T, err error) {
	err = r.get(path, &v)
	return v, err
}

// List is [Get] for all the pages of a list.
func List[T any](r *Request, path string) (all []T, _ error) {
	for next := path; ; {
		page, err := Get[struct {
			Items []T
			Next  string
		}](r, next)
		all = append(all, page.Items...)
		if err != nil || page.Next == "" {
			return all, err
		}
		next = ui.WithQuery(path, "cursor", page.Next, "limit", "500")
	}
}

func (r *Request) get(path string, into any) error {
	data, err := r.fetch(path, http.Header{})
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}

// Download returns the start of a file that the API has for the caller.
func (r *Request) Download(path string, most int) ([]byte, error) {
	return r.fetch(path, http.Header{"Range": {"bytes=0-" + ui.Itoa(most-1)}})
}

func (r *Request) fetch(path string, header http.Header) ([]byte, error) {
	inner, err := http.NewRequestWithContext(r.Context(), http.MethodGet, path, http.NoBody)
	if err != nil {
		return nil, err
	}
	inner.Header = header
	got := &answer{header: http.Header{}, status: http.StatusOK}
	r.Site.api.ServeHTTP(got, inner)
	if got.status == http.StatusOK || got.status == http.StatusPartialContent {
		return got.Bytes(), nil
	}
	problem := &resource.Problem{}
	if json.Unmarshal(got.Bytes(), problem) != nil {
		return nil, r.notFound()
	}
	return nil, problem
}

type answer struct {
	bytes.Buffer
	header http.Header
	status int
}

func (a *answer) Header() http.Header    { return a.header }
func (a *answer) WriteHeader(status int) { a.status = status }
