package cli

import (
	"strings"

	"github.com/spf13/pflag"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/config"
)

// limitFlags are changes to a turn's limits, in the order in which they were given.
type limitFlags []func(*event.Limits)

func (f *limitFlags) register(flags *pflag.FlagSet) {
	for _, flag := range [][2]string{
		{"max-steps", "pause after this `many` model calls, children's included"},
		{"max-calls", "pause after this `many` tool calls"},
		{"max-tokens", "pause after this `many` tokens, in and out"},
		{"max-rounds", "pause after this `many` answers were sent back"},
		{"max-cost", "pause after this many US `dollars`"},
		{"timeout", "pause after running for this `long`, such as 90s or 2h"},
	} {
		flags.Func(flag[0], flag[1], func(text string) error {
			change, err := config.ParseLimit(strings.TrimPrefix(flag[0], "max-"), text)
			*f = append(*f, change)
			return err
		})
	}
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
