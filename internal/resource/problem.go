// Package resource holds the shapes that a server and its clients exchange. Their JSON
// is a promise to programs, and their tags make the OpenAPI document.
package resource

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/internal/checkpoint"
	"github.com/pawl-runtime/pawl/internal/config"
	"github.com/pawl-runtime/pawl/internal/crew"
	"github.com/pawl-runtime/pawl/internal/vault"
	"github.com/pawl-runtime/pawl/store"
)

// A Problem is an error as RFC 9457 has it.
type Problem struct {
	Title  string `json:"title"`
	Status int    `json:"status"`
	Detail string `json:"detail" doc:"The cause, and the way out."`
	Code   string `json:"code,omitempty" doc:"The kind of problem, for programs: not_found, busy, decided, no_turn and so on."`

	Busy  *Busy    `json:"busy,omitempty" doc:"The turn that is in the way."`
	Paths []string `json:"paths,omitempty" doc:"The files that a rewind would overwrite."`
	// RetryAfter goes in the header of that name.
	RetryAfter time.Duration `json:"-"`
}

// Busy is a [pawl.BusyError].
type Busy struct {
	Session string       `json:"session"`
	Turn    string       `json:"turn"`
	Status  event.Status `json:"status"`
}

func (p *Problem) Error() string { return p.Detail }

// GetStatus lets the HTTP framework send a problem as it is.
func (p *Problem) GetStatus() int { return p.Status }

// ContentType returns the media type of problems.
func (p *Problem) ContentType(string) string { return "application/problem+json" }

// Unwrap returns the error that the problem was made from, so that a client tests it as a local caller does.
func (p *Problem) Unwrap() error {
	switch {
	case p.Busy != nil:
		return (*pawl.BusyError)(p.Busy)
	case p.Paths != nil:
		return &pawl.ChangedError{Paths: p.Paths}
	}
	for _, k := range kinds() {
		if k.code == p.Code {
			return k.err
		}
	}
	return nil
}

type kind struct {
	err    error
	status int
	code   string
}

// kinds is in order: the first that an error is decides.
func kinds() []kind {
	return []kind{
		{app.ErrNoModel, http.StatusUnprocessableEntity, "no_model"},
		{pawl.ErrInvalid, http.StatusUnprocessableEntity, "invalid"},
		{crew.ErrRefused, http.StatusUnprocessableEntity, "invalid"},
		{vault.ErrInvalid, http.StatusUnprocessableEntity, "invalid"},
		{pawl.ErrCursor, http.StatusUnprocessableEntity, "cursor"},
		{backend.ErrCursor, http.StatusUnprocessableEntity, "cursor"},
		{store.ErrNotFound, http.StatusNotFound, "not_found"},
		{pawl.ErrDecided, http.StatusConflict, "decided"},
		{pawl.ErrDelivered, http.StatusConflict, "delivered"},
		{pawl.ErrNoTurn, http.StatusConflict, "no_turn"},
		{store.ErrHeld, http.StatusConflict, "held"},
		{backend.ErrExists, http.StatusConflict, "exists"},
		{checkpoint.ErrExpired, http.StatusGone, "expired"},
		{pawl.ErrQueueFull, http.StatusTooManyRequests, "queue_full"},
		{pawl.ErrClosed, http.StatusServiceUnavailable, "stopping"},
		{context.Canceled, http.StatusServiceUnavailable, "stopping"},
	}
}

// ProblemOf says what an error is to a caller. One that it does not know is the server's own: a 500.
func ProblemOf(err error) *Problem {
	if p, ok := errors.AsType[*Problem](err); ok {
		with := *p
		with.Detail = err.Error()
		return &with
	}
	if busy, ok := errors.AsType[*pawl.BusyError](err); ok {
		p := Problemf(http.StatusConflict, "busy", "%v; let it finish, or cancel it", err)
		p.Busy = (*Busy)(busy)
		return p
	}
	if changed, ok := errors.AsType[*pawl.ChangedError](err); ok {
		p := Problemf(http.StatusConflict, "changed", "%v", err)
		p.Paths = changed.Paths
		return p
	}
	for _, k := range kinds() {
		if errors.Is(err, k.err) {
			return Problemf(k.status, k.code, "%v", err)
		}
	}
	if _, ok := errors.AsType[*config.Error](err); ok {
		return Invalidf("%v", err)
	}
	return Problemf(http.StatusInternalServerError, "", "%v", err)
}

// Problemf makes a problem.
func Problemf(status int, code, format string, args ...any) *Problem {
	return &Problem{Title: http.StatusText(status), Status: status, Code: code, Detail: fmt.Sprintf(format, args...)}
}

// Invalidf is for input that is wrong.
func Invalidf(format string, args ...any) *Problem {
	return Problemf(http.StatusUnprocessableEntity, "invalid", format, args...)
}

// Forbiddenf is for what the caller may not do.
func Forbiddenf(format string, args ...any) *Problem {
	return Problemf(http.StatusForbidden, "forbidden", format, args...)
}

// Conflictf is for what cannot be done as things stand.
func Conflictf(format string, args ...any) *Problem {
	return Problemf(http.StatusConflict, "conflict", format, args...)
}

// NotFound is for what does not exist, and for what the caller may not know to exist.
func NotFound(kind, ref string) error { return fmt.Errorf("%s %q: %w", kind, ref, store.ErrNotFound) }
