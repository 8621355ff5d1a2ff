package pawl_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"go.uber.org/goleak"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/model"
	"github.com/pawl-runtime/pawl/model/modeltest"
	"github.com/pawl-runtime/pawl/store"
	"github.com/pawl-runtime/pawl/store/sqlite"
	"github.com/pawl-runtime/pawl/tool"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	say, call, reply = modeltest.Say, modeltest.Call, modeltest.Reply
	done             = reply(say("Done."))
	ctx              = context.Background()
)

// tb is what testing.T and rapid.T share.
type tb interface {
	Helper()
	Fatalf(format string, args ...any)
	Cleanup(func())
}

func check(t tb, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func equal[T comparable](t tb, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("\n got %v\nwant %v", got, want)
	}
}

func contains(t tb, text, want string) {
	t.Helper()
	if !strings.Contains(text, want) {
		t.Fatalf("%q is not in:\n%s", want, text)
	}
}

func is(t tb, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got error %v, want %v", err, want)
	}
}

// A world is a home and a working directory that several processes share.
type world struct {
	tb
	home, work string
}

func newWorld(t tb) *world {
	root, err := os.MkdirTemp("", "pawl-test-")
	check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(root) })
	w := &world{t, filepath.Join(root, "home"), filepath.Join(root, "work")}
	check(t, os.Mkdir(w.work, 0o700))
	return w
}

// A process is a runtime with a connection of its own to the store, and the session "s".
type process struct {
	*pawl.Runtime
	tb
	db      *faultyStore
	session *pawl.Session
}

func (w *world) start(agent pawl.Agent) *process {
	if agent.Dir == "" {
		agent.Dir = w.work
	}
	return w.open(agent)
}

func (w *world) open(agents pawl.Agents) *process {
	db, err := sqlite.Open(ctx, filepath.Join(w.home, "pawl.db"))
	check(w, err)
	p := &process{tb: w.tb, db: &faultyStore{Store: db}}
	p.Runtime, err = pawl.Open(ctx, p.db, agents, pawl.WithOutputDir(filepath.Join(w.home, "output")),
		pawl.WithCheckpoints(pawl.Checkpoints{Dir: filepath.Join(w.home, "checkpoints")}))
	check(w, err)
	p.session = p.Session("s")
	w.Cleanup(p.crash)
	return p
}

func start(t tb, m model.Model, tools ...tool.Tool) *process {
	return newWorld(t).start(pawl.Agent{Model: m, Tools: tools})
}

// crash ends the process with no chance to write anything more.
func (p *process) crash() {
	p.db.kill()
	_ = p.Close()
	_ = p.db.Close()
}

// of returns the same process, looking at another session.
func (p *process) of(session string) *process {
	other := *p
	other.session = p.Session(session)
	return &other
}

func (p *process) prompt(text string, options ...pawl.PromptOption) *pawl.Turn {
	p.Helper()
	turn, err := p.session.Prompt(ctx, text, options...)
	check(p, err)
	return turn
}

func (p *process) resume() *pawl.Turn {
	p.Helper()
	turn, err := p.session.Resume(ctx)
	check(p, err)
	return turn
}

func (p *process) wait(turn *pawl.Turn, want event.Status) pawl.Outcome {
	p.Helper()
	outcome, err := turn.Wait(ctx)
	check(p, err)
	if outcome.Status != want {
		p.Fatalf("the turn is %s (%s), want %s", outcome.Status, outcome.Reason, want)
	}
	return outcome
}

func (p *process) run(want event.Status) pawl.Outcome {
	p.Helper()
	return p.wait(p.prompt("Go."), want)
}

func (p *process) log() (events []event.Event) {
	p.Helper()
	for e, err := range p.session.Log(ctx, 0) {
		check(p, err)
		events = append(events, e)
	}
	return events
}

func logged[T event.Data](p *process) (found []T) {
	for _, e := range p.log() {
		if d, ok := e.Data.(T); ok {
			found = append(found, d)
		}
	}
	return found
}

var errCrashed = errors.New("the process has crashed")

// A faultyStore is a real store in a process that can die, or lose its leases.
type faultyStore struct {
	*sqlite.Store
	// around, if set, is given each append to carry out.
	around func(b store.Batch, commit func() error) error
	read   atomic.Int64 // events

	mu     sync.Mutex
	dead   bool
	leases []store.Lease
}

func (s *faultyStore) kill() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.dead = true
}

func (s *faultyStore) isDead() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.dead
}

func (s *faultyStore) Append(ctx context.Context, b store.Batch) error {
	commit := func() error { return s.Store.Append(ctx, b) }
	switch {
	case s.isDead():
		return errCrashed
	case s.around != nil:
		return s.around(b, commit)
	}
	return commit()
}

func (s *faultyStore) Acquire(ctx context.Context, session string) (store.Lease, error) {
	lease, err := s.Store.Acquire(ctx, session)
	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil {
		s.leases = append(s.leases, lease)
	}
	return lease, err
}

// expire takes the leases away without telling their holder.
func (s *faultyStore) expire() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, lease := range s.leases {
		lease.Release()
	}
}

// history renders the conversation that a model was last sent.
func history(m *modeltest.Model) string {
	requests := m.Requests()
	return render(&requests[len(requests)-1])
}

func render(req *model.Request) string {
	var text strings.Builder
	for _, message := range req.Messages {
		text.WriteString(string(message.Role) + ":")
		for _, p := range message.Parts {
			switch {
			case p.Call != nil:
				fmt.Fprintf(&text, " %s%s", p.Call.Name, p.Call.Args)
			case p.File != nil:
				text.WriteString(" file:" + p.File.Name)
			case p.Reasoning != "":
				text.WriteString(" reasoning:" + p.Reasoning)
			default:
				text.WriteString(" " + p.Text)
			}
		}
		text.WriteString("\n")
	}
	return text.String()
}

type none struct{}

func simple(name string, run func(context.Context) (string, error), traits ...tool.Trait) tool.Tool {
	return tool.New(name, "A tool.", func(ctx context.Context, _ none) (string, error) { return run(ctx) }, traits...)
}

// A gate holds effects up until the test lets them through.
type gate struct{ reached, open chan struct{} }

func newGate() gate { return gate{make(chan struct{}, 99), make(chan struct{})} }

func (g gate) pass(ctx context.Context) (string, error) {
	g.reached <- struct{}{}
	select {
	case <-g.open:
		return "passed", nil
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
}

// answers returns a model that gives the nth request the nth answer, a reply or an error, and repeats the last.
func answers(id string, script ...any) *modeltest.Model {
	m := &modeltest.Model{ID: id}
	m.Answer = func(context.Context, *model.Request) (model.Reply, error) {
		answer := script[min(len(m.Requests()), len(script))-1]
		if err, ok := answer.(error); ok {
			return model.Reply{}, err
		}
		return answer.(model.Reply), nil
	}
	return m
}
