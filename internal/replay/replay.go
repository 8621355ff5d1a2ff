// Package replay does a session again with no model, to see whether its tools still give what they gave.
//
// The model is a player of the log. It needs to know nothing of what steered the original, such as people,
// goals, hooks and limits: it gives each recorded reply in turn, and a hook sends it back while any are left.
package replay

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/hook"
	"github.com/pawl-runtime/pawl/model"
	"github.com/pawl-runtime/pawl/policy"
	"github.com/pawl-runtime/pawl/store"
	"github.com/pawl-runtime/pawl/tool"
)

// Options say where a recording is played.
type Options struct {
	// Agents give the tools and the rules. They are asked with no model.
	Agents pawl.Agents
	// Store takes the new session's log, and OutputDir its commands' output.
	Store     store.Store
	OutputDir string
	// Settings have the directory and the sandbox. None is taken from the recording, which may be a stranger's.
	Settings event.Settings
	// Ignore matches text that may differ, besides times and ids.
	Ignore []*regexp.Regexp
}

// A Report says how a replay went.
type Report struct {
	// Matched counts the calls that gave what they had given.
	Matched int `json:"matched"`
	// LeftOut counts by tool those that were not made again.
	LeftOut map[string]int `json:"left_out,omitempty"`
	// Rewound is as in [Recording].
	Rewound    int64       `json:"rewound,omitempty"`
	Divergence *Divergence `json:"divergence,omitempty"`
}

// A Divergence is the first call that gave something else.
type Divergence struct {
	// Session and Seq are those of the recorded result.
	Session string          `json:"session"`
	Seq     int64           `json:"seq"`
	Tool    string          `json:"tool"`
	Args    json.RawMessage `json:"args"`
	// Recorded and Replayed are the results as they were compared.
	Recorded string `json:"recorded"`
	Replayed string `json:"replayed"`
}

// Play stops after the first reply in which a call diverges, and stops the commands that it has started.
func (r *Recording) Play(ctx context.Context, o Options) (Report, error) {
	p := &player{
		options: o, unclaimed: slices.Clone(r.tapes), heads: map[string]*head{}, evener: newEvener(r, o),
		report: Report{LeftOut: r.leftOut, Rewound: r.Rewound},
	}
	rt, err := pawl.Open(context.WithoutCancel(ctx), o.Store, p, pawl.WithOutputDir(o.OutputDir), pawl.WithObserver(p.observe))
	if err != nil {
		return Report{}, err
	}
	defer rt.Close()
	session := rt.NewSession()
	defer func() {
		_ = session.Cancel(context.WithoutCancel(ctx)) // there is mostly no turn to cancel
		_ = session.Delete(context.WithoutCancel(ctx))
	}()

	s := o.Settings
	s.Mode, s.Unattended = string(policy.All), true
	for _, recorded := range r.tapes[0].turns {
		turn, err := session.Prompt(ctx, recorded.prompt, pawl.WithSettings(s))
		if err != nil {
			return Report{}, err
		}
		outcome, err := turn.Wait(ctx)
		if err != nil {
			return Report{}, err
		} else if report := p.soFar(); report.Divergence != nil {
			return report, nil
		} else if outcome.Status != event.Completed {
			return report, fmt.Errorf("the replay is %s: %s", outcome.Status, outcome.Reason)
		}
	}
	return p.soFar(), nil
}

// A player is the model of a replay, and its agents.
type player struct {
	options Options

	mu        sync.Mutex
	unclaimed []*tape
	heads     map[string]*head // by the new session
	evener    *evener
	report    Report
}

// A head is where a session is on its tape.
type head struct {
	*tape
	turnID      string
	turn, reply int
}

func (h *head) now() *turn {
	if h.turn >= len(h.turns) {
		return &turn{}
	}
	return h.turns[h.turn]
}

func (h *head) hasMore() bool { return h.reply < len(h.now().replies) }

func (p *player) soFar() Report {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.report
}

// For implements [pawl.Agents].
func (p *player) For(ctx context.Context, s event.Settings) (pawl.Agent, error) {
	s.Model, s.Fallback = "", nil
	agent, err := p.options.Agents.For(ctx, s)
	agent.Model, agent.Hooks = p, []hook.Hook{{Name: "replay", BeforeStep: p.beforeStep, BeforeFinish: p.beforeFinish}}
	agent.Tools = slices.DeleteFunc(agent.Tools, func(t tool.Tool) bool { return !isLocal(t.Spec().Name) })
	return agent, err
}

func (p *player) beforeStep(_ context.Context, s *hook.Step) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch h := p.heads[s.Turn.Session]; {
	case p.report.Divergence != nil:
		s.Stop = "the replay has diverged"
	case h == nil:
		p.heads[s.Turn.Session] = &head{tape: p.claim(s.Messages[0]), turnID: s.Turn.ID}
	case h.turnID != s.Turn.ID:
		h.turnID, h.turn, h.reply = s.Turn.ID, h.turn+1, 0
	}
	return nil
}

// claim finds a session's tape by its first prompt, since children that work side by side begin in any order.
func (p *player) claim(first *model.Message) *tape {
	i := slices.IndexFunc(p.unclaimed, func(t *tape) bool {
		return len(p.heads) == 0 || t.turns != nil && slices.ContainsFunc(first.Parts, func(part event.Part) bool {
			return part.Text == p.evener.translate(t.turns[0].prompt)
		})
	})
	if i < 0 {
		return &tape{} // its log was deleted, and its parent's result will differ
	}
	t := p.unclaimed[i]
	p.unclaimed = slices.Delete(p.unclaimed, i, i+1)
	return t
}

func (p *player) beforeFinish(_ context.Context, a *hook.Answer) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if h := p.heads[a.Turn.Session]; h != nil && h.hasMore() {
		a.Feedback = "Go on."
	}
	return nil
}

// Name implements [model.Model].
func (*player) Name() string { return "pawl/replay" }

// Generate implements [model.Model].
func (p *player) Generate(_ context.Context, req *model.Request, _ func(model.Delta)) (reply model.Reply, _ error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	h := p.heads[req.Session]
	if h == nil || !h.hasMore() {
		text := "The recording ends here."
		if h != nil {
			text = cmp.Or(p.evener.translate(h.now().answer), text)
		}
		return model.Reply{Parts: []event.Part{{Text: text}}}, nil
	}
	for _, part := range h.now().replies[h.reply] {
		if part.Text = p.evener.translate(part.Text); part.Call != nil {
			part.Call = &event.Call{ID: part.Call.ID, Name: part.Call.Name, Args: []byte(p.evener.translate(string(part.Call.Args)))}
		}
		reply.Parts = append(reply.Parts, part)
	}
	h.reply++
	return reply, nil
}

func (p *player) observe(e event.Event) {
	result, ok := e.Data.(event.ToolFinished)
	if !ok {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	h := p.heads[e.Session]
	if h == nil || h.calls[result.Call] == nil || h.calls[result.Call].result == nil {
		return
	}
	c := h.calls[result.Call]
	p.evener.learn(c.result.Text, result.Text)
	recorded, replayed := p.evener.even(textOf(*c.result)), p.evener.even(textOf(result))
	// Calls that run side by side end in any order.
	switch first := p.report.Divergence; {
	case recorded == replayed, c.result.Lost:
		p.report.Matched++
	case first == nil || first.Session == h.session && c.seq < first.Seq:
		p.report.Divergence = &Divergence{Session: h.session, Seq: c.seq, Tool: c.Name, Args: c.Args, Recorded: recorded, Replayed: replayed}
	}
}

// textOf returns all of a result that is compared.
func textOf(r event.ToolFinished) string {
	var text strings.Builder
	text.WriteString(strings.TrimSuffix(r.Text, "\n") + "\n" + r.Diff)
	for _, f := range r.Files {
		fmt.Fprintf(&text, "[%s, %.8x]\n", f.Type, sha256.Sum256(f.Data))
	}
	if r.Failed {
		text.WriteString("[the call failed]\n")
	}
	return text.String()
}
