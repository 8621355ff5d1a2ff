package pawl_test

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/model"
	"github.com/pawl-runtime/pawl/model/modeltest"
)

func TestAMessageIsRecalledOrDeliveredAndNeverBoth(t *testing.T) {
	g, m, w := newGate(), modeltest.Script(reply(call("work", "")), done), newWorld(t)
	agent := family(m, simple("work", g.pass))
	p, other := w.start(agent), w.start(agent)
	turn := p.prompt("Go.")
	<-g.reached
	check(t, other.session.Steer(ctx, "Oops."))
	check(t, other.session.Steer(ctx, "Faster."))
	check(t, other.session.Hold(ctx, "Then this."))
	check(t, other.session.Tell(ctx, "It rains."))
	pending, err := other.session.Pending(ctx)
	check(t, err)
	check(t, other.session.Recall(ctx, pending[0].Seq))
	close(g.open)
	p.wait(turn, event.Completed)
	equal(t, history(m), "user: Go.\nassistant: work{}\nresult: passed\nuser: It rains.\nuser: Faster.\n")
	is(t, other.session.Recall(ctx, pending[1].Seq), pawl.ErrDelivered)

	left, _ := p.session.Pending(ctx)
	equal(t, fmt.Sprint(left), fmt.Sprint(pending[2:]))
	p.wait(p.prompt(left[0].Text, pawl.WithHeld(left[0].Seq)), event.Completed)
	_, err = other.session.Prompt(ctx, left[0].Text, pawl.WithHeld(left[0].Seq))
	is(t, err, pawl.ErrDelivered)
}

func TestAWaitBeforeARetryCanBeSkipped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, began := start(t, answers("", &model.Error{Fault: model.Transient, RetryAfter: time.Minute}, done)), time.Now()
		turn := p.prompt("Go.")
		until[event.StepFailed](p)
		check(t, p.session.Hurry(ctx))
		p.wait(turn, event.Completed)
		equal(t, time.Since(began) < time.Second, true)
	})
}
