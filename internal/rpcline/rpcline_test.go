package rpcline

import (
	"bytes"
	"encoding/json"
	"slices"
	"testing"
)

func FuzzALineIsPassedOnOrAnsweredInJSON(f *testing.F) {
	for _, line := range []string{`{"jsonrpc":"2.0","id":1,"method":"m"}`, `{"id":{}}`, `{"id":"a","method":5}`, `{"id":-`, `null`, "\uFEFF"} {
		f.Add([]byte(line))
	}
	f.Fuzz(func(t *testing.T, line []byte) {
		var answer bytes.Buffer
		passed := (&Conn{out: &answer}).screen(line)
		if both := slices.Concat(passed, answer.Bytes()); len(both) > 0 && !json.Valid(both) {
			t.Errorf("passed on %q and answered %q", passed, &answer)
		}
	})
}
