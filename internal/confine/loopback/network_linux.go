package loopback

import (
	"context"
	"encoding/binary"
	"net"
	"net/netip"
	"syscall"

	"golang.org/x/sys/unix"
)

// A Network makes the sockets of one network namespace.
type Network func(family, kind, protocol int) (fd int, err error)

func host(family, kind, protocol int) (int, error) {
	return unix.Socket(family, kind|unix.SOCK_CLOEXEC, protocol)
}

// Listen listens for TCP in n.
func Listen(n Network, address string) (net.Listener, error) {
	config := net.ListenConfig{Control: n.swap}
	return config.Listen(context.Background(), "tcp", address)
}

func (n Network) dial(ctx context.Context, address string) (net.Conn, error) {
	return (&net.Dialer{Control: n.swap}).DialContext(ctx, "tcp", address)
}

// swap puts a socket of n in the place of the one that package net has just made.
func (n Network) swap(network, _ string, conn syscall.RawConn) error {
	family := unix.AF_INET
	if network == "tcp6" {
		family = unix.AF_INET6
	}
	fd, err := n(family, unix.SOCK_STREAM, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	_ = unix.SetNonblock(fd, true)
	_ = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1)
	if err := conn.Control(func(old uintptr) { err = unix.Dup3(fd, int(old), unix.O_CLOEXEC) }); err != nil {
		return err
	}
	return err
}

// listening returns the loopback addresses at which a network takes TCP connections.
// It asks sock_diag(7) on diag, since to read /proc/net/tcp takes milliseconds.
func listening(diag int) (map[netip.AddrPort]bool, error) {
	const requestSize, listenState = unix.SizeofNlMsghdr + 56, 10 // of struct inet_diag_req_v2; TCP_LISTEN
	found := map[netip.AddrPort]bool{}
	buf := make([]byte, 32<<10)
	for _, family := range []byte{unix.AF_INET, unix.AF_INET6} {
		request := make([]byte, requestSize)
		binary.NativeEndian.PutUint32(request, requestSize)
		binary.NativeEndian.PutUint16(request[4:], unix.SOCK_DIAG_BY_FAMILY)
		binary.NativeEndian.PutUint16(request[6:], unix.NLM_F_REQUEST|unix.NLM_F_DUMP)
		request[16], request[17] = family, unix.IPPROTO_TCP
		binary.NativeEndian.PutUint32(request[20:], 1<<listenState)
		if _, err := unix.Write(diag, request); err != nil {
			return nil, err
		}
		for done := false; !done; {
			n, err := unix.Read(diag, buf)
			if err != nil {
				return nil, err
			}
			messages, err := syscall.ParseNetlinkMessage(buf[:n])
			if err != nil {
				return nil, err
			}
			for _, m := range messages {
				if m.Header.Type == unix.SOCK_DIAG_BY_FAMILY {
					note(found, m.Data)
					continue
				}
				if code := int32(binary.NativeEndian.Uint32(m.Data)); code < 0 && family == unix.AF_INET {
					return nil, syscall.Errno(-code)
				}
				done = true
			}
		}
	}
	return found, nil
}

// note adds the addresses of one struct inet_diag_msg.
func note(found map[netip.AddrPort]bool, message []byte) {
	addr := netip.AddrFrom16([16]byte(message[8:24])).Unmap()
	if message[0] == unix.AF_INET {
		addr = netip.AddrFrom4([4]byte(message[8:12]))
	}
	add := func(addr netip.Addr) { found[netip.AddrPortFrom(addr, binary.BigEndian.Uint16(message[4:]))] = true }
	if addr.IsLoopback() {
		add(addr)
	} else if addr.IsUnspecified() {
		add(netip.AddrFrom4([4]byte{127, 0, 0, 1}))
		if addr.Is6() {
			add(netip.IPv6Loopback())
		}
	}
}
