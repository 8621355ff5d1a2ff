package pawl

import (
	"context"
	"errors"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/backend"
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
	chosen event.ModelChanged // what models was opened for
	tools  *toolbox
	hooks  hooks
	notes  *notes
	env    state.Env

	secrets  []string // as the turn began, for its children
	parent   *driver  // nil in a root
	ledger   *ledger  // the root's
	children brood

	// ctx ends when the driver must let go: the runtime closes, or the parent has.
	ctx context.Context
}

func newDriver(rt *Runtime, log *journal, agent Agent, parent *driver) *driver {
	settings := log.state.Turn.Settings
	if parent != nil {
		agent.Hooks = withGuards(agent.Hooks, parent.agent.Hooks)
	}
	d := &driver{
		rt:     rt,
		log:    log,
		agent:  agent,
		models: agent.models(),
		chosen: choiceOf(settings),
		tools:  newToolbox(withHistory(agent.Tools)),
		hooks:  sortHooks(withSchema(agent.Hooks, settings.Schema)),
		notes:  newNotes(log.state.Notes),
		parent: parent,
		ledger: &ledger{root: log},
		ctx:    rt.ctx,
	}
	if parent != nil {
		d.ctx = parent.ctx
		d.ledger = parent.ledger
		d.agent.Secrets = union(agent.Secrets, parent.secrets)
	}
	d.secrets = d.agent.Secrets
	d.env = state.Env{
		Holder:       event.Holder{ID: backend.NewID("h"), Boot: rt.boot()},
		Instructions: d.clean(agent.Instructions),
		Traits:       d.tools.traits,
		Checks:       len(d.hooks.finish) > 0,
		Window:       func(at int) int { return model.InfoOf(d.model(at)).Window },
	}
	return d
}

// run returns nil when the turn has finished, waits or is paused. None of its children is being driven by then.
func (d *driver) run() error {
	var letGo context.CancelCauseFunc
	d.ctx, letGo = context.WithCancelCause(d.ctx)
	stopListening := d.log.listen(d.ctx)
	err := d.loop()
	if errors.Is(err, errHandedOver) {
		// Each child lets go after its own effect under way, unless a cancel is heard first.
		stop := context.AfterFunc(d.log.work, func() { letGo(err) })
		d.children.drivers.Wait()
		stop()
	}
	stopListening()
	letGo(err)
	d.children.drivers.Wait()
	return err
}

func (d *driver) loop() error {
	if d.log.state.Turn.Cancelling {
		d.log.stopWork(tool.ErrCancelled)
	}
	if err := d.openLedger(); err != nil {
		return err
	}
	for {
		action, err := d.next()            // with an error there is no action
		if errors.Is(err, errHandedOver) { // by a child, while the outcome of this turn's own effect may be staged
			return errors.Join(err, d.log.flush(false))
		}
		if cause := d.mustLetGo(action); cause != nil {
			return errors.Join(cause, d.log.flush(false))
		}
		switch a := action.(type) {
		case state.Record:
			d.decide(a...)
		case state.Generate:
			err = d.generate(a)
		case state.Compact:
			err = d.compact(a)
		case state.Run:
			err = d.runCalls(a)
		case state.Check:
			err = d.checkAnswer()
		case state.Await:
			err = d.await()
		case state.Cancel:
			err = d.cancel(a)
		case state.Stop:
			if err = d.log.commit(false); err == nil {
				return nil
			}
		}
		if err != nil && !errors.Is(err, store.ErrConflict) && !errors.Is(err, errTimeUp) {
			return err
		}
	}
}

// next catches up with inputs and children, and says what follows.
func (d *driver) next() (state.Action, error) {
	if err := d.log.refresh(); err != nil {
		return nil, err
	}
	if s := &d.log.state; s.Turn.Holder == d.env.Holder && s.Turn.Status == event.Running {
		// Before any child is set going, which must find the limits in place.
		d.ledger.follow(d)
		if err := d.tend(); err != nil {
			return nil, err
		}
		d.followModel()
		d.env.Fixed = len(s.Instructions) + d.tools.offer(s).size
	}
	return d.ledger.next(d), nil
}

// mustLetGo says why, if an action would start an effect that is for the next holder to start.
func (d *driver) mustLetGo(a state.Action) error {
	switch a.(type) {
	case state.Generate, state.Compact, state.Run, state.Check:
		if d.ctx.Err() == nil && d.rt.winding.Load() {
			return errHandedOver
		}
	case state.Await:
	default:
		return nil
	}
	return context.Cause(d.ctx)
}
