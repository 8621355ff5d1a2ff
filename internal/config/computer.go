package config

import "github.com/pawl-runtime/pawl/internal/computer/x11"

// Computer is the table [computer]. It is the user's alone.
type Computer struct {
	On bool `toml:"on"`
	// Display is an X display to use in place of the desktop that Pawl was started on.
	Display string `toml:"display"`
}

func (t Computer) validate() (key []string, err error) {
	if t.Display != "" {
		_, _, err = x11.ParseName(t.Display)
	}
	return []string{"computer", "display"}, err
}
