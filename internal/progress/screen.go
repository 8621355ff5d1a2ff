package progress

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/pawl-runtime/pawl/internal/plain"
)

const spinEvery = 100 * time.Millisecond

// A screen is a file with, if it is a terminal, a spinner below the text. The
// spinner needs only carriage returns, so there is no state to restore after a kill.
type screen struct {
	file *os.File
	live bool

	stop    chan struct{}
	spinner sync.WaitGroup

	mu      sync.Mutex
	label   string
	since   time.Time
	drawn   int  // columns that the spinner takes
	midLine bool // streamed text has the cursor
}

func newScreen(f *os.File, live bool) *screen {
	s := &screen{file: f, live: live}
	s.open()
	return s
}

func (s *screen) open() {
	s.status("")
	s.stop = make(chan struct{})
	if s.live {
		s.spinner.Go(s.spin)
	}
}

func (s *screen) close() {
	close(s.stop)
	s.spinner.Wait()
	s.writeLines("")
}

func (s *screen) spin() {
	frames := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	tick := time.NewTicker(spinEvery)
	defer tick.Stop()
	for n := 0; ; n++ {
		select {
		case <-s.stop:
			return
		case <-tick.C:
			s.draw(frames[n%len(frames)])
		}
	}
}

func (s *screen) draw(frame rune) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.label == "" || s.midLine {
		return
	}
	width, _, err := term.GetSize(int(s.file.Fd()))
	if err != nil || width == 0 {
		width = 80
	}
	erase := s.erase()
	var line strings.Builder
	for _, r := range fmt.Sprintf("%c %ds %s", frame, int(time.Since(s.since).Seconds()), plain.Line(s.label, width)) {
		// A line that wrapped could not be erased, so any character that might be wide counts as wide.
		s.drawn++
		if r > 0xff {
			s.drawn++
		}
		line.WriteRune(r)
		if s.drawn >= width-3 {
			break
		}
	}
	_, _ = s.file.WriteString(erase + line.String())
}

func (s *screen) erase() string {
	if s.drawn == 0 {
		return ""
	}
	blank := "\r" + strings.Repeat(" ", s.drawn) + "\r"
	s.drawn = 0
	return blank
}

// status starts the spinner's clock with a new label, or hides the spinner if there is none.
func (s *screen) status(label string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.label, s.since = label, time.Now()
}

func (s *screen) relabel(label string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.label = label
}

// write adds text where the last ended.
func (s *screen) write(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.put(text)
}

// writeLines starts a new line first, if need be.
func (s *screen) writeLines(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.midLine {
		text = "\n" + text
	}
	s.put(text)
}

func (s *screen) put(text string) {
	if text != "" {
		s.midLine = !strings.HasSuffix(text, "\n")
	}
	if text = s.erase() + text; text != "" {
		_, _ = s.file.WriteString(text)
	}
}
