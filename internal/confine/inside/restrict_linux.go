package inside

import (
	"fmt"
	"os"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

// LandlockABI returns the kernel's version of Landlock, or 0 if it has none.
func LandlockABI() int {
	abi, err := ll.LandlockGetABIVersion()
	if err != nil {
		return 0
	}
	return abi
}

// LimitsSockets reports whether the kernel can keep a command from named sockets that were made outside its sandbox.
func LimitsSockets() bool { return LandlockABI() >= 9 }

// restrict binds the calling thread, and all that it starts.
func restrict(l Launch) error {
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	if l.Init {
		if !l.Offline {
			return nil
		}
		if err := limitSockets(l.Sockets); err != nil {
			return err
		}
		// These are the families that a network namespace holds in. A vsock, for one, leads past it.
		return filter(unix.AF_UNIX, unix.AF_INET, unix.AF_INET6, unix.AF_NETLINK)
	}
	if err := limitFiles(l.Read, l.Write); err != nil {
		return err
	}
	// With no new privileges, even root does not get its capabilities back at exec.
	var none [2]unix.CapUserData
	if err := unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]); err != nil {
		return fmt.Errorf("dropping capabilities: %w", err)
	}
	if l.Offline {
		return filter()
	}
	return nil
}

func limitSockets(open []string) error {
	if !LimitsSockets() {
		return nil
	}
	// Any Landlock rules forbid moving files between directories, unless they allow it.
	return enforce(landlock.Config{HandledAccessFS: ll.AccessFSResolveUnix | ll.AccessFSRefer},
		landlock.PathAccess(ll.AccessFSRefer, "/"), landlock.PathAccess(ll.AccessFSResolveUnix, open...))
}

func limitFiles(read, write []string) error {
	rules := []landlock.Rule{
		landlock.PathAccess(ll.AccessFSReadDir, "/"),
		landlock.RWDirs(write...).WithRefer(),
		landlock.RWFiles(os.DevNull, "/dev/zero", "/dev/full", "/dev/tty").WithIoctlDev().IgnoreIfMissing(),
		landlock.ROFiles(append(read, "/dev/random", "/dev/urandom")...).IgnoreIfMissing(),
	}
	return enforce(landlock.Config{HandledAccessFS: landlock.V6.HandledAccessFS, Scoped: landlock.V6.Scoped}, rules...)
}

func enforce(config landlock.Config, rules ...landlock.Rule) error {
	fd, flags, err := config.NewRulesetFD(rules...)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	return ll.LandlockRestrictSelf(fd, flags)
}
