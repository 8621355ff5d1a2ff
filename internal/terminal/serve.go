package terminal

import (
	"context"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"io"
	"net"
	"sync"
	"time"

	"github.com/pawl-runtime/pawl/internal/terminal/screen"
)

const (
	frameEvery = 20 * time.Millisecond
	maxRequest = 8 * screen.MaxInput // JSON spells a byte in up to six
)

// serve answers one connection.
func (k *kept) serve(ctx context.Context, conn *net.UnixConn) {
	defer k.closeOnPanic()
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(patience))
	limited := &io.LimitedReader{R: conn, N: maxRequest}
	in, out := json.NewDecoder(limited), json.NewEncoder(conn)
	var r request
	if in.Decode(&r) != nil || subtle.ConstantTimeCompare([]byte(r.Key), []byte(k.Terminal.Key)) != 1 {
		return
	}
	var a answer
	if err := k.take(r.Input); err != nil {
		a.Error = err.Error()
	}
	if r.Close {
		k.close()
		<-k.ended
		k.Terminal.remove()
	}
	a.Status = Status{k.screen.State(), k.code.Load()}
	if r.Text {
		a.Text = k.screen.Text(r.Scrollback)
	}
	if out.Encode(a) != nil || !r.Watch {
		return
	}

	_ = conn.SetDeadline(time.Time{})
	_ = conn.SetWriteBuffer(8 << 10) // frames that wait here only grow old
	ctx, stop := context.WithCancel(ctx)
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	var showing sync.WaitGroup
	defer showing.Wait()
	defer stop()
	showing.Go(func() { k.show(ctx, out) })
	for {
		var input screen.Input
		limited.N = maxRequest
		if in.Decode(&input) != nil {
			return
		}
		_ = k.take(input)
	}
}

func (k *kept) take(in screen.Input) error {
	switch err := in.Check(); {
	case err != nil, in == screen.Input{}:
		return err
	case k.code.Load() != nil:
		return errors.New("the terminal's shell has ended")
	case in.Text+in.Paste != "" && !k.pty.hasRoom():
		return errors.New("the program in the terminal has yet to read what it was sent before")
	}
	k.resizing.Lock()
	defer k.resizing.Unlock()
	if in.Size != nil {
		k.screen.Send(screen.Input{Size: in.Size})
		k.pty.resize(*in.Size)
	}
	k.screen.Send(in)
	return nil
}

// show sends a watcher frames. One that is slow gets fewer, and holds up nothing.
func (k *kept) show(ctx context.Context, out *json.Encoder) {
	var w screen.Watcher
	for ended := k.ended; ctx.Err() == nil; time.Sleep(frameEvery) {
		code := k.code.Load()
		frame, due := k.screen.Next(&w)
		if out.Encode(Frame{frame, code}) != nil {
			return
		}
		select {
		case <-due:
		case <-ended:
			ended = nil
		case <-ctx.Done():
		}
	}
}
