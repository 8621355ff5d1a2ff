package cli

import (
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/pawl-runtime/pawl/internal/demo"
)

func demoCommand() *cobra.Command {
	var child string
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Watch a turn survive kill -9; needs no key and no network",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if child != "" {
				return demo.Child(cmd.Context(), child)
			}
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			err := demo.Run(ctx, "demo", "--child")
			if ctx.Err() != nil {
				return exitCancelled
			}
			return err
		},
	}
	cmd.Flags().StringVar(&child, "child", "", "be the process that the demo in this directory kills")
	cmd.Flags().Lookup("child").Hidden = true
	return cmd
}
