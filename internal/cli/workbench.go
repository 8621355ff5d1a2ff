package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/pawl-runtime/pawl/internal/plain"
	"github.com/pawl-runtime/pawl/internal/workbench"
)

// workbenchCommand needs no home, so that it works for an agent in its sandbox.
func workbenchCommand() *cobra.Command {
	return group("workbench", "Start and check the small apps that the web app shows", &cobra.Command{
		Use: "add example|skill", Short: "Write a task board, or the skill /workbench, to this directory",
		ValidArgs: []string{"example", "skill"}, Args: cobra.MatchAll(cobra.ExactArgs(1), cobra.OnlyValidArgs),
		RunE: func(_ *cobra.Command, args []string) error {
			if args[0] == "skill" {
				return addFiles(workbench.Skill())
			}
			return addFiles(workbench.Example())
		},
	}, &cobra.Command{
		Use: "check [FOLDER]", Short: "Check a workbench, or all of this directory's, as a server would",
		Long: "Check a workbench, or all of this directory's, as a server would, and say what a server or a browser has found wrong with the same files.\n" +
			"The command of its routes is started with the rights of whoever runs this.",
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return checkWorkbenches(cmd.Context(), args) },
	})
}

func addFiles(files map[string][]byte) error {
	root, err := os.OpenRoot(".")
	if err != nil {
		return err
	}
	defer root.Close()
	names := slices.Sorted(maps.Keys(files))
	for _, name := range names {
		if _, err := root.Lstat(name); err == nil {
			return fmt.Errorf("%s is there already", name)
		}
	}
	for _, name := range names {
		if err := errors.Join(root.MkdirAll(filepath.Dir(name), 0o777), root.WriteFile(name, files[name], 0o666)); err != nil {
			return err
		}
		fmt.Println(name)
	}
	return nil
}

func checkWorkbenches(ctx context.Context, args []string) error {
	here, err := os.Getwd()
	if err != nil {
		return err
	}
	folders := workbench.Find("", here)
	if len(args) == 1 {
		dir, _ := filepath.Abs(args[0])
		if dir, err = filepath.EvalSymlinks(dir); err != nil {
			return usageError{err}
		}
		folders = []workbench.Folder{{Ref: workbench.Ref{Agent: filepath.Base(filepath.Dir(dir)), Name: filepath.Base(dir)}, Root: dir, Dir: dir}}
	} else if len(folders) == 0 {
		return usagef("there is no %s/AGENT/NAME here; a name is letters, digits, - and _", workbench.Home)
	}
	failed := 0
	for _, f := range folders {
		verdict := "ok"
		if err := checkWorkbench(ctx, f, here); err != nil {
			verdict = err.Error()
			failed++
		}
		fmt.Println(plain.Visible(fmt.Sprintf("%s/%s: %s", f.Agent, f.Name, verdict)))
	}
	if failed > 0 {
		return fmt.Errorf("%d of %d did not pass", failed, len(folders))
	}
	return nil
}

func checkWorkbench(ctx context.Context, f workbench.Folder, project string) error {
	files, err := f.Read(func(string) bool { return false })
	if err != nil {
		return err
	}
	m, err := files.Check()
	if err == nil && m.Run != "" {
		err = workbench.Launch{Command: m.Run, Dir: f.Dir, Project: project}.Probe(ctx)
	}
	if said := f.Complaint(files); err == nil && said != "" {
		return errors.New("the server refused these files: " + said)
	}
	return err
}
