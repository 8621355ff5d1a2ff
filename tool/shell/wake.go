package shell

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/pawl-runtime/pawl/hook"
	"github.com/pawl-runtime/pawl/internal/keeper"
	"github.com/pawl-runtime/pawl/internal/sleep"
	"github.com/pawl-runtime/pawl/tool"
)

const (
	noteJobs = "jobs"     // the ids of those that were still running when last reported
	noteTold = "jobtold:" // and an id: the model knows that it has ended
	noteWake = "jobwake:" // and an id: the turn waits for it

	wakePoll = 100 * time.Millisecond
)

// Jobs returns the hook that tells the model of a background job's end: with its next
// result, or else by sending its answer back. It holds the answer for a job that was
// started with wake set. Others, such as servers, may outlive the turn.
func Jobs() hook.Hook { return hook.Hook{Name: "jobs", AfterTool: mentionEnded, BeforeFinish: wake} }

// track keeps the list of jobs up to date with what a report has said of one.
func track(ctx context.Context, id string, status keeper.Status) {
	switch listed := slices.Contains(strings.Fields(tool.Note(ctx, noteJobs)), id); {
	case hasEnded(status) && listed:
		tool.SetNote(ctx, noteTold+id, "1")
	case !hasEnded(status) && !listed:
		tool.SetNote(ctx, noteJobs, strings.Join(append(untold(ctx), id), " "))
	}
}

func hasEnded(status keeper.Status) bool { return status.Exit != nil || !status.Alive }

func untold(ctx context.Context) []string {
	return slices.DeleteFunc(strings.Fields(tool.Note(ctx, noteJobs)), func(id string) bool { return tool.Note(ctx, noteTold+id) != "" })
}

func recordOf(ctx context.Context, id string) keeper.Record {
	return keeper.Record(filepath.Join(tool.CallOf(ctx).OutputDir, id))
}

func mentionEnded(ctx context.Context, r *hook.Result) error {
	for _, id := range untold(ctx) {
		// Reads run side by side, and SetNote picks one of them.
		if status, _ := recordOf(ctx, id).Status(); hasEnded(status) && tool.SetNote(ctx, noteTold+id, "1") == "" {
			r.Text += "\n\n[Job " + id + " has ended: " + describe(id, status) + ". The job tool has its output.]"
		}
	}
	return nil
}

func wake(ctx context.Context, a *hook.Answer) error {
	for {
		var awaited string
		for _, id := range untold(ctx) {
			if !strings.HasPrefix(id, a.Turn.ID) {
				continue
			}
			record := recordOf(ctx, id)
			if status, _ := record.Status(); hasEnded(status) {
				result, err := report(ctx, record, status)
				if err != nil {
					return err
				}
				a.Feedback += "[Job " + id + " has ended. Take that into account, and answer again.]\n" + result.Text + "\n"
			} else if tool.Note(ctx, noteWake+id) != "" {
				awaited = id
			}
		}
		if a.Feedback != "" || awaited == "" {
			return nil
		}
		tool.Progress(ctx, "waiting for job "+awaited)
		if err := sleep.For(ctx, wakePoll); err != nil {
			return err
		}
	}
}
