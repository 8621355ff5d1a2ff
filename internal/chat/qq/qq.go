// Package qq connects to QQ's bot platform, over its WebSocket gateway.
//
// A bot there cannot write first. It may only reply to a message, a few times and within an hour.
package qq

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode"

	"github.com/pawl-runtime/pawl/internal/chat/connector"
	"github.com/pawl-runtime/pawl/internal/chat/markup"
)

// The platform's codes. Those of eight digits are not in its manual, but are what other clients meet.
const (
	tooManyReplies, replyTooLate       = 22009, 304027
	windowSpent, windowOver, repeated  = 40034128, 40034005, 40054005
	mediaNotFetched, mediaNotConverted = 304082, 304083
	tokenExpired                       = 11244
)

// Platform describes QQ. Its manual allows five replies, and Tencent's own client keeps to four. No size is given, so that is a cautious one.
func Platform() connector.Platform {
	return connector.Platform{
		Name: "qq", Title: "QQ", BaseURL: "https://api.sgroup.qq.com", Needs: []string{"app_id", "app_secret"}, Dialect: markup.Plain, Limit: 1900,
		Replies: 4, Window: 59 * time.Minute,
		Open: func(c connector.Config) connector.Connector { return &bot{Config: c} },
	}
}

type bot struct {
	connector.Config
	token connector.Token
}

type outcome struct {
	Code    int
	ErrCode int `json:"err_code"` // beside Code, or in its place
	Message string
}

func (b *bot) authorization(ctx context.Context) (string, error) {
	return b.token.Get(func() (string, time.Duration, error) {
		issuer := b.BaseURL
		if strings.HasSuffix(issuer, "api.sgroup.qq.com") { // the sandbox's too
			issuer = "https://bots.qq.com"
		}
		a, err := b.Do(ctx, http.MethodPost, issuer+"/app/getAppAccessToken", nil, connector.JSON(struct {
			ID     string `json:"appId"`
			Secret string `json:"clientSecret"`
		}{b.AppID, b.AppSecret}))
		var issued struct {
			outcome
			Token   string      `json:"access_token"`
			Seconds json.Number `json:"expires_in"` // which comes in quotes
		}
		if err == nil {
			err = a.Decode(&issued)
		}
		if err == nil && issued.Token == "" {
			e := connector.Errorf(connector.Passing, "%s (%d)", issued.Message, issued.Code)
			if err = e; a.Status < http.StatusTooManyRequests {
				e.Fault, e.Text = connector.Unauthorized, e.Text+": see the bot's id and secret on the open platform"
			}
		}
		seconds, _ := issued.Seconds.Int64()
		return "QQBot " + issued.Token, time.Duration(seconds) * time.Second, err
	})
}

// call decodes into result, which may be nil.
func (b *bot) call(ctx context.Context, method, path string, body connector.Body, result any) error {
	authorization, err := b.authorization(ctx)
	if err != nil {
		return err
	}
	a, err := b.Do(ctx, method, b.BaseURL+path, http.Header{"Authorization": {authorization}}, body)
	if err != nil {
		return err
	} else if a.Status == http.StatusUnauthorized {
		b.token.Drop()
	}
	var o outcome
	err = a.Decode(&o, result)
	if o.Code = cmp.Or(o.Code, o.ErrCode); err != nil || a.Status < http.StatusMultipleChoices || o.Code == repeated {
		return err
	}
	e := connector.Errorf(connector.Passing, "%s (%d)", o.Message, o.Code)
	switch {
	case o.Code == tokenExpired: // whatever the status
		b.token.Drop()
	case a.Status == http.StatusTooManyRequests, o.Code == mediaNotFetched, o.Code == mediaNotConverted:
	case o.Code == tooManyReplies, o.Code == replyTooLate, o.Code == windowSpent, o.Code == windowOver, strings.Contains(o.Message, "msg_id"):
		e.Fault = connector.Closed
	case a.Status != http.StatusUnauthorized && a.Status < http.StatusInternalServerError:
		e.Fault = connector.Refused
	}
	return e
}

func (b *bot) Check(ctx context.Context) (connector.Account, error) {
	var me struct{ Username string }
	err := b.call(ctx, http.MethodGet, "/users/@me", connector.Body{}, &me)
	return connector.Account{ID: b.AppID, Name: me.Username}, err
}

type media struct {
	Info string `json:"file_info"`
}

func (b *bot) Send(ctx context.Context, out connector.Outgoing) error {
	const textMessage, mediaMessage, picture, otherFile = 0, 7, 1, 4
	user := "/v2/users/" + url.PathEscape(out.Sender)
	m := struct {
		Type    int    `json:"msg_type"`
		Content string `json:"content"`
		Media   media  `json:"media,omitzero"`
		ReplyTo string `json:"msg_id"`
		Seq     int    `json:"msg_seq"`
	}{Type: textMessage, Content: out.Text, ReplyTo: out.Address, Seq: out.Reply}
	if out.Plain {
		m.Content = withoutHosts(out.Text)
	}
	if out.File != nil {
		upload := struct {
			Type int    `json:"file_type"`
			Name string `json:"file_name,omitempty"`
			Data []byte `json:"file_data"`
			Send bool   `json:"srv_send_msg"`
		}{Type: otherFile, Name: out.File.Name, Data: out.File.Data}
		if connector.IsPicture(out.File) {
			upload.Type, upload.Name = picture, ""
		}
		if err := b.call(ctx, http.MethodPost, user+"/files", connector.JSON(upload), &m.Media); err != nil {
			return err
		}
		m.Type, m.Content = mediaMessage, cmp.Or(strings.TrimSpace(out.Text), " ") // it must have some
	}
	return b.call(ctx, http.MethodPost, user+"/messages", connector.JSON(m), nil)
}

// withoutHosts puts a look-alike for each dot before a letter, since QQ refuses addresses that the bot's owner has not registered.
func withoutHosts(text string) string {
	runes := []rune(text)
	for i := 1; i < len(runes)-1; i++ {
		if runes[i] == '.' && !unicode.IsSpace(runes[i-1]) && unicode.IsLetter(runes[i+1]) {
			runes[i] = '\u2024'
		}
	}
	return string(runes)
}
