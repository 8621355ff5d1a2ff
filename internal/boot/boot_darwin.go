package boot

import "golang.org/x/sys/unix"

func systemID() (string, error) { return unix.Sysctl("kern.bootsessionuuid") }
