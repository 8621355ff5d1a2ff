// Package setup leads a person to a model that works.
package setup

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/provider"
	"github.com/pawl-runtime/pawl/internal/tui/look"
	"github.com/pawl-runtime/pawl/internal/tui/pick"
)

const (
	saveKey  = "ctrl+s"
	againKey = "ctrl+r"
)

// A Result is how a flow ended.
type Result struct {
	Model, BaseURL   string
	Saved, Cancelled bool
}

// A Flow is the choice of a model. Its commands end with it, or with its context.
type Flow struct {
	ctx      context.Context
	cancel   context.CancelFunc
	app      *app.App
	theme    look.Theme
	settings event.Settings
	firstRun bool

	screen  screen
	list    *pick.List // on the screens of models and vendors
	field   pick.Field // on the others
	touched bool       // a key was pressed, so the selection stays as models arrive
	failure string

	round   int // of looking; what an earlier one finds is dropped
	sources []source
	only    *source // the one server or vendor whose models are shown
	vendors []provider.Vendor
	keyFor  source
	task    *task // that keys wait for
}

type screen int

const (
	models screen = iota
	vendors
	address
	key
)

// A source is a provider or a server, and what it offers.
type source struct {
	provider, baseURL string
	done              bool
	offers            []provider.Offer
	err               error
}

func (s source) String() string { return cmp.Or(s.provider, s.baseURL) }

// A task is slow work that esc gives up.
type task struct {
	doing  string
	cancel context.CancelFunc
}

// An outcome is what a command brings back: a change to make on the interface's goroutine.
type outcome struct {
	flow  *Flow
	apply func() (*Result, tea.Cmd)
}

// New starts to look for models. On a first run the choice is saved as the default.
func New(ctx context.Context, a *app.App, t look.Theme, s event.Settings, firstRun bool) (*Flow, tea.Cmd) {
	f := &Flow{app: a, theme: t, settings: s, firstRun: firstRun}
	f.ctx, f.cancel = context.WithCancel(ctx)
	return f, f.find(nil)
}

// Update takes keys, pastes and the messages of its own commands. It returns nil until the flow ends.
func (f *Flow) Update(msg tea.Msg) (result *Result, cmd tea.Cmd) {
	switch msg := msg.(type) {
	case outcome:
		if msg.flow == f && f.ctx.Err() == nil {
			result, cmd = msg.apply()
		}
	case tea.KeyPressMsg:
		result, cmd = f.input(msg, msg.String())
	case tea.PasteMsg:
		result, cmd = f.input(msg, "")
	}
	if result != nil {
		f.cancel()
	}
	return result, cmd
}

func (f *Flow) input(msg tea.Msg, name string) (*Result, tea.Cmd) {
	f.touched = true
	switch {
	case f.task != nil && name == "esc":
		f.task.cancel()
		f.task = nil
	case f.task != nil:
	case name == "esc" && f.screen == models && f.only == nil:
		return &Result{Cancelled: true}, nil
	case name == "esc":
		return nil, f.find(nil)
	case name == againKey && f.screen == models:
		return nil, f.find(f.only)
	case f.screen == models || f.screen == vendors:
		if choice := f.list.Update(msg); choice != nil {
			return nil, f.choose(*choice)
		}
	case name != "enter":
		f.field.Update(msg)
	case strings.TrimSpace(f.field.Text()) == "":
	case f.screen == address:
		return nil, f.visit(strings.TrimSpace(f.field.Text()))
	default:
		return nil, f.keep(strings.TrimSpace(f.field.Text()))
	}
	return nil, nil
}

func (f *Flow) open(s screen) {
	f.screen = s
	f.failure = ""
	f.touched = false
	f.field = pick.Field{Secret: s == key}
}

// find shows the models of one source, or of all, as they arrive.
func (f *Flow) find(only *source) tea.Cmd {
	f.open(models)
	f.round, f.only, f.sources = f.round+1, only, []source{{}}
	f.list = pick.New(pick.Options{Theme: f.theme, Free: true, Keys: []string{saveKey}})
	round := f.round
	return func() tea.Msg {
		f.app.Reload() // the person may have just mended the file
		providers, err := f.app.Providers(f.settings)
		var sources []source
		c, _ := f.app.Config(f.settings)
		if baseURL := cmp.Or(f.settings.BaseURL, c.BaseURL); baseURL != "" {
			sources = append(sources, source{baseURL: baseURL})
		}
		for _, name := range providers.Sources() {
			sources = append(sources, source{provider: name})
		}
		if only != nil {
			sources = []source{*only}
		}
		return f.inRound(round, func() tea.Cmd {
			f.sources, f.vendors = sources, providers.Vendors()
			if err != nil {
				f.failure = err.Error()
			}
			var cmds []tea.Cmd
			for i, s := range sources {
				cmds = append(cmds, func() tea.Msg {
					s.offers, s.err = providers.Offers(f.ctx, s.provider, s.baseURL)
					s.done = true
					return f.inRound(round, func() tea.Cmd { f.sources[i] = s; return nil })
				})
			}
			return tea.Batch(cmds...)
		})
	}
}

func (f *Flow) inRound(round int, change func() tea.Cmd) outcome {
	return outcome{f, func() (_ *Result, cmd tea.Cmd) {
		if round != f.round {
			return nil, nil
		}
		cmd = change()
		if f.screen != models {
			return nil, cmd
		}
		if f.only != nil && f.only.baseURL != "" && provider.Denied(f.sources[0].err) {
			f.askKey(*f.only)
			return nil, cmd
		}
		items := f.items()
		f.list.SetItems(items)
		if !f.touched && len(items) > 0 {
			f.list.Select(items[0].Value)
		}
		return nil, cmd
	}}
}

func (f *Flow) choose(c pick.Choice) tea.Cmd {
	switch {
	case f.screen == vendors:
		f.askKey(source{provider: c.Value})
	case c.Value == lookAgain:
		return f.find(f.only)
	case c.Value == anotherServer:
		f.open(address)
	case c.Value == pasteKey:
		f.open(vendors)
		var items []pick.Item
		for _, v := range f.vendors {
			items = append(items, pick.Item{Label: v.Name, Detail: v.KeyVariable, Value: v.Name})
		}
		f.list = pick.New(pick.Options{Theme: f.theme, Items: items})
	case strings.HasPrefix(c.Value, "http://") || strings.HasPrefix(c.Value, "https://"):
		return f.visit(c.Value)
	default:
		o, listed := f.offer(c.Value)
		return f.try(o, listed, f.firstRun || c.Key == saveKey)
	}
	return nil
}

// offer returns the model that a value of the list stands for, and whether a source offers it.
func (f *Flow) offer(value string) (o provider.Offer, listed bool) {
	for _, s := range f.sources {
		if i := slices.IndexFunc(s.offers, func(o provider.Offer) bool { return valueOf(o) == value }); i >= 0 {
			return s.offers[i], true
		}
	}
	switch o.Name, o.BaseURL, _ = strings.Cut(value, "\x00"); {
	case f.only != nil && f.only.baseURL != "":
		// The prefix keeps a name such as openai/gpt-oss from fetching that vendor's key.
		o.Name, o.BaseURL = "custom/"+strings.TrimPrefix(o.Name, "custom/"), f.only.baseURL
	case f.only != nil:
		o.Name = f.only.provider + "/" + strings.TrimPrefix(o.Name, f.only.provider+"/")
	case o.BaseURL == "" && !strings.Contains(o.Name, "/"):
		o.BaseURL = f.settings.BaseURL
	}
	return o, false
}

func (f *Flow) askKey(s source) {
	f.open(key)
	f.keyFor = s
}

func (f *Flow) visit(baseURL string) tea.Cmd {
	u, err := url.Parse(baseURL)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		f.failure = "An address starts with http:// or https://, as in http://127.0.0.1:8080/v1"
		return nil
	}
	if err := app.CheckBaseURL(baseURL); err != nil {
		f.failure = err.Error()
		return nil
	}
	return f.find(&source{baseURL: strings.TrimSuffix(strings.TrimRight(baseURL, "/"), "/chat/completions")})
}

// wait runs work while keys wait, and then calls done, or shows the failure.
func (f *Flow) wait(doing string, work func(context.Context) error, done func() (*Result, tea.Cmd)) tea.Cmd {
	ctx, cancel := context.WithCancel(f.ctx)
	t := &task{doing, cancel}
	f.task, f.failure = t, ""
	return func() tea.Msg {
		defer cancel()
		err := work(ctx)
		return outcome{f, func() (*Result, tea.Cmd) {
			if f.task != t {
				return nil, nil
			}
			f.task = nil
			if err != nil {
				f.failure = err.Error()
				return nil, nil
			}
			return done()
		}}
	}
}

func (f *Flow) keep(secret string) tea.Cmd {
	s, name := f.keyFor, ""
	f.field = pick.Field{Secret: true}
	return f.wait("Testing the key", func(ctx context.Context) (err error) {
		name, err = f.app.KeepKey(ctx, f.settings, s.provider, s.baseURL, secret)
		return err
	}, func() (*Result, tea.Cmd) { return nil, f.find(&source{provider: name}) })
}

// try tests a model: for nothing if a source offers it, and otherwise with a request of a few tokens.
func (f *Flow) try(o provider.Offer, listed, save bool) tea.Cmd {
	return f.wait("Testing "+o.Name, func(ctx context.Context) error {
		providers, err := f.app.Providers(f.settings)
		if err != nil {
			return err
		}
		if listed {
			return providers.Check(ctx, o.Name, o.BaseURL)
		}
		return providers.Try(ctx, o.Name, o.BaseURL)
	}, func() (*Result, tea.Cmd) {
		// Saved here and not by the test, which esc may have given up.
		if save {
			if err := f.app.SaveModel(o.Name, o.BaseURL); err != nil {
				f.firstRun = false
				f.failure = fmt.Sprintf("%s works, but was not saved: %v. Enter uses it for now.", o.Name, err)
				return nil, nil
			}
		}
		return &Result{Model: o.Name, BaseURL: o.BaseURL, Saved: save}, nil
	})
}
