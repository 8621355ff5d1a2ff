package inside

import (
	"fmt"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

func auditArch() uint32 {
	switch runtime.GOARCH {
	case "amd64":
		return unix.AUDIT_ARCH_X86_64
	case "arm64":
		return unix.AUDIT_ARCH_AARCH64
	case "riscv64":
		return unix.AUDIT_ARCH_RISCV64
	}
	return 0
}

// CanFilter reports whether sockets can be refused by family on this machine.
func CanFilter() bool {
	_, err := unix.PrctlRetInt(unix.PR_GET_SECCOMP, 0, 0, 0, 0)
	return err == nil && auditArch() != 0
}

// filter has seccomp refuse sockets of any family but these.
func filter(families ...uint32) error {
	// Offsets in struct seccomp_data, on a little-endian machine.
	const number, arch, firstArg, secondArg = 0, 4, 16, 24
	const x32 = 0x40000000 // from here on, calls are numbered for another ABI
	const allow, absent, refuse = unix.SECCOMP_RET_ALLOW, unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS), unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)

	var program []unix.SockFilter
	emit := func(code uint16, k uint32, skipIf, skipUnless uint8) {
		program = append(program, unix.SockFilter{Code: code, K: k, Jt: skipIf, Jf: skipUnless})
	}
	const load, equal, atLeast, verdict = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, unix.BPF_JMP | unix.BPF_JEQ, unix.BPF_JMP | unix.BPF_JGE, unix.BPF_RET
	when := func(test uint16, k, action uint32) {
		emit(test, k, 0, 1)
		emit(verdict, action, 0, 0)
	}
	unless := func(test uint16, k, action uint32) {
		emit(test, k, 1, 0)
		emit(verdict, action, 0, 0)
	}

	emit(load, arch, 0, 0)
	unless(equal, auditArch(), absent)
	emit(load, number, 0, 0)
	when(atLeast, x32, absent)
	when(equal, unix.SYS_IO_URING_SETUP, absent) // it makes sockets without a system call
	if len(families) == 0 {
		// One of a pair of datagram sockets can send to any named socket.
		emit(equal, unix.SYS_SOCKETPAIR, 0, 7)
		emit(load, secondArg, 0, 0)
		emit(unix.BPF_ALU|unix.BPF_AND, 0xf, 0, 0)
		when(equal, unix.SOCK_STREAM, allow)
		when(equal, unix.SOCK_SEQPACKET, allow)
		emit(verdict, refuse, 0, 0)
	}
	unless(equal, unix.SYS_SOCKET, allow)
	emit(load, firstArg, 0, 0)
	for _, family := range families {
		when(equal, family, allow)
	}
	emit(verdict, refuse, 0, 0)

	header := unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]}
	if _, _, errno := unix.RawSyscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&header))); errno != 0 {
		return fmt.Errorf("installing a seccomp filter: %w", errno)
	}
	return nil
}
