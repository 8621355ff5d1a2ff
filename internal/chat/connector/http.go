package connector

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/pawl-runtime/pawl/internal/redact"
	"github.com/pawl-runtime/pawl/internal/resource"
)

// answerWithin is longer than a long poll, and lets a file of [MaxFile] through at 1.5 Mbit/s.
const answerWithin = 2 * time.Minute

// A Body is that of a request.
type Body struct {
	Type string
	Data []byte
}

// JSON encodes a struct.
func JSON(v any) Body {
	data, _ := json.Marshal(v)
	return Body{"application/json", data}
}

// Form encodes fields as a browser does.
func Form(fields url.Values) Body {
	return Body{"application/x-www-form-urlencoded", []byte(fields.Encode())}
}

// Multipart encodes fields, and a file in the field with a name.
func Multipart(fields url.Values, name string, file *resource.Attachment) Body {
	var body bytes.Buffer // which takes every write
	form := multipart.NewWriter(&body)
	for field := range fields {
		_ = form.WriteField(field, fields.Get(field))
	}
	part, _ := form.CreateFormFile(name, file.Name)
	_, _ = part.Write(file.Data)
	_ = form.Close()
	return Body{form.FormDataContentType(), body.Bytes()}
}

// An Answer has been read to its end.
type Answer struct {
	Status int
	Header http.Header
	Data   []byte
}

// Decode reads JSON into each value that is not nil.
func (a Answer) Decode(values ...any) error {
	for _, v := range values {
		if v != nil && json.Unmarshal(a.Data, v) != nil {
			return fmt.Errorf("the answer, with the status %d, is not the platform's JSON", a.Status)
		}
	}
	return nil
}

// Seconds reads a header that holds a wait.
func (a Answer) Seconds(header string) time.Duration {
	n, _ := strconv.ParseUint(a.Header.Get(header), 10, 31)
	return time.Duration(n) * time.Second
}

// Do makes a request, with a header that may be nil. Its errors leave out the URL, which may hold a secret.
func (c Config) Do(ctx context.Context, method, address string, header http.Header, body Body) (Answer, error) {
	if err := c.mayReach(address); err != nil {
		return Answer{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, answerWithin)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body.Data))
	if err != nil {
		return Answer{}, redact.URL(err)
	}
	if header != nil {
		request.Header = header.Clone()
	}
	if body.Type != "" {
		request.Header.Set("Content-Type", body.Type)
	}
	response, err := c.client().Do(request)
	if err != nil {
		return Answer{}, redact.URL(err)
	}
	defer response.Body.Close()
	const slack = 1 << 10 // for a cipher's padding
	data, err := io.ReadAll(io.LimitReader(response.Body, MaxFile+slack+1))
	if len(data) > MaxFile+slack {
		return Answer{}, Errorf(Refused, "it has more than %d MiB", MaxFile>>20)
	}
	return Answer{response.StatusCode, response.Header, data}, err
}

// Download fetches a file.
func (c Config) Download(ctx context.Context, address string, header http.Header) ([]byte, error) {
	a, err := c.Do(ctx, http.MethodGet, address, header, Body{})
	return a.Data, cmp.Or(err, a.Transferred("download"))
}

// Transferred judges the answer to a file's upload or download.
func (a Answer) Transferred(what string) error {
	switch {
	case a.Status == http.StatusOK:
		return nil
	case a.Status == http.StatusTooManyRequests || a.Status >= http.StatusInternalServerError:
		return Errorf(Passing, "its %s answered %d", what, a.Status)
	}
	return Errorf(Refused, "its %s answered %d", what, a.Status)
}

func (c Config) client() *http.Client {
	return &http.Client{CheckRedirect: func(r *http.Request, via []*http.Request) error {
		if len(via) > 5 {
			return errors.New("too many redirects")
		}
		return c.mayReach(r.URL.String())
	}}
}

// mayReach judges an address that the platform may have handed out. A platform on
// this machine leads nowhere else, and any other only to named hosts, over TLS.
func (c Config) mayReach(address string) error {
	base, errBase := url.Parse(c.BaseURL)
	u, err := url.Parse(address)
	if err = cmp.Or(errBase, err); err != nil {
		return Errorf(Refused, "the platform gave an address that is no URL")
	}
	_, notNumeric := netip.ParseAddr(u.Hostname())
	secure := u.Scheme == "https" || u.Scheme == "wss"
	if local := isLocal(base); u.Host == base.Host && (secure || local) || !local && secure && notNumeric != nil && !isLocal(u) {
		return nil
	}
	return Errorf(Refused, "the platform gave an address at %s://%s, which is not followed from %s", u.Scheme, u.Host, base.Host)
}

func isLocal(u *url.URL) bool {
	addr, _ := netip.ParseAddr(u.Hostname())
	return addr.IsLoopback() || strings.EqualFold(u.Hostname(), "localhost")
}

// CheckBaseURL refuses one to which credentials should not be sent.
func CheckBaseURL(address string) error {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.User != nil || strings.ContainsAny(address, "?#") || u.Scheme != "https" && (u.Scheme != "http" || !isLocal(u)) {
		return errors.New("a base URL starts with https://, or with http:// for this machine, and has no password or query")
	}
	return nil
}

// IsPicture reports whether every platform shows a file as one.
func IsPicture(file *resource.Attachment) bool {
	kind := http.DetectContentType(file.Data)
	return len(file.Data) <= 10_000_000 && (kind == "image/png" || kind == "image/jpeg")
}
