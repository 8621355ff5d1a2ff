package app

import (
	"os"

	"github.com/pawl-runtime/pawl/internal/provider"
)

// redactAccounts keeps the clouds' general credentials from the model and the log, even where commands get them.
func redactAccounts(b *assembly) {
	for _, name := range provider.AccountVariables() {
		b.redact(os.Getenv(name))
	}
}
