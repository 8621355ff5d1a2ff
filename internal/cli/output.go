package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/pawl-runtime/pawl/internal/plain"
)

// printLine prints a value as one line of JSON.
func printLine[T any](value T) error {
	enc := json.NewEncoder(os.Stdout)
	enc.SetEscapeHTML(false)
	return enc.Encode(value)
}

// printArray prints [] for no items, where encoding/json would print null.
func printArray[T any](items []T) error { return printLine(append([]T{}, items...)) }

// printRows prints a table. The header has spaces between its words.
func printRows[T any](header string, items []T, row func(T) []string) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, strings.ReplaceAll(header, " ", "\t"))
	for _, item := range items {
		cells := row(item)
		for i, cell := range cells {
			cells[i] = cmp.Or(plain.Line(cell, 200), "-")
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	return table.Flush()
}
