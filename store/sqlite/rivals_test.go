package sqlite_test

import (
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/pawl-runtime/pawl/store/sqlite"
)

func TestManyOpensMigrateAnOldFileOnce(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pawl.db")
	first, err := os.ReadFile("migrations/0001_log.sql")
	check(t, err)
	tamper(t, path, `PRAGMA journal_mode = WAL;
		CREATE TABLE goose_db_version (id INTEGER PRIMARY KEY AUTOINCREMENT, version_id INTEGER, is_applied INTEGER, tstamp TIMESTAMP DEFAULT (datetime('now')));
		INSERT INTO goose_db_version (version_id, is_applied) VALUES (0, 1), (1, 1);`+string(first))
	var opens sync.WaitGroup
	for range 6 {
		opens.Go(func() {
			s, err := sqlite.Open(t.Context(), path)
			if err == nil {
				err = s.Close()
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	opens.Wait()
}
