package queue_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/pgtest"
	st "github.com/pawl-runtime/pawl/internal/server/servertest"
	"github.com/pawl-runtime/pawl/store"
)

// noteWriters has the database itself say which process added each event.
const noteWriters = `CREATE TABLE pawl.writers (log bigint, seq bigint, name text DEFAULT current_setting('application_name'));
	CREATE FUNCTION pawl.note() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO pawl.writers VALUES (NEW.log, NEW.seq); RETURN NULL; END';
	CREATE TRIGGER note AFTER INSERT ON pawl.events FOR EACH ROW EXECUTE FUNCTION pawl.note()`

// The seed, which PAWL_TEST_SEED may set, orders the faults, picks their victims, and times the commands and the replies.
func TestTurnsSurviveKilledAndFrozenWorkersAndRestartsOfTheDatabase(t *testing.T) {
	t.Parallel()
	const turns, commands = 200, 2
	seed, _ := strconv.ParseUint(os.Getenv("PAWL_TEST_SEED"), 10, 64)
	c := newCluster(t, func(s step) {
		turn, _ := strconv.ParseUint(s.prompt, 10, 64)
		dice := rand.New(rand.NewPCG(seed, turn<<8+uint64(len(s.results))))
		time.Sleep(time.Duration(dice.IntN(150)) * time.Millisecond)
		if len(s.results) < commands {
			s.bash(fmt.Sprintf("echo %s.%d >> count; sleep 0.%d", s.prompt, len(s.results), dice.IntN(4)))
		} else {
			s.say("Done.")
		}
	})
	st.Check(t, pgtest.Exec(c.url, noteWriters))
	homes, workers := []string{c.home, c.home, c.newHome()}, make([]*process, 3)
	for i := range workers {
		workers[i] = c.worker(homes[i], "--workers", "6")
	}

	dice := rand.New(rand.NewPCG(seed, 0))
	faults := strings.Fields("kill kill kill kill freeze freeze restart restart")
	dice.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
	var sessions []string
	for _, fault := range faults {
		ran := strings.Count(read(c.work, "count"), "\n") + dice.IntN(20)
		for range turns / len(faults) {
			sessions = append(sessions, c.begin(fmt.Sprint(len(sessions))))
		}
		until(t, "commands run", func() bool { return strings.Count(read(c.work, "count"), "\n") > ran })
		switch i := dice.IntN(len(workers)); fault {
		case "kill":
			workers[i].kill()
			workers[i] = c.worker(homes[i], "--workers", "6")
		case "freeze":
			workers[i].signal(syscall.SIGSTOP)
			frozen := time.Now()
			c.settle()
			until(t, "its lease ends", func() bool {
				return pgtest.Exec(c.url, fmt.Sprintf("SELECT 1 / (count(*) = 0)::int FROM pawl.holders WHERE about ->> 'pid' = '%d' AND expires > now()", workers[i].Process.Pid)) == nil
			})
			t.Logf("all turns were done %.1f s after a freeze", time.Since(frozen).Seconds())
			workers[i].signal(syscall.SIGCONT)
		case "restart":
			c.pg.Restart()
		}
		// A turn that three faults in a row hit before it has moved would rightly pause.
		c.settle()
	}

	ran, recoveries, unknown := strings.Fields(read(c.work, "count")), 0, 0
	for i, session := range sessions {
		log := c.log(session)
		results, ends := only[event.ToolFinished](log), only[event.TurnFinished](log)
		if len(results) != commands || len(ends) != 1 || ends[0].Status != event.Completed {
			t.Fatalf("turn %d has %v", i, log)
		}
		for n, result := range results {
			if result.Lost {
				unknown++
			} else if result.Failed || !slices.Contains(ran, fmt.Sprintf("%d.%d", i, n)) {
				t.Errorf("turn %d was told %+v", i, result)
			}
		}
		recoveries += len(only[event.TurnResumed](log))
		c.checkWriters(session, log)
	}
	if slices.Sort(ran); len(slices.Compact(slices.Clone(ran))) != len(ran) {
		t.Errorf("a command ran twice: %v", ran)
	}
	if t.Logf("%d recoveries, %d unknown outcomes", recoveries, unknown); recoveries == 0 {
		t.Error("no fault hit a turn")
	}
	c.Do("GET /healthz", nil).Want(http.StatusOK)
}

func (c *cluster) settle() {
	c.t.Helper()
	var open []store.Session
	var err error
	for range 3 {
		if st.Eventually(func() bool {
			time.Sleep(50 * time.Millisecond)
			open, err = c.db.Sessions(c.t.Context(), store.Filter{Open: true})
			return err == nil && open == nil
		}) {
			return
		}
	}
	c.t.Fatalf("%d turns never ended (%v): %+v", len(open), err, open[:min(len(open), 1)])
}

// checkWriters wants no gap, and each event of a turn's work from the process that last took it up.
func (c *cluster) checkWriters(session string, log []event.Event) {
	conn, err := pgx.Connect(c.t.Context(), c.url)
	st.Check(c.t, err)
	defer conn.Close(c.t.Context())
	rows, _ := conn.Query(c.t.Context(), "SELECT name FROM pawl.writers JOIN pawl.logs ON id = log WHERE session = $1 ORDER BY seq", log[0].Session)
	writers, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if st.Check(c.t, err); len(writers) != len(log) {
		c.t.Fatalf("%s has %d events of %d writes", session, len(log), len(writers))
	}
	var holder string
	for i, e := range log {
		switch e.Data.(type) {
		case event.TurnStarted, event.TurnResumed:
			holder = writers[i]
		}
		if e.Seq != int64(i+1) || holder != "" && writers[i] != holder {
			c.t.Errorf("event %d of %s is %v, by %s while %s held it", i+1, session, e, writers[i], holder)
		}
	}
}
