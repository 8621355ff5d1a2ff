package cli

import (
	"math"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/config"
)

// limitFlags are changes to a turn's limits, in the order in which they were given.
type limitFlags []func(*event.Limits)

func (f *limitFlags) register(flags *pflag.FlagSet) {
	count := func(name, usage string, field func(*event.Limits) *int64) {
		flags.Func(name, usage, func(text string) error {
			n, err := strconv.ParseInt(text, 10, 64)
			if err != nil || n < 0 {
				return usagef("give a whole number, or 0 for no limit")
			}
			*f = append(*f, func(l *event.Limits) { *field(l) = n })
			return nil
		})
	}
	count("max-steps", "pause after this `many` model calls, children's included", func(l *event.Limits) *int64 { return &l.Steps })
	count("max-calls", "pause after this `many` tool calls", func(l *event.Limits) *int64 { return &l.Calls })
	count("max-tokens", "pause after this `many` tokens, in and out", func(l *event.Limits) *int64 { return &l.Tokens })
	count("max-rounds", "pause after this `many` answers were sent back", func(l *event.Limits) *int64 { return &l.Rounds })
	flags.Func("max-cost", "pause after this many US `dollars`", func(text string) error {
		cost, err := strconv.ParseFloat(strings.TrimPrefix(text, "$"), 64)
		if err != nil || !(cost >= 0) || math.IsInf(cost, 0) {
			return usagef("give an amount such as 2.50, or 0 for no limit")
		}
		*f = append(*f, func(l *event.Limits) { l.Cost = cost })
		return nil
	})
	flags.Func("timeout", "pause after running for this `long`, such as 90s or 2h", func(text string) error {
		seconds, err := config.ParseTimeout(text)
		*f = append(*f, func(l *event.Limits) { l.Seconds = seconds })
		return err
	})
}

func (f limitFlags) over(limits event.Limits) event.Limits {
	for _, change := range f {
		change(&limits)
	}
	return limits
}

// raised is over for the changes that variables asked for, which on a resume do not undo what a flag has raised.
func (f limitFlags) raised(l event.Limits) event.Limits {
	v := f.over(l)
	return event.Limits{
		Steps: higher(l.Steps, v.Steps), Calls: higher(l.Calls, v.Calls), Tokens: higher(l.Tokens, v.Tokens),
		Cost: higher(l.Cost, v.Cost), Seconds: higher(l.Seconds, v.Seconds), Rounds: higher(l.Rounds, v.Rounds),
	}
}

func higher[T int64 | float64](a, b T) T {
	if a == 0 || b == 0 {
		return 0
	}
	return max(a, b)
}

// raising returns the flag for a limit, as a pause names it.
func raising(limit string) string {
	switch limit {
	case "seconds":
		return "--timeout TIME"
	case "cost":
		return "--max-cost DOLLARS"
	}
	return "--max-" + limit + " N"
}
