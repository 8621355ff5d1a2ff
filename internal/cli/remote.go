package cli

import (
	"context"
	"errors"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/client"
	"github.com/pawl-runtime/pawl/internal/config"
	"github.com/pawl-runtime/pawl/internal/front"
	"github.com/pawl-runtime/pawl/internal/resource"
)

// A command refuses --server unless it has one of these annotations, so none acts on this home when a server was meant.
const (
	worksOnServer = "server"
	takesProject  = "project"
)

// onlyHelp is the annotation of a command that holds others, and itself only prints its help.
const onlyHelp = "group"

// onServer marks a command that works against a server: see [serverOf].
func onServer(cmd *cobra.Command) *cobra.Command {
	if cmd.Annotations == nil {
		cmd.Annotations = map[string]string{}
	}
	cmd.Annotations[worksOnServer] = "yes"
	return cmd
}

// inProject is onServer for a command that makes or lists what belongs to a project.
func inProject(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().String("project", "", "with --server, the project of this `name`")
	onServer(cmd).Annotations[takesProject] = "yes"
	return cmd
}

// ofThisMachine reports whether a command cannot be taken for one that acts on a server, and so ignores PAWL_SERVER.
func ofThisMachine(cmd *cobra.Command) bool {
	names := strings.Fields(cmd.CommandPath())
	return len(names) > 1 && slices.Contains([]string{"serve", "upgrade", "backup", "doctor", "demo", "trust", "completion", "help", "version"}, names[1]) ||
		cmd.Annotations[onlyHelp] != ""
}

// A target is the server that a command is for. Its zero value is this home.
type target struct {
	url, project string
	typed        bool
}

type targetKey struct{}

func targetOf(ctx context.Context) target {
	t, _ := ctx.Value(targetKey{}).(target)
	return t
}

func readTarget(cmd *cobra.Command) target {
	t := target{url: os.Getenv("PAWL_SERVER")}
	if f := cmd.Root().PersistentFlags().Lookup("server"); f.Changed {
		t.url, t.typed = f.Value.String(), true
	}
	if cmd.Annotations[takesProject] != "" {
		t.project = os.Getenv("PAWL_PROJECT")
		if cmd.Flags().Changed("project") {
			t.project = cmd.Flag("project").Value.String()
		}
	}
	// An empty value is more often a variable that was not set than a wish for this home.
	if t.typed && t.url == "" {
		t.url = " "
	} else if strings.EqualFold(t.url, "none") {
		t.url = ""
	}
	return t
}

// aim settles where a command acts, before it begins.
func aim(cmd *cobra.Command, args []string) error {
	t := readTarget(cmd)
	switch {
	case cmd.Name() == cobra.ShellCompRequestCmd:
		return nil
	case cmd.ArgsLenAtDash() < 0 && slices.ContainsFunc(args, func(arg string) bool { return arg == "--server" || strings.HasPrefix(arg, "--server=") }):
		return usagef("here --server would be part of the text: put it before the arguments, or put the text in quotes")
	case t.url == "" && cmd.Annotations[takesProject] != "" && cmd.Flags().Changed("project"):
		return usagef("--project names a project of a server, so it needs --server")
	case t.url == "", cmd.Annotations[worksOnServer] != "":
	case t.typed:
		return usagef("%s works on this machine only, and does not take --server: run it where the server is", cmd.CommandPath())
	case ofThisMachine(cmd):
		t = target{}
	default:
		return usagef("PAWL_SERVER is set, but %s works on this machine only: run it where the server is, or add --server none", cmd.CommandPath())
	}
	cmd.SetContext(context.WithValue(cmd.Context(), targetKey{}, t))
	return nil
}

// program returns how a command that is suggested must begin, to act on the same place.
func (t target) program() string {
	switch {
	case !t.typed:
		return "pawl"
	case t.url == "":
		return "pawl --server none"
	}
	return "pawl --server " + t.url
}

// serverOf returns a client of the server that a command is for, or nil if it is for this home. The caller closes it.
func serverOf(ctx context.Context) (*client.Client, error) {
	t := targetOf(ctx)
	if t.url == "" {
		return nil, nil
	}
	o := client.Options{URL: t.url, Project: t.project, Token: os.Getenv("PAWL_TOKEN")}
	if paths, err := config.FindPaths(); err == nil {
		o.TokenFile = paths.Token()
	}
	c, err := client.New(o)
	if err != nil {
		return nil, usagef("--server: %w", err)
	}
	c.OnAway(sayAway)
	return c, nil
}

func sayAway(away bool) { say("%s", awayNews(away)) }

func awayNews(away bool) string {
	if away {
		return "pawl: the server does not answer; waiting for it"
	}
	return "pawl: the server is back"
}

// A place is where a command acts: this home, or a server.
type place struct {
	front.Host
	// One of these two is set. It is the host.
	home   *app.App
	server *client.Client
	// program is as in [target.program].
	program string
}

// withPlace makes a command of a function that works the same in both.
func withPlace(run func(ctx context.Context, p place, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		p, err := openPlace(cmd.Context(), app.Options{Warn: warn})
		if err != nil {
			return err
		}
		defer p.Close()
		return run(cmd.Context(), p, args)
	}
}

// openPlace opens the home only if no server is meant.
func openPlace(ctx context.Context, o app.Options) (place, error) {
	if c, err := serverOf(ctx); c != nil || err != nil {
		return place{Host: c, server: c, program: targetOf(ctx).program()}, err
	}
	a, err := openAppWith(ctx, o)
	return homePlace(ctx, a), err
}

func homePlace(ctx context.Context, a *app.App) place {
	return place{Host: &front.Local{App: a, Person: person()}, home: a, program: targetOf(ctx).program()}
}

// isMisdirected reports whether a server refused what was asked, or the address is not a server's. Either way nothing was started.
func isMisdirected(err error) bool {
	p, refused := errors.AsType[*resource.Problem](err)
	if !refused {
		return errors.Is(err, client.ErrNoServer)
	}
	return p.Status/100 == 4 && p.Code != "changed" && p.Status != http.StatusTooManyRequests && p.Status != http.StatusFailedDependency
}
