// Package metrics counts what a server does, and writes that in Prometheus' text format.
package metrics

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"runtime"
	"runtime/metrics"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/internal/resource"
)

// maxSeries bounds a family, since callers choose the names of models and tools. More are counted under "other".
const maxSeries = 1000

// Figures are safe for concurrent use.
type Figures struct {
	mu       sync.Mutex
	families []*family

	requests, latency, turns, resumes, steps, tokens, cost, calls *family
	sessions, jobs, oldest, staff, goroutines, memory             *family
}

type family struct {
	name, kind, help string
	labels           []string
	series           map[string]float64 // by what follows the name
}

// New returns figures that are all zero.
func New(version string, workers int) *Figures {
	f := &Figures{}
	add := func(name, kind, help string, labels ...string) *family {
		f.families = append(f.families, &family{name, kind, help, labels, map[string]float64{}})
		return f.families[len(f.families)-1]
	}
	add("pawl_build_info", "gauge", "The build that is serving.", "version").add("", 1, version)
	add("pawl_start_time_seconds", "gauge", "When it began to serve.").add("", float64(time.Now().Unix()))
	add("pawl_workers", "gauge", "How many turns may run at once.").add("", float64(workers))
	f.sessions = add("pawl_sessions", "gauge", "Sessions whose turn has not finished, in the whole store.", "status")
	f.jobs = add("pawl_queue_jobs", "gauge", "A cluster's jobs: running, ready for a free worker, or for later.", "pool", "state")
	f.oldest = add("pawl_queue_wait_seconds", "gauge", "For how long a pool's oldest job has been ready.", "pool")
	f.staff = add("pawl_pool_workers", "gauge", "Processes that take a pool's turns.", "pool")
	f.turns = add("pawl_turns_total", "counter", "Times that a turn finished, paused or began to wait.", "status")
	f.resumes = add("pawl_recoveries_total", "counter", "Interrupted turns that were taken up.")
	f.steps = add("pawl_model_calls_total", "counter", "Model calls.", "model", "outcome")
	f.tokens = add("pawl_tokens_total", "counter", "Tokens of model calls.", "model", "kind")
	f.cost = add("pawl_cost_dollars_total", "counter", "What model calls with a known price cost.", "model")
	f.calls = add("pawl_tool_calls_total", "counter", "Tool calls.", "tool", "outcome")
	f.requests = add("pawl_http_requests_total", "counter", "Requests that were answered.", "route", "status")
	f.latency = add("pawl_http_request_duration_seconds", "histogram", "How long answers took, streams apart.", "le")
	f.goroutines = add("go_goroutines", "gauge", "Goroutines.")
	f.memory = add("go_memory_bytes", "gauge", "Memory that the Go runtime has, and has not given back.")
	f.resumes.add("", 0)
	return f
}

func (f *family) add(suffix string, n float64, values ...string) {
	key := f.key(suffix, values)
	if _, known := f.series[key]; !known && len(f.series) >= maxSeries {
		key = f.key(suffix, slices.Repeat([]string{"other"}, len(values)))
	}
	f.series[key] += n
}

func (f *family) key(suffix string, values []string) string {
	if len(values) == 0 {
		return suffix
	}
	pairs := make([]string, len(values))
	for i, v := range values {
		v = strings.ReplaceAll(strings.ReplaceAll(strings.ToValidUTF8(v, "?"), `\`, `\\`), `"`, `\"`)
		pairs[i] = f.labels[i] + `="` + strings.ReplaceAll(v, "\n", `\n`) + `"`
	}
	return suffix + "{" + strings.Join(pairs, ",") + "}"
}

// Request counts one that has been answered.
func (f *Figures) Request(route string, status int, took time.Duration) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.requests.add("", 1, route, strconv.Itoa(status))
	if strings.HasSuffix(route, "/events") || route == "POST /agui" {
		return
	}
	for _, bound := range []string{"0.001", "0.005", "0.025", "0.1", "0.5", "2.5", "+Inf"} {
		n := 0.0
		if most, _ := strconv.ParseFloat(bound, 64); took.Seconds() <= most {
			n = 1
		}
		f.latency.add("_bucket", n, bound)
	}
	f.latency.add("_count", 1)
	f.latency.add("_sum", took.Seconds())
}

// Event counts one of a turn that this server drives.
func (f *Figures) Event(e event.Event) {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch d := e.Data.(type) {
	case event.TurnFinished, event.TurnPaused, event.TurnWaiting:
		f.turns.add("", 1, string(event.Running.After(d)))
	case event.TurnResumed:
		if d.From == event.Interrupted {
			f.resumes.add("", 1)
		}
	case event.StepFinished:
		f.spend(d.Model, "ok", d.Usage)
	case event.StepFailed:
		f.spend(d.Model, d.Fault, d.Usage)
	case event.UsageSpent:
		f.spend(d.Model, "ok", d.Usage)
	case event.ToolFinished:
		outcome := "ok"
		if d.DeniedBy != "" {
			outcome = "denied"
		} else if d.Failed || d.Lost {
			outcome = "failed"
		}
		f.calls.add("", 1, d.Name, outcome)
	}
}

func (f *Figures) spend(model, outcome string, u event.Usage) {
	f.steps.add("", 1, model, outcome)
	f.cost.add("", u.Cost, model)
	f.tokens.add("", float64(u.Input), model, "input")
	f.tokens.add("", float64(u.Output), model, "output")
	f.tokens.add("", float64(u.CacheRead), model, "cache_read")
	f.tokens.add("", float64(u.CacheWrite), model, "cache_write")
}

// Handler answers a scrape. It asks for the pools only in a cluster, where counting them is cheap.
func (f *Figures) Handler(db backend.Store, queues func(context.Context) ([]resource.Pool, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var pools []resource.Pool
		open, err := db.Open(r.Context())
		if _, inCluster := db.(backend.Cluster); inCluster && err == nil {
			pools, err = queues(r.Context())
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
		_, _ = io.WriteString(w, f.text(open, pools))
	})
}

func (f *Figures) text(open map[event.Status]int, pools []resource.Pool) string {
	memory := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(memory)
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, gauge := range []*family{f.sessions, f.jobs, f.oldest, f.staff} {
		clear(gauge.series)
	}
	for _, p := range pools {
		f.jobs.add("", float64(p.Running), p.Pool, "running")
		f.jobs.add("", float64(p.Ready), p.Pool, "ready")
		f.jobs.add("", float64(p.Later), p.Pool, "later")
		f.oldest.add("", max(time.Since(cmp.Or(p.Oldest, time.Now())), 0).Round(time.Millisecond).Seconds(), p.Pool)
		f.staff.add("", float64(p.Workers), p.Pool)
	}
	for _, status := range []event.Status{event.Queued, event.Running, event.Waiting, event.Paused} {
		f.sessions.add("", float64(open[status]), string(status))
	}
	f.goroutines.series[""], f.memory.series[""] = float64(runtime.NumGoroutine()), float64(memory[0].Value.Uint64()-memory[1].Value.Uint64())

	var text strings.Builder
	for _, family := range f.families {
		fmt.Fprintf(&text, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", family.name, family.help, family.kind)
		// The last bucket must come after the others.
		order := func(a, b string) int {
			return strings.Compare(strings.Replace(a, "+Inf", "Inf", 1), strings.Replace(b, "+Inf", "Inf", 1))
		}
		for _, key := range slices.SortedFunc(maps.Keys(family.series), order) {
			fmt.Fprintln(&text, family.name+key, strconv.FormatFloat(family.series[key], 'f', -1, 64))
		}
	}
	return text.String()
}
