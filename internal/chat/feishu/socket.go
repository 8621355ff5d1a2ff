package feishu

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/coder/websocket"

	"github.com/pawl-runtime/pawl/internal/chat/connector"
)

const (
	defaultPing = 120 // seconds
	// An event may come in pieces. So many can be under way, with so many pieces each.
	maxUnfinished, maxPieces = 16, 64
)

// Listen keeps no mark: the platform sends an event again until it is answered.
func (b *bot) Listen(ctx context.Context, _ string, inbox connector.Inbox) error {
	var endpoint struct {
		Data struct {
			URL          string
			ClientConfig struct{ PingInterval int }
		}
	}
	if err := b.exchange(ctx, "/callback/ws/endpoint", struct{ AppID, AppSecret string }{b.AppID, b.AppSecret}, &endpoint); err != nil {
		return err
	}
	socket, err := b.Dial(ctx, endpoint.Data.URL)
	if err != nil {
		return err
	}
	defer socket.Close()
	address, _ := url.Parse(endpoint.Data.URL) // as Dial has
	service, _ := strconv.ParseUint(address.Query().Get("service_id"), 10, 31)
	ping := func(ctx context.Context) error {
		return socket.Write(ctx, websocket.MessageBinary, frame{service: service, method: control, headers: [][2]string{{"type", "ping"}}}.encode())
	}
	every := time.Duration(cmp.Or(max(endpoint.Data.ClientConfig.PingInterval, 0), defaultPing)) * time.Second
	socket.Beat(every, ping)
	if err := cmp.Or(ping(ctx), inbox.Connected(ctx)); err != nil {
		return err
	}
	for unfinished := (pieces{}); ; {
		raw, err := socket.Next(3 * every)
		if err != nil {
			return err
		}
		f, err := decode(raw)
		if err != nil {
			return err
		} else if f.method != data || f.header("type") != "event" {
			continue
		}
		began, payload := time.Now(), unfinished.add(f)
		if payload == nil {
			continue
		} else if err := b.receive(ctx, payload, inbox); err != nil {
			return err
		}
		f.payload, f.headers = []byte(`{"code":200}`), append(f.headers, [2]string{"biz_rt", strconv.FormatInt(time.Since(began).Milliseconds(), 10)})
		if err := socket.Write(ctx, websocket.MessageBinary, f.encode()); err != nil {
			return err
		}
	}
}

// pieces are those of each event that is not yet whole.
type pieces map[string][][]byte

// add returns the event that a frame completes, or nil.
func (p pieces) add(f frame) []byte {
	id, sum, seq := f.header("message_id"), f.number("sum"), f.number("seq")
	if sum <= 1 {
		return f.payload
	} else if sum > maxPieces || seq < 0 || seq >= sum {
		return nil
	}
	if len(p[id]) != sum {
		if len(p) >= maxUnfinished {
			clear(p) // they are sent again
		}
		p[id] = make([][]byte, sum)
	}
	if p[id][seq] = f.payload; slices.ContainsFunc(p[id], func(piece []byte) bool { return len(piece) == 0 }) {
		return nil
	}
	defer delete(p, id)
	return bytes.Join(p[id], nil)
}

type event struct {
	Header struct {
		Type string `json:"event_type"`
	}
	Event struct {
		Sender struct {
			Type string `json:"sender_type"`
			ID   struct {
				Open string `json:"open_id"`
			} `json:"sender_id"`
		}
		Message struct {
			ID       string `json:"message_id"`
			Chat     string `json:"chat_id"`
			ChatType string `json:"chat_type"`
			Type     string `json:"message_type"`
			Created  string `json:"create_time"` // in milliseconds
			Content  string
		}
	}
}

func (b *bot) receive(ctx context.Context, payload []byte, inbox connector.Inbox) error {
	var e event
	_ = json.Unmarshal(payload, &e) // other events have other shapes
	m := e.Event.Message
	if e.Header.Type != "im.message.receive_v1" || m.ChatType != "p2p" || e.Event.Sender.Type != "user" {
		return nil
	}
	created, _ := strconv.ParseInt(m.Created, 10, 64)
	in := connector.Message{ID: m.ID, Sender: e.Event.Sender.ID.Open, Address: m.Chat, Time: connector.UnixMilli(created)}
	attach := func(name, fileKey, imageKey string) {
		kind, key := "file", fileKey
		if key == "" { // a video has both, the image being its cover
			kind, key, name = "image", imageKey, "image"
		}
		if key != "" {
			path := "im/v1/messages/" + url.PathEscape(m.ID) + "/resources/" + url.PathEscape(key) + "?type=" + kind
			in.Files = append(in.Files, connector.Attachment{Name: name, Fetch: func(ctx context.Context) ([]byte, error) { return b.fetch(ctx, path) }})
		}
	}
	var c content
	if json.Unmarshal([]byte(m.Content), &c) == nil && m.Type != "sticker" { // which cannot be fetched
		attach(c.FileName, c.FileKey, c.ImageKey)
	}
	var text strings.Builder
	text.WriteString(c.Text + c.Title)
	for _, line := range c.Lines {
		text.WriteString("\n")
		for _, el := range line {
			if text.WriteString(el.Text); el.Href != "" && el.Href != el.Text {
				text.WriteString(" (" + el.Href + ")")
			}
			attach("", el.FileKey, el.ImageKey)
		}
	}
	in.Text = text.String()
	return inbox.Receive(ctx, in)
}

func (b *bot) fetch(ctx context.Context, path string) ([]byte, error) {
	a, err := b.request(ctx, http.MethodGet, path, connector.Body{})
	if err != nil || a.Status == http.StatusOK {
		return a.Data, err
	}
	return nil, b.judge(a, nil)
}
