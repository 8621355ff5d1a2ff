package postgres

import (
	"context"
	"log/slog"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivertype"

	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/store"
)

// sessionJob is all that a job says. Jobs are stored, so its kind and its field keep their names.
type sessionJob struct {
	Session string `json:"session"`
}

func (sessionJob) Kind() string { return "session" }

// jobs puts them in River's queues, one for each pool. Without a plan it does nothing, as for a program that drives its own turns.
type jobs struct {
	plan   func(store.Session) backend.Job
	client *river.Client[pgx.Tx]
}

// fetchCooldown also bounds how often an insert notifies the workers, and a job that does not waits for their poll.
const fetchCooldown = 2 * time.Millisecond

func (b server) Plan(plan func(store.Session) backend.Job) {
	// River's scheduler comes round every five seconds. A job that is available is fetched as soon as its time has come.
	promptly := river.HookInsertBeginFunc(func(_ context.Context, job *rivertype.JobInsertParams) error {
		job.State = rivertype.JobStateAvailable
		return nil
	})
	client, err := river.NewClient(riverpgxv5.New(b.s.pool), &river.Config{
		Schema: "pawl", FetchCooldown: fetchCooldown, Hooks: []rivertype.Hook{promptly}, Logger: slog.New(slog.DiscardHandler),
	})
	if err != nil {
		panic(err) // the settings are constants
	}
	b.s.jobs = jobs{plan, client}
}

// follow inserts the jobs that a change to a session calls for, in the change's transaction.
func (j jobs) follow(ctx context.Context, tx pgx.Tx, before, after store.Session) error {
	if j.plan == nil {
		return nil
	}
	var due []store.Session
	if j.plan(after) != j.plan(before) {
		due = append(due, after)
	}
	had, _ := backend.SerialOf(before)
	if has, _ := backend.SerialOf(after); had != "" && (has != had || after.Turn != before.Turn) {
		next, err := plain(collect(ctx, tx, scanSession, selectSessions+inLine+"1", text(had)))
		if due = append(due, next...); err != nil {
			return err
		}
	}
	return j.insert(ctx, tx, due)
}

// inLine passes over a turn that could not begin, until its next try.
const inLine = " WHERE serial = $1 AND serial <> '' AND (begun OR NOT EXISTS (SELECT FROM river_job WHERE kind = 'session' AND state = 'retryable' AND " + isOfSession + "))" +
	" ORDER BY begun DESC, priority DESC, prompted, log LIMIT "

func (b server) Line(ctx context.Context, serial string) ([]string, error) {
	return list(ctx, b.s, pgx.RowTo[string], "SELECT session FROM sessions JOIN logs ON id = log"+inLine+"2", text(serial))
}

// insert passes over the sessions that need nothing.
func (j jobs) insert(ctx context.Context, tx pgx.Tx, sessions []store.Session) (err error) {
	var all []river.InsertManyParams
	pools := map[string]string{}
	for _, s := range sessions {
		job, project := j.plan(s), s.Settings.Owner.Project
		if job.Session == "" {
			continue
		} else if pools[project] == "" {
			if pools[project], err = backend.PoolOf(ctx, recordsIn{tx: tx}, project); err != nil {
				return err
			}
		}
		all = append(all, river.InsertManyParams{Args: sessionJob{job.Session}, InsertOpts: placeOf(job, pools[project])})
	}
	if all != nil {
		_, err = j.client.InsertManyTx(ctx, tx, all)
	}
	return err
}

// urgent is the first of River's priorities.
const urgent = 1

// placeOf fits Pawl's order into River's, which is by one of four priorities and then by the time that a job is for.
// Within a priority of River's, each of Pawl's puts that time back by a year.
func placeOf(job backend.Job, pool string) *river.InsertOpts {
	o, years := &river.InsertOpts{Queue: pool}, min(max(job.Priority, -100), 100)
	switch {
	case job.Urgent:
		o.Priority, years = urgent, 0
	case years > 0:
		o.Priority = 2
	case years == 0:
		o.Priority = 3
	default:
		o.Priority, years = 4, years+100
	}
	now := time.Now()
	if job.Due.After(now) {
		o.ScheduledAt = job.Due
	} else if job.Prompted.Before(now) && !job.Prompted.IsZero() {
		o.ScheduledAt = job.Prompted.AddDate(-years, 0, 0)
	}
	return o
}

// isPending holds for a row of river_job that is not over.
const isPending = "kind = 'session' AND state IN ('available', 'scheduled', 'retryable', 'running')"

// isOfSession ties a row of river_job to one of logs.
const isOfSession = "args @> jsonb_build_object('session', session)"

func (b server) Troubles(ctx context.Context) (map[string]string, error) {
	type trouble struct{ Session, Error string }
	found, err := list(ctx, b.s, pgx.RowToStructByPos[trouble], `SELECT args ->> 'session', errors[cardinality(errors)] ->> 'error'
		FROM river_job WHERE `+isPending+` AND cardinality(errors) > 0 ORDER BY id`)
	troubles := map[string]string{}
	for _, t := range found {
		troubles[t.Session] = t.Error
	}
	return troubles, err
}

func (b server) Depths(ctx context.Context) ([]backend.Depth, error) {
	return list(ctx, b.s, func(row pgx.CollectableRow) (d backend.Depth, err error) {
		var oldest *time.Time
		if err = row.Scan(&d.Pool, &d.Running, &d.Ready, &d.Later, &oldest); oldest != nil {
			d.Oldest = oldest.UTC()
		}
		return d, err
	}, `SELECT queue, count(*) FILTER (WHERE running), count(*) FILTER (WHERE NOT running AND due), count(*) FILTER (WHERE NOT running AND NOT due),
			min(greatest(created_at, scheduled_at)) FILTER (WHERE NOT running AND due)
		FROM river_job, LATERAL (SELECT state = 'running' AS running, scheduled_at <= now() AS due) AS job WHERE `+isPending+` GROUP BY queue ORDER BY queue`)
}
