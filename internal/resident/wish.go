package resident

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"
	"unicode"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/calendar"
	"github.com/pawl-runtime/pawl/internal/diary"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/policy"
	"github.com/pawl-runtime/pawl/sandbox"
	"github.com/pawl-runtime/pawl/store"
)

const (
	maxObjective = 32 << 10
	maxRest      = 24 * time.Hour

	// These bound a step that nothing else does.
	defaultModelCalls, defaultSeconds = 50, 30 * 60
)

// adopt gives a record what is wished and the caller for its owner, if a step could do that with the caller's rights.
func (rs *Residents) adopt(ctx context.Context, c access.Caller, r *record, wish resource.NewResident) error {
	wish.Name = strings.TrimSpace(wish.Name)
	if err := check(wish); err != nil {
		return err
	}
	wish.Permissions = cmp.Or(wish.Permissions, string(policy.Plan))
	wish.Unattended = cmp.Or(wish.Unattended, new(true))
	session, vetted, err := rs.vet(ctx, c, r.ID, wish, "")
	if err != nil {
		return err
	}
	wish.Objective, wish.Project = vetted.Prompt, session.Settings.Owner.Project
	r.Wish, r.Owner = wish, event.Owner{Project: wish.Project, User: c.User, Key: c.Key}
	return nil
}

func check(wish resource.NewResident) error {
	planning := strings.EqualFold(cmp.Or(wish.Permissions, string(policy.Plan)), string(policy.Plan))
	connects := wish.Network != "" && !strings.EqualFold(wish.Network, string(sandbox.NetworkOff))
	switch {
	case strings.ContainsFunc(wish.Name, func(r rune) bool { return unicode.IsControl(r) || r == '/' }),
		strings.HasPrefix(strings.ToLower(wish.Name), idKind+"_"), wish.Name == ".", wish.Name == "..":
		return resource.Invalidf("a resident's name is text on one line, with no slash, and does not begin with %s_ as ids do", idKind)
	case strings.TrimSpace(wish.Objective) == "":
		return resource.Invalidf("the objective is empty")
	case len(wish.Objective) > maxObjective:
		return resource.Invalidf("an objective has at most %d KiB: put the rest in a file, and name that", maxObjective>>10)
	case wish.Cron != "" && wish.Every != "":
		return resource.Invalidf("give cron or every, not both")
	case planning && (connects || strings.EqualFold(wish.Sandbox, string(sandbox.Workspace))):
		return resource.Invalidf("in the mode plan, a resident's default, commands can neither write nor reach a network: " +
			"give the permissions edit, with the sandbox read-only if it is only to read")
	}
	_, err := calendar.Zone(wish.Zone)
	if w := scheduleOf(wish); err == nil && w != (calendar.When{}) {
		_, err = w.First(now())
	}
	if rest := time.Duration(0); err == nil && wish.Rest != "" {
		if rest, err = calendar.Interval(wish.Rest); rest > maxRest {
			err = errors.New("the rest between steps is at most 24h")
		}
	}
	if err != nil {
		return resource.Invalidf("%v", err)
	}
	return nil
}

// vet returns the session that a step would have, and its prompt without secrets. It makes neither.
func (rs *Residents) vet(ctx context.Context, c access.Caller, id string, wish resource.NewResident, told string) (store.Session, resource.Prompt, error) {
	wasSignedIn := c.MayLoosen()
	c.SignedIn = false
	var p resource.Prompt
	session, err := rs.hub.Preview(ctx, c, diary.Source(id), resource.NewSession{Project: wish.Project, Choices: wish.Choices})
	if err == nil {
		p, err = rs.hub.Vet(ctx, c, session, rs.promptOf(wish, session, wish.Daily, told))
	}
	if problem, ok := errors.AsType[*resource.Problem](err); ok && problem.Code == "forbidden" && wasSignedIn {
		err = resource.Forbiddenf("a resident is never signed in: %v", err)
	} else if unpriced, ok := errors.AsType[*app.UnpricedError](err); ok && wish.Daily.Cost > 0 {
		err = resource.Invalidf("the price of %s is not known, so a daily cost cannot bound it: give its [providers] entry a price, or bound its tokens", unpriced.Model)
	}
	return session, p, err
}

// promptOf returns that of a step which may spend what is left of the day.
func (rs *Residents) promptOf(wish resource.NewResident, s store.Session, left resource.Allowance, told string) resource.Prompt {
	// Settings that cannot be read are the prompt's to report.
	config, _ := rs.hub.App.Config(s.Settings)
	l, most := *cmp.Or(wish.Limits, &event.Limits{}), config.Limits.Event()
	l.Steps, l.Seconds = cmp.Or(l.Steps, least(defaultModelCalls, most.Steps)), cmp.Or(l.Seconds, least(defaultSeconds, most.Seconds))
	if left.Tokens > 0 {
		l.Tokens = least(left.Tokens, cmp.Or(l.Tokens, most.Tokens))
	}
	if left.Cost > 0 {
		l.Cost = least(left.Cost, cmp.Or(l.Cost, most.Cost))
	}
	return resource.Prompt{Prompt: wish.Objective, Context: told, Choices: wish.Choices, Limits: &l, Goal: true, Check: wish.Check, Judge: wish.Judge}
}

// least returns the lower of two limits, of which the second may be none.
func least[T int64 | float64](limit, other T) T {
	if other <= 0 {
		return limit
	}
	return min(limit, other)
}
