package api

import (
	"errors"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/pawl-runtime/pawl/internal/digest"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/store"
)

func (a *API) problemOf(w http.ResponseWriter, r *http.Request, err error) *resource.Problem {
	p := resource.ProblemOf(err)
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		p = resource.Problemf(http.StatusRequestEntityTooLarge, "too_large", "the body is over the limit of %d KiB", tooLarge.Limit>>10)
	}
	switch p.Status {
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", strconv.Itoa(max(int(math.Ceil(p.RetryAfter.Seconds())), 1)))
	case http.StatusInternalServerError:
		a.hub.Report("request", store.Session{}, fmt.Errorf("%s %s: %w", r.Method, loggedPath(r), err))
	}
	return p
}

// refuse answers a request that does not reach its route.
func (a *API) refuse(w http.ResponseWriter, r *http.Request, err error) {
	answer := struct {
		*resource.Problem
		// Error is where clients of AG-UI look.
		Error string `json:"error,omitempty"`
	}{Problem: a.problemOf(w, r, err)}
	if r.URL.Path == "/agui" {
		answer.Error = answer.Detail
	}
	writeJSON(w, answer.Status, answer.ContentType(""), answer)
}

// reword makes a problem of what the framework found wrong with a request. It leaves out
// the values, which may be passwords or megabytes long.
func reword(_ huma.Context, _ string, v any) (any, error) {
	e, ok := v.(*huma.ErrorModel)
	if !ok {
		return v, nil
	}
	var faults []string
	for _, d := range e.Errors[:min(len(e.Errors), 5)] {
		if d != nil {
			faults = append(faults, digest.Clip(strings.TrimPrefix(d.Location+": "+d.Message, ": "), 300, "…"))
		}
	}
	if faults == nil {
		faults = []string{e.Detail}
	}
	return resource.Problemf(e.Status, "invalid", "%s", strings.Join(faults, "; ")), nil
}
