package queue_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/pgtest"
	"github.com/pawl-runtime/pawl/internal/resource"
	st "github.com/pawl-runtime/pawl/internal/server/servertest"
)

// gated runs one command, which lasts until there is a file with the prompt's name.
func gated(s step) {
	if s.results == nil {
		s.bash(fmt.Sprintf("echo %s >> count; echo early; for i in $(seq 1500); do test -e %[1]s && break; sleep 0.02; done; echo late", s.prompt))
	} else {
		s.say("Done.")
	}
}

func TestACommandIsRecoveredOnItsOwnMachineAndUnknownOnAnother(t *testing.T) {
	t.Parallel()
	c := newCluster(t, gated)
	w := c.worker(c.home)
	for _, next := range []struct{ name, home string }{{"same", c.home}, {"other", c.newHome()}} {
		session := c.begin(next.name)
		until(t, "the command runs", func() bool { return strings.Contains(read(c.work, "count"), next.name) })
		w.kill()
		w = c.worker(next.home)
		until(t, "it is taken up", func() bool { return only[event.TurnResumed](c.log(session)) != nil })
		c.touch(next.name)
		c.Await(session, event.Completed)
		if result := only[event.ToolFinished](c.log(session))[0]; result.Lost != (next.name == "other") || !result.Lost && !strings.Contains(result.Text, "early\nlate") {
			t.Errorf("on the %s machine the result is %+v", next.name, result)
		}
	}
	if got := read(c.work, "count"); got != "same\nother\n" {
		t.Errorf("the commands were %q", got)
	}
}

func TestAWorkerThatIsStoppedFinishesItsCallAndPassesTheTurnOn(t *testing.T) {
	t.Parallel()
	c := newCluster(t, gated)
	w := c.worker(c.home, "--drain", "1m")
	session := c.begin("a")
	until(t, "the command runs", func() bool { return read(c.work, "count") != "" })
	w.signal(syscall.SIGTERM)
	until(t, "it drains", func() bool {
		return pgtest.Exec(c.url, "SELECT 1 / count(*) FROM pawl.holders WHERE about ->> 'draining' = 'true'") == nil
	})
	later := c.begin("b")
	c.touch("a")
	st.Check(t, w.Wait())
	if log := c.log(session); len(only[event.ToolFinished](log)) != 1 || only[event.TurnReleased](log) == nil || only[event.TurnStarted](c.log(later)) != nil {
		t.Fatalf("the logs are %v and %v", log, c.log(later))
	}

	w = c.worker(c.newHome(), "--drain", "0s")
	c.Await(session, event.Completed)
	until(t, "the next command runs", func() bool { return strings.Contains(read(c.work, "count"), "b") })
	w.signal(syscall.SIGTERM)
	st.Check(t, w.Wait())
	c.touch("b")
	c.Await(later, event.Interrupted)
}

func TestTheTurnOfAWorkerThatIsStoppedGoesOnBeforeThoseThatAreQueued(t *testing.T) {
	t.Parallel()
	c := newCluster(t, gated)
	w := c.worker(c.home, "--workers", "1", "--drain", "0s")
	begun := c.begin("a")
	until(t, "the command runs", func() bool { return read(c.work, "count") != "" })
	queued := c.begin("b")
	w.signal(syscall.SIGTERM)
	st.Check(t, w.Wait())
	c.touch("a")
	c.touch("b")

	c.worker(c.home, "--workers", "1")
	c.Await(begun, event.Completed)
	c.Await(queued, event.Completed)
	if a, b := c.log(begun), c.log(queued); b[len(b)-1].Time.Before(a[len(a)-1].Time) {
		t.Error("the queued turn went first")
	}
}

func TestAnyServerStreamsAReplyWholeAndDirectsItsTurn(t *testing.T) {
	t.Parallel()
	more := make(chan struct{})
	c := newCluster(t, func(s step) {
		switch {
		case s.prompt == "hang":
			s.say("Going on. ")
			<-s.Context().Done()
		case s.results == nil:
			s.say("Héron, " + strings.Repeat("鷺", 5000) + ". ")
			<-more
			s.say("And the rest.")
			s.call("ask", `{"question": "Well?"}`)
		default:
			s.say("You said " + s.results[0])
		}
	})
	c.worker(c.newHome())
	session, whole := c.begin("talk"), "Héron, "+strings.Repeat("鷺", 5000)+". And the rest."
	heard := func(server st.Client) func(enough func(string, event.Event) bool) string {
		var text strings.Builder
		frames := st.Frames[event.Event](server, "GET "+session+"/events", nil)
		return func(enough func(string, event.Event) bool) string {
			for e := range frames {
				if d, ok := e.Data.(event.TextDelta); ok {
					text.WriteString(d.Text)
				}
				if enough(text.String(), e) {
					break
				}
			}
			return text.String()
		}
	}
	var watchers []func(func(string, event.Event) bool) string
	for _, server := range []st.Client{c.Client, c.serve(), c.Client} { // the last two come in mid-reply
		w := heard(server)
		w(func(text string, _ event.Event) bool { return strings.Contains(text, "鷺.") })
		watchers = append(watchers, w)
	}
	close(more)
	for i, w := range watchers {
		if got := w(func(_ string, e event.Event) bool { return e.Data.Type() == event.TurnWaiting{}.Type() }); got != whole {
			t.Errorf("watcher %d got %d bytes of %d", i, len(got), len(whole))
		}
	}
	c.Do("POST /v1/requests/"+only[event.RequestOpened](c.log(session))[0].ID, `{"answer": "yes"}`).Want(http.StatusOK)
	c.Await(session, event.Completed)

	session = c.begin("hang")
	heard(c.Client)(func(text string, _ event.Event) bool { return text != "" })
	c.Do("POST "+session+"/cancel", "{}")
	c.Await(session, event.Cancelled)
}

func TestJobsKeepPawlsOrder(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	var order []string
	c := newCluster(t, func(s step) {
		mu.Lock()
		defer mu.Unlock()
		if s.results == nil {
			order = append(order, s.prompt)
		}
		if s.prompt == "holder" && s.results == nil {
			s.call("ask", `{"question": "Well?"}`)
		} else {
			s.say("Done.")
		}
	})
	ran := func(want string) {
		t.Helper()
		var got string
		st.Eventually(func() bool {
			mu.Lock()
			defer mu.Unlock()
			got = strings.Join(order, " ")
			return len(got) >= len(want)
		})
		if got != want {
			t.Fatalf("the turns ran as %q, want %q", got, want)
		}
		mu.Lock()
		defer mu.Unlock()
		order = nil
	}
	for i, priority := range []int{-100, 0, 7, -1, 100, 0, 8} {
		c.begin(fmt.Sprint(i), fmt.Sprint(`"priority": `, priority))
	}
	c.worker(c.home, "--workers", "1")
	ran("4 6 2 1 5 3 0")

	due := time.Now().Add(500 * time.Millisecond)
	later := c.begin("later", fmt.Sprintf(`"not_before": %q`, due.Format(time.RFC3339Nano)))
	ran("later")
	if log := c.log(later); log[len(log)-1].Time.Before(due) {
		t.Error("it ran early")
	}

	c.worker(c.home)
	holder := c.begin("holder", `"serial": "k"`)
	c.Await(holder, event.Waiting)
	for i, priority := range []int{0, 5, 0} {
		c.begin(fmt.Sprint(i), `"serial": "k"`, fmt.Sprint(`"priority": `, priority))
	}
	c.Prompt(c.Session(nil), "Do <free>")
	ran("holder free")
	c.Prompt(holder, resource.Prompt{Prompt: "Do <next>", Serial: "k"})
	c.Do("POST /v1/requests/"+only[event.RequestOpened](c.log(holder))[0].ID, `{"answer": "yes"}`).Want(http.StatusOK)
	ran("1 0 2 next")
}

func TestAJobForNextWeekDoesNotKeepASessionFromBeingRecovered(t *testing.T) {
	t.Parallel()
	c := newCluster(t, gated)
	const putOff = "UPDATE pawl.river_job SET state = 'available', scheduled_at = now() + interval '7 days' WHERE kind = 'session'"
	session := c.begin("a")
	st.Check(t, pgtest.Exec(c.url, putOff))
	w := c.worker(c.home)
	until(t, "a worker that starts finds it", func() bool { return read(c.work, "count") != "" })

	c.worker(c.home)
	st.Check(t, pgtest.Exec(c.url, putOff))
	w.kill()
	c.touch("a")
	c.Await(session, event.Completed)
}

func TestAPromptIsNotRecordedWithoutItsJob(t *testing.T) {
	t.Parallel()
	c := newCluster(t, gated)
	session := c.Session(nil)
	st.Check(t, pgtest.Exec(c.url, "ALTER TABLE pawl.river_job ADD CONSTRAINT refuse CHECK (false)"))
	c.Do("POST "+session+"/turns", `{"prompt": "Do <a>"}`).Want(http.StatusInternalServerError)
	if only[event.TurnQueued](c.log(session)) != nil {
		t.Error("the prompt is in the log")
	}
}

func TestATurnThatCannotBeginLetsTheNextHaveItsSerialKey(t *testing.T) {
	t.Parallel()
	c := newCluster(t, func(s step) { s.say("Done.") })
	path := filepath.Join(c.home, "config.toml")
	settings := read(path)
	st.Check(t, os.WriteFile(path, fmt.Appendf(nil, "%s[providers.gone]\nbase_url = '%s/v1'\ncontext_window = 100000\n", settings, c.model), 0o600))
	first := c.begin("a", `"serial": "k"`, `"model": "gone/m"`)
	second := c.begin("b", `"serial": "k"`)
	st.Check(t, os.WriteFile(path, []byte(settings), 0o600))
	c.worker(c.home)
	c.Await(second, event.Completed)
	c.Await(first, event.Queued)
}

func TestATurnThatAWorkerCannotTakeUpSaysWhy(t *testing.T) {
	t.Parallel()
	c := newCluster(t, gated)
	session := c.begin("a")
	st.Check(t, os.WriteFile(filepath.Join(c.home, "config.toml"), nil, 0o600)) // which had the provider
	c.worker(c.home)
	until(t, "the session says so", func() bool {
		return strings.Contains(st.As[resource.Session](c.Do("GET "+session, nil)).Problem, "local")
	})
}
