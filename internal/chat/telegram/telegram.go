// Package telegram connects to Telegram's Bot API, by long polling.
package telegram

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/pawl-runtime/pawl/internal/chat/connector"
	"github.com/pawl-runtime/pawl/internal/chat/markup"
)

const pollSeconds = 50

// Platform describes Telegram.
func Platform() connector.Platform {
	return connector.Platform{
		Name: "telegram", Title: "Telegram", BaseURL: "https://api.telegram.org", Needs: []string{"token"}, Dialect: markup.HTML, Limit: 4096,
		Open: func(c connector.Config) connector.Connector { return bot{c} },
	}
}

type bot struct{ connector.Config }

func call[T any](ctx context.Context, b bot, method string, body connector.Body) (T, error) {
	var reply struct {
		OK          bool
		Result      T
		Description string
		Parameters  struct {
			RetryAfter int `json:"retry_after"`
		}
	}
	a, err := b.Do(ctx, http.MethodPost, b.BaseURL+"/bot"+url.PathEscape(b.Token)+"/"+method, nil, body)
	if err != nil {
		return reply.Result, err
	} else if a.Status == http.StatusRequestEntityTooLarge {
		return reply.Result, connector.Errorf(connector.Refused, "%s: it is too large", method)
	} else if err := a.Decode(&reply); err != nil || reply.OK {
		return reply.Result, err
	}
	e := connector.Errorf(connector.Passing, "%s: %s", method, reply.Description)
	switch e.After = time.Duration(reply.Parameters.RetryAfter) * time.Second; a.Status {
	case http.StatusUnauthorized, http.StatusNotFound:
		e.Fault, e.Text = connector.Unauthorized, e.Text+": get the bot's token from @BotFather"
	case http.StatusForbidden: // the person has blocked the bot
		e.Fault = connector.Closed
	case http.StatusBadRequest:
		e.Fault = connector.Refused
	case http.StatusConflict:
		e.Text += ": another program takes this bot's messages, so stop that or use another bot"
	}
	return reply.Result, e
}

type user struct {
	ID        int64
	IsBot     bool   `json:"is_bot"`
	FirstName string `json:"first_name"`
	Username  string
}

func (u user) name() string {
	if u.Username != "" {
		return "@" + u.Username
	}
	return u.FirstName
}

func (b bot) Check(ctx context.Context) (connector.Account, error) {
	me, err := call[user](ctx, b, "getMe", connector.Body{})
	return connector.Account{ID: strconv.FormatInt(me.ID, 10), Name: me.name()}, err
}

type file struct {
	ID   string `json:"file_id"`
	Name string `json:"file_name"`
}

type message struct {
	ID   int64 `json:"message_id"`
	Date int64 // in seconds
	From user
	Chat struct {
		ID   int64
		Type string
	}
	Text, Caption                 string
	Photo                         []file // in growing sizes
	Document, Audio, Video, Voice file
}

type update struct {
	ID      int64 `json:"update_id"`
	Message message
}

// Listen keeps no mark: Telegram holds an update until a poll names a later one.
func (b bot) Listen(ctx context.Context, _ string, inbox connector.Inbox) error {
	var offset int64
	for wait := 0; ; wait = pollSeconds { // the first returns at once, to show that the token is good
		updates, err := call[[]update](ctx, b, "getUpdates", connector.Form(url.Values{
			"offset": {strconv.FormatInt(offset, 10)}, "timeout": {strconv.Itoa(wait)}, "allowed_updates": {`["message"]`},
		}))
		if err == nil && wait == 0 {
			err = inbox.Connected(ctx)
		}
		if err != nil {
			return err
		}
		offset = 0 // after a quiet week ids start anew, perhaps lower
		for _, u := range updates {
			if m := u.Message; m.Chat.Type == "private" && !m.From.IsBot {
				if err := inbox.Receive(ctx, b.read(m)); err != nil {
					return err
				}
			}
			offset = u.ID + 1
		}
	}
}

func (b bot) read(m message) connector.Message {
	in := connector.Message{
		ID: strconv.FormatInt(m.ID, 10), Sender: strconv.FormatInt(m.From.ID, 10), Name: m.From.name(),
		Address: strconv.FormatInt(m.Chat.ID, 10), Text: cmp.Or(m.Text, m.Caption), Time: connector.UnixMilli(1000 * m.Date),
	}
	attach := func(f file, name string) {
		if f.ID != "" {
			in.Files = append(in.Files, connector.Attachment{Name: cmp.Or(f.Name, name), Fetch: func(ctx context.Context) ([]byte, error) { return b.fetch(ctx, f) }})
		}
	}
	if len(m.Photo) > 0 {
		attach(m.Photo[len(m.Photo)-1], "photo.jpg")
	}
	attach(m.Document, "file")
	attach(m.Audio, "audio")
	attach(m.Video, "video.mp4")
	attach(m.Voice, "voice.ogg")
	return in
}

func (b bot) fetch(ctx context.Context, f file) ([]byte, error) {
	found, err := call[struct {
		Path string `json:"file_path"`
	}](ctx, b, "getFile", connector.Form(url.Values{"file_id": {f.ID}}))
	if err != nil {
		return nil, err
	}
	return b.Download(ctx, b.BaseURL+"/file/bot"+url.PathEscape(b.Token)+"/"+strings.TrimPrefix(found.Path, "/"), nil)
}

func (b bot) Send(ctx context.Context, out connector.Outgoing) (err error) {
	fields := url.Values{"chat_id": {out.Address}}
	if out.File != nil { // as a document, since a photo is compressed
		_, err = call[struct{}](ctx, b, "sendDocument", connector.Multipart(fields, "document", out.File))
		return err
	}
	fields.Set("text", out.Text)
	fields.Set("link_preview_options", `{"is_disabled":true}`) // or a model could have Telegram fetch any address
	if !out.Plain {
		fields.Set("parse_mode", "HTML")
	}
	_, err = call[struct{}](ctx, b, "sendMessage", connector.Form(fields))
	return err
}
