package hook

import (
	"context"
	"slices"

	"github.com/pawl-runtime/pawl/model"
)

// StopAfter completes a turn once one of the named tools has succeeded, without another model call.
func StopAfter(tools ...string) Hook {
	return Hook{Name: "stop-after", BeforeStep: func(_ context.Context, s *Step) error {
		for _, m := range slices.Backward(s.Messages) {
			if m.Role != model.Result {
				break
			}
			if !m.Failed && slices.Contains(tools, m.Call.Name) {
				s.Stop = m.Call.Name + " was called"
			}
		}
		return nil
	}}
}
