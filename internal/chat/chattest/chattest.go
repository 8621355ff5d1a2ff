// Package chattest has a fake of each chat platform, on loopback. Each speaks its platform's
// protocol, keeps to its limits, and answers with its errors. None shares code with the connectors.
package chattest

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pawl-runtime/pawl/internal/resource"
)

// A File goes either way.
type File = resource.Attachment

// A Sent is a message that a fake has taken from the bot. Its text is as it came, with the markup.
type Sent struct {
	To, Text string
	File     File
}

// said is a message to the bot.
type said struct {
	id         int
	from, text string
	files      []File
	group      bool
	time       time.Time
}

// A Fake is a platform with one bot account. People's ids are digits, which every platform allows.
type Fake struct {
	URL, Platform string
	Credentials   resource.ChatCredentials

	t   testing.TB
	mux *http.ServeMux

	mu      sync.Mutex
	changed chan struct{} // closed and replaced at each change
	// stream has each delivery to the bot, of which the first acked are acknowledged.
	stream []said
	acked  int
	sent   []Sent

	down, revoked  bool
	epoch, issue   int           // of the connections, and of the short-lived tokens
	skew           time.Duration // of the platform's clock
	scanned, loses bool
	limited        bool
	notBefore      time.Time
	refuses        string
	blocked        map[string]bool
}

func start(t testing.TB, platform string, c resource.ChatCredentials) *Fake {
	f := &Fake{Platform: platform, Credentials: c, t: t, mux: http.NewServeMux(), changed: make(chan struct{}), blocked: map[string]bool{}}
	ctx, stop := context.WithCancel(context.Background())
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request, cancel := context.WithCancel(r.Context())
		defer cancel()
		defer context.AfterFunc(ctx, cancel)()
		f.mu.Lock() // handlers hold it, but for their waits
		defer f.mu.Unlock()
		if f.down {
			http.Error(w, "<html>Bad Gateway</html>", http.StatusBadGateway)
			return
		}
		f.mux.ServeHTTP(w, r.WithContext(request))
		f.announce()
	}))
	t.Cleanup(func() { stop(); server.Close() })
	f.URL = server.URL
	return f
}

// Wish asks for a bot on the fake.
func (f *Fake) Wish() resource.NewChatBot {
	return resource.NewChatBot{Platform: f.Platform, BaseURL: f.URL, Credentials: f.Credentials}
}

func (f *Fake) announce() {
	close(f.changed)
	f.changed = make(chan struct{})
}

func (f *Fake) change(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
	f.announce()
}

// await is called with the lock, and lets go of it until the condition holds or ctx ends.
func (f *Fake) await(ctx context.Context, holds func() bool) bool {
	for !holds() {
		changed := f.changed
		f.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
		}
		if f.mu.Lock(); ctx.Err() != nil {
			return false
		}
	}
	return true
}

// Say sends the bot a direct message.
func (f *Fake) Say(from, text string, files ...File) {
	f.say(said{from: from, text: text, files: files})
}

// SayInGroup sends it one that others can see.
func (f *Fake) SayInGroup(from, text string) { f.say(said{from: from, text: text, group: true}) }

func (f *Fake) say(m said) {
	f.change(func() {
		m.id, m.time = len(f.stream)+1, time.Now().Add(f.skew)
		f.stream = append(f.stream, m)
	})
}

// Redeliver delivers every message once more.
func (f *Fake) Redeliver() { f.change(func() { f.stream = append(f.stream, f.stream...) }) }

// SetDown begins or ends an outage, which cuts the connections.
func (f *Fake) SetDown(down bool) { f.change(func() { f.down, f.epoch = down, f.epoch+1 }) }

// Expire ends the connections, and the tokens that the platform has issued.
func (f *Fake) Expire() { f.change(func() { f.epoch, f.issue = f.epoch+1, f.issue+1 }) }

// Age has time pass for the platform alone.
func (f *Fake) Age(d time.Duration) { f.change(func() { f.skew += d }) }

// Revoke makes the credentials wrong, or right again.
func (f *Fake) Revoke(revoked bool) { f.change(func() { f.revoked, f.epoch = revoked, f.epoch+1 }) }

// Limit has the next message meet the rate limit. Where the platform names a wait, it is a second, and a try within it fails the test.
func (f *Fake) Limit() { f.change(func() { f.limited = true }) }

// LoseAnswer has QQ take the next message, and then answer with a timeout.
func (f *Fake) LoseAnswer() { f.change(func() { f.loses = true }) }

// Refuse has Telegram or Feishu reject the content of messages that hold a text.
func (f *Fake) Refuse(text string) { f.change(func() { f.refuses = text }) }

// Block has a person on Telegram block the bot, or unblock it.
func (f *Fake) Block(who string, blocked bool) { f.change(func() { f.blocked[who] = blocked }) }

func (f *Fake) isLimited(namesWait bool) bool {
	if time.Now().Before(f.notBefore) {
		f.t.Errorf("%s was sent a message before the wait that it asked for was over", f.Platform)
	}
	limited := f.limited
	if f.limited = false; limited && namesWait {
		f.notBefore = time.Now().Add(time.Second)
	}
	return limited
}

func (f *Fake) isRefused(text string) bool {
	return f.refuses != "" && strings.Contains(text, f.refuses)
}

// Sent returns all that a person has got.
func (f *Fake) Sent(to string) []Sent {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(f.sent), func(s Sent) bool { return s.To != to })
}

// Await returns the first message to a person that has a text in it, or in its file's name.
func (f *Fake) Await(to, text string) (found Sent) {
	f.t.Helper()
	f.must("a message to "+to+" with "+text, func() bool {
		i := slices.IndexFunc(f.sent, func(s Sent) bool { return s.To == to && strings.Contains(s.Text+s.File.Name, text) })
		if i >= 0 {
			found = f.sent[i]
		}
		return i >= 0
	})
	return found
}

// AwaitAcks returns once the bot has acknowledged all that was said.
func (f *Fake) AwaitAcks() {
	f.t.Helper()
	f.must("acknowledgements", func() bool { return f.acked == len(f.stream) })
}

func (f *Fake) must(what string, holds func() bool) {
	f.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.await(ctx, holds) {
		f.t.Fatalf("%s waited in vain for %s; it has %.300q", f.Platform, what, f.sent)
	}
}

// object is JSON as the platforms' documents show it.
type object = map[string]any

func reply(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

func upload(r *http.Request, field string) (f File) {
	if part, header, err := r.FormFile(field); err == nil {
		defer part.Close()
		f.Name = header.Filename
		f.Data, _ = io.ReadAll(part)
	}
	return f
}

// AwaitFile returns the nth file that a person has got, from 0.
func (f *Fake) AwaitFile(to string, n int) File {
	f.t.Helper()
	var files []Sent
	f.must("a file to "+to, func() bool {
		files = slices.DeleteFunc(slices.Clone(f.sent), func(s Sent) bool { return s.To != to || s.File.Data == nil })
		return len(files) > n
	})
	return files[n].File
}
