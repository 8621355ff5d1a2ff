package pawl

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/state"
	"github.com/pawl-runtime/pawl/internal/toolcall"
	"github.com/pawl-runtime/pawl/policy"
	"github.com/pawl-runtime/pawl/tool"
)

// admit stages a call's start and returns it, or else stages its refusal or a request for approval.
func (d *driver) admit(pending state.Call) *call {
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
	if c.edited = edited; !pending.Started.IsZero() {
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
	c := &call{Call: pending, driver: d, tool: t, args: args, turn: d.log.state.Turn.ID}
	c.policy = d.rt.policyOf(&d.agent, d.log.session, &d.log.state)
	c.sandbox = c.policy.ForCommands()
	if inspector, ok := t.Tool.(tool.Inspector); ok {
		err = contain(func() error {
			c.intent = inspector.Inspect(toolcall.With(d.log.work, c), args)
			return nil
		})
	}
	c.verdict = c.policy.Judge(c.Name, t.spec.Traits, c.intent)
	return c, err
}

func (d *driver) approvalFor(c *call) event.RequestOpened {
	request := event.RequestOpened{
		ID: newID("r"), Kind: event.Approval, Call: c.ID, Tool: c.Name,
		Args: c.args, Paths: c.paths(), Subject: validUTF8(c.intent.Subject), Plan: c.intent.Plan,
		By: c.verdict.By, Why: d.clean(c.verdict.Reason), Remember: c.verdict.Remember,
	}
	if c.intent.Preview != nil {
		if err := contain(func() error { request.Preview = d.clean(c.intent.Preview()); return nil }); err != nil {
			request.Preview = d.clean(err.Error())
		}
	}
	return request
}

func (c *call) paths() []string { return slices.Concat(c.intent.Reads, c.intent.Writes) }
