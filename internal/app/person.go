package app

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/digest"
	"github.com/pawl-runtime/pawl/internal/keeper"
	"github.com/pawl-runtime/pawl/internal/plain"
	"github.com/pawl-runtime/pawl/internal/redact"
	"github.com/pawl-runtime/pawl/tool/memory"
)

// This file is what a person does beside the agent, from a front end.

const maxOwnOutput = 30_000

// Redact takes out of a text the secrets that a turn in dir would have.
func (a *App) Redact(dir, text string) string {
	b, _ := a.assemble(event.Settings{Dir: dir, Agent: AgentName})
	return redact.String(text, b.Secrets)
}

// RunOwn runs a person's command, as them and with no input, and returns an account of it for the model.
func (a *App) RunOwn(ctx context.Context, dir, command string) (string, error) {
	// The first shell joins the two streams, so that they stay in order.
	argv := []string{"/bin/sh", "-c", `exec "$0" -c "$1" 2>&1`, cmp.Or(os.Getenv("SHELL"), "/bin/sh"), command}
	env := append(os.Environ(), "TERM=dumb", "PAGER=cat", "GIT_PAGER=cat")
	o, err := keeper.Foreground{Argv: argv, Dir: dir, Env: env, MaxOutput: 8 << 20}.Run(ctx)
	if err != nil {
		return "", err
	}
	output := digest.Clip(a.Redact(dir, plain.Output(string(o.Stdout))), maxOwnOutput, "\n[…]\n")
	if o.Code != 0 {
		output = fmt.Sprintf("%s\n[exit code %d]", strings.TrimSuffix(output, "\n"), o.Code)
	}
	return "[The user ran this command themselves.]\n$ " + command + "\n" + strings.Trim(output, "\n"), nil
}

// Jot saves a person's words as a note of the project, under a name made of the first of them.
func (a *App) Jot(ctx context.Context, dir, text string) (memory.Note, error) {
	m, err := a.Memory(dir, "")
	if err != nil {
		return memory.Note{}, err
	}
	words := strings.FieldsFunc(strings.ToLower(a.Redact(dir, text)), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
	sum := sha256.Sum256([]byte(text))
	name := fmt.Sprintf("%.32s-%x", strings.Join(append([]string{"note"}, words[:min(len(words), 4)]...), "-"), sum[:2])
	return a.Remember(ctx, m, dir, "", memory.Note{ID: projectScope + "/" + name, Text: text})
}

// Jobs returns the commands of a session that are still running.
func (a *App) Jobs(session string) (jobs []keeper.Record) {
	for _, record := range keeper.Running(filepath.Join(a.Paths.Output(), session)) {
		if status, _ := record.Status(); status.Alive {
			jobs = append(jobs, record)
		}
	}
	return jobs
}
