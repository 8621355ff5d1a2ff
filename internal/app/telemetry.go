package app

import (
	"context"

	"github.com/pawl-runtime/pawl"
)

func (a *App) telemetry(context.Context) []pawl.Option { return nil }
