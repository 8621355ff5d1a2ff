package qq

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"

	"github.com/pawl-runtime/pawl/internal/chat/connector"
)

// The gateway's operations.
const (
	opDispatch, opHeartbeat, opIdentify, opResume, opReconnect, opInvalidSession, opHello = 0, 1, 2, 6, 7, 9, 10
)

const (
	directMessages = 1 << 25 // the intent, which groups share
	helloWithin    = 30 * time.Second
)

var errSession = errors.New("the gateway does not take the session")

type payload struct {
	Op   int             `json:"op"`
	Data json.RawMessage `json:"d"`
	Seq  int64           `json:"s,omitempty"`
	Type string          `json:"t,omitempty"`
}

// A place is the mark. For a short while the gateway can send again what follows it.
type place struct {
	Session string `json:"session_id,omitempty"`
	Seq     int64  `json:"seq,omitempty"`
}

func (b *bot) Listen(ctx context.Context, mark string, inbox connector.Inbox) error {
	var at place
	_ = json.Unmarshal([]byte(mark), &at) // with none it begins anew
	var gateway struct{ URL string }
	if err := b.call(ctx, http.MethodGet, "/gateway", connector.Body{}, &gateway); err != nil {
		return err
	}
	socket, err := b.Dial(ctx, gateway.URL)
	if err != nil {
		return err
	}
	defer socket.Close()
	err = b.follow(ctx, socket, at, inbox)

	const tooFast, expired, noIntent, withdrawn, banned = 4008, 4009, 4014, 4914, 4915
	switch code := websocket.CloseStatus(err); {
	case code == expired:
		return nil
	case code == noIntent || code == withdrawn || code == banned:
		return connector.Errorf(connector.Unauthorized, "the bot is not published, is banned, or may not get direct messages (%d)", code)
	case errors.Is(err, errSession) || code >= 4000 && code != tooFast:
		b.token.Drop()
		return cmp.Or(inbox.Keep(ctx, ""), err)
	}
	return err
}

func (b *bot) follow(ctx context.Context, socket *connector.Socket, at place, inbox connector.Inbox) error {
	var latest atomic.Pointer[int64]
	write := func(ctx context.Context, op int, data any) error {
		return socket.Write(ctx, websocket.MessageText, connector.JSON(payload{Op: op, Data: connector.JSON(data).Data}).Data)
	}
	heartbeat := func(ctx context.Context) error { return write(ctx, opHeartbeat, latest.Load()) }
	for silence := helloWithin; ; {
		frame, err := socket.Next(silence)
		if err != nil {
			return err
		}
		var p payload
		if err := json.Unmarshal(frame, &p); err != nil {
			return fmt.Errorf("a frame cannot be read: %w", err)
		}
		switch p.Op {
		case opHello:
			var hello struct {
				Interval int `json:"heartbeat_interval"`
			}
			_ = json.Unmarshal(p.Data, &hello) // it has a floor
			every := max(time.Duration(hello.Interval)*time.Millisecond, time.Second)
			socket.Beat(every, heartbeat)
			silence, err = 3*every, b.identify(ctx, at, write)
		case opHeartbeat:
			err = heartbeat(ctx)
		case opReconnect:
			return nil
		case opInvalidSession:
			return errSession
		case opDispatch:
			latest.Store(&p.Seq)
			if err = b.dispatch(ctx, p, &at, inbox); err == nil {
				err = inbox.Keep(ctx, string(connector.JSON(at).Data))
			}
		}
		if err != nil {
			return err
		}
	}
}

func (b *bot) identify(ctx context.Context, at place, write func(ctx context.Context, op int, data any) error) error {
	token, err := b.authorization(ctx)
	if err != nil {
		return err
	} else if at.Session != "" {
		return write(ctx, opResume, struct {
			Token string `json:"token"`
			place
		}{token, at})
	}
	return write(ctx, opIdentify, struct {
		Token   string `json:"token"`
		Intents int    `json:"intents"`
		Shard   [2]int `json:"shard"`
	}{token, directMessages, [2]int{0, 1}})
}

type message struct {
	ID, Content string
	Timestamp   time.Time
	Author      struct {
		ID string `json:"user_openid"`
	}
	Attachments []struct{ Filename, URL string }
}

func (b *bot) dispatch(ctx context.Context, p payload, at *place, inbox connector.Inbox) error {
	switch at.Seq = p.Seq; p.Type {
	case "READY":
		return cmp.Or(json.Unmarshal(p.Data, at), inbox.Connected(ctx))
	case "RESUMED":
		return inbox.Connected(ctx)
	case "C2C_MESSAGE_CREATE":
		var m message
		if err := json.Unmarshal(p.Data, &m); err != nil {
			return fmt.Errorf("a message cannot be read: %w", err)
		}
		in := connector.Message{ID: m.ID, Sender: m.Author.ID, Address: m.ID, Time: cmp.Or(m.Timestamp, time.Now()), Text: m.Content}
		for _, a := range m.Attachments {
			if !strings.Contains(a.URL, "://") {
				a.URL = "https://" + strings.TrimPrefix(a.URL, "//")
			}
			in.Files = append(in.Files, connector.Attachment{Name: a.Filename, Fetch: func(ctx context.Context) ([]byte, error) { return b.Download(ctx, a.URL, nil) }})
		}
		return inbox.Receive(ctx, in)
	}
	return nil
}
