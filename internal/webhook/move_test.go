package webhook

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/internal/pgtest"
	"github.com/pawl-runtime/pawl/store"
	"github.com/pawl-runtime/pawl/store/postgres"
	"github.com/pawl-runtime/pawl/store/sqlite"
)

func TestEachEventIsDueInJustOneStoreAfterAMove(t *testing.T) {
	ctx := t.Context()
	check := func(err error) {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
	}
	to, err := postgres.Open(ctx, pgtest.Start(t).Database(t))
	check(err)
	defer to.Close()
	from, err := sqlite.Open(ctx, filepath.Join(t.TempDir(), "pawl.db"))
	check(err)
	defer from.Close()

	finish := func(db store.Store, session string) {
		check(db.Append(ctx, store.Batch{Events: []event.Event{
			{Session: session, Seq: 1, Time: time.Now(), Data: event.SessionCreated{}},
			{Session: session, Seq: 2, Time: time.Now(), Turn: "t", Data: event.TurnFinished{Status: event.Completed}},
		}}))
	}
	// catchUp makes a webhook, or has it deal with all there is.
	catchUp := func(db backend.Store, id string) {
		last, err := db.LastChange(ctx)
		check(err)
		_, err = backend.Table[record]{DB: db, Kind: kind}.Upsert(ctx, id, func(r *record) error {
			r.Events = Types()
			r.pass(last)
			return nil
		})
		check(err)
	}
	move := func() {
		snapshot, err := from.Backend().(backend.Source).Snapshot(ctx)
		check(err)
		defer snapshot.Close()
		moved, err := to.Backend().(backend.Destination).MoveIn(ctx, snapshot, Readers())
		check(errors.Join(append(moved.Left, err)...))
	}
	due := func(id, want string) {
		t.Helper()
		r, err := backend.Table[record]{DB: to.Backend(), Kind: kind}.Get(ctx, id)
		check(err)
		changes, err := to.Backend().Changes(ctx, r.Cursor, 99)
		check(err)
		var sessions []string
		for _, c := range changes {
			if r.wants(c) {
				sessions = append(sessions, c.Session)
			}
		}
		if got := strings.Join(sessions, " "); got != want {
			t.Errorf("%s has %q due, want %q", id, got, want)
		}
	}

	finish(to, "before")
	catchUp(to.Backend(), "native")
	finish(from, "sent")
	catchUp(from.Backend(), "moved")
	finish(from, "unsent")
	for range 2 {
		move()
		due("moved", "unsent")
		due("native", "")
	}

	catchUp(to.Backend(), "moved")
	finish(to, "here")
	finish(from, "sent-there")
	catchUp(from.Backend(), "moved")
	finish(from, "unsent-there")
	for range 2 {
		move()
		due("moved", "here unsent-there")
		due("native", "here")
	}
}
