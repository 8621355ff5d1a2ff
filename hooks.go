package pawl

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/hook"
	"github.com/pawl-runtime/pawl/internal/redact"
	"github.com/pawl-runtime/pawl/internal/state"
	"github.com/pawl-runtime/pawl/internal/toolcall"
	"github.com/pawl-runtime/pawl/model"
	"github.com/pawl-runtime/pawl/policy"
	"github.com/pawl-runtime/pawl/tool"
)

// hooks are an agent's, by point. A point that has none costs a step nothing.
type hooks struct{ step, before, after, finish []hook.Hook }

func sortHooks(all []hook.Hook) hooks {
	having := func(has func(hook.Hook) bool) []hook.Hook {
		return slices.DeleteFunc(slices.Clone(all), func(h hook.Hook) bool { return !has(h) })
	}
	return hooks{
		step:   having(func(h hook.Hook) bool { return h.BeforeStep != nil }),
		before: having(func(h hook.Hook) bool { return h.BeforeTool != nil }),
		after:  having(func(h hook.Hook) bool { return h.AfterTool != nil }),
		finish: having(func(h hook.Hook) bool { return h.BeforeFinish != nil }),
	}
}

// withGuards adds a parent's hooks around calls to a child's, unless it has one of the same name.
func withGuards(own, parents []hook.Hook) []hook.Hook {
	all := slices.Clip(own)
	for _, h := range parents {
		if !slices.ContainsFunc(own, func(mine hook.Hook) bool { return mine.Name == h.Name }) {
			all = append(all, hook.Hook{Name: h.Name, BeforeTool: h.BeforeTool, AfterTool: h.AfterTool})
		}
	}
	return all
}

func callHook[T any](ctx context.Context, h hook.Hook, f func(context.Context, *T) error, value *T) error {
	if err := contain("it", func() error { return f(ctx, value) }); err != nil {
		return fmt.Errorf("the hook %s failed: %w", nameOf(h), err)
	}
	return nil
}

func nameOf(h hook.Hook) string { return cmp.Or(h.Name, "unnamed") }

// screenPrompt leaves p fit for the log, or returns an [ErrInvalid].
func (a *Agent) screenPrompt(ctx context.Context, p *hook.Prompt) (err error) {
	for _, h := range a.Hooks {
		if h.Prompt == nil {
			continue
		}
		if err = callHook(ctx, h, h.Prompt, p); err == nil && p.Refuse != "" {
			err = fmt.Errorf("the hook %s refused the message: %s", nameOf(h), p.Refuse)
		}
		if err != nil {
			return invalid("%s", redact.String(err.Error(), a.Secrets))
		}
		p.Context = validUTF8(redact.String(p.Context, a.Secrets))
		if p.Text, err = cleanText("message that the hook "+nameOf(h)+" left", redact.String(p.Text, a.Secrets)); err != nil {
			return err
		}
	}
	return nil
}

func (d *driver) where() (t hook.Turn) {
	d.log.view(func(s *state.State) { t = hook.Turn{Session: d.log.session, ID: s.Turn.ID, Settings: s.Turn.Settings} })
	return t
}

// hosted runs hooks in a context like a call's, and stages the notes that they leave.
// It reports whether they ran to their end. Their key is the same if they run again after a crash.
func (d *driver) hosted(ctx context.Context, key string, run func(context.Context)) bool {
	c := d.newCall(state.Call{Call: &event.Call{Name: "hook"}, Key: key, Started: now()})
	c.open()
	run(toolcall.With(ctx, c))
	_, notes := c.close()
	if ctx.Err() != nil {
		d.forget(notes)
		return false
	}
	if len(notes) > 0 {
		d.log.observe(event.NotesSet{Notes: notes})
	}
	return true
}

func (d *driver) hookKey(point string) string {
	t := &d.log.state.Turn
	return t.ID + "-" + point + strconv.FormatInt(t.Spent.Steps, 10)
}

// shapeStep lets the hooks change a request, and returns the model to send it to, or nil if there is no step to take.
func (d *driver) shapeStep(ctx context.Context, m model.Model, req *model.Request) (_ model.Model, withheld []string, err error) {
	if err := d.log.commit(false); err != nil {
		return nil, nil, err
	}
	s := &d.log.state
	step := hook.Step{
		Turn: d.where(), Number: int(s.Turn.Spent.Steps) + 1, Messages: s.Messages, Usage: s.Spent().Usage,
		Model: m, Effort: req.Effort, Tools: namesOf(d.tools.latest.tools),
	}
	var verdict event.TurnChecked
	var speaker string
	if !d.hosted(ctx, d.hookKey("step"), func(ctx context.Context) { verdict, speaker = d.screenStep(ctx, &step) }) {
		return nil, nil, nil
	}
	if verdict.Stop != "" || verdict.Fail != "" {
		d.log.observe(verdict)
		return nil, nil, nil
	}
	if say := d.clean(step.Say); say != "" && !s.JustSaid(say) { // as before an attempt that failed
		d.log.observe(event.TurnFeedback{Text: say, By: speaker})
	}
	isWithheld := func(t model.Tool) bool { return !slices.Contains(step.Tools, t.Name) }
	for _, t := range req.Tools {
		if isWithheld(t) {
			withheld = append(withheld, t.Name)
		}
	}
	req.Effort = step.Effort
	req.Tools = slices.DeleteFunc(slices.Clone(req.Tools), isWithheld)
	return step.Model, withheld, nil
}

// screenStep runs hooks until one stops or fails the turn. The speaker is the last to change what the model is told.
func (d *driver) screenStep(ctx context.Context, step *hook.Step) (verdict event.TurnChecked, speaker string) {
	for _, h := range d.hooks.step {
		said := step.Say
		err := callHook(ctx, h, h.BeforeStep, step)
		if err == nil && step.Model == nil {
			err = fmt.Errorf("the hook %s left the step without a model", nameOf(h))
		} else if err == nil {
			step.Effort, err = model.ParseEffort(step.Effort)
		}
		if step.Say != said {
			speaker = nameOf(h)
		}
		verdict = event.TurnChecked{By: nameOf(h), Stop: d.clean(step.Stop)}
		if err != nil {
			verdict.Fail = d.clean(err.Error())
		}
		if verdict.Stop != "" || verdict.Fail != "" {
			break
		}
	}
	return verdict, speaker
}

// screenCalls shows calls to the hooks. If that has changed anything, the batch must be planned again.
func (d *driver) screenCalls(calls state.Run) (replan bool, err error) {
	for _, c := range calls {
		if len(d.hooks.before) == 0 || !c.Unscreened() {
			continue
		}
		if err := d.log.commit(false); err != nil {
			return true, err
		}
		var screened event.ToolScreened
		if !d.hosted(d.log.work, c.Key+"-hook", func(ctx context.Context) { screened = d.screenCall(ctx, c) }) {
			return true, nil
		}
		// That they had nothing to say is recorded only where they would otherwise be asked again.
		if replan = replan || screened.Args != nil || screened.Decision != ""; replan || len(calls) > 1 {
			d.log.observe(screened)
		}
	}
	return replan, nil
}

func (d *driver) screenCall(ctx context.Context, c state.Call) event.ToolScreened {
	screened := event.ToolScreened{Call: c.ID}
	v := hook.Call{Turn: d.where(), ID: c.ID, Name: c.Name, Args: bytes.Clone(c.Args), Broken: c.Broken}
	approval, _ := c.Approval()
	if approval.Args != nil {
		v.Args = bytes.Clone(approval.Args)
	}
	strictness := []policy.Decision{"", policy.Allowed, policy.Asked, policy.Denied}
	for _, h := range d.hooks.before {
		err := callHook(ctx, h, h.BeforeTool, &v)
		if err == nil && !slices.Contains(strictness, v.Decision) {
			err = fmt.Errorf("the hook %s decided %q, which is none of allow, ask and deny", nameOf(h), v.Decision)
		}
		if err != nil {
			v.Decision, v.Reason = policy.Denied, err.Error()
		}
		if slices.Index(strictness, v.Decision) > slices.Index(strictness, policy.Decision(screened.Decision)) {
			screened.Decision, screened.By = string(v.Decision), nameOf(h)
			screened.Reason = d.clean(cmp.Or(v.Reason, "The hook "+nameOf(h)+" says so."))
		}
		v.Decision, v.Reason = policy.Decision(screened.Decision), screened.Reason
		if v.Decision == policy.Denied {
			return screened
		}
	}
	// What a person wrote can be refused, but not changed.
	if approval.Args == nil && v.Broken == "" && (c.Broken != "" || v.Name != c.Name || !bytes.Equal(v.Args, c.Args)) {
		repaired := d.log.state.Settle(d.redacted([]event.Part{{Call: &event.Call{Name: v.Name, Args: v.Args}}}))[0].Call
		screened.Name, screened.Args = repaired.Name, repaired.Args
		if repaired.Broken != "" {
			return event.ToolScreened{Call: c.ID, Decision: string(policy.Denied), By: "repair", Reason: "A hook left arguments that are no JSON object."}
		}
	}
	return screened
}

// screenResult shows the outcome of a call that has returned to the hooks.
func (c *call) screenResult() {
	d := c.driver
	if len(d.hooks.after) == 0 {
		return
	}
	r := hook.Result{Turn: d.where(), ID: c.ID, Name: c.Name, Args: c.args, Intent: c.intent, Result: c.settled()}
	r.Text = d.clean(r.Text)
	// The call has done its work, so the time limit does not cut off what its result is owed.
	ctx := toolcall.With(d.log.work, c)
	for _, h := range d.hooks.after {
		err := callHook(ctx, h, h.AfterTool, &r)
		if cause := context.Cause(ctx); err != nil && cause != nil && !errors.Is(cause, tool.ErrCancelled) && c.repeatable() {
			c.ctx, c.err = ctx, cause // the hook gets its turn when the call is recovered
			return
		}
		if err != nil {
			r.Text = "The call ran, but its result is withheld: " + err.Error()
			r.Files = nil
			r.Failed = true
			break
		}
	}
	c.result, c.err = r.Result, nil
}

// checkAnswer shows the answer to the hooks. Steering cancels that, since more steps follow it, and a pause interrupts it.
func (d *driver) checkAnswer() error {
	if err := d.log.commit(false); err != nil {
		return err
	}
	timed, release := d.ledger.timed(d.log.work)
	defer release()
	ctx, callOff := context.WithCancelCause(timed)
	defer callOff(nil)
	defer d.log.whenCalledOff(callOff)()
	if ctx.Err() != nil || d.log.state.Turn.Pausing {
		return nil
	}

	s := &d.log.state
	text := s.Turn.Text
	answer := hook.Answer{Turn: d.where(), Messages: s.Messages, Model: d.model(s.Turn.Model()), Text: text}
	var verdict event.TurnChecked
	if !d.hosted(ctx, d.hookKey("finish"), func(ctx context.Context) { verdict = d.screenAnswer(ctx, &answer) }) {
		return nil
	}
	if answer.Text != text {
		verdict.Text = new(d.clean(answer.Text))
	}
	d.log.observe(verdict)
	return nil
}

// screenAnswer runs hooks until one objects.
func (d *driver) screenAnswer(ctx context.Context, a *hook.Answer) event.TurnChecked {
	sentBack := d.log.state.Turn.SentBack
	for _, h := range d.hooks.finish {
		a.SentBack = len(slices.DeleteFunc(slices.Clone(sentBack), func(by string) bool { return by != nameOf(h) }))
		if err := callHook(ctx, h, h.BeforeFinish, a); err != nil {
			a.Feedback, a.Fail = "", err.Error()
		}
		if cmp.Or(a.Feedback, a.Pause, a.Fail) != "" {
			return event.TurnChecked{By: nameOf(h), Feedback: d.clean(a.Feedback), Pause: d.clean(a.Pause), Outage: a.Outage, Fail: d.clean(a.Fail)}
		}
	}
	return event.TurnChecked{}
}
