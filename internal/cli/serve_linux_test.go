package cli_test

import (
	"bufio"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/store"
	"github.com/pawl-runtime/pawl/store/sqlite"
)

func (s *site) megabytes(field string) float64 {
	kB, _ := strconv.ParseFloat(regexp.MustCompile(field + `:\s*(\d+)`).FindStringSubmatch(s.read("/proc", strconv.Itoa(s.server.Process.Pid), "status"))[1], 64)
	return kB * 1024 / 1e6
}

// BenchmarkAThousandSessionsStreamAtOnce has a model that says nothing until all the turns have called
// it, and then twenty words a second to each for half a minute. Each session has a reader.
func BenchmarkAThousandSessionsStreamAtOnce(b *testing.B) {
	const sessions, words = 1000, 600
	for b.Loop() {
		var arrived sync.WaitGroup
		arrived.Add(sessions)
		model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodGet {
				return
			}
			arrived.Done()
			arrived.Wait()
			for range words {
				fmt.Fprint(w, "data: {\"choices\": [{\"delta\": {\"content\": \"word \"}}]}\n\n")
				w.(http.Flusher).Flush()
				time.Sleep(50 * time.Millisecond)
			}
			fmt.Fprint(w, "data: {\"choices\": [{\"delta\": {}, \"finish_reason\": \"stop\"}]}\n\ndata: [DONE]\n\n")
		}))
		s := newSite(b, "")
		s.check(os.WriteFile(filepath.Join(s.home, "config.toml"),
			fmt.Appendf(nil, "model = 'local/m'\n[providers.local]\nbase_url = '%s/v1'\ncontext_window = 128000", model.URL), 0o600))
		s.serve("--workers", strconv.Itoa(sessions), "--log-level", "warn")

		var readers sync.WaitGroup
		var fragments atomic.Int64
		began := time.Now()
		for range sessions {
			session := "/v1/sessions/" + s.do("POST /v1/sessions", "{}").ID
			stream, err := s.open("GET "+session+"/events", "")
			s.check(err)
			readers.Go(func() {
				defer stream.Body.Close()
				for lines := bufio.NewScanner(stream.Body); lines.Scan() && !strings.Contains(lines.Text(), `"turn.finished"`); {
					fragments.Add(int64(strings.Count(lines.Text(), `"text.delta"`)))
				}
			})
			s.do("POST "+session+"/turns", `{"prompt": "Speak."}`)
		}
		b.ReportMetric(time.Since(began).Seconds(), "s-to-prompt-all")
		readers.Wait()
		if model.Close(); fragments.Load() != sessions*words {
			b.Fatalf("the readers got %d fragments", fragments.Load())
		}
		b.ReportMetric(s.megabytes("VmHWM"), "peak-MB")
	}
}

// fill stores sessions of one turn, of which every tenth waits for a person.
func (s *site) fill(n int) {
	db, err := sqlite.Open(s.t.Context(), filepath.Join(s.home, "pawl.db"))
	s.check(err)
	defer db.Close()
	for i := range n {
		id, call := fmt.Sprint("s_", i), event.Call{ID: "c", Name: "ask", Args: []byte(`{"question":"Well?"}`)}
		data := []event.Data{
			event.SessionCreated{},
			event.TurnQueued{Prompt: "Do the task.", Settings: event.Settings{Agent: "pawl", Dir: s.work, Model: "local/m", Owner: event.Owner{User: "local", Source: "api"}}},
			event.TurnStarted{},
		}
		if i%10 == 0 {
			data = append(data, event.StepFinished{Parts: []event.Part{{Call: &call}}}, event.RequestOpened{ID: "r" + id, Kind: event.Question, Call: "c"}, event.TurnWaiting{})
		} else {
			data = append(data, event.StepFinished{Parts: []event.Part{{Text: "Done."}}}, event.TurnFinished{Status: event.Completed})
		}
		var batch store.Batch
		for seq, d := range data {
			batch.Events = append(batch.Events, event.Event{Seq: int64(seq + 1), Session: id, Turn: "t" + id, Time: time.Now(), Data: d})
		}
		s.check(db.Append(s.t.Context(), batch))
	}
}

// BenchmarkAHundredThousandSessions compares medians with those of a store of a thousand, whose pages are as full.
func BenchmarkAHundredThousandSessions(b *testing.B) {
	sites := []*site{newSite(b, ""), newSite(b, "")}
	sites[0].fill(1000)
	sites[1].fill(100_000)
	figures := map[string]*[2][]float64{}
	note := func(what string, i int, figure float64) {
		if figures[what] == nil {
			figures[what] = new([2][]float64)
		}
		figures[what][i] = append(figures[what][i], figure)
	}
	for b.Loop() {
		for round := range 30 {
			i, s := round%2, sites[round%2]
			timed := func(what string, f func()) {
				began := time.Now()
				f()
				note(what+"-ms", i, time.Since(began).Seconds()*1000)
			}
			timed("start", func() { s.serve(); s.do("GET /healthz", "") })
			for range 10 {
				timed("sessions", func() { s.do("GET /v1/sessions", "") })
				timed("waiting", func() { s.do("GET /v1/sessions?status=waiting", "") })
				timed("requests", func() { s.do("GET /v1/requests", "") })
			}
			note("resident-MB", i, s.megabytes("VmRSS"))
			s.check(s.server.Process.Signal(syscall.SIGTERM))
			s.check(s.server.Wait())
		}
	}
	median := func(all []float64) float64 { return slices.Sorted(slices.Values(all))[len(all)/2] }
	for what, f := range figures {
		b.ReportMetric(median(f[1]), what)
		b.ReportMetric(median(f[1])/median(f[0]), strings.Split(what, "-")[0]+"-ratio")
	}
}
