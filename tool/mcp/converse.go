package mcp

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/pawl-runtime/pawl/internal/form"
	"github.com/pawl-runtime/pawl/internal/redact"
	"github.com/pawl-runtime/pawl/tool"
)

const (
	maxRounds = 20
	maxPause  = 256 << 10 // bytes, all of which go in the log

	saySentAgain = "If the server has stopped waiting when you reply, the call is sent to it again. To avoid that, cancel the turn."
)

// A request sends one message and waits for the reply.
type request func(context.Context, *conn, input) (reply, error)

// input is what a request carries besides its own parameters.
type input struct {
	meta      sdk.Meta
	responses sdk.InputResponseMap
	state     string
}

// A reply is a result, unless it is a pause.
type reply struct {
	result tool.Result
	pause  *pause
}

// A pause is a server's demand for input. It is kept in the log.
type pause struct {
	Requests sdk.InputRequestMap `json:"requests,omitempty"`
	State    string              `json:"state,omitempty"`
	Kind     pauseKind           `json:"kind,omitempty"`
}

type pauseKind string

const (
	// betweenRounds: the request has ended, and the next one carries the responses and the state.
	betweenRounds pauseKind = ""
	// inFlight: the server holds the request open while it asks, as before protocol 2026-07-28.
	inFlight pauseKind = "in flight"
	// prerequisite: the server refused the request until a person has visited some pages.
	prerequisite pauseKind = "prerequisite"
)

// An answer is what a person said to a question that was asked in flight.
type answer struct {
	wording string
	result  *sdk.ElicitResult
}

// wording is what a person is shown of a question. Its ids change when a call is sent again.
func wording(p *sdk.ElicitParams, secrets []string) string {
	shown, _ := json.Marshal([]any{p.Message, p.URL, p.RequestedSchema})
	return redact.String(string(shown), secrets)
}

var errFinal = errors.New("the reply is final")

// converse takes a request through its rounds to a result.
//
// When a person has answered, the call runs again from its start, perhaps in another
// process. Each round that ended in a pause is therefore kept with [tool.Once]:
// running again replays those without a word to the server, and sends only the next.
func (c *Client) converse(ctx context.Context, send request) (tool.Result, error) {
	call := tool.CallOf(ctx)
	if call.Key == "" {
		call.Key = rand.Text()
	}
	var (
		next    input
		answers []answer
	)
	for round := range maxRounds {
		var final reply
		p, err := tool.Once(ctx, fmt.Sprint("mcp round ", round), func() (p pause, err error) {
			if final, err = c.advance(ctx, call, send, next, answers); err != nil || final.pause == nil {
				return p, cmp.Or(err, errFinal)
			}
			data, err := json.Marshal(final.pause)
			if err != nil || len(data) > maxPause {
				return p, cmp.Or(err, fmt.Errorf("its demand for input is over the limit of %d KiB", maxPause>>10))
			}
			err = json.Unmarshal([]byte(redact.String(string(data), call.Secrets)), &p)
			return p, err
		})
		if errors.Is(err, errFinal) {
			return final.result, nil
		}
		var responses sdk.InputResponseMap
		if err == nil {
			responses, err = c.respond(ctx, p)
		}
		switch {
		case errors.Is(err, tool.ErrWaiting):
			return tool.Result{}, err
		case err != nil:
			c.abandon(func(f *flight) bool { return f.call.Key == call.Key })
			return tool.Result{}, c.blame(err)
		case p.Kind == inFlight:
			question, _ := p.Requests[""].(*sdk.ElicitParams)
			result, _ := responses[""].(*sdk.ElicitResult)
			answers = append(answers, answer{wording(question, call.Secrets), result})
		case p.Kind == betweenRounds:
			next = input{responses: responses, state: p.State}
		}
	}
	c.abandon(func(f *flight) bool { return f.call.Key == call.Key })
	return tool.Result{}, c.blame(fmt.Errorf("it still wants input after %d rounds", maxRounds))
}

func (c *Client) respond(ctx context.Context, p pause) (sdk.InputResponseMap, error) {
	responses := sdk.InputResponseMap{}
	for _, id := range slices.Sorted(maps.Keys(p.Requests)) {
		switch r := p.Requests[id].(type) {
		case *rootsRequest:
			responses[id] = c.roots()
		case *sdk.ElicitParams:
			result, err := c.elicit(ctx, r, p.Kind)
			if err != nil {
				return nil, err
			}
			if responses[id] = result; p.Kind == prerequisite && result.Action != "accept" {
				return nil, errors.New("it wants the user to visit a page first, and the user declined")
			}
		default:
			return nil, errors.New("it wants to sample a model, which this client does not offer")
		}
	}
	return responses, nil
}

// elicit asks a person until the answer fits. Whatever keeps them from answering declines.
func (c *Client) elicit(ctx context.Context, p *sdk.ElicitParams, kind pauseKind) (*sdk.ElicitResult, error) {
	schema, _ := json.Marshal(p.RequestedSchema)
	f, err := form.Parse(schema)
	if err != nil {
		return nil, err
	}
	lines := []string{fmt.Sprintf("The MCP server %s asks: %s", c.server.Name, clip(p.Message))}
	fields, options := f.Question()
	if p.URL != "" {
		page, err := url.Parse(p.URL)
		if err != nil || page.Scheme != "https" && page.Scheme != "http" {
			return nil, errors.New("it wants the user to open an address that is no web page")
		}
		fields = fmt.Sprintf("If you trust %s, open this page, and answer %s when you are done there:\n  %s", page.Hostname(), form.Accept, p.URL)
	}
	if lines = append(lines, fields); kind == inFlight {
		lines = append(lines, saySentAgain)
	}
	for complaint := ""; ; {
		text, err := tool.Ask(ctx, complaint+strings.Join(lines, "\n"), options...)
		if errors.Is(err, tool.ErrWaiting) {
			return nil, err
		} else if err != nil {
			return &sdk.ElicitResult{Action: "decline"}, nil //nolint:nilerr // the error is the denial
		}
		content, err := f.Read(text)
		if err == nil {
			return &sdk.ElicitResult{Action: "accept", Content: content}, nil
		}
		complaint = fmt.Sprintf("That answer does not fit: %v.\n", err)
	}
}
