package resident

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/internal/calendar"
	"github.com/pawl-runtime/pawl/internal/diary"
	"github.com/pawl-runtime/pawl/internal/digest"
	"github.com/pawl-runtime/pawl/internal/hub"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/state"
	"github.com/pawl-runtime/pawl/policy"
	"github.com/pawl-runtime/pawl/sandbox"
	"github.com/pawl-runtime/pawl/store"
)

const (
	// patience is how long a step that meets faults of the server's own is tried, before that counts as its failure.
	patience              = time.Minute
	maxProblem, maxAnswer = 1000, 8000

	// sayWoken answers a blocked step's question for someone who has woken the resident instead.
	sayWoken = "(The resident was woken.)"

	sayResident = "[The above is your standing objective. You work on it in steps, each a new session with none of the earlier conversation. " +
		"Do what is worth doing now, and end the step with the report tool: wait, to go on later; blocked, if only a person can help; " +
		"or complete, if the objective is met for good. A claim of complete is checked, so show its evidence in this step. " +
		"An objective that has no end is never complete. The recall tool looks up earlier steps.]"
)

// errRemoved means that the resident is gone.
var errRemoved = errors.New("the resident has been removed")

// advance does what a resident needs now: it claims a step that is due, begins one that is claimed, or settles
// one that has ended. After a crash or an error at any point it can be called again. moved says that the record may have changed.
func (rs *Residents) advance(ctx context.Context, id string) (moved bool, _ error) {
	r, err := rs.table.Get(ctx, id)
	moved = r.Step == nil || r.Step.Turn == ""
	if err == nil && r.Step == nil {
		r, err = rs.table.Update(ctx, id, func(r *record) error { r.claim(now()); return nil })
	}
	if errors.Is(err, store.ErrNotFound) {
		return true, errRemoved
	}
	if err != nil || r.Step == nil {
		return true, err
	}
	step := *r.Step
	if step.Turn == "" {
		err = rs.begin(ctx, r, &step)
	} else {
		err = rs.follow(ctx, r, &step)
	}
	if err != nil || step == *r.Step {
		return moved, err
	}
	return true, rs.store(ctx, r, step)
}

// store records that a step has begun or ended.
func (rs *Residents) store(ctx context.Context, was record, step diary.Entry) error {
	memory := diary.Of(rs.hub.DB, was.ID)
	if step.Outcome != "" {
		step.Ended, step.Answer = now(), digest.Clip(step.Answer, maxAnswer, " […] ")
		if err := memory.Write(ctx, step); err != nil {
			return err
		}
		if err := rs.tellIfGivingUp(ctx, was, step); err != nil {
			return err
		}
	}
	r, err := rs.table.Update(ctx, was.ID, func(r *record) error {
		switch {
		case r.Step == nil || r.Step.Number != step.Number: // a server that led before has done it
		case step.Outcome == "":
			r.Step = &step
		default:
			r.settle(step)
		}
		return nil
	})
	switch {
	case errors.Is(err, store.ErrNotFound):
		return errors.Join(errRemoved, rs.abandon(ctx, step), memory.Erase(ctx))
	case err != nil:
		return err
	case step.Outcome == diary.Failed && (r.Halted != "" || step.Turn == ""): // a turn's failure has a record of its own
		rs.report(r, step.Session, errors.New(r.Note))
	}
	rs.hub.Log.Info("resident step "+string(cmp.Or(step.Outcome, "started")), "resident", r.ID, "step", step.Number, "session", step.Session)
	return nil
}

// tellIfGivingUp logs the last failure that a resident bears as a turn of its own, since webhooks hear only of turns.
// Nothing runs, so it needs none of what the steps may have lacked: rights, a directory or a model. It can be repeated.
func (rs *Residents) tellIfGivingUp(ctx context.Context, r record, step diary.Entry) error {
	if step.Outcome != diary.Failed {
		return nil
	}
	r.fail(step)
	if r.Failures < maxFailures {
		return nil
	}
	// Its settings give whoever opens the session no more than a new one would.
	s := event.Settings{
		Owner: r.Owner, Mode: string(policy.Plan), Sandbox: string(sandbox.ReadOnly), Network: string(sandbox.NetworkOff), Masked: r.Wish.Mask, Unattended: true,
	}
	project, err := rs.hub.ProjectOf(ctx, store.Session{Settings: s})
	s.Dir, s.Owner.Source = cmp.Or(project.Root, r.Wish.Cwd), diary.Source(r.ID)
	if err != nil {
		return err
	}
	batch := store.Batch{Sync: true}
	session, turn := backend.NewID("s"), backend.NewID("t")
	add := func(turn string, d event.Data) {
		batch.Events = append(batch.Events, event.Event{Seq: int64(len(batch.Events) + 1), Session: session, Turn: turn, Time: now().Truncate(time.Microsecond), Data: d})
	}
	add("", event.SessionCreated{Name: hub.SessionName(access.Owner(), r.Owner.Project, fmt.Sprintf("%s-%d-gave-up", r.ID, step.Number))})
	add("", event.SessionTitled{Title: fmt.Sprintf("Resident %s has given up", r.title())})
	add(turn, event.TurnQueued{Prompt: r.Wish.Objective, Settings: s})
	add(turn, event.TurnFinished{Status: event.Failed, Error: fmt.Sprintf("the resident %s has given up: %s", r.title(), r.Note)})
	if err := rs.hub.App.Store.Append(ctx, batch); !errors.Is(err, store.ErrNameTaken) {
		return err
	}
	return nil
}

// begin gives a step its turn, or else its outcome.
func (rs *Residents) begin(ctx context.Context, r record, step *diary.Entry) error {
	key := fmt.Sprintf("%s-%d", r.ID, step.Number)
	// What an earlier try began is looked for first: the resident, or its owner's rights, may have changed since.
	if found, err := rs.findTurn(ctx, r, key, step); found || err != nil {
		return err
	}
	if r.Held == resource.ResidentStopped {
		step.Outcome = diary.Stopped
		return nil
	}
	failure := rs.prompt(ctx, r, key, step)
	if failure == nil {
		return nil
	}
	if found, err := rs.findTurn(ctx, r, key, step); found || err != nil {
		return err
	}
	if ctx.Err() != nil || resource.ProblemOf(failure).Status >= http.StatusInternalServerError && now().Sub(step.Started) < patience {
		return failure
	}
	step.Outcome, step.Problem = diary.Failed, digest.Clip(failure.Error(), maxProblem, " […] ")
	return nil
}

func (rs *Residents) findTurn(ctx context.Context, r record, key string, step *diary.Entry) (bool, error) {
	s, err := rs.hub.App.Session(hub.SessionName(access.Owner(), r.Owner.Project, key)).Info(ctx)
	if errors.Is(err, store.ErrNotFound) || err == nil && s.Settings.Owner.Source != diary.Source(r.ID) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	turns, err := rs.hub.Turns(ctx, s.ID)
	if len(turns) > 0 {
		step.Session, step.Turn = s.ID, turns[0].ID
	}
	return len(turns) > 0, err
}

func (rs *Residents) prompt(ctx context.Context, r record, key string, step *diary.Entry) error {
	c, err := rs.hub.Access.Actor(ctx, r.Owner.User, r.Owner.Key)
	if err != nil {
		return fmt.Errorf("it acts for %s, and %w; whoever resumes it takes it over", r.Owner.User, err)
	}
	// No session is made for a prompt that would be refused.
	if _, _, err := rs.vet(ctx, c, r.ID, r.Wish, ""); err != nil {
		return err
	}
	s, _, err := rs.hub.Named(ctx, c, diary.Source(r.ID), resource.NewSession{
		Name: key, Title: fmt.Sprintf("Resident %s, step %d", r.title(), step.Number), Project: r.Owner.Project, Choices: r.Wish.Choices,
	})
	if err != nil {
		return err
	}
	if s.Settings.Owner.Source != diary.Source(r.ID) {
		return resource.Conflictf("someone else has made a session with the name of this step, %s", key)
	}
	turn, err := rs.hub.Prompt(ctx, c, s, hub.Prompt{Prompt: rs.promptOf(r.Wish, s, r.left(), r.briefing()), Key: key})
	if err == nil {
		step.Session, step.Turn = s.ID, turn.ID
	}
	return err
}

// left returns the tokens and the money that the step under way may spend. Zero is no limit.
func (r *record) left() (left resource.Allowance) {
	// The budget may have been lowered since the step was claimed.
	if b := r.budget(); b.Tokens > 0 {
		left.Tokens = max(b.Tokens-r.Spent.Tokens, 1)
	}
	if b := r.budget(); b.Cost > 0 {
		left.Cost = max(b.Cost-r.Spent.Cost, 0.0001)
	}
	return left
}

// briefing is what the step under way is told beside the objective.
func (r *record) briefing() string {
	zone, _ := calendar.Zone(r.Wish.Zone)
	facts := fmt.Sprintf("This is step %d, and it is %s. The day's budget has %d more.",
		r.Step.Number, r.Step.Started.In(cmp.Or(zone, time.UTC)).Format("Monday, "+time.RFC3339), max(r.budget().Steps-r.Spent.Steps, 0))
	if w := scheduleOf(r.Wish); w != (calendar.When{}) {
		facts += " However long you wait, a schedule wakes you: " + w.Times() + "."
	}
	parts := []string{sayResident, facts, "Why you woke:\n" + r.Step.Reason}
	if r.Summary != "" {
		parts = append(parts, "Your last summary:\n"+r.Summary)
	}
	return strings.Join(parts, "\n\n")
}

// follow gives a step its outcome if its turn has ended, and ends a turn that should not go on.
func (rs *Residents) follow(ctx context.Context, r record, step *diary.Entry) error {
	s, err := rs.hub.App.Session(step.Session).Info(ctx)
	stopped := r.Held == resource.ResidentStopped
	switch open := s.Turn == step.Turn && s.Status.Open() || s.Turn == "" && len(s.Queue) > 0; {
	case errors.Is(err, store.ErrNotFound):
		step.Outcome, step.Problem = diary.Failed, "its session was deleted"
		return nil
	case err != nil:
		return err
	case !open:
		return rs.read(ctx, step, stopped)
	// The queue outlasts an outage, and a person's pause is theirs to end.
	case stopped, s.Status == event.Paused && s.Paused != event.Outage && s.Paused != event.Asked:
		return rs.abandon(ctx, *step)
	case s.Status == event.Waiting && len(r.Wakes) > 0 && r.Held == "":
		return rs.unblock(ctx, s)
	}
	return nil
}

func (rs *Residents) unblock(ctx context.Context, s store.Session) error {
	open, _, err := rs.hub.DB.Requests(ctx, backend.Scope{All: true}, s.ID, "", 1)
	if err != nil || len(open) == 0 || open[0].Tool != diary.ReportName {
		return err
	}
	if err := rs.hub.App.Answer(ctx, open[0].ID, sayWoken); !errors.Is(err, pawl.ErrDecided) {
		return err
	}
	return nil
}

// abandon ends a step's turn, unless it has none or that has ended.
func (rs *Residents) abandon(ctx context.Context, step diary.Entry) error {
	if step.Turn == "" {
		return nil
	}
	s, err := rs.hub.App.Session(step.Session).Info(ctx)
	if err == nil {
		err = rs.hub.Abandon(ctx, s, step.Turn)
	}
	if errors.Is(err, store.ErrNotFound) || errors.Is(err, pawl.ErrNoTurn) {
		return nil
	}
	return err
}

// read takes the outcome of a step and what it spent from the log of its turn, which has ended.
func (rs *Residents) read(ctx context.Context, step *diary.Entry, stopped bool) error {
	var (
		folded state.State
		report diary.Report
		end    event.TurnFinished
		pause  string
	)
	for e, err := range rs.hub.App.Session(step.Session).Log(ctx, 0) {
		if err != nil {
			return err
		}
		folded.Fold(e)
		if e.Turn != step.Turn {
			continue
		}
		if r, ok := diary.ReportIn(e.Data); ok {
			report = r
		}
		switch d := e.Data.(type) {
		case event.TurnPaused:
			pause = d.Message
		case event.TurnStarted, event.StepStarted:
			pause = ""
		case event.TurnFinished:
			end = d
		}
		if end.Status != "" {
			break
		}
	}
	spent := folded.Spent()
	step.Tokens, step.Cost, step.Report = spent.Tokens, spent.Usage.Cost, report
	switch verified := end.Status == event.Completed && end.Stopped == ""; {
	// A report stands even if it came with the last call that a limit allowed.
	case report.Outcome == diary.Wait, report.Outcome == diary.Blocked, report.Outcome == diary.Complete && verified:
	case stopped:
		step.Report = diary.Report{Outcome: diary.Stopped}
	default:
		// A summary that came with a claim that did not stand would mislead the next step.
		problem := cmp.Or(end.Error, pause, end.Stopped, "its turn was "+string(cmp.Or(end.Status, event.Cancelled)))
		step.Report = diary.Report{Outcome: diary.Failed, Findings: report.Findings, Problem: digest.Clip(problem, maxProblem, " […] ")}
	}
	return nil
}
