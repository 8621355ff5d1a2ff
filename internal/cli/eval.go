package cli

import (
	"cmp"
	"context"
	"errors"
	"math"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/client"
	"github.com/pawl-runtime/pawl/internal/eval"
	"github.com/pawl-runtime/pawl/internal/progress"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/suite"
	"github.com/pawl-runtime/pawl/store"
)

const evalExits = `Exit codes: 0 finished; 1 below --min-rate, worse with --no-worse, or an improvement
that kept nothing; 2 wrong usage; 4 some runs have no score yet, as after an outage;
130 cancelled. "pawl eval resume" goes on, and repeats no run that has a score.`

// evalFlags are those of the commands that begin an evaluation.
type evalFlags struct {
	reportFlags
	wish    resource.NewEval
	limits  limitFlags
	project string
}

func evalCommand() *cobra.Command {
	f := &evalFlags{}
	cmd := &cobra.Command{
		Use: "eval FOLDER", Short: "Run a folder of cases over agents and models, and compare them", Args: cobra.ExactArgs(1), RunE: withOwnRoutes(f.run),
		Long: `Run each case of a folder several times, by each agent on each model. A case is a directory:

  case.toml   prompt = "…", and check = "COMMAND" or rubric = "…"
  files/      what the agent starts with
  check/      what is put over its files for the check; the agent never sees these

` + evalExits,
	}
	cmd.Flags().StringSliceVar(&f.wish.Agents, "agent", nil, "the `agents` to compare, each as NAME or NAME@VERSION")
	cmd.Flags().StringSliceVarP(&f.wish.Models, "model", "m", nil, "the `models` to compare")
	f.register(cmd)
	f.registerGates(cmd)
	cmd.AddCommand(evalImproveCommand(), evalListCommand(), evalShowCommand(), evalResumeCommand(), evalPauseCommand(), evalDeleteCommand())
	return onServer(cmd)
}

func evalImproveCommand() *cobra.Command {
	f := &evalFlags{}
	f.wish.Improve, f.wish.Models = &resource.NewImprovement{}, []string{""}
	cmd := &cobra.Command{
		Use: "improve AGENT FOLDER", Short: "Rewrite an agent's instructions, and keep them if they win on cases that were held out", Args: cobra.ExactArgs(2),
		Long: `Give a model the goal of better instructions for an agent. It tries its drafts on some of
the cases. The best then meets the present version on the rest, and becomes a version
only if it wins there by more than luck would.

` + evalExits,
		RunE: withOwnRoutes(func(ctx context.Context, r routes, args []string) error {
			f.wish.Agents = args[:1]
			if f.wish.Improve.Tries < 1 || f.wish.Improve.Tries > 20 || !(f.wish.Improve.Risk > 0 && f.wish.Improve.Risk <= 0.5) {
				return usagef("--tries is from 1 to 20, and --risk is over 0 and at most 0.5")
			}
			return f.run(ctx, r, args[1:])
		}),
	}
	flags := cmd.Flags()
	flags.StringVarP(&f.wish.Models[0], "model", "m", "", "the agent's `model`")
	flags.StringVar(&f.wish.Improve.Model, "improver", "", "the `model` that writes the drafts")
	flags.IntVar(&f.wish.Improve.Tries, "tries", 3, "how `many` drafts it may try")
	flags.Float64Var(&f.wish.Improve.Risk, "risk", 0.05, "the `chance` with which a draft that is no better may be kept")
	f.register(cmd)
	return onServer(cmd)
}

func (f *evalFlags) register(cmd *cobra.Command) {
	flags, w := cmd.Flags(), &f.wish
	flags.SortFlags = false
	flags.IntVar(&w.Runs, "runs", 3, "how `many` times each case is run")
	flags.IntVar(&w.Parallel, "parallel", 4, "how `many` runs go on at once")
	flags.Float64Var(&w.Budget, "budget", 0, "begin no more runs once all of them have cost this many US `dollars`")
	flags.StringVar(&w.Judge, "judge", "", "the `model` that judges by rubrics")
	flags.StringVar(&w.Name, "name", "", "a `name` for the lists; by default the folder's")
	flags.StringVar(&f.project, "project", "", "in the project of this `name`")
	flags.StringVarP(&w.Cwd, "dir", "C", "", "take agents, skills and settings from this `directory`")
	flags.StringVar(&w.Effort, "effort", "", "the `level` of reasoning")
	flags.StringVar(&w.Permissions, "permissions", "", "the `mode`; what it would ask about is denied")
	flags.StringVar(&w.Sandbox, "sandbox", "", "`where` commands and checks may write: workspace, read-only or off")
	flags.StringVar(&w.Network, "network", "", "`what` commands and checks may reach: off, local, on, or hosts")
	flags.StringArrayVar(&w.Mask, "mask", nil, "also hide a `path` or a glob from the agents; may be repeated")
	f.limits.register(flags)
	rewordLimits(flags, "fail a run")
	f.reportFlags.register(cmd)
}

// rewordLimits is for commands in which a limit does something else than pause.
func rewordLimits(flags *pflag.FlagSet, effect string) {
	for _, name := range []string{"max-steps", "max-calls", "max-tokens", "max-rounds", "max-cost", "timeout"} {
		flags.Lookup(name).Usage = effect + strings.TrimPrefix(flags.Lookup(name).Usage, "pause")
	}
}

// withOwnRoutes is [withRoutes] for work that this process does itself in a home, and so with all that its user may do there.
func withOwnRoutes(run func(ctx context.Context, r routes, args []string) error) func(*cobra.Command, []string) error {
	return withDesk(func(ctx context.Context, d desk, args []string) error {
		d.caller = access.Owner()
		return d.withRoutes(ctx, args, run)
	})
}

func (f *evalFlags) run(ctx context.Context, r routes, args []string) error {
	w := &f.wish
	switch {
	case w.Runs < 1 || w.Runs > 100 || w.Parallel < 1 || w.Parallel > 32:
		return usagef("--runs is from 1 to 100, and --parallel from 1 to 32")
	case w.Budget < 0 || math.IsNaN(w.Budget) || math.IsInf(w.Budget, 0):
		return usagef("--budget is a number of US dollars")
	case f.noWorse && max(len(w.Agents), len(w.Models)) < 2:
		return usagef("--no-worse compares with the first variant, so name two agents or two models")
	}
	folder, err := realDir(args[0])
	if err != nil {
		return err
	}
	if w.Cases, err = suite.Load(folder, func(string) bool { return false }); err != nil {
		return usageError{err}
	}
	masks, err := suite.Masks(folder) // a server may be on this machine
	if err != nil {
		return usageError{err}
	}
	if !r.isRemote() && (w.Cwd != "" || f.project == "") {
		if w.Cwd, err = realDir(w.Cwd); err != nil {
			return err
		}
	}
	if err := needProjectHere(ctx, r, f.project); err != nil {
		return err
	}
	if !r.isRemote() {
		w.Permissions = cmp.Or(w.Permissions, os.Getenv("PAWL_PERMISSIONS"))
	}
	w.Name, w.Mask, w.Limits = cmp.Or(w.Name, filepath.Base(folder)), append(w.Mask, masks...), f.limits.asked(event.Limits{})
	e, err := client.Call[resource.Eval](ctx, r.Client, http.MethodPost, client.Query("/v1/evals", "project", f.project), w)
	if err != nil {
		return err
	}
	return f.follow(ctx, r, e)
}

// needProjectHere keeps a command from driving runs that would silently lack their project's agents, skills and rules.
func needProjectHere(ctx context.Context, r routes, project string) error {
	if r.isRemote() || project == "" {
		return nil
	}
	p, err := r.desk.hub.Access.Project(ctx, access.Owner(), project)
	if err == nil && !isDir(p.Root) {
		return usagef("the directory of the project %s, %s, is not on this machine: give --server, and its workers run the evaluation", p.Name, p.Root)
	}
	return err
}

func evalPath(id string, parts ...string) string {
	return client.Path("/v1/evals", append([]string{id}, parts...)...)
}

// follow shows an evaluation to its end, and in a home drives it too.
func (f *reportFlags) follow(ctx context.Context, r routes, e resource.Eval) error {
	program := targetOf(ctx).program()
	say("Evaluation %s. If it is cut short, go on with: %s eval resume %[1]s", e.ID, program)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	driving, stop := context.WithCancelCause(ctx)
	var driver sync.WaitGroup
	defer func() { signal.Stop(signals); stop(nil); driver.Wait() }()

	var driven chan error
	if id := e.ID; !r.isRemote() {
		driven = make(chan error, 1)
		driver.Go(func() { driven <- driveEval(driving, eval.Of(r.desk.hub), id) })
	}
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	for shown, done := e.Scored, false; !done; {
		select {
		case <-tick.C:
		case err := <-driven:
			done = true
			if err != nil {
				return err
			}
		case sig := <-signals:
			if r.isRemote() {
				say("It goes on in the server. To stop that: %s eval pause %s", program, e.ID)
			} else if sig == syscall.SIGINT {
				stop(eval.ErrCancelled)
			}
			return exitCode(128 + int(sig.(syscall.Signal)))
		}
		var err error
		if e, err = client.Call[resource.Eval](ctx, r.Client, http.MethodGet, evalPath(e.ID), nil); err != nil {
			return err
		}
		if done = done || r.isRemote() && e.State != resource.EvalQueued && e.State != resource.EvalRunning; !done && e.Scored != shown {
			shown = e.Scored
			say("%d of %d runs", shown, e.Total)
		}
	}
	return f.report(ctx, r, e)
}

// driveEval waits while another process has the evaluation, and takes over if that one dies.
func driveEval(ctx context.Context, evals *eval.Evals, id string) error {
	for {
		if err := evals.Drive(ctx, id); !errors.Is(err, store.ErrHeld) {
			return err
		}
	}
}

func evalListCommand() *cobra.Command {
	return routesTable("list", "List evaluations, newest first", "ID NAME STATE RUNS BEGUN", func([]string) string { return "/v1/evals" },
		func(e resource.Eval) []string {
			return []string{e.ID, e.Name, string(e.State), fraction(e.Scored, e.Total), progress.Ago(e.Created)}
		})
}

// findEval returns the one that args name, or else the latest.
func findEval(ctx context.Context, r routes, args []string) (resource.Eval, error) {
	if len(args) > 0 {
		return client.Call[resource.Eval](ctx, r.Client, http.MethodGet, evalPath(args[0]), nil)
	}
	for e, err := range client.Items[resource.Eval](ctx, r.Client, "/v1/evals?limit=1") {
		return e, err
	}
	return resource.Eval{}, usagef("there is no evaluation yet: begin one with pawl eval FOLDER")
}

func evalShowCommand() *cobra.Command {
	f := &reportFlags{}
	cmd := &cobra.Command{
		Use: "show [EVALUATION]", Short: "Show the results so far, by default of the latest", Long: evalExits, Args: cobra.MaximumNArgs(1),
		RunE: withRoutes(func(ctx context.Context, r routes, args []string) error {
			e, err := findEval(ctx, r, args)
			if err != nil {
				return err
			}
			return f.report(ctx, r, e)
		}),
	}
	f.register(cmd)
	f.registerGates(cmd)
	return onServer(cmd)
}

func evalResumeCommand() *cobra.Command {
	var budget string
	f := &reportFlags{}
	cmd := &cobra.Command{
		Use: "resume [EVALUATION]", Short: "Go on with the runs that have no score, by default of the latest", Long: evalExits, Args: cobra.MaximumNArgs(1),
		RunE: withOwnRoutes(func(ctx context.Context, r routes, args []string) error {
			e, err := findEval(ctx, r, args)
			if err != nil {
				return err
			}
			if e.State == resource.EvalFinished {
				return f.report(ctx, r, e)
			}
			if err := needProjectHere(ctx, r, e.Owner.Project); err != nil {
				return err
			} else if e, err = client.Call[resource.Eval](ctx, r.Client, http.MethodPost, client.Query(evalPath(e.ID, "resume"), "budget", budget), nil); err != nil {
				return err
			}
			return f.follow(ctx, r, e)
		}),
	}
	cmd.Flags().StringVar(&budget, "budget", "", "change its budget to this many US `dollars`, in all")
	f.register(cmd)
	f.registerGates(cmd)
	return onServer(cmd)
}

func evalPauseCommand() *cobra.Command {
	return onServer(&cobra.Command{
		Use: "pause EVALUATION", Short: "Begin no more runs; those under way go on to their end", Args: cobra.ExactArgs(1),
		RunE: withRoutes(func(ctx context.Context, r routes, args []string) error {
			return r.Do(ctx, http.MethodPost, evalPath(args[0], "pause"), nil)
		}),
	})
}

func evalDeleteCommand() *cobra.Command {
	var yes bool
	cmd := &cobra.Command{
		Use: "delete EVALUATION", Short: "Delete an evaluation, with its sessions and files", Args: cobra.ExactArgs(1),
		RunE: withRoutes(func(ctx context.Context, r routes, args []string) error {
			e, err := findEval(ctx, r, args)
			if err == nil && !yes {
				err = confirm("Delete the evaluation " + e.ID + ", with its sessions?")
			}
			if err != nil {
				return err
			}
			return r.Do(ctx, http.MethodDelete, evalPath(e.ID), nil)
		}),
	}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	return onServer(cmd)
}
