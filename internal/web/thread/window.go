package thread

import (
	"context"
	"slices"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/store"
)

const (
	// A window has about this weight, which fills a few screens. An event weighs 1, and 1 more for each weightOfText bytes that it shows.
	enough       = 80
	weightOfText = 400
	// most bounds one that is asked to reach far back.
	most = 4000
)

// Read returns the end of a conversation up to the event last, reaching back to the event reach if that is not 0.
//
// It reads backwards, so a long log costs no more than a short one. That also makes rewinds simple: each is a jump
// over what it took back, and one that undoes another jumps over that. It stops only before a turn or a step, where nothing is open.
func Read(ctx context.Context, db store.Store, session string, last, reach int64) (*Thread, error) {
	t := &Thread{Session: session}
	var events, chunk []event.Event
	next, weight := last, 0
	for next > 0 {
		if len(chunk) == 0 || next < chunk[0].Seq {
			after := max(next-enough, 0)
			var err error
			if chunk, err = db.Read(ctx, session, after, int(next-after)); err != nil {
				return nil, err
			}
			if int64(len(chunk)) != next-after {
				return nil, store.ErrNotFound
			}
		}
		e := chunk[next-chunk[0].Seq]
		events, next, weight = append(events, e), e.Seq-1, weight+weigh(e.Data)
		if d, ok := e.Data.(event.SessionRewound); ok {
			if isRewind(ctx, db, session, d.To) {
				t.undoings = append(t.undoings, e.Seq)
			}
			if d.Conversation {
				pending, err := undelivered(ctx, db, session, e.Seq)
				if err != nil {
					return nil, err
				}
				events, next = slices.Insert(events, len(events)-1, pending...), min(next, d.To-1)
			}
		}
		_, turn := e.Data.(event.TurnQueued)
		_, step := e.Data.(event.StepStarted)
		if (turn && weight >= enough || step && weight >= 2*enough) && (reach == 0 || e.Seq <= reach || weight >= most) {
			break
		}
	}
	t.From = max(next, 0) + 1
	for _, e := range slices.Backward(events) {
		t.Add(e)
	}
	return t, nil
}

// undelivered returns, newest first, the steering and the recalls between the last step or prompt and a rewind, which leaves them pending.
func undelivered(ctx context.Context, db store.Store, session string, rewind int64) (pending []event.Event, _ error) {
	after := max(rewind-1-enough, 0)
	events, err := db.Read(ctx, session, after, int(rewind-1-after))
	for _, e := range slices.Backward(events) {
		switch e.Data.(type) {
		case event.TurnSteered, event.MessageRecalled:
			pending = append(pending, e)
		case event.TurnQueued, event.StepStarted, event.SessionForked, event.SessionImported:
			return pending, err
		}
	}
	return pending, err
}

func isRewind(ctx context.Context, db store.Store, session string, seq int64) bool {
	events, _ := db.Read(ctx, session, seq-1, 1) // it only chooses the words of a note
	return len(events) == 1 && events[0].Data.Type() == event.SessionRewound{}.Type()
}

func weigh(data event.Data) int {
	size := 0
	switch d := data.(type) {
	case event.TurnQueued:
		size = min(len(d.Prompt), inline)
	case event.StepFinished:
		for _, part := range d.Parts {
			size += len(part.Text)
		}
	}
	return 1 + size/weightOfText
}

// ReadEarlier returns the part of a conversation that ends just before the From of another.
func ReadEarlier(ctx context.Context, db store.Store, session string, from int64) (*Thread, error) {
	t, err := Read(ctx, db, session, from-1, 0)
	if err == nil {
		t.deliver() // as the turn or the step at from did
	}
	return t, err
}
