// Package toolcall carries the runtime's side of a running call in a context.
// The runtime puts it there and package tool takes it out, which keeps the
// plumbing between the two out of the public API.
package toolcall

import (
	"context"
	"encoding/json"
	"strings"
	"time"

	"github.com/pawl-runtime/pawl/sandbox"
)

// The runtime reads the notes whose keys start with these.
const (
	Pinned = "pawl.pin:"  // and a name: text that compaction keeps
	Loaded = "pawl.tool:" // and a deferred tool's name: it is on offer
)

// Info describes a call. Its fields are documented on tool.Call.
type Info struct {
	Session, Turn, Key string
	Dir, OutputDir     string
	Started            time.Time
	Secrets            []string
	Sandbox            sandbox.Policy
	Granted            []string
	Hides              func(path string) bool
	Compactions        int
}

// A Host is what a running call can ask of the runtime. Its methods are
// documented on the functions of the same names in package tool.
type Host interface {
	Info() Info
	Progress(text string)
	Ask(question string, options []string) (string, error)
	Once(name string, compute func() (json.RawMessage, error)) (json.RawMessage, error)
	Note(key string) string
	SetNote(key, value string) (previous string)
}

type key struct{}

// With returns a context that carries h.
func With(ctx context.Context, h Host) context.Context { return context.WithValue(ctx, key{}, h) }

// From returns the host in ctx, if there is one.
func From(ctx context.Context) (Host, bool) {
	h, ok := ctx.Value(key{}).(Host)
	return h, ok
}

// IsName reports whether every provider takes name as a tool's.
func IsName(name string) bool {
	const first = "_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	return name != "" && len(name) <= 64 && strings.Contains(first, name[:1]) && strings.Trim(name, first+"0123456789-") == ""
}
