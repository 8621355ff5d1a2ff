package cli_test

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func TestADirectoryThatOnlyAWorkerHasServesATeamAndNoLocalEvaluation(t *testing.T) {
	if err := exec.Command("bwrap", "--dev-bind", "/", "/", "true").Run(); err != nil {
		t.Skip("a second machine needs bubblewrap:", err)
	}
	s := pooledSite(t, "say Over here.")
	s.serve()
	disk, mount := t.TempDir(), t.TempDir()
	s.check(os.Mkdir(filepath.Join(disk, "shop"), 0o700))
	s.farWorker(t.TempDir(), disk, mount, "--peer", "127.0.0.1:0")
	s.expect("POST /v1/projects", `{"name": "shop", "pool": "far", "root": "`+mount+`/shop"}`, http.StatusCreated, "")
	s.expect("POST /v1/teams", `{"project": "shop", "file": "name = 'far'\nagents = [{ name = 'lead', role = 'Plans.' }]"}`, http.StatusOK, "")
	s.expect("POST /v1/teams/far/channels/general", `{"text": "@lead Where are you?"}`, http.StatusCreated, "")
	s.comesToSay("GET /v1/teams/far/channels/general", "Over here")

	s.check(os.WriteFile(filepath.Join(s.work, "case.toml"), []byte("prompt = 'Go.'\ncheck = 'true'"), 0o600))
	s.pawl(2, "is not on this machine: give --server", "eval", ".", "--project", "shop")
}
