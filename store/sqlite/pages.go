package sqlite

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/store"
)

// Backend returns what Pawl's own server needs of the store. It is no part of the public API.
func (s *Store) Backend() backend.Store { return server{s} }

type server struct{ s *Store }

// isOwn is [backend.IsOwn].
const isOwn = "instr(source, ':') = 0"

// A place is where a session stands in a list.
type place struct{ active, log int64 }

type placed struct {
	store.Session
	place
}

func (b server) Page(ctx context.Context, q backend.Query) (sessions []store.Session, next string, err error) {
	from := place{math.MaxInt64, 0}
	if !q.Before.IsZero() {
		from.active = q.Before.UnixMilli()
	}
	if q.Cursor != "" {
		if _, err := fmt.Sscanf(q.Cursor, "%d.%d", &from.active, &from.log); err != nil {
			return nil, "", backend.ErrCursor
		}
	}
	projects := q.Projects
	if q.All {
		projects = []string{""}
	}
	// Each project is read in the order of an index, which no query of several would be.
	var found []placed
	for _, project := range projects {
		if err := b.s.use(ctx, func() error { return b.page(q, project, from, &found) }); err != nil {
			return nil, "", err
		}
	}
	slices.SortFunc(found, func(a, b placed) int { return cmp.Or(cmp.Compare(b.active, a.active), cmp.Compare(b.log, a.log)) })
	if len(found) > q.Limit {
		found = found[:q.Limit]
		next = fmt.Sprintf("%d.%d", found[q.Limit-1].active, found[q.Limit-1].log)
	}
	for _, one := range found {
		sessions = append(sessions, one.Session)
	}
	return sessions, next, nil
}

// page adds one more session than the limit, which tells that another page follows.
func (b server) page(q backend.Query, project string, from place, found *[]placed) error {
	shelf, status := q.Parent, q.Status
	if q.Archived && shelf == "" {
		shelf = "archive"
	}
	if status == event.Interrupted {
		status = event.Running
	}
	where := "shelf = ? AND (active, log) < (?, ?)"
	args := []any{shelf, from.active, from.log}
	index := "shelf"
	// The last of these that has an index is taken to be the narrowest.
	for _, f := range []struct{ column, value, index string }{
		{"dir", q.Dir, ""}, {"whole ->> '$.settings.owner.user'", q.User, ""}, {"source", q.Source, "source"},
		{"status", string(status), "status"}, {"project", project, "project"}, {"api_key", q.Key, "key"},
	} {
		if f.value != "" {
			where, args = where+" AND "+f.column+" = ?", append(args, f.value)
			index = cmp.Or(f.index, index)
		}
	}
	if q.Open {
		where += " AND open"
	}
	if q.Own {
		where += " AND " + isOwn
	}
	query := "SELECT session, head, updated, summary, active, log FROM sessions INDEXED BY sessions_" + index +
		" CROSS JOIN logs ON logs.id = log WHERE " + where + " ORDER BY active DESC, log DESC"
	room := q.Limit + 1
	return b.s.each(query, args, func(r *sql.Rows) (err error) {
		var one placed
		if one.Session, err = b.s.scanSession(r, &one.active, &one.log); err != nil || q.Status != "" && one.Status != q.Status {
			return err
		}
		*found = append(*found, one)
		room--
		if room == 0 {
			return errEnough
		}
		return nil
	})
}

func (b server) Requests(ctx context.Context, scope backend.Scope, session, cursor string, limit int) (list []store.Request, next string, err error) {
	after, err := strconv.ParseInt(cmp.Or(cursor, "0"), 10, 64)
	if err != nil {
		return nil, "", backend.ErrCursor
	}
	projects, _ := json.Marshal(scope.Projects)
	clause := `CROSS JOIN sessions ON log = logs.id WHERE decision IS NULL AND requests.rowid > ?1 AND instr(requests.id, '~') = 0
		AND json_valid(data) AND (?2 OR project IN (SELECT value FROM json_each(?3))) AND (?4 = '' OR api_key = ?4) AND `
	if session == "" {
		clause += "?5 = ''"
	} else {
		clause += "event BETWEEN (SELECT id << 32 FROM logs WHERE session = ?5) AND (SELECT id + 1 << 32 FROM logs WHERE session = ?5)"
	}
	list, err = b.s.requests(ctx, clause+" ORDER BY requests.rowid LIMIT ?6", after, scope.All, string(projects), scope.Key, session, limit+1)
	if err != nil || len(list) <= limit {
		return list, "", err
	}
	err = b.s.use(ctx, func() error { return b.s.row("SELECT rowid FROM requests WHERE id = ?", list[limit-1].ID, &next) })
	return list[:limit], next, err
}

func (b server) Unsettled(ctx context.Context) ([]store.Session, error) {
	return b.s.sessions(ctx, "WHERE log IN (SELECT log FROM sessions INDEXED BY sessions_unsettled WHERE unsettled) AND +shelf IN ('', 'archive')")
}

func (b server) Open(ctx context.Context) (map[event.Status]int, error) {
	counts := map[event.Status]int{}
	return counts, b.s.use(ctx, func() error {
		return b.s.each(`SELECT status, count(*) FROM sessions INDEXED BY sessions_status
			WHERE shelf IN ('', 'archive') AND status IN ('queued', 'running', 'waiting', 'paused') GROUP BY status`, nil, func(r *sql.Rows) error {
			var status event.Status
			var n int
			err := r.Scan(&status, &n)
			counts[status] = n
			return err
		})
	})
}
