package agui

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/agui/run"
	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/hub"
	"github.com/pawl-runtime/pawl/internal/resource"
)

// A plan says what a run shows: the events after one, until a turn stops. The rest is in its snapshots.
type plan struct {
	turn  string
	after int64
}

// A key is a prompt's idempotency key, and all that the log keeps of the run that sent it.
type key struct{ content, run, message string }

func keyOf(runID string, m run.Message) key {
	short := func(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text)))[:16] }
	k := key{short(fmt.Sprint(m.Content.Parts())), short(runID), m.ID}
	if len(k.message) > 200 {
		k.message = short(k.message)
	}
	return k
}

func parseKey(text string) (k key) {
	if parts := strings.SplitN(text, ":", 4); len(parts) == 4 && parts[0] == run.Source {
		k = key{parts[1], parts[2], parts[3]}
	}
	return k
}

func (k key) String() string {
	return strings.Join([]string{run.Source, k.content, k.run, k.message}, ":")
}

// A past is what planning needs of a log.
type past struct {
	prompts  []prompt
	requests []asked
	told     string // the last that the model heard of the client's situation
}

type prompt struct {
	key  key
	turn string
	seq  int64
}

type asked struct {
	event.RequestOpened
	turn     string
	shown    int64 // the event at which the run that showed it ended
	decision event.Decision
}

func (p *past) fold(e event.Event) {
	switch d := e.Data.(type) {
	case event.SessionForked, event.SessionImported:
		p.requests = nil // which were another session's
		for i := range p.prompts {
			p.prompts[i].seq = 0
		}
	case event.PromptQueued:
		p.prompts = append(p.prompts, prompt{parseKey(d.Key), d.Turn, e.Seq})
	case event.TurnQueued:
		if p.told = d.Context; d.Held == 0 || d.Key == "" {
			p.prompts = append(p.prompts, prompt{parseKey(d.Key), e.Turn, e.Seq})
		}
	case event.SessionTold:
		p.told = d.Text
	case event.TurnSteered:
		p.prompts = append(p.prompts, prompt{key{message: messageID(e)}, e.Turn, e.Seq})
	case event.RequestOpened:
		p.requests = append(p.requests, asked{RequestOpened: d, turn: e.Turn, shown: e.Seq})
	case event.RequestResolved:
		if r := p.request(func(r asked) bool { return r.ID == d.ID }); r != nil {
			r.decision = d.Decision
		}
	case event.TurnWaiting:
		for i := len(p.requests) - 1; i >= 0 && p.requests[i].turn == e.Turn; i-- {
			if r := &p.requests[i]; r.decision == "" {
				r.shown = e.Seq
			}
		}
	}
}

func (p *past) request(is func(asked) bool) *asked {
	if i := slices.IndexFunc(p.requests, is); i >= 0 {
		return &p.requests[i]
	}
	return nil
}

// place returns how many prompts came before a turn's, or -1.
func (p *past) place(turn string) int {
	return slices.IndexFunc(p.prompts, func(had prompt) bool { return had.turn == turn })
}

// promptOf returns the prompt that a message has become. Clients that reuse ids are not
// taken to repeat themselves: the content must be the same too.
func (p *past) promptOf(runID string, m run.Message) (prompt, bool) {
	k := keyOf(runID, m)
	for _, had := range slices.Backward(p.prompts) {
		sent := had.key.content == k.content && (had.key.run == k.run || had.key.message == k.message)
		if sent || m.ID == had.turn || had.key.content == "" && m.ID == had.key.message {
			return had, true
		}
	}
	return prompt{}, false
}

// news returns the messages that make the next prompt, and those before them.
func (p *past) news(in run.Input) (before, news []run.Message) {
	from, to := 0, 0
	for i, m := range slices.Backward(in.Messages) {
		if m.Role == run.User {
			if _, known := p.promptOf(in.RunID, m); !known {
				from, to = i, max(to, i+1)
				continue
			}
		} else if m.Role != run.Assistant {
			continue
		}
		break
	}
	if n := len(in.Messages); to == 0 && len(p.prompts) == 0 && n > 0 && in.Messages[n-1].Role == run.Tool {
		return in.Messages, []run.Message{{ID: in.RunID, Role: run.User, Content: run.TextContent("Go on from the last result.")}}
	}
	return in.Messages[:from], in.Messages[from:to]
}

// act records what the run brings, answers first, and says what to show of it.
func (c *call) act(ctx context.Context) (plan, error) {
	var p past
	session := c.hub.App.Session(c.session.ID)
	for e, err := range session.Log(ctx, 0) {
		if err != nil {
			return plan{}, err
		}
		p.fold(e)
	}
	var err error
	if c.session, err = session.Info(ctx); err != nil {
		return plan{}, err
	}
	answers, err := c.answers(&p)
	if err != nil {
		return plan{}, err
	}
	before, news := p.news(c.Input)
	if len(news) == 0 {
		return c.goOn(ctx, &p, answers)
	}

	giveUp, err := c.leaves(&p, answers)
	if err == nil && !giveUp {
		err = c.record(ctx, answers) // before the prompt, which must not be queued by a run that is refused
	}
	if err != nil {
		return plan{}, err
	}
	turn, err := c.prompt(ctx, &p, before, news)
	// A client keeps a message that was refused, and would send it ahead of every later one.
	if len(news) > 1 && errors.Is(err, pawl.ErrInvalid) && !errors.Is(err, app.ErrNoModel) {
		refusal := err
		if turn, err = c.prompt(ctx, &p, before, news[len(news)-1:]); err == nil {
			c.w.Custom(warning, resource.Text{Text: "only the last new message is sent: " + refusal.Error()})
		}
	}
	// The prompt comes first, so that one which is refused costs no turn.
	if err == nil && giveUp {
		if err = c.hub.Abandon(ctx, c.session, c.session.Turn); errors.Is(err, pawl.ErrNoTurn) {
			err = nil
		}
	}
	return plan{turn.ID, turn.Seq}, err
}

func (c *call) prompt(ctx context.Context, p *past, before, news []run.Message) (_ resource.Turn, err error) {
	wish := hub.Prompt{Key: keyOf(c.RunID, news[len(news)-1]).String(), ClientTools: c.tools}
	if wish.Prompt, err = run.PromptOf(news); err != nil {
		return resource.Turn{}, err
	}
	if wish.Choices, wish.Context = c.props.Choices, c.situation; len(p.prompts) == 0 {
		wish.Context = strings.TrimSpace(history(before) + "\n\n" + c.situation)
	}
	return c.hub.Prompt(ctx, c.caller, c.session, wish)
}

// leaves reports whether a new message ends the turn that has stopped. It refuses one that passes over an interrupt.
func (c *call) leaves(p *past, answers []answer) (bool, error) {
	if c.session.Status != event.Waiting {
		return c.session.Status == event.Paused, nil
	}
	goesOn := false
	for _, r := range p.requests {
		i := slices.IndexFunc(answers, func(a answer) bool { return a.ID == r.ID })
		switch {
		case r.decision != "":
		case i >= 0:
			goesOn = goesOn || !answers[i].cancelled
		case !app.IsClientCall(r.RequestOpened):
			return false, resource.Conflictf("the interrupt %s is open: resolve or cancel it in resume. A run with no new message shows it again", r.ID)
		}
	}
	return !goesOn, nil
}

// goOn is for a run with no new prompt: it answers requests, repeats an earlier run, or only looks.
func (c *call) goOn(ctx context.Context, p *past, answers []answer) (plan, error) {
	s, show := c.session, plan{after: c.session.Seq}
	for _, m := range slices.Backward(c.Messages) {
		if m.Role == run.User {
			if had, known := p.promptOf(c.RunID, m); known && had.seq != 0 {
				show = plan{had.turn, had.seq}
			}
			break
		}
	}
	if s.Status.Open() {
		show.turn = cmp.Or(show.turn, s.Turn)
	}
	if s.Status == event.Waiting && p.place(s.Turn) > p.place(show.turn) { // for another client, perhaps
		show.turn = s.Turn
	}
	var last answer
	for _, a := range answers {
		if a.shown > last.shown {
			last = a
		}
	}
	if last.turn != "" && (show.turn == "" || last.shown > show.after || last.decision == "") {
		// The run goes on to the client's last message if that came later than the turn that is answered.
		if show.after = last.shown; p.place(last.turn) > p.place(show.turn) {
			show.turn = last.turn
		}
	}

	if slices.ContainsFunc(answers, func(a answer) bool { return a.decision == "" }) && !strings.Contains(p.told, c.situation) {
		if err := c.hub.MayDirect(c.caller, s); err != nil {
			return show, err
		} else if err := c.hub.App.Session(s.ID).Tell(ctx, c.situation); err != nil {
			return show, err
		}
	}
	if s.Status == event.Paused && (s.Paused == event.Outage || s.Paused == event.Quota) && len(c.Messages) > 0 {
		return show, c.hub.Resume(ctx, c.caller, s, nil)
	}
	return show, c.record(ctx, answers)
}
