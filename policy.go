package pawl

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"slices"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/state"
	"github.com/pawl-runtime/pawl/policy"
	"github.com/pawl-runtime/pawl/sandbox"
	"github.com/pawl-runtime/pawl/store"
)

// policy returns the one that is in force, as the log stands. A child's is its
// parent's, as that stands, with whatever its own agent and settings take away.
func (d *driver) policy() (p policy.Policy) {
	d.log.view(func(s *state.State) {
		p = d.rt.policyOf(&d.agent, d.log.session, s)
		p.Mode = p.Mode.Stricter(policy.Mode(d.log.heardMode))
	})
	if d.parent == nil {
		return p
	}
	above := d.parent.policy()
	if !slices.Equal(p.Sandbox.Dirs, above.Sandbox.Dirs) {
		// The parent's relative rules name other paths from here, and must hold for its own too.
		above.Sandbox = above.ForCommands()
	}
	p.Mode, p.Unattended = p.Mode.Stricter(above.Mode), p.Unattended || above.Unattended
	p.Rules = policy.Rules{Allow: above.Rules.Allow, Ask: union(p.Rules.Ask, above.Rules.Ask), Deny: union(p.Rules.Deny, above.Rules.Deny)}
	p.Sandbox.Masked = union(p.Sandbox.Masked, above.Sandbox.Masked)
	p.Sandbox.DeniedHosts = union(p.Sandbox.DeniedHosts, above.Sandbox.DeniedHosts)
	p.Sandbox.Protected = union(p.Sandbox.Protected, above.Sandbox.Protected)
	return p
}

// policyOf returns a session's own policy.
func (rt *Runtime) policyOf(a *Agent, session string, s *state.State) policy.Policy {
	settings := s.Turn.Settings
	network, hosts, err := sandbox.ParseNetwork(settings.Network)
	if err != nil { // a later release's, so none is the safe reading
		network = sandbox.NetworkOff
	}
	home, _ := os.UserHomeDir()
	p := policy.Policy{Mode: policy.Mode(settings.Mode), Rules: a.Rules, Home: home, Unattended: settings.Unattended}
	p.Rules.Allow = slices.Concat(a.Rules.Allow, s.Allowed)
	p.Sandbox = sandbox.Policy{
		Writes: sandbox.Writes(settings.Sandbox), Network: network, Hosts: hosts, DeniedHosts: a.Sandbox.DeniedHosts,
		Dirs:   workspace(settings),
		Masked: slices.Concat(a.Sandbox.Masked, settings.Masked),
		// Results name files there for the model to read.
		Protected: append(slices.Clip(a.Sandbox.Protected), rt.outputOf(session)),
	}
	return p
}

// Explain says what the policy would make of a call in the session's next turn,
// given these settings. Nothing runs, and the session need not exist.
func (s *Session) Explain(ctx context.Context, settings event.Settings, name string, args json.RawMessage) (policy.Verdict, error) {
	info, err := s.Info(ctx)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return policy.Verdict{}, err
	}
	j, err := s.rt.load(ctx, info)
	if err != nil {
		return policy.Verdict{}, err
	}
	settings = withoutModel(settings)
	agent, err := s.rt.agents.For(ctx, settings)
	if err == nil {
		j.state.Turn.Settings, err = agent.settle(settings, info.Settings)
	}
	if err != nil {
		return policy.Verdict{}, invalidError{err}
	}
	j.work = ctx
	c, err := newDriver(s.rt, j, agent, nil).inspect(state.Call{Call: &event.Call{Name: name}}, args)
	if err != nil {
		return policy.Verdict{}, invalidError{err}
	}
	return c.verdict, nil
}
