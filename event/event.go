// Package event is the vocabulary of a session's log.
//
// A session is an append-only log of [Event] values, and everything else is a
// reading of it. An event's Data says what happened; switch on its type:
//
//	switch d := e.Data.(type) {
//	case event.TextDelta:
//		fmt.Print(d.Text)
//	case event.TurnFinished:
//		fmt.Println(d.Status)
//	}
//
// Later releases add types and fields, so ignore those that you do not know.
// Events are shared between readers: treat them, and all that they point to,
// as read-only.
package event

import (
	"bytes"
	"encoding/json"
	"fmt"
	"time"
)

// An Event is one entry of a session's log, or a live fragment that is never stored.
type Event struct {
	Seq     int64 // counts from 1 without gaps; 0 in a live fragment
	Session string
	Turn    string // empty if the event belongs to no turn
	Time    time.Time
	Data    Data
}

// Data is what an event says. Its implementations are the structs of this package.
type Data interface {
	// Type returns the name of the event in JSON, such as "tool.finished".
	Type() string
}

// Unknown is an event of a type that a later release wrote. It is carried along unchanged.
type Unknown struct {
	Name string
	JSON json.RawMessage
}

// Type implements [Data].
func (u Unknown) Type() string { return u.Name }

// MarshalJSON returns the data as it was read.
func (u Unknown) MarshalJSON() ([]byte, error) { return u.JSON, nil }

type envelope struct {
	Seq     int64           `json:"seq,omitempty"`
	Type    string          `json:"type"`
	Session string          `json:"session"`
	Turn    string          `json:"turn"`
	Time    time.Time       `json:"time"`
	Data    json.RawMessage `json:"data"`
}

// MarshalJSON writes the form that every front end shares.
func (e Event) MarshalJSON() ([]byte, error) {
	data, err := Encode(e.Data)
	if err != nil {
		return nil, err
	}
	return marshal(envelope{e.Seq, e.Data.Type(), e.Session, e.Turn, e.Time, data})
}

// UnmarshalJSON reads what [Event.MarshalJSON] wrote.
func (e *Event) UnmarshalJSON(b []byte) error {
	var v envelope
	if err := json.Unmarshal(b, &v); err != nil {
		return err
	}
	data, err := Decode(v.Type, v.Data)
	if err != nil {
		return err
	}
	*e = Event{Seq: v.Seq, Session: v.Session, Turn: v.Turn, Time: v.Time, Data: data}
	return nil
}

// Encode returns the JSON of an event's data, for a store to keep beside its type.
func Encode(d Data) ([]byte, error) { return marshal(d) }

// marshal leaves <, > and & alone. Source code is full of them, and escaping
// would change the bytes of a call's arguments between a run and its resume.
func marshal(v any) ([]byte, error) {
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(v); err != nil {
		return nil, err
	}
	return buf.Bytes()[:buf.Len()-1], nil
}

// Decode is the inverse of [Encode]. A type that it does not know becomes an [Unknown].
func Decode(typ string, data []byte) (Data, error) {
	if decode, ok := decoders[typ]; ok {
		return decode(data)
	}
	if !json.Valid(data) {
		return nil, fmt.Errorf("%s event: its data is not JSON", typ)
	}
	return Unknown{Name: typ, JSON: bytes.Clone(data)}, nil
}

func decode[T Data](data []byte) (Data, error) {
	var d T
	if err := json.Unmarshal(data, &d); err != nil {
		return nil, fmt.Errorf("%s event: %w", d.Type(), err)
	}
	return d, nil
}
