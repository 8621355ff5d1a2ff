package chattest

import (
	"context"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/pawl-runtime/pawl/internal/resource"
)

type telegram struct {
	*Fake
	polls int
}

// Telegram starts a fake of the Bot API.
func Telegram(t testing.TB) *Fake {
	f := &telegram{Fake: start(t, "telegram", resource.ChatCredentials{Token: "4242:telegram-secret"})}
	methods := map[string]func(*http.Request) (int, any){
		"getMe": func(*http.Request) (int, any) {
			return http.StatusOK, object{"id": 4242, "is_bot": true, "username": "pawl_bot"}
		},
		"getUpdates": f.getUpdates, "getFile": f.getFile, "sendMessage": f.send, "sendDocument": f.send,
	}
	f.mux.HandleFunc("POST /{bot}/{method}", func(w http.ResponseWriter, r *http.Request) {
		status, result := http.StatusNotFound, any("Not Found")
		if r.PathValue("bot") != "bot"+f.Credentials.Token || f.revoked {
			status, result = http.StatusUnauthorized, "Unauthorized"
		} else if method := methods[r.PathValue("method")]; method != nil {
			status, result = method(r)
		}
		switch status {
		case http.StatusOK:
			reply(w, status, object{"ok": true, "result": result})
		case http.StatusTooManyRequests:
			reply(w, status, object{"ok": false, "error_code": status, "description": result, "parameters": object{"retry_after": 1}})
		default:
			reply(w, status, object{"ok": false, "error_code": status, "description": result})
		}
	})
	f.mux.HandleFunc("GET /file/bot"+f.Credentials.Token+"/documents/{id}", func(w http.ResponseWriter, r *http.Request) {
		_, _ = w.Write(f.file(r.PathValue("id")).Data)
	})
	return f.Fake
}

// fileID names a file that was sent to the bot.
func fileID(m said, i int) string { return fmt.Sprint(m.id, "-", i) }

func (f *Fake) file(id string) File {
	var message, i int
	_, _ = fmt.Sscanf(id, "%d-%d", &message, &i)
	return f.stream[message-1].files[i]
}

func (f *telegram) getUpdates(r *http.Request) (int, any) {
	offset, _ := strconv.Atoi(r.FormValue("offset"))
	seconds, _ := strconv.Atoi(r.FormValue("timeout"))
	f.acked, f.polls = max(f.acked, offset-1), f.polls+1
	f.announce()
	ctx, cancel := context.WithTimeout(r.Context(), time.Duration(seconds)*time.Second)
	defer cancel()
	poll, epoch := f.polls, f.epoch
	switch f.await(ctx, func() bool { return f.acked < len(f.stream) || f.polls != poll || f.epoch != epoch }); {
	case f.polls != poll:
		return http.StatusConflict, "Conflict: terminated by other getUpdates request; make sure that only one bot instance is running"
	case f.epoch != epoch:
		return http.StatusBadGateway, "Bad Gateway"
	}
	updates := []object{}
	for i, m := range f.stream[f.acked:min(len(f.stream), f.acked+100)] {
		from := json.Number(m.from)
		message := object{"message_id": m.id, "date": m.time.Unix(), "from": object{"id": from, "first_name": "Person " + m.from}, "chat": object{"id": from, "type": "private"}}
		if m.group {
			message["chat"] = object{"id": -100, "type": "supergroup"}
		}
		switch {
		case len(m.files) == 0:
			message["text"] = m.text
		case isPicture(m.files[0]):
			message["caption"], message["photo"] = m.text, []object{{"file_id": "thumbnail"}, {"file_id": fileID(m, 0)}}
		default:
			message["caption"], message["document"] = m.text, object{"file_id": fileID(m, 0), "file_name": m.files[0].Name}
		}
		updates = append(updates, object{"update_id": f.acked + i + 1, "message": message})
	}
	return http.StatusOK, updates
}

func isPicture(f File) bool { return strings.HasPrefix(http.DetectContentType(f.Data), "image/") }

func (f *telegram) getFile(r *http.Request) (int, any) {
	if len(f.file(r.FormValue("file_id")).Data) > 20<<20 {
		return http.StatusBadRequest, "Bad Request: file is too big"
	}
	return http.StatusOK, object{"file_path": "documents/" + r.FormValue("file_id")}
}

func (f *telegram) send(r *http.Request) (int, any) {
	s := Sent{To: r.FormValue("chat_id"), Text: r.FormValue("text"), File: upload(r, "document")}
	visible, err := s.Text, error(nil)
	if r.FormValue("parse_mode") == "HTML" {
		visible, err = withoutTags(s.Text)
	}
	switch {
	case f.isLimited(true):
		return http.StatusTooManyRequests, "Too Many Requests: retry after 1"
	case f.blocked[s.To]:
		return http.StatusForbidden, "Forbidden: bot was blocked by the user"
	case err != nil, f.isRefused(s.Text):
		return http.StatusBadRequest, "Bad Request: can't parse entities"
	case strings.TrimSpace(visible) == "" && len(s.File.Data) == 0:
		return http.StatusBadRequest, "Bad Request: message text is empty"
	case len(utf16.Encode([]rune(visible))) > 4096:
		return http.StatusBadRequest, "Bad Request: message is too long"
	}
	f.sent = append(f.sent, s)
	return http.StatusOK, object{"message_id": len(f.sent)}
}

func withoutTags(html string) (string, error) {
	var text strings.Builder
	for d := xml.NewDecoder(strings.NewReader("<b>" + html + "</b>")); ; {
		token, err := d.Token()
		if errors.Is(err, io.EOF) {
			return text.String(), nil
		} else if err != nil {
			return "", err
		}
		switch token := token.(type) {
		case xml.CharData:
			text.Write(token)
		case xml.StartElement:
			if !slices.Contains([]string{"b", "i", "u", "s", "a", "code", "pre", "blockquote"}, token.Name.Local) {
				return "", fmt.Errorf("unsupported start tag %q", token.Name.Local)
			}
		}
	}
}
