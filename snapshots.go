package pawl

import (
	"context"
	"errors"
	"time"

	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/internal/buildinfo"
	"github.com/pawl-runtime/pawl/internal/state"
	"github.com/pawl-runtime/pawl/store"
)

// Until its first compaction a log is no longer than its conversation. From then on the holder keeps a
// snapshot of the state, so that taking the session up costs what the conversation does. A snapshot is
// only a reading of the log: without one, or with one that does not fit, the log is read from its start.

// snapshotEvery is the fewest events between two.
const snapshotEvery = 500

type snapshot struct {
	Format int `json:"format"`
	// Release is the one that folded the log. Another may make something else of the same events.
	Release string `json:"release"`
	// Time is that of the last event that it has folded, and tells this log from one that has diverged.
	Time  time.Time `json:"time"`
	State string    `json:"state"`
}

// snapshots has no DB if the store keeps no records.
type snapshots struct{ backend.Table[snapshot] }

// load returns the zero state if there is no snapshot up to info's seq.
func (t snapshots) load(ctx context.Context, db store.Store, info store.Session) state.State {
	if t.DB == nil || info.Seq < snapshotEvery {
		return state.State{}
	}
	found, err := t.Get(ctx, info.ID)
	if err != nil || found.Format != state.SnapshotFormat || found.Release != buildinfo.Version() {
		return state.State{}
	}
	s, err := state.Restore([]byte(found.State))
	if err != nil || s.Seq < 1 || s.Seq > info.Seq {
		return state.State{}
	}
	if last, _ := db.Read(ctx, info.ID, s.Seq-1, 1); len(last) == 0 || !last[0].Time.Equal(found.Time) {
		return state.State{}
	}
	s.Snapshotted = state.Progress{Seq: s.Seq, Compactions: s.Compactions}
	return s
}

// save stores one if that is due. A child has none, since its parent needs its [state.Past].
func (t snapshots) save(session string, s *state.State, last time.Time) {
	if t.DB == nil || s.Compactions == s.Snapshotted.Compactions || s.Seq-s.Snapshotted.Seq < snapshotEvery || s.Turn.Settings.Parent.Session != "" {
		return
	}
	s.Snapshotted = state.Progress{Seq: s.Seq, Compactions: s.Compactions}
	if data, err := s.Snapshot(); err == nil {
		_, _ = t.Upsert(context.Background(), session, func(old *snapshot) error { // it only saves time
			*old = snapshot{state.SnapshotFormat, buildinfo.Version(), last, string(data)}
			return nil
		})
	}
}

func (t snapshots) forget(ctx context.Context, session string) error {
	if t.DB == nil {
		return nil
	}
	if err := t.Delete(ctx, session); !errors.Is(err, store.ErrNotFound) {
		return err
	}
	return nil
}
