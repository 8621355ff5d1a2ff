package diary

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/hook"
	"github.com/pawl-runtime/pawl/tool"
)

// ReportName is the name of the tool that ends a step.
const ReportName = "report"

const (
	maxSummary, maxFindings, maxNeed = 4000, 16_000, 2000
	maxWait                          = 31 * 24 * time.Hour
	// reminders is how often an answer with no report is sent back.
	reminders = 3

	noteKey, answeredKey = "resident:report", "resident:answered"

	sayReport = "[This step has no report yet. End it with the report tool: wait, blocked or complete.]"
)

type declaration struct {
	Status   string `json:"status" jsonschema:"wait to go on later, blocked if only a person can help, or complete if the objective is met for good."`
	Summary  string `json:"summary" jsonschema:"Where the whole work stands and what comes next. It replaces the last summary, and is all that the next step is told."`
	Findings string `json:"findings,omitempty" jsonschema:"Details from this step that a later one may want to look up."`
	Until    string `json:"until,omitempty" jsonschema:"With wait: how long, such as 0s, 45m or 12h, or a time in RFC 3339."`
	Need     string `json:"need,omitempty" jsonschema:"With blocked: what you need, for a person who has not read this session."`
}

func (d declaration) Intent(context.Context) tool.Intent {
	return tool.Intent{Subject: strings.TrimSpace(d.Status + " " + d.Until)}
}

// report returns what is wrong in words that the model can act on.
func (d declaration) report(now time.Time) (r Report, err error) {
	r = Report{Outcome: Outcome(strings.ToLower(strings.TrimSpace(d.Status))), Summary: strings.TrimSpace(d.Summary), Findings: strings.TrimSpace(d.Findings)}
	switch {
	case r.Summary == "":
		err = errors.New("the summary is empty: the next step has nothing else to go by")
	case len(r.Summary) > maxSummary || len(r.Findings) > maxFindings || len(d.Need) > maxNeed:
		err = fmt.Errorf("shorten it: a summary has at most %d bytes, findings %d and a need %d", maxSummary, maxFindings, maxNeed)
	case r.Outcome == Wait:
		r.Until, err = parseUntil(d.Until, now)
	case r.Outcome == Blocked:
		if r.Problem = strings.TrimSpace(d.Need); r.Problem == "" {
			err = errors.New("with blocked, say in need what a person must do or tell you")
		}
	case r.Outcome != Complete:
		err = errors.New("the status is wait, blocked or complete")
	}
	return r, err
}

func parseUntil(text string, now time.Time) (time.Time, error) {
	text = strings.TrimSpace(text)
	until, err := time.Parse(time.RFC3339, strings.ToUpper(text))
	if wait, errWait := time.ParseDuration(strings.ToLower(text)); errWait == nil {
		until, err = now.Add(wait), nil
	}
	switch clock := now.UTC().Format(time.RFC3339); {
	case err != nil:
		return time.Time{}, fmt.Errorf("with wait, until is a length such as 45m or 48h, or a time such as %s", clock)
	case until.Before(now):
		return time.Time{}, fmt.Errorf("that time has passed: it is %s now; 0s goes on as soon as possible", clock)
	case until.Sub(now) > maxWait:
		return time.Time{}, fmt.Errorf("a wait is at most 31 days, and it is %s now", clock)
	}
	return until.UTC(), nil
}

// ReportTool returns the tool that ends a step. Being blocked is a question, so it reaches people wherever questions do.
func ReportTool() tool.Tool {
	return tool.New(ReportName, "End this step, and say how the objective stands.", func(ctx context.Context, d declaration) (string, error) {
		r, err := d.report(time.Now())
		if err != nil {
			return "", err
		}
		if r.Outcome == Blocked {
			// It is logged before the wait, which may end in a cancel.
			if _, err := tool.Once(ctx, noteKey, func() (Report, error) { return r, nil }); err != nil {
				return "", err
			}
			// A question that is declined has no answer, and the step ends all the same.
			if r.Answer, err = tool.Ask(ctx, r.Problem); errors.Is(err, tool.ErrWaiting) {
				return "", err
			}
		}
		note, err := json.Marshal(r)
		tool.SetNote(ctx, noteKey, string(note))
		if r.Outcome == Complete {
			return "Noted. Now give your answer, which will be checked.", err
		}
		return "Noted.", err
	}, tool.ReadOnly, tool.Escalates)
}

// ReportIn returns the report that an event holds, if any. A claim of [Complete] stands only if the turn then completes with an answer.
func ReportIn(data event.Data) (Report, bool) {
	switch d := data.(type) {
	case event.ToolFinished:
		return decode(d.Notes[noteKey])
	case event.ToolSaved:
		if d.Name == noteKey {
			return decode(string(d.Value))
		}
	}
	return Report{}, false
}

func decode(note string) (r Report, ok bool) {
	err := json.Unmarshal([]byte(note), &r)
	return r, err == nil
}

// Hook ends the turn at a report of [Wait] or [Blocked], and sends back an answer that follows none.
// So the hooks after it see only a claim of [Complete], and verify that.
func Hook() hook.Hook {
	return hook.Hook{
		Name: "resident",
		BeforeStep: func(ctx context.Context, s *hook.Step) error {
			// A claim is good for one answer: after a failed check, it must be made again. After a pause it need not.
			if tool.Note(ctx, answeredKey) != "" {
				tool.SetNote(ctx, answeredKey, "")
				tool.SetNote(ctx, noteKey, "")
			}
			if r, ok := decode(tool.Note(ctx, noteKey)); ok && r.Outcome != Complete {
				tool.SetNote(ctx, noteKey, "")
				s.Stop = "the resident reported " + string(r.Outcome)
			}
			return nil
		},
		BeforeFinish: func(ctx context.Context, a *hook.Answer) error {
			tool.SetNote(ctx, answeredKey, "true")
			switch _, claimed := decode(tool.Note(ctx, noteKey)); {
			case claimed:
			case a.SentBack < reminders:
				a.Feedback = sayReport
			default:
				a.Fail = fmt.Sprintf("the model answered %d times without a report", a.SentBack+1)
			}
			return nil
		},
	}
}
