package bedrock

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/aws/smithy-go/eventstream"
)

const maxFrame = 32 << 20

// An invoker makes Bedrock's InvokeModelWithResponseStream look like the Messages API.
type invoker struct {
	next  http.RoundTripper
	model string
}

func (i invoker) RoundTrip(req *http.Request) (*http.Response, error) {
	if base, ok := strings.CutSuffix(req.URL.Path, "/v1/messages"); ok {
		req = req.Clone(req.Context())
		req.URL.Path = base + "/model/" + i.model + "/invoke-with-response-stream"
		req.URL.RawPath = base + "/model/" + url.QueryEscape(i.model) + "/invoke-with-response-stream"
	}
	resp, err := i.next.RoundTrip(req)
	if err == nil && strings.HasPrefix(resp.Header.Get("Content-Type"), "application/vnd.amazon.eventstream") {
		resp.Body = &events{ReadCloser: resp.Body, decoder: eventstream.NewDecoder()}
	}
	return resp, err
}

// events reads AWS's binary frames as server-sent events.
type events struct {
	io.ReadCloser
	decoder *eventstream.Decoder
	ready   bytes.Buffer
}

func (e *events) Read(p []byte) (int, error) {
	for e.ready.Len() == 0 {
		frame, err := e.decoder.Decode(io.LimitReader(e.ReadCloser, maxFrame), nil)
		if err == nil {
			err = e.translate(frame)
		}
		if err != nil {
			return 0, err
		}
	}
	return e.ready.Read(p)
}

func (e *events) translate(frame eventstream.Message) error {
	header := func(name string) string {
		if value := frame.Headers.Get(name); value != nil {
			return value.String()
		}
		return ""
	}
	var payload struct {
		Bytes   []byte `json:"bytes,omitempty"`
		Code    string `json:"code"`
		Message string `json:"message"`
	}
	err := json.Unmarshal(frame.Payload, &payload)
	switch {
	case header(":message-type") != "event":
		payload.Code = cmp.Or(header(":exception-type"), header(":error-code"))
		payload.Message = cmp.Or(payload.Message, header(":error-message"), payload.Code)
		e.ready.WriteString("event: error\n")
		payload.Bytes, _ = json.Marshal(payload)
	case header(":event-type") != "chunk":
		e.ready.WriteString(":\n") // a sign of life
		return nil
	case err != nil:
		return err
	}
	e.ready.WriteString("data: ")
	err = json.Compact(&e.ready, payload.Bytes)
	e.ready.WriteString("\n\n")
	return err
}
