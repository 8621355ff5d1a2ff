package cli

import (
	"bytes"
	"errors"
	"io"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/pawl-runtime/pawl/internal/progress"
)

// A terminal is read a line at a time, in the mode that it is in, so there is nothing to restore.
type terminal struct {
	fd    int
	owned bool
}

// openTerminal finds the person: on standard input, or on the controlling
// terminal if the prompt took up standard input.
func openTerminal(pipedPrompt bool) (t *terminal, err error) {
	t = &terminal{fd: unix.Stdin}
	switch {
	case !progress.IsTerminal(os.Stderr), !progress.IsTerminal(os.Stdin) && !pipedPrompt:
		return nil, errors.New("no terminal")
	case !progress.IsTerminal(os.Stdin):
		if t.fd, err = unix.Open("/dev/tty", unix.O_RDONLY|unix.O_CLOEXEC, 0); err != nil {
			return nil, err
		}
		t.owned = true
	}
	if group, err := unix.IoctlGetInt(t.fd, unix.TIOCGPGRP); err == nil && int32(group) != int32(unix.Getpgrp()) {
		t.Close()
		return nil, errors.New("in the background, where reading would stop the process")
	}
	return t, nil
}

func (t *terminal) Close() {
	if t.owned {
		_ = unix.Close(t.fd)
	}
}

// readLine waits for a line, for as long as check returns nil.
func (t *terminal) readLine(check func() error) (string, error) {
	var line []byte
	for buf := make([]byte, 4096); !bytes.ContainsAny(line, "\r\n"); {
		if err := check(); err != nil {
			return "", err
		}
		var readable unix.FdSet // poll does not work on macOS's terminals
		readable.Set(t.fd)
		if n, _ := unix.Select(t.fd+1, &readable, nil, nil, &unix.Timeval{Usec: 100_000}); n <= 0 {
			continue
		}
		n, _ := unix.Read(t.fd, buf)
		if n <= 0 {
			return "", io.EOF
		}
		line = append(line, buf[:n]...)
	}
	return strings.TrimSpace(string(line)), nil
}
