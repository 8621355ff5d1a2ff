package app

import "context"

func (a *App) addMemory(context.Context, *assembly) error { return nil }

func (a *App) addTitles(context.Context, *assembly) error { return nil }
