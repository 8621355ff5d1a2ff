package pawl

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/state"
	"github.com/pawl-runtime/pawl/internal/textfile"
	"github.com/pawl-runtime/pawl/policy"
	"github.com/pawl-runtime/pawl/store"
)

// maxImport is in bytes. An import is one batch, so that it is all or nothing, and so must fit in memory.
const maxImport = 256 << 20

// Export writes the session's log as JSON lines, a fork's prefix included. Of a child
// that holds the task and the answer; the rest is in the child's own log.
func (s *Session) Export(ctx context.Context, w io.Writer) error {
	buffer := bufio.NewWriter(w)
	encoder := json.NewEncoder(buffer)
	encoder.SetEscapeHTML(false)
	for e, err := range s.Log(ctx, 0) {
		if err == nil {
			err = encoder.Encode(e)
		}
		if err != nil {
			return err
		}
	}
	return buffer.Flush()
}

// Import makes a new session of up to 256 MiB that [Session.Export] wrote, or returns an
// [ErrInvalid] that names the first wrong line. The name may be empty.
//
// The file is not trusted. It gives the session a conversation and nothing else: no turn
// under way, open request, child, allow rule or checkpoint. The settings stand in for
// those of its last turn, of which only the mode plan is kept.
func (rt *Runtime) Import(ctx context.Context, r io.Reader, name string, settings event.Settings) (*Session, error) {
	session := rt.NewSession()
	if name != "" {
		session = rt.Session(name)
	}
	info, err := session.identity()
	if err != nil {
		return nil, err
	}
	in := importer{session: info.ID, name: name, turns: map[string]string{}, requests: map[string]string{}}
	if err := in.read(ctx, r); err != nil {
		return nil, err
	}
	in.close(settings)
	err = rt.db.Append(ctx, store.Batch{Events: in.events, Sync: true})
	if errors.Is(err, store.ErrNameTaken) {
		return nil, invalid("session %q: %w", name, err)
	} else if err != nil {
		return nil, err
	}
	return rt.Session(info.ID), nil
}

// An importer gives a log ids of its own, so that it can lie beside its original.
type importer struct {
	session, name, from string
	turns, requests     map[string]string // new ids, by the old
	open                []string          // requests
	events              []event.Event
	state               state.State
}

func (in *importer) read(ctx context.Context, r io.Reader) error {
	limited := &io.LimitedReader{R: r, N: maxImport + 1}
	text, err := textfile.NewReader(bufio.NewReaderSize(limited, textfile.BufferSize))
	if err != nil {
		return invalid("the export cannot be read: %w", err)
	}
	for number := 1; err == nil; number++ {
		var line []byte
		switch line, err = text.ReadBytes('\n'); {
		case limited.N == 0:
			return invalid("the export is over the limit of %d MiB", maxImport>>20)
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case err != nil && !errors.Is(err, io.EOF):
			return err
		case len(bytes.TrimSpace(line)) > 0:
			if err := in.add(line); err != nil {
				return invalid("line %d: %w", number, err)
			}
		}
	}
	if len(in.events) == 0 {
		return invalid("the export holds no events")
	}
	return nil
}

func (in *importer) add(line []byte) error {
	var e event.Event
	if err := json.Unmarshal(bytes.ToValidUTF8(line, []byte("\uFFFD")), &e); err != nil {
		return fmt.Errorf("this is no event of an export, or it is cut short: %w", err)
	}
	switch e.Data.(type) {
	case event.TextDelta, event.ReasoningDelta, event.ToolProgress:
		return nil // as in a saved stream
	}
	e.Time = e.Time.UTC().Truncate(time.Microsecond)
	switch _, created := e.Data.(event.SessionCreated); {
	case e.Seq != in.state.Seq+1:
		return fmt.Errorf("its seq is %d, not %d: lines may be removed only from the end", e.Seq, in.state.Seq+1)
	case created != (e.Seq == 1):
		return errors.New("an export has one session.created, which is its first event")
	case e.Data.Type() == "" || e.Time.Year() < 1970 || e.Time.Year() > 9000:
		return errors.New("an event needs a type and a time")
	}
	if err := in.state.Admits(e.Data); err != nil {
		return err
	}
	if e.Turn != "" {
		if in.turns[e.Turn] == "" {
			in.turns[e.Turn] = newID("t")
		}
		e.Turn = in.turns[e.Turn]
	}
	in.from, e.Session, e.Data = e.Session, in.session, in.rename(e.Data)
	in.events = append(in.events, e)
	in.state.Fold(e)
	return nil
}

// rename replaces what is unique in a store.
func (in *importer) rename(data event.Data) event.Data {
	switch d := data.(type) {
	case event.SessionForked:
		d.Name = in.name
		return d
	case event.RequestOpened:
		in.requests[d.ID] = newID("r")
		d.ID = in.requests[d.ID]
		in.open = append(in.open, d.ID)
		return d
	case event.RequestResolved:
		d.ID = in.requests[d.ID]
		in.open = slices.DeleteFunc(in.open, func(id string) bool { return id == d.ID })
		return d
	}
	return data
}

func (in *importer) close(settings event.Settings) {
	add := func(d event.Data) {
		in.events = append(in.events, event.Event{Seq: int64(len(in.events)) + 1, Session: in.session, Time: now(), Data: d})
	}
	for _, id := range in.open {
		add(event.RequestResolved{ID: id, Decision: event.Withdraw})
	}
	in.events[0].Data = event.SessionCreated{Name: in.name, Imported: int64(len(in.events))}
	if settings.Parent = (event.Parent{}); in.state.Turn.Settings.Mode == string(policy.Plan) {
		settings.Mode = string(policy.Plan)
	}
	add(event.SessionImported{From: in.from, Settings: settings})
}
