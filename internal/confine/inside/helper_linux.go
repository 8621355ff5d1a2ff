package inside

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// The descriptors that the helper starts with.
const (
	programFD = 3 + iota
	controlFD // a Launch comes in, and reports go out, as JSON
	socketsFD // requests for sockets
	stdinFD
	stdoutFD
	stderrFD
)

const (
	// Path executes the helper, even where this program's file is masked or gone.
	Path = "/proc/self/fd/3"
	// Name is the helper's only argument.
	Name = "pawl-sandbox"
)

// Env is the helper's own environment. It only waits, and idle threads that spin take a core from the command.
func Env() []string { return []string{"GOMAXPROCS=1"} }

// A Launch tells the helper what to run, and how.
type Launch struct {
	Path, Dir string
	Args, Env []string
	// Terminal makes the standard input the command's controlling terminal.
	Terminal bool

	// Init says that bubblewrap has laid out the files. Otherwise Read and Write list all that is allowed.
	Init        bool
	Read, Write []string
	// Offline closes the ways out that a network namespace leaves, or without Init all sockets.
	// Named sockets in the directories of Sockets stay open.
	Offline bool
	Sockets []string
}

// A report comes when the command has started or could not, and from a first process again when it has ended.
type report struct {
	Error     string
	Status    syscall.WaitStatus
	Lingering bool
}

// A Helper is the keeper's end of one helper.
type Helper struct {
	control, sockets *os.File
	theirs           []*os.File
	reports          *json.Decoder
	asking           sync.Mutex
	lingering        bool
}

// Attach moves cmd's standard streams to where the helper expects them, and adds the lines to it.
func Attach(cmd *exec.Cmd) (_ *Helper, err error) {
	h := &Helper{}
	defer func() {
		if err != nil {
			h.Close()
		}
	}()
	program, err := os.OpenFile("/proc/self/exe", unix.O_PATH, 0)
	if err != nil {
		return nil, err
	}
	h.theirs = append(h.theirs, program)
	if h.control, err = h.pair(unix.SOCK_STREAM); err != nil {
		return nil, err
	}
	if h.sockets, err = h.pair(unix.SOCK_SEQPACKET); err != nil {
		return nil, err
	}
	h.reports = json.NewDecoder(h.control)
	cmd.ExtraFiles = append(cmd.ExtraFiles, h.theirs...)
	for _, stream := range []any{cmd.Stdin, cmd.Stdout, cmd.Stderr} {
		file, ok := stream.(*os.File)
		if !ok {
			if file, err = os.OpenFile(os.DevNull, os.O_RDWR, 0); err != nil {
				return nil, err
			}
			h.theirs = append(h.theirs, file)
		}
		cmd.ExtraFiles = append(cmd.ExtraFiles, file)
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = nil, nil, nil
	return h, nil
}

func (h *Helper) pair(kind int) (*os.File, error) {
	fds, err := unix.Socketpair(unix.AF_UNIX, kind|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	_ = unix.SetNonblock(fds[0], true) // so that Close ends a Read
	h.theirs = append(h.theirs, os.NewFile(uintptr(fds[1]), "keeper"))
	return os.NewFile(uintptr(fds[0]), "sandbox"), nil
}

// Start starts cmd, which must lead to the helper.
func (h *Helper) Start(cmd *exec.Cmd) error {
	defer closeAll(h.theirs...)
	return cmd.Start()
}

// Launch has the helper start the command.
func (h *Helper) Launch(l Launch) error {
	// As os/exec would, this keeps the last value of each variable.
	l.Env = (&exec.Cmd{Env: append([]string{}, l.Env...)}).Environ()
	var r report
	if err := errors.Join(json.NewEncoder(h.control).Encode(l), h.reports.Decode(&r)); err != nil {
		return errors.New("the sandbox ended before it could start the command")
	}
	if r.Error != "" {
		return errors.New(r.Error)
	}
	return nil
}

// Wait returns how the command of a first process ended.
func (h *Helper) Wait() syscall.WaitStatus {
	var r report
	if h.reports.Decode(&r) != nil {
		return syscall.WaitStatus(syscall.SIGKILL) // when a first process dies, the kernel kills the rest
	}
	h.lingering = r.Lingering
	return r.Status
}

// Occupied reports, after [Helper.Wait], whether the sandbox still has processes.
func (h *Helper) Occupied() (occupied bool) {
	if raw, err := h.control.SyscallConn(); err == nil && h.lingering {
		_ = raw.Control(func(fd uintptr) {
			poll := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLRDHUP}}
			_, _ = unix.Poll(poll, 0)
			occupied = poll[0].Revents == 0
		})
	}
	return occupied
}

// Socket returns a new socket of the sandbox's network, which stays in that network whoever uses it.
func (h *Helper) Socket(family, kind, protocol int) (fd int, err error) {
	h.asking.Lock()
	defer h.asking.Unlock()
	if _, err := h.sockets.Write([]byte{byte(family), byte(kind), byte(protocol)}); err != nil {
		return -1, err
	}
	raw, err := h.sockets.SyscallConn()
	if err != nil {
		return -1, err
	}
	rights, size := make([]byte, unix.CmsgSpace(4)), 0
	if err := raw.Read(func(line uintptr) bool {
		_, size, _, _, err = unix.Recvmsg(int(line), make([]byte, 1), rights, unix.MSG_CMSG_CLOEXEC)
		return !errors.Is(err, unix.EAGAIN) && !errors.Is(err, unix.EINTR)
	}); err != nil {
		return -1, err
	}
	if messages, _ := unix.ParseSocketControlMessage(rights[:max(size, 0)]); len(messages) == 1 {
		if fds, _ := unix.ParseUnixRights(&messages[0]); len(fds) == 1 {
			return fds[0], nil
		}
	}
	return -1, io.ErrUnexpectedEOF
}

// Close lets go of the helper. One that has not launched anything exits.
func (h *Helper) Close() {
	closeAll(h.theirs...)
	closeAll(h.control, h.sockets)
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}
