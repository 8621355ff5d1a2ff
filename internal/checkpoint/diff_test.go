package checkpoint

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestGitAppliesTheDiff(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip(err)
	}
	r := newRig(t, `seq 100 >long; printf a >unended; printf 'a\r\nb\r\n' >crlf; echo a | tee gone run 'with space' retyped swapped >private
		touch empty filled; ln -s a link; mkdir dir; echo a >dir/f`)
	r.agent(`seq 100 | sed '5d;50s/$/x/;52d;99p' >long; printf 'a\nb' >unended; printf 'a\r\nc\r\n' >crlf; echo b | tee 'with space' 'new space' >filled
		rm -r gone empty link retyped swapped dir; chmod +x run; ln -s b link; ln -s b retyped; touch blank
		mkdir swapped; echo b >swapped/f; echo b >dir; echo c >"$(printf 'odd\n"é ')"`)
	want := r.state()
	r.agent(`printf 'a\0' >binary; chmod 600 private; seq 400000 >zlarge`)
	var patch strings.Builder
	r.must(r.store.Diff(t.Context(), &patch, r.dir, r.spans))
	for _, note := range []string{"# Binary file added: binary\n", "# Large file added: zlarge\n", "0644 to 0600: private\n"} {
		if !strings.Contains(patch.String(), note) {
			t.Errorf("no %q in\n%s", note, &patch)
		}
	}
	r.undo(false)
	r.must(os.WriteFile(filepath.Join(r.dir, "../patch"), []byte(patch.String()), 0o600))
	r.sh("GIT_CEILING_DIRECTORIES=$(dirname $PWD) git apply ../patch || { cat ../patch; false; }")
	r.is(want)
}
