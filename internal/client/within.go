package client

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"time"
)

// Within returns a client of routes that are in this process. They get each call's context, and their answer is read whole.
func Within(routes http.Handler) *Client {
	c := &Client{options: Options{URL: "http://localhost", Patience: time.Minute}, http: &http.Client{Transport: inProcess{routes}}}
	c.open, c.interrupt = context.WithCancel(context.Background())
	return c
}

// inProcess is a transport with no wire.
type inProcess struct{ routes http.Handler }

func (t inProcess) RoundTrip(r *http.Request) (*http.Response, error) {
	if r = r.Clone(r.Context()); r.Body == nil {
		r.Body = http.NoBody
	}
	defer r.Body.Close()
	w := &answer{header: http.Header{}, status: http.StatusOK}
	t.routes.ServeHTTP(w, r)
	return &http.Response{StatusCode: w.status, Header: w.header, Body: io.NopCloser(&w.Buffer), Request: r}, nil
}

type answer struct {
	bytes.Buffer
	header http.Header
	status int
}

func (a *answer) Header() http.Header    { return a.header }
func (a *answer) WriteHeader(status int) { a.status = status }
