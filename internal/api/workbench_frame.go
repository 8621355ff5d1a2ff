package api

import (
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/resource"
)

// A workbench's frame has no cookie, and its scripts and images can send no header, so their paths hold a pass.
const (
	framePrefix = "/frames/"
	frameRoute  = "GET " + framePrefix + "{pass}/{version}/{name...}"
	// appStyles are what the styles of workbenches build on. They are public.
	appStyles = "/static/current/base.css"
)

// forFrames reports whether a workbench's token may use a route. That is less than a limited key may: a
// page acts as soon as it is opened, so it approves nothing, deletes no log, and leaves no schedule to act for its viewer.
func forFrames(pattern string) bool {
	switch pattern {
	case frameRoute, "GET /v1/me", "GET /v1/events", "GET /v1/requests", "GET /v1/requests/{id}",
		"GET /v1/sessions", "POST /v1/sessions", "GET /v1/sessions/{id}",
		"GET /v1/sessions/{id}/turns", "POST /v1/sessions/{id}/turns", "GET /v1/sessions/{id}/turns/{turn}",
		"POST /v1/sessions/{id}/steer", "POST /v1/sessions/{id}/cancel",
		"GET /v1/sessions/{id}/events", "GET /v1/sessions/{id}/log", "GET /v1/sessions/{id}/tasks",
		"GET /v1/sessions/{id}/artifacts", "GET /v1/sessions/{id}/file",
		"GET /v1/workbenches/{id}/state", "GET /v1/workbenches/{id}/state/{key}",
		"PUT /v1/workbenches/{id}/state/{key}", "DELETE /v1/workbenches/{id}/state/{key}", "POST /v1/workbenches/{id}/call":
		return true
	}
	return false
}

// mayBeFrame reports whether a request with an opaque origin is one that a workbench would make. Any site
// can have that origin, so this lets in only what is public, or stands or falls by a workbench's pass or token.
func mayBeFrame(r *http.Request) bool {
	return strings.HasPrefix(r.URL.Path, framePrefix) || r.URL.Path == appStyles ||
		strings.HasPrefix(r.URL.Path, "/v1/") && (r.Method == http.MethodOptions || strings.HasPrefix(r.Header.Get("Authorization"), "Bearer "+access.TicketPrefix))
}

// keepFrame holds a workbench's token to its routes, and to reading the session that it is a tab of.
func keepFrame(r *http.Request, pattern string, c *access.Caller) error {
	if r.Method != http.MethodGet {
		c.Shown = ""
	}
	if c.Workbench() != "" && pattern != "" && !forFrames(pattern) {
		return resource.Forbiddenf("a workbench's token cannot use %s", pattern)
	}
	return nil
}

// loggedPath leaves out a pass.
func loggedPath(r *http.Request) string {
	if rest, ok := strings.CutPrefix(r.URL.EscapedPath(), framePrefix); ok {
		_, rest, _ = strings.Cut(rest, "/")
		return framePrefix + "-/" + rest
	}
	return r.URL.EscapedPath()
}

func (a *API) serveFrame(w http.ResponseWriter, r *http.Request) {
	data, mediaType, err := a.frameFile(r)
	if err != nil {
		a.refuse(w, r, err)
		return
	}
	h := w.Header()
	h.Set("Content-Type", mediaType)
	h.Set("Content-Security-Policy", a.framePolicy(r))
	h.Set("Referrer-Policy", "no-referrer")
	h.Set("X-DNS-Prefetch-Control", "off")
	_, _ = w.Write(data) //nolint:gosec // the policy gives it an origin of its own
}

func (a *API) frameFile(r *http.Request) (data []byte, mediaType string, _ error) {
	// In a window of its own, nothing would keep a page from going to another site with what it knows.
	if r.Header.Get("Sec-Fetch-Dest") == "document" {
		return nil, "", resource.Forbiddenf("a workbench opens only in its frame: see /workbenches")
	}
	c, err := a.hub.Access.Pass(r.Context(), r.PathValue("pass"))
	if err != nil {
		return nil, "", err
	}
	history, err := a.hub.Benches.History(r.Context(), c.Workbench())
	if err != nil {
		return nil, "", err
	}
	id, _ := strconv.Atoi(r.PathValue("version"))
	if v := history.Version(id); v != nil {
		if data, mediaType, err := a.hub.Benches.Serve(c.Workbench(), *v, r.PathValue("name")); err == nil {
			return data, mediaType, nil
		}
	}
	return nil, "", resource.NotFound("file", r.PathValue("name"))
}

// framePolicy lets a page run what it likes, since all of it is its author's, and reach only its own files, the API and the app's styles.
func (a *API) framePolicy(r *http.Request) string {
	hosts := []string{r.Host}
	if public, err := url.Parse(a.options.URL); err == nil && public.Host != "" && public.Host != r.Host {
		hosts = append(hosts, public.Host)
	}
	var files, calls, styles string
	for _, host := range hosts {
		if strings.ContainsAny(host, "[_;, ") { // a policy cannot name it
			files += " 'self'"
		} else {
			files += " " + host + framePrefix + r.PathValue("pass") + "/"
			calls += " " + host + "/v1/"
			styles += " " + host + appStyles
		}
	}
	return fmt.Sprintf("sandbox allow-scripts allow-forms; default-src 'none'; script-src%[1]s 'unsafe-inline' 'unsafe-eval'; style-src%[1]s%[3]s 'unsafe-inline'; "+
		"img-src%[1]s data: blob:; media-src%[1]s data: blob:; font-src%[1]s data:; connect-src%[1]s%[2]s; "+
		"base-uri 'none'; form-action 'none'; frame-ancestors 'self'", files, calls, styles)
}
