// Package rawjson writes JSON that leaves <, > and & alone, as the log does. Source code is
// full of them, and escaping would change the bytes of a call's arguments or of a schema.
package rawjson

import (
	"bytes"
	"encoding/json"
	"io"
)

// Marshal is otherwise [json.Marshal].
func Marshal(v any) ([]byte, error) {
	var b bytes.Buffer
	err := WriteLine(&b, v)
	return bytes.TrimSuffix(b.Bytes(), []byte("\n")), err
}

// WriteLine writes v and a line feed.
func WriteLine(w io.Writer, v any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(v)
}
