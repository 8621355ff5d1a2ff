package app

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/config"
	"github.com/pawl-runtime/pawl/internal/vault"
	"github.com/pawl-runtime/pawl/policy"
	"github.com/pawl-runtime/pawl/store"
)

// Owns reports whether a turn belongs to the binary, and not to another program that shares its store.
func Owns(s event.Settings) bool { return s.Agent == AgentName || nameIn(s) != "" }

// IsServed reports whether a server runs a session's next work. An editor takes its own turns up when it is back, and so does an evaluation.
func IsServed(s store.Session) bool {
	return (Owns(s.Settings) || s.Turn == "") && (!s.Settings.Editor || !s.Status.Open()) && !InEval(s.Settings)
}

// nameIn returns the named agent that the settings choose. The log has it after "pawl/".
func nameIn(s event.Settings) string {
	if name, ok := strings.CutPrefix(s.Agent, AgentName+"/"); ok {
		return name
	}
	return ""
}

// VaultOf returns the secrets that only a named agent gets, or with no name those that all do.
func (a *App) VaultOf(name string) vault.Vault {
	a.freshen()
	return a.vaultOf(name)
}

func (a *App) vaultOf(name string) vault.Vault {
	v := a.Vault
	if name != "" {
		v.Agent = fmt.Sprintf("%s-%x", AgentName, strings.ToLower(name)) // a file's name, whatever the agent's is
	}
	return v
}

// addOwnSecrets gives a named agent those of its own vault, and returns the values in all such
// vaults: one agent may leave its secret in a file that another reads.
func (a *App) addOwnSecrets(b *assembly) (values []string, err error) {
	files, _ := os.ReadDir(a.Vault.Dir)
	for _, file := range files {
		v := a.Vault
		if v.Agent = strings.TrimSuffix(file.Name(), ".vault"); v.Agent == file.Name() || v.Agent == AgentName {
			continue
		}
		secrets, failure := v.Read()
		values = slices.AppendSeq(values, maps.Values(secrets))
		switch own := v.Agent == a.vaultOf(b.named.name).Agent; {
		case own && b.named.inProject:
			a.warn(fmt.Errorf("the agent %s is defined by the project, so it does not get the secrets that are kept under its name", b.named.name))
		case own && failure == nil && len(secrets) > 0:
			for name, value := range b.vault {
				secrets[name] = cmp.Or(secrets[name], value)
			}
			b.vault = secrets
		case own:
			err = failure
		}
	}
	return values, err
}

func findNamed(agents []namedAgent, name string) (namedAgent, error) {
	if name == reviewer {
		return namedAgent{name: reviewer, instructions: reviewPrompt, mode: string(policy.Plan), allows: func(tool string) bool {
			return slices.Contains([]string{"read", "glob", "grep", "bash", "job", "skill", "pin", "tasks"}, tool)
		}}, nil
	}
	if agent, ok := evalAgent(name); ok {
		return agent, nil
	}
	var names []string
	for _, agent := range agents {
		names = append(names, agent.name)
		if strings.EqualFold(agent.name, name) {
			return agent, nil
		}
	}
	return namedAgent{}, fmt.Errorf("there is no agent named %q (there are: %s); a file such as .pawl/agents/NAME.md defines one",
		name, cmp.Or(strings.Join(names, ", "), "none"))
}

// become gives settings the agent, and its choices where they win. A file needs no
// trust, so its mode can only be stricter, and it cannot send a key to another address.
func (n namedAgent) become(s *event.Settings, wins bool) {
	s.Agent = AgentName + "/" + n.name
	if n.model != "" && n.model != s.Model && (wins || s.Model == "") {
		s.Model, s.BaseURL = n.model, ""
	}
	if wins || s.Effort == "" {
		s.Effort = cmp.Or(n.effort, s.Effort)
	}
}

// narrow returns the stricter of a mode and the agent's.
func (n namedAgent) narrow(mode string) string {
	return string(policy.Mode(strings.ToLower(mode)).Stricter(policy.Mode(n.mode)))
}

// chooseAgent resolves the name that a user gave in s.Agent, or else keeps the agent of the turn before.
func (a *App) chooseAgent(project *config.Project, c *config.Config, s *event.Settings, before event.Settings) (namedAgent, error) {
	name := cmp.Or(nameIn(*s), s.Agent, nameIn(before))
	s.Agent = AgentName
	if name == "" || name == AgentName {
		return namedAgent{}, nil
	}
	named, err := findNamed(a.namedAgents(project, c), name)
	if err == nil {
		named, err = a.pin(named, *s)
	}
	named.become(s, false)
	return named, err
}
