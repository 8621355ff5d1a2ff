// Package wechat connects to WeChat's bot API, by long polling, as docs/protocol.md of Tencent/openclaw-weixin describes it.
package wechat

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"

	"github.com/pawl-runtime/pawl/internal/chat/connector"
	"github.com/pawl-runtime/pawl/internal/chat/markup"
)

const (
	// The server goes by the version of Tencent's plugin, and has other clients name themselves after it.
	version, versionNumber = "2.4.9/pawl", 2<<16 | 4<<8 | 9

	signedOut = -14
	// signedOutWait is how long Tencent's plugin leaves an account alone after that.
	signedOutWait = time.Hour

	fromUser, fromBot = 1, 2
	finished          = 2
	textItem          = 1
)

// Platform describes WeChat. Its credentials are the bot's token and id, which signing in gives.
func Platform() connector.Platform {
	return connector.Platform{
		Name: "wechat", Title: "WeChat", BaseURL: "https://ilinkai.weixin.qq.com", Needs: []string{"token", "app_id"}, Dialect: markup.Markdown, Limit: 4000,
		Open:   func(c connector.Config) connector.Connector { return bot{c} },
		SignIn: signIn,
	}
}

type bot struct{ connector.Config }

func header(method string) http.Header {
	h := http.Header{"iLink-App-Id": {"bot"}, "iLink-App-ClientVersion": {strconv.Itoa(versionNumber)}}
	if method == http.MethodPost {
		h["AuthorizationType"] = []string{"ilink_bot_token"}
		h["X-WECHAT-UIN"] = []string{base64.StdEncoding.EncodeToString(fmt.Append(nil, rand.Uint32()))}
	}
	return h
}

// A request is the body of any call.
type request struct {
	Cursor  *string  `json:"get_updates_buf,omitempty"`
	Message *message `json:"msg,omitempty"`
	*upload
	Info struct {
		Version string `json:"channel_version"`
		Agent   string `json:"bot_agent"`
	} `json:"base_info"`
}

// errDeclined is a no whose code the protocol's description does not explain.
var errDeclined = errors.New("WeChat declined")

// call decodes into result, which may be nil.
func (b bot) call(ctx context.Context, path string, r request, result any) error {
	r.Info.Version, r.Info.Agent = version, "Pawl/1"
	h := header(http.MethodPost)
	h.Set("Authorization", "Bearer "+b.Token)
	a, err := b.Do(ctx, http.MethodPost, b.BaseURL+"/ilink/bot/"+path, h, connector.JSON(r))
	if err != nil {
		return err
	}
	var o struct {
		Ret, Errcode int
		Errmsg       string
	}
	switch err := a.Decode(&o, result); {
	case o.Ret == signedOut || o.Errcode == signedOut || a.Status == http.StatusUnauthorized:
		return &connector.Error{Fault: connector.Unauthorized, After: signedOutWait, Text: "the bot is signed out: sign it in again"}
	case a.Status != http.StatusOK:
		return fmt.Errorf("%s answered %d", path, a.Status)
	case o.Ret != 0 || o.Errcode != 0:
		return fmt.Errorf("%w %s: %s (%d)", errDeclined, path, o.Errmsg, cmp.Or(o.Ret, o.Errcode))
	default:
		return err
	}
}

// Check says that the client has started, which is the one call that needs neither a person nor the stream.
func (b bot) Check(ctx context.Context) (connector.Account, error) {
	return connector.Account{ID: b.AppID, Name: b.AppID}, b.call(ctx, "msg/notifystart", request{}, nil)
}

type message struct {
	ID       json.Number `json:"message_id,omitempty"` // which has 64 bits
	From     string      `json:"from_user_id"`
	To       string      `json:"to_user_id"`
	Group    string      `json:"group_id,omitempty"`
	ClientID string      `json:"client_id"`
	Type     int         `json:"message_type"`
	State    int         `json:"message_state"`
	Context  string      `json:"context_token,omitempty"`
	Created  int64       `json:"create_time_ms,omitempty"`
	Items    []item      `json:"item_list"`
}

type item struct {
	Type  int     `json:"type"`
	Text  content `json:"text_item,omitzero"`
	Image content `json:"image_item,omitzero"`
	Voice content `json:"voice_item,omitzero"`
	File  content `json:"file_item,omitzero"`
	Video content `json:"video_item,omitzero"`
}

type content struct {
	Text       string `json:"text,omitempty"` // or a voice's transcript
	Media      media  `json:"media,omitzero"`
	HexKey     string `json:"aeskey,omitempty"`
	SealedSize int    `json:"mid_size,omitempty"`
	Name       string `json:"file_name,omitempty"`
	Size       string `json:"len,omitempty"`
}

// Listen has the server's cursor for its mark.
func (b bot) Listen(ctx context.Context, mark string, inbox connector.Inbox) error {
	if _, err := b.Check(ctx); err != nil && !errors.Is(err, errDeclined) {
		return err
	} else if err := inbox.Connected(ctx); err != nil {
		return err
	}
	for {
		var updates struct {
			Msgs   []message
			Cursor string `json:"get_updates_buf"`
		}
		if err := b.call(ctx, "getupdates", request{Cursor: &mark}, &updates); err != nil {
			return err
		}
		for _, m := range updates.Msgs {
			if m.Type != fromUser || m.Group != "" {
				continue
			} else if err := inbox.Receive(ctx, b.read(m)); err != nil {
				return err
			}
		}
		if updates.Cursor != "" && updates.Cursor != mark {
			mark = updates.Cursor
			if err := inbox.Keep(ctx, mark); err != nil {
				return err
			}
		}
	}
}

func (b bot) read(m message) connector.Message {
	in := connector.Message{ID: cmp.Or(m.ID.String(), m.ClientID), Sender: m.From, Address: m.Context, Time: connector.UnixMilli(m.Created)}
	attach := func(c content, name string) {
		if c.Media.Query+c.Media.URL != "" && c.Text == "" {
			in.Files = append(in.Files, connector.Attachment{Name: cmp.Or(c.Name, name), Fetch: func(ctx context.Context) ([]byte, error) { return b.fetch(ctx, c) }})
		}
	}
	for _, it := range m.Items {
		in.Text += it.Text.Text + it.Voice.Text + "\n"
		attach(it.Image, "image")
		attach(it.Voice, "voice.silk")
		attach(it.File, "file")
		attach(it.Video, "video.mp4")
	}
	return in
}

func (b bot) Send(ctx context.Context, out connector.Outgoing) (err error) {
	it := item{Type: textItem, Text: content{Text: out.Text}}
	if out.File != nil {
		it, err = b.upload(ctx, out)
	}
	if err == nil {
		m := message{To: out.Sender, ClientID: out.ID, Type: fromBot, State: finished, Context: out.Address, Items: []item{it}}
		err = b.call(ctx, "sendmessage", request{Message: &m}, nil)
	}
	// A text that is declined may only be early, so it is never given up. A file is, once an excuse for it gets through.
	if out.File != nil && errors.Is(err, errDeclined) {
		return connector.Errorf(connector.Refused, "%v", err)
	}
	return err
}
