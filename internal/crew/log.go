package crew

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/store"
)

// A Head says that a team exists. It is stored under its project and name, which are unique together.
type Head struct {
	ID      string    `json:"id"`
	Name    string    `json:"name"`
	Project string    `json:"project,omitempty"`
	Created time.Time `json:"created"`
}

// Owner is enough of one to tell who may see the team.
func (h Head) Owner() event.Owner { return event.Owner{Project: h.Project} }

func (h Head) key() string { return h.Project + "/" + h.Name }

// Teams are those of a store. They are safe for concurrent use, by several processes too.
type Teams struct {
	heads   backend.Table[Head]
	entries backend.Table[Entry]

	mu   sync.Mutex
	logs map[string]*Log
}

// In returns the teams of a store. Keep it, since it reads each log only once.
func In(db backend.Records) *Teams {
	return &Teams{heads: backend.Table[Head]{DB: db, Kind: "team"}, entries: backend.Table[Entry]{DB: db, Kind: "team-entry"}, logs: map[string]*Log{}}
}

// List returns the logs of all, by project and name.
func (t *Teams) List(ctx context.Context) (logs []*Log, _ error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	heads, err := t.heads.List(ctx, nil)
	if err != nil {
		return nil, err
	}
	known := map[string]*Log{}
	for _, h := range heads {
		if known[h.ID] = t.logs[h.ID]; known[h.ID] == nil {
			known[h.ID] = t.open(h)
		}
		logs = append(logs, known[h.ID])
	}
	t.logs = known
	return logs, nil
}

func (t *Teams) open(h Head) *Log { return &Log{Head: h, teams: t, state: newState()} }

// Get returns the log of the team with an id.
func (t *Teams) Get(ctx context.Context, id string) (*Log, error) {
	logs, err := t.List(ctx)
	for _, l := range logs {
		if l.ID == id {
			return l, nil
		}
	}
	if err != nil {
		return nil, err
	}
	return nil, fmt.Errorf("team %q: %w", id, store.ErrNotFound)
}

// Create makes a team, or returns [backend.ErrExists]. Its head comes last, so that no team is ever without a chart.
func (t *Teams) Create(ctx context.Context, by Author, d Definition) (*Log, error) {
	l := t.open(Head{ID: backend.NewID("team"), Name: d.Chart.Name, Project: d.Owner.Project, Created: time.Now().UTC()})
	if err := t.entries.Create(ctx, l.id(1), Entry{Seq: 1, Time: l.Created, By: by, Defined: &d}); err != nil {
		return nil, err
	}
	if err := t.heads.Create(ctx, l.key(), l.Head); err != nil {
		return nil, errors.Join(err, l.erase(ctx))
	}
	return l, nil
}

// A Log is that of one team.
type Log struct {
	Head
	teams *Teams

	mu    sync.Mutex
	state *State
}

func (l *Log) id(seq int64) string { return fmt.Sprintf("%s/%012d", l.ID, seq) }

func (l *Log) catchUp(ctx context.Context) error {
	for e, err := range l.teams.entries.All(ctx, l.ID+"/", l.id(l.state.Seq)) {
		if err != nil {
			return err
		}
		if e.Seq != l.state.Seq+1 {
			return l.gone()
		}
		l.state.fold(e)
	}
	if l.state.Seq == 0 {
		return l.gone()
	}
	return nil
}

func (l *Log) gone() error { return fmt.Errorf("team %q was deleted: %w", l.Name, store.ErrNotFound) }

// Read calls look with the team as it is now. look must not change the state, keep it, or use the log.
func Read[T any](ctx context.Context, l *Log, look func(*State) (T, error)) (T, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.catchUp(ctx); err != nil {
		return *new(T), err
	}
	return look(l.state)
}

// Chart returns the team's, with its hires.
func (l *Log) Chart(ctx context.Context) (Chart, error) {
	return Read(ctx, l, func(s *State) (Chart, error) { return s.Chart, nil })
}

// Append stores the entry that act returns, unless that is the zero value, and returns it.
// If another process gets in first, act is called again. If the key has been used, the entry is the one from then.
func (l *Log) Append(ctx context.Context, key string, act func(*State) (Entry, error)) (Entry, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for {
		if err := l.catchUp(ctx); err != nil {
			return Entry{}, err
		}
		if e, ok := l.state.keys[key]; ok {
			return e, nil
		}
		e, err := act(l.state)
		if err != nil || e == (Entry{}) {
			return Entry{}, err
		}
		if head, err := l.teams.heads.Get(ctx, l.key()); errors.Is(err, store.ErrNotFound) || err == nil && head.ID != l.ID {
			return Entry{}, l.gone()
		}
		e.Seq, e.Time, e.Key = l.state.Seq+1, time.Now().UTC(), key
		if err = l.teams.entries.Create(ctx, l.id(e.Seq), e); !errors.Is(err, backend.ErrExists) {
			return e, err
		}
	}
}

// Delete removes the team with its tickets and messages. Its sessions stay.
func (l *Log) Delete(ctx context.Context) error {
	if err := l.teams.heads.Delete(ctx, l.key()); err != nil {
		return err
	}
	return l.erase(context.WithoutCancel(ctx))
}

func (l *Log) erase(ctx context.Context) error {
	for e, err := range l.teams.entries.All(ctx, l.ID+"/", "") {
		if err == nil {
			err = l.teams.entries.Delete(ctx, l.id(e.Seq))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
