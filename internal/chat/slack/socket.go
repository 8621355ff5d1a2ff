package slack

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/coder/websocket"

	"github.com/pawl-runtime/pawl/internal/chat/connector"
)

const pingEvery = 30 * time.Second

type envelope struct {
	Type    string
	ID      string `json:"envelope_id"`
	Reason  string
	Payload json.RawMessage
}

type message struct {
	Type, Subtype, User, Text, Channel, TS string
	ChannelType                            string `json:"channel_type"`
	BotID                                  string `json:"bot_id"`
	Files                                  []file
}

type file struct {
	Name, Mimetype string
	URL            string `json:"url_private"`
}

func (b bot) socketURL(ctx context.Context) (string, error) {
	var opened struct{ URL string }
	err := b.call(ctx, b.AppToken, "apps.connections.open", nil, &opened)
	return opened.URL, err
}

// Listen keeps no mark: Slack sends an envelope again, a few times, until it is acknowledged.
func (b bot) Listen(ctx context.Context, _ string, inbox connector.Inbox) error {
	address, err := b.socketURL(ctx)
	if err != nil {
		return err
	}
	socket, err := b.Dial(ctx, address)
	if err != nil {
		return err
	}
	defer socket.Close()
	socket.Beat(pingEvery, socket.Ping)
	for {
		frame, err := socket.Next(0)
		if err != nil {
			return err
		}
		var e envelope
		if err := json.Unmarshal(frame, &e); err != nil {
			return fmt.Errorf("an envelope cannot be read: %w", err)
		}
		switch {
		case e.Type == "hello":
			err = inbox.Connected(ctx)
		case e.Type == "disconnect" && e.Reason == "link_disabled":
			return connector.Errorf(connector.Unauthorized, "Socket Mode is off: turn it on in the app's settings")
		case e.Type == "disconnect":
			return nil
		case e.Type == "events_api":
			err = b.receive(ctx, e.Payload, inbox)
		}
		if err == nil && e.ID != "" {
			err = socket.Write(ctx, websocket.MessageText, connector.JSON(struct {
				ID string `json:"envelope_id"`
			}{e.ID}).Data)
		}
		if err != nil {
			return err
		}
	}
}

func (b bot) receive(ctx context.Context, payload []byte, inbox connector.Inbox) error {
	var p struct{ Event message }
	_ = json.Unmarshal(payload, &p) // other events have other shapes
	m := p.Event
	if m.Type != "message" || m.ChannelType != "im" || m.BotID != "" || !slices.Contains([]string{"", "file_share", "thread_broadcast", "me_message"}, m.Subtype) {
		return nil
	}
	seconds, _ := strconv.ParseFloat(m.TS, 64)
	in := connector.Message{ID: m.TS, Sender: m.User, Address: m.Channel, Text: asTyped(m.Text), Time: connector.UnixMilli(int64(1000 * seconds))}
	for _, f := range m.Files {
		in.Files = append(in.Files, connector.Attachment{Name: f.Name, Fetch: func(ctx context.Context) ([]byte, error) { return b.fetch(ctx, f) }})
	}
	return inbox.Receive(ctx, in)
}

func (b bot) fetch(ctx context.Context, f file) ([]byte, error) {
	if err := b.checkOwn(f.URL); err != nil {
		return nil, err
	}
	data, err := b.Download(ctx, f.URL, bearer(b.Token))
	if !strings.HasPrefix(f.Mimetype, "text/") && strings.HasPrefix(http.DetectContentType(data), "text/html") {
		return nil, connector.Errorf(connector.Refused, "Slack gave its sign-in page: give the app files:read")
	}
	return data, err
}

// asTyped undoes Slack's escapes, and the links that it makes of anything like a host's name.
func asTyped(text string) string {
	var out strings.Builder
	for text != "" {
		before, rest, _ := strings.Cut(text, "<")
		inside, after, _ := strings.Cut(rest, ">")
		if target, label, ok := strings.Cut(inside, "|"); ok && strings.HasSuffix(target, label) {
			inside = label
		} else if ok {
			inside = label + " (" + target + ")"
		}
		out.WriteString(before + inside)
		text = after
	}
	return strings.NewReplacer("&lt;", "<", "&gt;", ">", "&amp;", "&").Replace(out.String())
}
