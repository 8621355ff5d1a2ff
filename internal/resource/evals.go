package resource

import (
	"fmt"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/suite"
)

// NewEval asks for an evaluation: each case is run by each agent on each model.
type NewEval struct {
	Name   string       `json:"name,omitempty" maxLength:"128"`
	Cases  []suite.Case `json:"cases,omitempty" maxItems:"500"`
	Folder string       `json:"folder,omitempty" maxLength:"4096" doc:"In place of cases: a folder of them on the server, below cwd."`

	Agents   []string `json:"agents,omitempty" maxItems:"20" doc:"Each is a name, or NAME@VERSION. By default the built-in one."`
	Models   []string `json:"models,omitempty" maxItems:"20" doc:"By default each agent's own."`
	Runs     int      `json:"runs,omitempty" minimum:"0" maximum:"100" doc:"Of each case; 3 by default."`
	Parallel int      `json:"parallel,omitempty" minimum:"0" maximum:"32" doc:"How many runs go on at once; 4 by default."`
	Judge    string   `json:"judge,omitempty" maxLength:"256" doc:"The model that judges by rubrics. By default the configured one."`

	Cwd         string       `json:"cwd,omitempty" maxLength:"4096" doc:"The directory whose agents, skills and settings the runs have. They do not work in it."`
	Effort      string       `json:"effort,omitempty" maxLength:"16"`
	Permissions string       `json:"permissions,omitempty" maxLength:"16"`
	Sandbox     string       `json:"sandbox,omitempty" maxLength:"16"`
	Network     string       `json:"network,omitempty" maxLength:"4096"`
	Mask        []string     `json:"mask,omitempty" maxItems:"60" doc:"Paths to hide from the agents, such as where the cases came from."`
	Limits      event.Limits `json:"limits,omitzero" doc:"Of each run, which fails at one. Without any it has 100 steps and 30 minutes."`
	Budget      float64      `json:"budget,omitempty" minimum:"0" doc:"In US dollars, for the whole evaluation. Once it is spent no run is begun, until a resume raises it."`

	Improve *NewImprovement `json:"improve,omitempty" doc:"Rewrite the one agent's instructions, and keep the best if it wins on the held-out cases."`
}

// NewImprovement says how to improve an agent.
type NewImprovement struct {
	Model string  `json:"model,omitempty" maxLength:"256" doc:"That writes the drafts. By default the configured one."`
	Tries int     `json:"tries,omitempty" minimum:"0" maximum:"20" doc:"The most drafts; 3 by default."`
	Risk  float64 `json:"risk,omitempty" minimum:"0" maximum:"0.5" doc:"How often a draft that is no better may be kept; 0.05 by default."`
}

// An EvalState says whether an evaluation goes on.
type EvalState string

// The states.
const (
	EvalQueued      EvalState = "queued" // for a server
	EvalRunning     EvalState = "running"
	EvalInterrupted EvalState = "interrupted" // the command that ran it is gone
	EvalPaused      EvalState = "paused"
	EvalFinished    EvalState = "finished"
)

// An Eval is an evaluation as far as it has got.
type Eval struct {
	ID      string      `json:"id"`
	Name    string      `json:"name"`
	State   EvalState   `json:"state" enum:"queued,running,interrupted,paused,finished"`
	Problem string      `json:"problem,omitempty" doc:"Why it is paused."`
	Retry   time.Time   `json:"retry,omitzero" doc:"When a server goes on with it, after an outage."`
	Owner   event.Owner `json:"owner"`
	Created time.Time   `json:"created"`

	Runs   int `json:"runs" doc:"Of each case."`
	Scored int `json:"scored"`
	Total  int `json:"total" doc:"The runs that are planned so far."`
	// Judge is set if a case has a rubric.
	Judge   string `json:"judge,omitempty" doc:"The model that judged, if a case has a rubric."`
	Exposed bool   `json:"exposed,omitempty" doc:"There is no sandbox, so an agent's commands could read the checks."`

	Cases       []EvalCase   `json:"cases"`
	Results     []EvalResult `json:"results" doc:"One for each variant."`
	Overhead    event.Usage  `json:"overhead,omitzero" doc:"Spent on judging, on improving, and on attempts that had to be made again."`
	Improvement *Improvement `json:"improvement,omitempty"`
}

// An EvalCase is all that is shown of a case.
type EvalCase struct {
	Name        string `json:"name"`
	ModelJudged bool   `json:"model_judged,omitempty"`
	HeldOut     bool   `json:"held_out,omitempty"`
}

// A CaseSet is the part of the cases that a variant runs in an improvement. Otherwise it is empty, for all.
type CaseSet string

// The sets.
const (
	Practice CaseSet = "practice"
	HeldOut  CaseSet = "held-out"
)

// Has reports whether a case is in the set.
func (s CaseSet) Has(c EvalCase) bool { return s == "" || c.HeldOut == (s == HeldOut) }

// A Variant is an agent on a model.
type Variant struct {
	Agent   string  `json:"agent"`
	Version int     `json:"version,omitempty"`
	Draft   int     `json:"draft,omitempty" doc:"In place of a version: which of the improver's it is."`
	Model   string  `json:"model"`
	Set     CaseSet `json:"set,omitempty" enum:"practice,held-out"`
}

// Label names the agent as it ran.
func (v Variant) Label() string {
	switch {
	case v.Draft > 0:
		return fmt.Sprintf("%s draft %d", v.Agent, v.Draft)
	case v.Version > 0:
		return fmt.Sprintf("%s@%d", v.Agent, v.Version)
	}
	return v.Agent
}

// A Tally counts runs. One that an outage has cut short is not scored.
type Tally struct {
	Passed int `json:"passed"`
	Scored int `json:"scored"`
}

// An EvalResult is how a variant did.
type EvalResult struct {
	Variant
	Tally
	Cases       int         `json:"cases" doc:"That have a scored run. With none, the rate says nothing."`
	Rate        float64     `json:"rate" doc:"The mean of the cases' pass rates."`
	Low         float64     `json:"low" doc:"Of the 95% interval, which counts cases and not runs."`
	High        float64     `json:"high"`
	ModelJudged bool        `json:"model_judged,omitempty" doc:"Some of its cases are scored by a model, from a rubric."`
	Usage       event.Usage `json:"usage" doc:"Of the scored runs, without their judging."`
	Seconds     float64     `json:"seconds" doc:"For which those ran, without their checks."`
	ByCase      []Tally     `json:"by_case" doc:"In the order of the cases."`
	Versus      *Comparison `json:"versus,omitempty" doc:"Against the first variant of its set. Drafts that practise have none."`
}

// Percent is the rate in words.
func (r EvalResult) Percent() string { return fmt.Sprintf("%.0f%%", 100*r.Rate) }

// Interval is that of the rate, in words.
func (r EvalResult) Interval() string { return fmt.Sprintf("%.0f–%.0f%%", 100*r.Low, 100*r.High) }

// CostPerRun has only the mean cost, and whether that is all of it.
func (r EvalResult) CostPerRun() event.Usage {
	return event.Usage{Cost: r.Usage.Cost / float64(max(r.Scored, 1)), Unpriced: r.Usage.Unpriced}
}

// TimePerRun is the mean.
func (r EvalResult) TimePerRun() time.Duration {
	return time.Duration(r.Seconds / float64(max(r.Scored, 1)) * float64(time.Second))
}

// A Comparison is made on the cases that both variants have finished.
type Comparison struct {
	Cases   int     `json:"cases"`
	Gain    float64 `json:"gain" doc:"The difference of the pass rates."`
	P       float64 `json:"p" doc:"How often luck alone gives so large a difference: either way, or in an improvement for the better."`
	Verdict string  `json:"verdict" enum:"better,worse,unclear" doc:"It is unclear if p is over 0.05, or over an improvement's risk."`
}

// Figures are what the verdict rests on, in words.
func (c Comparison) Figures() string { return fmt.Sprintf("%+.0f points, p = %.2g", 100*c.Gain, c.P) }

// The verdicts of a [Comparison].
const (
	Better  = "better"
	Worse   = "worse"
	Unclear = "unclear"
)

// An Improvement is what has come of the wish to improve an agent.
type Improvement struct {
	NewImprovement
	Session string `json:"session,omitempty" doc:"The improver's."`
	Verdict string `json:"verdict,omitempty" doc:"Set once it has finished."`
	Kept    int    `json:"kept,omitempty" doc:"The version that the winning draft has become."`
	Diff    string `json:"diff,omitempty" doc:"Of the draft that went to the held-out cases."`
}

// A RunState is the outcome of a run.
type RunState string

// The outcomes.
const (
	RunPassed   RunState = "passed"
	RunFailed   RunState = "failed"
	RunUnscored RunState = "unscored" // so far, through no fault of the agent's
)

// An EvalRun is one case, done once by one variant.
type EvalRun struct {
	ID          string   `json:"id"`
	Variant     int      `json:"variant" doc:"Its place in the results, from 0."`
	Case        string   `json:"case"`
	Number      int      `json:"number"`
	State       RunState `json:"state" enum:"passed,failed,unscored"`
	Reason      string   `json:"reason,omitempty" doc:"The check's output, the judge's words, or why there is no score."`
	ModelJudged bool     `json:"model_judged,omitempty"`
	Answer      string   `json:"answer,omitempty" doc:"The agent's, shortened."`

	Session      string `json:"session,omitempty"`
	CheckSession string `json:"check_session,omitempty"`
	JudgeSession string `json:"judge_session,omitempty"`
	Dir          string `json:"dir,omitempty" doc:"Where its files are, unless it passed."`

	Usage    event.Usage `json:"usage"`
	Overhead event.Usage `json:"overhead,omitzero"`
	Seconds  float64     `json:"seconds"`
}
