package wechat

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/pawl-runtime/pawl/internal/chat/connector"
)

// pollWithin ends a poll that the server holds, so that the caller's own request does not time out.
const pollWithin = 20 * time.Second

// signIn binds a bot to the person who scans a QR code. Binding one for someone else, which needs a real-name check, is left out.
func signIn(ctx context.Context, s *connector.SignIn, digits string) error {
	if s.Key == "" {
		var code struct {
			Key     string `json:"qrcode"`
			Content string `json:"qrcode_img_content"`
		}
		body := connector.Body{Type: "application/json", Data: []byte(`{"local_token_list":[]}`)}
		if err := ask(ctx, s, http.MethodPost, "get_bot_qrcode?bot_type=3", body, &code); err != nil {
			return err
		} else if code.Key == "" || code.Content == "" {
			return errors.New("WeChat gave no QR code")
		}
		s.State, s.Key, s.QR = connector.Waiting, code.Key, code.Content
		return nil
	}
	query := url.Values{"qrcode": {s.Key}}
	if digits != "" {
		query.Set("verify_code", digits)
	}
	var poll struct {
		Status   string
		Token    string `json:"bot_token"`
		Bot      string `json:"ilink_bot_id"`
		BaseURL  string `json:"baseurl"`
		Redirect string `json:"redirect_host"`
	}
	polling, cancel := context.WithTimeout(ctx, pollWithin)
	defer cancel()
	switch err := ask(polling, s, http.MethodGet, "get_qrcode_status?"+query.Encode(), connector.Body{}, &poll); {
	case err != nil && polling.Err() != nil, poll.Status == "wait":
	case err != nil:
		return err
	case strings.Contains(poll.Status, "need_verifycode"):
		s.State = connector.NeedsDigits
	case poll.Status == "scaned", poll.Status == "scaned_but_redirect" && poll.Redirect == "":
		s.State = connector.Scanned
	case poll.Status == "scaned_but_redirect":
		s.State = connector.Scanned
		return s.MoveTo("https://" + poll.Redirect)
	case poll.Status == "confirmed":
		s.State, s.Token, s.AppID = connector.Confirmed, poll.Token, poll.Bot
		return s.MoveTo(cmp.Or(poll.BaseURL, s.BaseURL))
	case poll.Status == "expired":
		return errors.New("the QR code has expired: start again")
	case poll.Status == "verify_code_blocked":
		return errors.New("the digits were wrong too often: start again")
	default:
		return fmt.Errorf("WeChat gave no credentials, but the status %.40q", poll.Status)
	}
	return nil
}

func ask(ctx context.Context, s *connector.SignIn, method, path string, body connector.Body, result any) error {
	a, err := s.Do(ctx, method, s.BaseURL+"/ilink/bot/"+path, header(method), body)
	if err != nil {
		return err
	} else if a.Status != http.StatusOK {
		return fmt.Errorf("WeChat answered %d", a.Status)
	}
	return a.Decode(result)
}
