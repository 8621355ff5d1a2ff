package cli

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/url"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/config"
	"github.com/pawl-runtime/pawl/internal/handover"
	"github.com/pawl-runtime/pawl/internal/server"
	"github.com/pawl-runtime/pawl/model"
	"github.com/pawl-runtime/pawl/policy"
	"github.com/pawl-runtime/pawl/sandbox"
)

const (
	defaultListen = "127.0.0.1:7295"
	// letGoWithin bounds a stop. What is left undone then is as after a crash, which loses nothing.
	letGoWithin = 4 * time.Second
	minToken    = 16
)

type serveFlags struct {
	boundsFlags
	limits limitFlags
	listen string
	queue  queueFlags
	server.Options
}

func serveCommand() *cobra.Command {
	f := &serveFlags{}
	cmd := &cobra.Command{
		Use: "serve", Short: "Serve agents over HTTP, and run their turns", Args: cobra.NoArgs,
		Long: `Serve the web app, the HTTP API and AG-UI, and run the turns and schedules of this home.

The bearer token is PAWL_TOKEN, or else one that is made and kept in the home. The flags
for the model, the mode and the limits give the defaults of sessions. Those for the sandbox
also give the loosest that anyone but a signed-in administrator can ask for.
Each flag has a variable, such as PAWL_LISTEN for --listen.

On SIGTERM or Ctrl-C it lets go of its turns, and the next server takes them up.`,
		PreRunE: func(cmd *cobra.Command, _ []string) error { return fromEnvironment(cmd.Flags(), "unattended") },
		RunE:    func(cmd *cobra.Command, _ []string) error { return f.run(cmd.Context()) },
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.listen, "listen", defaultListen, "the `address` to listen on; port 0 picks one")
	f.queue.register(flags, "how many `turns` run at once; with 0 it only takes requests")
	flags.StringVar(&f.API.URL, "url", "", "the `URL` by which people reach it, if that is through a proxy")
	flags.StringSliceVar(&f.API.Hosts, "allow-host", nil, "other `names` that it may be reached by")
	flags.StringSliceVar(&f.API.Origins, "allow-origin", nil, "`sites` whose pages may call it with a token, such as https://app.example.com")
	flags.BoolVar(&f.API.BehindProxy, "behind-proxy", false, "take callers' addresses from X-Forwarded-For")
	flags.IntVar(&f.API.Rate, "rate", 6000, "how many `requests` each caller may make in a minute; 0 for no limit")
	flags.DurationVar(&f.Hub.ArchiveAfter, "archive-after", 0, "archive sessions that have been idle for this `long`, such as 720h")
	flags.StringVarP(&f.settings.Model, "model", "m", "", "the default model, as `provider/model`")
	flags.StringSliceVar(&f.settings.Fallback, "fallback", nil, "`models` to try in order when it fails")
	flags.StringVar(&f.settings.BaseURL, "base-url", "", "the `URL` of that model's server")
	flags.StringVar(&f.settings.Effort, "effort", "", "the default `level` of reasoning")
	f.register(cmd)
	f.limits.register(flags)
	for _, name := range []string{"unattended", "max-rounds"} {
		_ = flags.MarkHidden(name)
	}
	return cmd
}

func (f *serveFlags) run(ctx context.Context) error {
	if err := f.complete(); err != nil {
		return usageError{err}
	}
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGTERM, syscall.SIGINT)
	defer stop()
	if handover.OnTrial() {
		return f.trial(ctx)
	}
	port, err := handover.Listen(ctx, f.listen)
	if errors.Is(err, handover.ErrNotNeeded) {
		return nil
	}
	if err != nil {
		return usagef("%w; choose another address with --listen", err)
	}
	defer port.Close()
	if f.API.AnyHost = !port.Addr().(*net.TCPAddr).IP.IsLoopback(); f.API.AnyHost && len(f.Hub.Token) < minToken {
		return usagef("a token that other machines can try needs at least %d characters: set a longer PAWL_TOKEN, or none", minToken)
	}
	if f.Peers, err = f.queue.listen(ctx); err != nil {
		return err
	}
	s, err := f.open(ctx)
	if err != nil {
		return err
	}
	upgrades, err := port.Ready(f.Hub.App.Paths.Servers(), version(), f.Hub.Log)
	if err == nil {
		err = f.announce(ctx, s, "http://"+port.Addr().String())
	}
	if err != nil {
		return errors.Join(err, s.Hub.Close())
	}

	server.TuneMemory(ctx)
	serving, letGo := context.WithCancel(ctx)
	defer letGo()
	done := make(chan error, 1)
	go func() { done <- s.Serve(serving, port.Listener) }()
	var upgrade *handover.Upgrade
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
	case upgrade = <-upgrades:
	}
	letGo()
	select {
	case err = <-done:
	case <-time.After(letGoWithin):
	}
	if upgrade != nil && ctx.Err() == nil {
		return upgrade.Exec()
	}
	return err
}

// open refuses settings that no turn could run with.
func (f *serveFlags) open(ctx context.Context) (*server.Server, error) {
	// First, since opening the store may upgrade its format.
	if _, err := config.Load(f.Hub.App.Paths.ConfigFile()); err != nil {
		return nil, err
	}
	return server.Open(ctx, f.Options)
}

// trial shows the server that is running that this build could take its place.
func (f *serveFlags) trial(ctx context.Context) error {
	s, err := f.open(ctx)
	if err != nil {
		return err
	}
	_, err = s.Hub.DB.Unsettled(ctx)
	if err = errors.Join(err, s.Hub.Close()); err == nil {
		handover.PassTrial()
	}
	return err
}

// complete checks the flags, and fills in the options that follow from them.
func (f *serveFlags) complete() (err error) {
	s := f.settings
	_, errMode := policy.ParseMode(s.Mode)
	_, errWrites := sandbox.ParseWrites(s.Sandbox)
	_, _, errNetwork := sandbox.ParseNetwork(s.Network)
	_, errEffort := model.ParseEffort(s.Effort)
	if err := cmp.Or(errMode, errWrites, errNetwork, errEffort, app.CheckBaseURL(s.BaseURL), f.checkSites()); err != nil {
		return err
	}
	if min(f.queue.workers, f.API.Rate) < 0 || f.Hub.ArchiveAfter < 0 {
		return errors.New("--workers, --rate and --archive-after cannot be below 0")
	}
	if s.Unattended || f.flags.Changed("max-rounds") {
		return errors.New("serve does not take --unattended or --max-rounds, which are for a session or a turn to ask")
	}
	if err := f.queue.apply(&f.Hub); err != nil {
		return err
	}
	if f.Hub.Dir, err = f.dir(); err != nil {
		return err
	}
	f.API.Version, f.Hub.App.Override = version(), f.override
	f.Hub.Token, err = server.Token(f.Hub.App.Paths)
	return err
}

func (f *serveFlags) checkSites() error {
	sites := []*string{&f.API.URL}
	for i := range f.API.Origins {
		sites = append(sites, &f.API.Origins[i])
	}
	for _, site := range sites {
		*site = strings.ToLower(strings.TrimSuffix(*site, "/"))
		if u, err := url.Parse(*site); *site != "" && (err != nil || u.Host == "" || u.Scheme+"://"+u.Host != *site) {
			return errors.New("--url and --allow-origin take a scheme and a host, such as https://pawl.example.com, which " + *site + " is not")
		}
	}
	own, _, _ := net.SplitHostPort(f.listen)
	f.API.Hosts = strings.Fields(strings.ToLower(strings.Join(append(f.API.Hosts, own), " ")))
	return nil
}

// override puts the flags over what the files say.
func (f *serveFlags) override(c *config.Config) {
	s := f.settings
	if s.Model != "" && s.Model != c.Model {
		c.Model, c.BaseURL = s.Model, ""
	}
	if s.Fallback != nil {
		c.Fallback = s.Fallback
	}
	c.BaseURL = cmp.Or(s.BaseURL, c.BaseURL)
	c.Effort = cmp.Or(s.Effort, c.Effort)
	c.Permissions.Mode = cmp.Or(s.Mode, c.Permissions.Mode)
	c.Sandbox, c.Network = cmp.Or(s.Sandbox, c.Sandbox), cmp.Or(s.Network, c.Network)
	c.AddDirs = slices.Concat(c.AddDirs, s.AddDirs)
	c.Mask = slices.Concat(c.Mask, s.Masked)
	l := f.limits.over(c.Limits.Event())
	c.Limits = config.Limits{
		Steps: int(l.Steps), Calls: int(l.Calls), Tokens: int(l.Tokens), Cost: l.Cost, Timeout: time.Duration(l.Seconds * float64(time.Second)).String(),
	}
}

// announce says how to reach the server.
func (f *serveFlags) announce(ctx context.Context, s *server.Server, address string) error {
	code, err := s.Hub.Access.SetupCode(ctx)
	if err != nil {
		return err
	}
	say("listening on %s", address)
	if os.Getenv("PAWL_TOKEN") == "" {
		say("The bearer token is in %s", s.Hub.App.Paths.Token())
	}
	if code != "" {
		say("To make the first administrator, open %s/setup#%s", cmp.Or(f.API.URL, address), code)
	} else {
		say("The web app is at %s/", cmp.Or(f.API.URL, address))
	}
	if f.API.AnyHost && !strings.HasPrefix(f.API.URL, "https:") {
		say("pawl: warning: other machines can reach this port, and tokens and passwords cross it unencrypted; put it behind a proxy with TLS")
	}
	return nil
}
