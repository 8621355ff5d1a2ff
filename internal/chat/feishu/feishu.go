// Package feishu connects to Feishu and to Lark, which are one platform in two places, over their long connection.
package feishu

import (
	"context"
	"net/http"
	"net/url"
	"time"

	"github.com/pawl-runtime/pawl/internal/chat/connector"
	"github.com/pawl-runtime/pawl/internal/chat/markup"
)

// The platform's codes.
const (
	tokenInvalid, tenantInvalid, tokenUnknown = 99991663, 99991665, 99991671
	beingSent                                 = 230049
	// The person is outside the app's range, has left, may not be written to, or has stopped the bot.
	unavailable, resigned, forbidden, stopped = 230013, 230029, 230035, 230053
	tooFrequent, chatTooBusy                  = 99991400, 230020
)

// Platform describes Feishu. The limit keeps a request under its 30 KB, whatever must be escaped twice.
func Platform() connector.Platform {
	return connector.Platform{
		Name: "feishu", Title: "Feishu", BaseURL: "https://open.feishu.cn", Needs: []string{"app_id", "app_secret"}, Dialect: markup.Markdown, Limit: 3500,
		Open: func(c connector.Config) connector.Connector { return &bot{Config: c} },
	}
}

// Lark describes the same outside China.
func Lark() connector.Platform {
	p := Platform()
	p.Name, p.Title, p.BaseURL = "lark", "Lark", "https://open.larksuite.com"
	return p
}

type bot struct {
	connector.Config
	token connector.Token
}

type outcome struct {
	Code int
	Msg  string
}

// exchange is a call that trades the app's secret for something.
func (b *bot) exchange(ctx context.Context, path string, body, result any) error {
	a, err := b.Do(ctx, http.MethodPost, b.BaseURL+path, nil, connector.JSON(body))
	var o outcome
	if err == nil {
		err = a.Decode(&o, result)
	}
	const busy, internal, tooManySockets = 1, 1000040343, 1000040350
	switch {
	case err != nil || o.Code == 0:
		return err
	case a.Status >= http.StatusInternalServerError, o.Code == busy, o.Code == internal, o.Code == tooManySockets, o.Code == tooFrequent:
		return connector.Errorf(connector.Passing, "%s (%d)", o.Msg, o.Code)
	}
	return connector.Errorf(connector.Unauthorized, "%s (%d): see the app's id and secret in the developer console", o.Msg, o.Code)
}

func (b *bot) header(ctx context.Context) (http.Header, error) {
	token, err := b.token.Get(func() (string, time.Duration, error) {
		var issued struct {
			Token  string `json:"tenant_access_token"`
			Expire int
		}
		err := b.exchange(ctx, "/open-apis/auth/v3/tenant_access_token/internal", struct {
			ID     string `json:"app_id"`
			Secret string `json:"app_secret"`
		}{b.AppID, b.AppSecret}, &issued)
		return issued.Token, time.Duration(issued.Expire) * time.Second, err
	})
	return http.Header{"Authorization": {"Bearer " + token}}, err
}

func (b *bot) request(ctx context.Context, method, path string, body connector.Body) (connector.Answer, error) {
	header, err := b.header(ctx)
	if err != nil {
		return connector.Answer{}, err
	}
	return b.Do(ctx, method, b.BaseURL+"/open-apis/"+path, header, body)
}

// call decodes into result, which may be nil.
func (b *bot) call(ctx context.Context, method, path string, body connector.Body, result any) error {
	a, err := b.request(ctx, method, path, body)
	if err != nil {
		return err
	}
	return b.judge(a, result)
}

func (b *bot) judge(a connector.Answer, result any) error {
	var o outcome
	if err := a.Decode(&o, result); err != nil || o.Code == 0 && a.Status == http.StatusOK {
		return err
	}
	e := connector.Errorf(connector.Passing, "%s (%d)", o.Msg, o.Code)
	switch e.After = a.Seconds("X-Ogw-Ratelimit-Reset"); o.Code {
	case tokenInvalid, tenantInvalid, tokenUnknown:
		b.token.Drop()
	case tooFrequent, chatTooBusy, beingSent:
	case unavailable, resigned, forbidden, stopped:
		e.Fault = connector.Closed
	default:
		if a.Status == http.StatusBadRequest {
			e.Fault = connector.Refused
		}
	}
	return e
}

func (b *bot) Check(ctx context.Context) (connector.Account, error) {
	var info struct {
		Bot struct {
			Name string `json:"app_name"`
		}
	}
	err := b.call(ctx, http.MethodGet, "bot/v3/info", connector.Body{}, &info)
	return connector.Account{ID: b.AppID, Name: info.Bot.Name}, err
}

// content is that of a message of any type, in either direction.
type content struct {
	Text     string `json:"text,omitempty"`
	ImageKey string `json:"image_key,omitempty"`
	FileKey  string `json:"file_key,omitempty"`
	FileName string `json:"file_name,omitempty"`
	// A post is sent under a language, which every reader falls back on, and comes in without one.
	Post *post `json:"zh_cn,omitempty"`
	post
}

type post struct {
	Title string      `json:"title,omitempty"`
	Lines [][]element `json:"content,omitempty"`
}

type element struct {
	Tag      string `json:"tag"`
	Text     string `json:"text,omitempty"`
	Href     string `json:"href,omitempty"`
	ImageKey string `json:"image_key,omitempty"`
	FileKey  string `json:"file_key,omitempty"`
}

func (b *bot) Send(ctx context.Context, out connector.Outgoing) (err error) {
	var uploaded struct{ Data content }
	kind, c := "post", &uploaded.Data
	switch {
	case out.File != nil && connector.IsPicture(out.File):
		kind = "image"
		err = b.call(ctx, http.MethodPost, "im/v1/images", connector.Multipart(url.Values{"image_type": {"message"}}, "image", out.File), &uploaded)
	case out.File != nil:
		kind = "file"
		err = b.call(ctx, http.MethodPost, "im/v1/files", connector.Multipart(url.Values{"file_type": {"stream"}, "file_name": {out.File.Name}}, "file", out.File), &uploaded)
	case out.Plain:
		kind, c.Text = "text", out.Text
	default:
		c.Post = &post{Lines: [][]element{{{Tag: "md", Text: out.Text}}}}
	}
	if err != nil {
		return err
	}
	return b.call(ctx, http.MethodPost, "im/v1/messages?receive_id_type=chat_id", connector.JSON(struct {
		To      string `json:"receive_id"`
		Type    string `json:"msg_type"`
		Content string `json:"content"`
		UUID    string `json:"uuid"` // for an hour, one that has been sent is not sent again
	}{out.Address, kind, string(connector.JSON(c).Data), out.ID}), nil)
}
