// Package spare bounds work that is nice to have, and for which a finished answer waits.
package spare

import (
	"context"
	"errors"
	"fmt"
	"time"
)

const least = 500 * time.Millisecond

// Do runs work for at most the given time, and for at most half of what ctx has left, so
// that it is never the reason why a turn reaches its time limit.
func Do(ctx context.Context, most time.Duration, work func(context.Context) error) error {
	if deadline, ok := ctx.Deadline(); ok {
		if most = min(most, time.Until(deadline)/2); most < least {
			return errors.New("the turn's time is nearly up")
		}
	}
	ctx, cancel := context.WithTimeout(ctx, most)
	defer cancel()
	err := work(ctx)
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return fmt.Errorf("the model did not answer within %v", most.Round(100*time.Millisecond))
	}
	return err
}
