package hub

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/keeper"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/state"
	"github.com/pawl-runtime/pawl/internal/toolcall"
	"github.com/pawl-runtime/pawl/store"
)

// This file is readings of a log that front ends show beside the conversation.

func (h *Hub) read(ctx context.Context, s store.Session, each func(event.Event)) error {
	for e, err := range h.App.Session(s.ID).Log(ctx, 0) {
		if err != nil {
			return err
		}
		each(e)
	}
	return nil
}

func filesOf(e event.Event) (files []event.File, turn, call string) {
	switch d := e.Data.(type) {
	case event.PromptQueued:
		return d.Files, d.Turn, ""
	case event.TurnQueued:
		return d.Files, e.Turn, ""
	case event.ToolFinished:
		return d.Files, e.Turn, d.Call
	}
	return nil, "", ""
}

// Attachments lists the images and PDFs that came with prompts or from tools.
func (h *Hub) Attachments(ctx context.Context, s store.Session) (list []resource.StoredFile, err error) {
	prompts := map[string]bool{}
	err = h.read(ctx, s, func(e event.Event) {
		files, turn, call := filesOf(e)
		if call == "" && prompts[turn] {
			return // a prompt that was queued is in the log twice
		}
		prompts[turn] = true
		for i, f := range files {
			list = append(list, resource.StoredFile{ID: fmt.Sprintf("%d-%d", e.Seq, i), Name: f.Name, Type: f.Type, Size: len(f.Data), Turn: turn, Call: call})
		}
	})
	return list, err
}

// Attachment returns one by its id.
func (h *Hub) Attachment(ctx context.Context, s store.Session, id string) (event.File, error) {
	var seq int64
	var i int
	if _, err := fmt.Sscanf(id, "%d-%d", &seq, &i); err == nil && seq > 0 && seq <= s.Seq {
		events, err := h.App.Store.Read(ctx, s.ID, seq-1, 1)
		if err != nil {
			return event.File{}, err
		}
		if files, _, _ := filesOf(events[0]); i >= 0 && i < len(files) {
			return files[i], nil
		}
	}
	return event.File{}, resource.NotFound("attachment", id)
}

// Goal returns the latest turn that had one.
func (h *Hub) Goal(ctx context.Context, s store.Session) (g resource.Goal, err error) {
	err = h.read(ctx, s, func(e event.Event) {
		switch d := e.Data.(type) {
		case event.TurnQueued:
			if f := d.Settings.Finish; f.Goal {
				g = resource.Goal{Turn: resource.Turn{ID: e.Turn}, Round: 1, MaxRounds: d.Settings.Limits.Rounds, Check: f.Check, Judge: f.Judge}
			}
		case event.TurnChecked:
			if e.Turn == g.ID && d.Feedback != "" {
				g.Round++
			}
		case event.LimitsChanged:
			if e.Turn == g.ID {
				g.MaxRounds = d.Limits.Rounds
			}
		}
	})
	if err != nil {
		return g, err
	}
	if g.ID == "" {
		return g, resource.NotFound("the goal of session", s.ID)
	}
	g.Turn, err = h.Turn(ctx, s, g.ID)
	return g, err
}

// Tasks returns the task list as the model last left it.
func (h *Hub) Tasks(ctx context.Context, s store.Session) (tasks []resource.Task, _ error) {
	var folded state.State
	err := h.read(ctx, s, folded.Fold)
	statuses := map[string]string{"[ ]": "pending", "[>]": "in_progress", "[x]": "done"}
	for line := range strings.Lines(folded.Notes[toolcall.Pinned+"task list"]) {
		if len(line) > 3 && statuses[line[:3]] != "" {
			tasks = append(tasks, resource.Task{Text: strings.TrimSpace(line[3:]), Status: statuses[line[:3]]})
		}
	}
	return tasks, err
}

// Jobs lists the session's commands that are running.
func (h *Hub) Jobs(ctx context.Context, s store.Session) (jobs []resource.Job, _ error) {
	for _, record := range h.App.Jobs(s.ID) {
		jobs = append(jobs, resource.Job{ID: record.Name(), Running: true})
	}
	if jobs == nil {
		return nil, nil
	}
	return jobs, h.nameJobs(ctx, s, jobs)
}

// nameJobs finds their commands. A job is known by the key of its call.
func (h *Hub) nameJobs(ctx context.Context, s store.Session, jobs []resource.Job) error {
	var folded state.State
	return h.read(ctx, s, func(e event.Event) {
		folded.Fold(e)
		started, _ := e.Data.(event.ToolStarted)
		if c := folded.Turn.Call(started.Call); c != nil {
			if i := slices.IndexFunc(jobs, func(j resource.Job) bool { return j.ID == c.Key }); i >= 0 {
				jobs[i].Command = started.Subject
			}
		}
	})
}

// Job returns a command, running or not, with its output from an offset on. With stop it ends the command first.
func (h *Hub) Job(ctx context.Context, s store.Session, id string, from int64, stop bool) (resource.Job, error) {
	record := keeper.Record(filepath.Join(h.App.Paths.Output(), s.ID, id))
	if id == "" || len(id) > 100 || strings.Trim(id, "abcdefghijklmnopqrstuvwxyz0123456789_-") != "" {
		return resource.Job{}, resource.NotFound("job", id)
	}
	status, err := record.Status()
	if err == nil && stop {
		status, err = record.Stop(ctx)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return resource.Job{}, resource.NotFound("job", id)
	}
	if err != nil {
		return resource.Job{}, err
	}
	job := resource.Job{ID: id, Running: status.Alive}
	if status.Exit != nil {
		job.Code = &status.Exit.Code
	}
	job.Output, job.Next, err = record.Output(from, 64<<10)
	return job, err
}
