package wire_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/wire/wiretest"
	"github.com/pawl-runtime/pawl/model"
	"github.com/pawl-runtime/pawl/model/openai"
)

func streaming(t *testing.T, stream string) *wiretest.Server {
	return wiretest.Serve(t, wiretest.Answer(http.StatusOK, stream))
}

func TestAReplyStreamsAndIsPriced(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format) {
		s := streaming(t, f.reply("Do", "ne."))
		reply := wantText(t, f.at(s, model.Config{Price: &model.Price{Input: 1e4, Output: 1e5}}), "Done.")
		if want := (event.Usage{Input: 100, Output: 10, Cost: 2}); reply.Usage != want || reply.Stop != event.StopDone {
			t.Errorf("got %+v", reply)
		}
		if reply := wantText(t, f.at(s, model.Config{}), "Done."); !reply.Usage.Unpriced {
			t.Errorf("with no price, got %+v", reply.Usage)
		}
	})
}

func TestAStreamThatEndsEarlyIsNoAnswer(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format) {
		for name, answer := range map[string]http.HandlerFunc{
			"empty":           wiretest.Answer(http.StatusOK, ""),
			"closed":          wiretest.Answer(http.StatusOK, f.says("Half")),
			"inside an event": wiretest.Answer(http.StatusOK, f.says("Half")+"data: "+f.end[0][:20]),
			"dropped": func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Length", "9999")
				fmt.Fprint(w, f.says("Half"))
			},
		} {
			reply, err := f.at(wiretest.Serve(t, answer), model.Config{}).Generate(t.Context(), hello(), nil)
			wantFault(t, err, model.Transient, "127.0.0.1")
			if reply.Parts != nil || reply.Usage != (event.Usage{}) {
				t.Errorf("%s: got %+v", name, reply)
			}
		}
	})
}

func TestAFailureBehindStatus200IsQuoted(t *testing.T) {
	const page = "<!DOCTYPE html>\n<html><style>\np { color: red }\n</style><h1>Sign in &amp; pay</h1></html>"
	eachFormat(t, func(t *testing.T, f format) {
		for _, c := range []struct {
			stream string
			fault  model.Fault
			words  string
		}{
			{f.says("a") + wiretest.Events(`{"error":{"message":"Upstream fell over"}}`) + f.reply(), model.Transient, "Upstream fell over"},
			{wiretest.Events(`{"error":{"message":"No credit","code":"insufficient_quota"}}`), model.Quota, "No credit"},
			{wiretest.Events(`{"error":"Just words"}`), model.Transient, "Just words"},
			{"event: error\ndata: plain words\n\n", model.Transient, "plain words"},
			{"{\n  \"error\": {\"message\": \"Bad key\", \"code\": 401}\n}", model.Denied, "Bad key"},
			{page, model.Transient, "an HTML page: Sign in & pay"},
			{f.says("a") + "data: <oops>\n\n" + f.reply(), model.Transient, "cannot be read"},
		} {
			_, err := f.at(streaming(t, c.stream), model.Config{}).Generate(t.Context(), hello(), nil)
			wantFault(t, err, c.fault, c.words)
		}
	})
}

func TestOddButValidStreamsAreRead(t *testing.T) {
	long := strings.Repeat("x", 3<<20)
	eachFormat(t, func(t *testing.T, f format) {
		odd := strings.NewReplacer("data: ", ": keep-alive\r\n\r\ndata:", "\n", "\r\n").Replace(f.reply("a", "b"))
		nulls := wiretest.Events(`{"type":"novel","choices":[],"candidates":null,"usage":null,"error":null,"delta":null}`)
		for stream, want := range map[string]string{
			odd:                                     "ab",
			nulls + f.reply("a"):                    "a",
			f.reply(long):                           long,
			f.reply(`a\ud83e`, `\udda9`, `\\ud83e`): `a🦩\ud83e`,
			f.reply("h\xc3", "\xa9\xf0\x9f", "\xa6", "\xa9"): "hé🦩",
			f.reply("a\xffb", `\udc00`):                      "a\ufffdb\ufffd",
		} {
			wantText(t, f.at(streaming(t, stream), model.Config{}), want)
		}
	})
}

func TestAnEndlessEventIsRefused(t *testing.T) {
	s := wiretest.Serve(t, func(w http.ResponseWriter, _ *http.Request) {
		for piece, err := []byte("data: "+strings.Repeat("x", 1<<20)), error(nil); err == nil; {
			_, err = w.Write(piece)
		}
	})
	_, err := openai.Chat(model.Config{Model: "m", BaseURL: s.URL}).Generate(t.Context(), hello(), nil)
	wantFault(t, err, model.Invalid, "32 MiB")
}

// A script is a transport that writes a body itself, so that it can run on the fake clock of synctest.
type script func(ctx context.Context, w io.Writer)

func (s script) RoundTrip(req *http.Request) (*http.Response, error) {
	r, w := io.Pipe()
	context.AfterFunc(req.Context(), func() { w.CloseWithError(req.Context().Err()) })
	go func() {
		s(req.Context(), w)
		w.CloseWithError(req.Context().Err())
	}()
	return &http.Response{StatusCode: http.StatusOK, Body: r}, nil
}

func (f format) scripted(s script) model.Model {
	return f.open(model.Config{Model: "m", BaseURL: "http://model.test", IdleTimeout: time.Minute, Client: &http.Client{Transport: s}})
}

func TestASilentStreamTimesOut(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format) {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			_, err := f.scripted(func(ctx context.Context, w io.Writer) {
				fmt.Fprint(w, f.says("a"))
				<-ctx.Done()
			}).Generate(t.Context(), hello(), nil)
			wantFault(t, err, model.Transient, "silent for 1m")
			if waited := time.Since(start); waited != time.Minute {
				t.Errorf("waited %v", waited)
			}
		})
	})
}

func TestAServerThatNeverAnswersTimesOut(t *testing.T) {
	s := wiretest.Serve(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	_, err := openai.Chat(model.Config{Model: "m", BaseURL: s.URL, IdleTimeout: 20 * time.Millisecond}).Generate(t.Context(), hello(), nil)
	wantFault(t, err, model.Transient, "silent for 20ms")
}

func TestKeepAlivesCountAsLife(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format) {
		synctest.Test(t, func(t *testing.T) {
			wantText(t, f.scripted(func(_ context.Context, w io.Writer) {
				for range 20 {
					time.Sleep(50 * time.Second)
					fmt.Fprint(w, ":\n")
				}
				fmt.Fprint(w, f.reply("a"))
			}), "a")
		})
	})
}

func TestAServerThatStaysOpenAfterTheReplyIsNotWaitedFor(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format) {
		synctest.Test(t, func(t *testing.T) {
			start, limit := time.Now(), 20*time.Millisecond
			if f.name == "gemini" { // it has no end marker
				limit = 3 * time.Second
			}
			wantText(t, f.scripted(func(ctx context.Context, w io.Writer) {
				for fmt.Fprint(w, f.reply("a")); ctx.Err() == nil; fmt.Fprint(w, ": ping\n\n") {
					select {
					case <-ctx.Done():
					case <-time.After(7 * time.Millisecond):
					}
				}
			}), "a")
			if waited := time.Since(start); waited > limit {
				t.Errorf("waited %v", waited)
			}
		})
	})
}

func TestCancellingReturnsTheContextsError(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format) {
		s := wiretest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprint(w, f.says("a"))
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		})
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		if _, err := f.at(s, model.Config{}).Generate(ctx, hello(), func(model.Delta) { cancel() }); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
	})
}

func TestStepsShareOneConnection(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format) {
		s := streaming(t, f.reply("a"))
		m := f.at(s, model.Config{})
		wantText(t, m, "a")
		wantText(t, m, "a")
		if r := s.Requests(); r[0].RemoteAddr != r[1].RemoteAddr {
			t.Errorf("from %s, then from %s", r[0].RemoteAddr, r[1].RemoteAddr)
		}
	})
}

func TestSessionsShareAModelAndItsMessages(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format) {
		m, req := f.at(streaming(t, f.reply("a")), model.Config{}), longRequest(20)
		var sessions sync.WaitGroup
		for range 8 {
			sessions.Go(func() {
				if _, err := m.Generate(t.Context(), req, nil); err != nil {
					t.Error(err)
				}
			})
		}
		sessions.Wait()
	})
}

func TestAConnectionErrorNamesTheHostAlone(t *testing.T) {
	s := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer s.Close()
	_, err := openai.Chat(model.Config{Model: "m", BaseURL: s.URL + "/v1?key=hunter22"}).Generate(t.Context(), hello(), nil)
	if e := wantFault(t, err, model.Transient, s.Listener.Addr().String()); strings.Contains(e.Message, "hunter22") {
		t.Error(e)
	}
}

func TestAnErrorIsOneShortLineWithoutSecrets(t *testing.T) {
	s := wiretest.Serve(t, wiretest.Answer(http.StatusUnauthorized,
		`{"error":{"message":"Bad key sk-12345678\n\u001b[2J or gateway-pass `+strings.Repeat("é", 5000)+`"}}`))
	cfg := model.Config{Model: "m", BaseURL: s.URL, Key: "sk-12345678", Headers: map[string]string{"X-Gateway-Token": "gateway-pass"}}
	_, err := openai.Chat(cfg).Generate(t.Context(), hello(), nil)
	if e := wantFault(t, err, model.Denied, "Bad key [key] [2J or [key] éé"); len(e.Message) > 810 || e.Status != http.StatusUnauthorized {
		t.Errorf("got %d bytes and status %d", len(e.Message), e.Status)
	}
}

func TestARedirectIsFollowedOnlyOnTheSameHost(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format) {
		other := streaming(t, f.reply("a"))
		to := func(url string) *wiretest.Server {
			return wiretest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
				if r.URL.Path != "/moved" {
					http.Redirect(w, r, url+"/moved", http.StatusTemporaryRedirect)
					return
				}
				fmt.Fprint(w, f.reply("a"))
			})
		}
		_, err := f.at(to(other.URL), model.Config{Key: "sk-12345678", Client: &http.Client{}}).Generate(t.Context(), hello(), nil)
		wantFault(t, err, model.Invalid, "redirects to "+other.URL)
		if len(other.Requests()) > 0 {
			t.Error("the other host was asked")
		}

		same := to("")
		wantText(t, f.at(same, model.Config{}), "a")
		if r := same.Requests(); r[0].Body != r[1].Body {
			t.Errorf("the body became %s", r[1].Body)
		}
	})
}
