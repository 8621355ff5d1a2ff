package pawl

import (
	"context"
	"errors"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/state"
	"github.com/pawl-runtime/pawl/model"
	"github.com/pawl-runtime/pawl/store"
	"github.com/pawl-runtime/pawl/tool"
)

// A driver carries out what state.Next says, for one turn, for as long as it holds the lease.
type driver struct {
	rt     *Runtime
	log    *journal
	agent  Agent
	models []model.Model
	tools  *toolbox
	notes  *notes
	env    state.Env
}

func newDriver(rt *Runtime, log *journal, agent Agent) *driver {
	d := &driver{
		rt: rt, log: log, agent: agent,
		models: agent.models(), tools: newToolbox(agent.Tools), notes: newNotes(log.state.Notes),
	}
	d.env = state.Env{
		Holder:       event.Holder{ID: newID("h"), Boot: rt.boot()},
		Instructions: d.clean(agent.Instructions),
		Traits:       d.tools.traits,
	}
	return d
}

// run is the loop. It returns nil when the turn has finished, waits or is paused.
func (d *driver) run() error {
	defer d.log.listen(d.rt.ctx)()
	if d.log.state.Turn.Cancelling {
		d.log.stopWork(tool.ErrCancelled)
	}
	for {
		if err := d.log.refresh(); err != nil {
			return err
		}
		action := state.Next(&d.log.state, d.env)
		if d.rt.ctx.Err() != nil && startsEffect(action) {
			return errors.Join(context.Cause(d.rt.ctx), d.log.flush(false))
		}

		var err error
		switch a := action.(type) {
		case state.Record:
			d.decide(a...)
		case state.Generate:
			err = d.generate(a)
		case state.Run:
			err = d.runCalls(a)
		case state.Cancel:
			err = d.cancel(a)
		case state.Stop:
			if err = d.log.commit(false); err == nil {
				return nil
			}
		}
		if err != nil && !errors.Is(err, store.ErrConflict) {
			return err
		}
	}
}

func startsEffect(a state.Action) bool {
	switch a.(type) {
	case state.Generate, state.Run:
		return true
	}
	return false
}

// cancel stops what the turn left running before it records the end, so that a
// crash in between leaves the cancel still to be done.
func (d *driver) cancel(events state.Cancel) error {
	if err := d.log.commit(false); err != nil {
		return err
	}
	if err := d.rt.cancelTools(d.rt.ctx, d.agent.Tools, d.log.session, d.log.state.Turn.ID); err != nil {
		finished := events[len(events)-1].(event.TurnFinished)
		finished.Error = "some of the turn's work may still be running: " + err.Error()
		events[len(events)-1] = finished
	}
	if d.rt.ctx.Err() != nil {
		return context.Cause(d.rt.ctx)
	}
	d.decide(events...)
	return nil
}

// live publishes a fragment that is not stored.
func (d *driver) live(turn string, data event.Data) {
	d.log.feed.Publish(event.Event{Session: d.log.session, Turn: turn, Time: now(), Data: data})
}
