package shell

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/pawl-runtime/pawl/internal/keeper"
	"github.com/pawl-runtime/pawl/tool"
)

const (
	jobDescription = "Get the new output and the state of a background job. Can also send it input, or stop it."

	maxJobWait = 10 * time.Minute
	// Unless told how long to wait, a call waits this long for output, and then for it to pause.
	outputWait, outputPause = 5 * time.Second, 200 * time.Millisecond
)

type jobInput struct {
	ID    string  `json:"id"`
	Input string  `json:"input,omitempty" jsonschema:"Text for its standard input. End a line with a newline."`
	EOF   bool    `json:"eof,omitempty" jsonschema:"Close its standard input."`
	Stop  bool    `json:"stop,omitempty" jsonschema:"Kill it, with all its processes."`
	Wait  float64 `json:"wait,omitempty" jsonschema:"Seconds to wait for it to end, up to 600."`
}

// Intent asks for approval of input alone: to a shell or an interpreter, input is a command.
// It runs in the sandbox that the job began with, which may allow more than the call's does.
func (in jobInput) Intent(ctx context.Context) tool.Intent {
	if in.Input == "" {
		return tool.Intent{Subject: in.ID, Harmless: true}
	}
	call := tool.CallOf(ctx)
	// A job with no record counts as outside: a call of the same step may be about to start it.
	status, _ := in.record(call.OutputDir).Status()
	within := status.Sandbox.Within(call.Sandbox)
	return tool.Intent{
		Subject: in.ID + " < " + in.Input, Command: in.Input,
		Sandboxed: within && call.Sandbox.LimitsWrites(), Escapes: !within,
	}
}

func (in jobInput) record(dir string) keeper.Record {
	return keeper.Record(filepath.Join(dir, filepath.Base(in.ID)))
}

func job(ctx context.Context, in jobInput) (tool.Result, error) {
	dir := tool.CallOf(ctx).OutputDir
	record := in.record(dir)
	status, err := record.Status()
	if errors.Is(err, os.ErrNotExist) || record.Name() != in.ID {
		return tool.Result{}, fmt.Errorf("this session has no job %q. Its running jobs are: %s", in.ID, runningJobs(dir))
	}
	if err != nil {
		return tool.Result{}, err
	}

	if in.Input != "" || in.EOF {
		switch {
		case !status.Alive:
			result, err := report(ctx, record, status)
			result.Text = "[The input was not sent: the job has ended.]\n" + result.Text
			result.Failed = true
			return result, err
		case !status.Input:
			return tool.Result{}, errors.New("this job has no standard input; only one started with background set has")
		case len(in.Input) > keeper.MaxInput:
			return tool.Result{}, fmt.Errorf("send at most %d KiB of input at a time", keeper.MaxInput>>10)
		}
		// Sending is the one part of the call that must not be repeated.
		first := false
		if _, err := tool.Once(ctx, "sending", func() (bool, error) { first = true; return true, nil }); err != nil {
			return tool.Result{}, err
		}
		if !first {
			return tool.Result{Text: "The runtime was stopped, and the input may or may not have been sent. Read the job to see.", Lost: true}, nil
		}
		if err := record.Send(in.Input, in.EOF); err != nil {
			return tool.Result{}, fmt.Errorf("the input was not sent: %w", err)
		}
	}
	if in.Stop {
		status, err = record.Stop(ctx)
	} else {
		status, err = record.Wait(ctx, nil, enough(ctx, record, in.Wait))
	}
	if err != nil {
		return tool.Result{}, err
	}
	result, err := report(ctx, record, status)
	result.Failed = result.Failed && !in.Stop
	return result, err
}

// enough returns the test of whether a call has waited long enough for a job that is still running.
func enough(ctx context.Context, record keeper.Record, seconds float64) func(keeper.Status) bool {
	began := time.Now()
	if seconds > 0 {
		return func(keeper.Status) bool { return time.Since(began).Seconds() > min(seconds, maxJobWait.Seconds()) }
	}
	seen := offset(ctx, record)
	var first, latest time.Time // when output came
	return func(keeper.Status) bool {
		if _, end, _ := record.Output(seen, 0); end > seen {
			seen, latest = end, time.Now()
			if first.IsZero() {
				first = latest
			}
		}
		if first.IsZero() {
			return time.Since(began) > outputWait
		}
		return time.Since(latest) > outputPause || time.Since(first) > time.Second
	}
}

func runningJobs(dir string) string {
	var ids []string
	for _, record := range keeper.Running(dir) {
		if status, _ := record.Status(); status.Alive {
			ids = append(ids, record.Name())
		}
	}
	if len(ids) == 0 {
		return "none"
	}
	return strings.Join(ids, ", ")
}
