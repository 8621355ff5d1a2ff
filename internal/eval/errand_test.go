package eval

import (
	"testing"
	"time"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/model"
)

func TestTimeThatRunsOutIsExcusedOnlyIfTheProviderTookMuchOfIt(t *testing.T) {
	for wait, excused := range map[time.Duration]bool{time.Second: false, 10 * time.Minute: true} {
		var r reader
		fold := func(at time.Duration, data event.Data) {
			r.fold(event.Event{Time: time.Unix(0, 0).Add(at), Data: data})
		}
		fold(0, event.TurnQueued{})
		fold(0, event.TurnStarted{})
		fold(time.Second, event.StepFailed{Fault: string(model.Transient)})
		fold(time.Second+wait, event.StepStarted{})
		fold(30*time.Minute, event.TurnPaused{Reason: event.Limit, Limit: "seconds", Message: "too long"})
		if (r.setback != nil) != excused || (r.failure == "") != excused {
			t.Errorf("after a wait of %v it has %q and %+v", wait, r.failure, r.setback)
		}
	}
}
