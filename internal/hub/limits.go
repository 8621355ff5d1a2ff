package hub

import (
	"cmp"
	"context"
	"slices"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/store"
)

// SetLimits changes those of the turn under way.
func (h *Hub) SetLimits(ctx context.Context, c access.Caller, s store.Session, asked event.Limits) error {
	if err := cmp.Or(h.MayDirect(c, s), h.checkLimits(c, s.Settings, asked)); err != nil {
		return err
	}
	limits, _ := limit(c, s.Settings.Limits, asked)
	return h.App.Session(s.ID).SetLimits(ctx, limits)
}

func (h *Hub) checkLimits(c access.Caller, s event.Settings, asked event.Limits) error {
	config, err := h.App.Config(s)
	if err != nil {
		return err
	}
	most := config.Limits.Event()
	most.Rounds = app.GoalRounds
	_, err = limit(c, most, asked)
	return err
}

// limit returns limits with what a caller asks: a number above zero sets one, and one below lifts it.
func limit(c access.Caller, l, asked event.Limits) (_ event.Limits, err error) {
	raised := []bool{
		setLimit(&l.Steps, asked.Steps), setLimit(&l.Calls, asked.Calls), setLimit(&l.Tokens, asked.Tokens),
		setLimit(&l.Cost, asked.Cost), setLimit(&l.Seconds, asked.Seconds), setLimit(&l.Rounds, asked.Rounds),
	}
	if slices.Contains(raised, true) && !c.Admin {
		err = resource.Forbiddenf("only an administrator can go past the server's limits")
	}
	return l, err
}

func setLimit[T int64 | float64](l *T, asked T) (raised bool) {
	raised = *l > 0 && (asked < 0 || asked > *l)
	if asked != 0 {
		*l = max(asked, 0)
	}
	return raised
}
