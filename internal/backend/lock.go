package backend

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/pawl-runtime/pawl/internal/sleep"
	"github.com/pawl-runtime/pawl/store"
)

// lockWithin is longer than a dead machine keeps its leases, and than a login takes to renew.
const lockWithin = time.Minute

// Lost is [store.ExpiringLease.Lost], or a channel that is never closed for a lease that does not expire.
func Lost(l store.Lease) <-chan struct{} {
	if l, ok := l.(store.ExpiringLease); ok {
		return l.Lost()
	}
	return nil
}

// A Lock keeps a rule that spans records, which their versions cannot. It holds in
// one process, and in a [Cluster] in all of them. The zero Lock is ready for use.
type Lock struct{ mu sync.Mutex }

// Hold waits for the lock, which other processes know by its name.
func (l *Lock) Hold(ctx context.Context, db Records, name string) (release func(), _ error) {
	l.mu.Lock()
	cluster, ok := db.(Cluster)
	if !ok {
		return l.mu.Unlock, nil
	}
	for began := time.Now(); ; {
		lease, err := cluster.Acquire(ctx, "server:lock-"+name)
		if err == nil {
			return func() { lease.Release(); l.mu.Unlock() }, nil
		}
		if errors.Is(err, store.ErrHeld) && time.Since(began) < lockWithin {
			if err = sleep.For(ctx, 10*time.Millisecond); err == nil {
				continue
			}
		}
		l.mu.Unlock()
		return nil, fmt.Errorf("waiting for another server to finish its change of %s: %w", name, err)
	}
}
