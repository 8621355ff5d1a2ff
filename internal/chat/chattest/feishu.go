package chattest

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"github.com/pawl-runtime/pawl/internal/resource"
)

type feishu struct {
	*Fake
	uploads map[string]File
	uuids   map[string]bool
}

// Feishu starts a fake of the open platform and of its long connection.
func Feishu(t testing.TB) *Fake {
	f := &feishu{start(t, "feishu", resource.ChatCredentials{AppID: "cli_a1", AppSecret: "feishu-secret"}), map[string]File{}, map[string]bool{}}
	exchange := func(path, id, secret string, give func() object) {
		f.mux.HandleFunc("POST "+path, func(w http.ResponseWriter, r *http.Request) {
			var body map[string]string
			if json.NewDecoder(r.Body).Decode(&body) != nil || body[id] != f.Credentials.AppID || body[secret] != f.Credentials.AppSecret || f.revoked {
				reply(w, http.StatusOK, object{"code": 514, "msg": "auth failed"})
				return
			}
			reply(w, http.StatusOK, give())
		})
	}
	exchange("/open-apis/auth/v3/tenant_access_token/internal", "app_id", "app_secret", func() object {
		return object{"code": 0, "tenant_access_token": f.shortToken(), "expire": 7200}
	})
	exchange("/callback/ws/endpoint", "AppID", "AppSecret", func() object {
		return object{"code": 0, "data": object{"URL": f.socketURL("/ws/v2?device_id=1&service_id=33"), "ClientConfig": object{"PingInterval": 120}}}
	})
	authorized := func(r *http.Request) bool { return r.Header.Get("Authorization") == "Bearer "+f.shortToken() }
	for pattern, call := range map[string]func(http.ResponseWriter, *http.Request) (int, object){
		"GET /open-apis/bot/v3/info": func(http.ResponseWriter, *http.Request) (int, object) {
			return http.StatusOK, object{"code": 0, "bot": object{"app_name": "Pawl", "open_id": "ou_bot"}}
		},
		"POST /open-apis/im/v1/messages": f.send, "POST /open-apis/im/v1/images": f.keep("image", "message"), "POST /open-apis/im/v1/files": f.keep("file", "stream"),
	} {
		f.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			status, body := http.StatusBadRequest, object{"code": 99991663, "msg": "Invalid access token for authorization"}
			if authorized(r) {
				status, body = call(w, r)
			}
			reply(w, status, body)
		})
	}
	f.serveFiles("/open-apis/im/v1/messages/{message}/resources/{id}", func(r *http.Request) bool {
		return authorized(r) && isPicture(f.file(r.PathValue("id"))) == (r.FormValue("type") == "image")
	})
	f.mux.HandleFunc("GET /ws/v2", func(w http.ResponseWriter, r *http.Request) {
		f.serveSocket(w, r, func(s *socket) { s.next = f.acked }, f.hear, f.deliver, func(*socket) {})
	})
	return f.Fake
}

func feishuInvalid(why string) (int, object) {
	return http.StatusBadRequest, object{"code": 230001, "msg": "Your request contains an invalid request parameter, ext=" + why}
}

func (f *feishu) keep(kind, use string) func(http.ResponseWriter, *http.Request) (int, object) {
	return func(_ http.ResponseWriter, r *http.Request) (int, object) {
		file, key := upload(r, kind), fmt.Sprint(kind, len(f.uploads))
		if len(file.Data) == 0 || r.FormValue(kind+"_type") != use || kind == "file" && r.FormValue("file_name") == "" {
			return feishuInvalid("invalid " + kind)
		}
		f.uploads[key] = file
		return http.StatusOK, object{"code": 0, "data": object{kind + "_key": key}}
	}
}

func (f *feishu) send(w http.ResponseWriter, r *http.Request) (int, object) {
	if f.isLimited(true) {
		w.Header().Set("X-Ogw-Ratelimit-Reset", "1")
		return http.StatusBadRequest, object{"code": 99991400, "msg": "request trigger frequency limit"}
	}
	raw, _ := io.ReadAll(r.Body)
	var body map[string]string
	var content struct {
		Text     string
		ImageKey string `json:"image_key"`
		FileKey  string `json:"file_key"`
		Post     struct {
			Content [][]struct{ Tag, Text string }
		} `json:"zh_cn"`
	}
	if json.Unmarshal(raw, &body) != nil || json.Unmarshal([]byte(body["content"]), &content) != nil || len(raw) > 30_000 || len(body["uuid"]) > 50 {
		return feishuInvalid("invalid content")
	}
	to, ok := strings.CutPrefix(body["receive_id"], "oc_")
	s := Sent{To: to}
	switch lines := content.Post.Content; body["msg_type"] {
	case "text":
		s.Text = content.Text
	case "image":
		s.File = f.uploads[content.ImageKey]
	case "file":
		s.File = f.uploads[content.FileKey]
	case "post":
		if len(lines) == 1 && len(lines[0]) == 1 && lines[0][0].Tag == "md" {
			s.Text = lines[0][0].Text
		}
	}
	if !ok || r.FormValue("receive_id_type") != "chat_id" || s.Text == "" && s.File.Data == nil || f.isRefused(s.Text) {
		return feishuInvalid("invalid receive_id or content")
	} else if !f.uuids[body["uuid"]] {
		f.sent, f.uuids[body["uuid"]] = append(f.sent, s), true
	}
	return http.StatusOK, object{"code": 0}
}

// hear knows an answer by its start, which is the seq that it was sent with.
func (f *feishu) hear(_ *socket, frame []byte) {
	if bytes.HasPrefix(frame, binary.AppendUvarint([]byte{0x08}, uint64(f.acked+1))) && bytes.Contains(frame, []byte(`"code":200`)) {
		f.acked++
	}
}

// deliver sends each event in two pieces, the last first.
func (f *feishu) deliver(s *socket) {
	m := f.stream[s.next]
	kind, content, chat := "text", object{"text": m.text}, "p2p"
	if len(m.files) > 0 && isPicture(m.files[0]) {
		kind, content = "post", object{"title": "", "content": [][]object{{{"tag": "text", "text": m.text}}, {{"tag": "img", "image_key": fileID(m, 0)}}}}
	} else if len(m.files) > 0 {
		kind, content = "file", object{"file_key": fileID(m, 0), "file_name": m.files[0].Name}
	}
	if m.group {
		chat = "group"
	}
	inner, _ := json.Marshal(content)
	event, _ := json.Marshal(object{"schema": "2.0", "header": object{"event_type": "im.message.receive_v1"}, "event": object{
		"sender": object{"sender_type": "user", "sender_id": object{"open_id": m.from}},
		"message": object{"message_id": fmt.Sprint("om_", m.id), "chat_id": "oc_" + m.from, "chat_type": chat, "message_type": kind,
			"create_time": fmt.Sprint(m.time.UnixMilli()), "content": string(inner)},
	}})
	field := func(tag byte, value string) string {
		return string(binary.AppendUvarint([]byte{tag}, uint64(len(value)))) + value
	}
	header := func(key, value string) string { return field(0x2a, field(0x0a, key)+field(0x12, value)) }
	for i, piece := range [][]byte{event[50:], event[:50]} {
		frame := string(binary.AppendUvarint([]byte{0x08}, uint64(s.next+1))) + "\x10\x07\x18\x21\x20\x01" + header("type", "event") +
			header("message_id", strconv.Itoa(s.next)) + header("sum", "2") + header("seq", strconv.Itoa(1-i)) + field(0x42, string(piece))
		_ = s.conn.Write(s.ctx, websocket.MessageBinary, []byte(frame))
	}
}
