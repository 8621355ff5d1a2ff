package postgres_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/pgtest"
)

// BenchmarkSteps commits steps with a result of a kilobyte as fast as some sessions can, with syncs on.
func BenchmarkSteps(b *testing.B) {
	const steps = 6400
	server := pgtest.Start(b, "fsync=on", "shared_buffers=128MB")
	for _, sessions := range []int{1, 32} {
		b.Run(fmt.Sprint(sessions), func(b *testing.B) {
			for b.Loop() {
				url := server.Database(b)
				s := open(b, url+"&pool_max_conns=32")
				var all sync.WaitGroup
				began := b.Elapsed()
				for i := range sessions {
					all.Go(func() {
						session := fmt.Sprint(i)
						lease, err := s.Acquire(b.Context(), session)
						check(b, err)
						check(b, s.Append(b.Context(), batch(session, 0, lease.Fence(), event.SessionCreated{})))
						for n := range int64(steps / sessions) {
							check(b, s.Append(b.Context(), batch(session, 4*n+1, lease.Fence(), event.StepFinished{Model: "m"}, event.ToolStarted{Name: "read"})))
							check(b, s.Append(b.Context(), batch(session, 4*n+3, lease.Fence(), event.ToolFinished{Text: strings.Repeat("x", 1000)}, event.StepStarted{})))
						}
					})
				}
				all.Wait()
				b.ReportMetric(steps/(b.Elapsed()-began).Seconds(), "steps/s")

				conn, err := pgx.Connect(b.Context(), url)
				check(b, err)
				var size float64
				check(b, conn.QueryRow(b.Context(), "SELECT pg_total_relation_size('pawl.events')").Scan(&size))
				check(b, conn.Close(b.Context()))
				b.ReportMetric(size/steps, "bytes/step")
			}
		})
	}
}
