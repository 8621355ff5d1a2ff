package cli

import "golang.org/x/sys/unix"

func (t *terminal) discardInput() { _ = unix.IoctlSetPointerInt(t.fd, unix.TIOCFLUSH, unix.TCIFLUSH) }
