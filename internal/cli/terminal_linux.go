package cli

import "golang.org/x/sys/unix"

func (t *terminal) discardInput() { _ = unix.IoctlSetInt(t.fd, unix.TCFLSH, unix.TCIFLUSH) }
