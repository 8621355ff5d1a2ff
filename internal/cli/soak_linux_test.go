package cli_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

var soakFor = flag.Duration("soak", 30*time.Minute, "how long BenchmarkSoak runs")

// soakModel has each turn run a command with much output, write a file and stream an answer.
func soakModel(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	mark := regexp.MustCompile(`mark-\d+`).Find(body)
	send := func(delta, finish string) {
		fmt.Fprintf(w, "data: {\"choices\": [{\"delta\": %s, \"finish_reason\": %s}]}\n\n", delta, finish)
		w.(http.Flusher).Flush()
	}
	call := func(name, args string) {
		quoted, _ := json.Marshal(args)
		send(fmt.Sprintf(`{"tool_calls": [{"index": 0, "function": {"name": %q, "arguments": %s}}]}`, name, quoted), "null")
	}
	switch bytes.Count(body, []byte(`"role":"tool"`)) {
	case 0:
		call("bash", fmt.Sprintf(`{"command": "echo %s >> runs; seq 20000; sleep 0.3"}`, mark))
	case 1:
		call("write", fmt.Sprintf(`{"path": "%s", "content": "x"}`, mark))
	default:
		for range 20 {
			send(`{"content": "word "}`, "null")
			time.Sleep(10 * time.Millisecond)
		}
	}
	send("{}", `"stop"`)
	fmt.Fprint(w, "data: [DONE]\n\n")
}

// BenchmarkSoak gives a server rounds of eight turns, of which one is cancelled, and each has a reader that leaves.
// In the first half the server is killed or stopped at a random instant of every other round. In the second it lives,
// and what it holds between rounds in the last fifth of that time is compared with the second fifth.
func BenchmarkSoak(b *testing.B) {
	model := httptest.NewServer(http.HandlerFunc(soakModel))
	defer model.Close()
	s, dice := newSite(b, ""), rand.New(rand.NewPCG(1, 2))
	s.check(os.WriteFile(filepath.Join(s.home, "config.toml"),
		fmt.Appendf(nil, "model = 'local/m'\n[providers.local]\nbase_url = '%s/v1'\ncontext_window = 128000", model.URL), 0o600))
	for b.Loop() {
		s.serve("--log-level", "warn")
		held, turns, kills := map[string][]float64{}, 0, 0
		for began := time.Now(); time.Since(began) < *soakFor; turns += 8 {
			calm := time.Since(began) > *soakFor/2
			kill := !calm && dice.IntN(2) == 0
			if s.soakRound(dice, turns, kill); kill {
				kills++
			}
			if time.Sleep(time.Second); calm {
				descriptors, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", s.server.Process.Pid))
				for what, n := range map[string]float64{"MB": s.megabytes("RssAnon"), "descriptors": float64(len(descriptors)), "processes": s.processes()} {
					held[what] = append(held[what], n)
				}
			}
		}
		for what, samples := range held {
			fifth := len(samples) / 5
			median := func(from int) float64 { return slices.Sorted(slices.Values(samples[from : from+fifth]))[fifth/2] }
			b.ReportMetric(median(fifth), what+"-early")
			b.ReportMetric(median(len(samples)-fifth), what+"-late")
		}
		b.ReportMetric(float64(turns), "turns")
		b.ReportMetric(float64(kills), "kills")
	}
}

func (s *site) soakRound(dice *rand.Rand, first int, kill bool) {
	var sessions []string
	for i := range 8 {
		id := s.do("POST /v1/sessions", "{}").ID
		stream, err := s.open("GET /v1/sessions/"+id+"/events", "")
		s.check(err)
		defer stream.Body.Close()
		s.do("POST /v1/sessions/"+id+"/turns", fmt.Sprintf(`{"prompt": "mark-%d"}`, first+i))
		sessions = append(sessions, id)
	}
	time.Sleep(time.Duration(dice.IntN(700)) * time.Millisecond)
	_, _ = s.try("POST /v1/sessions/"+sessions[7]+"/cancel", "{}") // unless it has ended
	if kill {
		s.check(s.server.Process.Signal([]syscall.Signal{syscall.SIGKILL, syscall.SIGKILL, syscall.SIGTERM}[dice.IntN(3)]))
		_ = s.server.Wait()
		s.serve("--log-level", "warn")
	}
	for i, id := range sessions {
		mark, status := fmt.Sprint("mark-", first+i), ""
		if !eventually(func() bool {
			status = s.do("GET /v1/sessions/"+id, "").Status
			return status == "completed" || i == 7 && status == "cancelled"
		}) {
			s.t.Fatalf("%s is %s:\n%s", mark, status, s.read(s.home, "log"))
		}
		if runs := strings.Count(s.read(s.work, "runs"), mark+"\n"); runs > 1 || status == "completed" && (runs == 0 || s.read(s.work, mark) != "x") {
			s.t.Fatalf("%s is %s, and its command ran %d times", mark, status, runs)
		}
		_ = os.Remove(filepath.Join(s.work, mark))
	}
	_ = os.Remove(filepath.Join(s.work, "runs"))
}

// processes counts those of the server's program, and those that work in its directory.
func (s *site) processes() (n float64) {
	program, _ := os.Readlink(fmt.Sprintf("/proc/%d/exe", s.server.Process.Pid))
	all, _ := filepath.Glob("/proc/[0-9]*")
	for _, p := range all {
		exe, _ := os.Readlink(p + "/exe")
		if cwd, _ := os.Readlink(p + "/cwd"); exe == program || cwd == s.work {
			n++
		}
	}
	return n
}
