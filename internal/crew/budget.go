package crew

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/hook"
	"github.com/pawl-runtime/pawl/internal/calendar"
)

// overBudget begins the reason of a turn that a budget stopped.
const overBudget = "the monthly budget of "

// A Budget bounds what a member and all those under it spend in a calendar month. Zero is no bound.
type Budget struct {
	Cost   float64 `toml:"monthly_cost,omitempty" json:"monthly_cost,omitempty" doc:"In US dollars."`
	Tokens int64   `toml:"monthly_tokens,omitempty" json:"monthly_tokens,omitempty"`
}

// Words returns "" for no bound.
func (b Budget) Words() string {
	var parts []string
	if b.Cost > 0 {
		parts = append(parts, fmt.Sprintf("$%g a month", b.Cost))
	}
	if b.Tokens > 0 {
		parts = append(parts, fmt.Sprintf("%d tokens a month", b.Tokens))
	}
	return strings.Join(parts, ", ")
}

// A Meter is [pawl.Runtime.Usage].
type Meter func(context.Context, pawl.Period) ([]pawl.DailyUsage, error)

// Source returns that of a member's sessions.
func Source(team, member string) string { return "team:" + team + "/" + member }

// MemberOf returns the team and the member that a session works for, if it does.
func MemberOf(o event.Owner) (team, member string, ok bool) {
	rest, ok := strings.CutPrefix(o.Source, "team:")
	team, member, _ = strings.Cut(rest, "/")
	return team, member, ok
}

// Spending returns what each member has spent in the month of now, with those under it.
// What a member spent that has left counts for those at the top.
func (c *Chart) Spending(ctx context.Context, meter Meter, team string, now time.Time) (map[string]event.Usage, error) {
	zone, err := calendar.Zone(c.Zone)
	if err != nil {
		return nil, err
	}
	year, month, _ := now.In(zone).Date()
	days, err := meter(ctx, pawl.Period{Since: time.Date(year, month, 1, 0, 0, 0, 0, zone), Zone: zone})
	spent := map[string]event.Usage{}
	for _, day := range days {
		of, member, _ := MemberOf(day.Owner)
		if of != team {
			continue
		}
		chain := c.Above(member)
		if chain == nil {
			chain = slices.DeleteFunc(slices.Clone(c.Members), func(m Member) bool { return m.Manager != "" })
		}
		for _, m := range chain {
			spent[m.Name] = spent[m.Name].Add(day.Usage)
		}
	}
	return spent, err
}

// OverBudget says which budget keeps a member from working, or returns "" if none does.
func (c *Chart) OverBudget(ctx context.Context, meter Meter, team, member string, now time.Time) (string, error) {
	bounded := slices.DeleteFunc(c.Above(member), func(m Member) bool { return m.Budget == Budget{} })
	if len(bounded) == 0 {
		return "", nil
	}
	spent, err := c.Spending(ctx, meter, team, now)
	for _, m := range bounded {
		if u := spent[m.Name]; m.Cost > 0 && u.Cost >= m.Cost {
			return fmt.Sprintf("%s%s, $%g, is spent", overBudget, m.Name, m.Cost), err
		} else if m.Tokens > 0 && u.Tokens() >= m.Tokens {
			return fmt.Sprintf("%s%s, %d tokens, is spent", overBudget, m.Name, m.Tokens), err
		}
	}
	return "", err
}

// BudgetHook stops a member's turn before a step for which there is no budget.
// It is asked at each step, and is no limit of the turn, since many turns draw on one budget at once.
func (l *Log) BudgetHook(member string, meter Meter) hook.Hook {
	return hook.Hook{Name: "budget", BeforeStep: func(ctx context.Context, step *hook.Step) error {
		chart, err := l.Chart(ctx)
		if err != nil {
			return err
		}
		if step.Usage.Unpriced && slices.ContainsFunc(chart.Above(member), func(m Member) bool { return m.Cost > 0 }) {
			return errors.New("monthly_cost cannot be kept, because a model with no known price was used: give it a price, or use monthly_tokens")
		}
		step.Stop, err = chart.OverBudget(ctx, meter, l.ID, member, time.Now())
		return err
	}}
}
