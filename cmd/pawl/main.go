// Command pawl runs LLM agents durably. See the README, or run pawl --help.
package main

import (
	"os"

	"github.com/pawl-runtime/pawl/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
