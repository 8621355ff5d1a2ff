package webhook

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/pawl-runtime/pawl/internal/reach"
	"github.com/pawl-runtime/pawl/internal/redact"
	"github.com/pawl-runtime/pawl/internal/resource"
)

const (
	answerWithin = 20 * time.Second
	maxAnswer    = 64 << 10 // of its header, and of its body
	maxURL       = 2048
)

func checkURL(text string) error {
	u, err := url.Parse(text)
	switch {
	case err != nil || len(text) > maxURL || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https":
		return fmt.Errorf("a webhook's URL starts with http:// or https://, and has at most %d bytes", maxURL)
	case u.User != nil:
		return errors.New("a webhook's URL is shown in lists, so it may not hold a password: have the receiver check the signature")
	case !reach.IsWellFormed(reach.Canonical(u.Hostname())):
		return fmt.Errorf("%q is not the usual spelling of a host, in ASCII", u.Hostname())
	}
	if _, err := strconv.ParseUint("0"+u.Port(), 10, 16); err != nil {
		return fmt.Errorf("%s is no port", u.Port())
	}
	if addr, err := netip.ParseAddr(u.Hostname()); err == nil {
		return checkAddress(addr)
	}
	return nil
}

// checkAddress refuses those at which clouds give a machine its credentials. Private ones and loopback are where receivers often are.
func checkAddress(addr netip.Addr) error {
	addr = addr.Unmap().WithZone("")
	if b := addr.As16(); netip.MustParsePrefix("64:ff9b::/96").Contains(addr) { // NAT64
		addr = netip.AddrFrom4([4]byte(b[12:]))
	}
	metadata := []string{"100.100.100.200", "168.63.129.16", "192.0.0.192", "fd00:ec2::254", "fd00:ec2::23", "fd20:ce::254"}
	if !addr.IsGlobalUnicast() && !addr.IsLoopback() || slices.Contains(metadata, addr.String()) {
		return fmt.Errorf("%s is a link-local, metadata or other special address, to which webhooks are not sent", addr)
	}
	return nil
}

// checkDial sees the address that a name has resolved to, each time.
func checkDial(_, address string, _ syscall.RawConn) error {
	to, err := netip.ParseAddrPort(address)
	if err != nil {
		return err
	}
	return checkAddress(to.Addr())
}

// newClient uses no proxy, which would resolve names out of checkDial's sight.
func newClient() *http.Client {
	return &http.Client{
		Timeout:       answerWithin,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			DialContext:            (&net.Dialer{Control: checkDial, Timeout: answerWithin}).DialContext,
			MaxResponseHeaderBytes: maxAnswer, DisableCompression: true, IdleConnTimeout: time.Minute, TLSHandshakeTimeout: answerWithin,
		},
	}
}

// An answer has no error if the receiver took the event, and no status if it did not answer.
type answer struct {
	status     int
	retryAfter time.Duration
	err        error
}

func (w *Webhooks) post(ctx context.Context, client *http.Client, r record, id string, e resource.WebhookEvent) answer {
	secret, err := w.secret(r)
	if err != nil {
		return answer{err: err}
	}
	body, err := json.Marshal(e)
	if err != nil {
		return answer{err: err}
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, r.URL, bytes.NewReader(body))
	if err != nil {
		return answer{err: redact.URL(err)}
	}
	now, mac := strconv.FormatInt(time.Now().Unix(), 10), hmac.New(sha256.New, secret)
	fmt.Fprintf(mac, "%s.%s.%s", id, now, body)
	request.Header = http.Header{
		"Content-Type": {"application/json"}, "User-Agent": {"pawl"},
		"Webhook-Id": {id}, "Webhook-Timestamp": {now}, "Webhook-Signature": {"v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))},
	}
	response, err := client.Do(request)
	if err != nil {
		return answer{err: redact.URL(err)}
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, maxAnswer) // so that the connection can be used again
	a := answer{status: response.StatusCode, retryAfter: retryAfter(response.Header.Get("Retry-After"))}
	if a.status/100 == 3 {
		a.err = fmt.Errorf("the receiver answered %d, and redirects are not followed", a.status)
	} else if a.status/100 != 2 {
		a.err = fmt.Errorf("the receiver answered %d %s", a.status, http.StatusText(a.status))
	}
	return a
}

func retryAfter(header string) time.Duration {
	if at, err := http.ParseTime(header); err == nil {
		return time.Until(at)
	}
	seconds, _ := strconv.ParseUint(header, 10, 32)
	return time.Duration(seconds) * time.Second
}
