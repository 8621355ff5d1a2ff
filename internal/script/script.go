// Package script tells what a shell command would run, without running it.
package script

// A Script is a command, taken apart.
type Script struct{}
