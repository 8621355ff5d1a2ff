package shell

import (
	"context"
	"fmt"
	"hash/fnv"
	"time"

	"github.com/pawl-runtime/pawl/hook"
	"github.com/pawl-runtime/pawl/internal/digest"
	"github.com/pawl-runtime/pawl/tool"
)

const (
	checkTimeout   = time.Hour
	maxCheckOutput = 8000
)

// Check returns a hook that lets a turn complete only if a command succeeds. If it
// does not, its output goes back to the model, up to retries times, or without end if
// that is negative; then the turn fails.
//
// The command runs what the model wrote, and so runs in the turn's sandbox. It has an
// hour, and outlives a crash as any command does.
func (s *Shell) Check(command string, retries int) hook.Hook {
	sum := fnv.New32a()
	_, _ = sum.Write([]byte(command))
	return hook.Hook{Name: "check", BeforeFinish: func(ctx context.Context, a *hook.Answer) (err error) {
		call := tool.CallOf(ctx)
		call.Key += fmt.Sprintf("-%x", sum.Sum32())
		tool.Progress(ctx, "checking: "+command)
		result := tool.Result{Lost: true}
		// One that went down with the machine says nothing, and a check can bear to run again.
		for attempt := 0; err == nil && result.Lost && attempt < 3; attempt++ {
			result, err = s.run(ctx, call, bashInput{Command: command, Timeout: checkTimeout.Seconds()})
			call.Key += "r"
		}
		output := digest.Clip(result.Text, maxCheckOutput, "\n[…]\n")
		switch {
		case err != nil || !result.Failed && !result.Lost:
		case retries < 0 || a.SentBack < retries:
			a.Feedback = fmt.Sprintf("[The check failed, so the task is not done. Mend the cause, not the check, and answer again.]\n$ %s\n%s", command, output)
		default:
			a.Fail = fmt.Sprintf("the check still fails after %d answers:\n$ %s\n%s", a.SentBack+1, command, output)
		}
		return err
	}}
}
