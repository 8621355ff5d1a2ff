// Package demo shows the recovery promise with real processes: it kills a turn
// in the middle of a command, resumes it, and checks that the command ran once.
package demo

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/config"
	"github.com/pawl-runtime/pawl/internal/plain"
	"github.com/pawl-runtime/pawl/internal/progress"
)

const (
	sessionName = "demo"
	prompt      = "Fix the failing test, then run the release script."
)

func open(ctx context.Context, root string) (*app.App, error) {
	return app.Open(ctx, app.Options{Paths: config.PathsIn(filepath.Join(root, "home")), Model: scriptedModel()})
}

// Run runs the demo in a temporary directory. This program, given childArgs and
// then that directory, must call [Child].
func Run(ctx context.Context, childArgs ...string) error {
	root, err := os.MkdirTemp("", "pawl-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(root)
	work := filepath.Join(root, "work")
	if err := writeProject(work); err != nil {
		return err
	}
	a, err := open(context.WithoutCancel(ctx), root)
	if err != nil {
		return err
	}
	defer a.Close()
	session := a.Session(sessionName)
	defer session.Cancel(context.WithoutCancel(ctx)) //nolint:errcheck // there is a turn to cancel only if the demo was cut short

	fmt.Println("The model in this demo is scripted. The tools, the processes and the crash are real.")
	fmt.Printf("\n1. A child process gets the prompt %q\n\n", prompt)
	pid, err := startAndKill(ctx, work, append(childArgs, root))
	if err != nil {
		return err
	}
	info, err := session.Info(ctx)
	if err != nil {
		return err
	}
	fmt.Printf("\n2. kill -9 %d, in the middle of that command. The turn is now %s.\n", pid, info.Status)

	fmt.Printf("\n3. Another process resumes it.\n\n")
	turn, err := session.Resume(ctx)
	if err == nil {
		err = show(ctx, turn)
	}
	if err != nil {
		return err
	}
	fmt.Printf("\n4. The log, from that command on:\n\n")
	return verify(ctx, session, work)
}

// Child starts the demo's turn, and expects to be killed.
func Child(ctx context.Context, root string) error {
	a, err := open(ctx, root)
	if err != nil {
		return err
	}
	defer a.Close()
	settings := event.Settings{Agent: app.AgentName, Mode: "all", Dir: filepath.Join(root, "work")}
	turn, err := a.Session(sessionName).Prompt(ctx, prompt, pawl.WithSettings(settings))
	if err != nil {
		return err
	}
	return show(ctx, turn)
}

func show(ctx context.Context, turn *pawl.Turn) error {
	printer := progress.New(os.Stdout, progress.Options{Prefix: "   "})
	defer printer.Close()
	for e, err := range turn.Events(ctx) {
		if err != nil {
			return err
		}
		printer.Print(e)
		if finished, ok := e.Data.(event.TurnFinished); ok {
			fmt.Println("  ", finished.Text)
		}
	}
	return nil
}

// startAndKill kills the child once the release script has begun.
func startAndKill(ctx context.Context, work string, args []string) (pid int, err error) {
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	child := exec.CommandContext(ctx, self, args...)
	child.Stdout, child.Stderr = os.Stdout, os.Stderr
	if err := child.Start(); err != nil {
		return 0, err
	}
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		_ = child.Wait()
	}()
	for begun := false; !begun; {
		begun = releases(work) > 0 // one more pause follows, for the child to print that it has
		select {
		case <-exited:
			return 0, fmt.Errorf("the child ended before it could be killed: %s", child.ProcessState)
		case <-time.After(100 * time.Millisecond):
		}
	}
	if err := child.Process.Kill(); err != nil {
		return 0, err
	}
	<-exited
	return child.Process.Pid, os.WriteFile(filepath.Join(work, "killed"), nil, 0o600)
}

func releases(work string) int {
	runs, _ := os.ReadFile(filepath.Join(work, "releases.txt"))
	return strings.Count(string(runs), "\n")
}

// verify prints the end of the log, and holds it to the promise.
func verify(ctx context.Context, session *pawl.Session, work string) error {
	var started, finished, recovered int
	for e, err := range session.Log(ctx, 0) {
		if err != nil {
			return err
		}
		detail := ""
		switch d := e.Data.(type) {
		case event.ToolStarted:
			detail = d.Subject
			if strings.Contains(d.Subject, "release.sh") {
				started++
			}
		case event.TurnResumed:
			recovered, detail = recovered+1, "from "+string(d.From)
		case event.ToolFinished:
			detail = d.Text
			if started > 0 && !d.Failed && strings.Contains(d.Text, "runs so far: 1\n") {
				finished++
			}
		case event.TurnFinished:
			detail = string(d.Status)
		}
		if started > 0 {
			fmt.Println(strings.TrimRight(fmt.Sprintf("   %2d  %-14s %s", e.Seq, e.Data.Type(), plain.Line(detail, 100)), " "))
		}
	}
	if runs := releases(work); started != 1 || finished != 1 || recovered != 1 || runs != 1 {
		return fmt.Errorf("the promise was broken: %d starts, %d good results, %d recoveries and %d runs, where each should be 1",
			started, finished, recovered, runs)
	}
	fmt.Println("\nThe command ran once. It outlived the crash, and the turn got its real output and exit code.")
	return nil
}
