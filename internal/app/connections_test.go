package app

import (
	"os"
	"testing"

	"github.com/pawl-runtime/pawl/internal/config"
	"github.com/pawl-runtime/pawl/internal/keyring"
)

func TestTheKeyringThatTheEnvironmentNamesIsTheHomes(t *testing.T) {
	for _, vars := range [][2]string{{"/p", "/x"}, {"", "/x"}, {"", "relative"}, {"", ""}} {
		t.Setenv("HOME", "/h")
		t.Setenv("PAWL_HOME", vars[0])
		t.Setenv("XDG_STATE_HOME", vars[1])
		paths, err := config.FindPaths()
		if got, want := keyring.Find(os.Getenv), (&App{Paths: paths}).keyring(); got != want || err != nil {
			t.Errorf("%v: got %v, want %v, %v", vars, got, want, err)
		}
	}
}
