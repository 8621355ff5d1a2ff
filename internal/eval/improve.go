package eval

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/digest"
	"github.com/pawl-runtime/pawl/internal/disk"
	"github.com/pawl-runtime/pawl/internal/frontmatter"
	"github.com/pawl-runtime/pawl/internal/odds"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/versions"
	"github.com/pawl-runtime/pawl/policy"
	"github.com/pawl-runtime/pawl/store"
)

// The improver is a goal with one tool, which its caller runs: a call of it waits for an answer, as a question does.
// The draft in the call becomes a variant of the plan, and once that has run, its results are the answer.
const (
	tryTool = `[{"name":"try","description":"Run the agent on the practice cases with these instructions, and get the results.",` +
		`"parameters":{"type":"object","properties":{"instructions":{"type":"string","description":"The whole new text."}},"required":["instructions"]}}]`

	defaultTries = 3
	maxFeedback  = 30_000
)

type improvement struct {
	resource.Improvement
	Settings event.Settings `json:"settings"`
	Usage    event.Usage    `json:"usage,omitzero"`
}

func (p *planner) addImprover(ctx context.Context) error {
	if p.wish.Improve == nil {
		return nil
	}
	wish, base := *p.wish.Improve, &p.Variants[0]
	wish.Tries = cmp.Or(wish.Tries, defaultTries)
	wish.Risk = cmp.Or(wish.Risk, defaultRisk)
	held := holdOut(p.Cases)
	switch {
	case len(p.Variants) > 1 || base.Version == 0 || strings.Contains(p.wish.Agents[0], "@"):
		return resource.Invalidf("an improvement is of one named agent as it is now, on one model")
	case p.isExposed():
		return resource.Invalidf("an improvement needs a sandbox, or a draft could read the cases that are held out")
	case held == len(p.Cases):
		return resource.Invalidf("all the cases are held out, which leaves none to practise on")
	case held < odds.Needed(wish.Risk):
		return resource.Invalidf("with %d cases held out, no win could be told from luck: that takes %d at a risk of %g. Add cases, or take a higher risk",
			held, odds.Needed(wish.Risk), wish.Risk)
	case (wish.Tries+2)*len(p.Cases)*p.Runs > maxRuns:
		return resource.Invalidf("that could be over %d runs: ask for fewer runs or tries", maxRuns)
	}
	agent, err := p.hub.App.VersionedIn(ctx, p.dir, base.Agent)
	if err == nil {
		err = p.mayRewrite(ctx, p.caller, p.plan, agent)
	}
	if err != nil {
		return err
	}
	ch := p.choices()
	ch.Agent = app.Improver
	ch.Model = wish.Model
	ch.Permissions = string(policy.Edit)
	ch.Unattended = nil
	s, err := p.settle(ctx, ch, "", event.Limits{})
	if err != nil {
		return fmt.Errorf("the improver: %w", err)
	}
	s.Finish.Goal, s.Limits.Rounds, s.ClientTools = true, int64(wish.Tries), json.RawMessage(tryTool)
	wish.Model, base.Set = s.Model, resource.Practice
	p.Improve = &improvement{Improvement: resource.Improvement{NewImprovement: wish}, Settings: s}
	return nil
}

// holdOut marks half of the cases, unless some are marked, and counts them. The half goes by their
// names' digests: it is the same each time, and cases that are named alike do not end up together.
func holdOut(cases []resource.EvalCase) (held int) {
	var order []*resource.EvalCase
	for i, c := range cases {
		order = append(order, &cases[i])
		if c.HeldOut {
			held++
		}
	}
	if held > 0 {
		return held
	}
	slices.SortFunc(order, func(a, b *resource.EvalCase) int {
		x, y := sha256.Sum256([]byte(a.Name)), sha256.Sum256([]byte(b.Name))
		return slices.Compare(x[:], y[:])
	})
	for _, c := range order[:len(order)/2] {
		c.HeldOut = true
	}
	return len(order) / 2
}

// mayRewrite asks for the rights that writing the agent's file through the API does.
func (e *Evals) mayRewrite(ctx context.Context, c access.Caller, p plan, agent *app.Versioned) error {
	if !agent.Editable {
		return resource.Invalidf("Pawl does not write the file of the agent %s: import a copy, and improve that", agent.Agent)
	}
	if c.Admin {
		return nil
	}
	project, err := e.hub.Access.Project(ctx, c, p.Owner.Project)
	if _, inside := disk.Within(project.Root, agent.Place); err == nil && (!agent.InProject() || !inside) {
		err = resource.Forbiddenf("the agent %s is not the project's, so only an administrator can improve it", agent.Agent)
	}
	return err
}

// An improver takes one step of an improvement, when all the runs that are planned have their scores.
type improver struct {
	*Evals
	plan
	agent   *app.Versioned
	scores  []resource.EvalRun
	results []resource.EvalResult
}

func (m *improver) spent() float64 {
	cost := m.Improve.Usage.Cost
	for _, run := range m.scores {
		cost += run.Usage.Cost + run.Overhead.Cost
	}
	return cost
}

func (e *Evals) improve(ctx context.Context, p plan) (err error) {
	m, base := &improver{Evals: e, plan: p}, p.Variants[0]
	if err := e.mayGoOn(ctx, p.ID, 0); err != nil {
		return err
	} else if m.agent, err = e.hub.App.VersionedIn(ctx, base.Settings.Dir, base.Agent); err != nil {
		return err
	} else if m.scores, err = e.RunsOf(ctx, p.ID); err != nil {
		return err
	}
	m.results = p.report(m.scores).Results

	switch last := len(p.Variants) - 1; {
	case p.Variants[last].Set == resource.HeldOut:
		err = m.decide(ctx, p.Variants[last], m.results[last])
	case m.agent.Current.Digest != base.Settings.Definition:
		err = m.conclude(ctx, "Nothing was kept: the agent's file was changed meanwhile.")
	case m.results[0].Passed == m.results[0].Scored:
		err = m.conclude(ctx, "Nothing was changed: the agent passes all the practice cases, so there is no failure to learn from.")
	default:
		if err = e.mayGoOn(ctx, p.ID, m.spent()); err == nil {
			err = m.consult(ctx)
		}
	}
	_, errStore := e.plans.Update(context.WithoutCancel(ctx), p.ID, func(stored *plan) error {
		stored.Variants, stored.Improve, stored.Finished = m.Variants, m.Improve, m.Finished
		if m.Finished {
			stored.Paused = ""
		}
		return nil
	})
	return cmp.Or(err, errStore)
}

func (m *improver) conclude(ctx context.Context, verdict string) error {
	m.Improve.Verdict, m.Finished = verdict, true
	return m.dismiss(ctx)
}

// dismiss ends the improver's turn, if that is still open.
func (m *improver) dismiss(ctx context.Context) error {
	if m.Improve.Session == "" {
		return nil
	}
	if err := m.hub.App.Session(m.Improve.Session).Cancel(ctx); !errors.Is(err, pawl.ErrNoTurn) && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	return nil
}

// consult has the goal go on to its next draft, or to its end.
func (m *improver) consult(ctx context.Context) error {
	a, wasted, err := m.attend(ctx, m.plan, errand{
		name: m.ID + "-improve", title: "Improving " + m.Variants[0].Label(),
		begin: func(string) (event.Settings, string, error) {
			s := at(filepath.Join(m.hub.App.ScratchOf(m.Owner), "improve"), m.Improve.Settings)
			feedback, err := m.feedback(ctx, 0)
			return s, fmt.Sprintf("Find instructions with which the agent %s passes more of its cases.\n\n<instructions>\n%s\n</instructions>\n\n%s",
				m.agent.Agent, m.agent.Instructions(), feedback), cmp.Or(err, os.MkdirAll(s.Dir, 0o700))
		},
	})
	m.Improve.Session, m.Improve.Usage = cmp.Or(a.session, m.Improve.Session), wasted.Add(a.usage)
	if err != nil {
		return fmt.Errorf("the improver: %w", err)
	}
	if !a.status.Open() {
		return m.nominate(ctx)
	}
	if len(a.requests) == 0 {
		return ended(a)
	}

	request := a.requests[0]
	tried := slices.IndexFunc(m.Variants, func(v variant) bool { return v.Request == request.ID })
	if tried < 0 {
		return m.addDraft(ctx, a, request)
	}
	feedback, err := m.feedback(ctx, tried)
	if err == nil {
		err = m.hub.App.Answer(ctx, request.ID, feedback)
	}
	if r := m.results[tried]; err == nil && (m.triesLeft() == 0 || r.Passed == r.Scored) {
		return m.nominate(ctx)
	}
	return err
}

func (m *improver) triesLeft() int { return m.Improve.Tries - (len(m.Variants) - 1) }

func (m *improver) addDraft(ctx context.Context, a account, request event.RequestOpened) error {
	i := slices.IndexFunc(a.calls, func(c event.Call) bool { return c.ID == request.Call })
	if i < 0 || !app.IsClientCall(request) {
		return m.hub.App.Deny(ctx, request.ID, "Nobody is here to ask.")
	}
	if m.triesLeft() == 0 {
		return m.nominate(ctx)
	}
	var args struct{ Instructions string }
	_ = json.Unmarshal(a.calls[i].Args, &args) // which leaves them empty
	text, err := m.agent.WithInstructions(args.Instructions)
	if strings.TrimSpace(args.Instructions) == "" {
		err = errors.New("they are empty")
	}
	if err != nil {
		return m.hub.App.Answer(ctx, request.ID, app.ClientFailure+"these instructions cannot be used: "+err.Error())
	}
	draft := m.Variants[0]
	draft.Version, draft.Draft, draft.Request = 0, len(m.Variants), request.ID
	if draft.Settings.Definition, err = m.agent.Draft(ctx, text); err == nil {
		m.Variants = append(m.Variants, draft)
	}
	return err
}

// feedback is all that the improver learns of the cases. The variant is one that practises, so none of them is held out.
func (m *improver) feedback(ctx context.Context, variant int) (string, error) {
	var failures strings.Builder
	r := m.results[variant]
	for c, tally := range r.ByCase {
		if tally.Passed == tally.Scored {
			continue
		}
		kase, err := m.cases.Get(ctx, m.caseID(c))
		if err != nil {
			return "", err
		}
		run := m.scores[slices.IndexFunc(m.scores, func(run resource.EvalRun) bool {
			return run.Variant == variant && run.Case == kase.Name && run.State == resource.RunFailed
		})]
		by := "result"
		if run.ModelJudged {
			by = "model-judged result"
		}
		fmt.Fprintf(&failures, "\n<case passed=\"%d of %d\">\n[task]\n%s\n[answer]\n%s\n[%s]\n%s\n</case>\n",
			tally.Passed, tally.Scored, digest.Clip(kase.Prompt, 2000, " […] "), run.Answer, by, run.Reason)
	}
	return fmt.Sprintf("With these instructions it passed %d of %d practice runs. Tries left: %d.\n%s",
		r.Passed, r.Scored, m.triesLeft(), digest.Clip(failures.String(), maxFeedback, "\n[… cases left out …]\n")), nil
}

// nominate sends one draft to the held-out cases, and the improver home. Were it to hear how
// that went and try again, those cases would be held out no longer.
func (m *improver) nominate(ctx context.Context) error {
	best := 0
	for i, r := range m.results {
		if r.Passed > m.results[best].Passed {
			best = i
		}
	}
	if best == 0 {
		return m.conclude(ctx, "Nothing was kept: no draft did better on the practice cases.")
	}
	base, draft := m.Variants[0], m.Variants[best]
	before, errBefore := m.agent.Export(ctx, versions.Version{Digest: base.Settings.Definition})
	after, errAfter := m.agent.Export(ctx, versions.Version{Digest: draft.Settings.Definition})
	if err := cmp.Or(errBefore, errAfter); err != nil {
		return err
	}
	base.Set, draft.Set, m.Improve.Diff = resource.HeldOut, resource.HeldOut, udiff.Unified(base.Label(), draft.Label(), before, after)
	m.Variants = append(m.Variants, base, draft)
	return m.dismiss(ctx)
}

func (m *improver) decide(ctx context.Context, draft variant, r resource.EvalResult) error {
	figures := fmt.Sprintf("on %d held-out cases, draft %d passed %.0f%% and %s %.0f%% (p = %.2g, and the risk allowed is %g)",
		r.Cases, draft.Draft, 100*r.Rate, m.Variants[0].Label(), 100*m.results[len(m.results)-2].Rate, r.Versus.P, m.Improve.Risk)
	if r.ModelJudged {
		figures += ", model-judged"
	}
	switch current := m.agent.Current.Digest; {
	case r.Versus.Verdict != resource.Better:
		return m.conclude(ctx, "Nothing was kept: "+figures+".")
	case current == draft.Settings.Definition: // a crash came between the file and the record
	case current != m.Variants[0].Settings.Definition:
		return m.conclude(ctx, "Nothing was kept, since the agent's file was changed meanwhile; but "+figures+".")
	default:
		if err := m.keep(ctx, draft); err != nil {
			return err
		}
	}
	m.Improve.Kept = m.agent.Current.Number
	return m.conclude(ctx, fmt.Sprintf("Kept as version %d: %s.", m.Improve.Kept, figures))
}

func (m *improver) keep(ctx context.Context, draft variant) error {
	c, err := m.actor(ctx, m.plan)
	if err == nil {
		err = m.mayRewrite(ctx, c, m.plan, m.agent)
	}
	if err != nil {
		return err
	}
	text, err := m.agent.Get(ctx, draft.Settings.Definition)
	if err != nil {
		return err
	}
	// Only the instructions are taken: the draft's front matter is the file's with its secrets redacted.
	doc, err := frontmatter.Parse(text)
	if err == nil {
		text, err = m.agent.WithInstructions(doc.Body)
	}
	if err != nil {
		return err
	}
	return m.agent.Write(ctx, text, versions.Origin{By: m.Owner.User, Note: "won in evaluation " + m.ID})
}
