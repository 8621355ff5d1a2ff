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
	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/internal/state"
	"github.com/pawl-runtime/pawl/internal/textfile"
	"github.com/pawl-runtime/pawl/policy"
	"github.com/pawl-runtime/pawl/store"
)

// maxImport is in bytes. An import is checked whole before any of it is stored, and so must fit in memory.
const maxImport = 256 << 20

// Import makes a new session of up to 256 MiB that [Session.Export] wrote, or returns an
// [ErrInvalid] that names the first wrong line. The name may be empty.
//
// The file is not trusted. It gives the session a conversation and nothing else: no turn
// under way, open request, allow rule or checkpoint, and children only to be read. The
// settings stand in for those of each last turn, of which only the mode plan is kept.
func (rt *Runtime) Import(ctx context.Context, r io.Reader, name string, settings event.Settings) (*Session, error) {
	info, err := rt.newIdentity(name)
	if err != nil {
		return nil, err
	}
	root := &importedLog{session: info.ID, name: name, requests: map[string]string{}}
	in := importer{logs: []*importedLog{root}, ids: map[string]string{}, children: map[string]*importedLog{}, opened: map[string]bool{}}
	if err := in.read(ctx, r); err != nil {
		return nil, err
	}
	for _, l := range slices.Backward(in.logs) { // so that the root is the most recently active
		l.close(settings)
	}
	// Parents go first, so that whatever a crash leaves is deleted with the root.
	for i, l := range in.logs {
		err = rt.db.Append(ctx, store.Batch{Events: l.events, Sync: i == len(in.logs)-1})
		if errors.Is(err, store.ErrNameTaken) {
			return nil, invalid("session %q: %w", name, err)
		}
		if err != nil {
			for _, stored := range slices.Backward(in.logs[:i]) {
				err = errors.Join(err, rt.db.Delete(context.WithoutCancel(ctx), stored.session))
			}
			return nil, err
		}
	}
	return rt.Session(info.ID), nil
}

// An importer gives a family of logs ids of their own, so that it can lie beside its original.
type importer struct {
	logs     []*importedLog          // the root's first; the last is being read
	children map[string]*importedLog // that the logs so far have named, by their old ids
	ids      map[string]string       // of turns and requests: the new, by kind and the old
	opened   map[string]bool         // requests, by their new ids
}

type importedLog struct {
	session, name, from string
	// parent and depth go by the log that named it first, whatever its own events claim.
	parent   string
	depth    int
	requests map[string]string // new ids, by the old
	open     []string          // requests
	events   []event.Event
	state    state.State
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
	if len(in.logs[0].events) == 0 {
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
	_, created := e.Data.(event.SessionCreated)
	if child := in.children[e.Session]; created && child != nil && child.events == nil {
		in.logs = append(in.logs, child)
	}
	l := in.logs[len(in.logs)-1]
	switch {
	case e.Seq != l.state.Seq+1:
		return fmt.Errorf("its seq is %d, not %d: lines may be removed only from the end", e.Seq, l.state.Seq+1)
	case created != (e.Seq == 1):
		return errors.New("a log has one session.created, which is its first event")
	case e.Data.Type() == "" || e.Time.Year() < 1970 || e.Time.Year() > 9000:
		return errors.New("an event needs a type and a time")
	}
	if err := l.state.Admits(e.Data); err != nil {
		return err
	}
	l.from, e.Session, e.Turn, e.Data = e.Session, l.session, in.id("t", e.Turn), in.rename(l, e.Data)
	l.events = append(l.events, e)
	l.state.Fold(e)
	return nil
}

// id returns the same new id for the same old one.
func (in *importer) id(kind, old string) string {
	if old != "" && in.ids[kind+old] == "" {
		in.ids[kind+old] = backend.NewID(kind)
	}
	return in.ids[kind+old]
}

// child returns the new id of a child of l. One that is not in the file gets one too, so that no session of this store is named.
func (in *importer) child(l *importedLog, old string) string {
	if old == "" {
		return ""
	}
	if in.children[old] == nil {
		in.children[old] = &importedLog{session: backend.NewID("s"), parent: l.session, depth: l.depth + 1, requests: map[string]string{}}
	}
	return in.children[old].session
}

// below returns a child's settings under the given parent. It leaves those of the root, whose parent is not in the file.
func (in *importer) below(parent string, s event.Settings) event.Settings {
	if p := &s.Parent; parent != "" && p.Session != "" {
		p.Session, p.Turn, p.Root = parent, in.id("t", p.Turn), in.id("t", p.Root)
	}
	return s
}

// rename replaces what is unique in a store.
func (in *importer) rename(l *importedLog, data event.Data) event.Data {
	switch d := data.(type) {
	case event.SessionForked:
		d.Name, d.LeavesImport = l.name, false
		return d
	case event.SessionImported:
		d.Settings = in.below(l.parent, d.Settings)
		return d
	case event.TurnQueued:
		d.Settings = in.below(l.parent, d.Settings)
		return d
	case event.PromptQueued:
		d.Turn = in.id("t", d.Turn)
		return d
	case event.ChildStarted:
		d.Session, d.Turn, d.Settings = in.child(l, d.Session), in.id("t", d.Turn), in.below(l.session, d.Settings)
		return d
	case event.ChildAwaited:
		d.Session = in.child(l, d.Session)
		return d
	case event.ChildCancelling:
		d.Session = in.child(l, d.Session)
		return d
	case event.ChildStopped:
		d.Session = in.child(l, d.Session)
		return d
	case event.RequestOpened:
		root := state.RootRequest(d.ID)
		id := in.id("r", root) + d.ID[len(root):]
		if root == "" || in.opened[id] {
			id = backend.NewID("r")
		}
		l.requests[d.ID], l.open, in.opened[id] = id, append(l.open, id), true
		d.ID, d.Child = id, in.child(l, d.Child)
		return d
	case event.RequestResolved:
		d.ID = l.requests[d.ID]
		l.open = slices.DeleteFunc(l.open, func(id string) bool { return id == d.ID })
		return d
	}
	return data
}

func (l *importedLog) close(settings event.Settings) {
	add := func(d event.Data) {
		l.events = append(l.events, event.Event{Seq: int64(len(l.events)) + 1, Session: l.session, Time: now(), Data: d})
	}
	for _, id := range l.open {
		add(event.RequestResolved{ID: id, Decision: event.Withdraw})
	}
	l.events[0].Data = event.SessionCreated{Name: l.name, Imported: int64(len(l.events))}
	last := l.state.Turn.Settings
	settings.Parent = event.Parent{}
	if l.parent != "" {
		settings.Parent = last.Parent
		settings.Parent.Session, settings.Parent.Depth = l.parent, l.depth
	}
	if last.Mode == string(policy.Plan) {
		settings.Mode = string(policy.Plan)
	}
	add(event.SessionImported{From: l.from, Settings: settings})
}
