package postgres

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/internal/reading"
	"github.com/pawl-runtime/pawl/store"
)

// A clause is a WHERE that is being built.
type clause struct {
	conditions []string
	args       []any
}

// and adds a condition that has a ? for each argument.
func (c *clause) and(condition string, args ...any) *clause {
	for _, arg := range args {
		c.args = append(c.args, arg)
		condition = strings.Replace(condition, "?", "$"+strconv.Itoa(len(c.args)), 1)
	}
	c.conditions = append(c.conditions, condition)
	return c
}

// equal adds nothing for an empty value.
func (c *clause) equal(column, value string) *clause {
	if value != "" {
		c.and(column+" = ?", text(value))
	}
	return c
}

func (c *clause) within(scope backend.Scope) *clause {
	if !scope.All {
		c.and("project = ANY(?)", scope.Projects)
	}
	return c.equal("api_key", scope.Key)
}

// then returns the clause with an order and a limit, unless that is 0.
func (c *clause) then(order string, limit int) string {
	where := " WHERE " + cmp.Or(strings.Join(c.conditions, " AND "), "true") + " ORDER BY " + order
	if limit > 0 {
		c.args = append(c.args, limit)
		where += " LIMIT $" + strconv.Itoa(len(c.args))
	}
	return where
}

const (
	isRoot        = "shelf IN ('', 'archive')"
	isInterrupted = "CASE WHEN status = 'running' THEN NOT is_live(holder) ELSE false END"

	selectSessions = "SELECT session, head, updated, summary, " + isInterrupted + ", active, log FROM sessions JOIN logs ON logs.id = log"
)

// A placed session knows where it stands in a list.
type placed struct {
	store.Session
	active, log int64
}

func scanSession(row pgx.CollectableRow) (one placed, err error) {
	var summary []byte
	var interrupted bool
	err = row.Scan(&one.ID, &one.Seq, &one.Updated, &summary, &interrupted, &one.active, &one.log)
	if one.Session = reading.Summary(summary, one.ID, one.Seq, one.Updated); interrupted {
		one.Status = event.Interrupted
	}
	return one, err
}

func plain(found []placed, err error) (sessions []store.Session, _ error) {
	for _, one := range found {
		sessions = append(sessions, one.Session)
	}
	return sessions, err
}

func (s *Store) sessions(ctx context.Context, c *clause, order string, limit int) ([]placed, error) {
	query := selectSessions + c.then(order, limit)
	return list(ctx, s, scanSession, query, c.args...)
}

// Session implements [store.Store].
func (s *Store) Session(ctx context.Context, ref string) (store.Session, error) {
	return reading.Only(plain(list(ctx, s, scanSession,
		selectSessions+" WHERE log = coalesce((SELECT id FROM logs WHERE session = $1), (SELECT log FROM sessions WHERE name = $1))", text(ref))))
}

// Sessions implements [store.Store].
func (s *Store) Sessions(ctx context.Context, f store.Filter) ([]store.Session, error) {
	return plain(s.sessions(ctx, filter(f), byUpdate, f.Limit))
}

const byUpdate = "updated DESC, log DESC"

func filter(f store.Filter) *clause {
	c := new(clause).equal("dir", f.Dir).equal("shelf", f.Parent)
	if f.Open {
		c.and("open")
	}
	if f.Roots {
		c.and(isRoot)
	}
	if f.Own {
		c.and(isOwn)
	}
	return c
}

// isOwn is [backend.IsOwn].
const isOwn = "strpos(source, ':') = 0"

func (b server) Page(ctx context.Context, q backend.Query) (_ []store.Session, next string, _ error) {
	from, shelf := placed{active: math.MaxInt64}, q.Parent
	if !q.Before.IsZero() {
		from.active = q.Before.UnixMilli()
	}
	if _, err := fmt.Sscanf(q.Cursor, "%d.%d", &from.active, &from.log); err != nil && q.Cursor != "" {
		return nil, "", backend.ErrCursor
	}
	if q.Archived && shelf == "" {
		shelf = "archive"
	}
	c := new(clause).and("shelf = ? AND (active, log) < (?, ?)", text(shelf), from.active, from.log).
		within(q.Scope).equal("dir", q.Dir).equal("username", q.User).equal("source", q.Source)
	if q.Status == event.Running || q.Status == event.Interrupted {
		c.and("status = 'running' AND "+isInterrupted+" = ?", q.Status == event.Interrupted)
	} else {
		c.equal("status", string(q.Status))
	}
	if q.Open {
		c.and("open")
	}
	if q.Own {
		c.and(isOwn)
	}
	found, err := b.s.sessions(ctx, c, "active DESC, log DESC", q.Limit+1)
	if len(found) > q.Limit {
		found = found[:q.Limit]
		next = fmt.Sprintf("%d.%d", found[q.Limit-1].active, found[q.Limit-1].log)
	}
	sessions, err := plain(found, err)
	return sessions, next, err
}

func (b server) Unsettled(ctx context.Context) ([]store.Session, error) {
	return plain(b.s.sessions(ctx, new(clause).and("unsettled"), "log", 0))
}

func (b server) Open(ctx context.Context) (map[event.Status]int, error) {
	type count struct {
		Status event.Status
		N      int
	}
	found, err := list(ctx, b.s, pgx.RowToStructByPos[count],
		"SELECT status, count(*) FROM sessions WHERE "+isRoot+" AND status IN ('queued', 'running', 'waiting', 'paused') GROUP BY status")
	counts := map[event.Status]int{}
	for _, c := range found {
		counts[c.Status] = c.N
	}
	return counts, err
}

// Request implements [store.Store].
func (s *Store) Request(ctx context.Context, id string) (store.Request, error) {
	found, _, err := s.requests(ctx, new(clause).and("requests.id = ?", text(id)), "place", 0)
	return reading.Only(found, err)
}

// Requests implements [store.Store].
func (s *Store) Requests(ctx context.Context) ([]store.Request, error) {
	found, _, err := s.requests(ctx, new(clause).and("decision IS NULL"), "time, place", 0)
	return found, err
}

func (b server) Requests(ctx context.Context, scope backend.Scope, session, cursor string, limit int) ([]store.Request, string, error) {
	after, err := strconv.ParseInt(cmp.Or(cursor, "0"), 10, 64)
	if err != nil {
		return nil, "", backend.ErrCursor
	}
	c := new(clause).and("decision IS NULL AND place > ? AND strpos(requests.id, '~') = 0", after).within(scope).equal("session", session)
	return b.s.requests(ctx, c, "place", limit)
}

// requests passes over those that are damaged, which must not hide the others. It returns the cursor of the next page, if there is one.
func (s *Store) requests(ctx context.Context, c *clause, order string, limit int) (requests []store.Request, next string, _ error) {
	type row struct {
		Place                   int64
		Session, Turn, Decision string
		Time                    time.Time
		Data                    []byte
	}
	query := `SELECT place, session, turn, coalesce(decision, ''), time, data FROM requests
		JOIN events USING (log, seq) JOIN sessions USING (log) JOIN logs ON logs.id = log` + c.then(order, limit+min(limit, 1))
	rows, err := list(ctx, s, pgx.RowToStructByPos[row], query, c.args...)
	if limit > 0 && len(rows) > limit {
		rows, next = rows[:limit], strconv.FormatInt(rows[limit-1].Place, 10)
	}
	for _, r := range rows {
		one := store.Request{Session: r.Session, Turn: r.Turn, Opened: r.Time.UTC(), Decision: event.Decision(r.Decision)}
		if json.Unmarshal(r.Data, &one.RequestOpened) == nil {
			requests = append(requests, one)
		}
	}
	return requests, next, err
}
