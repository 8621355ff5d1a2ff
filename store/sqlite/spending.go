package sqlite

import (
	"context"
	"database/sql"
	"math"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/store"
)

var _ store.Meter = (*Store)(nil)

// addSpending leaves out the ends of turns and of children, whose usage repeats these.
func (s *Store) addSpending(log int64, e event.Event) error {
	var call event.UsageSpent
	switch d := e.Data.(type) {
	case event.StepFinished:
		call.Model, call.Usage = d.Model, d.Usage
	case event.StepFailed:
		if call.Model, call.Usage = d.Model, d.Usage; d.Usage.Tokens() == 0 && d.Usage.Cost == 0 {
			return nil
		}
	case event.UsageSpent:
		call = d
	case event.SessionImported:
		return s.exec("DELETE FROM spending WHERE event BETWEEN ? AND ?", eventID(log, 0), eventID(log, e.Seq))
	default:
		return nil
	}
	u := call.Usage
	return s.exec("INSERT INTO spending VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", eventID(log, e.Seq), e.Time.UnixMicro(),
		call.Model, u.Input, u.Output, u.CacheRead, u.CacheWrite, u.Reasoning, u.Cost, u.Unpriced)
}

// Spending implements [store.Meter].
func (s *Store) Spending(ctx context.Context, since, until time.Time) (all []store.Spending, err error) {
	if err := s.catchUp(ctx, reading{"spending", s.addSpending}); err != nil {
		return nil, err
	}
	end := int64(math.MaxInt64)
	if !until.IsZero() {
		end = until.UnixMicro()
	}
	const query = `SELECT session, model, min(time), count(*), sum(input), sum(output),
			sum(cache_read), sum(cache_write), sum(reasoning), sum(cost), max(unpriced)
		FROM spending JOIN logs ON id = event >> 32 WHERE time >= ? AND time < ? AND session != 'deleted:' || id
		GROUP BY id, model, time / 900000000`
	err = s.use(ctx, func() error {
		return s.each(query, []any{since.UnixMicro(), end}, func(r *sql.Rows) error {
			var one store.Spending
			var micros int64
			u := &one.Usage
			err := r.Scan(&one.Session, &one.Model, &micros, &one.Calls, &u.Input, &u.Output, &u.CacheRead, &u.CacheWrite, &u.Reasoning, &u.Cost, &u.Unpriced)
			one.Time = time.UnixMicro(micros).UTC()
			all = append(all, one)
			return err
		})
	})
	return all, err
}
