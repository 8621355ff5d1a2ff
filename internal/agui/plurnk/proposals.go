package plurnk

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/agui/run"
	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/store"
)

const proposalPrefix = "prop:"

func encode(v any) string {
	text, _ := json.Marshal(v) // it is plain data
	return string(text)
}

func (c *call) propose(id int64, r event.RequestOpened) {
	var shown row
	shown.describe(r.Tool, r.Args)
	name, text, attrs := "request_approval", shown.Tx.text(), object{"tool": r.Tool, "why": r.Why}
	if shown.Op == "EDIT" {
		text, shown.Pathname = cmp.Or(r.Preview, text), cmp.Or(shown.Pathname, &r.Subject)
	}
	if r.Kind == event.Question {
		name, shown.Op, text, attrs = "request_user_input", "SEND", r.Question, object{"question": r.Question, "choices": append([]string{}, r.Options...)}
	}
	c.w.Call("", fmt.Sprint(proposalPrefix, id), run.Function{Name: name, Arguments: encode(object{
		"op": shown.Op, "target": object{"scheme": shown.Scheme, "pathname": shown.Pathname}, "body": text, "attrs": attrs, "staleClobberRisk": false,
	})})
}

// openRequests returns those of the thread, and those of the caller's other threads and actions in the project.
// A colleague's are left out, or nobody could watch a turn while anybody owed an answer.
func (c *call) openRequests(ctx context.Context) (open []store.Request, _ error) {
	requests, _, err := c.hub.DB.Requests(ctx, c.scope(), "", "", defaultLimit)
	for _, r := range requests {
		s, err := c.hub.Find(ctx, c.caller, r.Session)
		if err != nil || app.IsClientCall(r.RequestOpened) || s.Status != event.Waiting {
			continue
		}
		turn, err := c.hub.Turn(ctx, s, r.Turn)
		if err != nil {
			return nil, err
		}
		if source := s.Settings.Owner.Source; s.ID == c.session.ID || turn.By == c.caller.User && (source == run.Source || source == app.ScriptSource) {
			open = append(open, r)
		}
	}
	return open, err
}

func (c *call) proposeAgain(ctx context.Context, open []store.Request) error {
	for _, r := range open {
		l, err := c.read(ctx, r.Session, func(*row) {})
		if err != nil {
			return err
		}
		c.propose(l.requests[r.ID], r.RequestOpened)
	}
	return nil
}

// decideBy decides a request if the flags do, with the caller's own rights.
func (c *call) decideBy(ctx context.Context, f flags, r event.RequestOpened) error {
	d := resource.Decision{Decision: event.Deny}
	switch {
	case r.Kind == event.Question && f.NoInteraction:
		d.Reason = "nobody is here to answer"
	case f.NoWeb && (r.Tool == "fetch" || r.Tool == "search"):
		d.Reason = "the user has turned the web off"
	case f.Mode == "ask" && r.Plan:
		d.Reason = "the user wants only an answer"
	case r.Kind == event.Approval && (f.Yolo || f.Auto):
		d.Decision = event.Approve
	default:
		return nil
	}
	err := c.hub.Decide(ctx, c.caller, r.ID, d)
	if err != nil && d.Decision == event.Approve && resource.ProblemOf(err).Status == http.StatusForbidden {
		err = c.hub.Decide(ctx, c.caller, r.ID, resource.Decision{Decision: event.Deny, Reason: err.Error()})
	}
	if errors.Is(err, pawl.ErrDecided) {
		return nil
	}
	return err
}

// An answer is what the next run says to a proposal.
type answer struct {
	id       int64
	Decision string  `json:"decision"`
	Body     *string `json:"body"`
}

// answerIn reads the last tool's message, unless a user's follows it.
func answerIn(messages []run.Message) (a answer, ok bool) {
	for _, m := range slices.Backward(messages) {
		if m.Role == run.User {
			break
		} else if m.Role == run.Tool {
			digits, marked := strings.CutPrefix(m.ToolCallID, proposalPrefix)
			id, err := strconv.ParseUint(digits, 10, 63)
			if text := m.Content.Text(); json.Unmarshal([]byte(text), &a) != nil {
				a = answer{Decision: strings.Trim(text, "\" \n")}
			}
			a.id = int64(id)
			return a, marked && err == nil && slices.Contains([]string{"accept", "reject", "cancel"}, a.Decision)
		}
	}
	return a, false
}

// proposal returns the open request with an id. Another's is as unknown as one that does not exist.
func (c *call) proposal(ctx context.Context, id int64) (r store.Request, s store.Session, err error) {
	if s, err = c.worker(ctx, id/span); err == nil {
		var l *ledger
		if l, err = c.read(ctx, s.ID, func(*row) {}); err != nil {
			return r, s, err
		}
		for request, number := range l.requests {
			if number == id {
				r, _, err = c.hub.Request(ctx, c.caller, request)
			}
		}
	}
	if errors.Is(err, store.ErrNotFound) || err == nil && (r.Session != s.ID || r.Decision != "") {
		err = resource.Problemf(http.StatusInternalServerError, "", "no proposal %d is open", id)
	}
	return r, s, err
}

func (c *call) resume(ctx context.Context, a answer) error {
	r, s, err := c.proposal(ctx, a.id)
	if err != nil {
		return err
	}
	text := *cmp.Or(a.Body, new(""))
	d := resource.Decision{Decision: event.Approve}
	switch {
	case a.Decision == "reject":
		d = resource.Decision{Decision: event.Deny, Reason: text}
	case r.Kind == event.Question:
		d = resource.Decision{Answer: text}
	case a.Decision == "accept" && a.Body != nil:
		d.Args, err = edited(r.RequestOpened, text)
	}
	if a.Decision == "cancel" {
		err = c.abandon(ctx, s.ID, r.Turn)
	} else if err == nil {
		err = c.hub.Decide(ctx, c.caller, r.ID, d)
	}
	if err != nil {
		return err
	}
	return c.showLoop(ctx, s.ID, r.Turn, s.Seq)
}

// edited returns the arguments that a reviewer's content stands for, or nil if that is what was shown.
// The policy judges them afresh.
func edited(r event.RequestOpened, content string) (json.RawMessage, error) {
	var shown row
	if shown.describe(r.Tool, r.Args); content == shown.Tx.text() || content == r.Preview {
		return nil, nil
	}
	field := map[string]string{"bash": "command", "write": "content"}[r.Tool]
	var args map[string]json.RawMessage
	if field == "" || json.Unmarshal(r.Args, &args) != nil {
		return nil, resource.Invalidf("only a command or a whole file can be edited, not a call of %s: accept it as it is, or reject it", r.Tool)
	}
	args[field] = json.RawMessage(encode(content))
	return json.Marshal(args)
}
