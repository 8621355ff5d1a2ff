package cli

import "github.com/spf13/cobra"

func extensionCommands() []*cobra.Command { return nil }
