package pawl

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/checkpoint"
	"github.com/pawl-runtime/pawl/sandbox"
	"github.com/pawl-runtime/pawl/tool"
)

// presumedWork is how long a call that was cut off is taken to have worked, if nothing says.
const presumedWork = time.Minute

func (c *call) canChangeFiles() bool {
	return !c.tool.spec.Traits.HasAny(tool.ReadOnly) && (!c.intent.Sandboxed || c.sandbox.Writes != sandbox.ReadOnly)
}

// checkpoint records the workspace, or says why it could not. A call goes ahead
// either way: the log shows the gap, and a rewind reports it.
func (d *driver) checkpoint(dirs []string) (id, problem string) {
	if d.rt.checkpoints == nil {
		return "", event.CheckpointsOff
	}
	id, err := d.rt.checkpoints.Take(context.WithoutCancel(d.rt.ctx), dirs)
	if err != nil {
		return "", d.clean(err.Error())
	}
	return id, ""
}

// closeSpan takes the checkpoint after a call that has returned.
func (d *driver) closeSpan(c *call, finished *event.ToolFinished) {
	finished.Checkpoint, _ = d.checkpoint(c.policy.Sandbox.Dirs)
	if c.rerun.IsZero() {
		return
	}
	ended := c.result.Ended
	switch {
	case len(c.intent.Writes) > 0:
		ended = c.Started // it says what it changes, so nothing else is its doing
	case c.result.Lingers:
		return // it has been at work all along
	case ended.IsZero():
		ended = c.Started.Add(presumedWork)
	}
	finished.Foreign = slices.DeleteFunc(d.changedBetween(c.Checkpoint, finished.Checkpoint, ended, c.rerun),
		func(path string) bool { return slices.Contains(c.intent.Writes, path) })
}

// decide stages events. A call that began, and ends here without having returned,
// gets its closing checkpoint all the same, so that what it did can be undone.
func (d *driver) decide(events ...event.Data) {
	turn := &d.log.state.Turn
	for _, e := range events {
		if finished, ok := e.(event.ToolFinished); ok && turn.Call(finished.Call).Checkpoint != "" {
			c := turn.Call(finished.Call)
			finished.Checkpoint, _ = d.checkpoint(workspace(turn.Settings))
			finished.Foreign = d.changedBetween(c.Checkpoint, finished.Checkpoint, c.Started.Add(presumedWork), now())
			e = finished
		}
		d.log.decide(e)
	}
}

// changedBetween returns the paths that differ between two checkpoints and last changed
// between two times. A call may be recovered after days, and a rewind must not
// take what the user did in those for the call's. To bring a deleted file back loses nothing.
func (d *driver) changedBetween(before, after string, from, to time.Time) (paths []string) {
	if after == "" || !from.Before(to) {
		return nil
	}
	changes, _ := d.rt.checkpoints.Changes(context.WithoutCancel(d.rt.ctx), []checkpoint.Span{{Before: before, After: after}})
	for _, change := range changes {
		var stat unix.Stat_t
		if unix.Lstat(change.Path, &stat) != nil {
			continue
		}
		if changed := time.Unix(stat.Ctim.Unix()); changed.After(from) && changed.Before(to) {
			paths = append(paths, change.Path)
		}
	}
	return paths
}
