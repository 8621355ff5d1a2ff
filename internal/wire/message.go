package wire

import (
	"bytes"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/rawjson"
	"github.com/pawl-runtime/pawl/model"
)

// Blank reports whether s is text that providers refuse as empty.
func Blank(s string) bool { return strings.TrimSpace(s) == "" }

// Content returns the texts and files of a user's message or a result, in
// order. No text is blank, and there is at least one.
func Content(m *model.Message) []event.Part {
	parts := slices.DeleteFunc(slices.Clone(m.Parts), func(p event.Part) bool { return p.File == nil && Blank(p.Text) })
	if slices.ContainsFunc(parts, func(p event.Part) bool { return p.File == nil }) {
		return parts
	}
	filler := "(empty)"
	if len(parts) > 0 {
		filler = "(see the attachment)"
	} else if m.Role == model.Result {
		filler = "(no output)"
	}
	return slices.Insert(parts, 0, event.Part{Text: filler})
}

// Split returns the texts of parts as one, and the files.
func Split(parts []event.Part) (text string, files []*event.File) {
	var texts []string
	for _, p := range parts {
		if p.File != nil {
			files = append(files, p.File)
		} else if !Blank(p.Text) {
			texts = append(texts, p.Text)
		}
	}
	return strings.Join(texts, "\n\n"), files
}

// WithAttachment joins the encoding of a result and that of its files, for a
// format in which files cannot be part of a result, and must follow the last
// result of the step. Compact JSON has no line break, so one can part them.
func WithAttachment(result, attachment []byte) []byte {
	return slices.Concat(result, []byte("\n"), attachment)
}

// cutAttachment undoes [WithAttachment] for the encoding of m.
func cutAttachment(m *model.Message, encoded []byte) (result, attachment []byte) {
	if m.Role != model.Result || !slices.ContainsFunc(m.Parts, func(p event.Part) bool { return p.File != nil }) {
		return encoded, nil
	}
	result, attachment, _ = bytes.Cut(encoded, []byte("\n"))
	return result, attachment
}

// Caption introduces the files of a result that are sent apart from it.
func Caption(call *event.Call) string {
	return fmt.Sprintf("Attached to the result of %s above:", ToolName(call.Name))
}

// Args returns the arguments of a call as JSON that any provider takes back.
func Args(call *event.Call) json.RawMessage {
	if len(call.Args) == 0 {
		return json.RawMessage("{}")
	}
	return wellFormed(call.Args)
}

// ToolName returns name if it matches [A-Za-z_][A-Za-z0-9_-]{0,63}, which every
// provider takes, and otherwise a name that does and is as distinct. Names from
// the history need it too, since a model can call a tool that does not exist.
func ToolName(name string) string {
	const maxName = 64
	portable := strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '-' {
			return r
		}
		return '_'
	}, name)
	if portable == "" || portable[0] <= '9' { // a digit or a hyphen
		portable = "_" + portable
	}
	if portable == name && len(name) <= maxName {
		return name
	}
	return fmt.Sprintf("%.*s_%08x", maxName-9, portable, crc32.ChecksumIEEE([]byte(name)))
}

// Seal returns v as a part's Replay, under the name of the format that wrote it.
func Seal[T any](format string, v T) json.RawMessage {
	b, _ := rawjson.Marshal(map[string]T{format: v}) // v was decoded from JSON
	return b
}

// Unseal returns what format sealed in a part. It reports false for another
// format's Replay: one model's name can stand for another API after a change of settings.
func Unseal[T any](format string, p event.Part) (v T, ok bool) {
	var sealed map[string]T
	if len(p.Replay) == 0 || json.Unmarshal(p.Replay, &sealed) != nil {
		return v, false
	}
	v, ok = sealed[format]
	return v, ok
}
