package chattest

import (
	"bytes"
	"crypto/aes"
	"crypto/md5"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/pawl-runtime/pawl/internal/resource"
)

// Digits are what the phone shows when WeChat's QR code has been scanned.
const Digits = "4711"

const wechatKey = "key of 16 bytes!"

type wechat struct {
	*Fake
	uploads  map[string][]byte // by the MD5 of their plain text
	verified bool
}

type wechatRequest struct {
	Info struct {
		Version string `json:"channel_version"`
	} `json:"base_info"`
	Cursor string `json:"get_updates_buf"`
	MD5    string `json:"rawfilemd5"`
	Msg    struct {
		To      string `json:"to_user_id"`
		Context string `json:"context_token"`
		Type    int    `json:"message_type"`
		Items   []struct {
			Text  struct{ Text string } `json:"text_item"`
			Image wechatMedia           `json:"image_item"`
			File  wechatMedia           `json:"file_item"`
		} `json:"item_list"`
	}
}

type wechatMedia struct {
	Name  string `json:"file_name"`
	Media struct {
		Query string `json:"encrypt_query_param"`
		Key   []byte `json:"aes_key"`
	}
}

// WeChat starts a fake of the bot API, its CDN and its sign-in.
func WeChat(t testing.TB) *Fake {
	f := &wechat{Fake: start(t, "wechat", resource.ChatCredentials{Token: "wechat-secret", AppID: "b0b@im.bot"}), uploads: map[string][]byte{}}
	for path, call := range map[string]func(*http.Request, wechatRequest) object{
		"msg/notifystart": func(*http.Request, wechatRequest) object { return object{"ret": 0} },
		"getuploadurl":    func(_ *http.Request, body wechatRequest) object { return object{"upload_param": body.MD5} },
		"getupdates":      f.getUpdates, "sendmessage": f.send,
	} {
		f.mux.HandleFunc("POST /ilink/bot/"+path, func(w http.ResponseWriter, r *http.Request) {
			var body wechatRequest
			switch err := json.NewDecoder(r.Body).Decode(&body); {
			case err != nil, strings.Count(body.Info.Version, ".") < 2, r.Header.Get("AuthorizationType") != "ilink_bot_token", r.Header.Get("X-Wechat-Uin") == "":
				reply(w, http.StatusBadRequest, object{})
			case f.revoked || r.Header.Get("Authorization") != "Bearer "+f.Credentials.Token:
				reply(w, http.StatusOK, object{"errcode": -14, "errmsg": "session timeout"})
			default:
				reply(w, http.StatusOK, call(r, body))
			}
		})
	}
	f.mux.HandleFunc("POST /c2c/upload", func(w http.ResponseWriter, r *http.Request) {
		f.uploads[r.FormValue("encrypted_query_param")], _ = io.ReadAll(r.Body)
		w.Header().Set("X-Encrypted-Param", r.FormValue("encrypted_query_param"))
	})
	f.mux.HandleFunc("GET /c2c/download", func(w http.ResponseWriter, r *http.Request) {
		data := f.file(r.FormValue("encrypted_query_param")).Data
		pad := aes.BlockSize - len(data)%aes.BlockSize
		cipher, _ := aes.NewCipher([]byte(wechatKey))
		for block := range slices.Chunk(slices.Concat(data, bytes.Repeat([]byte{byte(pad)}, pad)), aes.BlockSize) {
			cipher.Encrypt(block, block)
			_, _ = w.Write(block)
		}
	})
	f.mux.HandleFunc("POST /ilink/bot/get_bot_qrcode", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, http.StatusOK, object{"qrcode": "q1", "qrcode_img_content": f.URL + "/q/q1?bot_type=3"})
	})
	f.mux.HandleFunc("GET /ilink/bot/get_qrcode_status", func(w http.ResponseWriter, r *http.Request) { reply(w, http.StatusOK, f.signIn(r)) })
	return f.Fake
}

// Scan has a phone scan WeChat's QR code.
func (f *Fake) Scan() { f.change(func() { f.scanned = true }) }

func (f *wechat) signIn(r *http.Request) object {
	switch {
	case r.FormValue("qrcode") != "q1":
		return object{"status": "expired"}
	case !f.await(r.Context(), func() bool { return f.scanned }):
		return object{"status": "wait"}
	case f.verified:
		return object{"status": "confirmed", "bot_token": f.Credentials.Token, "ilink_bot_id": f.Credentials.AppID, "baseurl": f.URL}
	case r.FormValue("verify_code") != Digits:
		return object{"status": "need_verifycode"}
	}
	f.verified = true
	return object{"status": "scaned"}
}

func (f *wechat) getUpdates(r *http.Request, body wechatRequest) object {
	from, _ := strconv.Atoi(body.Cursor)
	f.acked = from
	f.announce()
	if epoch := f.epoch; !f.await(r.Context(), func() bool { return from < len(f.stream) || f.epoch != epoch }) || f.epoch != epoch {
		return object{"ret": 0}
	}
	var messages []object
	for _, m := range f.stream[from:] {
		items := []object{{"type": 1, "text_item": object{"text": m.text}}}
		for i, file := range m.files {
			media := object{"encrypt_query_param": fileID(m, i)}
			if isPicture(file) {
				items = append(items, object{"type": 2, "image_item": object{"media": media, "aeskey": hex.EncodeToString([]byte(wechatKey))}})
			} else {
				media["aes_key"] = base64.StdEncoding.EncodeToString([]byte(wechatKey))
				items = append(items, object{"type": 4, "file_item": object{"media": media, "file_name": file.Name}})
			}
		}
		message := object{"message_id": 1<<63 + uint64(m.id), "from_user_id": m.from, "message_type": 1, "create_time_ms": m.time.UnixMilli(),
			"item_list": items, "context_token": fmt.Sprint(m.from, "/", m.id)}
		if m.group {
			message["group_id"] = "g1"
		}
		messages = append(messages, message)
	}
	return object{"ret": 0, "msgs": messages, "get_updates_buf": strconv.Itoa(len(f.stream))}
}

func (f *wechat) send(_ *http.Request, body wechatRequest) object {
	m := body.Msg
	if f.isLimited(false) || m.Type != 2 || len(m.Items) != 1 || !strings.HasPrefix(m.Context, m.To+"/") || utf8.RuneCountInString(m.Items[0].Text.Text) > 4000 {
		return object{"ret": -2, "errmsg": "declined"}
	}
	s := Sent{To: m.To, Text: m.Items[0].Text.Text}
	for _, item := range []wechatMedia{m.Items[0].Image, m.Items[0].File} {
		key, _ := hex.DecodeString(string(item.Media.Key))
		if cipher, err := aes.NewCipher(key); err == nil {
			data := slices.Clone(f.uploads[item.Media.Query])
			for block := range slices.Chunk(data, aes.BlockSize) {
				cipher.Decrypt(block, block)
			}
			if s.File = (File{Name: item.Name, Data: data[:len(data)-int(data[len(data)-1])]}); fmt.Sprintf("%x", md5.Sum(s.File.Data)) != item.Media.Query {
				return object{"ret": -2, "errmsg": "wrong file"}
			}
		}
	}
	f.sent = append(f.sent, s)
	return object{"ret": 0}
}
