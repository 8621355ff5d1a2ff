package postgres

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/reading"
	"github.com/pawl-runtime/pawl/internal/words"
	"github.com/pawl-runtime/pawl/store"
)

var (
	_ store.Searcher = (*Store)(nil)
	_ store.Meter    = (*Store)(nil)
)

// catchUp adds what is new in the logs to a table that no append writes. It passes over damaged events.
func (s *Store) catchUp(ctx context.Context, table string, add func(b *pgx.Batch, log int64, e event.Event)) error {
	type behind struct{ Log, Mark, Head int64 }
	logs, err := list(ctx, s, pgx.RowToStructByPos[behind], `SELECT id, coalesce(seq, base), head FROM logs
		LEFT JOIN marks ON log = id AND reading = $1 WHERE head > coalesce(seq, base) ORDER BY id`, table)
	for _, l := range logs {
		for err == nil && l.Mark < l.Head {
			err = s.try(ctx, func(ctx context.Context, _ bool) error {
				rows, err := readOwn(ctx, s.pool, l.Log, l.Mark)
				if err != nil {
					return err
				}
				b, upTo := &pgx.Batch{}, min(l.Mark+page, l.Head)
				for _, row := range rows {
					if e, err := row.decode(""); err == nil && e.Seq <= upTo {
						add(b, l.Log, e)
					}
				}
				var mark int64
				err = pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) (err error) {
					mark, err = moveMark(ctx, tx, table, l.Log, l.Mark, upTo, b)
					return err
				})
				if err == nil {
					l.Mark = mark
				}
				return err
			})
		}
	}
	return err
}

// moveMark sends a page's rows, unless another process has meanwhile. It returns where the mark then stands.
func moveMark(ctx context.Context, tx pgx.Tx, table string, log, from, to int64, rows *pgx.Batch) (int64, error) {
	mark, err := reading.Only(collect(ctx, tx, pgx.RowTo[int64], `INSERT INTO marks SELECT id, $2, base FROM logs WHERE id = $1 FOR KEY SHARE
		ON CONFLICT (log, reading) DO UPDATE SET seq = marks.seq RETURNING seq`, log, table))
	if errors.Is(err, store.ErrNotFound) { // it was deleted
		return reading.MaxSeq, nil
	} else if err != nil || mark != from {
		return mark, err
	}
	rows.Queue("UPDATE marks SET seq = $3 WHERE log = $1 AND reading = $2", log, table, to)
	return to, tx.SendBatch(ctx, rows).Close()
}

// ifThere ends an INSERT … SELECT, for an event that a delete may have taken since it was read.
const ifThere = " FROM events WHERE log = $1 AND seq = $2"

func addWords(b *pgx.Batch, log int64, e event.Event) {
	// A tsvector holds a megabyte, so a long text is several rows, which overlap by more than any term.
	const most, overlap = 8000, 100
	for all := words.Split(words.Of(e.Data)); len(all) > 0; all = all[min(most, len(all)):] {
		b.Queue("INSERT INTO words SELECT log, seq, $3"+ifThere, log, e.Seq, strings.Join(all[:min(most+overlap, len(all))], " "))
	}
}

// Search implements [store.Searcher].
func (s *Store) Search(ctx context.Context, query string, f store.Filter) (hits []store.Hit, _ error) {
	terms := words.Terms(query)
	if len(terms) == 0 {
		return nil, nil
	} else if err := s.catchUp(ctx, "words", addWords); err != nil {
		return nil, err
	}
	sets := slices.Collect(slices.Chunk(terms, 1))
	if len(terms) > 1 {
		sets = append(sets, terms)
	}
	found, logs := make([]reading.Matches, len(sets)), []int64{}
	for i, set := range sets {
		var err error
		if found[i], err = s.match(ctx, set); err != nil {
			return nil, err
		}
	}
	for log := range found[0] {
		logs = append(logs, log)
	}
	// A fork may have the words from its parent.
	sessions, err := s.sessions(ctx, filter(f).and("log IN (SELECT unnest(?::bigint[]) UNION SELECT id FROM logs WHERE parent > 0)", logs), byUpdate, 0)
	for i := 0; err == nil && i < len(sessions) && (f.Limit <= 0 || len(hits) < f.Limit); i++ {
		hit := store.Hit{Session: sessions[i].Session}
		if err = s.locate(ctx, &hit, sessions[i].log, found, terms[0]); err == nil {
			hits = append(hits, hit)
		} else if errors.Is(err, store.ErrNotFound) || errors.Is(err, reading.ErrDamaged) {
			err = nil
		}
	}
	return hits, err
}

// match finds the events that have all the terms.
func (s *Store) match(ctx context.Context, terms []words.Term) (reading.Matches, error) {
	var lexemes, phrases []string // no word holds a quote, a backslash, or what LIKE takes for a pattern
	for _, term := range terms {
		lexeme, end := "'"+strings.Join(term, "' & '")+"'", " %"
		if term.IsPrefix() {
			lexeme, end = lexeme+":*", "%"
		}
		lexemes, phrases = append(lexemes, lexeme), append(phrases, "% "+strings.Join(term, " ")+end)
	}
	firsts, err := list(ctx, s, pgx.RowToStructByPos[reading.Stretch], `SELECT log, min(seq) FROM words
		WHERE array_to_tsvector(string_to_array(text, ' ')) @@ $1::text::tsquery AND ' ' || text || ' ' LIKE ALL ($2) GROUP BY log`, strings.Join(lexemes, " & "), phrases)
	m := reading.Matches{}
	for _, first := range firsts {
		m[first.Log] = first.Top
	}
	return m, err
}

// locate completes a hit, or returns [store.ErrNotFound] if its session lacks a term.
func (s *Store) locate(ctx context.Context, hit *store.Hit, log int64, found []reading.Matches, first words.Term) (err error) {
	stretches := []reading.Stretch{{Log: log, Top: hit.Seq}}
	if hit.Parent != "" {
		if stretches, err = list(ctx, s, pgx.RowToStructByPos[reading.Stretch], lineage+"SELECT id, top FROM lineage ORDER BY top", hit.ID, 0); err != nil {
			return err
		}
	}
	if hit.Event = reading.Locate(found, stretches); hit.Event == 0 {
		return store.ErrNotFound
	}
	e, err := reading.Only(s.Read(ctx, hit.ID, hit.Event-1, 1))
	hit.Snippet = first.Snippet(words.Of(e.Data))
	return err
}

func addSpending(b *pgx.Batch, log int64, e event.Event) {
	if _, imported := e.Data.(event.SessionImported); imported {
		b.Queue("DELETE FROM spending WHERE log = $1", log)
	} else if call, ok := reading.Spent(e.Data); ok {
		u := call.Usage
		b.Queue("INSERT INTO spending SELECT log, seq, time, $3, $4, $5, $6, $7, $8, $9, $10"+ifThere,
			log, e.Seq, text(call.Model), u.Input, u.Output, u.CacheRead, u.CacheWrite, u.Reasoning, u.Cost, u.Unpriced)
	}
}

// Spending implements [store.Meter].
func (s *Store) Spending(ctx context.Context, since, until time.Time) ([]store.Spending, error) {
	if err := s.catchUp(ctx, "spending", addSpending); err != nil {
		return nil, err
	}
	return list(ctx, s, func(row pgx.CollectableRow) (one store.Spending, err error) {
		u := &one.Usage
		err = row.Scan(&one.Session, &one.Model, &one.Time, &one.Calls, &u.Input, &u.Output, &u.CacheRead, &u.CacheWrite, &u.Reasoning, &u.Cost, &u.Unpriced)
		one.Time = one.Time.UTC()
		return one, err
	}, `SELECT session, model, min(time), count(*), sum(input), sum(output), sum(cache_read), sum(cache_write), sum(reasoning), sum(cost), bool_or(unpriced)
		FROM spending JOIN logs ON id = log WHERE time >= $1 AND (time < $2 OR $3) AND session IS NOT NULL
		GROUP BY id, model, date_bin('15 minutes', time, 'epoch')`, since, until, until.IsZero())
}
