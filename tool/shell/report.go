package shell

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/pawl-runtime/pawl/internal/keeper"
	"github.com/pawl-runtime/pawl/internal/plain"
	"github.com/pawl-runtime/pawl/tool"
)

// maxOutput is the most bytes of a command's output that one result holds.
const maxOutput = 30_000

// How far the model has read a job is a note, so it is in the log with the result that read it.
func offsetKey(record keeper.Record) string { return "job:" + record.Name() }

func offset(ctx context.Context, record keeper.Record) int64 {
	n, _ := strconv.ParseInt(tool.Note(ctx, offsetKey(record)), 10, 64)
	return n
}

// report returns the output that the model has not seen, and the command's state.
func report(ctx context.Context, record keeper.Record, status keeper.Status) (tool.Result, error) {
	from := offset(ctx, record)
	raw, end, err := record.Output(from, maxOutput)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return tool.Result{}, err
	}
	if status.Alive || tool.Note(ctx, offsetKey(record)) != "" {
		tool.SetNote(ctx, offsetKey(record), strconv.FormatInt(end, 10))
	}
	track(ctx, record.Name(), status)
	text := plain.Output(raw)
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	exit := status.Exit
	return tool.Result{
		Text:    text + explain(status, text) + "[" + describe(record.Name(), status) + "]",
		Failed:  exit != nil && (exit.Code != 0 || exit.TimedOut || exit.Stopped),
		Lost:    exit == nil && !status.Alive,
		Lingers: status.Alive, Ended: status.Ended,
	}, nil
}

func describe(id string, status keeper.Status) (state string) {
	switch exit := status.Exit; {
	case exit == nil && status.Alive:
		return "still running as job " + id + "; use the job tool to read more, wait for it or stop it"
	case exit == nil:
		return "the outcome is unknown: the command may have done all, some or none of its work, " +
			"and was not run again. Check before you repeat it"
	case exit.Error != "":
		return "the command could not be started: " + exit.Error
	case exit.TimedOut:
		state = "timed out, and was killed with all its processes"
	case exit.Stopped:
		state = "stopped before it ended, with all its processes"
	case exit.Signal != "":
		state = fmt.Sprintf("killed by %s, exit code %d", exit.Signal, exit.Code)
	default:
		state = fmt.Sprintf("exit code %d", exit.Code)
	}
	if status.Alive {
		state += "; processes that it started are still running as job " + id
	}
	if status.Exit.OutputError != "" {
		state += "; some output was lost: " + status.Exit.OutputError
	}
	return state
}
