package queue_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/pgtest"
)

// BenchmarkWorkers gives 1, 2 and 4 workers of 8 slots a turn for each slot. A step is a model call of 100 ms and a file read.
// The round trips are all that the workers make meanwhile: those of taking and ending turns, of River and of heartbeats too.
func BenchmarkWorkers(b *testing.B) {
	const slots, steps = 8, 100
	c := newCluster(b, func(s step) {
		if time.Sleep(100 * time.Millisecond); s.prompt == "long" && len(s.results) < steps-1 {
			s.call("read", fmt.Sprintf(`{"path": "a.txt", "limit": %d}`, len(s.results)+1))
		} else {
			s.say("Done.")
		}
	}, "fsync=on")
	c.touch("a.txt")
	wire := pgtest.NewWire(b, c.url)
	run := func(prompt string, turns int) (took time.Duration, trips float64) {
		before := wire.RoundTrips()
		var sessions []string
		for range turns {
			sessions = append(sessions, c.begin(prompt))
		}
		c.settle()
		trips = float64(wire.RoundTrips() - before)
		var times []time.Time
		for _, session := range sessions {
			log := c.log(session)
			times = append(times, log[0].Time, log[len(log)-1].Time)
			if n := len(only[event.StepFinished](log)); prompt == "long" && n != steps {
				b.Fatalf("a turn had %d steps", n)
			}
		}
		return slices.MaxFunc(times, time.Time.Compare).Sub(slices.MinFunc(times, time.Time.Compare)), trips
	}
	for b.Loop() {
		var workers []*process
		var alone float64
		for _, n := range []int{1, 2, 4} {
			for len(workers) < n {
				workers = append(workers, c.start(c.newHome(), wire.URL, "worker", "--workers", fmt.Sprint(slots), "--log-level", "warn"))
				workers[len(workers)-1].printed("(working) on")
			}
			run("short", n*slots) // which opens connections and prepares statements
			took, trips := run("long", n*slots)
			rate := float64(n*slots*steps) / took.Seconds()
			if n == 1 {
				alone = rate
			}
			b.ReportMetric(rate, fmt.Sprintf("steps/s-of-%d", n))
			b.ReportMetric(rate/alone/float64(n), fmt.Sprintf("linear-of-%d", n))
			b.ReportMetric(trips/float64(n*slots*steps), fmt.Sprintf("trips/step-of-%d", n))
		}
		_, trips := run("short", 200)
		b.ReportMetric(trips/200, "trips/one-step-turn")
		for _, w := range workers {
			w.kill()
		}
	}
}

// BenchmarkReach times what a server passes to a worker, from before the request to the model's seeing the effect.
func BenchmarkReach(b *testing.B) {
	asked := make(chan time.Time, 1)
	c := newCluster(b, func(s step) {
		if asked <- time.Now(); s.results == nil {
			s.call("ask", `{"question": "Well?"}`)
			return
		}
		<-s.Context().Done()
		asked <- time.Now()
	}, "fsync=on")
	c.worker(c.home)
	took := map[string][]time.Duration{}
	timed := func(what string, act func()) {
		began := time.Now()
		act()
		took[what] = append(took[what], (<-asked).Sub(began))
	}
	for b.Loop() {
		session := c.Session(nil)
		timed("prompt", func() { c.Prompt(session, "Do <it>") })
		c.Await(session, event.Waiting)
		request := only[event.RequestOpened](c.log(session))[0].ID
		timed("decision", func() { c.Do("POST /v1/requests/"+request, `{"answer": "yes"}`).Want(http.StatusOK) })
		timed("cancel", func() { c.Do("POST "+session+"/cancel", "{}") })
	}
	for what, all := range took {
		slices.Sort(all)
		b.ReportMetric(all[len(all)/2].Seconds()*1000, what+"-ms")
		b.ReportMetric(all[len(all)-1].Seconds()*1000, what+"-worst-ms")
	}
}
