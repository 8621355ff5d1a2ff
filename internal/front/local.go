package front

import (
	"cmp"
	"context"
	"io"
	"path/filepath"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/keeper"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/policy"
	"github.com/pawl-runtime/pawl/store"
)

// Local is this home as a [Host]. Its turns run in this process.
type Local struct {
	*app.App
	// Person names whoever uses it, for the log.
	Person string
}

// Session returns the one with an id or a name.
func (l *Local) Session(ref string) Session { return localSession{l.App.Session(ref), l} }

// NewSession returns one without a name, which its first prompt makes.
func (l *Local) NewSession() Session { return localSession{l.App.NewSession(), l} }

// Interrupt closes the runtime; commands keep running.
func (l *Local) Interrupt() { _ = l.Runtime.Close() }

// Import makes a session of an export.
func (l *Local) Import(ctx context.Context, r io.Reader, name, dir string) (Session, error) {
	settings := event.Settings{Agent: app.AgentName, Dir: dir}
	if c, _ := l.Config(settings); app.CheckBaseURL(c.BaseURL) == nil { // for a compaction before its first turn
		settings.Model, settings.BaseURL = c.Model, c.BaseURL
	}
	session, err := l.App.Import(ctx, r, name, settings)
	return localSession{session, l}, err
}

// Decide closes a request.
func (l *Local) Decide(ctx context.Context, id string, d resource.Decision) error {
	options := []pawl.DecisionOption{pawl.By(l.Person), pawl.ThenMode(policy.Mode(d.Mode)), pawl.WithArgs(d.Args)}
	switch {
	case d.Decision == event.Deny:
		return l.Deny(ctx, id, d.Reason, options...)
	case d.Decision == "":
		return l.Answer(ctx, id, d.Answer, options...)
	case d.Always == "project":
		return l.AllowInProject(ctx, id, options...)
	case d.Always != "":
		options = append(options, pawl.Always())
	}
	return l.Approve(ctx, id, options...)
}

// Dir is [RealDir].
func (l *Local) Dir(_ context.Context, name string) (string, error) { return RealDir(name) }

// RealDir resolves a directory of this machine as a turn's is. The empty name is the current one.
func RealDir(name string) (string, error) {
	dir, err := filepath.Abs(name)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return "", resource.Invalidf("working directory: %v", err)
	}
	return dir, nil
}

// Foresee fills in what a wish leaves open.
func (l *Local) Foresee(_ context.Context, wish, before event.Settings) (event.Settings, error) {
	return l.App.Foresee(wish, before)
}

// CheckModel reports whether a model can be opened.
func (l *Local) CheckModel(ctx context.Context, s event.Settings) error {
	_, err := l.For(ctx, s)
	return err
}

// Commands lists what a slash can start.
func (l *Local) Commands(_ context.Context, s event.Settings) ([]app.Command, error) {
	return l.App.Commands(s)
}

type localSession struct {
	*pawl.Session
	home *Local
}

func (s localSession) Start(ctx context.Context, before store.Session, p Prompt) (*Turn, error) {
	turn, _, err := s.home.Start(ctx, s.Session, before, p.Wish, p.Text, pawl.WithFiles(p.Files...), pawl.WithHeld(p.Held), pawl.WithContext(p.Context))
	return s.running(turn, err)
}

func (s localSession) Hold(ctx context.Context, _ store.Session, p Prompt) error {
	return s.Session.Hold(ctx, p.Text)
}

func (s localSession) Resume(ctx context.Context) (*Turn, error) {
	return s.running(s.Session.Resume(ctx))
}

type localRun struct {
	*pawl.Turn
	session localSession
}

func (r localRun) Cancel(ctx context.Context) error          { return r.session.Cancel(ctx) }
func (r localRun) Resume(ctx context.Context) (*Turn, error) { return r.session.Resume(ctx) }

func (s localSession) running(turn *pawl.Turn, err error) (*Turn, error) {
	if err != nil {
		return nil, err
	}
	return &Turn{turn.ID, turn.Session, localRun{turn, localSession{s.home.App.Session(turn.Session), s.home}}}, nil
}

func (s localSession) Steer(ctx context.Context, text string) error {
	info, err := s.Info(ctx)
	if err == nil {
		text, err = s.home.Expand(ctx, info.Settings, text)
	}
	if err != nil {
		return err
	}
	return s.Session.Steer(ctx, text)
}

func (s localSession) SetMode(ctx context.Context, mode policy.Mode) error {
	return s.Session.SetMode(ctx, mode, s.home.Person)
}

func (s localSession) GenerateTitle(ctx context.Context) (string, error) {
	return s.home.GenerateTitle(ctx, s.Session)
}

func (s localSession) Fork(ctx context.Context, name string, at int64) (Session, error) {
	fork, err := s.Session.Fork(ctx, name, at)
	return localSession{fork, s.home}, err
}

func (s localSession) Rewind(ctx context.Context, r pawl.Rewind) (pawl.Rewound, error) {
	r.By = cmp.Or(r.By, s.home.Person)
	return s.Session.Rewind(ctx, r)
}

func (s localSession) Jobs(ctx context.Context) (ids []string, _ error) {
	info, err := s.Info(ctx)
	if err != nil {
		return nil, err
	}
	for _, job := range s.home.Jobs(info.ID) {
		ids = append(ids, job.Name())
	}
	return ids, nil
}

func (s localSession) job(ctx context.Context, id string) (keeper.Record, error) {
	info, err := s.Info(ctx)
	return keeper.Record(filepath.Join(s.home.Paths.Output(), info.ID, filepath.Base(id))), err
}

func (s localSession) JobOutput(ctx context.Context, id string) (output string, _ error) {
	job, err := s.job(ctx, id)
	if err == nil {
		output, _, err = job.Output(0, 8<<10)
	}
	return output, err
}

func (s localSession) StopJob(ctx context.Context, id string) error {
	job, err := s.job(ctx, id)
	if err == nil {
		_, err = job.Stop(ctx)
	}
	return err
}
