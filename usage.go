package pawl

import (
	"cmp"
	"context"
	"errors"
	"fmt"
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
	Dir   string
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
	sessions, err := rt.db.Sessions(ctx, store.Filter{})
	if err != nil {
		return nil, err
	}
	settings, rows := map[string]event.Settings{}, map[DailyUsage]int{}
	for _, s := range sessions {
		settings[s.ID] = s.Settings
	}
	for _, one := range spending {
		root := one.Session
		for range settings[root].Parent.Depth {
			root = cmp.Or(settings[root].Parent.Session, root)
		}
		key := DailyUsage{
			Day: one.Time.In(cmp.Or(p.Zone, time.Local)).Format(time.DateOnly), Model: one.Model,
			Session: root, Dir: cmp.Or(settings[root].Origin, settings[root].Dir),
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
