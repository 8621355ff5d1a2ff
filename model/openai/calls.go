package openai

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/wire"
)

// A callFragment is a piece of a tool call in a Chat Completions chunk.
type callFragment struct {
	Index    *int   `json:"index"`
	ID       string `json:"id"`
	Function struct {
		Name      string          `json:"name"`
		Arguments json.RawMessage `json:"arguments"` // part of a string, or a whole object
	} `json:"function"`
	ExtraContent json.RawMessage `json:"extra_content"`
}

// args returns the fragment's share of the arguments, without white space around it.
func (f callFragment) args() string {
	var t wire.Text
	return strings.TrimSpace(t.Add(f.Function.Arguments))
}

type callDraft struct {
	id, name string
	args     wire.Text
	extra    json.RawMessage
}

// A callSorter decides to which call each fragment belongs. The index should
// say, but servers leave it out or give every call index 0; the id should, but
// they leave it out, repeat it, or change it inside a call. So those two only
// propose a call, and the name and the state of the arguments have the last word.
type callSorter struct {
	calls   []*callDraft
	byIndex map[int]*callDraft
	byID    map[string]*callDraft
}

func (s *callSorter) add(f callFragment) {
	call := s.proposed(f)
	switch {
	case call != nil && repeats(call, f):
		return
	case call == nil || startsAnother(call, f):
		call = &callDraft{}
		s.calls = append(s.calls, call)
	case call.args.String() == "{}" && strings.HasPrefix(f.args(), "{"):
		call.args.Reset() // it was a placeholder
	}
	if s.byIndex == nil {
		s.byIndex, s.byID = map[int]*callDraft{}, map[string]*callDraft{}
	}
	if f.Index != nil {
		s.byIndex[*f.Index] = call
	}
	if call.id == "" && f.ID != "" {
		call.id, s.byID[f.ID] = f.ID, call
	}
	if f.Function.Name != call.name {
		call.name += f.Function.Name
	}
	if wire.Present(f.ExtraContent) {
		call.extra = f.ExtraContent
	}
	call.args.Add(f.Function.Arguments)
}

// proposed returns the call that f continues if its index and id are right.
func (s *callSorter) proposed(f callFragment) *callDraft {
	if len(s.calls) == 0 {
		return nil
	}
	last := s.calls[len(s.calls)-1]
	if f.Index == nil {
		return cmp.Or(s.byID[f.ID], last)
	}
	call := s.byIndex[*f.Index]
	switch {
	case call == nil && f.ID == "" && f.Function.Name == "" && !isWhole(last.args.String()):
		return last // the index counts fragments
	case call == nil || call.id == f.ID:
		return call
	}
	return cmp.Or(s.byID[f.ID], call)
}

// repeats reports whether f only says again what is known of a finished call.
func repeats(call *callDraft, f callFragment) bool {
	if f.ID == "" || f.ID != call.id || f.Function.Name != call.name {
		return false
	}
	sofar, more := strings.TrimSpace(call.args.String()), f.args()
	return (more == "" || more == sofar) && isWhole(sofar)
}

// startsAnother reports whether f begins a call although call was proposed for it.
func startsAnother(call *callDraft, f callFragment) bool {
	if f.Function.Name == "" || call.name == "" {
		return false
	}
	sofar, more := call.args.String(), f.args()
	newID := f.ID != "" && f.ID != call.id
	if f.Function.Name != call.name {
		nameInPieces := sofar == "" && call.id != "" && !newID
		return !nameInPieces
	}
	// Some servers repeat the name in every fragment, a few with a new id each time.
	switch {
	case isWhole(sofar):
		return more != "" || newID || call.id == ""
	case sofar == "":
		return newID && (more == "" || isWhole(more))
	}
	// The call so far is broken if a whole object follows where no value can.
	return newID && isWhole(more) && !strings.ContainsAny(lastByte(sofar), ":[,")
}

func lastByte(s string) string {
	s = strings.TrimSpace(s)
	return s[max(len(s)-1, 0):]
}

// isWhole reports whether args is a complete JSON object, or one encoded as a string.
func isWhole(args string) bool {
	args = strings.TrimSpace(args)
	object := strings.HasPrefix(args, "{") && strings.HasSuffix(args, "}")
	encoded := strings.HasPrefix(args, `"{`) && strings.HasSuffix(args, `}"`)
	return (object || encoded) && json.Valid([]byte(args))
}

func (s *callSorter) parts() []event.Part {
	var parts []event.Part
	for _, c := range s.calls {
		if c.name == "" && c.args.String() == "" {
			continue // an empty fragment, which some servers send with every chunk
		}
		part := event.Part{Call: &event.Call{ID: c.id, Name: c.name, Args: []byte(c.args.String())}}
		if c.extra != nil {
			part.Replay = wire.Seal(chatFormat, chatReplay{Extra: c.extra})
		}
		parts = append(parts, part)
	}
	return parts
}
