package tui

import (
	"context"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/front"
	"github.com/pawl-runtime/pawl/internal/tui/compose"
	"github.com/pawl-runtime/pawl/internal/tui/conversation"
	"github.com/pawl-runtime/pawl/internal/tui/look"
	"github.com/pawl-runtime/pawl/store"
)

const (
	frame = 120 * time.Millisecond // of the spinner, which runs only while something does
)

// A model is the state of the screen. Only Bubble Tea's loop touches it: work that
// may block is given to do or spawn, and returns a then.
type model struct {
	ctx     context.Context
	host    front.Host
	options Options
	workers sync.WaitGroup
	lent    atomic.Bool // another program has the terminal
	// returned is when it gave that back, in Unix milliseconds.
	returned atomic.Int64
	// lending ends when that program must give it back.
	lending    context.Context
	endLending context.CancelFunc

	session front.Session
	reading reading
	unwatch context.CancelFunc
	driving *front.Turn // if this process has the turn
	// ours says that this screen began or resumed the turn, and so goes on with it after a decision.
	ours bool
	// wish is what the next turn is asked for, and next what that comes to.
	wish    app.Wish
	next    event.Settings
	offered *store.Session // another session, whose turn Enter takes up
	told    []string       // for the first prompt of a session that does not exist yet

	queued []string // the prompts that this screen has left in a server's queue
	// away says that the server does not answer, and lost that the log is no longer followed.
	away atomic.Bool
	lost bool

	theme         look.Theme
	width, height int
	view          *conversation.View
	composer      *compose.Composer
	dialog        *dialog
	overlay       overlay // in place of the composer
	pager         *pager
	hint          string // in place of the status line, until the next key

	queue, asides []*task
	current       *task

	unprinted                  []string
	started, printing          bool
	ticking, blurred, quitting bool
	lastKey                    time.Time
	cmds                       []tea.Cmd
}

// A then is a message that finishes, on the loop, what was begun off it.
type then func()

// An overlay takes the composer's place and its keys.
type overlay interface {
	update(tea.Msg)
	View(width, maxRows int) (lines []string, cursorX, cursorY int)
}

func newModel(ctx context.Context, o Options) *model {
	m := &model{ctx: ctx, host: o.Host, options: o, wish: o.Wish, width: 80, height: 24, unwatch: func() {}}
	m.lending, m.endLending = context.WithCancel(ctx)
	m.theme = look.Theme{Plain: os.Getenv("NO_COLOR") != "", Light: strings.HasSuffix(os.Getenv("COLORFGBG"), ";15")}
	m.view = conversation.New(m.theme, m.width)
	m.composer = compose.New(compose.Options{
		Theme: m.theme, History: o.History, Redact: m.redact, Dir: m.sharedDir,
		Commands: m.completions, Exec: m.lend,
		MayQueue: func() bool { return m.reading.Status.Open() || m.current != nil },
	})
	return m
}

func (m *model) Init() tea.Cmd {
	return tea.RequestBackgroundColor
}

func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	switch msg := msg.(type) {
	case then:
		if msg != nil {
			msg()
		}
	case tea.WindowSizeMsg:
		m.resize(msg.Width, msg.Height)
	case tea.BackgroundColorMsg:
		m.theme.Light = !msg.IsDark()
		m.view.Resize(m.theme, m.width)
		m.composer.SetTheme(m.theme)
	case tea.FocusMsg:
		m.blurred = false
	case tea.BlurMsg:
		m.blurred = true
	case tea.KeyPressMsg, tea.PasteMsg:
		m.input(msg)
	default:
		if m.overlay != nil {
			m.overlay.update(msg)
		}
		m.compose(msg)
	}
	m.syncDialog()
	m.work()
	m.flush()
	m.tick()
	cmds := m.cmds
	m.cmds = nil
	return m, tea.Batch(cmds...)
}

func (m *model) resize(width, height int) {
	m.width, m.height = max(width, 20), max(height, 6)
	if width == 0 { // a terminal that does not know its size
		m.width, m.height = 80, 24
	}
	m.view.Resize(m.theme, m.width)
	if !m.started {
		m.started = true
		m.begin()
	}
}

func (m *model) run(cmd tea.Cmd) { m.cmds = append(m.cmds, cmd) }

func after(d time.Duration, f then) tea.Cmd { return tea.Tick(d, func(time.Time) tea.Msg { return f }) }

// print sends lines to the scrollback, after what the conversation has ready.
func (m *model) print(lines ...string) {
	m.unprinted = append(append(m.unprinted, m.view.Flush()...), lines...)
}

func (m *model) notice(paint func(string) string, text string) {
	m.print(append([]string{""}, look.Paint("  ", look.Wrap(look.Clean(text), m.width-2), paint)...)...)
}

func (m *model) say(text string)  { m.notice(m.theme.Dim, text) }
func (m *model) warn(text string) { m.notice(m.theme.Warn, text) }
func (m *model) fail(err error)   { m.notice(m.theme.Bad, err.Error()) }

// flush prints one batch at a time, since commands run in no order, and none while the lines would be lost.
func (m *model) flush() {
	m.print()
	if m.printing || m.pager != nil || m.lent.Load() || !m.started {
		return
	}
	switch lines := m.unprinted; {
	case len(lines) > 0:
		m.unprinted, m.printing = nil, true
		if lines[0] == "" && len(lines) == 1 {
			lines[0] = " " // or nothing is printed
		}
		m.run(tea.Sequence(tea.Println(strings.Join(lines, "\n")), func() tea.Msg { return then(func() { m.printing = false }) }))
	case m.quitting:
		m.run(tea.Quit)
	}
}

// tick redraws while something is under way, and leaves an idle screen with no timer at all.
func (m *model) tick() {
	if m.ticking || m.current == nil && len(m.asides) == 0 && !m.reading.working() {
		return
	}
	m.ticking = true
	m.run(after(frame, func() {
		m.ticking = false
		m.checkHolder()
	}))
}

// leave ends the program once what it has to print is printed.
func (m *model) leave() {
	m.unwatch()
	m.view.Abandon()
	m.closePager()
	m.quitting = true
}
