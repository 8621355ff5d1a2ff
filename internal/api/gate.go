package api

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"mime"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/resource"
)

const cookieName = "pawl_login"

// ServeHTTP checks what is the same for every route, and then hands the request to its own.
func (a *API) ServeHTTP(rw http.ResponseWriter, r *http.Request) {
	began, w := time.Now(), &recorder{ResponseWriter: rw}
	mux, pattern := a.find(r)
	var c access.Caller
	defer func() {
		if failure := recover(); failure == http.ErrAbortHandler { //nolint:errorlint // it is panicked with as it is
			panic(failure)
		} else if failure != nil {
			a.hub.Log.Error("a route panicked", "route", pattern, "stack", string(debug.Stack()))
			a.refuse(w, r, fmt.Errorf("%v", failure))
		}
		a.note(r, cmp.Or(pattern, "other"), c, w.status, time.Since(began))
	}()

	h := w.Header()
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Cache-Control", "no-store")
	h.Set("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'; sandbox")
	foreign, err := a.checkSite(w, r)
	if err == nil && foreign && r.Method == http.MethodOptions {
		preflight(w)
		return
	}
	if err == nil {
		if c, err = a.identify(r, foreign); err == nil {
			err = keepFrame(r, pattern, &c)
		}
		// A wrong token counts against its address. Health checks count against nobody.
		if pattern == "GET /healthz" {
			err = nil
		} else {
			err = cmp.Or(a.rates.take(cmp.Or(c.Key, c.User, "at "+a.addressOf(r))), err)
		}
	}
	if r.ContentLength != 0 { // also one that is only read to be thrown away
		patience := bodyTimeout
		if c.User == "" {
			patience = strangerTimeout
		}
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(patience))
	}
	if err == nil && pattern == "" {
		err = a.noRoute(w, r)
	}
	if err == nil && (c.User != "" || a.bodies[pattern].limit == smallBody) { // or else the guard refuses it unread
		err = checkBody(w, r, c, cmp.Or(a.bodies[pattern], body{"application/json", maxBody}))
	}
	if err != nil {
		a.refuse(w, r, err)
		return
	}
	mux.ServeHTTP(w, r.WithContext(access.With(r.Context(), c)))
}

// find returns no pattern for a request that nothing answers. The page that says so is only for browsers.
func (a *API) find(r *http.Request) (_ *http.ServeMux, pattern string) {
	if _, pattern = a.mux.Handler(r); pattern != "" || strings.HasPrefix(r.URL.Path, "/v1/") {
		return a.mux, pattern
	}
	if _, pattern = a.pages.Handler(r); pattern == "GET /" && !strings.Contains(r.Header.Get("Accept"), "text/html") {
		pattern = ""
	}
	return a.pages, pattern
}

func (a *API) note(r *http.Request, pattern string, c access.Caller, status int, took time.Duration) {
	level := slog.LevelInfo
	if pattern == "GET /healthz" || pattern == "GET /metrics" || strings.HasPrefix(pattern, "GET /static/") {
		level = slog.LevelDebug
	}
	a.hub.Log.Log(context.Background(), level, "request", "route", pattern, "path", loggedPath(r), "status", status,
		"ms", took.Milliseconds(), "user", c.User, "key", c.Key, "from", a.addressOf(r))
	if a.options.Observe != nil {
		a.options.Observe(pattern, status, took)
	}
}

// checkSite keeps out the pages of other sites, also those that have made their own name
// lead here. It reports whether the request is from one of the sites that are let in.
func (a *API) checkSite(w http.ResponseWriter, r *http.Request) (foreign bool, _ error) {
	public, _ := url.Parse(a.options.URL)
	host := strings.ToLower(strings.TrimSuffix((&url.URL{Host: r.Host}).Hostname(), "."))
	_, notAddress := netip.ParseAddr(host)
	known := notAddress == nil || host == "localhost" || host == public.Hostname() || slices.Contains(a.options.Hosts, host)
	if spared := a.options.AnyHost && (r.Header.Get("Authorization") != "" || r.URL.Path == "/healthz"); !known && !spared {
		return false, resource.Forbiddenf("the server is not known as %q: start it with --allow-host or --url", host)
	}
	origin := strings.ToLower(r.Header.Get("Origin"))
	switch _, from, _ := strings.Cut(origin, "://"); {
	case origin == "", from == strings.ToLower(r.Host), public.Host != "" && origin == public.Scheme+"://"+public.Host:
		return false, nil
	case slices.Contains(a.options.Origins, origin), origin == "null" && mayBeFrame(r):
		w.Header().Set("Access-Control-Allow-Origin", origin)
		w.Header().Set("Vary", "Origin")
		return true, nil
	}
	return false, resource.Forbiddenf("pages of %s may not call this server: start it with --allow-origin", origin)
}

func preflight(w http.ResponseWriter) {
	w.Header().Set("Access-Control-Allow-Methods", "GET, POST, PUT, PATCH, DELETE")
	w.Header().Set("Access-Control-Allow-Headers", "Authorization, Content-Type, Idempotency-Key, Last-Event-ID")
	w.Header().Set("Access-Control-Max-Age", "600")
	w.WriteHeader(http.StatusNoContent)
}

// identify returns nobody for a request with no credentials. One with a token stands or falls by that alone.
func (a *API) identify(r *http.Request, foreign bool) (access.Caller, error) {
	if header, sent := r.Header["Authorization"]; sent {
		scheme, token, _ := strings.Cut(header[0], " ")
		if !strings.EqualFold(scheme, "Bearer") {
			token = ""
		}
		return a.hub.Access.Bearer(r.Context(), strings.TrimSpace(token))
	}
	// Another port of this machine is the same site to a cookie, and its pages' reads have no Origin.
	site := r.Header.Get("Sec-Fetch-Site")
	cookie, err := r.Cookie(cookieName)
	if err != nil || foreign || site == "same-site" || site == "cross-site" {
		return access.Caller{}, nil //nolint:nilerr // no cookie is no error
	}
	c, err := a.hub.Access.Cookie(r.Context(), cookie.Value)
	if err != nil && resource.ProblemOf(err).Status == http.StatusUnauthorized {
		return access.Caller{}, nil // who may be about to sign in again
	}
	return c, err
}

func (a *API) addressOf(r *http.Request) string {
	host, _, _ := net.SplitHostPort(r.RemoteAddr)
	if hops := r.Header.Values("X-Forwarded-For"); a.options.BehindProxy && len(hops) > 0 {
		last := hops[len(hops)-1]
		host = strings.TrimSpace(last[strings.LastIndexByte(last, ',')+1:])
	}
	// One machine often has a whole /64.
	if addr, err := netip.ParseAddr(host); err == nil && addr.Unmap().Is6() && !addr.IsLoopback() {
		prefix, _ := addr.Prefix(64)
		return prefix.String()
	}
	return host
}

// checkBody lets through only media types that a page of another site cannot send without asking first.
func checkBody(w http.ResponseWriter, r *http.Request, c access.Caller, want body) error {
	if r.ContentLength > want.limit {
		w.Header().Set("Connection", "close")
		return resource.Problemf(http.StatusRequestEntityTooLarge, "too_large", "the body is over the limit of %d KiB", want.limit>>10)
	}
	r.Body = http.MaxBytesReader(w, r.Body, want.limit)
	mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	needed := r.ContentLength != 0 || r.Method == http.MethodPost && c.SignedIn && mediaType != ""
	if asBytes := want.mediaType == jsonLines && mediaType == bytesType; needed && mediaType != want.mediaType && !asBytes {
		return resource.Problemf(http.StatusUnsupportedMediaType, "media_type", "send Content-Type: %s", want.mediaType)
	}
	r.Header.Set("Content-Type", want.mediaType)
	return nil
}

func (a *API) noRoute(w http.ResponseWriter, r *http.Request) error {
	var allowed []string
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete} {
		if _, pattern := a.mux.Handler(&http.Request{Method: method, URL: r.URL, Host: r.Host}); pattern != "" {
			allowed = append(allowed, method)
		}
	}
	if allowed == nil {
		return resource.Problemf(http.StatusNotFound, "no_route", "there is no such route: /openapi.json lists them")
	}
	w.Header().Set("Allow", strings.Join(allowed, ", "))
	return resource.Problemf(http.StatusMethodNotAllowed, "no_route", "the route takes %s", strings.Join(allowed, ", "))
}

// A recorder remembers the status.
type recorder struct {
	http.ResponseWriter
	status int
}

func (w *recorder) WriteHeader(status int) {
	if w.status == 0 {
		w.status = status
		w.ResponseWriter.WriteHeader(status)
	}
}

func (w *recorder) Write(b []byte) (int, error) {
	w.status = cmp.Or(w.status, http.StatusOK)
	return w.ResponseWriter.Write(b)
}

func (w *recorder) Unwrap() http.ResponseWriter { return w.ResponseWriter }
