package sqlite

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/internal/reading"
)

// A snapshot is one read transaction, on a connection that cannot write.
type snapshot struct {
	server
	home    string
	version int64
}

var _ backend.Source = server{}

func (b server) Snapshot(ctx context.Context) (backend.Snapshot, error) {
	v := &snapshot{server: server{&Store{path: b.s.path, leases: leases{dir: b.s.leases.dir}, stmts: map[string]*sql.Stmt{}}}}
	if err := v.open(ctx); err != nil {
		_ = v.Close()
		return nil, v.s.explain(err)
	}
	return v, nil
}

func (v *snapshot) open(ctx context.Context) (err error) {
	s := v.s
	if s.db, err = sql.Open("sqlite", (&url.URL{Scheme: "file", Path: s.path}).String()+"?mode=ro&_pragma=busy_timeout(30000)"); err != nil {
		return err
	}
	if s.conn, err = s.db.Conn(ctx); err != nil {
		return err
	}
	if err := s.exec("BEGIN"); err != nil {
		return err
	}
	return s.row("SELECT tstamp || ' ' || ?, data_version FROM goose_db_version, pragma_data_version ORDER BY id LIMIT 1", s.path, &v.home, &v.version)
}

func (v *snapshot) Home() string { return v.home }

func (v *snapshot) Close() error { return v.s.Close() }

func (v *snapshot) IsStale(ctx context.Context) (stale bool, err error) {
	err = v.s.use(ctx, func() error {
		return cmp.Or(v.s.exec("COMMIT"), v.s.row("SELECT data_version != ? FROM pragma_data_version", v.version, &stale))
	})
	return stale, err
}

func (v *snapshot) Held() (held []string) {
	entries, _ := os.ReadDir(v.s.leases.dir)
	for _, entry := range entries {
		if name, err := url.PathUnescape(strings.TrimSuffix(entry.Name(), ".lock")); err == nil && v.s.leases.held(name) {
			held = append(held, name)
		}
	}
	return held
}

func (v *snapshot) logs(ctx context.Context, where string, arg any) (logs []backend.Log, err error) {
	const query = "SELECT id, parent, base, head, iif(session = 'deleted:' || id, '', session), summary FROM logs LEFT JOIN sessions ON log = id WHERE "
	err = v.s.use(ctx, func() error {
		return v.s.each(query+where, []any{arg}, func(r *sql.Rows) error {
			var l backend.Log
			err := r.Scan(&l.ID, &l.Parent, &l.Base, &l.Head, &l.Session, &l.Summary)
			logs = append(logs, l)
			return err
		})
	})
	return logs, err
}

func (v *snapshot) Roots(ctx context.Context, after int64) ([]backend.Log, error) {
	return v.logs(ctx, `id > ? AND head > 0 AND session != 'deleted:' || id
		AND NOT EXISTS (SELECT 1 FROM logs up WHERE up.session = shelf AND up.head > 0) ORDER BY id LIMIT 256`, after)
}

func (v *snapshot) Children(ctx context.Context, session string) ([]backend.Log, error) {
	return v.logs(ctx, "shelf = ? ORDER BY +id", session)
}

func (v *snapshot) Log(ctx context.Context, id int64) (backend.Log, error) {
	logs, err := v.logs(ctx, "id = ?", id)
	if err == nil && logs == nil {
		err = fmt.Errorf("the log that it was forked from is missing: %w", reading.ErrDamaged)
	}
	return reading.Only(logs, err)
}

func (v *snapshot) Events(ctx context.Context, log, after, upTo int64) (events []backend.StoredEvent, err error) {
	const pageEvents, pageBytes = 1024, 2 << 20
	err = v.s.use(ctx, func() error {
		size := 0
		err := v.s.each("SELECT id, time, type, turn, data FROM events WHERE id > ? AND id <= ? ORDER BY id",
			[]any{eventID(log, after), eventID(log, min(upTo, after+pageEvents))}, func(r *sql.Rows) error {
				var e backend.StoredEvent
				var id, micros int64
				if err := r.Scan(&id, &micros, &e.Type, &e.Turn, &e.Data); err != nil {
					return err
				}
				e.Seq, e.Time = id&maxSeq, time.UnixMicro(micros).UTC()
				if e.Seq != after+int64(len(events))+1 {
					return errEnough
				}
				events, size = append(events, e), size+len(e.Data)
				if size >= pageBytes {
					return errEnough
				}
				return nil
			})
		if err != nil {
			return fmt.Errorf("%w: %w", err, reading.ErrDamaged)
		}
		if events == nil {
			return fmt.Errorf("event %d is missing: %w", after+1, reading.ErrDamaged)
		}
		return nil
	})
	return events, err
}

func (v *snapshot) texts(ctx context.Context, query string, args ...any) (texts []string, err error) {
	err = v.s.use(ctx, func() error {
		return v.s.each(query, args, func(r *sql.Rows) error {
			texts = append(texts, "")
			return r.Scan(&texts[len(texts)-1])
		})
	})
	return texts, err
}

func (v *snapshot) OpenRequests(ctx context.Context, log int64) ([]string, error) {
	return v.texts(ctx, "SELECT id FROM requests WHERE event BETWEEN ? AND ? AND +decision IS NULL ORDER BY event", eventID(log, 0), eventID(log, maxSeq))
}

func (v *snapshot) Kinds(ctx context.Context) ([]string, error) {
	return v.texts(ctx, "SELECT DISTINCT kind FROM records ORDER BY kind")
}
