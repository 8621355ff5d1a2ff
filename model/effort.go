package model

import (
	"fmt"
	"strings"
)

// ParseEffort reads a [Request]'s effort in any letter case.
func ParseEffort(name string) (string, error) {
	switch effort := strings.ToLower(name); effort {
	case "", "none", "minimal", "low", "medium", "high", "xhigh", "max":
		return effort, nil
	}
	return "", fmt.Errorf("unknown effort %q: use none, minimal, low, medium, high, xhigh or max", name)
}
