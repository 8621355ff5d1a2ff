// Package crew is what a team of agents is made of: its chart, its log, and the tools with which its agents write to that.
//
// A team has a log of its own, and its board, its channels and who is to be woken are all a fold of that.
// Who may have a team, and the waking itself, are for package team.
package crew

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"

	"github.com/pawl-runtime/pawl/internal/calendar"
	"github.com/pawl-runtime/pawl/internal/textfile"
)

// The most that a team's file can have.
const (
	MaxFile                             = 128 << 10
	maxMembers, maxChannels, maxDiaries = 50, 50, 20
	maxName                             = 32
)

// A Chart is a team as its file defines it.
type Chart struct {
	Name     string   `toml:"name" json:"name"`
	Handbook string   `toml:"handbook" json:"handbook,omitempty"`
	Zone     string   `toml:"zone" json:"zone" doc:"That of its calendars and its months."`
	Channels []string `toml:"channels" json:"channels"`
	Setup
	Members []Member `toml:"agents" json:"agents"`
}

// A Setup says how sessions run. What a member leaves open is the team's, and then the server's.
type Setup struct {
	Agent       string `toml:"agent,omitempty" json:"agent,omitempty" doc:"A named agent."`
	Model       string `toml:"model,omitempty" json:"model,omitempty"`
	Effort      string `toml:"effort,omitempty" json:"effort,omitempty"`
	Permissions string `toml:"permissions,omitempty" json:"permissions,omitempty"`
	Sandbox     string `toml:"sandbox,omitempty" json:"sandbox,omitempty"`
	Network     string `toml:"network,omitempty" json:"network,omitempty"`
}

// Over returns s with what it leaves open taken from under.
func (s Setup) Over(under Setup) Setup {
	return Setup{
		cmp.Or(s.Agent, under.Agent), cmp.Or(s.Model, under.Model), cmp.Or(s.Effort, under.Effort),
		cmp.Or(s.Permissions, under.Permissions), cmp.Or(s.Sandbox, under.Sandbox), cmp.Or(s.Network, under.Network),
	}
}

// A Member is an agent in a team.
type Member struct {
	Name    string `toml:"name" json:"name"`
	Role    string `toml:"role" json:"role"`
	Manager string `toml:"manager,omitempty" json:"manager,omitempty"`
	Setup
	Budget
	Calendar []Date `toml:"calendar,omitempty" json:"calendar,omitempty"`
}

// A Date wakes a member at set times.
type Date struct {
	Cron  string `toml:"cron,omitempty" json:"cron,omitempty"`
	Every string `toml:"every,omitempty" json:"every,omitempty"`
	About string `toml:"about" json:"about"`
}

// When returns its times in a zone.
func (d Date) When(zone string) calendar.When {
	if d.Cron == "" {
		zone = ""
	}
	return calendar.When{Cron: d.Cron, Every: d.Every, Zone: zone}
}

// Times words them as the file does.
func (d Date) Times() string { return cmp.Or(d.Cron, "every "+d.Every) }

// Parse reads a team's file, and says what is wrong with it.
func Parse(file string) (c Chart, err error) {
	if len(file) > MaxFile {
		return c, fmt.Errorf("a team's file has at most %d KiB: put the rest in the workspace, and name that in the handbook", MaxFile>>10)
	}
	file = textfile.LF(strings.TrimPrefix(file, "\ufeff"))
	if err := toml.NewDecoder(strings.NewReader(file)).DisallowUnknownFields().Decode(&c); err != nil {
		return c, explain(err)
	}
	c.Name = Name(c.Name)
	c.Zone = cmp.Or(c.Zone, "UTC")
	c.Handbook = strings.TrimSpace(c.Handbook)
	if len(c.Channels) == 0 {
		c.Channels = []string{"general"}
	}
	for i, name := range c.Channels {
		c.Channels[i] = Name(name)
	}
	for i, m := range c.Members {
		c.Members[i].Name, c.Members[i].Manager, c.Members[i].Role = Name(m.Name), Name(m.Manager), strings.TrimSpace(m.Role)
	}
	return c, c.check()
}

func explain(err error) error {
	if strict, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		line, _ := strict.Errors[0].Position()
		return fmt.Errorf("line %d: a team's file has no key %q; `pawl team example` shows those that it has", line, strings.Join(strict.Errors[0].Key(), "."))
	}
	if wrong, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := wrong.Position()
		return fmt.Errorf("line %d: %s; `pawl team example` shows the form", line, strings.TrimPrefix(wrong.Error(), "toml: "))
	}
	return err
}

// Name returns that of a team, a member or a channel as it is stored.
func Name(typed string) string {
	return strings.ToLower(strings.TrimLeft(strings.TrimSpace(typed), "@#"))
}

func isNamePart(r rune) bool {
	return 'a' <= r && r <= 'z' || '0' <= r && r <= '9' || r == '-' || r == '_'
}

func checkName(of, name string) error {
	if name == "" || len(name) > maxName || strings.TrimFunc(name, isNamePart) != "" || strings.Trim(name, "-_") != name {
		return fmt.Errorf("%s needs a name of up to %d ASCII letters and digits, with - or _ between them, which %.40q is not", of, maxName, name)
	}
	return nil
}

func (c *Chart) check() error {
	_, errZone := calendar.Zone(c.Zone)
	if err := cmp.Or(checkName("the team", c.Name), errZone); err != nil {
		return err
	}
	if len(c.Members) == 0 || len(c.Members) > maxMembers || len(c.Channels) > maxChannels {
		return fmt.Errorf("a team has 1 to %d [[agents]], and up to %d channels", maxMembers, maxChannels)
	}
	for i, name := range c.Channels {
		if err := checkName("a channel", name); err != nil {
			return err
		}
		if slices.Contains(c.Channels[:i], name) {
			return fmt.Errorf("the channel %s is there twice", name)
		}
	}
	for i, m := range c.Members {
		if err := checkName("an agent", m.Name); err != nil {
			return err
		}
		if slices.ContainsFunc(c.Members[:i], func(other Member) bool { return other.Name == m.Name }) {
			return fmt.Errorf("two agents have the name %s", m.Name)
		}
		if err := c.checkMember(m); err != nil {
			return fmt.Errorf("the agent %s: %w", m.Name, err)
		}
	}
	return nil
}

func (c *Chart) checkMember(m Member) error {
	switch _, found := c.Member(m.Manager); {
	case m.Role == "":
		return errors.New("give it a role, which says what it is for")
	case m.Manager != "" && !found:
		return fmt.Errorf("its manager %.40q is not among the agents", m.Manager)
	case len(c.Above(m.Name)) > len(c.Members):
		return errors.New("its managers go round in a circle")
	case m.Cost < 0 || m.Tokens < 0 || math.IsNaN(m.Cost) || math.IsInf(m.Cost, 0):
		return errors.New("a budget is a number above 0: leave it out for none")
	case len(m.Calendar) > maxDiaries:
		return fmt.Errorf("a calendar has at most %d entries", maxDiaries)
	}
	for _, d := range m.Calendar {
		if (d.Cron == "") == (d.Every == "") || strings.TrimSpace(d.About) == "" {
			return errors.New("an entry of a calendar has about, and one of cron and every")
		}
		if _, err := d.When(c.Zone).First(time.Now()); err != nil {
			return err
		}
	}
	return nil
}

// Member returns the one with a name.
func (c *Chart) Member(name string) (Member, bool) {
	if i := slices.IndexFunc(c.Members, func(m Member) bool { return m.Name == name }); i >= 0 {
		return c.Members[i], true
	}
	return Member{}, false
}

// Above returns a member and then its managers, from the nearest up. In a circle it stops after one too many.
func (c *Chart) Above(name string) (chain []Member) {
	for m, ok := c.Member(name); ok && len(chain) <= len(c.Members); m, ok = c.Member(m.Manager) {
		chain = append(chain, m)
	}
	return chain
}

// IsManager reports whether a member is at the top, or has another under it.
func (c *Chart) IsManager(name string) bool {
	return slices.ContainsFunc(c.Members, func(m Member) bool { return m.Manager == name || m.Name == name && m.Manager == "" })
}

func (c *Chart) names() string {
	var names []string
	for _, m := range c.Members {
		names = append(names, m.Name)
	}
	return strings.Join(names, ", ")
}

// Mentions returns the members that a text names after an @, once each. An address such as a@b names nobody.
func (c *Chart) Mentions(text string) (names []string) {
	parts := strings.Split(strings.ToLower(text), "@")
	for i := 1; i < len(parts); i++ {
		name := strings.TrimRight(strings.TrimSuffix(parts[i], strings.TrimLeftFunc(parts[i], isNamePart)), "-_")
		before := strings.TrimRight(parts[i-1], "_") // which may be emphasis
		if _, ok := c.Member(name); ok && strings.TrimRightFunc(before, isNamePart) == before && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}
