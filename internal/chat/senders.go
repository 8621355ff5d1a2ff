package chat

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pawl-runtime/pawl/internal/chat/connector"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/sleep"
)

const (
	// A code has 50 bits, so that nobody guesses it at a chat app's pace, and a wrong one needs no answer.
	codeLength = 10
	codeLasts  = time.Hour

	testMessage = "This is a test message from Pawl."
	testWithin  = 10 * time.Second
)

// Pair makes a code that pairs one person, in place of any earlier one.
func (b *Bots) Pair(ctx context.Context, id string) (resource.ChatPairing, error) {
	code := rand.Text()[:codeLength]
	p := resource.ChatPairing{Code: code[:codeLength/2] + "-" + code[codeLength/2:], Expires: time.Now().UTC().Add(codeLasts).Truncate(time.Second)}
	_, err := b.table.Update(ctx, id, func(r *record) error {
		if len(r.Senders) >= maxSenders {
			return resource.Conflictf("a bot hears at most %d people: unpair one", maxSenders)
		}
		r.Code, r.CodeExpires = digestOf(p.Code), p.Expires
		return nil
	})
	return p, err
}

// digestOf forgives what a phone does to a code, and the /start that a link of Telegram's puts before it.
func digestOf(code string) []byte {
	code = strings.ToUpper(strings.TrimPrefix(code, "/start"))
	sum := sha256.Sum256([]byte(strings.NewReplacer("-", "", " ", "", "\n", "", "`", "", ".", "", "0", "O", "1", "I").Replace(code)))
	return sum[:]
}

func (r *record) isCode(text string) bool {
	return time.Now().Before(r.CodeExpires) && subtle.ConstantTimeCompare(digestOf(text), r.Code) == 1
}

// pair spends the code. The person gets what follows the event seq.
func (r *record) pair(m connector.Message, seq int64) {
	if r.Code, r.CodeExpires = nil, (time.Time{}); r.sender(m.Sender) == nil {
		r.Senders = append(r.Senders, sender{ID: m.Sender, Paired: time.Now().UTC(), Cursor: cursor{Seq: seq}})
	}
	s := r.sender(m.Sender)
	s.hear(m)
	s.tell(welcome)
	r.addReceipt(receipt{Key: keyOf(r.ID, m.Sender, m.ID), Done: true})
}

// Unpair has a bot no longer hear someone, and gives up what it has yet to send them.
func (b *Bots) Unpair(ctx context.Context, id, who string) error {
	return b.update(ctx, id, func(r *record) error {
		if r.sender(who) == nil {
			return resource.NotFound("sender", who)
		}
		r.Senders = slices.DeleteFunc(r.Senders, func(s sender) bool { return s.ID == who })
		return nil
	})
}

// Test sends a message to all who are paired, by the way that replies take, and waits a little for that.
func (b *Bots) Test(ctx context.Context, id string) (resource.ChatTrial, error) {
	began := time.Now()
	err := b.update(ctx, id, func(r *record) error {
		switch state := b.stateOf(ctx, *r); {
		case len(r.Senders) == 0:
			return resource.Conflictf("nobody is paired with the bot, so there is nobody to write to: pair someone first")
		case state == "paused":
			return resource.Conflictf("the bot is paused: resume it first")
		case state == "unserved":
			return resource.Conflictf("only a server sends messages, and none is running: start `pawl serve`")
		}
		for i := range r.Senders {
			r.Senders[i].tell(testMessage)
		}
		return nil
	})
	for err == nil {
		var r record
		if r, err = b.table.Get(ctx, id); err != nil {
			break
		}
		i := slices.IndexFunc(r.Senders, func(s sender) bool {
			return slices.ContainsFunc(s.Notes, func(n note) bool { return n.Text == testMessage })
		})
		if i < 0 {
			return resource.ChatTrial{OK: true, Detail: r.platform().Title + " has taken the message."}, nil
		}
		switch s, name := r.Senders[i], cmp.Or(r.Senders[i].Name, r.Senders[i].ID); {
		case s.Window.isShut(r.platform(), s.Notes[0].ID):
			return resource.ChatTrial{Detail: fmt.Sprintf("The message waits until %s writes to the bot.", name)}, nil
		case s.Failing && r.Failed.After(began) || time.Since(began) > testWithin:
			return resource.ChatTrial{Detail: fmt.Sprintf("The message to %s waits, and will be tried again. %s", name, r.LastError)}, nil
		}
		_ = sleep.For(ctx, 50*time.Millisecond)
	}
	return resource.ChatTrial{}, err
}
