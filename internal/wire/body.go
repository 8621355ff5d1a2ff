package wire

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/pawl-runtime/pawl/internal/rawjson"
	"github.com/pawl-runtime/pawl/model"
)

// A Body is the JSON of a request, as a list of pieces that it does not own.
// The conversation is thus neither parsed nor copied on its way to the socket.
// Like a bufio.Writer, a body keeps its first error for the end.
type Body struct {
	pieces   []piece
	size     int
	preamble *Preamble
	err      error
}

type piece struct {
	glue string
	data []byte
}

func (c *Client) setExtra(extra json.RawMessage) error {
	if len(extra) == 0 {
		return nil
	}
	var compact bytes.Buffer
	err := json.Compact(&compact, extra)
	var isObject bool
	if c.extra, isObject = parseObject(compact.Bytes()); err != nil || !isObject {
		return errors.New("the extra fields of the body must be a JSON object")
	}
	if c.extra.get(c.dialect.History) != nil {
		return fmt.Errorf("the extra fields of the body cannot set %q, which holds the conversation", c.dialect.History)
	}
	return nil
}

// NewBody starts a body with the fields of settings, which is a small struct,
// the preamble's and the user's extra ones. It ends inside the array that holds
// the conversation: the caller adds about n pieces, and closes with "]}".
func (c *Client) NewBody(settings any, preamble *Preamble, n int) *Body {
	b := &Body{pieces: make([]piece, 0, n+2*len(preamble.Fields)+4), preamble: preamble}
	head, err := rawjson.Marshal(settings)
	if b.err = cmp.Or(preamble.err, err); b.err != nil {
		return b
	}
	if len(c.extra) > 0 {
		merged, _ := parseObject(head)
		for _, f := range preamble.Fields {
			if c.extra.get(f.Name) != nil {
				merged.set(f.Name, f.Value)
			}
		}
		merged.merge(c.extra)
		head = merged.bytes()
	}
	if head = head[:len(head)-1]; len(head) > 1 {
		head = append(head, ',')
	}
	b.Add("", head)
	for _, f := range preamble.Fields {
		if c.extra.get(f.Name) == nil {
			b.Add(`"`+f.Name+`":`, f.Value)
			b.Add(",", nil)
		}
	}
	b.Add(`"`+c.dialect.History+`":[`, nil)
	return b
}

// Add appends glue, which is punctuation, and data, which must not change afterwards.
func (b *Body) Add(glue string, data []byte) {
	b.pieces = append(b.pieces, piece{glue, data})
	b.size += len(glue) + len(data)
}

// Encoded is [model.Message.Encoded], with the error kept in the body.
func (b *Body) Encoded(m *model.Message, key any, encode func(*model.Message) ([]byte, error)) []byte {
	data, err := m.Encoded(key, encode)
	if err != nil && b.err == nil {
		b.err = err
	}
	return data
}

// Walk calls add with the encoding of each message that has one. What
// [WithAttachment] joined to a result comes after the last result of its step,
// as the user's.
func (b *Body) Walk(history []*model.Message, key any, encode func(*model.Message) ([]byte, error), add func(model.Role, []byte)) {
	var attachments [][]byte
	for i, m := range history {
		data, attachment := cutAttachment(m, b.Encoded(m, key, encode))
		if len(data) > 0 {
			add(m.Role, data)
		}
		if attachment != nil {
			attachments = append(attachments, attachment)
		}
		if i+1 == len(history) || history[i+1].Role != model.Result {
			for _, a := range attachments {
				add(model.User, a)
			}
			attachments = nil
		}
	}
}

func (b *Body) reader() io.ReadCloser { return &bodyReader{rest: b.pieces} }

type bodyReader struct {
	piece
	rest []piece
}

func (r *bodyReader) Read(p []byte) (n int, err error) {
	for n < len(p) {
		if len(r.glue)+len(r.data) == 0 {
			if len(r.rest) == 0 {
				return n, io.EOF
			}
			r.piece, r.rest = r.rest[0], r.rest[1:]
		}
		glue := copy(p[n:], r.glue)
		data := copy(p[n+glue:], r.data)
		r.glue, r.data, n = r.glue[glue:], r.data[data:], n+glue+data
	}
	return n, nil
}

func (*bodyReader) Close() error { return nil }
