package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/aymanbagabas/go-udiff"
	"github.com/spf13/cobra"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/checkpoint"
	"github.com/pawl-runtime/pawl/internal/plain"
	"github.com/pawl-runtime/pawl/internal/replay"
	"github.com/pawl-runtime/pawl/internal/suite"
	"github.com/pawl-runtime/pawl/sandbox"
)

type replayFlags struct {
	from, sandbox, network string
	ignore                 []*regexp.Regexp
	keep, json             bool
}

func replayCommand() *cobra.Command {
	f := &replayFlags{}
	cmd := &cobra.Command{
		Use: "replay SESSION|FILE", Short: "Make a session's calls again with no model, and report the first that gives something else",
		Long: `Make the calls of a stored or an exported session again, in a scratch directory and with
no model. A stored session starts from its files as they were, and an export from none,
unless --from names a directory to copy.

Exit codes: 0 all is the same, 1 a call has diverged, 2 wrong usage.`,
		Args: cobra.ExactArgs(1), RunE: withApp(f.run),
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.from, "from", "", "start from a copy of this `directory`")
	flags.Func("ignore", "let text differ that matches this regular `expression`; may be repeated", func(text string) error {
		pattern, err := regexp.Compile(text)
		f.ignore = append(f.ignore, pattern)
		return err
	})
	flags.StringVar(&f.sandbox, "sandbox", string(sandbox.Workspace), "`where` commands may write; no setting or variable changes this")
	flags.StringVar(&f.network, "network", "", "`what` commands may reach: off (the default in a sandbox), local, on, or hosts")
	flags.BoolVar(&f.keep, "keep", false, "leave the scratch directory, and say where it is")
	flags.BoolVar(&f.json, "json", false, "print the report as JSON")
	return cmd
}

func (f *replayFlags) run(ctx context.Context, a *app.App, args []string) error {
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	if f.network == "" && !strings.EqualFold(f.sandbox, string(sandbox.Off)) {
		f.network = string(sandbox.NetworkOff)
	}
	if _, err := app.Enforcer(f.sandbox, f.network); err != nil || f.sandbox == "" {
		return usageError{cmp.Or(err, errors.New("--sandbox is workspace, read-only or off"))}
	}
	recording, stored, err := readRecording(ctx, a, args[0])
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "pawl-replay-")
	if err == nil {
		scratch, err = filepath.EvalSymlinks(scratch)
	}
	if err != nil {
		return err
	}
	defer func() {
		if !f.keep {
			_ = suite.Remove(scratch)
		}
	}()

	s := event.Settings{Agent: app.AgentName, Dir: filepath.Join(scratch, "work"), Sandbox: f.sandbox, Network: cmp.Or(f.network, string(sandbox.NetworkOn))}
	if s.Origin = recording.Origin; !stored || !isDir(s.Origin) {
		s.Origin, err = realDir(f.from)
	}
	if err == nil {
		err = f.fill(ctx, a, recording, stored, s.Dir)
	}
	if err != nil {
		return err
	}
	if f.keep {
		say("The files are in %s.", s.Dir)
	}
	report, err := f.play(ctx, recording, s, filepath.Join(scratch, "output"))
	if ctx.Err() != nil {
		return exitCancelled
	}
	if err != nil {
		return err
	}
	return f.print(report)
}

func readRecording(ctx context.Context, a *app.App, ref string) (_ *replay.Recording, stored bool, _ error) {
	var recording *replay.Recording
	file, err := os.Open(ref)
	stored = err != nil || isDir(ref)
	if err == nil {
		defer file.Close()
	}
	if stored {
		var export bytes.Buffer
		if err := a.Session(ref).Export(ctx, &export); err != nil {
			return nil, false, fmt.Errorf("there is no file %s, and %w", ref, err)
		}
		recording, err = replay.Read(&export)
	} else {
		recording, err = replay.Read(file)
	}
	if err != nil {
		return nil, false, usagef("%s cannot be replayed: %w", ref, err)
	}
	return recording, stored, nil
}

// fill makes the directory that the replay starts in. Nothing that an export says is taken for a path of this machine.
func (f *replayFlags) fill(ctx context.Context, a *app.App, r *replay.Recording, stored bool, dir string) error {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	into, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer into.Close()
	switch {
	case f.from != "":
		from, err := realDir(f.from)
		if err != nil {
			return err
		}
		return a.Copy(ctx, from, into, ".")
	case !stored:
		return nil
	case !r.Changes:
		return a.Copy(ctx, r.Dir, into, ".")
	}
	if err = a.Restore(ctx, r.Checkpoint, r.Dir, into); errors.Is(err, checkpoint.ErrExpired) {
		return usagef("there is no checkpoint of the files that the session began with: name a directory that has them with --from")
	}
	return err
}

func (f *replayFlags) play(ctx context.Context, r *replay.Recording, s event.Settings, output string) (replay.Report, error) {
	a, err := openApp(ctx, true)
	if err != nil {
		return replay.Report{}, err
	}
	defer a.Close()
	// The configured masks hold, whatever the configured sandbox is.
	configured, err := a.CompletePolicy(event.Settings{Dir: s.Dir, Origin: s.Origin}, event.Settings{})
	original, errOriginal := a.CompletePolicy(event.Settings{Dir: s.Origin}, event.Settings{})
	s.Masked = slices.Concat(configured.Masked, original.Masked)
	err = cmp.Or(err, errOriginal)
	if err != nil {
		return replay.Report{}, err
	}
	return r.Play(ctx, replay.Options{Agents: a, Store: a.Store, OutputDir: output, Settings: s, Ignore: f.ignore})
}

func (f *replayFlags) print(r replay.Report) (err error) {
	d := r.Divergence
	switch {
	case f.json:
		err = printLine(r)
	case d == nil:
		fmt.Printf("No divergence. Calls that gave what they had given: %d.\n", r.Matched)
	default:
		fmt.Print(plain.Visible(fmt.Sprintf("Diverged at event %d of session %s. Calls that were the same: %d.\n\n%s %s\n\n%s",
			d.Seq, d.Session, r.Matched, d.Tool, plain.Line(string(d.Args), 2000), udiff.Unified("recorded", "replayed", d.Recorded, d.Replayed))))
	}
	var leftOut []string
	for _, tool := range slices.Sorted(maps.Keys(r.LeftOut)) {
		leftOut = append(leftOut, fmt.Sprintf("%s (%d)", tool, r.LeftOut[tool]))
	}
	if leftOut != nil {
		say("Not made again, since they never ran or reach outside: %s.", strings.Join(leftOut, ", "))
	}
	if r.Rewound > 0 {
		say("The replay ends at event %d, where the session's files were rewound.", r.Rewound)
	}
	if err == nil && d != nil {
		return exitFailed
	}
	return err
}
