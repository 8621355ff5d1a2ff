// Package sleep has a goroutine wait for a time, or wakes one that waits on a channel.
package sleep

import (
	"context"
	"time"
)

// For returns nil after d, or the cause of ctx if that ends first.
func For(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Wake wakes the one receiver of c, now or when it next waits. c has room for one value.
func Wake(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
