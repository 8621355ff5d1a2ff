package cli

import (
	"github.com/spf13/cobra"

	"github.com/pawl-runtime/pawl/event"
)

func goalCommand() *cobra.Command {
	f := &execFlags{}
	f.settings.Finish = event.Finish{Goal: true, Retries: -1} // the rounds bound a failing check
	cmd := f.command("goal [OBJECTIVE]", "Work round after round until an objective is met",
		`Run a turn that goes on until the model declares the objective met, and --check and
--judge agree. It pauses if the model declares it blocked, or after 20 rounds unless
--max-rounds says otherwise. "pawl pause" and "pawl resume" stop it and go on.

Output and exit codes are those of exec.`, f.run)
	f.registerFinish(cmd)
	cmd.Flags().StringVar(&f.settings.Finish.Judge, "judge", "", "a `model` that must agree that the objective is met")
	return cmd
}
