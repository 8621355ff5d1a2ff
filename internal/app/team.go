package app

import (
	"context"
	"errors"

	"github.com/pawl-runtime/pawl/internal/crew"
	"github.com/pawl-runtime/pawl/store"
)

// addTeam makes a session that of a team's member. Its children keep to the budget, and do not speak for it.
func (a *App) addTeam(ctx context.Context, b *assembly) error {
	team, member, ok := crew.MemberOf(b.settings.Owner)
	if !ok {
		return nil
	}
	log, err := a.Teams.Get(ctx, team)
	if errors.Is(err, store.ErrNotFound) {
		return nil // it is an ordinary session now
	} else if err != nil {
		return err
	}
	b.dropAsking()
	chart, err := log.Chart(ctx)
	if b.Hooks = append(b.Hooks, log.BudgetHook(member, a.Usage)); b.settings.Parent.Session == "" {
		b.Tools, b.sections = append(b.Tools, log.Tools(&chart, member)...), append(b.sections, chart.Instructions(member))
	}
	return err
}
