package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"time"
)

// printLine prints a value as one line of JSON.
func printLine[T any](value T) error {
	enc := json.NewEncoder(os.Stdout)
	enc.SetEscapeHTML(false)
	return enc.Encode(value)
}

// printArray prints [] for no items, where encoding/json would print null.
func printArray[T any](items []T) error { return printLine(append([]T{}, items...)) }

func ago(t time.Time) string {
	switch d := time.Since(t); {
	case d < time.Minute:
		return "just now"
	case d < time.Hour:
		return fmt.Sprintf("%dm ago", int(d.Minutes()))
	case d < 48*time.Hour:
		return fmt.Sprintf("%dh ago", int(d.Hours()))
	default:
		return fmt.Sprintf("%dd ago", int(d.Hours()/24))
	}
}
