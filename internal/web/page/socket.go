package page

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/internal/sleep"
	"github.com/pawl-runtime/pawl/internal/web/ui"
)

const (
	// heartbeat keeps proxies from cutting a socket that is idle, and tells a browser that this one is alive.
	heartbeat = 15 * time.Second
	patience  = time.Minute
	// refused closes a socket that is not worth opening again. Codes from 4000 on are an application's own.
	refused websocket.StatusCode = 4000
)

// Socket adds one on which the server talks and a page listens. These are WebSockets since a
// browser gives a host only six streams of HTTP/1.1, which a few tabs would use up.
func (s *Site) Socket(path string, follow func(r *Request, send func(message any) error) error) {
	s.Mux.HandleFunc("GET "+path, func(w http.ResponseWriter, hr *http.Request) {
		conn, err := websocket.Accept(w, hr, &websocket.AcceptOptions{
			InsecureSkipVerify: true, // the gate has checked the origin, and knows the server's other names
			CompressionMode:    websocket.CompressionNoContextTakeover,
		})
		if err != nil {
			return
		}
		defer func() { _ = conn.CloseNow() }()
		r := s.request(hr)
		if r.Caller.User == "" {
			_ = conn.Close(refused, "")
			return
		}
		ctx, stop := s.Hub.While(conn.CloseRead(r.Context()), r.Caller)
		r.Request = hr.WithContext(ctx)
		send := func(message any) error {
			text, err := json.Marshal(message)
			if err != nil {
				return err
			}
			ctx, cancel := context.WithTimeout(ctx, patience)
			defer cancel()
			if err = conn.Write(ctx, websocket.MessageText, text); err != nil {
				stop() // the browser has gone, which is no failure of the page
			}
			return err
		}
		var heart sync.WaitGroup
		heart.Go(func() {
			for sleep.For(ctx, heartbeat) == nil && send(nil) == nil {
				continue
			}
		})
		if err = follow(r, send); err != nil && ctx.Err() == nil && s.problem(r, err).Status == http.StatusNotFound {
			_ = conn.Close(refused, "")
		}
		stop()
		heart.Wait()
	})
}

// news says which sessions have changed. The first on a socket says instead whether any has since the page's own change.
type news struct {
	Version  string   `json:"version"` // of the files
	Change   int64    `json:"change"`
	Sessions []string `json:"sessions,omitempty"`
	Missed   bool     `json:"missed,omitempty"`
}

func changes(r *Request, send func(any) error) error {
	db, version := r.Site.Hub.DB, r.Site.Files.Version()
	head, err := db.LastChange(r.Context())
	if err == nil {
		err = send(news{Version: version, Change: head, Missed: r.Query("after") != ui.Itoa(head)})
	}
	if err != nil {
		return err
	}
	for changes, err := range backend.Follow(r.Context(), db, head) {
		n := news{Version: version}
		for _, c := range changes {
			n.Change = c.ID
			if r.Caller.Scope().Holds(c.Owner) && !slices.Contains(n.Sessions, c.Session) {
				n.Sessions = append(n.Sessions, c.Session)
			}
		}
		if n.Sessions != nil {
			err = send(n)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
