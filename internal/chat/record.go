package chat

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/internal/chat/connector"
)

const (
	maxSenders  = 20
	maxNotes    = 20
	maxReceipts = 100

	steps = "steps"
)

// A record is all that is kept of a bot. It holds no prompt and no reply: those are in the log.
type record struct {
	ID       string      `json:"id"`
	Platform string      `json:"platform"`
	Account  string      `json:"account"`
	Name     string      `json:"name"`
	BaseURL  string      `json:"base_url,omitempty"`
	Sealed   []byte      `json:"sealed"`
	Session  string      `json:"session"`
	Steps    bool        `json:"steps,omitempty"`
	Paused   bool        `json:"paused,omitempty"`
	Owner    event.Owner `json:"owner"`
	Created  time.Time   `json:"created"`
	// Revision counts the changes of the fields above. A bridge works for one revision.
	Revision int `json:"revision"`

	// Code is the digest of the pairing code.
	Code        []byte    `json:"code,omitempty"`
	CodeExpires time.Time `json:"code_expires,omitzero"`
	Senders     []sender  `json:"senders,omitempty"`
	// Receipts are of the latest messages, oldest first.
	Receipts []receipt `json:"receipts,omitempty"`
	// Mark is the connector's own.
	Mark string `json:"mark,omitempty"`

	Connected bool      `json:"connected,omitempty"`
	Failing   bool      `json:"failing,omitempty"`
	LastError string    `json:"last_error,omitempty"`
	Failed    time.Time `json:"failed,omitzero"`
}

func (r *record) revise() {
	r.Revision, r.Connected, r.Failing = r.Revision+1, false, false
	for i := range r.Senders {
		r.Senders[i].Failing = false
	}
}

// sender returns nil for someone who is not paired.
func (r *record) sender(id string) *sender {
	if i := slices.IndexFunc(r.Senders, func(s sender) bool { return s.ID == id }); i >= 0 {
		return &r.Senders[i]
	}
	return nil
}

// A receipt is stored before its message is acted on. It fixes what the message is about, so that
// acting again after a crash does the same: an answer does not become a prompt, or reach the next question.
type receipt struct {
	Key string `json:"key"`
	// About is a request or a turn, or empty.
	About string `json:"about,omitempty"`
	Done  bool   `json:"done,omitempty"`
	// Failed is when acting on it first met a fault of the server's.
	Failed time.Time `json:"failed,omitzero"`
}

func (r *record) receipt(key string) *receipt {
	if i := slices.IndexFunc(r.Receipts, func(t receipt) bool { return t.Key == key }); i >= 0 {
		return &r.Receipts[i]
	}
	return nil
}

func (r *record) addReceipt(t receipt) {
	r.Receipts = append(r.Receipts[max(len(r.Receipts)+1-maxReceipts, 0):], t)
}

// keyOf returns that of a message's prompt. It tells the log whose turn that is.
func keyOf(bot, sender, message string) string {
	if len(message) > 64 { // as QQ's are
		message = fmt.Sprintf("%x", sha256.Sum256([]byte(message)))
	}
	return "chat:" + bot + ":" + sender + ":" + message
}

// A sender is a paired person. Each has a cursor, so that one who cannot be reached holds up nobody else.
type sender struct {
	ID        string    `json:"id"`
	Name      string    `json:"name,omitempty"`
	Paired    time.Time `json:"paired"`
	Heard     time.Time `json:"heard"`
	Delivered time.Time `json:"delivered,omitzero"`
	Failing   bool      `json:"failing,omitempty"`

	Window window `json:"window"`
	Cursor cursor `json:"cursor"`
	// Notes are what the bridge itself has to say.
	Notes []note `json:"notes,omitempty"`
}

type note struct {
	ID   string `json:"id"`
	Text string `json:"text"`
	Part int    `json:"part,omitempty"` // as in a cursor
}

// tell takes Markdown. It does not repeat what has yet to be sent.
func (s *sender) tell(text string) {
	if text != "" && len(s.Notes) < maxNotes && !slices.ContainsFunc(s.Notes, func(n note) bool { return n.Text == text }) {
		s.Notes = append(s.Notes, note{ID: backend.NewID("note"), Text: text})
	}
}

func (s *sender) hear(m connector.Message) {
	s.Name, s.Heard = m.Name, time.Now().UTC()
	if m.Address != s.Window.Address { // or the message is a repeat, whose replies are counted already
		s.Window = window{Address: m.Address, Opened: m.Time}
	}
	s.Window.Shut = false
}

// A window is the way to a sender that their last message opened.
type window struct {
	Address string    `json:"address"`
	Opened  time.Time `json:"opened,omitzero"`
	// Used counts the replies, and Last is the id of the one that has that number, whether it arrived or not.
	Used int    `json:"used,omitempty"`
	Last string `json:"last,omitempty"`
	// Shut says that the platform wants the sender to write first.
	Shut bool `json:"shut,omitempty"`
}

// isShut reports whether the message with an id must wait for the sender's next.
func (w window) isShut(p connector.Platform, id string) bool {
	return w.Shut || p.Replies > 0 && (w.Used >= p.Replies && w.Last != id || time.Since(w.Opened) > p.Window)
}

// A cursor is a sender's place in the log, with what it must remember of the events before.
type cursor struct {
	// Seq is the event up to which all is sent.
	Seq int64 `json:"seq"`
	// Part counts the messages that are sent of the next event, and Files are those that follow its text.
	Part  int      `json:"part,omitempty"`
	Files []string `json:"files,omitempty"`

	// Other says that the turn is another sender's, and Worked that it has run a tool.
	Other  bool `json:"other,omitempty"`
	Worked bool `json:"worked,omitempty"`
	// Paused is the reason that the sender was last given, if the turn has got no further since.
	Paused event.PauseReason `json:"paused,omitempty"`
	// Questions are the open ones that the sender has been asked, and Asked is when the latest was sent.
	Questions []string  `json:"questions,omitempty"`
	Asked     time.Time `json:"asked,omitzero"`
}

// askedBefore returns the questions that a message can be an answer to. One that was
// written earlier, and held up with them by an outage, is about something else.
func (c cursor) askedBefore(m connector.Message) []string {
	const skew = 5 * time.Second // between the platform's clock and ours
	if !m.Time.IsZero() && m.Time.Add(skew).Before(c.Asked) {
		return nil
	}
	return c.Questions
}

// pass moves past an event. A turn that no chat began, such as a schedule's, is everyone's.
func (c *cursor) pass(bot, sender string, e event.Event) {
	c.Seq, c.Part, c.Files = e.Seq, 0, nil
	switch d := e.Data.(type) {
	case event.TurnQueued:
		*c = cursor{Seq: e.Seq, Other: strings.HasPrefix(d.Key, "chat:") && !strings.HasPrefix(d.Key, keyOf(bot, sender, ""))}
	case event.ToolStarted, event.ChildStopped:
		c.Worked = true
	case event.StepFinished, event.TurnHurried:
		c.Paused = ""
	case event.RequestResolved:
		c.Questions = slices.DeleteFunc(slices.Clone(c.Questions), func(id string) bool { return id == d.ID })
	case event.TurnPaused:
		c.Paused = d.Reason
	case event.RequestOpened:
		if d.Kind == event.Question && !c.Other {
			c.Questions = append(slices.Clip(c.Questions), d.ID)
		}
	}
}
