package shell_test

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/pawl-runtime/pawl/tool/shell"
)

func TestNeitherTheUsersProfilesNorTheirEditorHoldACommandUp(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	for _, name := range []string{"EDITOR", "VISUAL", "GIT_EDITOR", "PAGER", "GIT_PAGER", "MANPAGER"} {
		t.Setenv(name, "sleep 999")
	}
	r := newRig(t, shell.Options{})
	for _, name := range []string{".bashrc", ".bash_profile", ".profile"} {
		r.check(os.WriteFile(filepath.Join(home, name), []byte("echo noise; sleep 999"), 0o600))
	}
	r.matches(r.bash(`$EDITOR; $VISUAL; $GIT_EDITOR; echo through | $PAGER | $GIT_PAGER | $MANPAGER`), `^through\n\[exit code 0\]$`)
}

func TestAFloodDoesNotStayInTheKeepersMemory(t *testing.T) {
	t.Parallel()
	r := newRig(t, shell.Options{})
	r.bash("ps -o rss= -p $PPID >before; head -c 200000000 /dev/zero; ps -o rss= -p $PPID >after", `"timeout":120`)
	before, _ := strconv.Atoi(r.file("before"))
	if after, err := strconv.Atoi(r.file("after")); err != nil || after-before > 100<<10 {
		t.Errorf("it grew from %d to %d KiB: %v", before, after, err)
	}
}
