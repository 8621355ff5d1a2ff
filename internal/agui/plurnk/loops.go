package plurnk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"net/http"
	"slices"
	"strconv"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/agui/run"
	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/hub"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/policy"
	"github.com/pawl-runtime/pawl/sandbox"
	"github.com/pawl-runtime/pawl/store"
)

// snapshotRows is how far back the messages of a snapshot go.
const snapshotRows = 1000

type flags struct {
	Yolo          bool   `json:"yolo,omitempty"`
	Auto          bool   `json:"auto,omitempty"`
	NoProposals   bool   `json:"noProposals,omitempty"`
	NoWeb         bool   `json:"noWeb,omitempty"`
	NoInteraction bool   `json:"noInteraction,omitempty"`
	Mode          string `json:"mode,omitempty"`
}

// flagged is the flags of a session's latest turn that had any, for the runs that resume it.
type flagged struct {
	Turn  string `json:"turn"`
	Flags flags  `json:"flags"`
	// They hold only for the caller who gave them: nobody approves with another's rights.
	By resource.Caller `json:"by"`
	// Before is what the flags took from the session, which its next prompt gives back.
	Before resource.Choices `json:"before"`
}

func (c *call) flagsOf(ctx context.Context, session string) (flagged, error) {
	f, err := c.flagged.Get(ctx, session)
	if errors.Is(err, store.ErrNotFound) {
		err = nil
	}
	return f, err
}

// apply adds to a prompt what the flags ask of it, and returns what that takes from the session.
func (f flags) apply(p *resource.Prompt, s event.Settings, before resource.Choices) (taken resource.Choices, _ error) {
	if s.Mode == string(policy.Plan) {
		p.Permissions = before.Permissions
	}
	if s.Network == string(sandbox.NetworkOff) {
		p.Network = before.Network
	}
	if p.Unattended = before.Unattended; f.NoProposals {
		taken.Unattended, p.Unattended = cmp.Or(before.Unattended, &s.Unattended), new(true)
	}
	if network := cmp.Or(p.Network, s.Network); f.NoWeb && network != string(sandbox.NetworkOff) {
		taken.Network, p.Network = network, string(sandbox.NetworkOff)
	}
	switch f.Mode {
	case "ask":
		taken.Permissions, p.Permissions = cmp.Or(p.Permissions, s.Mode), string(policy.Plan)
	case "", "act":
	default:
		return taken, resource.Invalidf("flags.mode is ask or act, not %.40q", f.Mode)
	}
	return taken, nil
}

// enqueue adds a turn to the thread's session, with the run's model, limit and flags.
func (c *call) enqueue(ctx context.Context, p resource.Prompt) (turn resource.Turn, _ error) {
	ctx = context.WithoutCancel(ctx) // a turn must not be left without its flags, or unknown to the run that is to cancel it
	if p.Model = c.props.Model; p.Model == "" && c.props.Alias != "" {
		aliases, err := c.aliases(ctx)
		i := slices.IndexFunc(aliases, func(a alias) bool { return slices.Contains([]string{a.Alias, a.Provider, a.Model}, c.props.Alias) })
		if i < 0 {
			return turn, cmp.Or(err, fmt.Errorf("%w: providers.list has no alias %q", app.ErrNoModel, c.props.Alias))
		}
		p.Model = aliases[i].Alias
	}
	if c.props.MaxTurns > 0 {
		p.Limits = &event.Limits{Steps: c.props.MaxTurns}
	}
	turn, err := c.enqueueIn(ctx, c.session, hub.Prompt{Prompt: p})
	if err == nil && c.session.Status == event.Paused { // the dialect has no way to resume one
		err = c.abandon(ctx, c.session.ID, c.session.Turn)
	}
	return turn, err
}

func (c *call) enqueueIn(ctx context.Context, s store.Session, p hub.Prompt) (turn resource.Turn, _ error) {
	i := crc32.ChecksumIEEE([]byte(s.ID)) % uint32(len(c.flagging))
	release, err := c.flagging[i].Hold(ctx, c.hub.DB, fmt.Sprint("flags-", i))
	if err != nil {
		return turn, err
	}
	defer release()
	was, err := c.flagsOf(ctx, s.ID)
	if err == nil {
		s, err = c.hub.Find(ctx, c.caller, s.ID)
	}
	if err != nil {
		return turn, err
	}
	settings := s.Settings
	if slices.ContainsFunc(s.Queue, func(q store.Queued) bool { return q.Turn == was.Turn }) { // whose flags are yet to take hold
		if was.Before.Permissions != "" {
			settings.Mode = string(policy.Plan)
		}
		if was.Before.Network != "" {
			settings.Network = string(sandbox.NetworkOff)
		}
	}
	taken, err := c.props.Flags.apply(&p.Prompt, settings, was.Before)
	if err != nil {
		return turn, err
	}
	if turn, err = c.hub.Prompt(ctx, c.caller, s, p); err == nil && (c.props.Flags != flags{} || was.Flags != flags{}) {
		_, err = c.flagged.Upsert(ctx, s.ID, func(f *flagged) error {
			*f = flagged{turn.ID, c.props.Flags, c.caller.Caller, taken}
			return nil
		})
	}
	return turn, err
}

// abandon ends a turn, unless it has ended.
func (c *call) abandon(ctx context.Context, session, turn string) error {
	ctx = context.WithoutCancel(ctx)
	s, err := c.hub.Find(ctx, c.caller, session)
	if err == nil {
		err = c.hub.Abandon(ctx, s, turn)
	}
	if errors.Is(err, pawl.ErrNoTurn) {
		return nil
	}
	return err
}

func (c *call) prompt(ctx context.Context) error {
	last := -1
	for i, m := range c.Messages {
		if m.Role == run.User {
			last = i
		}
	}
	if last < 0 {
		return resource.Problemf(http.StatusInternalServerError, "", "the run needs an action, an answer or a user's message")
	} else if !c.created {
		if err := c.sendMessages(ctx, last); err != nil {
			return err
		}
	}
	p, err := run.PromptOf(c.Messages[last : last+1])
	if err != nil {
		return err
	}
	open, err := c.openRequests(ctx)
	if err != nil {
		return err
	}
	if f := c.props.Flags; f.Yolo || f.Auto { // this run must stay, to approve
		open = slices.DeleteFunc(open, func(r store.Request) bool { return r.Session != c.session.ID })
	}
	turn, err := c.enqueue(ctx, p)
	switch {
	case errors.Is(err, pawl.ErrInvalid) && !errors.Is(err, app.ErrNoModel):
		return resource.Problemf(http.StatusInternalServerError, "", "%v", err)
	case err != nil:
		return err
	case len(open) > 0:
		return c.proposeAgain(ctx, open)
	}
	// Any other cause is the server's doing, and cancels nothing.
	if err = c.showLoop(ctx, c.session.ID, turn.ID, turn.Seq-1); err != nil && errors.Is(context.Cause(ctx), context.Canceled) {
		err = errors.Join(err, c.abandon(ctx, c.session.ID, turn.ID))
	}
	return err
}

// sendMessages keeps the client's own, and puts the model's texts that it lacks before its last prompt.
func (c *call) sendMessages(ctx context.Context, prompt int) error {
	var rows []*row
	if _, err := c.read(ctx, c.session.ID, func(r *row) { rows = append(rows[max(len(rows)+1-snapshotRows, 0):], r) }); err != nil {
		return err
	}
	ids, texts := map[string]bool{}, map[string]int{}
	for _, m := range c.Messages {
		if ids[m.ID] = true; m.Role == run.Assistant {
			texts[m.Content.Text()]++
		}
	}
	var lacking []run.Message
	for _, r := range rows {
		if id, text := strconv.FormatInt(r.ID, 10), r.Tx.text(); r.Op == "SEND" && r.call == nil {
			if texts[text]--; !ids[id] && texts[text] < 0 {
				lacking = append(lacking, run.Message{ID: id, Role: run.Assistant, Content: run.TextContent(text)})
			}
		}
	}
	c.w.Messages(slices.Concat(c.Messages[:prompt], lacking, c.Messages[prompt:]))
	return nil
}

// showLoop sends what a turn does after an event, and how it ends.
func (c *call) showLoop(ctx context.Context, session, turn string, after int64) error {
	l, stop, err := c.follow(ctx, session, turn, after)
	switch {
	case errors.Is(err, errProposed):
		return nil
	case err != nil:
		return err
	case l.script != nil:
		return c.report(ctx, l.script.kind, l.results(stop), nil)
	}
	status, usage := http.StatusOK, stop.Finished.Usage
	if err = stop.Err(); err != nil {
		status = resource.ProblemOf(err).Status
	}
	if stop.Status == event.Paused {
		usage = l.usage
	}
	limited := stop.Status == event.Paused && stop.Paused.Limit == "steps"
	if limited {
		err = errors.Join(err, c.abandon(ctx, session, turn))
	}
	c.w.EndStep()
	report := object{
		"contextTokens": l.fill.Tokens, "promptBudget": orNull(l.fill.Window),
		"promptTokens": usage.Tokens() - usage.Output, "completionTokens": usage.Output,
	}
	var delta []run.Patch
	for _, name := range []string{"contextTokens", "promptBudget", "promptTokens", "completionTokens"} {
		delta = append(delta, run.Patch{Op: "replace", Path: "/budget/" + name, Value: report[name]})
	}
	c.w.Patch(delta...)
	report["costPico"], report["meta"] = int64(usage.Cost*1e12), object{}
	c.w.Custom("plurnk.terminated", object{
		"workspaceId": c.number, "loopId": cmp.Or(l.loops[turn], l.at.LoopID), "finalStatus": status, "hitMaxTurns": limited, "turnIds": l.turnIDs, "usage": report,
	})
	return err
}

// follow sends a session's rows after an event, until a turn stops. If that is for a person, it returns errProposed.
func (c *call) follow(ctx context.Context, session, turn string, after int64) (_ *ledger, stop run.Stop, _ error) {
	worker, err := c.numbers.of(ctx, session)
	if err != nil {
		return nil, stop, err
	}
	f, err := c.flagsOf(ctx, session)
	if err != nil {
		return nil, stop, err
	} else if f.By.User != c.caller.User || f.By.Key != c.caller.Key || f.By.SignedIn != c.caller.SignedIn {
		f = flagged{}
	}
	var live bool
	var failure error
	l := newLedger(worker, func(r *row) {
		if live {
			c.sendRow(r)
		}
	})
	stop, err = run.Follow(ctx, c.hub, session, turn, func(e event.Event) {
		live = live || e.Seq > after
		if l.fold(e); live {
			c.sendNews(l, e)
		}
		// Deciding here, before the turn is seen to wait, has Follow go on.
		if r, ok := e.Data.(event.RequestOpened); ok && e.Turn == f.Turn {
			failure = errors.Join(failure, c.decideBy(ctx, f.Flags, r))
		}
	})
	if err = cmp.Or(err, failure); err != nil || stop.Status != event.Waiting {
		return l, stop, err
	}
	for _, r := range stop.Open {
		c.propose(l.requests[r.ID], r)
	}
	return l, stop, errProposed
}

func (c *call) sendRow(r *row) {
	if r.Origin != byModel {
		c.w.Custom("plurnk.row", r)
		c.w.Custom("plurnk.ambient", r)
		return
	}
	c.w.Step(fmt.Sprint("turn-", r.TurnID))
	c.w.Custom("plurnk.row", r)
	switch id := strconv.FormatInt(r.ID, 10); {
	case r.call != nil:
		args := object{"target": r.Tx.Target}
		if r.Tx.Body != nil {
			args["body"] = r.Tx.text()
		}
		if r.Signal != nil {
			args["signal"] = r.Signal
		}
		c.w.Call("", id, run.Function{Name: r.Op, Arguments: encode(args)})
		c.w.Result(run.Message{ID: id + "-result", ToolCallID: id, Content: run.TextContent(encode(r.Rx))})
	case r.Op == "PLAN":
		c.w.Reasoning(id, r.Tx.text())
		c.w.EndMessages()
	default:
		c.w.Text(id, r.Tx.text())
		c.w.EndMessages()
		c.w.Custom("plurnk.send", object{"signal": r.Signal, "status": r.Status, "coordinate": r.coordinate()})
	}
}

// sendNews sends what is no row: commands' output, and diagnostics.
func (c *call) sendNews(l *ledger, e event.Event) {
	grown := func(r *row, state string) {
		c.w.Custom("plurnk.stream", object{"entryId": r.entry, "target": r.stream(), "channel": stdout, "state": state, "contentLength": r.heard})
	}
	switch d := e.Data.(type) {
	case event.ToolProgress:
		if r := l.call(d.Call); r != nil && r.isCommand() {
			r.heard += length(d.Text)
			grown(r, "active")
		}
	case event.ToolFinished:
		if r := l.call(d.Call); r != nil && r.Rx.Target != "" {
			r.heard = length(*r.Rx.Content)
			grown(r, r.state())
			c.w.Custom("plurnk.stream", object{"entryId": r.entry, "target": r.stream(), "scheme": "sh", "closeStatus": r.Status, "summary": r.Attrs["summary"]})
		}
	case event.StepFailed:
		c.tell("step_failed", d.Error)
	case event.TurnWarned:
		c.tell("warning", d.Text)
	}
}
