package inside

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"
)

// Like the keeper, the helper takes over before main, so that a program which embeds
// the library has nothing to call. During init this goroutine keeps to one thread,
// which is the one that gets restricted and that the command inherits from.
func init() {
	// Older versions of bwrap cannot set the first argument, so there the name comes second.
	if len(os.Args) == 1 && os.Args[0] == Name || len(os.Args) == 2 && os.Args[0] == Path && os.Args[1] == Name {
		control := os.NewFile(controlFD, "keeper")
		if err := run(control); err != nil {
			_ = json.NewEncoder(control).Encode(report{Error: err.Error()})
		}
		syscall.Exit(0)
	}
}

func run(control *os.File) error {
	// Or the command could reach this process's memory and descriptors through /proc.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return err
	}
	for fd := programFD; fd <= stderrFD; fd++ {
		syscall.CloseOnExec(fd)
	}
	// Nor may the command inherit what the runtime's own parent left open.
	_ = unix.CloseRange(stderrFD+1, ^uint(0)>>32, unix.CLOSE_RANGE_CLOEXEC)
	go serveSockets()

	var l Launch
	if err := json.NewDecoder(control).Decode(&l); err != nil {
		return err
	}
	if l.Dir != "" {
		if err := os.Chdir(l.Dir); err != nil {
			return err
		}
	}
	if err := restrict(l); err != nil {
		return err
	}
	tell := func(r report) { _ = json.NewEncoder(control).Encode(r) }
	if l.Init {
		return supervise(l, tell)
	}
	for fd := range 3 {
		if err := unix.Dup3(stdinFD+fd, fd, 0); err != nil {
			return err
		}
	}
	if l.Terminal {
		if err := unix.IoctlSetInt(0, unix.TIOCSCTTY, 0); err != nil {
			return err
		}
	}
	tell(report{})
	fmt.Fprintln(os.Stderr, l.Path+":", syscall.Exec(l.Path, l.Args, l.Env))
	syscall.Exit(127)
	return nil
}

// supervise starts the command, and returns when the sandbox has no other process.
func supervise(l Launch, tell func(report)) error {
	// If this process ended, the kernel would kill the command with no time to clean up.
	// The signals are caught, since the command would inherit ignoring them.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT)
	command, err := syscall.ForkExec(l.Path, l.Args, &syscall.ProcAttr{
		Env: l.Env, Files: []uintptr{stdinFD, stdoutFD, stderrFD},
		// In a group of its own either way, so that `kill 0` does not reach bwrap.
		Sys: &syscall.SysProcAttr{Setpgid: !l.Terminal, Setsid: l.Terminal, Setctty: l.Terminal},
	})
	if err != nil {
		return &os.PathError{Op: "exec", Path: l.Path, Err: err}
	}
	for fd := stdinFD; fd <= stderrFD; fd++ {
		_ = syscall.Close(fd)
	}
	tell(report{})
	for {
		var status syscall.WaitStatus
		switch pid, err := syscall.Wait4(-1, &status, syscall.WALL, nil); {
		case errors.Is(err, syscall.ECHILD):
			return nil
		case pid == command:
			tell(report{Status: status, Lingering: hasChildren()})
		}
	}
}

func hasChildren() bool {
	for {
		if pid, err := syscall.Wait4(-1, nil, syscall.WALL|syscall.WNOHANG, nil); pid <= 0 {
			return !errors.Is(err, syscall.ECHILD)
		}
	}
}

// serveSockets answers [Helper.Socket].
func serveSockets() {
	line := os.NewFile(socketsFD, "keeper")
	defer line.Close()
	for request := make([]byte, 3); ; {
		if _, err := line.Read(request); err != nil {
			return
		}
		var rights []byte
		fd, err := unix.Socket(int(request[0]), int(request[1])|unix.SOCK_CLOEXEC, int(request[2]))
		if err == nil {
			rights = unix.UnixRights(fd)
		}
		_ = unix.Sendmsg(socketsFD, []byte{0}, rights, nil, unix.MSG_NOSIGNAL)
		_ = unix.Close(fd)
	}
}
