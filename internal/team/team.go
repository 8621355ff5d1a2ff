// Package team says what a caller may do to teams of agents, and wakes their members.
//
// A wake is a prompt, appended through the hub with the rights that the team's owner has at that moment.
package team

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/internal/crew"
	"github.com/pawl-runtime/pawl/internal/hub"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/textfile"
)

const maxTeams = 100

// Teams are those of a hub. A method that takes a log relies on its having come from [Teams.Find] for the same caller.
type Teams struct{ hub *hub.Hub }

// Of returns the teams of a hub. Nobody is woken before [Teams.Run].
func Of(h *hub.Hub) Teams { return Teams{h} }

// List returns those that the caller may see.
func (t Teams) List(ctx context.Context, c access.Caller) ([]*crew.Log, error) {
	logs, err := t.hub.App.Teams.List(ctx)
	return slices.DeleteFunc(logs, func(l *crew.Log) bool { return !c.Scope().Holds(l.Owner()) }), err
}

// Find returns the team with an id or a name. One that the caller may not see is not found.
func (t Teams) Find(ctx context.Context, c access.Caller, ref string) (*crew.Log, error) {
	logs, err := t.List(ctx, c)
	switch logs = slices.DeleteFunc(logs, func(l *crew.Log) bool { return l.ID != ref && l.Name != crew.Name(ref) }); {
	case err != nil:
		return nil, err
	case len(logs) == 0:
		return nil, resource.NotFound("team", ref)
	case len(logs) > 1:
		return nil, resource.Conflictf("several projects have a team named %q: use its id", ref)
	}
	return logs[0], nil
}

// Apply makes a team of a file, or gives the file to the one with its name. The team then acts for the caller.
func (t Teams) Apply(ctx context.Context, c access.Caller, wish resource.TeamFile) (*crew.Log, error) {
	chart, err := crew.Parse(wish.File)
	if err != nil {
		return nil, resource.Invalidf("%v", err)
	}
	project, err := t.hub.Access.ProjectFor(ctx, c, wish.Project)
	if err != nil {
		return nil, err
	}
	all, err := t.hub.App.Teams.List(ctx)
	if err != nil {
		return nil, err
	}
	d := crew.Definition{File: textfile.LF(strings.TrimPrefix(wish.File, "\ufeff")), Chart: chart, Cwd: wish.Cwd, Owner: event.Owner{Project: project.ID}}
	if i := slices.IndexFunc(all, func(l *crew.Log) bool { return l.Project == project.ID && l.Name == chart.Name }); i >= 0 {
		return all[i], t.redefine(ctx, c, all[i], d)
	}
	if len(all) >= maxTeams {
		return nil, resource.Conflictf("a server has at most %d teams: delete one", maxTeams)
	}
	if err := t.adopt(ctx, c, &d); err != nil {
		return nil, err
	}
	l, err := t.hub.App.Teams.Create(ctx, crew.Author{User: c.User}, d)
	if errors.Is(err, backend.ErrExists) {
		return t.Apply(ctx, c, wish)
	}
	return l, err
}

func definition(ctx context.Context, l *crew.Log) (crew.Definition, error) {
	return crew.Read(ctx, l, func(s *crew.State) (crew.Definition, error) { return s.Definition, nil })
}

func (t Teams) redefine(ctx context.Context, c access.Caller, l *crew.Log, d crew.Definition) error {
	before, err := definition(ctx, l)
	d.Cwd = cmp.Or(d.Cwd, before.Cwd)
	if err == nil {
		err = t.adopt(ctx, c, &d)
	}
	if err == nil {
		_, err = Do(ctx, c, l, func(s *crew.State) (crew.Entry, error) { return s.Define(d) })
	}
	return err
}

// adopt makes the caller the owner, if each member could run with the caller's rights.
func (t Teams) adopt(ctx context.Context, c access.Caller, d *crew.Definition) (err error) {
	d.Owner.User, d.Owner.Key = c.User, c.Key
	for _, m := range d.Chart.Members {
		priced := slices.ContainsFunc(d.Chart.Above(m.Name), func(m crew.Member) bool { return m.Cost > 0 })
		if d.Cwd, err = t.vet(ctx, c, sessionOf(*d, m), priced); err != nil {
			return fmt.Errorf("the agent %s: %w", m.Name, err)
		}
	}
	return nil
}

// vet refuses a member's session that could not run, or has no price and needs one. It returns its directory.
func (t Teams) vet(ctx context.Context, c access.Caller, wish resource.NewSession, priced bool) (string, error) {
	c.SignedIn = false // as it never is at a wake
	s, err := t.hub.Preview(ctx, c, crew.Source("", ""), wish)
	if err != nil {
		return "", err
	}
	p := resource.Prompt{Prompt: "Wake.", Choices: wish.Choices}
	if priced {
		p.Limits = &event.Limits{Cost: math.SmallestNonzeroFloat64} // which anyone may ask for, but not of a model with no price
	}
	_, err = t.hub.Vet(ctx, c, s, p)
	if unpriced, ok := errors.AsType[*app.UnpricedError](err); ok && priced {
		err = resource.Invalidf("the price of %s is not known, so monthly_cost cannot bound it: give its [providers] entry a price, or use monthly_tokens", unpriced.Model)
	}
	return s.Settings.Dir, err
}

// Decide answers a proposal to hire. One whose budget could not be kept can only be denied.
func (t Teams) Decide(ctx context.Context, c access.Caller, l *crew.Log, d crew.Decision) error {
	wish, err := crew.Read(ctx, l, func(s *crew.State) (*resource.NewSession, error) {
		i := slices.IndexFunc(s.Hires, func(h crew.Hire) bool { return h.ID == d.Hire && h.State == crew.Proposed && h.Member.Cost > 0 })
		if i < 0 || !d.Approve {
			return nil, nil
		}
		boss, _ := s.Chart.Member(s.Hires[i].Member.Manager)
		return new(sessionOf(s.Definition, boss)), nil
	})
	if wish != nil {
		_, err = t.vet(ctx, c, *wish, true)
	}
	if err == nil {
		_, err = Do(ctx, c, l, func(s *crew.State) (crew.Entry, error) { return s.Decide(d) })
	}
	return err
}

func sessionOf(d crew.Definition, m crew.Member) resource.NewSession {
	s := m.Over(d.Chart.Setup)
	return resource.NewSession{Project: d.Owner.Project, Choices: resource.Choices{
		Cwd: d.Cwd, Agent: cmp.Or(s.Agent, app.AgentName), Model: s.Model, Effort: s.Effort,
		Permissions: s.Permissions, Sandbox: s.Sandbox, Network: s.Network, Unattended: new(true),
	}}
}

// Do appends a person's act.
func Do(ctx context.Context, c access.Caller, l *crew.Log, act func(*crew.State) (crew.Entry, error)) (crew.Entry, error) {
	return l.Append(ctx, "", func(s *crew.State) (crew.Entry, error) {
		e, err := act(s)
		e.By = crew.Author{User: c.User}
		return e, err
	})
}

// Pause keeps members from being woken, or lets them be again. Turns that are under way go on.
func Pause(ctx context.Context, c access.Caller, l *crew.Log, paused bool) error {
	_, err := Do(ctx, c, l, func(*crew.State) (crew.Entry, error) { return crew.Entry{Paused: &paused}, nil })
	return err
}

// Delete removes a team and cancels its turns. Its sessions stay.
func (t Teams) Delete(ctx context.Context, l *crew.Log) error {
	seats, err := active(ctx, l)
	if err == nil {
		err = l.Delete(ctx)
	}
	for _, seat := range seats {
		if err == nil && seat.Wake.Turn != "" && seat.Busy {
			err = t.abandon(ctx, seat.Work)
		}
	}
	return err
}
