package eval

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/internal/disk"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/suite"
)

const (
	defaultRuns, defaultParallel = 3, 4
	maxVariants, maxRuns         = 20, 10_000
	// These bound a turn that has no limit of its own, since nobody is there to end it.
	defaultSteps, defaultSeconds = 100, 30 * 60
)

// A planner turns a wish into a plan.
type planner struct {
	*Evals
	plan
	caller  access.Caller
	project string
	wish    resource.NewEval
	dir     string // whose agents and settings it has
}

// Add plans an evaluation that acts for the caller. All that it will need is copied, so later changes to
// the cases, the agents' files or the default model do not reach it.
func (e *Evals) Add(ctx context.Context, c access.Caller, project string, wish resource.NewEval) (resource.Eval, error) {
	p := &planner{Evals: e, caller: c, project: project, wish: wish, plan: plan{
		ID: backend.NewID("ev"), Created: time.Now().UTC(), Served: e.hub.IsServer(),
		Runs: cmp.Or(wish.Runs, defaultRuns), Parallel: cmp.Or(wish.Parallel, defaultParallel), Budget: wish.Budget,
	}}
	if p.Served {
		p.caller.SignedIn = false // as it will be whenever the evaluation goes on
	}
	for _, step := range []func(context.Context) error{p.place, p.readCases, p.addVariants, p.addJudge, p.addImprover, p.store} {
		if err := step(ctx); err != nil {
			return resource.Eval{}, err
		}
	}
	return e.Get(ctx, p.ID)
}

func (p *planner) choices() resource.Choices {
	w := p.wish
	return resource.Choices{Cwd: w.Cwd, Sandbox: w.Sandbox, Network: w.Network, Mask: w.Mask, Unattended: new(true)}
}

func (p *planner) place(ctx context.Context) error {
	s, err := p.hub.Preview(ctx, p.caller, app.EvalSource+p.ID, resource.NewSession{Project: p.project, Choices: p.choices()})
	if err != nil {
		return err
	}
	if _, err := app.Enforcer(s.Settings.Sandbox, s.Settings.Network); err != nil {
		return resource.Invalidf("%v", err) // or every command would fail, and that would be put down to the agents
	}
	p.Owner, p.dir = s.Settings.Owner, s.Settings.Dir
	if p.wish.Folder == "" {
		return nil
	}
	if p.wish.Cases != nil {
		return resource.Invalidf("give either cases or a folder")
	}
	hides, err := p.hub.App.Hider(ctx, s.Settings)
	if err == nil {
		err = p.readFolder(hides)
	}
	if err != nil {
		return resource.Invalidf("%v", err)
	}
	return nil
}

func (p *planner) readFolder(hides func(string) bool) error {
	w := &p.wish
	folder := w.Folder
	if !filepath.IsAbs(folder) {
		folder = filepath.Join(p.dir, folder)
	}
	folder, err := filepath.EvalSymlinks(folder)
	if _, inside := disk.Within(p.dir, folder); err != nil || !inside || hides(folder) {
		return fmt.Errorf("there is no folder %s in %s", w.Folder, p.dir)
	}
	if w.Cases, err = suite.Load(folder, hides); err != nil {
		return err
	}
	masks, err := suite.Masks(folder)
	w.Mask, w.Name = append(w.Mask, masks...), cmp.Or(w.Name, filepath.Base(folder))
	return err
}

func (p *planner) readCases(context.Context) error {
	if err := suite.Validate(p.wish.Cases); err != nil {
		return resource.Invalidf("%v", err)
	}
	for _, c := range p.wish.Cases {
		p.Cases = append(p.Cases, resource.EvalCase{Name: c.Name, ModelJudged: c.Rubric != "", HeldOut: c.HeldOut})
	}
	p.Name = cmp.Or(strings.TrimSpace(p.wish.Name), p.ID)
	return nil
}

func (p *planner) settle(ctx context.Context, ch resource.Choices, definition string, asked event.Limits) (event.Settings, error) {
	s, err := p.hub.Settle(ctx, p.caller, p.Owner.Source, p.project, ch, definition, asked)
	if s.Limits == (event.Limits{}) && asked == (event.Limits{}) {
		s.Limits = event.Limits{Steps: defaultSteps, Seconds: defaultSeconds}
	}
	if err == nil && p.Budget > 0 {
		_, err = p.hub.App.Vet(ctx, event.Settings{}, app.Wish{Settings: s, Limits: func(event.Limits) event.Limits { return event.Limits{Cost: p.Budget} }}, "")
		if unpriced, ok := errors.AsType[*app.UnpricedError](err); ok {
			err = resource.Invalidf("the price of %s is not known, so a budget cannot bound it: give its [providers] entry a price", unpriced.Model)
		}
	}
	return s, err
}

func (p *planner) addVariants(ctx context.Context) error {
	agents, models := p.wish.Agents, p.wish.Models
	if len(agents) == 0 {
		agents = []string{app.AgentName}
	}
	if len(models) == 0 {
		models = []string{""}
	}
	if n := len(agents) * len(models); n > maxVariants || n*len(p.Cases)*p.Runs > maxRuns {
		return resource.Invalidf("that is %d variants and %d runs, and an evaluation has at most %d and %d: split it", n, n*len(p.Cases)*p.Runs, maxVariants, maxRuns)
	}
	for _, agent := range agents {
		v, definition, err := p.pin(ctx, agent)
		if err != nil {
			return err
		}
		for _, model := range models {
			ch := p.choices()
			ch.Agent = v.Agent
			ch.Model = model
			ch.Effort = p.wish.Effort
			ch.Permissions = p.wish.Permissions
			s, err := p.settle(ctx, ch, definition, p.wish.Limits)
			v.Model = s.Model
			if err != nil {
				return err
			}
			if slices.ContainsFunc(p.Variants, func(other variant) bool { return other.Variant == v }) {
				return resource.Invalidf("%s on %s is named twice", v.Label(), v.Model)
			}
			p.Variants = append(p.Variants, variant{Variant: v, Settings: s})
		}
	}
	return nil
}

// pin returns the version that NAME or NAME@VERSION stands for.
func (p *planner) pin(ctx context.Context, ref string) (v resource.Variant, definition string, _ error) {
	if strings.EqualFold(ref, app.AgentName) {
		return resource.Variant{Agent: app.AgentName}, "", nil
	}
	name, suffix, numbered := strings.Cut(ref, "@")
	agent, err := p.hub.App.VersionedIn(ctx, p.dir, name)
	if err != nil {
		return v, "", err
	}
	version := agent.Current
	if number, err := strconv.Atoi(suffix); name == "" || numbered && err != nil {
		return v, "", resource.Invalidf("%q is neither an agent's name nor NAME@VERSION", ref)
	} else if numbered && version.Number > 0 { // with no file, it is refused in the words that a turn would be
		if version, err = agent.Version(ctx, number); err != nil {
			return v, "", resource.Invalidf("%v", err)
		}
	}
	return resource.Variant{Agent: agent.Agent, Version: version.Number}, version.Digest, nil
}

func (p *planner) addJudge(ctx context.Context) (err error) {
	if !slices.ContainsFunc(p.Cases, func(c resource.EvalCase) bool { return c.ModelJudged }) {
		if p.wish.Judge != "" {
			return resource.Invalidf("a judge is for cases with a rubric, and none has one")
		}
		return nil
	}
	ch := p.choices()
	ch.Agent, ch.Model = app.Judge, p.wish.Judge
	if p.Judge, err = p.settle(ctx, ch, "", event.Limits{}); err != nil {
		return fmt.Errorf("the judge: %w", err)
	}
	return nil
}

// store writes the plan last, so that it is never seen without its cases.
func (p *planner) store(ctx context.Context) (err error) {
	for i := 0; err == nil && i < len(p.Cases); i++ {
		err = p.cases.Create(ctx, p.caseID(i), p.wish.Cases[i])
	}
	if err == nil {
		err = p.plans.Create(ctx, p.ID, p.plan)
	}
	if err != nil {
		return errors.Join(err, p.deleteCases(context.WithoutCancel(ctx), p.plan))
	}
	return p.bell.Ring(ctx)
}
