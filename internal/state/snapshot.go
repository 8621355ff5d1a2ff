package state

import (
	"bytes"
	"encoding/json"
	"errors"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/rawjson"
)

// SnapshotFormat must change with any list of fields below, for the builds that have no version to tell them apart.
// A snapshot in another format is ignored, which costs one reading of the log.
const SnapshotFormat = 1

// Snapshot returns s without its [Past], which is the part that grows with the log.
func (s *State) Snapshot() ([]byte, error) { return rawjson.Marshal(s.fields()) }

// Restore returns the state that a snapshot was taken of, as a [State.Partial] one.
func Restore(snapshot []byte) (State, error) {
	s := State{Partial: true}
	err := decode(snapshot, s.fields())
	return s, err
}

// Each type with unexported fields is stored as the list of them. A test sees that none is missing.

func (s *State) fields() []any {
	return []any{
		&s.Seq, &s.Instructions, &s.Offered, &s.Messages, &s.origins, &s.size, &s.accepted, &s.pins, &s.settled, &s.Pending, &s.Notes, &s.Allowed,
		&s.Turn, &s.Children, &s.Compactions, &s.wish, &s.measure.tokens, &s.measure.size, &s.notices, &s.imported, &s.callIDs,
	}
}

func (t *Turn) fields() []any {
	return []any{
		&t.ID, &t.Seq, &t.Status, &t.Settings, &t.Holder, &t.Spent, &t.Ran, &t.Text, &t.Cancelling, &t.Pausing, &t.SentBack, &t.Warnings, &typed{&t.Ending},
		&t.Calls, &t.reply, &t.cutText, &t.refused, &t.strikes, &t.callCount, &t.recent, &t.verdict, &t.withheld, &t.woken, &t.tick, &t.lastStep, &t.wrapping,
		&t.ceiling, &t.tooLong, &t.summarising, &t.model, &t.attempts, &t.failure, &t.passing, &t.released, &t.recoveries, &t.suspect, &t.suspected, &t.lost,
	}
}

func (c *Call) fields() []any {
	return []any{
		&c.Call, &c.Key, &c.Started, &c.Running, &c.Saved, &c.Checkpoint, &c.Answers, &c.Screened,
		&c.sent, &c.awaits, &c.delegated, &c.editScreened, &c.resultSeq, &c.uncovered, &c.recovered, &c.boot, &c.request, &c.result,
	}
}

func (c *Child) fields() []any {
	return []any{&c.ChildStarted, &c.Status, &c.Stopped, &c.Cancelling, &c.Decisions, &c.Orders, &c.requests}
}

func (p *Pending) fields() []any { return []any{&p.Seq, &p.Text, &p.Held, &p.Turn, &p.context} }
func (o *origin) fields() []any  { return []any{&o.seq, &o.person} }
func (n *notice) fields() []any  { return []any{&n.text, &n.child} }

// MarshalJSON is for snapshots.
func (t *Turn) MarshalJSON() ([]byte, error) { return rawjson.Marshal(t.fields()) }

// UnmarshalJSON is for snapshots.
func (t *Turn) UnmarshalJSON(b []byte) error { return decode(b, t.fields()) }

// MarshalJSON is for snapshots.
func (c *Call) MarshalJSON() ([]byte, error) { return rawjson.Marshal(c.fields()) }

// UnmarshalJSON is for snapshots.
func (c *Call) UnmarshalJSON(b []byte) error { return decode(b, c.fields()) }

// MarshalJSON is for snapshots.
func (c *Child) MarshalJSON() ([]byte, error) { return rawjson.Marshal(c.fields()) }

// UnmarshalJSON is for snapshots.
func (c *Child) UnmarshalJSON(b []byte) error { return decode(b, c.fields()) }

// MarshalJSON is for snapshots.
func (p *Pending) MarshalJSON() ([]byte, error) { return rawjson.Marshal(p.fields()) }

// UnmarshalJSON is for snapshots.
func (p *Pending) UnmarshalJSON(b []byte) error { return decode(b, p.fields()) }

func (o *origin) MarshalJSON() ([]byte, error) { return rawjson.Marshal(o.fields()) }
func (o *origin) UnmarshalJSON(b []byte) error { return decode(b, o.fields()) }
func (n *notice) MarshalJSON() ([]byte, error) { return rawjson.Marshal(n.fields()) }
func (n *notice) UnmarshalJSON(b []byte) error { return decode(b, n.fields()) }

// typed stores an event's data with its type.
type typed struct{ data *event.Data }

func (t *typed) MarshalJSON() ([]byte, error) {
	if *t.data == nil {
		return []byte("null"), nil
	}
	return event.Event{Data: *t.data}.MarshalJSON()
}

func (t *typed) UnmarshalJSON(b []byte) error {
	var e *event.Event
	err := json.Unmarshal(b, &e)
	if e != nil {
		*t.data = e.Data
	}
	return err
}

func decode(b []byte, fields []any) error {
	d := json.NewDecoder(bytes.NewReader(b))
	_, err := d.Token()
	for i := 0; i < len(fields) && err == nil; i++ {
		err = d.Decode(fields[i])
	}
	if err == nil && d.More() {
		return errors.New("the snapshot has too many fields")
	}
	return err
}
