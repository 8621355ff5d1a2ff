package app

import (
	"context"

	"github.com/pawl-runtime/pawl/internal/config"
)

func (a *App) addWeb(context.Context, *assembly) error { return nil }

// webKeyVariables names the variables that hold search keys.
func webKeyVariables(*config.Config) []string { return nil }
