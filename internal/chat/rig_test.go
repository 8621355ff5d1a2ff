package chat_test

import (
	"context"
	"encoding/json"
	"net/http"
	"path"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/internal/chat/chattest"
	"github.com/pawl-runtime/pawl/internal/resource"
	st "github.com/pawl-runtime/pawl/internal/server/servertest"
	"github.com/pawl-runtime/pawl/model"
	"github.com/pawl-runtime/pawl/model/modeltest"
)

// The people in these tests.
const ada, bob, eve = "101", "102", "666"

var (
	reply = modeltest.Reply
	say   = modeltest.Say
	call  = modeltest.Call
)

func answer(text string) model.Reply { return reply(say(text)) }

// A rig is a server with a bot on a fake platform, with which ada is paired.
type rig struct {
	*chattest.Fake
	t            *testing.T
	server       *st.Server
	bot, session string // their paths
}

func start(t *testing.T, f *chattest.Fake, m model.Model, change ...func(*resource.NewChatBot)) *rig {
	t.Helper()
	r := &rig{Fake: f, t: t, server: st.Start(t, m)}
	wish := f.Wish()
	for _, c := range change {
		c(&wish)
	}
	bot := st.As[resource.ChatBot](r.server.Do("POST /v1/chat-bots", wish).Want(http.StatusCreated))
	r.bot, r.session = "/v1/chat-bots/"+bot.ID, "/v1/sessions/"+bot.Session
	r.pair(ada)
	return r
}

func asking(wish *resource.NewChatBot) { wish.Permissions = "ask" }

func (r *rig) code() string {
	return st.As[resource.ChatPairing](r.server.Do("POST "+r.bot+"/pairing", nil)).Code
}

func (r *rig) pair(who string) {
	r.t.Helper()
	r.Say(who, r.code())
	r.Await(who, "You are paired")
}

// until waits for a condition to hold of the bot.
func (r *rig) until(holds func(resource.ChatBot) bool) {
	r.t.Helper()
	var bot resource.ChatBot
	if !st.Eventually(func() bool { bot = st.As[resource.ChatBot](r.server.Do("GET "+r.bot, nil)); return holds(bot) }) {
		r.t.Fatalf("the bot is %+v", bot)
	}
}

func (r *rig) untilIt(state string) {
	r.t.Helper()
	r.until(func(b resource.ChatBot) bool { return b.State == state })
}

// prompts returns those of all turns, with | between them.
func (r *rig) prompts() string {
	var prompts []string
	for _, turn := range st.As[resource.Page[resource.Turn]](r.server.Do("GET "+r.session+"/turns", nil)).Items {
		prompts = append(prompts, turn.Prompt)
	}
	return strings.Join(prompts, "|")
}

// got returns what a person was sent after the welcome, with | between the messages.
func (r *rig) got(who string) string {
	var texts []string
	for _, s := range r.Sent(who)[1:] {
		texts = append(texts, s.Text+s.File.Name)
	}
	return strings.Join(texts, "|")
}

// number returns that of the request in the first message with a text.
func (r *rig) number(text string) string {
	r.t.Helper()
	return regexp.MustCompile(`deny (\d+)`).FindStringSubmatch(r.Await(ada, text).Text)[1]
}

// tamper edits the bot's record, which must match, once all messages are acknowledged.
func (r *rig) tamper(pattern, replacement string) {
	r.t.Helper()
	r.AwaitAcks()
	table := backend.Table[json.RawMessage]{DB: r.server.Hub.DB, Kind: "chat-bot"}
	_, err := table.Update(r.t.Context(), path.Base(r.bot), func(data *json.RawMessage) error {
		found := regexp.MustCompile(pattern)
		equal(r.t, found.Match(*data), true)
		*data = found.ReplaceAll(*data, []byte(replacement))
		return nil
	})
	st.Check(r.t, err)
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %v, want %v", got, want)
	}
}

// gated holds each reply back until the gate is open.
type gated struct {
	*modeltest.Model
	gate chan struct{}
	open func()
}

func gate(replies ...model.Reply) gated {
	g := gated{Model: modeltest.Script(replies...), gate: make(chan struct{})}
	g.open = sync.OnceFunc(func() { close(g.gate) })
	return g
}

func (g gated) Generate(ctx context.Context, req *model.Request, emit func(model.Delta)) (model.Reply, error) {
	select {
	case <-g.gate:
		return g.Model.Generate(ctx, req, emit)
	case <-ctx.Done():
		return model.Reply{}, ctx.Err()
	}
}

// lastSeen returns the parts of the last message that the model was sent.
func lastSeen(m *modeltest.Model) (text string, files []event.File) {
	requests := m.Requests()
	messages := requests[len(requests)-1].Messages
	for _, p := range messages[len(messages)-1].Parts {
		if text += p.Text; p.File != nil {
			files = append(files, *p.File)
		}
	}
	return text, files
}
