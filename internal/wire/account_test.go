package wire_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pawl-runtime/pawl/internal/wire"
	"github.com/pawl-runtime/pawl/internal/wire/wiretest"
	"github.com/pawl-runtime/pawl/model"
	"github.com/pawl-runtime/pawl/model/openai"
)

// An office issues numbered tokens, and its server takes those from oldest on.
type office struct {
	issued, oldest atomic.Int64
	life           time.Duration
	server         *wiretest.Server
	model          model.Model
}

func newOffice(t *testing.T, life time.Duration) *office {
	o := &office{life: life}
	o.server = wiretest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		var n int64
		if _, _ = fmt.Sscanf(r.Header.Get("Authorization"), "Bearer token-%d", &n); n < o.oldest.Load() {
			wiretest.Answer(http.StatusUnauthorized, fmt.Sprintf(`{"message": "token-%d has expired"}`, n))(w, r)
			return
		}
		fmt.Fprint(w, wiretest.Events("[DONE]"))
	})
	o.model = openai.Chat(wire.WithAccount(model.Config{Model: "m", BaseURL: o.server.URL}, func(context.Context) (wire.Pass, error) {
		token := fmt.Sprint("Bearer token-", o.issued.Add(1))
		return wire.Pass{Expires: time.Now().Add(o.life), Sign: func(r *http.Request) error {
			r.Header.Set("Authorization", token)
			return nil
		}}, nil
	}))
	return o
}

func (o *office) ask(t *testing.T) error {
	_, err := o.model.Generate(t.Context(), wiretest.Ask(wiretest.User("Hi.")), nil)
	return err
}

func TestAPassIsSharedUntilItExpires(t *testing.T) {
	for life, want := range map[time.Duration]int64{time.Hour: 1, 0: 4} {
		o := newOffice(t, life)
		if o.issued.Load() != 0 {
			t.Error("opening signed in")
		}
		var requests sync.WaitGroup
		for range 4 {
			requests.Go(func() {
				if err := o.ask(t); err != nil {
					t.Error(err)
				}
			})
		}
		if requests.Wait(); o.issued.Load() != want {
			t.Errorf("passes that last %v were issued %d times", life, o.issued.Load())
		}
	}
}

func TestARefusedPassIsReplacedOnce(t *testing.T) {
	o := newOffice(t, time.Hour)
	err := o.ask(t)
	o.oldest.Store(2)
	if err = errors.Join(err, o.ask(t)); err != nil {
		t.Fatal(err)
	}
	o.server.Requests()[2].Body.Want(t, "messages.0.content", `"Hi."`)

	o.oldest.Store(100)
	refusal, _ := errors.AsType[*model.Error](o.ask(t))
	if refusal == nil || refusal.Fault != model.Denied || strings.Contains(refusal.Message, "token-") || len(o.server.Requests()) != 5 {
		t.Errorf("got %+v after %d requests", refusal, len(o.server.Requests()))
	}
}
