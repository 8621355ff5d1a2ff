package acp

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/attend"
	"github.com/pawl-runtime/pawl/internal/extend"
	"github.com/pawl-runtime/pawl/store"
)

// A session is one that the editor has open.
type session struct {
	*pawl.Session
	agent *agent
	id    sdk.SessionId
	dir   string
	ctx   context.Context // carries the editor's MCP servers, and ends with close
	close func()

	prompting sync.Mutex // one prompt at a time
	run       atomic.Pointer[run]
	// view belongs to the run while there is one, and otherwise to the prompt.
	view *view
	// asked holds the latest question that was put in the conversation, for the next prompt to answer.
	asked chan string
}

// A run is the attending of a turn. It may begin with a load, and may span several prompts.
type run struct {
	done    chan struct{}
	outcome pawl.Outcome
	err     error
	// awaited says that a prompt will report the outcome.
	awaited atomic.Bool
}

func (s *session) send(u sdk.SessionUpdate) {
	// If the editor is gone, so is its input, and that ends the connection.
	_ = s.agent.conn.SessionUpdate(s.ctx, sdk.SessionNotification{SessionId: s.id, Update: u})
}

// running returns the run, unless it has ended.
func (s *session) running() *run {
	if r := s.run.Load(); r != nil {
		select {
		case <-r.done:
		default:
			return r
		}
	}
	return nil
}

// attend starts a run, which holds back until start is closed, unless that is nil.
func (s *session) attend(from store.Session, turn *pawl.Turn, start <-chan struct{}) *run {
	r := &run{done: make(chan struct{}), err: context.Canceled}
	r.awaited.Store(start == nil)
	s.run.Store(r)
	attendant := attend.Attendant{Runtime: s.agent.app.Runtime, Show: s.view.show, Ask: s.ask, Leave: s.waiting}
	if !s.agent.spawn(func() {
		defer close(r.done)
		if start != nil {
			select {
			case <-start:
			case <-s.ctx.Done():
				return
			}
		}
		if from.Status == event.Paused && start != nil { // which only a person should undo
			r.outcome, r.err = pawl.Outcome{Status: event.Paused, Paused: from.Paused, Reason: s.view.paused}, nil
		} else {
			r.outcome, r.err = attendant.Attend(s.ctx, from, turn)
		}
		if stop, err := s.conclude(r); err != nil && !r.awaited.Load() || stop != "" && r.outcome.Status == event.Paused {
			s.view.remark(s.trouble(r))
		}
	}) {
		close(r.done)
	}
	return r
}

func (g *agent) Prompt(ctx context.Context, p sdk.PromptRequest) (response sdk.PromptResponse, _ error) {
	s, err := g.session(p.SessionId)
	if err != nil {
		return response, err
	}
	m, err := readPrompt(p.Prompt)
	if err != nil {
		return response, err
	}
	s.prompting.Lock()
	defer s.prompting.Unlock()

	// What comes before the turn, such as a slow server or a summary, ends with the request too.
	before, stop := context.WithCancel(s.ctx)
	defer stop()
	defer context.AfterFunc(ctx, stop)()
	r, err := s.deliver(before, m)
	if response.StopReason = sdk.StopReasonEndTurn; r != nil {
		response, err = s.await(ctx, r)
	}
	if ctx.Err() != nil || s.ctx.Err() != nil && g.ctx.Err() == nil {
		response.StopReason, err = sdk.StopReasonCancelled, nil
	}
	return response, explain(err)
}

// await returns when a run has ended, or needs the next prompt. If ctx ends first, it cancels the turn.
func (s *session) await(ctx context.Context, r *run) (sdk.PromptResponse, error) {
	r.awaited.Store(true)
	defer r.awaited.Store(false)
	for {
		select {
		case id := <-s.asked:
			if question, err := s.agent.app.Request(s.ctx, id); question.Decision == "" {
				return sdk.PromptResponse{StopReason: sdk.StopReasonEndTurn}, err
			}
			continue
		case <-ctx.Done():
			if err := s.cancel(); err != nil {
				s.send(remark(fmt.Sprintf("The turn has yet to stop: %v.", err), "cancel"))
				return sdk.PromptResponse{}, err
			}
			<-r.done
		case <-r.done:
		}
		stop, err := s.conclude(r)
		return sdk.PromptResponse{StopReason: stop, Usage: usage(r.outcome.Usage)}, err
	}
}

// deliver gives a message to the turn under way, or else to a new one. It returns no run if no turn is to go on.
func (s *session) deliver(ctx context.Context, m message) (*run, error) {
	command, arguments, _ := extend.Invocation(m.text)
	for {
		r := s.running()
		info, err := s.Info(ctx)
		if err != nil {
			return nil, err
		}
		if r != nil && (!info.Status.Open() || info.Status == event.Paused) {
			select {
			case <-r.done: // it is about to
				continue
			case <-ctx.Done():
				return nil, ctx.Err()
			}
		} else if r == nil {
			if err := s.catchUp(ctx, info); err != nil {
				return nil, err
			}
		}

		switch {
		case command == "compact":
			return nil, s.compact(ctx, arguments, r == nil)
		case command == "resume" && !info.Status.Open():
			return nil, invalid("no turn is paused or interrupted")
		case command == "resume":
		case !info.Status.Open():
			return s.start(ctx, info, m)
		case info.Paused == event.Limit, info.Status == event.Paused && len(m.files) > 0:
			// The turn could not take the message: it would pause again at once, or lose the files.
			if err := attend.Cancel(ctx, s.Session); err != nil {
				return nil, err
			}
			continue
		default:
			if err := s.add(ctx, info, m); errors.Is(err, pawl.ErrNoTurn) || errors.Is(err, pawl.ErrDecided) {
				continue
			} else if err != nil {
				return nil, err
			}
		}
		if r != nil {
			if command == "resume" && info.Status == event.Waiting {
				return nil, invalid("the turn waits for your decision or your answer")
			}
			return r, nil
		}
		var turn *pawl.Turn
		if info.Status == event.Paused {
			if turn, err = attend.Resume(ctx, s.Session); err != nil {
				return nil, err
			}
		}
		return s.attend(info, turn, nil), nil
	}
}

func (s *session) start(ctx context.Context, info store.Session, m message) (*run, error) {
	wish, err := s.agent.Wish(s.dir, info)
	if err != nil {
		return nil, err
	}
	wish.Settings.Editor = true
	turn, _, err := s.agent.app.Start(ctx, s.Session, info, wish, m.text, pawl.WithFiles(m.files...), pawl.WithContext(m.context))
	if err != nil {
		return nil, err
	}
	for {
		select {
		case warning := <-s.agent.Warnings:
			s.view.notify(warning.Error())
		default:
			return s.attend(info, turn, nil), nil
		}
	}
}

// add answers the question that the turn waits on, or else steers the turn.
func (s *session) add(ctx context.Context, info store.Session, m message) error {
	if len(m.files) > 0 {
		return invalid("a turn is under way, and cannot be sent images: let it finish, or cancel it")
	}
	requests, err := s.agent.app.Requests(ctx)
	if err != nil {
		return err
	}
	withContext := func(text string) string { return strings.TrimSpace(text + "\n\n" + m.context) }
	if i := slices.IndexFunc(requests, func(r store.Request) bool { return r.Session == info.ID }); i >= 0 &&
		requests[i].Kind == event.Question && info.Status == event.Waiting {
		return s.agent.app.Answer(ctx, requests[i].ID, withContext(m.text), pawl.By(s.agent.Person))
	}
	text, err := s.agent.app.Expand(ctx, info.Settings, m.text)
	if err != nil {
		return err
	}
	return s.Steer(ctx, withContext(text))
}

func (s *session) compact(ctx context.Context, focus string, show bool) error {
	if _, err := s.Compact(ctx, focus); err != nil || !show {
		return err
	}
	info, err := s.Info(ctx)
	if err != nil {
		return err
	}
	return s.catchUp(ctx, info)
}

func (s *session) offerCommands(settings event.Settings) {
	offer := func(name, description, hint string) sdk.AvailableCommand {
		c := sdk.AvailableCommand{Name: name, Description: description}
		if hint != "" {
			c.Input = &sdk.AvailableCommandInput{Unstructured: &sdk.UnstructuredCommandInput{Hint: hint}}
		}
		return c
	}
	offered := []sdk.AvailableCommand{
		offer("compact", "Replace the conversation with a summary", "what to keep"),
		offer("resume", "Go on with a turn that is paused", ""),
	}
	commands, _ := s.agent.app.Commands(settings) // a prompt says what is wrong with them
	for _, c := range commands {
		if c.Name != "compact" && c.Name != "resume" {
			offered = append(offered, offer(c.Name, c.Description, c.ArgumentHint))
		}
	}
	s.send(sdk.SessionUpdate{AvailableCommandsUpdate: &sdk.SessionAvailableCommandsUpdate{AvailableCommands: offered}})
}

// Cancel is for a turn that no prompt waits on. It returns when the turn has ended, so that it cannot hit the next.
func (g *agent) Cancel(_ context.Context, p sdk.CancelNotification) error {
	s, err := g.session(p.SessionId)
	if err != nil {
		return err
	}
	return s.cancel()
}

// cancel spares a turn that the editor is not being shown.
func (s *session) cancel() error {
	if s.running() == nil {
		return nil
	}
	return attend.Cancel(s.ctx, s.Session)
}

// conclude returns the protocol's word for how a run ended, or an error where it has none.
func (s *session) conclude(r *run) (sdk.StopReason, error) {
	switch o := r.outcome; {
	case o.Status == event.Completed:
		return sdk.StopReasonEndTurn, nil
	case o.Status == event.Cancelled:
		return sdk.StopReasonCancelled, nil
	case o.Limit == "steps":
		return sdk.StopReasonMaxTurnRequests, nil
	case o.Limit == "tokens":
		return sdk.StopReasonMaxTokens, nil
	}
	return "", errors.New(s.trouble(r))
}

// trouble says why a turn did not complete, and how to go on.
func (s *session) trouble(r *run) string {
	switch o := r.outcome; {
	case errors.Is(r.err, context.Canceled):
		return "The turn is interrupted, and goes on when the session is loaded again."
	case r.err != nil:
		return fmt.Sprintf("The turn cannot go on: %v. Try again with /resume.", r.err)
	case o.Paused == event.Limit:
		return fmt.Sprintf("The turn is paused: %s. Your next message begins a new one.", strings.TrimSuffix(o.Reason, "."))
	case o.Status == event.Paused:
		return fmt.Sprintf("The turn is paused: %s. Go on with /resume, or with a message.", strings.TrimSuffix(o.Reason, "."))
	default:
		return "The turn failed: " + o.Reason
	}
}

func usage(u event.Usage) *sdk.Usage {
	if u.Tokens() == 0 {
		return nil
	}
	return &sdk.Usage{
		InputTokens: u.Input, OutputTokens: u.Output, TotalTokens: u.Tokens(),
		CachedReadTokens: &u.CacheRead, CachedWriteTokens: &u.CacheWrite, ThoughtTokens: &u.Reasoning,
	}
}
