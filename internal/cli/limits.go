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

// raising returns the flag for the limit that a turn's reason for pausing names.
func raising(reason string) string {
	for _, l := range [][2]string{
		{"known price", "--max-cost 0"}, {"$", "--max-cost DOLLARS"}, {"step", "--max-steps N"}, {"call", "--max-calls N"},
		{"token", "--max-tokens N"}, {"round", "--max-rounds N"},
	} {
		if strings.Contains(reason, l[0]) {
			return l[1]
		}
	}
	return "--timeout TIME"
}
