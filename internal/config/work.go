package config

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/pawl-runtime/pawl/event"
)

// Limits is the table [limits]: those of each turn that sets none of its own.
type Limits struct {
	Steps   int     `toml:"max_steps"`
	Calls   int     `toml:"max_calls"`
	Tokens  int     `toml:"max_tokens"`
	Cost    float64 `toml:"max_cost"`
	Timeout string  `toml:"timeout"`
}

// ParseLimit reads the value of the limit with the given name, and returns the change that sets it.
func ParseLimit(name, text string) (func(*event.Limits), error) {
	count := func(field func(*event.Limits) *int64) (func(*event.Limits), error) {
		n, err := strconv.ParseInt(text, 10, 64)
		if err != nil || n < 0 {
			return nil, errors.New("give a whole number, or 0 for no limit")
		}
		return func(l *event.Limits) { *field(l) = n }, nil
	}
	switch name {
	case "steps":
		return count(func(l *event.Limits) *int64 { return &l.Steps })
	case "calls":
		return count(func(l *event.Limits) *int64 { return &l.Calls })
	case "tokens":
		return count(func(l *event.Limits) *int64 { return &l.Tokens })
	case "rounds":
		return count(func(l *event.Limits) *int64 { return &l.Rounds })
	case "cost":
		cost, err := strconv.ParseFloat(strings.TrimPrefix(text, "$"), 64)
		if err != nil || !(cost >= 0) || math.IsInf(cost, 0) {
			return nil, errors.New("give an amount such as 2.50, or 0 for no limit")
		}
		return func(l *event.Limits) { l.Cost = cost }, nil
	case "timeout":
		seconds, err := parseTimeout(text)
		return func(l *event.Limits) { l.Seconds = seconds }, err
	}
	return nil, fmt.Errorf("there is no limit %q: use steps, calls, tokens, cost, timeout or rounds", name)
}

// parseTimeout reads a length of time such as "90s" or "1h30m", or a bare number of seconds.
func parseTimeout(text string) (seconds float64, err error) {
	if d, err := time.ParseDuration(text); err == nil && d >= 0 {
		return d.Seconds(), nil
	}
	if n, err := strconv.ParseFloat(text, 64); err == nil && n >= 0 && n <= math.MaxInt32 {
		return n, nil
	}
	return 0, fmt.Errorf(`%q is no length of time, such as "90s", "15m" or "2h"`, text)
}

// Event returns the limits as a turn keeps them.
func (l Limits) Event() event.Limits {
	seconds, _ := parseTimeout(cmp.Or(l.Timeout, "0"))
	return event.Limits{Steps: int64(l.Steps), Calls: int64(l.Calls), Tokens: int64(l.Tokens), Cost: l.Cost, Seconds: seconds}
}

func (l Limits) validate() (key []string, err error) {
	if _, err := parseTimeout(cmp.Or(l.Timeout, "0")); err != nil {
		return []string{"limits", "timeout"}, err
	}
	if min(l.Steps, l.Calls, l.Tokens) < 0 || !(l.Cost >= 0) || math.IsInf(l.Cost, 0) {
		return []string{"limits"}, errors.New("a limit is a number above zero")
	}
	return nil, nil
}

func (l Limits) over(user Limits) Limits {
	return Limits{
		cmp.Or(l.Steps, user.Steps), cmp.Or(l.Calls, user.Calls), cmp.Or(l.Tokens, user.Tokens),
		cmp.Or(l.Cost, user.Cost), cmp.Or(l.Timeout, user.Timeout),
	}
}

// Subagents is the table [subagents].
type Subagents struct {
	Off    bool `toml:"off"`
	Depth  int  `toml:"max_depth"`
	Number int  `toml:"max_number"`
	AtOnce int  `toml:"at_once"`
}

func (s Subagents) validate() (key []string, err error) {
	if min(s.Depth, s.Number, s.AtOnce) < 0 || s.Depth > 8 || max(s.Number, s.AtOnce) > 1000 {
		return []string{"subagents"}, errors.New("max_depth is from 1 to 8, and max_number and at_once are from 1 to 1000")
	}
	return nil, nil
}

func (s Subagents) over(user Subagents) Subagents {
	return Subagents{s.Off || user.Off, cmp.Or(s.Depth, user.Depth), cmp.Or(s.Number, user.Number), cmp.Or(s.AtOnce, user.AtOnce)}
}

// Advisor is the table [advisor].
type Advisor struct {
	Model string `toml:"model"`
	Calls int    `toml:"max_calls"`
}

func (a Advisor) validate() (key []string, err error) {
	if a.Calls < 0 || a.Calls > 1000 {
		return []string{"advisor", "max_calls"}, errors.New("it is from 1 to 1000")
	}
	return nil, nil
}

func (a Advisor) over(user Advisor) Advisor {
	return Advisor{cmp.Or(a.Model, user.Model), cmp.Or(a.Calls, user.Calls)}
}
