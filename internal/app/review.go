package app

import (
	"cmp"
	_ "embed"
	"errors"
	"strings"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/policy"
)

// reviewer is the named agent behind a review. No file can replace it, since a file may be part of the change.
const reviewer = "pawl-review"

// MaxReviewed is the most bytes of a diff that is reviewed.
const MaxReviewed = 1 << 20

//go:embed review.md
var reviewPrompt string

// ErrNoChange means that a diff is empty.
var ErrNoChange = errors.New("there is no change to review")

// Review makes s the settings of a review, and returns its prompt.
func Review(s *event.Settings, instructions, diff string) (string, error) {
	switch {
	case len(diff) > MaxReviewed:
		return "", errors.New("the diff is over the limit of 1 MiB: review it in parts, with pawl review --commit or --diff")
	case strings.TrimSpace(diff) == "":
		return "", ErrNoChange
	}
	s.Agent, s.Mode, s.Unattended = reviewer, string(policy.Plan), true
	return "Review: " + cmp.Or(instructions, "Review this change.") + "\n\n<diff>\n" + diff + "</diff>", nil
}

// IsReview reports whether a turn is a review, whose agent and mode the session's next turn does not keep.
func IsReview(s event.Settings) bool { return nameIn(s) == reviewer }
