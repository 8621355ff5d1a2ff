package pawl

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/model"
	"github.com/pawl-runtime/pawl/store"
)

// A Period is the time from Since up to just before Until. A zero time is no bound.
type Period struct {
	Since, Until time.Time
	// Zone says where days end. The default is [time.Local].
	Zone *time.Location
}

// DailyUsage is what a session and its children spent on one model in one day.
type DailyUsage struct {
	Day, Model, Session string // the day is as in [time.DateOnly]
	// Dir is where the session's latest turn worked, or the directory that its worktree stands in for.
	Dir string
	// Agent is that of the session's latest turn.
	Agent string
	Owner event.Owner
	Calls int64
	Usage event.Usage
}

// Usage adds up every model call of a period once, ordered by day, session and
// model. The store must be a [store.Meter], which says what counts.
func (rt *Runtime) Usage(ctx context.Context, p Period) (sums []DailyUsage, err error) {
	meter, ok := rt.db.(store.Meter)
	if !ok {
		return nil, fmt.Errorf("the store cannot add up usage: %w", errors.ErrUnsupported)
	}
	spending, err := meter.Spending(ctx, p.Since, p.Until)
	if err != nil {
		return nil, err
	}
	settings, rows := map[string]event.Settings{}, map[DailyUsage]int{}
	for _, one := range spending {
		root, err := rt.rootOf(ctx, one.Session, settings)
		if err != nil {
			return nil, err
		}
		key := DailyUsage{
			Day: one.Time.In(cmp.Or(p.Zone, time.Local)).Format(time.DateOnly), Model: one.Model,
			Session: root, Dir: cmp.Or(settings[root].Origin, settings[root].Dir), Agent: settings[root].Agent, Owner: settings[root].Owner,
		}
		if _, ok := rows[key]; !ok {
			rows[key], sums = len(sums), append(sums, key)
		}
		sum := &sums[rows[key]]
		sum.Calls, sum.Usage = sum.Calls+one.Calls, sum.Usage.Add(one.Usage)
	}
	slices.SortFunc(sums, func(a, b DailyUsage) int {
		return cmp.Or(cmp.Compare(a.Day, b.Day), cmp.Compare(a.Session, b.Session), cmp.Compare(a.Model, b.Model))
	})
	return sums, nil
}

// rootOf returns the session at the top of a family. known keeps the settings of those that it has read.
func (rt *Runtime) rootOf(ctx context.Context, session string, known map[string]event.Settings) (string, error) {
	for depth := math.MaxInt; ; {
		if _, ok := known[session]; !ok {
			info, err := rt.db.Session(ctx, session)
			if err != nil && !errors.Is(err, store.ErrNotFound) {
				return "", err
			}
			known[session] = info.Settings
		}
		above := known[session].Parent
		if above.Session == "" || above.Depth >= depth {
			return session, nil
		}
		session, depth = above.Session, above.Depth
	}
}

// Consult is [Consult] for code outside a turn: it asks once, and what that costs goes into this session's log.
func (s *Session) Consult(ctx context.Context, m model.Model, purpose, instructions, prompt string) (string, error) {
	if _, err := s.Info(ctx); err != nil {
		return "", err
	}
	text, usage, err := askOnce(ctx, m, instructions, prompt)
	if usage == (event.Usage{}) {
		return text, err
	}
	spent := event.UsageSpent{Model: m.Name(), For: purpose, Usage: usage}
	info, errLog := s.input(context.WithoutCancel(ctx), func(store.Session) ([]event.Data, error) { return []event.Data{spent}, nil })
	if errLog == nil && !info.Status.Open() { // or the turn's holder tells them
		for _, observe := range s.rt.observers {
			observe(event.Event{Seq: info.Seq + 1, Session: info.ID, Turn: info.Turn, Time: now(), Data: spent})
		}
	}
	return text, errors.Join(err, errLog)
}
