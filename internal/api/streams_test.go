package api_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"
	"testing"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/resource"
	st "github.com/pawl-runtime/pawl/internal/server/servertest"
	"github.com/pawl-runtime/pawl/model"
	"github.com/pawl-runtime/pawl/model/modeltest"
)

// A dictated model says the words that it is sent, until there are no more.
type dictated chan string

func (dictated) Name() string { return "test/dictated" }

func (d dictated) Generate(ctx context.Context, _ *model.Request, emit func(model.Delta)) (model.Reply, error) {
	for text := ""; ; {
		select {
		case word, more := <-d:
			if !more {
				return reply(say(text)), nil
			}
			text += word
			emit(model.Delta{Text: word})
		case <-ctx.Done():
			return model.Reply{}, ctx.Err()
		}
	}
}

func TestAReconnectInMidReplyMissesAndRepeatsNothing(t *testing.T) {
	words := make(dictated, 9)
	s := st.Start(t, words)
	session := s.Session(nil)
	s.Prompt(session, "Speak.")
	var text string
	var seq int64
	read := func(events iter.Seq[event.Event], until string) {
		for e := range events {
			if d, live := e.Data.(event.TextDelta); live {
				text += d.Text
			} else if seq++; e.Seq != seq {
				t.Fatalf("got event %d, want %d", e.Seq, seq)
			}
			if text == until || e.Data.Type() == until {
				return
			}
		}
		t.Fatalf("the stream ended with %q", text)
	}
	words <- "one "
	words <- "two "
	read(st.Frames[event.Event](s.Client, "GET "+session+"/events", nil), "one two ")
	words <- "three"
	again := st.Frames[event.Event](s.With("Last-Event-ID", fmt.Sprint(seq)), "GET "+session+"/events?after=1&skip=2", nil)
	read(again, "one two three")
	close(words)
	text = ""
	read(again, "turn.finished")
	equal(t, text, "")

	s.With("Last-Event-ID", "999").Do("GET "+session+"/events", nil).Want(422, `"code":"cursor"`)
	s.Do("GET "+session+"/log?after=1&limit=1", nil).Want(200, `"type":"session.configured"`, `"next":"2"`)
}

func TestAUsersStreamHasTheirSessionsChangesOnceAcrossARestart(t *testing.T) {
	s := st.Start(t, modeltest.Script(done))
	ada := s.User("ada", s.Project("shop"))
	var types []string
	var last resource.Change
	read := func(changes iter.Seq[resource.Change], until string) {
		for last = range changes {
			if types = append(types, last.Type); last.Type == until {
				return
			}
		}
	}
	changes := st.Frames[resource.Change](ada, "GET /v1/events", nil)
	s.Session(nil)
	session := ada.Session(nil)
	ada.Prompt(session, "Go.")
	read(changes, "turn.finished")
	equal(t, last.Session.Status, event.Completed)

	s.Restart()
	ada.Do("DELETE "+session, nil).Want(204)
	read(st.Frames[resource.Change](ada.With("Last-Event-ID", fmt.Sprint(last.ID)), "GET /v1/events", nil), "session.deleted")
	equal(t, strings.Join(types, " "), "session.created session.configured turn.queued turn.started turn.finished session.deleted")
}

func TestAStreamEndsWithTheRightToIt(t *testing.T) {
	s := st.Start(t, modeltest.Script(done))
	shop := s.Project("shop")
	root, ada := s.User("root"), s.User("ada", shop)
	session, key := ada.Session(nil), ada.Key(resource.NewKey{})
	for _, end := range []struct {
		client st.Client
		revoke string
	}{
		{key, "DELETE /v1/keys/" + list[resource.Key](ada, "/v1/keys")[0].ID},
		{ada, "DELETE /v1/projects/shop/members/ada"},
	} {
		response := end.client.Open("GET "+session+"/events", nil)
		root.Do(end.revoke, nil).Want(204)
		_, err := io.ReadAll(response.Body)
		st.Check(t, errors.Join(err, response.Body.Close()))
	}
}
