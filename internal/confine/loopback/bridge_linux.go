package loopback

import (
	"context"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pawl-runtime/pawl/internal/confine/splice"
)

// syncEvery is how long a new listener may go unseen from the other side.
const syncEvery = 50 * time.Millisecond

// A Bridge mirrors the listeners of two networks.
type Bridge struct {
	ctx   context.Context
	stop  context.CancelFunc
	tasks sync.WaitGroup

	mu    sync.Mutex
	sides []side
}

type side struct {
	network Network
	diag    int
	mirrors map[netip.AddrPort]net.Listener // of the other side's listeners
}

// Join bridges a sandbox's network and this process's. What listens now is mirrored when it returns.
func Join(sandbox Network) (*Bridge, error) {
	b := &Bridge{}
	b.ctx, b.stop = context.WithCancel(context.Background())
	for _, network := range []Network{host, sandbox} {
		diag, err := network(unix.AF_NETLINK, unix.SOCK_RAW, unix.NETLINK_SOCK_DIAG)
		if err != nil {
			b.Close()
			return nil, fmt.Errorf("asking for listening ports: %w", err)
		}
		b.sides = append(b.sides, side{network, diag, map[netip.AddrPort]net.Listener{}})
	}
	if err := b.Sync(); err != nil {
		b.Close()
		return nil, fmt.Errorf("listing listening ports: %w", err)
	}
	b.tasks.Go(func() {
		for {
			select {
			case <-b.ctx.Done():
				return
			case <-time.After(syncEvery):
				_ = b.Sync()
			}
		}
	})
	return b, nil
}

// Sync brings the mirrors up to date.
func (b *Bridge) Sync() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	var servers [2]map[netip.AddrPort]bool
	for i, s := range b.sides {
		found, err := listening(s.diag)
		if err != nil {
			return err
		}
		maps.DeleteFunc(found, func(addr netip.AddrPort, _ bool) bool { return s.mirrors[addr] != nil })
		servers[i] = found
	}
	for i, s := range b.sides {
		wanted, other := servers[1-i], b.sides[1-i].network
		for addr, mirror := range s.mirrors {
			if !wanted[addr] {
				_ = mirror.Close()
				delete(s.mirrors, addr)
			}
		}
		for addr := range wanted {
			if s.mirrors[addr] != nil || servers[i][addr] {
				continue
			}
			// This fails for a port below 1024 without privileges, which then stays out of reach.
			if mirror, err := Listen(s.network, addr.String()); err == nil {
				s.mirrors[addr] = mirror
				b.tasks.Go(func() { b.forward(mirror, other) })
			}
		}
	}
	return nil
}

func (b *Bridge) forward(mirror net.Listener, to Network) {
	defer context.AfterFunc(b.ctx, func() { _ = mirror.Close() })()
	for {
		client, err := mirror.Accept()
		if err != nil {
			return
		}
		b.tasks.Go(func() {
			defer client.Close()
			if server, err := to.dial(b.ctx, mirror.Addr().String()); err == nil {
				splice.Join(b.ctx, client, client, server)
			}
		})
	}
}

// Close ends the mirrors and their connections.
func (b *Bridge) Close() {
	b.stop()
	b.tasks.Wait()
	for _, s := range b.sides {
		_ = unix.Close(s.diag)
	}
}
