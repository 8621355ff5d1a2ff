package mcp

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

const (
	lastEventID = "Last-Event-ID"
	// headStart is how long a session's start waits for its stream, on which a first question may come.
	headStart                 = 250 * time.Millisecond
	leastBackoff, mostBackoff = time.Second, time.Minute
)

// listen answers the SDK's GET for what a server says unasked. That stream is optional, yet the
// SDK waits for it, and ends the session if it fails. So the SDK gets one that never fails,
// and the real one is kept up behind it.
func (t *courier) listen(req *http.Request) *http.Response {
	stream, to := io.Pipe()
	context.AfterFunc(t.session, func() { _ = to.Close() })
	answered, own := make(chan struct{}), req.Clone(t.session)
	t.work.Go(func() { t.keepListening(own, to, sync.OnceFunc(func() { close(answered) })) })
	select {
	case <-answered:
	case <-time.After(headStart):
	}
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {eventStream}}, Body: stream, Request: req}
}

// keepListening returns when the session ends, or the server says that it has no such stream.
func (t *courier) keepListening(req *http.Request, to io.Writer, answered func()) {
	client := &http.Client{Transport: t, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if len(via) > 5 || !t.isOwn(next.URL) {
			return http.ErrUseLastResponse
		}
		return nil
	}}
	for backoff := leastBackoff; ; backoff = min(2*backoff, mostBackoff) {
		began := time.Now()
		resp, err := client.Do(req)
		if answered(); errors.Is(err, fs.ErrPermission) {
			return
		} else if err == nil {
			open := resp.StatusCode == http.StatusOK && strings.HasPrefix(resp.Header.Get("Content-Type"), eventStream)
			if req = req.Clone(t.session); open {
				if id := relay(to, resp.Body); id != "" {
					req.Header.Set(lastEventID, id)
				}
			}
			if _ = resp.Body.Close(); !open && resp.StatusCode < 500 && resp.StatusCode != http.StatusTooManyRequests && resp.StatusCode != http.StatusConflict {
				return
			}
		}
		if time.Since(began) > backoff { // it held for a while
			backoff = leastBackoff
		}
		select {
		case <-time.After(backoff):
		case <-t.session.Done():
			return
		}
	}
}

// relay passes on the events of a stream that are whole messages, and returns the last one's id.
func relay(to io.Writer, from io.Reader) (last string) {
	lines := bufio.NewScanner(from)
	lines.Buffer(nil, maxMessage)
	var data []byte
	for id := ""; lines.Scan() && len(data) < maxMessage; {
		switch field, value, _ := bytes.Cut(lines.Bytes(), []byte(":")); {
		case string(field) == "data":
			data = append(append(data, ' '), value...)
		case string(field) == "id":
			id = string(bytes.TrimSpace(value))
		case len(lines.Bytes()) == 0:
			if _, err := jsonrpc.DecodeMessage(data); err == nil {
				_, _ = fmt.Fprintf(to, "data:%s\n\n", data) // it fails only once the session has ended
			}
			data, last = nil, id
		}
	}
	return last
}
