package cli

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/pawl-runtime/pawl/internal/buildinfo"
)

func version() string { return buildinfo.Version() }

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version, and what it was built with and for", Args: cobra.NoArgs,
		Run: func(*cobra.Command, []string) {
			fmt.Printf("pawl %s, %s, %s/%s\n", version(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
		},
	}
}
