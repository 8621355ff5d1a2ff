// Package front is what the command line and the terminal interface need of the place where turns run.
//
// That is this home, as [Local], or a server, as package client. A method with no comment is the library's of that name.
package front

import (
	"context"
	"io"
	"iter"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/policy"
	"github.com/pawl-runtime/pawl/store"
)

// A Host keeps sessions, and runs their turns.
type Host interface {
	Session(ref string) Session
	NewSession() Session
	Sessions(context.Context, store.Filter) ([]store.Session, error)
	Search(ctx context.Context, query string, f store.Filter) ([]store.Hit, error)
	// Import makes a session of an export, to work in a directory that Dir returned.
	Import(ctx context.Context, r io.Reader, name, dir string) (Session, error)

	Requests(context.Context) ([]store.Request, error)
	Request(ctx context.Context, id string) (store.Request, error)
	// Decide closes a request.
	Decide(ctx context.Context, id string, d resource.Decision) error

	// Dir resolves a directory that a person named. With no name it is where a new session works.
	Dir(ctx context.Context, name string) (string, error)
	// Foresee returns what a wish would come to after a turn with the settings before. It
	// calls no model, and with an error returns as much as it could work out.
	Foresee(ctx context.Context, wish, before event.Settings) (event.Settings, error)
	// CheckModel reports whether the model of these settings can be opened.
	CheckModel(context.Context, event.Settings) error
	// Commands lists the templates and skills that a slash can start.
	Commands(context.Context, event.Settings) ([]app.Command, error)

	// Interrupt lets go of the turns that this process drives or follows.
	Interrupt()
	Close() error
}

// A Session need not exist yet.
type Session interface {
	Reader
	Director

	// Start begins a turn, or returns a [*pawl.BusyError]. before describes the session unless it is new.
	Start(ctx context.Context, before store.Session, p Prompt) (*Turn, error)
	// Hold keeps a prompt for after the turn under way. A server begins it by itself.
	Hold(ctx context.Context, before store.Session, p Prompt) error
	// Resume is the library's, but follows a turn that a server is running.
	Resume(context.Context) (*Turn, error)

	SetTitle(ctx context.Context, title string) error
	GenerateTitle(context.Context) (string, error)
	Fork(ctx context.Context, name string, at int64) (Session, error)
	Rewind(context.Context, pawl.Rewind) (pawl.Rewound, error)
	Compact(ctx context.Context, focus string) (event.ContextCompacted, error)
	Delete(context.Context) error
}

// A Reader is the part of a session that changes nothing.
type Reader interface {
	Info(context.Context) (store.Session, error)
	Log(ctx context.Context, after int64) iter.Seq2[event.Event, error]
	Events(ctx context.Context, after int64) iter.Seq2[event.Event, error]
	Pending(context.Context) ([]pawl.Pending, error)
	Export(context.Context, io.Writer) error
	Diff(ctx context.Context, w io.Writer, turn string) (gaps int, _ error)
	// Jobs returns the ids of the commands that are running, and JobOutput the head and the tail of what one wrote.
	Jobs(context.Context) ([]string, error)
	JobOutput(ctx context.Context, id string) (string, error)
}

// A Director is the part of a session that acts on work under way.
type Director interface {
	// Steer also expands a slash command.
	Steer(ctx context.Context, text string) error
	Tell(ctx context.Context, text string) error
	Recall(ctx context.Context, seq int64) error
	Hurry(context.Context) error
	Pause(context.Context) error
	Cancel(context.Context) error
	SetModel(context.Context, event.ModelChanged) error
	SetMode(context.Context, policy.Mode) error
	SetLimits(context.Context, event.Limits) error
	StopJob(ctx context.Context, id string) error
}

// A Prompt asks for a turn. Its text may be a slash command.
type Prompt struct {
	app.Wish
	Text    string
	Files   []event.File
	Context string
	// Held is as for [pawl.WithHeld].
	Held int64
}

// A Turn is a [pawl.Turn], wherever it runs.
type Turn struct {
	ID, Session string
	Run
}

// A Run is a turn until it next stops.
type Run interface {
	Events(context.Context) iter.Seq2[event.Event, error]
	Wait(context.Context) (pawl.Outcome, error)
	Cancel(context.Context) error
	// Resume goes on from where it stopped.
	Resume(context.Context) (*Turn, error)
}
