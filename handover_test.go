package pawl_test

import (
	"context"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/model"
	"github.com/pawl-runtime/pawl/model/modeltest"
	"github.com/pawl-runtime/pawl/store"
	"github.com/pawl-runtime/pawl/tool"
)

func TestWindingDownFinishesTheCallUnderWayAndStartsNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, g := newWorld(t), newGate()
		m := modeltest.Script(reply(call("pay", "")), done)
		agent := pawl.Agent{Model: m, Tools: []tool.Tool{simple("pay", g.pass)}}
		old := w.start(agent)
		old.prompt("Go.")
		<-g.reached
		wound := make(chan error)
		go func() { wound <- old.WindDown(ctx) }()
		synctest.Wait()
		close(g.open)
		check(t, <-wound)
		equal(t, len(m.Requests()), 1)

		next := w.start(agent)
		next.wait(next.resume(), event.Completed)
		contains(t, history(m), "result: passed")
		equal(t, len(g.reached), 0)
	})
}

// windDownWithChildAtWork returns when the parent has nothing more under way, and its child's call is held up by g.
func windDownWithChildAtWork(t *testing.T, g gate) (_ *process, wound <-chan error) {
	own := newGate()
	p, wound := windDownFamily(t, own, g)
	close(own.open)
	synctest.Wait()
	return p, wound
}

// windDownFamily returns while the parent's call is held up by own, and its child's by g.
func windDownFamily(t *testing.T, own, g gate) (_ *process, wound <-chan error) {
	p := newWorld(t).start(family(cast(map[string][]model.Reply{
		"Go.":  {reply(background("slow")), reply(call("look", "")), done},
		"slow": {reply(call("pay", "")), done},
	}), simple("pay", g.pass), simple("look", own.pass)))
	p.prompt("Go.")
	<-g.reached
	<-own.reached
	ended := make(chan error, 1)
	go func() { ended <- p.WindDown(ctx) }()
	synctest.Wait()
	return p, ended
}

func TestWindingDownKeepsTheResultOfAParentWhoseChildLetGoFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		own, g := newGate(), newGate()
		p, wound := windDownFamily(t, own, g)
		close(g.open)
		synctest.Wait()
		close(own.open)
		check(t, <-wound)
		results := logged[event.ToolFinished](p)
		equal(t, results[len(results)-1].Text, "passed")
		equal(t, len(logged[event.TurnReleased](p)), 1)
	})
}

func TestWindingDownLetsAChildFinishItsCallToo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGate()
		p, wound := windDownWithChildAtWork(t, g)
		close(g.open)
		check(t, <-wound)
		results := logged[event.ToolFinished](p.child("slow"))
		equal(t, len(results), 1)
		equal(t, results[0].Text, "passed")
	})
}

func TestACancelDoesNotWaitForAChildThatWindsDown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, wound := windDownWithChildAtWork(t, newGate())
		_ = p.session.Cancel(ctx) // it is in the log, for the next holder to carry out
		check(t, <-wound)
	})
}

func TestWindingDownWaitsNoLongerThanItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGate()
		p := start(t, modeltest.Script(reply(call("pay", "")), done), simple("pay", g.pass))
		p.prompt("Go.")
		<-g.reached
		limit, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		check(t, p.WindDown(limit))
		info, err := p.session.Info(ctx)
		check(t, err)
		equal(t, info.Status, event.Interrupted)
	})
}

// An expiringStore tells the holders of its leases when they are lost.
type expiringStore struct {
	store.Store
	lost chan struct{}
}

type expiringLease struct {
	store.Lease
	lost chan struct{}
}

func (l expiringLease) Lost() <-chan struct{} { return l.lost }

func (s expiringStore) Acquire(ctx context.Context, session string) (store.Lease, error) {
	lease, err := s.Store.Acquire(ctx, session)
	return expiringLease{lease, s.lost}, err
}

func openExpiring(t *testing.T, lost chan struct{}, tools ...tool.Tool) *process {
	w := newWorld(t)
	agent := pawl.Agent{Dir: w.work, Model: modeltest.Script(reply(call("pay", "")), done), Tools: tools}
	p := w.start(agent)
	rt, err := pawl.Open(ctx, expiringStore{p.db, lost}, agent, pawl.WithOutputDir(filepath.Join(w.home, "output")))
	check(t, err)
	t.Cleanup(func() { _ = rt.Close() })
	p.session = rt.Session("s")
	return p
}

func TestALostLeaseStopsTheCallUnderWay(t *testing.T) {
	g, lost := newGate(), make(chan struct{})
	p := openExpiring(t, lost, simple("pay", g.pass))
	turn := p.prompt("Go.")
	<-g.reached
	close(lost)
	_, err := turn.Wait(ctx)
	is(t, err, store.ErrFenced)
	equal(t, len(logged[event.ToolFinished](p)), 0)
}

func TestALeaseLostAfterACommitStartsNoEffect(t *testing.T) {
	g, lost := newGate(), make(chan struct{})
	p := openExpiring(t, lost, simple("pay", g.pass))
	p.db.around = func(b store.Batch, commit func() error) error {
		if _, ok := b.Events[len(b.Events)-1].Data.(event.ToolStarted); ok {
			defer close(lost)
		}
		return commit()
	}
	_, err := p.prompt("Go.").Wait(ctx)
	is(t, err, store.ErrFenced)
	equal(t, len(g.reached), 0)
}
