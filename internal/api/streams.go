package api

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"strconv"
	"time"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/stream"
	"github.com/pawl-runtime/pawl/store"
)

// logEvent describes the JSON of an [event.Event].
type logEvent struct {
	Seq     int64           `json:"seq,omitempty" doc:"Counts from 1 without gaps. A live fragment has none."`
	Type    string          `json:"type"`
	Session string          `json:"session"`
	Turn    string          `json:"turn"`
	Time    time.Time       `json:"time"`
	Data    json.RawMessage `json:"data"`
}

// Position is where a stream starts. The header wins, since a browser adds it to the address that it began with.
type Position struct {
	LastEventID string `header:"Last-Event-ID"`
	After       string `query:"after" doc:"Start after the frame with this id."`
}

func (p Position) or(start int64) (int64, error) {
	text := cmp.Or(p.LastEventID, p.After)
	if text == "" {
		return start, nil
	}
	id, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%w: it is %q, and not the id of a frame", pawl.ErrCursor, text)
	}
	return id, nil
}

type eventsInput struct {
	Position
	Skip int `query:"skip" minimum:"0" doc:"How many fragments of the reply under way the caller has had. Otherwise they are all sent again."`
}

type logInput struct {
	After int64 `query:"after" minimum:"0"`
	Limit int   `query:"limit" minimum:"1" maximum:"1000" default:"200"`
}

func (a *API) streamRoutes() {
	const sse = "text/event-stream"
	download(a, op{inSession(), "GET /v1/sessions/{id}/events", "streamEvents", "Follow a session's log, with live fragments between its events"},
		sse, reflect.TypeFor[logEvent](), a.streamEvents)

	download(a, op{callers(), "GET /v1/events", "streamChanges", "Follow what lists show of all the sessions that the caller can see, from now on"},
		sse, reflect.TypeFor[resource.Change](), a.streamChanges)

	download(a, op{inSession(), "GET /v1/sessions/{id}/log", "readLog", "Get a page of stored events; its next is the after of the page that follows"},
		"application/json", reflect.TypeFor[resource.Page[logEvent]](), func(ctx context.Context, in *logInput) (http.HandlerFunc, error) {
			page := resource.PageOf[event.Event](nil, "")
			for e, err := range a.session(ctx).Log(ctx, in.After) {
				if err != nil {
					return nil, err
				}
				if len(page.Items) == in.Limit {
					page.Next = strconv.FormatInt(e.Seq-1, 10)
					break
				}
				page.Items = append(page.Items, e)
			}
			return func(w http.ResponseWriter, _ *http.Request) { writeJSON(w, http.StatusOK, "application/json", page) }, nil
		})
}

func (a *API) streamEvents(ctx context.Context, in *eventsInput) (http.HandlerFunc, error) {
	after, err := in.or(0)
	if head := sessionOf(ctx).Seq; err == nil && (after < 0 || after > head) {
		err = fmt.Errorf("%w: it is %d, and the session ends at %d", pawl.ErrCursor, after, head)
	}
	return func(w http.ResponseWriter, _ *http.Request) {
		ctx, stop := a.hub.While(ctx, access.From(ctx))
		defer stop()
		out := stream.Open(w)
		defer out.Close()
		skip := in.Skip
		for e, err := range a.session(ctx).Events(ctx, after) {
			if err != nil {
				return
			}
			switch e.Data.(type) {
			case event.TextDelta, event.ReasoningDelta:
				skip--
				if skip >= 0 {
					continue
				}
			case event.StepStarted, event.StepFinished, event.StepFailed:
				skip = 0
			}
			if out.Send(e.Seq, e) != nil {
				return
			}
		}
	}, err
}

func (a *API) streamChanges(ctx context.Context, in *Position) (http.HandlerFunc, error) {
	head, err := a.hub.DB.LastChange(ctx)
	if err != nil {
		return nil, err
	}
	after, err := in.or(head)
	if err == nil && (after < 0 || after > head) {
		err = fmt.Errorf("%w: it is %d, and the changes end at %d", pawl.ErrCursor, after, head)
	}
	return func(w http.ResponseWriter, _ *http.Request) {
		c := access.From(ctx)
		ctx, stop := a.hub.While(ctx, c)
		defer stop()
		out := stream.Open(w)
		defer out.Close()
		// A reader that is cut off before its first change must not start from a later now.
		if out.SetID(after) != nil {
			return
		}
		for changes, err := range backend.Follow(ctx, a.hub.DB, after) {
			if err != nil || a.sendChanges(ctx, out, c, changes) != nil {
				return
			}
		}
	}, err
}

func (a *API) sendChanges(ctx context.Context, out *stream.Stream, c access.Caller, changes []backend.Change) error {
	views := map[string]*resource.Session{}
	for _, change := range changes {
		if !c.Scope().Holds(change.Owner) {
			continue
		}
		if _, read := views[change.Session]; !read {
			s, err := a.hub.Find(ctx, c, change.Session)
			views[change.Session] = nil
			if err == nil {
				views[change.Session] = new(a.hub.View(s))
			} else if !errors.Is(err, store.ErrNotFound) {
				return err
			}
		}
		frame := resource.Change{ID: change.ID, Type: change.Type, SessionID: change.Session, Seq: change.Seq, Session: views[change.Session]}
		if err := out.Send(change.ID, frame); err != nil {
			return err
		}
	}
	return nil
}
