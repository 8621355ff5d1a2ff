package chattest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/pawl-runtime/pawl/internal/resource"
)

type qq struct {
	*Fake
	uploads map[string]File
	replies map[string][]int // the msg_seqs that each message has had
}

// QQ starts a fake of the bot platform and of its gateway.
func QQ(t testing.TB) *Fake {
	f := &qq{start(t, "qq", resource.ChatCredentials{AppID: "11111111", AppSecret: "qq-secret"}), map[string]File{}, map[string][]int{}}
	f.mux.HandleFunc("POST /app/getAppAccessToken", func(w http.ResponseWriter, r *http.Request) {
		var body map[string]string
		if json.NewDecoder(r.Body).Decode(&body) != nil || body["appId"] != f.Credentials.AppID || body["clientSecret"] != f.Credentials.AppSecret || f.revoked {
			reply(w, http.StatusOK, object{"code": 11251, "message": "wrong appid"})
			return
		}
		reply(w, http.StatusOK, object{"access_token": f.shortToken(), "expires_in": "7200"})
	})
	for pattern, call := range map[string]func(*http.Request) (int, object){
		"GET /users/@me": func(*http.Request) (int, object) { return http.StatusOK, object{"id": "1", "username": "Pawl"} },
		"GET /gateway":   func(*http.Request) (int, object) { return http.StatusOK, object{"url": f.socketURL("/websocket")} },

		"POST /v2/users/{user}/messages": f.send, "POST /v2/users/{user}/files": f.keep,
	} {
		f.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			status, body := http.StatusUnauthorized, object{"code": 11243, "message": "wrong token"}
			if r.Header.Get("Authorization") == "QQBot "+f.shortToken() && !f.revoked {
				status, body = call(r)
			}
			reply(w, status, body)
		})
	}
	f.serveFiles("/download/{id}", func(r *http.Request) bool { return r.Header.Get("Authorization") == "" })
	f.mux.HandleFunc("GET /websocket", func(w http.ResponseWriter, r *http.Request) {
		f.serveSocket(w, r, func(s *socket) { s.send(object{"op": 10, "d": object{"heartbeat_interval": 45000}}) },
			f.hear, f.deliver, func(s *socket) { s.send(object{"op": 7}) })
	})
	return f.Fake
}

func qqID(m said) string { return fmt.Sprint("ROBOT1.0_", strings.Repeat("x", 250), m.id) }

// hear keeps a session for as long as its token. A new one gets only what no connection was given.
func (f *qq) hear(s *socket, frame []byte) {
	var p struct {
		Op int
		D  struct {
			Token        string
			Session      string `json:"session_id"`
			Seq, Intents int
		}
	}
	_ = json.Unmarshal(frame, &p) // a heartbeat has a number for its data
	switch session := fmt.Sprint("session-", f.issue); {
	case p.Op == 1:
		s.send(object{"op": 11})
	case p.D.Token != "QQBot "+f.shortToken(), p.Op == 6 && p.D.Session != session, p.Op == 2 && p.D.Intents != 1<<25:
		s.send(object{"op": 9, "d": false})
	case p.Op == 6:
		s.next = p.D.Seq - 1
		s.send(object{"op": 0, "s": p.D.Seq, "t": "RESUMED", "d": ""})
	case p.Op == 2:
		s.next = f.acked
		s.send(object{"op": 0, "s": f.acked + 1, "t": "READY", "d": object{"session_id": session}})
	}
}

func (f *qq) deliver(s *socket) {
	m, kind := f.stream[s.next], "C2C_MESSAGE_CREATE"
	if m.group {
		kind = "GROUP_AT_MESSAGE_CREATE"
	}
	var attachments []object
	for i, file := range m.files {
		attachments = append(attachments, object{"filename": file.Name, "url": f.URL + "/download/" + fileID(m, i)})
	}
	s.send(object{"op": 0, "s": s.next + 2, "t": kind, "d": object{
		"id": qqID(m), "author": object{"user_openid": m.from}, "content": m.text, "timestamp": m.time.Format(time.RFC3339), "attachments": attachments,
	}})
	f.acked = max(f.acked, s.next+1) // the gateway asks for no acknowledgement
	f.announce()
}

func (f *qq) keep(r *http.Request) (int, object) {
	var body struct {
		Type int    `json:"file_type"`
		Name string `json:"file_name"`
		Data []byte `json:"file_data"`
		Send bool   `json:"srv_send_msg"`
	}
	if json.NewDecoder(r.Body).Decode(&body) != nil || body.Send || (body.Type == 1) != isPicture(File{Data: body.Data}) {
		return http.StatusBadRequest, object{"code": 304010, "message": "wrong media"}
	}
	info := fmt.Sprint("info", len(f.uploads))
	f.uploads[info] = File{Name: body.Name, Data: body.Data}
	return http.StatusOK, object{"file_info": info, "ttl": 0}
}

func (f *qq) send(r *http.Request) (int, object) {
	var body struct {
		Content string
		Type    int    `json:"msg_type"`
		ReplyTo string `json:"msg_id"`
		Seq     int    `json:"msg_seq"`
		Media   struct {
			Info string `json:"file_info"`
		}
	}
	err := json.NewDecoder(r.Body).Decode(&body)
	s := Sent{To: r.PathValue("user"), Text: body.Content, File: f.uploads[body.Media.Info]}
	i := slices.IndexFunc(f.stream, func(m said) bool { return qqID(m) == body.ReplyTo && m.from == s.To })
	refuse := func(code int, message string) (int, object) {
		return http.StatusBadRequest, object{"code": code, "message": message}
	}
	switch {
	case f.isLimited(false):
		return http.StatusTooManyRequests, object{"code": 22009, "message": "msg limit exceed"}
	case err != nil || i < 0 || s.Text == "" || (body.Type == 7) != (s.File.Data != nil) || utf8.RuneCountInString(s.Text) > 2000:
		f.t.Errorf("QQ was sent a message that is malformed, or no reply: %+v", body)
		return refuse(50006, "bad message")
	case slices.Contains(f.replies[body.ReplyTo], body.Seq):
		return refuse(40054005, "消息被去重，请检查请求msgseq")
	case time.Since(f.stream[i].time)+f.skew > time.Hour:
		return refuse(304027, "MSG_EXPIRE")
	case len(f.replies[body.ReplyTo]) >= 5:
		return refuse(22009, "msg limit exceed")
	case regexp.MustCompile(`\w\.(com|org)\b`).MatchString(s.Text):
		return refuse(304003, "URL_NOT_ALLOWED")
	}
	f.sent, f.replies[body.ReplyTo] = append(f.sent, s), append(f.replies[body.ReplyTo], body.Seq)
	if f.loses {
		f.loses = false
		return http.StatusGatewayTimeout, object{}
	}
	return http.StatusOK, object{"id": "1"}
}
