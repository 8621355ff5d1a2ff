// Package slack connects to Slack in Socket Mode.
package slack

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/pawl-runtime/pawl/internal/chat/connector"
	"github.com/pawl-runtime/pawl/internal/chat/markup"
)

// Platform describes Slack. It takes longer messages, but cuts them wherever they reach 4,000 characters.
func Platform() connector.Platform {
	return connector.Platform{
		Name: "slack", Title: "Slack", BaseURL: "https://slack.com/api", Needs: []string{"token", "app_token"}, Dialect: markup.Mrkdwn, Limit: 3900,
		Open: func(c connector.Config) connector.Connector { return bot{c} },
	}
}

type bot struct{ connector.Config }

func bearer(token string) http.Header { return http.Header{"Authorization": {"Bearer " + token}} }

// call decodes into result, which may be nil.
func (b bot) call(ctx context.Context, token, method string, fields url.Values, result any) error {
	a, err := b.Do(ctx, http.MethodPost, b.BaseURL+"/"+method, bearer(token), connector.Form(fields))
	if err != nil {
		return err
	} else if a.Status == http.StatusTooManyRequests {
		return &connector.Error{After: a.Seconds("Retry-After"), Text: method + ": the rate limit is reached"}
	}
	var reply struct {
		OK            bool
		Error, Needed string
	}
	if err := a.Decode(&reply, result); err != nil || reply.OK {
		return err
	}
	e := connector.Errorf(connector.Passing, "%s: %s", method, reply.Error)
	switch reply.Error {
	case "invalid_auth", "not_authed", "account_inactive", "token_revoked", "token_expired", "not_allowed_token_type":
		e.Fault, e.Text = connector.Unauthorized, e.Text+": the bot token starts with xoxb-, and the app-level token with xapp-"
	case "team_disabled", "user_removed_from_team":
		e.Fault = connector.Unauthorized
	case "messages_tab_disabled":
		e.Fault, e.Text = connector.Closed, e.Text+": turn on the Messages tab under App Home"
	case "missing_scope":
		if e.Fault, e.Text = connector.Unauthorized, e.Text+": give the app "+reply.Needed; strings.HasPrefix(method, "files.") {
			e.Fault = connector.Refused // texts still go
		}
	case "channel_not_found", "is_archived", "not_in_channel":
		e.Fault = connector.Closed
	case "msg_too_long", "no_text", "invalid_arguments":
		e.Fault = connector.Refused
	case "internal_error", "fatal_error", "service_unavailable", "request_timeout", "ratelimited", "rate_limited":
	default:
		if strings.HasPrefix(method, "files.") { // a workspace has many ways to forbid a file
			e.Fault = connector.Refused
		}
	}
	return e
}

func (b bot) Check(ctx context.Context) (connector.Account, error) {
	var me struct {
		User   string
		UserID string `json:"user_id"`
		TeamID string `json:"team_id"`
	}
	err := b.call(ctx, b.Token, "auth.test", nil, &me)
	if err == nil {
		_, err = b.socketURL(ctx) // Slack sends nothing to one that is never opened
	}
	return connector.Account{ID: me.TeamID + "/" + me.UserID, Name: "@" + me.User}, err
}

func (b bot) Send(ctx context.Context, out connector.Outgoing) error {
	if out.File != nil {
		return b.upload(ctx, out)
	} else if out.Plain {
		out.Text = markup.Mrkdwn.Escape(out.Text)
	}
	return b.call(ctx, b.Token, "chat.postMessage", url.Values{
		"channel": {out.Address}, "text": {out.Text}, "mrkdwn": {strconv.FormatBool(!out.Plain)},
		"unfurl_links": {"false"}, "unfurl_media": {"false"}, // or a model could have Slack fetch any address
	}, nil)
}

func (b bot) upload(ctx context.Context, out connector.Outgoing) error {
	var place struct {
		URL string `json:"upload_url"`
		ID  string `json:"file_id"`
	}
	err := b.call(ctx, b.Token, "files.getUploadURLExternal", url.Values{"filename": {out.File.Name}, "length": {strconv.Itoa(len(out.File.Data))}}, &place)
	if err = cmp.Or(err, b.checkOwn(place.URL)); err != nil {
		return err
	}
	if a, err := b.Do(ctx, http.MethodPost, place.URL, bearer(b.Token), connector.Multipart(nil, "file", out.File)); err != nil {
		return err
	} else if err := a.Transferred("upload"); err != nil {
		return err
	}
	type file struct {
		ID string `json:"id"`
	}
	return b.call(ctx, b.Token, "files.completeUploadExternal", url.Values{"channel_id": {out.Address}, "files": {string(connector.JSON([]file{{place.ID}}).Data)}}, nil)
}

// checkOwn keeps the token from a file that is kept elsewhere, whose address is the sender's to choose.
func (b bot) checkOwn(address string) error {
	base, _ := url.Parse(b.BaseURL)
	if u, err := url.Parse(address); err != nil || u.Host != base.Host && !strings.HasSuffix(u.Host, "."+base.Host) {
		return connector.Errorf(connector.Refused, "it is not kept on Slack")
	}
	return nil
}
