package cli

import (
	"encoding/json"
	"os"
)

// printLine prints a value as one line of JSON.
func printLine[T any](value T) error {
	enc := json.NewEncoder(os.Stdout)
	enc.SetEscapeHTML(false)
	return enc.Encode(value)
}

// printArray prints [] for no items, where encoding/json would print null.
func printArray[T any](items []T) error { return printLine(append([]T{}, items...)) }
