package pawl_test

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/model/modeltest"
	"github.com/pawl-runtime/pawl/policy"
	"github.com/pawl-runtime/pawl/store"
)

func (p *process) enqueue(text string, options ...pawl.PromptOption) string {
	p.Helper()
	turn, err := p.session.Enqueue(ctx, text, options...)
	check(p, err)
	return turn
}

func (p *process) summary() store.Session {
	p.Helper()
	info, err := p.session.Info(ctx)
	check(p, err)
	return info
}

// runQueue runs what is due, and returns the turns' ids.
func (p *process) runQueue() (turns []string) {
	p.Helper()
	for {
		if p.summary().Status.Open() {
			turn := p.resume()
			p.wait(turn, event.Completed)
			turns = append(turns, turn.ID)
		}
		if _, err := p.session.Advance(ctx); err != nil {
			is(p, err, pawl.ErrNoTurn)
			return turns
		}
	}
}

func TestQueuedPromptsRunInOrderOfPriorityInAnyProcess(t *testing.T) {
	w, m := newWorld(t), modeltest.Script(done)
	p := w.start(pawl.Agent{Model: m})
	first, second := p.enqueue("First."), p.enqueue("Second.")
	p.enqueue("Tomorrow.", pawl.WithOrder(event.Order{Priority: 9, NotBefore: time.Now().Add(24 * time.Hour)}))
	p.enqueue("Recalled.")
	urgent := p.enqueue("Urgent.", pawl.WithOrder(event.Order{Priority: 1}))
	pending, err := p.session.Pending(ctx)
	check(t, err)
	check(t, p.session.Recall(ctx, pending[2].Seq))
	equal(t, len(m.Requests()), 0)
	p.crash()

	p = w.start(pawl.Agent{Model: m})
	equal(t, fmt.Sprint(p.runQueue()), fmt.Sprint([]string{first, urgent, second}))
	equal(t, len(p.summary().Queue), 1)
	is(t, p.session.Recall(ctx, pending[0].Seq), pawl.ErrDelivered)
}

func TestAKeyMakesOneTurnHoweverManyProcessesSendIt(t *testing.T) {
	w := newWorld(t)
	turns := make([]string, 6)
	var senders sync.WaitGroup
	for i := range turns {
		p := w.start(pawl.Agent{Model: modeltest.Script(done)})
		senders.Go(func() { turns[i], _ = p.session.Enqueue(ctx, "Once.", pawl.WithKey("k")) })
	}
	senders.Wait()
	p := w.start(pawl.Agent{Model: modeltest.Script(done)})
	ran := p.runQueue()
	equal(t, len(ran), 1)
	for _, turn := range append(turns, p.enqueue("Once.", pawl.WithKey("k"))) {
		equal(t, turn, ran[0])
	}
	_, err := p.session.Enqueue(ctx, "Another.", pawl.WithKey("k"))
	is(t, err, pawl.ErrInvalid)
	_, err = p.session.Enqueue(ctx, "Once.", pawl.WithKey("k"), pawl.WithFiles(event.File{Type: "image/png", Data: []byte("other")}))
	is(t, err, pawl.ErrInvalid)
}

func TestAKeyDeliversAMessageOnceAsSteeringOrAsAPrompt(t *testing.T) {
	m := modeltest.Script(done)
	p := start(t, m)
	turn := p.enqueue("Go.", pawl.WithKey("first"))
	check(t, p.session.SteerOnce(ctx, "first", "Go."))
	var senders sync.WaitGroup
	for range 4 {
		senders.Go(func() {
			if err := p.session.SteerOnce(ctx, "second", "Briefly."); err != nil {
				t.Error(err)
			}
		})
	}
	senders.Wait()
	is(t, p.session.SteerOnce(ctx, "second", "At length."), pawl.ErrInvalid)
	p.runQueue()

	check(t, p.session.SteerOnce(ctx, "second", "Briefly."))
	equal(t, p.enqueue("Briefly.", pawl.WithKey("second")), turn)
	is(t, p.session.SteerOnce(ctx, "third", "Briefly."), pawl.ErrNoTurn)
	equal(t, len(p.runQueue()), 0)
	equal(t, strings.Count(history(m), "Go."), 1)
	equal(t, strings.Count(history(m), "Briefly."), 1)
}

func TestAQueuedPromptHasTheModeThatItAskedForOrElseTheSessionsOfThatMoment(t *testing.T) {
	p := start(t, modeltest.Script(done))
	p.enqueue("First.", pawl.WithSettings(event.Settings{Mode: "all"}))
	p.enqueue("Follows.")
	check(t, p.session.SetMode(ctx, policy.Ask, "ada"))
	p.runQueue()
	equal(t, p.summary().Settings.Mode, "ask")

	p.enqueue("Third.")
	p.enqueue("Keeps its own.", pawl.WithSettings(event.Settings{Mode: "ask"}))
	check(t, p.session.SetMode(ctx, policy.All, "ada"))
	p.runQueue()
	equal(t, p.summary().Settings.Mode, "ask")
}

func TestAFullQueueRefusesAndKeepsWhatItHas(t *testing.T) {
	p := start(t, modeltest.Script(done))
	for range pawl.MaxQueue + 1 {
		p.enqueue("More.")
	}
	_, err := p.session.Enqueue(ctx, "Too many.")
	is(t, err, pawl.ErrQueueFull)
	equal(t, len(p.summary().Queue), pawl.MaxQueue)
}

func TestAForkOrAnImportHasNoQueueAndNoKeysOfItsOriginal(t *testing.T) {
	p := start(t, modeltest.Script(done))
	check(t, p.session.Create(ctx, event.Settings{Owner: event.Owner{User: "ada"}}))
	first := p.enqueue("First.", pawl.WithKey("k"), pawl.WithSettings(event.Settings{Owner: event.Owner{User: "bob"}}))
	p.enqueue("Second.")
	check(t, p.session.Mark(ctx, func(m *event.SessionMarked) { m.Kept = true }))
	equal(t, p.summary().Settings.Owner.User, "ada")

	_, err := p.session.Fork(ctx, "fork", 0)
	check(t, err)
	var export bytes.Buffer
	check(t, p.session.Export(ctx, &export))
	_, err = p.Import(ctx, &export, "import", event.Settings{Owner: event.Owner{User: "eve"}})
	check(t, err)
	for name, user := range map[string]string{"fork": "ada", "import": "eve"} {
		info := p.of(name).summary()
		equal(t, fmt.Sprint(len(info.Queue), info.Kept, " ", info.Settings.Owner.User), "0 false "+user)
		if p.of(name).enqueue("First.", pawl.WithKey("k")) == first {
			t.Errorf("the %s has its original's key", name)
		}
	}
}

func TestASessionIsConfiguredOnlyBetweenTurns(t *testing.T) {
	p := start(t, modeltest.Script(done))
	check(t, p.session.Configure(ctx, event.Settings{Mode: "plan"}))
	is(t, p.session.Create(ctx, event.Settings{}), store.ErrNameTaken)
	p.enqueue("Go.")
	equal(t, p.summary().Settings.Mode, "plan")
	if _, busy := errors.AsType[*pawl.BusyError](p.session.Configure(ctx, event.Settings{Mode: "all"})); !busy {
		t.Fatal("a turn under way was configured")
	}
}

func TestAWaitingPromptKeepsWhatThoseBeforeItChoseButForALooserSandbox(t *testing.T) {
	for ahead, want := range map[string]string{"read-only": "read-only high", "off": "workspace high"} {
		p := start(t, modeltest.Script(done))
		p.enqueue("First.", pawl.WithSettings(event.Settings{Sandbox: "workspace"}))
		p.enqueue("Second.", pawl.WithSettings(event.Settings{Sandbox: ahead, Effort: "high"}))
		p.enqueue("Third.")
		p.runQueue()
		equal(t, p.summary().Settings.Sandbox+" "+p.summary().Settings.Effort, want)
	}
}
