package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/client"
	"github.com/pawl-runtime/pawl/internal/plain"
	"github.com/pawl-runtime/pawl/internal/progress"
	"github.com/pawl-runtime/pawl/internal/resource"
)

// reportFlags say how an evaluation is shown, and what makes it fail.
type reportFlags struct {
	json, noWorse bool
	minRate       float64 // in percent
}

func (f *reportFlags) register(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.json, "json", false, "print the results and all the runs as JSON")
}

func (f *reportFlags) registerGates(cmd *cobra.Command) {
	cmd.Flags().Func("min-rate", "exit 1 if a variant passes under this `percent`", func(text string) (err error) {
		// 0.9 is more likely meant as 90 than as under one in a hundred.
		if f.minRate, err = strconv.ParseFloat(strings.TrimSuffix(text, "%"), 64); err != nil || !(f.minRate > 1 && f.minRate <= 100) {
			return errors.New("give a percentage over 1 and up to 100, such as 90")
		}
		return nil
	})
	cmd.Flags().BoolVar(&f.noWorse, "no-worse", false, "exit 1 if a variant is worse than the first, by more than luck")
}

// report returns the exit code, as an error.
func (f *reportFlags) report(ctx context.Context, r routes, e resource.Eval) error {
	runs, err := client.List[resource.EvalRun](ctx, r.Client, evalPath(e.ID, "runs")+"?limit=500")
	if err != nil {
		return err
	}
	if f.json {
		err = printLine(struct {
			resource.Eval
			AllRuns []resource.EvalRun `json:"all_runs"`
		}{e, append([]resource.EvalRun{}, runs...)})
	} else {
		err = printEval(e, runs)
	}
	switch {
	case err != nil:
		return err
	case e.State != resource.EvalFinished:
		say("%s", strings.TrimSuffix(fmt.Sprintf("It is %s, with %d of %d runs scored: %s", e.State, e.Scored, e.Total, e.Problem), ": "))
		say("Go on with: %s eval resume %s", targetOf(ctx).program(), e.ID)
		return exitPaused
	case e.Improvement != nil && e.Improvement.Kept == 0:
		return exitFailed
	}
	for _, result := range e.Results {
		if 100*result.Rate < f.minRate-1e-9 {
			say("%s on %s passes %.1f%%, which is under %g%%.", result.Label(), result.Model, 100*result.Rate, f.minRate)
			err = exitFailed
		} else if f.noWorse && result.Versus != nil && result.Versus.Verdict == resource.Worse {
			say("%s on %s is worse than the first.", result.Label(), result.Model)
			err = exitFailed
		}
	}
	return err
}

func fraction(part, whole int) string { return fmt.Sprintf("%d/%d", part, whole) }

func judged(text string, is bool) string {
	if is {
		return text + " (model-judged)"
	}
	return text
}

func printEval(e resource.Eval, runs []resource.EvalRun) error {
	if err := printCases(e, runs); err != nil {
		return err
	}
	n := 0
	err := printRows("# AGENT MODEL PASSED RATE 95% COST/RUN TIME/RUN AGAINST-FIRST", e.Results, func(r resource.EvalResult) []string {
		n++
		row := []string{strconv.Itoa(n), r.Label(), r.Model, fraction(r.Passed, r.Scored), "", "", "", "", ""}
		if r.Set != "" {
			row[1] += ", " + string(r.Set)
		}
		if r.Scored > 0 {
			row[4], row[5] = judged(r.Percent(), r.ModelJudged), r.Interval()
			row[6], row[7] = progress.Cost(r.CostPerRun()), r.TimePerRun().Round(100*time.Millisecond).String()
		}
		if r.Versus != nil {
			row[8] = r.Versus.Verdict + ": " + r.Versus.Figures()
		}
		return row
	})
	var total event.Usage
	for _, r := range e.Results {
		total = total.Add(r.Usage)
	}
	fmt.Printf("\nThe intervals count cases, not runs. Scored runs: %s.\n", progress.Usage(total))
	if e.Overhead != (event.Usage{}) {
		fmt.Printf("Judging, improving and attempts without a score: %s.\n", progress.Usage(e.Overhead))
	}
	if e.Judge != "" {
		fmt.Printf("Model-judged scores are the opinion of %s.\n", plain.Line(e.Judge, 200))
	}
	if e.Exposed {
		fmt.Println("There was no sandbox, so an agent's commands could have read the checks.")
	}
	if e.Improvement != nil {
		fmt.Print("\n", plain.Visible(e.Improvement.Diff+e.Improvement.Verdict), "\n")
	}
	return err
}

// printCases shows those that did not always pass, each with a session in which it did not.
func printCases(e resource.Eval, runs []resource.EvalRun) error {
	runs = slices.DeleteFunc(runs, func(run resource.EvalRun) bool { return run.State == resource.RunPassed })
	columns := []string{"CASE"}
	for i := range e.Results {
		columns = append(columns, fmt.Sprint("#", i+1))
	}
	header := strings.Join(columns, " ")
	var rows [][]string
	for c, kase := range e.Cases {
		i := slices.IndexFunc(runs, func(run resource.EvalRun) bool { return run.Case == kase.Name })
		if i < 0 {
			continue
		}
		row := []string{judged(kase.Name, kase.ModelJudged)}
		for _, r := range e.Results {
			row = append(row, "")
			if r.ByCase[c].Scored > 0 {
				row[len(row)-1] = fraction(r.ByCase[c].Passed, r.ByCase[c].Scored)
			}
		}
		rows = append(rows, append(row, runs[i].Session, plain.Line(fmt.Sprintf("#%d %s: %s", runs[i].Variant+1, runs[i].State, runs[i].Reason), 70)))
	}
	if rows == nil {
		return nil
	}
	defer fmt.Println()
	return printRows(header+" SESSION EXAMPLE", rows, func(row []string) []string { return row })
}
