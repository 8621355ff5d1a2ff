package cli_test

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/pawl-runtime/pawl/internal/pgtest"
)

// TestMigrate's scripts begin on SQLite, with an empty database at $POSTGRES.
func TestMigrate(t *testing.T) {
	server, params := pgtest.Start(t), scripts(t, "testdata/migrate")
	setup := params.Setup
	params.Setup = func(env *testscript.Env) error {
		err := setup(env)
		env.Setenv("PAWL_DATABASE_URL", "")
		env.Setenv("POSTGRES", server.Database(t))
		return err
	}
	testscript.Run(t, params)
}
