package terminal

import (
	"io"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/pawl-runtime/pawl/internal/terminal/screen"
)

const (
	// maxUnread is how many bytes of input may wait for a program that does not read, and maxPieces in how many pieces.
	maxUnread = 1 << 20
	maxPieces = 4096
)

// A device is the keeper's end of a pseudo-terminal.
type device struct {
	file   *os.File
	unread atomic.Int64
}

func openDevice(size screen.Size) (_ *device, tty *os.File, _ error) {
	blocking, tty, err := pty.Open()
	if err != nil {
		return nil, nil, err
	}
	defer blocking.Close()
	// Only for a file that is opened as not blocking does Close end a Read or a Write.
	fd, err := unix.FcntlInt(blocking.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err == nil {
		err = unix.SetNonblock(fd, true)
	}
	if err != nil {
		_ = tty.Close()
		return nil, nil, err
	}
	d := &device{file: os.NewFile(uintptr(fd), blocking.Name())}
	d.resize(size)
	// So that Backspace takes a whole character, in programs that leave editing to the kernel.
	if modes, err := unix.IoctlGetTermios(int(tty.Fd()), getModes); err == nil {
		modes.Iflag |= unix.IUTF8
		_ = unix.IoctlSetTermios(int(tty.Fd()), setModes, modes)
	}
	return d, tty, nil
}

func (d *device) resize(size screen.Size) {
	if raw, err := d.file.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			_ = unix.IoctlSetWinsize(int(fd), unix.TIOCSWINSZ, &unix.Winsize{Col: uint16(size.Cols), Row: uint16(size.Rows)})
		})
	}
}

// hasRoom reports whether one more input is sure to fit.
func (d *device) hasRoom() bool { return d.unread.Load() < maxUnread }

// feed passes on what the program is to read. It never keeps r waiting, and drops what has no room.
func (d *device) feed(r io.Reader) {
	pieces := make(chan []byte, maxPieces)
	var writer sync.WaitGroup
	defer writer.Wait()
	defer close(pieces)
	writer.Go(func() {
		for piece := range pieces {
			_, _ = d.file.Write(piece)
			d.unread.Add(-int64(len(piece)))
		}
	})
	for buf := make([]byte, 32<<10); ; {
		n, err := r.Read(buf)
		if err != nil {
			return
		}
		if len(pieces) < maxPieces && d.unread.Load() < maxUnread+2*screen.MaxInput {
			d.unread.Add(int64(n))
			pieces <- slices.Clone(buf[:n])
		}
	}
}
