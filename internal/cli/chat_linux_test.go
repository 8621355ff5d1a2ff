package cli_test

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/pawl-runtime/pawl/internal/chat/chattest"
)

func TestAChatsFilesReachADirectoryThatOnlyAWorkerHas(t *testing.T) {
	if err := exec.Command("bwrap", "--dev-bind", "/", "/", "true").Run(); err != nil {
		t.Skip("a second machine needs bubblewrap:", err)
	}
	const ada, zip = "101", "PK\x03\x04\x00\x00"
	s := pooledSite(t, `call bash {"command": "cat chat-files/*.zip > copy.zip"}
		say Here is copy.zip.`)
	s.serve()
	disk, mount, f := t.TempDir(), t.TempDir(), chattest.Telegram(t)
	s.check(os.Mkdir(filepath.Join(disk, "shop"), 0o700))
	s.farWorker(t.TempDir(), disk, mount, "--peer", "127.0.0.1:0")
	s.expect("POST /v1/projects", `{"name": "shop", "pool": "far", "root": "`+filepath.Join(mount, "shop")+`"}`, http.StatusCreated, "far")
	bot := s.do("POST /v1/chat-bots", `{"platform": "telegram", "project": "shop", "base_url": "`+f.URL+`", "credentials": {"token": "`+f.Credentials.Token+`"}}`).ID

	f.Say(ada, s.output("chat", "pair", bot))
	f.Say(ada, "Copy it", chattest.File{Name: "data.zip", Data: []byte(zip)})
	if got := f.AwaitFile(ada, 0); string(got.Data) != zip || s.read(disk, "shop", "copy.zip") != zip {
		t.Errorf("ada got %q", got)
	}
}
