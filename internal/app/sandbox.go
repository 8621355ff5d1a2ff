package app

import (
	"strings"

	"github.com/pawl-runtime/pawl/internal/confine"
)

// Sandboxes says what each back end enforces on this machine, or why it cannot be used.
func Sandboxes() (lines []string) {
	for _, r := range confine.Backends() {
		if r.Usable {
			lines = append(lines, r.Name+" enforces: "+strings.Join(r.Enforces, "; "))
		} else {
			lines = append(lines, r.Name+" cannot be used: "+r.Problem)
		}
	}
	return lines
}
