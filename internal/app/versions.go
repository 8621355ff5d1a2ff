package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/extend"
	"github.com/pawl-runtime/pawl/internal/frontmatter"
	"github.com/pawl-runtime/pawl/internal/redact"
	"github.com/pawl-runtime/pawl/internal/versions"
)

const byHand = "found in its file"

// Definitions are the texts that [event.Settings.Definition] can name.
func (a *App) Definitions() versions.Texts { return versions.Texts{DB: a.Store.Backend()} }

// pin returns the agent as the settings define it, if they do.
func (a *App) pin(n namedAgent, s event.Settings) (namedAgent, error) {
	if s.Definition == "" || n.file.Name == "" {
		return n, nil
	}
	text, err := a.Definitions().Get(a.life, s.Definition)
	if err != nil {
		return n, err
	}
	file, err := n.file.Redefined(text)
	return namedOf(file), err
}

// noteVersion sees to it that whatever has run is a version. It comes after all that adds secrets.
func (a *App) noteVersion(ctx context.Context, b *assembly) error {
	if file := b.named.file; b.running && file.Name != "" && b.settings.Definition == "" && !a.options.Ephemeral {
		history := versions.History{Texts: a.Definitions(), Place: file.Place(), Agent: file.Name}
		if _, err := history.Note(ctx, redact.String(extend.Definition(file.Doc), b.Secrets), versions.Origin{Note: byHand}); err != nil {
			a.warn(fmt.Errorf("the agent %s got no version: %w", file.Name, err))
		}
	}
	return nil
}

// A Versioned is a named agent with its history. Its file may be gone, or yet to be written.
type Versioned struct {
	versions.History
	// Current is the version that the file has, or zero if there is no file.
	Current versions.Version
	// Editable says that the scope can write its file.
	Editable bool

	file    extend.NamedAgent
	scope   Scope
	secrets []string
}

// Versioned returns an agent of a scope. An edit by hand has become a version by the time that it returns.
func (a *App) Versioned(ctx context.Context, s Scope, name string) (*Versioned, error) {
	if IsBuiltinAgent(name) {
		return nil, settingsError{fmt.Errorf("the agent %s is built in, and so has no versions", name)}
	}
	// Secrets come with an error too, and a mistake in the settings must not stand in the way of a rollback.
	agent, _ := a.For(ctx, event.Settings{Dir: cmp.Or(s.Dir, a.Paths.ConfigDir), Agent: AgentName})
	v := &Versioned{History: versions.History{Texts: a.Definitions(), Agent: name}, scope: s, secrets: agent.Secrets}
	return v, v.Reread(ctx, versions.Origin{Note: byHand})
}

// VersionedIn is [App.Versioned] for the agent that a turn in a directory would find, in the scope that has its file.
func (a *App) VersionedIn(ctx context.Context, dir, name string) (*Versioned, error) {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() || !filepath.IsAbs(dir) {
		return nil, settingsError{fmt.Errorf("%q is not the absolute path of a directory", dir)}
	}
	project, err := a.project(event.Settings{Dir: dir})
	if err != nil {
		return nil, err
	}
	scope, err := a.Scope(project.Root)
	if err != nil {
		return nil, err
	}
	v, err := a.Versioned(ctx, scope, name)
	if err != nil || v.InProject() {
		return v, err
	} else if list, err := v.List(ctx); err != nil || v.Current.Number == 0 && len(list) > 0 {
		return v, err
	}
	if scope, err = a.Scope(""); err != nil {
		return nil, err
	} else if own, err := a.Versioned(ctx, scope, name); err != nil || own.Current.Number > 0 || v.Current.Number == 0 {
		return own, err
	}
	return v, nil // of a plugin that only the project has
}

// InProject reports whether the file is a project's, and not the user's or a plugin's.
func (v *Versioned) InProject() bool { return v.file.Source == "project" }

// Reread makes a version of what the file says now, if that is new.
func (v *Versioned) Reread(ctx context.Context, origin versions.Origin) (err error) {
	agents := v.scope.Agents()
	i := slices.IndexFunc(agents, func(n extend.NamedAgent) bool { return strings.EqualFold(n.Name, v.Agent) })
	if i < 0 {
		v.file, v.Place, v.Editable, v.Current = extend.NamedAgent{}, v.scope.Folder.Place(), true, versions.Version{}
		return nil
	}
	v.file = agents[i]
	v.Agent, v.Place, v.Editable = v.file.Name, v.file.Place(), v.scope.Folder.Holds(v.file.Entry)
	v.Current, err = v.Note(ctx, redact.String(extend.Definition(v.file.Doc), v.secrets), origin)
	return err
}

// Export returns a version's text without the secrets that are known by now, and
// without the keys in which other programs keep commands and their credentials.
func (v *Versioned) Export(ctx context.Context, version versions.Version) (string, error) {
	text, err := v.Get(ctx, version.Digest)
	if err != nil {
		return "", err
	}
	doc, err := frontmatter.Parse(text)
	return redact.String(extend.Definition(doc, "mcpServers", "hooks", "env"), v.secrets), err
}

// Write replaces the file, and so makes a version unless it said that already.
func (v *Versioned) Write(ctx context.Context, text string, origin versions.Origin) error {
	err := v.scope.write(extend.Agent, v.Agent, func() error { return v.scope.Folder.PutDefinition(v.Agent, text) })
	if err != nil {
		return err
	}
	return v.Reread(ctx, origin)
}

// RollBack writes what a version said. That is a new version, so it can be rolled back in turn.
func (v *Versioned) RollBack(ctx context.Context, to versions.Version, by string) error {
	if !v.Editable {
		return settingsError{errors.New("the agent's file is not one that is written from here: it is the server's, a plugin's or another program's")}
	}
	text, err := v.Get(ctx, to.Digest)
	if err != nil {
		return err
	}
	return v.Write(ctx, text, versions.Origin{By: by, Note: fmt.Sprintf("rolled back to version %d", to.Number)})
}

// Instructions returns those of the file.
func (v *Versioned) Instructions() string { return redact.String(v.file.Body, v.secrets) }

// WithInstructions returns the file's text with others.
func (v *Versioned) WithInstructions(instructions string) (string, error) {
	doc := v.file.Doc
	doc.Body = instructions
	return extend.CheckDefinition(v.Agent, extend.Definition(doc))
}

// Draft keeps a text that is no version, for a turn to run, and returns its digest.
func (v *Versioned) Draft(ctx context.Context, text string) (string, error) {
	return v.Put(ctx, redact.String(text, v.secrets))
}
