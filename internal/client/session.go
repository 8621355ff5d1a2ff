package client

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"sync"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/front"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/policy"
	"github.com/pawl-runtime/pawl/store"
)

// A session is a [front.Session].
type session struct {
	c *Client

	mu      sync.Mutex
	ref     string
	unnamed bool // it has no id until its first prompt, and never a name
}

func (s *session) path(parts ...string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return Path(Path("/v1/sessions", s.ref), parts...)
}

func (s *session) post(ctx context.Context, action string, body any) error {
	return s.c.Do(ctx, http.MethodPost, s.path(action), body)
}

// ensure is post for what may be done twice.
func (s *session) ensure(ctx context.Context, parts ...string) error {
	_, err := call[json.RawMessage](ctx, s.c, request{method: http.MethodPost, path: s.path(parts...), harmless: true}, nil)
	return err
}

func (s *session) change(ctx context.Context, change resource.SessionChange) error {
	return s.c.Do(ctx, http.MethodPatch, s.path(), change)
}

func (s *session) view(ctx context.Context) (resource.Session, error) {
	s.mu.Lock()
	unborn := s.unnamed && s.ref == ""
	s.mu.Unlock()
	if unborn {
		return resource.Session{}, fmt.Errorf("a new session: %w", store.ErrNotFound)
	}
	return Call[resource.Session](ctx, s.c, http.MethodGet, s.path(), nil)
}

func (s *session) Info(ctx context.Context) (store.Session, error) {
	v, err := s.view(ctx)
	return v.Session, err
}

func (s *session) Pending(ctx context.Context) (pending []pawl.Pending, _ error) {
	items, err := List[resource.Pending](ctx, s.c, s.path("pending"))
	for _, item := range items {
		pending = append(pending, pawl.Pending(item))
	}
	return pending, err
}

func (s *session) Export(ctx context.Context, w io.Writer) error {
	return s.c.send(ctx, request{method: http.MethodGet, path: s.path("export"), accepts: jsonLines}, func(response *http.Response) error {
		if _, err := io.Copy(w, response.Body); err != nil {
			return fmt.Errorf("the export is not whole: %w", err)
		}
		return nil
	})
}

func (s *session) Diff(ctx context.Context, w io.Writer, turn string) (int, error) {
	d, err := Call[resource.Diff](ctx, s.c, http.MethodGet, Query(s.path("diff"), "turn", turn), nil)
	if err == nil {
		_, err = io.WriteString(w, d.Diff)
	}
	return d.Gaps, err
}

func (s *session) Jobs(ctx context.Context) (ids []string, _ error) {
	jobs, err := List[resource.Job](ctx, s.c, s.path("jobs"))
	for _, job := range jobs {
		ids = append(ids, job.ID)
	}
	return ids, err
}

func (s *session) JobOutput(ctx context.Context, id string) (string, error) {
	job, err := Call[resource.Job](ctx, s.c, http.MethodGet, s.path("jobs", id), nil)
	return job.Output, err
}

func (s *session) StopJob(ctx context.Context, id string) error {
	return s.ensure(ctx, "jobs", id, "stop")
}
func (s *session) Hurry(ctx context.Context) error { return s.ensure(ctx, "resume") }
func (s *session) Pause(ctx context.Context) error { return s.ensure(ctx, "pause") }

// Cancel is not repeated, since by then the turn under way may be the next.
func (s *session) Cancel(ctx context.Context) error { return s.post(ctx, "cancel", nil) }

func (s *session) Steer(ctx context.Context, text string) error {
	return s.post(ctx, "steer", resource.Text{Text: text})
}

func (s *session) Tell(ctx context.Context, text string) error {
	return s.post(ctx, "tell", resource.Text{Text: text})
}

func (s *session) Recall(ctx context.Context, seq int64) error {
	return s.c.Do(ctx, http.MethodDelete, s.path("pending", strconv.FormatInt(seq, 10)), nil)
}

// SetModel leaves the model's address to the server.
func (s *session) SetModel(ctx context.Context, change event.ModelChanged) error {
	return s.change(ctx, resource.SessionChange{Choices: resource.Choices{Model: change.Model, Effort: change.Effort}})
}

func (s *session) SetMode(ctx context.Context, mode policy.Mode) error {
	if _, err := policy.ParseMode(string(mode)); err != nil {
		return resource.Invalidf("%v", err)
	}
	return s.change(ctx, resource.SessionChange{Choices: resource.Choices{Permissions: string(mode)}})
}

func (s *session) SetLimits(ctx context.Context, limits event.Limits) error {
	info, err := s.Info(ctx)
	if err != nil {
		return err
	}
	return s.c.Do(ctx, http.MethodPatch, s.path("limits"), limitsChange(info.Settings.Limits, limits))
}

func (s *session) SetTitle(ctx context.Context, title string) error {
	if title == "" {
		return resource.Invalidf("the title is empty")
	}
	return s.change(ctx, resource.SessionChange{Title: title})
}

func (s *session) GenerateTitle(ctx context.Context) (string, error) {
	info, err := Call[store.Session](ctx, s.c, http.MethodPost, s.path("title"), nil)
	return info.Title, err
}

func (s *session) Fork(ctx context.Context, name string, at int64) (front.Session, error) {
	info, err := Call[store.Session](ctx, s.c, http.MethodPost, s.path("fork"), resource.Fork{Name: name, At: at})
	return s.c.Session(info.ID), err
}

func (s *session) Rewind(ctx context.Context, r pawl.Rewind) (pawl.Rewound, error) {
	done, err := Call[resource.Rewound](ctx, s.c, http.MethodPost, s.path("rewind"),
		resource.Rewind{Turn: r.Turn, Undo: r.Undo, KeepFiles: r.KeepFiles, KeepConversation: r.KeepConversation, Force: r.Force})
	return pawl.Rewound(done), err
}

func (s *session) Compact(ctx context.Context, focus string) (event.ContextCompacted, error) {
	answer, err := Call[resource.Compacted](ctx, s.c, http.MethodPost, s.path("compact"), resource.Compact{Focus: focus})
	if answer.Done == nil {
		return event.ContextCompacted{}, err
	}
	return *answer.Done, err
}

func (s *session) Delete(ctx context.Context) error {
	return s.c.Do(ctx, http.MethodDelete, s.path(), nil)
}
