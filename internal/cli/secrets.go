package cli

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/progress"
	"github.com/pawl-runtime/pawl/internal/vault"
)

func secretsCommand() *cobra.Command {
	var agent string
	set := &cobra.Command{
		Use:   "set NAME [VALUE]",
		Short: "Give commands a secret, as the variable NAME",
		Long:  "Give commands a secret, as the variable NAME. Leave out VALUE to type it unseen or pipe it in, which keeps it out of your shell's history.",
		Args:  cobra.RangeArgs(1, 2),
		RunE: withApp(func(_ context.Context, a *app.App, args []string) (err error) {
			value := optional(args, 1)
			if len(args) == 1 || value == "-" {
				if value, err = readSecret(); err != nil {
					return usagef("standard input %w", err)
				}
			}
			return a.VaultOf(agent).Set(args[0], value)
		}),
	}
	set.Flags().SetInterspersed(false) // an error about a flag would print the value

	var asJSON bool
	list := &cobra.Command{
		Use: "list", Short: "List the secrets' names", Args: cobra.NoArgs,
		RunE: withApp(func(_ context.Context, a *app.App, _ []string) error {
			secrets, err := a.VaultOf(agent).Read()
			type item struct {
				ID string `json:"id"`
			}
			var items []item
			for _, name := range slices.Sorted(maps.Keys(secrets)) {
				items = append(items, item{name})
				if !asJSON {
					fmt.Println(name)
				}
			}
			if err != nil || !asJSON {
				return err
			}
			return printArray(items)
		}),
	}
	list.Flags().BoolVar(&asJSON, "json", false, "print a JSON array")

	cmd := group("secrets", "Keep secrets that commands get and the model never sees", set, list, &cobra.Command{
		Use: "delete NAME", Short: "Remove a secret", Args: cobra.ExactArgs(1),
		RunE: withApp(func(_ context.Context, a *app.App, args []string) error { return a.VaultOf(agent).Delete(args[0]) }),
	})
	cmd.PersistentFlags().StringVar(&agent, "agent", "", "those that only the named agent of this `name` gets")
	return cmd
}

func readSecret() (string, error) {
	if progress.IsTerminal(os.Stdin) {
		fmt.Fprint(os.Stderr, "Value (not shown): ")
		defer fmt.Fprintln(os.Stderr)
		value, err := term.ReadPassword(int(os.Stdin.Fd()))
		return string(value), err
	}
	text, err := readText(io.LimitReader(os.Stdin, 4*vault.MaxValue))
	return strings.TrimRight(text, "\n"), err
}
