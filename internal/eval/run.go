package eval

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/digest"
	"github.com/pawl-runtime/pawl/internal/progress"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/suite"
	"github.com/pawl-runtime/pawl/policy"
)

const (
	maxReason, maxAnswer = 2000, 1000
	checkSeconds         = 600

	verdictSchema = `{"type":"object","properties":{"reason":{"type":"string"},"pass":{"type":"boolean"}},"required":["reason","pass"]}`
)

// A trial is a run under way. Its directory holds work, which is all that the agent sees, and later grading.
// It lies in Pawl's home, which a sandbox hides, so no run sees another.
type trial struct {
	*Evals
	plan    plan
	variant variant
	kase    suite.Case
	result  resource.EvalRun
	work    account
}

// run records a run's score, or else why it has none.
func (e *Evals) run(ctx context.Context, p plan, s slot) (resource.EvalRun, error) {
	kase, err := e.cases.Get(ctx, p.caseID(s.kase))
	if err != nil {
		return resource.EvalRun{}, err
	}
	t := &trial{Evals: e, plan: p, variant: p.Variants[s.variant], kase: kase, result: resource.EvalRun{
		ID: p.runID(s), Variant: s.variant, Case: kase.Name, Number: s.number, State: resource.RunPassed,
	}}
	var failure error
	for _, step := range []func(context.Context) error{t.do, t.check, t.judge} {
		if failure = step(ctx); failure != nil {
			t.result.State, t.result.Reason = resource.RunUnscored, failure.Error()
			failure = fmt.Errorf("%s, by %s: %w", kase.Name, t.variant.Label(), failure)
		}
		if t.result.State != resource.RunPassed {
			break
		}
	}
	if ctx.Err() != nil {
		return t.result, context.Cause(ctx)
	}
	t.result.Reason = digest.Clip(t.result.Reason, maxReason, "\n[…]\n")
	if t.result.State != resource.RunPassed {
		t.result.Dir = t.work.dir
	}
	_, err = e.runs.Upsert(ctx, t.result.ID, func(r *resource.EvalRun) error { *r = t.result; return nil })
	if err == nil && t.result.State == resource.RunPassed {
		_ = suite.Remove(t.dir()) // or else it goes with the evaluation
	}
	return t.result, cmp.Or(err, failure)
}

func (t *trial) dir() string { return filepath.Dir(t.work.dir) }

func (t *trial) title(what string) string {
	return fmt.Sprintf("%s%s, run %d by %s", what, t.kase.Name, t.result.Number, t.variant.Label())
}

// at returns settings for a directory that stands in for theirs.
func at(dir string, s event.Settings) event.Settings {
	s.Origin, s.Dir = s.Dir, dir
	return s
}

// do has the agent do the task, and then puts the grading's files over its own.
func (t *trial) do(ctx context.Context) (err error) {
	t.work, t.result.Overhead, err = t.attend(ctx, t.plan, errand{
		name: strings.ReplaceAll(t.result.ID, "/", "-"), title: t.title(""),
		begin: func(attempt string) (event.Settings, string, error) {
			dir := filepath.Join(t.hub.App.ScratchOf(t.plan.Owner), strings.TrimPrefix(attempt, t.plan.ID+"-"))
			s := at(filepath.Join(dir, "work"), t.variant.Settings)
			if err := cmp.Or(suite.Remove(dir), suite.Lay(s.Dir, t.kase.Files)); err != nil {
				return s, "", err
			}
			prompt, err := t.hub.App.Expand(ctx, s, t.kase.Prompt)
			return s, prompt, err
		},
	})
	r := &t.result
	r.Session, r.Usage, r.Seconds, r.Answer = t.work.session, t.work.usage, t.work.seconds, digest.Clip(t.work.text, maxAnswer, " […] ")
	if err = cmp.Or(err, ended(t.work)); err != nil {
		return err
	}
	// A job that it left could change the check's files, or the work while it is checked.
	if err := t.hub.App.StopJobs(ctx, t.work.session); err != nil {
		return err
	}
	if t.work.failure != "" {
		r.State, r.Reason = resource.RunFailed, t.work.failure
	}
	return nil
}

// ended refuses a turn that waits, as an unattended one never should.
func ended(a account) error {
	if a.status.Open() {
		return fmt.Errorf("session %s is %s: cancel it, and the run is begun anew", a.session, a.status)
	}
	return nil
}

func (t *trial) layGrading() error {
	answer := suite.File{Path: "answer.txt", Data: []byte(t.work.text)}
	return errors.Join(suite.Lay(t.work.dir, t.kase.CheckFiles), suite.Lay(filepath.Join(t.dir(), "grading"), []suite.File{answer}))
}

// check runs the command as a turn with no model, and so in the sandbox and in the keeper.
func (t *trial) check(ctx context.Context) error {
	if t.kase.Check == "" {
		return nil
	}
	var result event.ToolFinished
	a, _, err := t.attend(ctx, t.plan, errand{
		name: t.work.attempt + "-check", title: t.title("Check of "),
		begin: func(string) (event.Settings, string, error) {
			grading, own := filepath.Join(t.dir(), "grading"), t.variant.Settings
			s := at(t.work.dir, event.Settings{
				Agent: app.AgentName, Model: app.ScriptModel, Mode: string(policy.All), Unattended: true, Limits: event.Limits{Steps: 10},
				Dir: own.Dir, AddDirs: []string{grading}, Sandbox: own.Sandbox, Network: own.Network, Masked: own.Masked, Owner: own.Owner,
			})
			args, err := json.Marshal(struct {
				Command string  `json:"command"`
				Timeout float64 `json:"timeout"`
			}{"export ANSWER='" + strings.ReplaceAll(grading, "'", `'\''`) + "/answer.txt'\n" + t.kase.Check, cmp.Or(t.kase.CheckSeconds, checkSeconds)})
			return s, app.Script{Calls: []event.Call{{Name: "bash", Args: args}}}.Prompt(), cmp.Or(err, t.layGrading())
		},
		vet: func(a account) error {
			if len(a.calls) > 0 {
				result = a.results[a.calls[0].ID]
			}
			if _, _, ran := progress.CommandState(result.Text); !ran || result.Lost {
				return fmt.Errorf("the check gave no verdict: %s", cmp.Or(result.Text, a.failure))
			}
			return nil
		},
	})
	t.result.CheckSession = a.session
	if err = cmp.Or(err, ended(a)); err != nil {
		return err
	}
	if result.Failed {
		t.result.State, t.result.Reason = resource.RunFailed, result.Text
	}
	return t.hub.App.StopJobs(ctx, a.session)
}

// judge works one level above the agent's files, so that an AGENTS.md among them is not its instructions.
// It is not told which agent or model it judges.
func (t *trial) judge(ctx context.Context) error {
	if t.kase.Rubric == "" {
		return nil
	}
	var verdict struct {
		Reason string
		Pass   *bool
	}
	a, wasted, err := t.attend(ctx, t.plan, errand{
		name: t.work.attempt + "-judge", title: t.title("Judging of "),
		begin: func(string) (event.Settings, string, error) {
			s := at(t.dir(), t.plan.Judge)
			s.Schema = json.RawMessage(verdictSchema)
			return s, t.brief(), t.layGrading()
		},
		vet: func(a account) error {
			if a.failure != "" || json.Unmarshal([]byte(a.text), &verdict) != nil || verdict.Pass == nil {
				return fmt.Errorf("the judge gave no verdict: %s", cmp.Or(a.failure, a.text))
			}
			return nil
		},
	})
	r := &t.result
	r.JudgeSession, r.Overhead = a.session, r.Overhead.Add(wasted).Add(a.usage)
	if err = cmp.Or(err, ended(a)); err != nil {
		return err
	}
	r.Reason, r.ModelJudged = verdict.Reason, true
	if !*verdict.Pass {
		r.State = resource.RunFailed
	}
	return nil
}

func (t *trial) brief() string {
	var record strings.Builder
	for _, c := range t.work.calls {
		fmt.Fprintf(&record, "[call of %s] %s\n%s\n", c.Name, digest.Clip(string(c.Args), 1000, " […] "), digest.Clip(t.work.results[c.ID].Text, 1000, " […] "))
	}
	return fmt.Sprintf("<task>\n%s\n</task>\n\n<record>\n%s</record>\n\n<answer>\n%s\n</answer>\n\n<rubric>\n%s\n</rubric>\n\nDoes the work meet all of the rubric?",
		digest.Clip(t.kase.Prompt, 20_000, " […] "), inert(digest.Clip(record.String(), 20_000, "\n[… calls left out …]\n")),
		inert(digest.Clip(t.work.text, 20_000, " […] ")), t.kase.Rubric)
}

// inert keeps what an agent wrote from closing its part of the judge's brief, and opening a rubric of its own.
func inert(text string) string {
	return regexp.MustCompile(`(?i)<(\s*/?\s*(?:task|record|answer|rubric)\b)`).ReplaceAllString(text, "&lt;$1")
}
