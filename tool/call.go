package tool

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/pawl-runtime/pawl/internal/toolcall"
	"github.com/pawl-runtime/pawl/sandbox"
)

var (
	// ErrWaiting is what [Ask] returns until a person has answered. The tool must return it.
	ErrWaiting = errors.New("waiting for a person's answer")

	// ErrCancelled is the [context.Cause] of a call's context when a person
	// cancelled the turn. With any other cause the turn is only interrupted, and
	// a [Detached] tool must leave its work running.
	ErrCancelled = errors.New("the turn was cancelled")
)

// A Call describes the call that a tool is serving.
type Call struct {
	Session, Turn string
	// Key is the call's [IdempotencyKey].
	Key string
	// Dir is the turn's working directory, and OutputDir a directory of the
	// session's own, which may not exist yet, for output that expires.
	Dir, OutputDir string
	// Started is when the call first began, which may be before a crash.
	Started time.Time
	// Secrets must not reach the disk. The runtime redacts them in results.
	Secrets []string

	// Sandbox bounds the commands that the call runs, and its Dirs the files that it reaches.
	Sandbox sandbox.Policy
	// Granted are the paths of the call's [Intent] that the policy or a person let
	// through. The call may reach them, even outside the workspace.
	Granted []string
	// Hides, if set, reports whether a search or a listing must leave a path out.
	Hides func(path string) bool
	// Compactions counts those of the session. When it has changed, the model may
	// no longer have what earlier calls showed it.
	Compactions int
}

// CallOf describes the call that ctx belongs to. Outside a call it returns the zero Call.
func CallOf(ctx context.Context) Call {
	if h, ok := toolcall.From(ctx); ok {
		return Call(h.Info())
	}
	return Call{}
}

// IdempotencyKey returns a key that is the same each time this call runs, and
// differs from that of every other call. It is made of letters, digits, _ and -.
func IdempotencyKey(ctx context.Context) string { return CallOf(ctx).Key }

// Progress shows text to whoever watches the turn. It is not stored, and the model does not see it.
func Progress(ctx context.Context, text string) {
	if h, ok := toolcall.From(ctx); ok {
		h.Progress(text)
	}
}

// Ask puts a question to a person, who may pick an option or write freely.
//
// The answer may come days later and in another process, so Ask does not block.
// It opens a request and returns [ErrWaiting], which the tool must return. Once
// the request is answered, the tool runs again from its start, and this time Ask
// returns the answer. Put any effect that comes before a question in [Once].
func Ask(ctx context.Context, question string, options ...string) (string, error) {
	h, ok := toolcall.From(ctx)
	if !ok {
		return "", errors.New("tool.Ask needs the context of a call")
	}
	return h.Ask(question, options)
}

// Once returns what f returns, after syncing it to the log as JSON. If the call
// runs again, after a question or a crash, Once returns the value recorded under
// name without calling f. An error from f is not recorded, and a crash inside f
// leaves no record either.
func Once[T any](ctx context.Context, name string, f func() (T, error)) (T, error) {
	h, ok := toolcall.From(ctx)
	if !ok {
		return f()
	}
	var value T
	raw, err := h.Once(name, func() (json.RawMessage, error) {
		v, err := f()
		if err != nil {
			return nil, err
		}
		return json.Marshal(v)
	})
	if err == nil {
		err = json.Unmarshal(raw, &value)
	}
	return value, err
}

// Note returns what a call of this session last gave to [SetNote] for key, or "".
func Note(ctx context.Context, key string) string {
	if h, ok := toolcall.From(ctx); ok {
		return h.Note(key)
	}
	return ""
}

// SetNote keeps a short value for the session's later calls, and returns the one
// that it replaces. It is in the log with this call's result. All tools share
// the keys, so start yours with a prefix of your own.
func SetNote(ctx context.Context, key, value string) (previous string) {
	if h, ok := toolcall.From(ctx); ok {
		return h.SetNote(key, value)
	}
	return ""
}

// Pin keeps a text before the model whatever is compacted, until it is replaced
// under the same name. The empty text unpins. Keep it short: it is never summarised.
func Pin(ctx context.Context, name, text string) { SetNote(ctx, toolcall.Pinned+name, text) }

// Load offers [Deferred] tools to the model from its next step on.
func Load(ctx context.Context, names ...string) {
	for _, name := range names {
		SetNote(ctx, toolcall.Loaded+name, "1")
	}
}
