package mcp

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"slices"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// mend repairs a reply in which one tool or one piece of content is malformed, since the
// SDK would refuse all of it. Any other message is returned as it is.
func mend(message []byte) []byte {
	var envelope, result map[string]json.RawMessage
	if json.Unmarshal(message, &envelope) != nil || json.Unmarshal(envelope["result"], &result) != nil {
		return message
	}
	changed := false
	for key, repair := range map[string]func(json.RawMessage) json.RawMessage{"tools": mendTool, "content": mendContent} {
		var items []json.RawMessage
		if json.Unmarshal(result[key], &items) != nil {
			continue
		}
		for i, item := range items {
			if mended := repair(item); mended != nil {
				items[i], changed = mended, true
			}
		}
		if changed && items != nil {
			result[key] = encode(items)
		}
	}
	if !changed {
		return message
	}
	envelope["result"] = encode(result)
	return encode(envelope)
}

func encode(v any) json.RawMessage {
	data, _ := json.Marshal(v) // it was JSON a moment ago
	return data
}

// mendTool keeps what can be read of a tool, but none of its hints. It returns nil for a sound one.
func mendTool(item json.RawMessage) json.RawMessage {
	var t sdk.Tool
	if json.Unmarshal(item, &t) == nil && t.Name != "" {
		return nil
	}
	var least struct {
		Name        string          `json:"name"`
		Description string          `json:"description"`
		InputSchema json.RawMessage `json:"inputSchema"`
	}
	if _ = json.Unmarshal(item, &least); least.Name == "" { // a field of the wrong type stays empty
		return json.RawMessage("null")
	}
	return encode(least)
}

// mendContent puts a note in the place of content that cannot be read. It returns nil for any that can.
func mendContent(item json.RawMessage) json.RawMessage {
	var result sdk.CallToolResult
	err := json.Unmarshal([]byte(`{"content":[`+string(item)+`]}`), &result)
	if err == nil {
		return nil
	}
	return encode(&sdk.TextContent{Text: "[a malformed part is left out: " + clip(err.Error()) + "]"})
}

// pieces is a reader of what next returns, up to its first error.
type pieces struct {
	next func() ([]byte, error)
	rest []byte
	err  error
}

func (p *pieces) Read(to []byte) (int, error) {
	for len(p.rest) == 0 {
		if p.err != nil {
			return 0, p.err
		}
		p.rest, p.err = p.next()
	}
	n := copy(to, p.rest)
	p.rest = p.rest[n:]
	return n, nil
}

// mendBody mends a body that is one message.
func mendBody(from io.Reader) io.Reader {
	return &pieces{next: func() ([]byte, error) {
		message, err := io.ReadAll(from)
		if err != nil {
			return nil, err
		}
		return mend(message), io.EOF
	}}
}

// mendStream mends the messages of an event stream that have a line to themselves, as nearly all do.
func mendStream(from io.Reader) io.Reader {
	lines := bufio.NewScanner(from)
	lines.Buffer(nil, maxMessage)
	return &pieces{next: func() ([]byte, error) {
		if !lines.Scan() {
			return nil, cmp.Or(lines.Err(), io.EOF)
		} else if message, ok := bytes.CutPrefix(lines.Bytes(), []byte("data:")); ok {
			return slices.Concat([]byte("data:"), mend(message), []byte("\n")), nil
		}
		return slices.Concat(lines.Bytes(), []byte("\n")), nil
	}}
}
