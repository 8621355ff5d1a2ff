package cli_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pawl-runtime/pawl/internal/oauth/oauthtest"
)

func TestALoginServesTurnsUntilTheLogout(t *testing.T) {
	server, home := oauthtest.Serve(t, 3600), t.TempDir()
	settings := fmt.Sprintf("model = 'work/m'\n[providers.work]\nbase_url = '%s/v1'\noauth = { issuer = '%[1]s', client_id = %q }\n", server.URL, oauthtest.ClientID)
	if err := os.WriteFile(filepath.Join(home, "config.toml"), []byte(settings), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, step := range [][2]string{
		{"exec hello", "pawl models login work"},
		{"models login work", oauthtest.UserCode},
		{"exec hello", "I got [redacted]."},
		{"models logout work", ""},
		{"models test work", "pawl models login work"},
	} {
		cmd := exec.Command("pawl", strings.Fields(step[0])...)
		cmd.Dir, cmd.Env = t.TempDir(), []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "PAWL_HOME=" + home, "PAWL_SANDBOX=off", "GORACE=atexit_sleep_ms=0"}
		if out, err := cmd.CombinedOutput(); !strings.Contains(string(out), step[1]) || step[1] == "" && err != nil {
			t.Fatalf("pawl %s: %v\n%s", step[0], err, out)
		}
	}
}
