package pawl

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/spill"
	"github.com/pawl-runtime/pawl/internal/state"
	"github.com/pawl-runtime/pawl/internal/toolcall"
	"github.com/pawl-runtime/pawl/tool"
)

// runCalls admits each call, commits the intents, runs the calls side by side,
// and stages what became of them.
func (d *driver) runCalls(calls state.Run) error {
	if replan, err := d.screenCalls(calls); replan {
		return err
	}
	var admitted []*call
	changesWorld := false
	for _, pending := range calls {
		if c := d.admit(pending); c != nil {
			admitted = append(admitted, c)
			changesWorld = changesWorld || !c.tool.spec.Traits.HasAny(tool.ReadOnly)
		}
	}
	if len(admitted) == 0 {
		return nil
	}
	// Synced first: a call that changed something must never be missing from the log.
	if err := d.log.commit(changesWorld); err != nil {
		return err
	}
	d.runAdmitted(admitted)
	return nil
}

func (d *driver) runAdmitted(admitted []*call) {
	timed, release := d.ledger.timed(d.log.work)
	defer release()
	ended := make(chan *call, len(admitted))
	for _, c := range admitted {
		started := d.log.state.Turn.Call(c.ID)
		c.Started, c.Checkpoint = started.Started, started.Checkpoint
		// The time limit cuts off only what can be taken up again.
		c.ctx = d.log.work
		if c.repeatable() {
			c.ctx = timed
		}
		c.open()
		d.showAbove(strings.TrimSpace(c.Name + " " + d.subject(c)))
	}
	for _, c := range admitted {
		go func() {
			defer func() { ended <- c }()
			c.run()
		}()
	}
	for left := len(admitted); left > 0; left-- {
		if outcome := d.outcome(<-ended); outcome != nil {
			d.log.observe(outcome)
		}
		// The last outcome shares the next commit. The others must not wait for a slow neighbour.
		if left > 1 {
			if err := d.log.flush(false); err != nil {
				d.log.stopWork(err)
			}
		}
	}
}

func (c *call) run() {
	c.err = errors.New("the tool ended its goroutine") // stays if it does
	c.err = contain("the tool", func() (err error) {
		c.result, err = c.tool.Run(toolcall.With(c.ctx, c), c.args)
		return err
	})
	if !c.unwound() {
		c.screenResult()
	}
}

func (c *call) repeatable() bool {
	return c.tool.spec.Traits.HasAny(tool.ReadOnly | tool.Idempotent | tool.Detached)
}

// settled returns the result of a call that will not run again, with any error in it.
func (c *call) settled() tool.Result {
	switch {
	case c.err == nil:
		return c.result
	case errors.Is(context.Cause(c.ctx), tool.ErrCancelled):
		return tool.Result{Text: "The user cancelled the turn while this call was running: " + c.err.Error(), Failed: true}
	}
	return tool.Result{Text: "Error: " + c.err.Error(), Failed: true}
}

// forget takes back notes that will not reach the log: what left them runs again, and must find them as they were.
func (d *driver) forget(notes map[string]string) {
	for key := range notes {
		d.log.view(func(s *state.State) { d.notes.swap(key, s.Notes[key]) })
	}
}

// contain turns a panic in a tool's code or a hook's into its error.
func contain(who string, f func() error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("%s panicked: %v", who, p)
		}
	}()
	return f()
}

// outcome returns the event that ends a call or has it wait, or nil if the call is to be
// recovered as after a crash.
func (d *driver) outcome(c *call) event.Data {
	request, notes := c.close()
	if c.unwound() {
		d.forget(notes)
		return request
	}
	result := c.settled()
	if s := c.Screened; s != nil && s.Args != nil && !c.edited {
		result.Text = fmt.Sprintf("[A hook changed the call. It ran as: %s %.2000s]\n%s", c.Name, c.args, result.Text)
	}
	if c.edited {
		result.Text = fmt.Sprintf("[The user changed the arguments. The call ran with: %s]\n%s", c.args, result.Text)
	}
	text := spill.Clip(d.clean(result.Text), tool.MaxText, filepath.Join(d.rt.outputOf(d.log.session), c.Key+".txt"))
	// Before the log names the file. A result is worth more than its copy, so a failure does not hold it up.
	_ = d.rt.outputs.Publish(d.log.work, d.log.session, d.rt.outputOf(d.log.session), text)
	finished := event.ToolFinished{
		Call: c.ID, Name: c.Name, Text: text, Files: result.Files, Diff: d.clean(result.Diff),
		Failed: result.Failed || result.Lost, Lost: result.Lost, Lingers: result.Lingers, Notes: notes,
	}
	if c.Checkpoint != "" {
		d.closeSpan(c, &finished)
	}
	d.log.view(func(s *state.State) { finished = s.Turn.WarnOfRepeat(c.Call.Call, finished) })
	return finished
}
