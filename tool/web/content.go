package web

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"path"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html/charset"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/media"
	"github.com/pawl-runtime/pawl/internal/textfile"
	"github.com/pawl-runtime/pawl/tool"
)

// maxBody is counted after decompression.
const maxBody = 10 << 20

var errTooLarge = fmt.Errorf("it is larger than %d MiB", maxBody>>20)

func readBody(resp *http.Response) ([]byte, error) {
	// The transport asks for gzip alone, and removes the header when it undoes that.
	if coding := resp.Header.Get("Content-Encoding"); coding != "" && !strings.EqualFold(coding, "identity") {
		return nil, fmt.Errorf("it is compressed with %.20q, which was not asked for", coding)
	}
	if resp.ContentLength > maxBody {
		return nil, errTooLarge
	}
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxBody+1))
	if len(body) > maxBody {
		return nil, errTooLarge
	}
	return body, err
}

// content returns the whole of an answer in the form that a model reads best.
func content(ctx context.Context, resp *http.Response) (tool.Result, error) {
	body, err := readBody(resp)
	if err != nil {
		return tool.Result{}, err
	}
	if media.TypeOf(body[:min(len(body), media.SniffSize)]) != "" {
		file, err := media.Read(path.Base("/"+resp.Request.URL.Path), bytes.NewReader(body))
		if !errors.Is(err, media.ErrNotMedia) {
			return tool.Result{Text: fmt.Sprintf("%s, %d bytes", file.Type, len(body)), Files: []event.File{file}}, err
		}
	}
	declared := resp.Header.Get("Content-Type")
	kind, _, _ := mime.ParseMediaType(cmp.Or(declared, http.DetectContentType(body)))
	text := decode(body, declared)
	if strings.Contains(textfile.Clip(text, 8<<10), "\x00") {
		return tool.Result{}, fmt.Errorf("it is %.80s, and only text, PNG, JPEG, GIF, WebP and PDF can be read", cmp.Or(kind, "binary"))
	}
	if kind == "text/html" || kind == "application/xhtml+xml" {
		text = markdown(ctx, text, resp.Request.URL)
	}
	if strings.TrimSpace(text) == "" {
		text = "The page has no text. It may need JavaScript, which fetch does not run."
	}
	return tool.Result{Text: text}, nil
}

// decode goes by a byte order mark, the header, or a <meta>, as a browser does. But a
// browser's guess looks at the first kilobyte alone, so valid UTF-8 wins over the last two.
func decode(body []byte, contentType string) string {
	encoding, name, certain := charset.DetermineEncoding(body, contentType)
	if name != "utf-8" && (certain || name == "iso-2022-jp" || !utf8.Valid(body)) {
		if decoded, err := encoding.NewDecoder().Bytes(body); err == nil {
			body = decoded
		}
	}
	return textfile.LF(strings.TrimPrefix(string(textfile.Valid(body)), "\ufeff"))
}
