package stream

import (
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// A proxy passes on only what has been flushed.
type proxy struct {
	*httptest.ResponseRecorder
	passed chan string
}

func (p proxy) Flush() {
	if p.Body.Len() > 0 {
		p.passed <- p.Body.String()
		p.Body.Reset()
	}
}

func TestAProxyIsToldNotToBufferAndNeverSeesAnIdleStream(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := proxy{httptest.NewRecorder(), make(chan string, 9)}
		s := Open(p)
		defer s.Close()
		if h := p.Header(); h.Get("X-Accel-Buffering") != "no" || !strings.Contains(h.Get("Cache-Control"), "no-transform") {
			t.Errorf("the headers are %v", h)
		}
		_ = s.Send(7, "a")
		for i, want := range []string{"id: 7\ndata: \"a\"\n\n", ": hb\n\n", ": hb\n\n"} {
			began := time.Now()
			if got := <-p.passed; got != want || time.Since(began) > time.Duration(min(i, 1))*15*time.Second {
				t.Errorf("got %q after %v, want %q", got, time.Since(began), want)
			}
		}
	})
}
