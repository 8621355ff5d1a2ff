package api

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/pawl-runtime/pawl/internal/rawjson"
	"github.com/pawl-runtime/pawl/internal/resource"
)

const (
	maxBody   = 32 << 20 // a prompt at its limit with some attachments
	smallBody = 64 << 10 // for those who have not signed in

	bodyTimeout, strangerTimeout = 5 * time.Minute, 10 * time.Second
)

// An op describes a route. Each has a guard, which runs before the request is parsed.
type op struct {
	guard guard
	// pattern is as for [http.ServeMux], and id names the operation for generated clients.
	pattern, id, summary string
}

// body is what a route takes, if not JSON of up to maxBody.
type body struct {
	mediaType string
	limit     int64
}

type (
	// none is the input of a route that has only its path: see [param].
	none struct{}
	// with is the input of a route that has a body besides, and maybe that of one whose body can be left out.
	with[T any]  struct{ Body T }
	maybe[T any] struct{ Body *T }
)

func (m *maybe[T]) body() (v T) {
	if m.Body != nil {
		v = *m.Body
	}
	return v
}

// Paging is part of the input of a route that lists.
type Paging struct {
	Cursor string `query:"cursor" maxLength:"256" doc:"The next of the page before."`
	Limit  int    `query:"limit" minimum:"1" maximum:"500" default:"50"`
}

// route adds one that answers with a status and JSON.
func route[I, O any](a *API, o op, status int, handle func(context.Context, *I) (O, error)) {
	register(a, o, a.answering(status, "application/json", reflect.TypeFor[O](), o.id), func(ctx context.Context, in *I) (any, error) {
		return handle(ctx, in)
	})
}

// answering describes a route's answer. With no schema it is text or bytes.
func (a *API) answering(status int, mediaType string, schema reflect.Type, hint string) huma.Operation {
	content := &huma.MediaType{Schema: &huma.Schema{Type: huma.TypeString}}
	if schema != nil {
		content.Schema = a.huma.OpenAPI().Components.Schemas.Schema(schema, true, hint+"Answer")
	}
	return huma.Operation{DefaultStatus: status, Responses: map[string]*huma.Response{
		strconv.Itoa(status): {Description: http.StatusText(status), Content: map[string]*huma.MediaType{mediaType: content}},
	}}
}

// action adds one that answers 204.
func action[I any](a *API, o op, handle func(context.Context, *I) error) {
	base := huma.Operation{DefaultStatus: http.StatusNoContent, Responses: map[string]*huma.Response{"204": {Description: "Done"}}}
	register(a, o, base, func(ctx context.Context, in *I) (any, error) { return nil, handle(ctx, in) })
}

// download adds one that writes its own answer, once prepare has found nothing wrong. schema may be nil.
func download[I any](a *API, o op, mediaType string, schema reflect.Type, prepare func(context.Context, *I) (http.HandlerFunc, error)) {
	register(a, o, a.answering(http.StatusOK, mediaType, schema, o.id), func(ctx context.Context, in *I) (any, error) {
		exchangeOf(ctx).w.Header().Set("Content-Type", mediaType)
		return prepare(ctx, in)
	})
}

// register leaves the framework the reading of requests, and writes answers itself. The framework's code is
// compiled anew for each pair of types that it is given, which with typed answers is megabytes more for every command to map.
func register[I any](a *API, o op, base huma.Operation, handle func(context.Context, *I) (any, error)) {
	huma.Register(a.huma, a.operation(o, base), func(ctx context.Context, in *I) (*huma.StreamResponse, error) {
		out, err := handle(ctx, in)
		return a.answer(ctx, base.DefaultStatus, out, err), nil
	})
}

func (a *API) answer(ctx context.Context, status int, out any, err error) *huma.StreamResponse {
	return &huma.StreamResponse{Body: func(huma.Context) {
		x := exchangeOf(ctx)
		switch write, own := out.(http.HandlerFunc); {
		case err != nil:
			a.refuse(x.w, x.r, err)
		case own:
			write(x.w, x.r.WithContext(ctx))
		case status == http.StatusNoContent:
			x.w.WriteHeader(status)
		default:
			writeJSON(x.w, status, "application/json", out)
		}
	}}
}

func writeJSON(w http.ResponseWriter, status int, mediaType string, v any) {
	w.Header().Set("Content-Type", mediaType)
	w.WriteHeader(status)
	_ = rawjson.WriteLine(w, v) // which fails only if the caller has gone
}

func (a *API) operation(o op, h huma.Operation) huma.Operation {
	h.Method, h.Path, _ = strings.Cut(o.pattern, " ")
	h.OperationID, h.Summary, h.Description = o.id, o.summary, "For "+o.guard.who+"."
	h.MaxBodyBytes, h.BodyReadTimeout = maxBody+1, bodyTimeout
	h.Tags = []string{strings.Split(strings.TrimPrefix(h.Path, "/v1")+"/", "/")[1]}
	if o.guard.check == nil {
		h.Security = []map[string][]string{{}}
		a.bodies[o.pattern] = body{"application/json", smallBody}
		h.BodyReadTimeout = strangerTimeout
	}
	for _, name := range regexp.MustCompile(`\{(\w+)\}`).FindAllStringSubmatch(h.Path, -1) {
		h.Parameters = append(h.Parameters, &huma.Param{Name: name[1], In: "path", Required: true, Schema: &huma.Schema{Type: huma.TypeString}})
	}
	problem := a.huma.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[resource.Problem](), true, "")
	h.Responses["default"] = &huma.Response{Description: "A problem", Content: map[string]*huma.MediaType{"application/problem+json": {Schema: problem}}}
	h.Middlewares = huma.Middlewares{func(c huma.Context, next func(huma.Context)) {
		r, w := humago.Unwrap(c)
		if a.forward(w, r, o) {
			return
		}
		ctx, err := o.guard.pass(context.WithValue(r.Context(), exchangeKey{}, exchange{w, r}), a)
		if err == nil && c.Operation().RequestBody == nil && a.bodies[o.pattern].mediaType != jsonLines {
			err = checkEmpty(r)
		}
		if err != nil {
			a.refuse(w, r, err)
			return
		}
		next(huma.WithContext(c, ctx))
	}}
	return h
}

// checkEmpty refuses a body that the route would ignore.
func checkEmpty(r *http.Request) error {
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&none{}); err != nil && !errors.Is(err, io.EOF) {
		return resource.Invalidf("the route takes no body, or {}: %v", err)
	}
	return nil
}

type exchangeKey struct{}

type exchange struct {
	w http.ResponseWriter
	r *http.Request
}

func exchangeOf(ctx context.Context) exchange { return ctx.Value(exchangeKey{}).(exchange) }

// param returns a part of the path, by the name that it has in the pattern.
func param(ctx context.Context, name string) string { return exchangeOf(ctx).r.PathValue(name) }

// pageOf cuts a page from a list that is in memory and only grows at its end.
func pageOf[T any](all []T, p Paging) (resource.Page[T], error) {
	from, err := strconv.Atoi("0" + p.Cursor)
	if err != nil {
		return resource.Page[T]{}, resource.Invalidf("the cursor is not that of a page: leave it out to start at the top")
	}
	if all = all[min(from, len(all)):]; len(all) > p.Limit {
		return resource.PageOf(all[:p.Limit], strconv.Itoa(from+p.Limit)), nil
	}
	return resource.PageOf(all, ""), nil
}

// whole returns a short list as one page.
func whole[T any](items []T, err error) (resource.Page[T], error) {
	return resource.PageOf(items, ""), err
}
