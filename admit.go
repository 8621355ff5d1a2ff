package pawl

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/internal/state"
	"github.com/pawl-runtime/pawl/internal/toolcall"
	"github.com/pawl-runtime/pawl/policy"
	"github.com/pawl-runtime/pawl/tool"
)

// admit stages a call's start and returns it, or else stages its refusal or a request for approval.
func (d *driver) admit(pending state.Call) *call {
	if pending.Broken != "" {
		d.refuse(pending, pending.Refuse(state.SayBroken(pending.Broken)))
		return nil
	}
	answer, approved := pending.Approval()
	args, edited := pending.Args, answer.Args != nil
	if edited {
		args = answer.Args
	}
	c, err := d.inspect(pending, args)
	if err != nil {
		d.refuse(pending, pending.Refuse("Not run: "+d.clean(err.Error())))
		return nil
	}
	c.edited = edited
	if !pending.Started.IsZero() {
		c.rerun = now()
	}
	// A link may have been changed since the person looked.
	approved = approved && (edited || slices.Equal(answer.Request.Paths, c.paths()))

	by := c.verdict.By
	switch {
	case pending.Running && c.tool.spec.Traits.HasAny(tool.Detached):
		return c // it is under way, whatever the policy has become
	case approved && (answer.Request.Plan || c.verdict.Decision == policy.Asked):
		by = "approval by " + cmp.Or(answer.By, "a person")
	case c.verdict.Decision == policy.Asked:
		d.log.decide(d.approvalFor(c))
		return nil
	case c.verdict.Decision != policy.Allowed:
		denied := pending.Refuse("Denied, and not run: " + d.clean(c.verdict.Reason) + " Do not try to reach the same end by other means.")
		denied.DeniedBy, denied.Subject = by, d.subject(c)
		d.refuse(pending, denied)
		return nil
	}
	if !pending.Running { // or its intent is in the log from before the crash
		started := event.ToolStarted{Call: c.ID, Name: c.Name, Subject: d.subject(c), By: by}
		if pending.Started.IsZero() && c.canChangeFiles() {
			started.Checkpoint, started.NoCheckpoint = d.checkpoint(c.policy.Sandbox.Dirs)
		}
		d.log.decide(started)
	}
	return c
}

func (d *driver) refuse(c state.Call, result event.ToolFinished) {
	d.decide(d.log.state.Turn.WarnOfRepeat(c.Call, result))
}

func (d *driver) subject(c *call) string { return fmt.Sprintf("%.200s", d.clean(c.intent.Subject)) }

// inspect finds out what a call would do, and what the policy says to that.
func (d *driver) inspect(pending state.Call, args json.RawMessage) (*call, error) {
	t, args, err := d.tools.match(pending.Name, args)
	if err != nil {
		return nil, err
	}
	if t.spec.Traits.HasAny(tool.ReadOnly | tool.Detached) { // to any other, a path may be text to write
		args = d.rt.outputs.Localize(d.log.work, d.log.session, d.rt.outputOf(d.log.session), args)
	}
	c := d.newCall(pending)
	c.tool, c.args = t, args
	if inspector, ok := t.Tool.(tool.Inspector); ok {
		err = contain("the tool", func() error {
			c.intent = inspector.Inspect(toolcall.With(d.log.work, c), args)
			return nil
		})
	}
	c.verdict = c.judge()
	return c, err
}

func (d *driver) newCall(pending state.Call) *call {
	c := &call{Call: pending, driver: d, turn: d.log.state.Turn.ID, compactions: d.log.state.Compactions, policy: d.policy()}
	c.sandbox = c.policy.ForCommands()
	return c
}

// judge is the policy's verdict, and then that of the hooks as far as it may go.
func (c *call) judge() policy.Verdict {
	p, traits := c.policy, c.tool.spec.Traits
	verdict := p.Judge(c.Name, traits, c.intent)
	if c.intent.Plan && c.driver.parent != nil {
		return policy.Verdict{Decision: policy.Denied, By: "child", Reason: "A child presents no plan: give it as your answer."}
	}
	if c.Screened == nil {
		return verdict
	}
	hooks := policy.Verdict{Decision: policy.Decision(c.Screened.Decision), By: "hook " + c.Screened.By, Reason: c.Screened.Reason}
	switch hooks.Decision {
	case policy.Denied:
		return hooks
	case policy.Asked:
		if p.Unattended {
			hooks.Decision = policy.Denied
			hooks.Reason += " Nobody is here to approve it."
		}
		if verdict.Decision != policy.Denied {
			return hooks
		}
	case policy.Allowed:
		if verdict.Decision != policy.Allowed && p.Mode != policy.Plan {
			p.Mode = policy.All
			if p.Judge(c.Name, traits, c.intent).Decision == policy.Allowed {
				return hooks
			}
		}
	}
	return verdict
}

func (d *driver) newRequestID() (id string) {
	d.log.view(func(s *state.State) { id = s.Turn.RequestID(backend.NewID("r")) })
	return id
}

func (d *driver) approvalFor(c *call) event.RequestOpened {
	request := event.RequestOpened{
		ID: d.newRequestID(), Kind: event.Approval, Call: c.ID, Tool: c.Name,
		Args: c.args, Paths: c.paths(), Subject: validUTF8(c.intent.Subject), Plan: c.intent.Plan,
		By: c.verdict.By, Why: d.clean(c.verdict.Reason), Remember: c.verdict.Remember,
	}
	if c.intent.Preview != nil {
		if err := contain("the tool", func() error { request.Preview = d.clean(c.intent.Preview()); return nil }); err != nil {
			request.Preview = d.clean(err.Error())
		}
	}
	return request
}

func (c *call) paths() []string { return slices.Concat(c.intent.Reads, c.intent.Writes) }
