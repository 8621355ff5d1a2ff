package web

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"image"
	"image/png"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/pawl-runtime/pawl/internal/reach"
	"github.com/pawl-runtime/pawl/tool"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A site is a server on loopback that counts its requests.
type site struct {
	URL, port string
	hits      atomic.Int64
}

func serve(t *testing.T, handle http.HandlerFunc) *site {
	s := &site{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.hits.Add(1)
		handle(w, r)
	}))
	t.Cleanup(server.Close)
	s.URL = server.URL
	_, s.port = reach.Split(server.Listener.Addr().String())
	return s
}

func document(kind, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header()["Content-Type"] = []string{kind}
		_, _ = io.WriteString(w, body)
	}
}

func fetch(t *testing.T, f tool.Tool, address string, offset int) (tool.Result, error) {
	args, _ := json.Marshal(fetchInput{address, offset})
	return f.Run(t.Context(), args)
}

func wantError(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want an error with %q", err, words)
	}
}

func TestAPageBecomesMarkdown(t *testing.T) {
	s := serve(t, document("text/html", `<title>The guide</title><style>p{}</style><script>alert(1)</script>
		<h2>Use</h2><p>See <a href="../api?x=1">the <b>API</b></a> and <a href="javascript:go()">this</a>.<img src="data:image/png;base64,AAAA">
		<p hidden>Unseen.<pre><code class="language-go">a := 1</code></pre><table><tr><td>k<td>v<tr><td>1<td>2</table>`))
	got, err := fetch(t, Fetch("localhost"), s.URL+"/docs/v1/guide#use", 0)
	want := "# The guide\n\n## Use\n\nSee [the **API**](" + s.URL + "/docs/api?x=1) and this.\n\n```go\na := 1\n```\n\n| k | v |\n|---|---|\n| 1 | 2 |"
	if err != nil || got.Text != want {
		t.Errorf("got %v and\n%s\nwant\n%s", err, got.Text, want)
	}
}

func TestTextIsReadInItsOwnEncoding(t *testing.T) {
	padding := "<!--" + strings.Repeat("x", 2000) + "-->"
	for _, c := range [][3]string{
		{"text/html; charset=ISO-8859-1", "caf\xe9", "café"},
		{"text/html", `<meta charset="shift_jis">` + "\x93\xfa\x96\x7b", "日本"},
		{"text/html", padding + "café", "café"},
		{"", "<!DOCTYPE html><p>café", "café"},
		{"text/plain", "\xff\xfea\x00\r\x00\n\x00\xe9\x00", "a\né"},
		{"application/json", "\ufeff" + `{"a": "<b>"}`, `{"a": "<b>"}`},
		{"application/octet-stream", "all: build\n", "all: build\n"},
	} {
		if got, err := fetch(t, Fetch("localhost"), serve(t, document(c[0], c[1])).URL, 0); err != nil || got.Text != c[2] {
			t.Errorf("%s: got %q, %v, want %q", c[0], got.Text, err, c[2])
		}
	}
}

func TestAnImageComesAsAFileAndOtherBinariesAreRefused(t *testing.T) {
	var picture bytes.Buffer
	_ = png.Encode(&picture, image.NewGray(image.Rect(0, 0, 40, 40)))
	got, err := fetch(t, Fetch("localhost"), serve(t, document("text/plain", picture.String())).URL+"/a.png", 0)
	if err != nil || len(got.Files) != 1 || got.Files[0].Type != "image/png" {
		t.Errorf("got %+v, %v", got, err)
	}
	_, err = fetch(t, Fetch("localhost"), serve(t, document("application/zip", "PK\x03\x04\x00\x00")).URL, 0)
	wantError(t, err, "application/zip")
}

func TestPagesOfALongTextJoinUp(t *testing.T) {
	text := strings.Repeat("é", 20_001) + strings.Repeat("a line of 日本語\n", 4000)
	s, footer := serve(t, document("text/plain", text)), regexp.MustCompile(`\n\[Bytes .* offset (\d+)\.\]$`)
	var joined strings.Builder
	for offset := 0; ; {
		got, err := fetch(t, Fetch("localhost"), s.URL, offset)
		if err != nil || len(got.Text) > tool.MaxText {
			t.Fatalf("at %d: %d bytes, %v", offset, len(got.Text), err)
		}
		joined.WriteString(footer.ReplaceAllString(got.Text, ""))
		more := footer.FindStringSubmatch(got.Text)
		if more == nil {
			break
		}
		offset, _ = strconv.Atoi(more[1])
	}
	if joined.String() != text {
		t.Errorf("the pages have %d bytes, and the text %d", len(joined.String()), len(text))
	}
	_, err := fetch(t, Fetch("localhost"), s.URL, len(text))
	wantError(t, err, "past the end")
}

func TestAFetchKeepsItsLimits(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/packed":
			w.Header().Set("Content-Encoding", "gzip")
			packer, _ := gzip.NewWriterLevel(w, gzip.BestSpeed)
			_, _ = packer.Write(make([]byte, maxBody+1))
			packer.Close()
		case "/loop":
			http.Redirect(w, r, "/loop", http.StatusFound)
		case "/file":
			http.Redirect(w, r, "file:///notes.txt", http.StatusFound)
		case "/slow":
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		default:
			http.Error(w, "No such page.", http.StatusNotFound)
		}
	})
	for path, words := range map[string]string{
		"/packed": "larger than 10 MiB", "/loop": "more than 10 times", "/file": "no URL", "/gone": "HTTP 404 Not Found\n\nNo such page.",
	} {
		_, err := fetch(t, Fetch("localhost"), s.URL+path, 0)
		wantError(t, err, words)
	}
	_, err := fetch(t, newFetcher(guard{private: reach.List{"localhost"}, proxy: http.ProxyURL(nil)}, 50*time.Millisecond), s.URL+"/slow", 0)
	wantError(t, err, "more than 50ms")
}

func TestAPrivateAddressIsRefusedUnlessAllowed(t *testing.T) {
	s := serve(t, document("text/plain", "inside"))
	for _, host := range []string{"127.0.0.1", "localhost", "LocalHost.", "[::ffff:127.0.0.1]", "１２７.0.0.1"} {
		_, err := fetch(t, Fetch("localhost:1", "10.0.0.0/8"), "http://"+host+":"+s.port, 0)
		wantError(t, err, "private address")
	}
	if s.hits.Load() != 0 {
		t.Error("the server was reached")
	}
	for _, entry := range []string{"localhost", "127.0.0.1:" + s.port, "127.0.0.0/8", "*"} {
		if got, err := fetch(t, Fetch(entry), s.URL, 0); got.Text != "inside" {
			t.Errorf("%s: %v", entry, err)
		}
	}
}

func TestTheAddressThatIsDialledIsJudged(t *testing.T) {
	s := serve(t, document("text/plain", "inside"))
	u, _ := parseURL("http://localhost:" + s.port)
	// The name passes, since one of the addresses that it may stand for does.
	g := guard{private: reach.List{"127.0.0.0/8", "::1"}, denied: reach.List{"127.0.0.1"}, proxy: http.ProxyURL(nil)}
	if err := g.checkName(u); err != nil {
		t.Fatal(err)
	}
	if resp, err := g.get(t.Context(), u); err == nil {
		resp.Body.Close()
	}
	if s.hits.Load() != 0 {
		t.Error("the server was reached")
	}
}

func TestARedirectIsFollowedOnlyOnItsHost(t *testing.T) {
	other := serve(t, document("text/plain", "elsewhere"))
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if to := r.FormValue("to"); to != "" {
			http.Redirect(w, r, to, http.StatusMovedPermanently)
		} else {
			document("text/html", `<a href="b">b</a>`)(w, r)
		}
	})
	if got, err := fetch(t, Fetch("localhost"), s.URL+"/?to=/new/a", 0); got.Text != "[b]("+s.URL+"/new/b)" {
		t.Errorf("got %q, %v", got.Text, err)
	}
	if got, err := fetch(t, Fetch("localhost"), s.URL+"/?to="+other.URL, 0); !strings.HasSuffix(got.Text, "fetch "+other.URL) {
		t.Errorf("got %q, %v", got.Text, err)
	}
	_, err := fetch(t, Fetch("localhost:"+s.port), s.URL+"/?to="+other.URL, 0)
	if wantError(t, err, "private address"); other.hits.Load() != 0 {
		t.Error("the other server was reached")
	}
	for to, want := range map[string]bool{"https://a.example/x": true, "https://a.example:8443": false, "https://www.a.example": false} {
		from, _ := url.Parse("http://a.example")
		if u, _ := url.Parse(to); staysOnHost(from, u) != want || staysOnHost(u, from) {
			t.Errorf("%s: want %v, and no way back", to, want)
		}
	}
}

func TestAProxyIsNoWayToAPrivateAddress(t *testing.T) {
	proxy := serve(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.RequestURI) })
	address, _ := url.Parse(proxy.URL)
	f := newFetcher(guard{proxy: http.ProxyURL(address), resolve: func(_ context.Context, _, host string) ([]netip.Addr, error) {
		if host == "wiki.example" {
			return []netip.Addr{netip.MustParseAddr("10.0.0.1")}, nil
		}
		return nil, errors.New("no such host")
	}}, timeout)
	for _, host := range []string{"wiki.example", "intranet", "db.internal", "10.0.0.1"} {
		_, err := fetch(t, f, "http://"+host, 0)
		wantError(t, err, "private address")
	}
	if got, err := fetch(t, f, "http://docs.example/a", 0); got.Text != "http://docs.example/a" || proxy.hits.Load() != 1 {
		t.Errorf("got %q, %v, after %d requests", got.Text, err, proxy.hits.Load())
	}
}

func TestThePolicySeesOneSpellingOfAHost(t *testing.T) {
	for address, want := range map[string]string{
		"HTTPS://Docs.Example./a": "docs.example:443", "http://ｄocs。example": "docs.example:80", "http://bücher.example:81": "xn--bcher-kva.example:81",
		"http://[2001:DB8:0::1]/": "[2001:db8::1]:80", "http://a_b.example": "a_b.example:80",
		"http://docs.example@other.example": "", "http://docs.example:080": "", "http://0x7f.1": "", "http://2130706433": "", "docs.example": "", "http://.": "",
	} {
		args, _ := json.Marshal(fetchInput{URL: address})
		if got := Fetch().(tool.Inspector).Inspect(t.Context(), args); strings.Join(got.Hosts, "") != want {
			t.Errorf("%s: got %q, want %q", address, got.Hosts, want)
		}
	}
}
