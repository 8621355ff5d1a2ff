package chattest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/pawl-runtime/pawl/internal/resource"
)

type slack struct {
	*Fake
	uploads map[string]File
}

// Slack starts a fake of the Web API and of Socket Mode.
func Slack(t testing.TB) *Fake {
	f := &slack{start(t, "slack", resource.ChatCredentials{Token: "xoxb-secret", AppToken: "xapp-secret"}), map[string]File{}}
	f.mux.HandleFunc("POST /{method}", func(w http.ResponseWriter, r *http.Request) {
		if r.PathValue("method") == "chat.postMessage" && f.isLimited(true) {
			w.Header().Set("Retry-After", "1")
			reply(w, http.StatusTooManyRequests, object{"ok": false, "error": "ratelimited"})
			return
		}
		result := f.call(r)
		result["ok"] = result["error"] == nil
		reply(w, http.StatusOK, result)
	})
	f.mux.HandleFunc("POST /upload/{id}", func(_ http.ResponseWriter, r *http.Request) { f.uploads[r.PathValue("id")] = upload(r, "file") })
	f.serveFiles("/files-pri/{id}", func(r *http.Request) bool { return r.Header.Get("Authorization") == "Bearer "+f.Credentials.Token })
	f.mux.HandleFunc("GET /link", func(w http.ResponseWriter, r *http.Request) {
		f.serveSocket(w, r, f.greet, f.hear, f.deliver, func(s *socket) { s.send(object{"type": "disconnect", "reason": "refresh_requested"}) })
	})
	return f.Fake
}

func (f *slack) call(r *http.Request) object {
	method, token := r.PathValue("method"), f.Credentials.Token
	if method == "apps.connections.open" {
		token = f.Credentials.AppToken
	}
	if f.revoked || r.Header.Get("Authorization") != "Bearer "+token {
		return object{"error": "invalid_auth"}
	}
	switch method {
	case "auth.test":
		return object{"user": "pawl", "user_id": "U1", "team_id": "T1", "bot_id": "B1"}
	case "apps.connections.open":
		return object{"url": f.socketURL("/link?ticket=1")}
	case "files.getUploadURLExternal":
		id := r.FormValue("length") + ":" + r.FormValue("filename")
		return object{"upload_url": f.URL + "/upload/" + id, "file_id": id}
	case "files.completeUploadExternal":
		var files []struct{ ID string }
		if json.Unmarshal([]byte(r.FormValue("files")), &files) != nil || len(files) != 1 {
			return object{"error": "invalid_arguments"}
		} else if file := f.uploads[files[0].ID]; files[0].ID == fmt.Sprint(len(file.Data), ":", file.Name) {
			return f.post(r.FormValue("channel_id"), Sent{File: file})
		}
		return object{"error": "file_not_found"}
	case "chat.postMessage":
		text := r.FormValue("text")
		if utf8.RuneCountInString(text) > 4000 {
			f.t.Error("Slack would cut a message of more than 4,000 characters anywhere")
		}
		if strings.Contains(regexp.MustCompile(`<https?://[^<>]+>`).ReplaceAllString(text, ""), "<") {
			f.t.Errorf("Slack would take a < for a mention or a link in %q", text)
		} else if text == "" {
			return object{"error": "no_text"}
		}
		return f.post(r.FormValue("channel"), Sent{Text: text})
	}
	return object{"error": "unknown_method"}
}

func (f *slack) post(channel string, s Sent) object {
	var ok bool
	if s.To, ok = strings.CutPrefix(channel, "D"); !ok {
		return object{"error": "channel_not_found"}
	}
	f.sent = append(f.sent, s)
	return object{}
}

func (f *slack) greet(s *socket) {
	s.send(object{"type": "hello", "num_connections": 1})
	s.next = f.acked
}

func (f *slack) hear(_ *socket, frame []byte) {
	var ack struct {
		ID string `json:"envelope_id"`
	}
	if json.Unmarshal(frame, &ack) == nil && ack.ID == strconv.Itoa(f.acked) {
		f.acked++
	}
}

func (f *slack) deliver(s *socket) {
	m := f.stream[s.next]
	event := object{
		"type": "message", "user": m.from, "channel": "D" + m.from, "channel_type": "im", "ts": fmt.Sprintf("%d.%06d", m.time.Unix(), m.id),
		"text": strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(m.text),
	}
	if m.group {
		event["channel"], event["channel_type"] = "C1", "channel"
	}
	var files []object
	for i, file := range m.files {
		files = append(files, object{"name": file.Name, "mimetype": http.DetectContentType(file.Data), "url_private": f.URL + "/files-pri/" + fileID(m, i)})
		event["subtype"], event["files"] = "file_share", files
	}
	s.send(object{"type": "events_api", "envelope_id": strconv.Itoa(s.next), "payload": object{"type": "event_callback", "event": event}})

	// A bot also hears its own messages, and people's edits.
	for _, other := range []object{{"bot_id": "B1"}, {"subtype": "message_changed"}} {
		other["type"], other["channel_type"], other["user"], other["text"], other["ts"] = "message", "im", m.from, "An echo", "1.1"
		s.send(object{"type": "events_api", "envelope_id": "other", "payload": object{"event": other}})
	}
}
