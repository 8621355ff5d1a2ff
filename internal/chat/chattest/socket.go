package chattest

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"

	"github.com/coder/websocket"
)

// A socket is the platform's end of one. Its methods are called with the lock.
type socket struct {
	*Fake
	conn *websocket.Conn
	ctx  context.Context
	// next is the index in the stream of what it will deliver next, or -1 while the bot is not let in.
	next int
}

func (f *Fake) socketURL(path string) string { return "ws" + strings.TrimPrefix(f.URL, "http") + path }

func (f *Fake) shortToken() string { return fmt.Sprint("short-lived-", f.issue) }

// serveSocket greets the bot, hands its frames to hear and the stream to deliver, and calls leave when the epoch ends.
func (f *Fake) serveSocket(w http.ResponseWriter, r *http.Request, greet func(*socket), hear func(*socket, []byte), deliver, leave func(*socket)) {
	conn, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	ctx, cancel := context.WithCancel(r.Context())
	s, epoch := &socket{Fake: f, conn: conn, ctx: ctx, next: -1}, f.epoch
	var reader sync.WaitGroup
	reader.Go(func() {
		defer cancel()
		for _, frame, err := conn.Read(ctx); err == nil; _, frame, err = conn.Read(ctx) {
			f.change(func() { hear(s, frame) })
		}
	})
	greet(s)
	for f.await(ctx, func() bool { return f.epoch != epoch || s.next >= 0 && s.next < len(f.stream) }) {
		if f.epoch != epoch {
			leave(s)
			break
		}
		deliver(s)
		s.next++
	}
	f.mu.Unlock()
	defer f.mu.Lock()
	_ = conn.CloseNow()
	reader.Wait()
}

func (s *socket) send(frame object) {
	text, _ := json.Marshal(frame)
	_ = s.conn.Write(s.ctx, websocket.MessageText, text)
}

func (f *Fake) serveFiles(pattern string, allowed func(*http.Request) bool) {
	f.mux.HandleFunc("GET "+pattern, func(w http.ResponseWriter, r *http.Request) {
		if !allowed(r) {
			http.Error(w, "{}", http.StatusForbidden)
			return
		}
		_, _ = w.Write(f.file(r.PathValue("id")).Data)
	})
}
