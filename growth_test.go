package pawl_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/spill"
	"github.com/pawl-runtime/pawl/model"
	"github.com/pawl-runtime/pawl/model/modeltest"
	"github.com/pawl-runtime/pawl/tool"
)

func TestTheStoreGrowsByWhatAStepAddsAndNotByItsFragmentsOrItsHistory(t *testing.T) {
	const stepSize = 2000 // in 200 fragments and a result
	stored := func(steps int) int64 {
		w, n := newWorld(t), 0
		m := &modeltest.Model{Answer: func(context.Context, *model.Request) (model.Reply, error) {
			if n++; n > steps {
				return done, nil
			}
			return reply(say(strings.Repeat("Hmm. ", 200)), call("dig", fmt.Sprintf(`{"Mark":%d,"Size":1000}`, n))), nil
		}}
		p := w.start(pawl.Agent{Model: m, Tools: []tool.Tool{dig}})
		p.run(event.Completed)
		p.crash()
		file, err := os.Stat(filepath.Join(w.home, "pawl.db"))
		check(t, err)
		return file.Size()
	}
	if each := (stored(80) - stored(20)) / 60; each < stepSize || each > 3*stepSize {
		t.Errorf("a step of %d bytes adds %d to the file", stepSize, each)
	}
}

func TestTheEndOfATurnRemovesOutputThatHasExpired(t *testing.T) {
	w, past := newWorld(t), time.Now().Add(-spill.Retention-time.Hour)
	old := filepath.Join(w.home, "output", "s_old", "a.out")
	check(t, os.MkdirAll(filepath.Dir(old), 0o700))
	check(t, os.WriteFile(old, nil, 0o600))
	check(t, os.Chtimes(old, past, past))
	p := w.start(pawl.Agent{Model: modeltest.Script(done)})
	p.run(event.Completed)
	p.crash()
	_, err := os.Stat(old)
	is(t, err, os.ErrNotExist)
}
