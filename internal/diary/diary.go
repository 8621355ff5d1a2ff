// Package diary is a resident's memory, and its side of a step: the tool that ends
// one with a report, the hook that insists on that, and the tool that looks up earlier ones.
//
// It lies below the app, which gives these to a step's agent. Package resident starts the steps and writes the entries.
package diary

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"strings"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/store"
)

// Kept is how many of a resident's steps are remembered.
const Kept = 1000

const sourcePrefix = "resident:"

// Source returns the [event.Owner] source of a resident's sessions.
func Source(resident string) string { return sourcePrefix + resident }

// ResidentOf returns the resident that a session works for, if any.
func ResidentOf(o event.Owner) (id string, ok bool) { return strings.CutPrefix(o.Source, sourcePrefix) }

// An Outcome is how a step ended.
type Outcome string

// The model reports the first three.
const (
	Complete Outcome = "complete"
	Blocked  Outcome = "blocked"
	Wait     Outcome = "wait"
	Failed   Outcome = "failed"
	Stopped  Outcome = "stopped"
)

// A Report is what a step leaves.
type Report struct {
	Outcome  Outcome   `json:"outcome,omitempty" enum:"complete,blocked,wait,failed,stopped" doc:"Left out while the step is under way."`
	Summary  string    `json:"summary,omitempty" doc:"Where the work stands. The next step is given it."`
	Findings string    `json:"findings,omitempty" doc:"Details that later steps can look up."`
	Until    time.Time `json:"until,omitzero" doc:"When it asked to be woken."`
	Problem  string    `json:"problem,omitempty" doc:"What it needed from a person, or why it failed."`
	Answer   string    `json:"answer,omitempty" doc:"What a person said to that."`
}

// An Entry is one step of a resident.
type Entry struct {
	Number  int       `json:"number" doc:"From 1."`
	Reason  string    `json:"reason" doc:"Why the resident woke."`
	Session string    `json:"session,omitempty"`
	Turn    string    `json:"turn,omitempty"`
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended,omitzero"`
	Report
	Tokens int64   `json:"tokens"`
	Cost   float64 `json:"cost" doc:"In US dollars."`
}

// A Diary is the steps that one resident has ended.
type Diary struct {
	table    backend.Table[Entry]
	resident string
}

// Of returns a resident's.
func Of(db backend.Records, resident string) Diary {
	return Diary{backend.Table[Entry]{DB: db, Kind: "resident-step"}, resident}
}

// id sorts the newest first.
func (d Diary) id(number int) string {
	return fmt.Sprintf("%s/%010d", d.resident, math.MaxInt32-number)
}

// Write replaces an entry of the same number, so it can be repeated. It forgets the step that has become too old.
func (d Diary) Write(ctx context.Context, e Entry) error {
	_, err := d.table.Upsert(ctx, d.id(e.Number), func(stored *Entry) error {
		*stored = e
		return nil
	})
	if err != nil || e.Number <= Kept {
		return err
	}
	return d.forget(ctx, e.Number-Kept)
}

// Before yields the steps before a number, or with 0 all, newest first.
func (d Diary) Before(ctx context.Context, number int) iter.Seq2[Entry, error] {
	after := ""
	if number > 0 {
		after = d.id(number)
	}
	return d.table.All(ctx, d.resident+"/", after)
}

// Erase forgets every step.
func (d Diary) Erase(ctx context.Context) error {
	for e, err := range d.Before(ctx, 0) {
		if err == nil {
			err = d.forget(ctx, e.Number)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (d Diary) forget(ctx context.Context, number int) error {
	if err := d.table.Delete(ctx, d.id(number)); !errors.Is(err, store.ErrNotFound) {
		return err
	}
	return nil
}
