package confine

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"

	"github.com/pawl-runtime/pawl/internal/confine/inside"
	"github.com/pawl-runtime/pawl/internal/confine/layout"
)

func landlock() backend {
	return backend{name: "landlock", probe: sync.OnceValues(probeLandlock), start: (*Box).startLandlock}
}

// probeLandlock never offers a writable workspace: a right to a directory holds for
// all that is in it, Git's hooks included. Nor can Landlock tell one address from another.
func probeLandlock() (abilities, error) {
	const scopesSignals = 6
	switch abi := inside.LandlockABI(); {
	case abi == 0:
		return abilities{}, errors.New("this kernel does not have it turned on")
	case abi < scopesSignals:
		return abilities{}, fmt.Errorf("version %d lets commands signal other processes; it takes Linux 6.12", abi)
	case !inside.CanFilter():
		return abilities{features: []feature{readOnly, maskedPaths}}, nil
	}
	return abilities{features: []feature{readOnly, maskedPaths, networkOff}}, nil
}

// startLandlock starts this program, which restricts itself and then becomes the command.
func (b *Box) startLandlock(cmd *exec.Cmd) error {
	launch := inside.Launch{Path: cmd.Path, Args: cmd.Args, Dir: cmd.Dir, Env: cmd.Env, Offline: b.spec.Policy.LimitsNetwork()}
	launch.Read, launch.Terminal = b.readable("/"), takeTerminal(cmd) != ""
	for _, rule := range b.layout.Rules {
		switch {
		case rule.Missing:
		case rule.Access == layout.Write:
			launch.Write = append(launch.Write, rule.Path)
		case slices.ContainsFunc(launch.Write, func(dir string) bool { return layout.Contains(dir, rule.Path) }):
			return fmt.Errorf("cannot shield %s inside a writable directory; install the package bubblewrap", rule.Path)
		case rule.Access == layout.Read:
			launch.Read = append(launch.Read, b.readable(rule.Path)...)
		}
	}
	helper, err := inside.Attach(cmd)
	if err != nil {
		return err
	}
	defer helper.Close()
	cmd.Path, cmd.Args, cmd.Env = inside.Path, []string{inside.Name}, inside.Env()
	if err := helper.Start(cmd); err != nil {
		return err
	}
	if err := helper.Launch(launch); err != nil {
		helper.Close()
		_ = cmd.Wait()
		return err
	}
	return nil
}

// readable lists trees that together hold all of path but what is masked, since Landlock can only allow.
func (b *Box) readable(path string) []string {
	// Root could read any masked file from the disk's device.
	if path == "/dev" || b.layout.Access(path) == layout.None {
		return nil
	}
	if path != "/" && !slices.ContainsFunc(b.layout.Rules, func(r layout.Rule) bool {
		return r.Access == layout.None && !r.Missing && layout.Contains(path, r.Path)
	}) {
		return []string{path}
	}
	var trees []string
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		if entry.Type() != os.ModeSymlink { // a link is judged by where it leads
			trees = append(trees, b.readable(filepath.Join(path, entry.Name()))...)
		}
	}
	return trees
}
