package cli

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/worktree"
)

const (
	findingsSchema = `{"type":"object","required":["summary","findings"],"properties":{"summary":{"type":"string"},` +
		`"findings":{"type":"array","items":{"type":"object","required":["file","line","severity","problem"],"properties":{` +
		`"file":{"type":"string"},"line":{"type":"integer"},"severity":{"enum":["low","medium","high"]},"problem":{"type":"string"}}}}}}`
)

type reviewFlags struct {
	execFlags
	change       worktree.Change
	diff, failOn string
	findings     bool
}

func reviewCommand() *cobra.Command {
	f := &reviewFlags{}
	cmd := f.command("review [INSTRUCTIONS]", "Review a change, without changing anything",
		`Review what is not yet committed, new files included, or the change that a flag names.
The reviewer reads the project and runs commands in a read-only sandbox, and asks nobody.

Output and exit codes are those of exec. With --fail-on, a finding of that severity
or worse makes the exit code 1.`, f.run)
	flags := cmd.Flags()
	flags.StringVar(&f.change.Base, "base", "", "review all since the work left this `branch`")
	flags.StringVar(&f.change.Commit, "commit", "", "review this one `commit`")
	flags.StringVar(&f.diff, "diff", "", "review the diff in this `file`, or with - that on standard input")
	flags.BoolVar(&f.findings, "findings", false, "print the findings as JSON")
	flags.StringVar(&f.failOn, "fail-on", "", "the `severity` that fails: low, medium or high; implies --findings")
	cmd.MarkFlagsMutuallyExclusive("base", "commit", "diff")
	f.refuse(cmd, "agent", "permissions", "worktree", "unattended", "session", "continue")
	return cmd
}

func (f *reviewFlags) run(ctx context.Context, args []string) error {
	severities := []string{"low", "medium", "high"}
	failsFrom := slices.Index(severities, strings.ToLower(f.failOn))
	if f.failOn != "" && failsFrom < 0 {
		return usagef("--fail-on is low, medium or high")
	}
	diff, err := f.readDiff(ctx)
	if err != nil {
		return usageError{err}
	}
	structured := f.findings || f.failOn != ""
	prompt, err := app.Review(&f.settings, strings.Join(args, " "), diff)
	switch {
	case errors.Is(err, app.ErrNoChange):
		say("There is no change to review.")
		if structured {
			return printLine(json.RawMessage(`{"summary":"There is no change to review.","findings":[]}`))
		}
		return nil
	case err != nil:
		return usageError{err}
	case structured:
		f.settings.Schema = json.RawMessage(findingsSchema)
	}
	outcome, err := f.runTurn(ctx, prompt, f.diff == "-")
	if err != nil || f.failOn == "" {
		return err
	}
	var review struct{ Findings []struct{ Severity string } }
	if err := outcome.Decode(&review); err != nil {
		return err
	}
	for _, finding := range review.Findings {
		if slices.Index(severities, finding.Severity) >= failsFrom {
			say("pawl: the review has a finding of %s severity", finding.Severity)
			return exitFailed
		}
	}
	return nil
}

func (f *reviewFlags) readDiff(ctx context.Context) (string, error) {
	if f.diff != "" {
		return readNamed("--diff", f.diff)
	}
	dir, err := f.dir()
	if err != nil {
		return "", err
	}
	return worktree.Diff(ctx, dir, f.change, app.MaxReviewed+1)
}

// readNamed reads the text file that a flag names, or with - standard input.
func readNamed(flag, path string) (text string, err error) {
	file := os.Stdin
	if path != "-" {
		if file, err = os.Open(path); err != nil {
			return "", usagef("%s: %w", flag, err)
		}
		defer file.Close()
	}
	if text, err = readText(file); err != nil {
		return "", usagef("%s: %s %w", flag, path, err)
	}
	return text, nil
}
