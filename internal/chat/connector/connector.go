// Package connector is what the chat bridge needs of a platform, and the HTTP that the connectors share.
package connector

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/pawl-runtime/pawl/internal/chat/markup"
	"github.com/pawl-runtime/pawl/internal/resource"
)

// MaxFile is the most bytes of a file, in either direction.
const MaxFile = 20 << 20

// A Connector speaks for one bot account. It is safe for concurrent use, keeps nothing that
// must survive it, and tries nothing again: it says what went wrong with an [Error].
type Connector interface {
	// Check asks whose the credentials are. It takes no message, so it can run beside Listen in another process.
	Check(ctx context.Context) (Account, error)
	// Listen gives direct messages to the inbox, one at a time, and acknowledges each once that has taken it.
	// mark is the last that the inbox kept. It returns nil when the platform asks for a new connection.
	Listen(ctx context.Context, mark string, inbox Inbox) error
	// Send returns once the platform has the message.
	Send(ctx context.Context, out Outgoing) error
}

// An Inbox is the bridge, to a connector that listens.
type Inbox interface {
	// Connected says that the platform has let the connector in.
	Connected(ctx context.Context) error
	// Receive has dealt with the message for good if it returns nil. It may be given one twice.
	Receive(ctx context.Context, m Message) error
	// Keep stores the connector's place in the platform's stream.
	Keep(ctx context.Context, mark string) error
}

// A Platform is a kind of connector.
type Platform struct {
	Name, Title string
	// BaseURL is that of the live service.
	BaseURL string
	// Needs names the credentials, as their JSON does.
	Needs   []string
	Dialect markup.Dialect
	// Limit is the size of a message, as [markup.Size] counts.
	Limit int
	// Replies, if set, is how many messages may answer one of the person's, within Window of it. No others may be sent.
	Replies int
	Window  time.Duration
	Open    func(Config) Connector
	// SignIn, if set, takes a sign-in one step further. It may wait some seconds for that.
	SignIn func(ctx context.Context, s *SignIn, digits string) error
}

// Config is what a connector is opened with.
type Config struct {
	resource.ChatCredentials
	// BaseURL has no slash at its end.
	BaseURL string
}

// An Account is a bot on a platform.
type Account struct{ ID, Name string }

// A Message is one that a person sent to the bot alone.
type Message struct {
	// ID is the same when the message is delivered again, and unique among its sender's.
	ID           string
	Sender, Name string
	// Address is what an answer needs to reach the sender. Only the connector reads it.
	Address string
	// Time is when it was sent, by the platform's clock, or zero if that is not known.
	Time  time.Time
	Text  string
	Files []Attachment
}

// UnixMilli returns a [Message.Time]. A platform that states none gives 0.
func UnixMilli(n int64) time.Time {
	if n <= 0 {
		return time.Time{}
	}
	return time.UnixMilli(n).UTC()
}

// An Attachment is not fetched until its sender is known to be paired.
type Attachment struct {
	Name  string
	Fetch func(context.Context) ([]byte, error)
}

// An Outgoing is a text or a file.
type Outgoing struct {
	// ID is the same on each try, for platforms that drop a repeat.
	ID              string
	Sender, Address string
	// Reply counts, from 1, the answers to the message that Address came with, where those are limited.
	Reply int

	Text string
	// Plain says that Text has no markup.
	Plain bool
	File  *resource.Attachment
}

// A Fault says what can be done about an error.
type Fault int

// The faults.
const (
	Passing      Fault = iota // try again later
	Unauthorized              // the credentials are wrong, or lack a right
	Closed                    // nothing reaches the person until they write again
	Refused                   // the platform will never take this content
)

// An Error is a platform's no. Any other error counts as [Passing].
type Error struct {
	Fault Fault
	// After is how long the platform asks to be left alone.
	After time.Duration
	Text  string
}

func (e *Error) Error() string { return e.Text }

// Errorf makes an [Error].
func Errorf(fault Fault, format string, args ...any) *Error {
	return &Error{Fault: fault, Text: fmt.Sprintf(format, args...)}
}

// FaultOf returns what an error says of itself.
func FaultOf(err error) (_ Fault, after time.Duration) {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Fault, e.After
	}
	return Passing, 0
}
