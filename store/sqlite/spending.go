package sqlite

import (
	"context"
	"database/sql"
	"math"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/reading"
	"github.com/pawl-runtime/pawl/store"
)

var _ store.Meter = (*Store)(nil)

func (s *Store) addSpending(log int64, e event.Event) error {
	if _, imported := e.Data.(event.SessionImported); imported {
		return s.exec("DELETE FROM spending WHERE event BETWEEN ? AND ?", eventID(log, 0), eventID(log, e.Seq))
	}
	call, ok := reading.Spent(e.Data)
	if !ok {
		return nil
	}
	u := call.Usage
	return s.exec("INSERT INTO spending VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", eventID(log, e.Seq), e.Time.UnixMicro(),
		call.Model, u.Input, u.Output, u.CacheRead, u.CacheWrite, u.Reasoning, u.Cost, u.Unpriced)
}

// Spending implements [store.Meter].
func (s *Store) Spending(ctx context.Context, since, until time.Time) (all []store.Spending, err error) {
	if err := s.catchUp(ctx, lazyTable{"spending", s.addSpending}); err != nil {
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
