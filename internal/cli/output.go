package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/pawl-runtime/pawl/internal/plain"
	"github.com/pawl-runtime/pawl/internal/rawjson"
)

// printLine prints a value as one line of JSON.
func printLine[T any](value T) error { return rawjson.WriteLine(os.Stdout, value) }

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

// asTable has cmd list, as a table or as JSON. with opens the place that list reads, as [withApp] does.
func asTable[Place, T any](cmd *cobra.Command, with func(func(context.Context, Place, []string) error) func(*cobra.Command, []string) error,
	header string, list func(context.Context, Place, []string) ([]T, error), row func(T) []string,
) *cobra.Command {
	asJSON := cmd.Flags().Bool("json", false, "print a JSON array")
	cmd.RunE = with(func(ctx context.Context, p Place, args []string) error {
		items, err := list(ctx, p, args)
		if err != nil {
			return err
		}
		if *asJSON {
			return printArray(items)
		}
		return printRows(header, items, row)
	})
	return cmd
}
