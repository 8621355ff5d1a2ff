package mcpserve

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/attend"
	"github.com/pawl-runtime/pawl/internal/plain"
	"github.com/pawl-runtime/pawl/policy"
	"github.com/pawl-runtime/pawl/store"
)

// heartbeat is how often a caller hears of a turn that shows nothing new, so that it does not time out.
const heartbeat = 10 * time.Second

type input struct {
	Prompt  string `json:"prompt,omitempty" jsonschema:"The task, in full: the agent sees nothing of your conversation."`
	Session string `json:"session,omitempty" jsonschema:"The session of an earlier result, to continue it. With no prompt, its unfinished turn goes on."`
}

type output struct {
	Session  string       `json:"session"`
	Status   event.Status `json:"status" jsonschema:"completed, waiting, paused, interrupted, failed or cancelled"`
	Answer   string       `json:"answer,omitempty"`
	Reason   string       `json:"reason,omitempty" jsonschema:"Why the turn did not complete, and how to go on."`
	Requests []string     `json:"requests,omitempty" jsonschema:"The ids of the requests that wait for a person."`
}

// A call is one call of an agent's tool.
type call struct {
	*Server
	agent   agent
	request *mcp.CallToolRequest
	session *pawl.Session
	id      string // the session's

	mu       sync.Mutex
	reported float64 // how many notifications of progress were sent
}

// serve works under the connection's context. That of the request, asked, ends if the caller cancels.
func (c *call) serve(connected, asked context.Context, in input) (*mcp.CallToolResult, *output, error) {
	ctx, stop := context.WithCancelCause(connected)
	defer stop(nil)
	defer context.AfterFunc(asked, func() { stop(nil) })()

	round, err := c.nextRound(&in)
	if err != nil {
		return nil, nil, err
	}
	info, err := c.open(ctx, in)
	if err != nil {
		return nil, nil, err
	}
	if dismissed, err := c.takeResponses(ctx); err != nil {
		return nil, nil, err
	} else if dismissed {
		round = maxRounds
	}
	turn, err := c.begin(ctx, &info, in.Prompt)
	if err != nil {
		return nil, nil, err
	}
	outcome, err := c.see(ctx, stop, info, turn)
	switch {
	case asked.Err() != nil && connected.Err() == nil:
		return nil, nil, errors.Join(asked.Err(), attend.Cancel(ctx, c.session))
	case errors.Is(err, errUndecided):
		outcome.Status = event.Waiting
	case err != nil:
		outcome = pawl.Outcome{Status: event.Interrupted, Reason: err.Error()}
	case outcome.Status == event.Waiting && c.canElicit() && round < maxRounds:
		return c.askForInput(outcome.Requests, round), nil, nil
	}
	result, out := c.conclude(outcome)
	return result, out, nil
}

// open finds the session, unless it is to be new. A caller gains no rights by naming one that had more.
func (c *call) open(ctx context.Context, in input) (info store.Session, err error) {
	if in.Session == "" {
		if c.session = c.app.NewSession(); in.Prompt == "" {
			err = errors.New("give a prompt, or a session to go on with")
		}
		return info, err
	}
	c.session, c.id = c.app.Session(in.Session), in.Session
	info, err = c.session.Info(ctx)
	was, now := info.Settings, c.agent.wish.Settings
	switch {
	case err != nil && !errors.Is(err, store.ErrNotFound):
	case info.ID != in.Session || was.Owner != now.Owner || was.Parent.Session != "" || was.Agent != now.Agent:
		err = fmt.Errorf("this tool has no session %q: leave it out to begin one", in.Session)
	case was.Dir != now.Dir || slices.ContainsFunc(was.AddDirs, func(dir string) bool { return !slices.Contains(now.AddDirs, dir) }):
		err = fmt.Errorf("session %s has another workspace than this server: leave it out to begin a new one", in.Session)
	case info.Status.Open() && isLooser(was, now):
		err = fmt.Errorf("session %s has a turn with more rights than this server gives: a person can go on with it by `pawl resume`", info.ID)
	case info.Status.Open() && in.Prompt != "":
		err = fmt.Errorf("session %s has a turn that is %s: call with the session alone to go on with that, or leave it out to begin a new one", info.ID, info.Status)
	}
	return info, err
}

// isLooser spares the mode where that was plan, since a person who approves the plan sets another.
func isLooser(was, now event.Settings) bool {
	mode, _ := policy.ParseMode(now.Mode)
	return !strings.EqualFold(was.Sandbox, now.Sandbox) || !strings.EqualFold(was.Network, now.Network) ||
		mode != policy.Plan && policy.Mode(was.Mode).Stricter(mode) != policy.Mode(was.Mode)
}

// begin starts a turn, or takes up the latest. It returns none where attending will take it up.
func (c *call) begin(ctx context.Context, info *store.Session, prompt string) (turn *pawl.Turn, err error) {
	if prompt != "" {
		if turn, _, err = c.app.Start(ctx, c.session, *info, c.agent.wish, prompt); err == nil {
			info.ID, c.id = turn.Session, turn.Session
		}
		return turn, err
	}
	// The responses that came with the call have changed it.
	if *info, err = c.session.Info(ctx); err != nil || info.Status.Open() && info.Status != event.Paused {
		return nil, err
	}
	return attend.Resume(ctx, c.session)
}

func (c *call) see(ctx context.Context, stop context.CancelCauseFunc, from store.Session, turn *pawl.Turn) (pawl.Outcome, error) {
	if turn != nil && turn.ID == from.Turn && !from.Status.Open() {
		return turn.Wait(ctx) // it had finished
	}
	var beating sync.WaitGroup
	defer beating.Wait()
	defer stop(nil)
	c.report(ctx, "session "+c.id)
	beating.Go(func() {
		for beat := time.Tick(heartbeat); ; {
			select {
			case <-beat:
				c.report(ctx, "working")
			case <-ctx.Done():
				return
			}
		}
	})
	return attend.Attendant{
		Runtime: c.app.Runtime,
		Show: func(e event.Event) {
			switch d := e.Data.(type) {
			case event.StepStarted:
				c.report(ctx, "asking "+d.Model)
			case event.ToolStarted:
				c.report(ctx, d.Name+" "+d.Subject)
			}
		},
		Ask: func(ctx context.Context, r event.RequestOpened) {
			if c.elicitsInCall() && !c.elicit(ctx, r) && ctx.Err() == nil {
				stop(errUndecided)
			}
		},
		Leave: func([]event.RequestOpened) bool { return !c.elicitsInCall() },
	}.Attend(ctx, from, turn)
}

func (c *call) report(ctx context.Context, message string) {
	if token := c.request.Params.GetProgressToken(); token != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.reported++
		_ = c.request.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: token, Progress: c.reported, Message: plain.Line(message, 200)})
	}
}

// conclude says in text all that it says in structure, since many callers show a model the text alone.
func (c *call) conclude(o pawl.Outcome) (*mcp.CallToolResult, *output) {
	out := &output{Session: c.id, Status: o.Status}
	again := fmt.Sprintf("call this tool with the session %s and no prompt", c.id)
	switch o.Status {
	case event.Completed:
		out.Answer = o.Text
	case event.Waiting:
		var text strings.Builder
		text.WriteString("The turn waits for a person. Show your user the following, and leave the decision to them.\n\n")
		for _, r := range o.Requests {
			out.Requests = append(out.Requests, r.ID)
			fmt.Fprintf(&text, "%s\nThey decide at a terminal, with %s.\n\n", describe(r), attend.Elsewhere(r))
		}
		out.Reason = text.String() + "When they have, " + again + "."
	case event.Paused, event.Interrupted:
		if o.Paused == event.Limit {
			again = "a person raises the limit with `pawl resume " + c.id + "`"
		}
		out.Reason = fmt.Sprintf("The turn is %s: %s. To go on, %s.", o.Status, strings.TrimSuffix(o.Reason, "."), again)
	case event.Cancelled:
		out.Reason = "The turn was cancelled."
	default:
		out.Reason = "The turn failed: " + o.Reason
	}
	return &mcp.CallToolResult{
		IsError: o.Status != event.Completed && o.Status != event.Waiting,
		// The SDK fills this in only for a result that is no error.
		StructuredContent: out,
		Content:           []mcp.Content{&mcp.TextContent{Text: out.Answer + out.Reason}, &mcp.TextContent{Text: fmt.Sprintf("[session %s, %s]", c.id, o.Status)}},
	}, out
}
