package postgres

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/internal/sleep"
	"github.com/pawl-runtime/pawl/store"
)

const (
	// fetchEvery bounds how late a job is that was put off, or whose notification was lost.
	fetchEvery = 250 * time.Millisecond
	sweepEvery = time.Second
	// requeueEvery is for what no append and no death tells of, such as a job that has had all its tries.
	requeueEvery = time.Minute
	// A job that is tooLate for what its session needs is not one between tries, but that of a prompt which was put off.
	tooLate = 2 * time.Minute
)

func (b server) Join(ctx context.Context, p backend.Process) error {
	l := &b.s.line
	l.mu.Lock()
	l.about = p
	l.mu.Unlock()
	h, err := b.s.holder(ctx)
	if err == nil {
		_, err = list(ctx, b.s, pgx.RowTo[int64], "UPDATE holders SET about = $2 WHERE id = $1 RETURNING id", h.id, b.s.about())
	}
	return err
}

func (b server) Processes(ctx context.Context) ([]backend.Process, error) {
	all, err := list(ctx, b.s, func(row pgx.CollectableRow) (p backend.Process, err error) {
		err = row.Scan(&p, &p.Seen, &p.Expires, &p.Leases)
		p.Seen, p.Expires = p.Seen.UTC(), p.Expires.UTC()
		return p, err
	}, "SELECT about, seen, expires, (SELECT array_agg(session ORDER BY fence) FROM logs WHERE holder = holders.id) FROM holders WHERE is_live(id) ORDER BY id")
	all = slices.DeleteFunc(all, func(p backend.Process) bool { return p.Role == "" && p.Leases == nil })
	for i := range all {
		all[i].Role = cmp.Or(all[i].Role, "command")
	}
	return all, err
}

// A worker hands River's jobs to a [backend.Worker].
type worker struct {
	river.WorkerDefaults[sessionJob]
	s     *Store
	pools []string
	work  backend.Worker

	mu   sync.Mutex
	busy map[int64]bool // the jobs under way
}

type requeueJob struct{}

func (requeueJob) Kind() string { return "requeue" }

func (b server) Work(ctx context.Context, pools []string, slots int, log *slog.Logger, work backend.Worker) error {
	w := &worker{s: b.s, pools: pools, work: work, busy: map[int64]bool{}}
	workers := river.NewWorkers()
	river.AddWorker(workers, w)
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, _ *river.Job[requeueJob]) error { return b.Requeue(ctx) }))
	queues := map[string]river.QueueConfig{}
	for _, pool := range pools {
		queues[pool] = river.QueueConfig{MaxWorkers: min(slots, river.QueueNumWorkersMax)}
	}
	requeue := river.NewPeriodicJob(river.PeriodicInterval(requeueEvery), func() (river.JobArgs, *river.InsertOpts) {
		return requeueJob{}, &river.InsertOpts{Queue: pools[0], Priority: urgent, MaxAttempts: 1} // which the leader works
	}, nil)
	client, err := river.NewClient(riverpgxv5.New(b.s.pool), &river.Config{
		ID: b.s.name, Schema: "pawl", Logger: log, Queues: queues, Workers: workers, PeriodicJobs: []*river.PeriodicJob{requeue},
		FetchCooldown: fetchCooldown, FetchPollInterval: fetchEvery, JobTimeout: -1,
		CompletedJobRetentionPeriod: 10 * time.Minute, DiscardedJobRetentionPeriod: time.Hour,
	})
	if err != nil {
		return err
	}
	// It must count as alive before it has a job, or another worker would take that away.
	if _, err := b.s.holder(ctx); err != nil {
		return err
	} else if err := b.Requeue(ctx); err != nil {
		return err
	} else if err := client.Start(context.WithoutCancel(ctx)); err != nil {
		return b.s.explain(err)
	}
	for ctx.Err() == nil {
		if err := w.sweep(ctx); err != nil && ctx.Err() == nil {
			log.Warn("the turns of dead workers could not be looked for", "error", err)
		}
		_ = sleep.For(ctx, sweepEvery)
	}
	return client.Stop(b.s.ctx)
}

// NextRetry doubles from five seconds up to a minute.
func (w *worker) NextRetry(job *river.Job[sessionJob]) time.Time {
	return time.Now().Add(min(5*time.Second<<min(len(job.Errors), 4), time.Minute))
}

func (w *worker) Work(ctx context.Context, job *river.Job[sessionJob]) error {
	w.mark(job.ID, true)
	defer w.mark(job.ID, false)
	if moved, err := w.reroute(ctx, job); moved || err != nil {
		return err
	}
	var lastError string
	if n := len(job.Errors); n > 0 {
		lastError = job.Errors[n-1].Error
	}
	again, err := w.work(ctx, job.Args.Session, lastError)
	if err != nil || again.IsZero() {
		return err
	} else if promoted, err := w.promote(ctx, job); promoted || err != nil {
		return err
	}
	return river.JobSnooze(max(time.Until(again), 0))
}

// promote replaces the job of a turn that has begun since it was inserted, as when its worker drains.
// Put off, it would keep its priority, and the turn would wait behind all that are queued.
func (w *worker) promote(ctx context.Context, job *river.Job[sessionJob]) (promoted bool, _ error) {
	if job.Priority == urgent {
		return false, nil
	}
	s, err := w.s.Session(ctx, job.Args.Session)
	if err != nil || s.Status != event.Running && s.Status != event.Interrupted {
		return false, nil //nolint:nilerr // the old job still leads to the turn
	}
	s.Status = event.Interrupted // its lease may be yet to go
	return true, w.s.transact(ctx, func(ctx context.Context, tx pgx.Tx, _ bool) error {
		return w.s.jobs.insert(ctx, tx, []store.Session{s})
	})
}

func (w *worker) mark(id int64, busy bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.busy[id] = true; !busy {
		delete(w.busy, id)
	}
}

// reroute passes a job on if its project has changed pools since it was inserted.
func (w *worker) reroute(ctx context.Context, job *river.Job[sessionJob]) (moved bool, _ error) {
	s, err := w.s.Session(ctx, job.Args.Session)
	if errors.Is(err, store.ErrNotFound) {
		return true, nil
	} else if err != nil {
		return false, err
	}
	if pool, err := backend.PoolOf(ctx, server{w.s}, s.Settings.Owner.Project); err != nil || slices.Contains(w.pools, pool) {
		return false, err
	}
	return true, w.s.transact(ctx, func(ctx context.Context, tx pgx.Tx, _ bool) error {
		return w.s.jobs.insert(ctx, tx, []store.Session{s})
	})
}

// hasNoJob holds for a session that has none for now or within tooLate.
const hasNoJob = "NOT EXISTS (SELECT FROM river_job WHERE " + isPending + " AND " + isOfSession + " AND scheduled_at < now() + $4)"

// sweep gives new jobs to the sessions of processes that have died. River's own rescue goes by a job's age, and a turn may rightly
// take days. It is no job for River's leader either: that may be the one that died, and an election takes longer than a turn should wait.
//
// The old job is deleted, so that a worker which was only frozen cannot report it done.
func (w *worker) sweep(ctx context.Context) error {
	w.mu.Lock()
	busy := slices.AppendSeq([]int64{}, maps.Keys(w.busy))
	w.mu.Unlock()
	return w.s.transact(ctx, func(ctx context.Context, tx pgx.Tx, _ bool) error {
		// Those of its own that it is not doing were fetched, or ended, while the database was away.
		orphans, err := collect(ctx, tx, pgx.RowTo[string], `WITH live AS MATERIALIZED (SELECT name FROM holders WHERE is_live(id))
			DELETE FROM river_job WHERE id IN (SELECT id FROM river_job, LATERAL (SELECT attempted_by[cardinality(attempted_by)] AS name) worker
				WHERE kind = 'session' AND state = 'running' AND attempted_at < now() - interval '100 ms'
				AND (name NOT IN (SELECT name FROM live) OR name = $1 AND id <> ALL ($2) AND attempted_at < now() - interval '5 s')
				FOR UPDATE OF river_job SKIP LOCKED)
			RETURNING args ->> 'session'`, w.s.name, busy)
		if err != nil {
			return err
		}
		sessions, err := plain(collect(ctx, tx, scanSession, selectSessions+` WHERE log IN (
			SELECT id FROM logs WHERE session = ANY ($1) UNION SELECT log FROM sessions JOIN logs ON id = log
			WHERE (SELECT pg_try_advisory_xact_lock($2, $3)) AND unsettled AND status = 'running' AND CASE WHEN is_live(holder) THEN false ELSE `+hasNoJob+` END)`,
			orphans, lockClass, sweeperLock, tooLate))
		if err != nil {
			return err
		}
		return w.s.jobs.insert(ctx, tx, sessions)
	})
}

func (b server) Requeue(ctx context.Context) error {
	type queued struct{ Session, Pool string }
	type pending struct {
		queued
		Due time.Time
	}
	// In this order, a session that gets its job in between gets two at worst.
	jobs, err := list(ctx, b.s, func(row pgx.CollectableRow) (p pending, err error) {
		err = row.Scan(&p.Session, &p.Pool, &p.Due)
		return p, err
	}, "SELECT args ->> 'session', queue, min(scheduled_at) FROM river_job WHERE "+isPending+" GROUP BY 1, 2")
	if err != nil {
		return err
	}
	first, pools := map[queued]time.Time{}, map[string]string{}
	for _, job := range jobs {
		first[job.queued] = job.Due
	}
	sessions, err := b.Unsettled(ctx)
	sessions = slices.DeleteFunc(sessions, func(s store.Session) bool {
		project := s.Settings.Owner.Project
		if pools[project] == "" && err == nil {
			pools[project], err = backend.PoolOf(ctx, b, project)
		}
		need := b.s.jobs.plan(s)
		due, has := first[queued{s.ID, pools[project]}]
		return need.Session == "" || has && (time.Until(due) < tooLate || due.Sub(need.Due) < tooLate)
	})
	for some := range slices.Chunk(sessions, 1000) {
		err = cmp.Or(err, b.s.transact(ctx, func(ctx context.Context, tx pgx.Tx, _ bool) error { return b.s.jobs.insert(ctx, tx, some) }))
	}
	// A job in a pool that its project has left would be counted there for as long as that has no worker.
	var ids, queues []string
	for _, s := range sessions {
		ids, queues = append(ids, s.ID), append(queues, pools[s.Settings.Owner.Project])
	}
	if err == nil && ids != nil {
		_, err = list(ctx, b.s, pgx.RowTo[int64], `DELETE FROM river_job USING unnest($1::text[], $2::text[]) AS moved (session, pool)
			WHERE `+isPending+` AND state <> 'running' AND args ->> 'session' = session AND queue <> pool RETURNING id`, ids, queues)
	}
	return err
}
