package mcp

import (
	"bytes"
	"encoding/json"
	"io"
	"testing"
)

func FuzzMendingKeepsJSONWholeAndIsDoneAtOnce(f *testing.F) {
	f.Add([]byte(`{"id": 1, "result": {"tools": [{"name": "a", "title": 1}, 7], "content": [null, {"type": "text"}]}}`))
	f.Add([]byte("id: 1\ndata: {\"jsonrpc\": \"2.0\", \"method\": \"m\"}\n\n"))
	f.Fuzz(func(t *testing.T, message []byte) {
		relay(io.Discard, mendStream(bytes.NewReader(message)))
		if once := mend(message); json.Valid(once) != json.Valid(message) || !bytes.Equal(mend(once), once) {
			t.Errorf("%q became %q", message, once)
		}
	})
}
