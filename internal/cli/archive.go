package cli

import "github.com/spf13/cobra"

func archiveCommands() []*cobra.Command { return nil }
