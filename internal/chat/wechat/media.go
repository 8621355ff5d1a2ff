package wechat

import (
	"bytes"
	"cmp"
	"context"
	"crypto/aes"
	"crypto/md5"
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/pawl-runtime/pawl/internal/chat/connector"
)

// A media is a file on the platform's CDN, which holds it in AES-128-ECB.
type media struct {
	Query     string `json:"encrypt_query_param,omitempty"`
	Key       []byte `json:"aes_key,omitempty"`
	Encrypted int    `json:"encrypt_type,omitempty"`
	URL       string `json:"full_url,omitempty"`
}

type upload struct {
	FileKey    string `json:"filekey"`
	Type       int    `json:"media_type"`
	To         string `json:"to_user_id"`
	Size       int    `json:"rawsize"`
	MD5        string `json:"rawfilemd5"`
	SealedSize int    `json:"filesize"`
	NoThumb    bool   `json:"no_need_thumb"`
	HexKey     string `json:"aeskey"`
}

// cdn is for when the server gives no whole address.
func (b bot) cdn() string {
	if strings.HasSuffix(b.BaseURL, ".qq.com") {
		return "https://novac2c.cdn.weixin.qq.com/c2c"
	}
	return b.BaseURL + "/c2c"
}

func (b bot) fetch(ctx context.Context, c content) ([]byte, error) {
	data, err := b.Download(ctx, cmp.Or(c.Media.URL, b.cdn()+"/download?encrypted_query_param="+url.QueryEscape(c.Media.Query)), nil)
	key := c.Media.Key
	if c.HexKey != "" {
		key = []byte(c.HexKey)
	}
	if err != nil || len(key) == 0 {
		return data, err
	} else if raw, err := hex.DecodeString(string(key)); err == nil && len(raw) == aes.BlockSize { // a key comes raw or in hex
		key = raw
	}
	return decrypt(key, data)
}

func (b bot) upload(ctx context.Context, out connector.Outgoing) (item, error) {
	const pictureUpload, fileUpload, imageItem, fileItem = 1, 3, 2, 4
	key := make([]byte, aes.BlockSize)
	_, _ = rand.Read(key)
	sealed, picture := encrypt(key, out.File.Data), connector.IsPicture(out.File)
	u := upload{
		FileKey: fmt.Sprintf("%x", md5.Sum(sealed)), Type: fileUpload, To: out.Sender, Size: len(out.File.Data), MD5: fmt.Sprintf("%x", md5.Sum(out.File.Data)),
		SealedSize: len(sealed), NoThumb: true, HexKey: hex.EncodeToString(key),
	}
	if picture {
		u.Type = pictureUpload
	}
	var place struct {
		Query string `json:"upload_param"`
		URL   string `json:"upload_full_url"`
	}
	if err := b.call(ctx, "getuploadurl", request{upload: &u}, &place); err != nil {
		return item{}, err
	}
	address := cmp.Or(place.URL, b.cdn()+"/upload?"+url.Values{"encrypted_query_param": {place.Query}, "filekey": {u.FileKey}}.Encode())
	a, err := b.Do(ctx, http.MethodPost, address, nil, connector.Body{Type: "application/octet-stream", Data: sealed})
	m := media{Query: a.Header.Get("X-Encrypted-Param"), Key: []byte(u.HexKey), Encrypted: 1}
	switch err = cmp.Or(err, a.Transferred("upload")); {
	case err != nil:
		return item{}, err
	case m.Query == "":
		return item{}, connector.Errorf(connector.Passing, "the CDN did not say where the file is")
	case picture:
		return item{Type: imageItem, Image: content{Media: m, SealedSize: len(sealed)}}, nil
	}
	return item{Type: fileItem, File: content{Media: m, Name: out.File.Name, Size: strconv.Itoa(u.Size)}}, nil
}

// encrypt pads as PKCS #7 does. The key has 16 bytes.
func encrypt(key, data []byte) []byte {
	pad := aes.BlockSize - len(data)%aes.BlockSize
	data = slices.Concat(data, bytes.Repeat([]byte{byte(pad)}, pad))
	cipher, _ := aes.NewCipher(key)
	for block := range slices.Chunk(data, aes.BlockSize) {
		cipher.Encrypt(block, block)
	}
	return data
}

// decrypt works in place.
func decrypt(key, data []byte) ([]byte, error) {
	cipher, err := aes.NewCipher(key)
	if err == nil && len(data) > 0 && len(data)%aes.BlockSize == 0 {
		for block := range slices.Chunk(data, aes.BlockSize) {
			cipher.Decrypt(block, block)
		}
		if pad := int(data[len(data)-1]); pad >= 1 && pad <= aes.BlockSize && bytes.HasSuffix(data, bytes.Repeat([]byte{byte(pad)}, pad)) {
			return data[:len(data)-pad], nil
		}
	}
	return nil, connector.Errorf(connector.Refused, "it does not open with its key")
}
