package files

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"github.com/pawl-runtime/pawl/internal/disk"
	"github.com/pawl-runtime/pawl/tool"
)

// run is the function of each tool that changes files.
func run[In changer](ctx context.Context, in In) (tool.Result, error) {
	w, done := workspaceOf(ctx).confine()
	defer done()
	return w.apply(ctx, in)
}

// apply makes a call's changes, or finishes them: after the plan is recorded, a
// first run and a run after a crash are the same. From there on it does not heed
// ctx, since stopping between two files is worse than finishing.
func (w workspace) apply(ctx context.Context, in changer) (tool.Result, error) {
	changes, err := in.changes(w)
	if err != nil {
		return tool.Result{}, err
	}
	for _, c := range changes {
		if err := cmp.Or(w.reach(c.file), w.reach(c.source)); err != nil {
			return tool.Result{}, err
		}
	}
	steps, err := tool.Once(ctx, "plan", func() (map[string]step, error) {
		return w.plan(ctx, changes, func(outcome) {})
	})
	if err != nil {
		return tool.Result{}, err
	}

	key := cmp.Or(tool.IdempotencyKey(ctx), rand.Text())
	jobs := make([]job, len(changes))
	for i, c := range changes {
		jobs[i] = job{outcome: outcome{change: c}, draft: disk.NewDraft(w.fs, c.path, key)}
		w.assess(&jobs[i], steps)
	}
	err = stage(jobs)
	if err == nil {
		w.commit(jobs)
	}
	for _, j := range jobs {
		if !j.landed {
			j.draft.Discard()
		}
	}
	if err != nil {
		return tool.Result{}, err
	}
	return w.report(ctx, jobs), nil
}

// A job is a change on its way to the disk.
type job struct {
	outcome
	step    step
	draft   disk.Draft
	pending bool // the file is as the plan found it, and outcome is filled in
	landed  bool // the file is as the plan wants it
	err     error
}

// assess tells from its file's hash how far a job has come.
func (w workspace) assess(j *job, steps map[string]step) {
	present, err := w.snapshot(j.file)
	step, planned := steps[j.id]
	j.step = step
	switch {
	case err != nil:
		j.err = err
	case planned && present.hash == step.After:
		j.landed = true
	case planned && present.hash == step.Before:
		j.outcome, err = w.work(j.change, present)
		if j.pending = err == nil && j.after == step.After; !j.pending {
			j.err = overtaken(j.source)
		}
	default:
		j.err = overtaken(j.file)
	}
}

func overtaken(f file) error {
	return fmt.Errorf("%s was changed by something else meanwhile, and is left alone; read it to see what it still needs", f.name)
}

// stage writes every draft before any file is touched, so a full disk changes none.
func stage(jobs []job) error {
	for _, j := range jobs {
		if j.pending && j.derive != nil {
			if err := j.draft.Write(j.data, j.old.info); err != nil {
				return fmt.Errorf("%w; it is left as it was", j.fault(err))
			}
		}
	}
	return nil
}

func (w workspace) commit(jobs []job) {
	// Until a moved file has arrived, its old place holds the only copy.
	needed := make(map[string]bool)
	for i := range jobs {
		j := &jobs[i]
		if j.pending {
			var err error
			switch {
			case needed[j.path]:
				err = errors.New("kept, as it could not be moved")
			case j.derive == nil:
				err = disk.Remove(w.fs, j.path)
			default:
				err = j.draft.Commit()
			}
			j.landed = err == nil
			if err != nil {
				j.err = j.fault(err)
			}
		}
		if !j.landed {
			needed[j.source.path] = true
		}
	}
}

// report tells the model what became of each file, and notes that it knows.
func (w workspace) report(ctx context.Context, jobs []job) tool.Result {
	var (
		result  tool.Result
		d       diff
		lines   []string
		touched []file
		moved   = make(map[string]bool)
	)
	for _, j := range jobs {
		if !j.landed {
			result.Failed, lines = true, append(lines, j.err.Error())
			continue
		}
		markSeen(ctx, j.file, j.step.After)
		touched = append(touched, j.file)
		if j.derive == nil && moved[j.path] {
			continue
		}
		moved[j.source.path] = true
		lines = append(lines, strings.TrimSpace(j.summary()+" "+j.remark))
		if j.pending { // the old content of a file that landed before a crash is gone
			d.add(j.outcome)
		}
	}
	result.Text, result.Diff = strings.Join(lines, "\n")+w.nested(ctx, touched...), d.String()
	return result
}

func (j job) summary() string {
	switch {
	case j.source.path != j.path:
		return fmt.Sprintf("Moved %s to %s.", j.source.name, j.name)
	case j.step.Before == j.step.After:
		return j.name + " is unchanged: it was like that already."
	case j.step.After == "":
		return "Deleted " + j.name + "."
	case j.step.Before == "":
		return "Created " + j.name + "."
	}
	return "Updated " + j.name + "."
}
