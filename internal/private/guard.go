package private

import "context"

// A Guard runs a change to files that other machines have copies of: it brings them up
// to date first, and passes the change on after. The nil Guard is for files that have none.
type Guard func(change func() error) error

// Do runs a change. It must not be called from inside another.
func (g Guard) Do(change func() error) error {
	if g == nil {
		return change()
	}
	return g(change)
}

type guardKey struct{}

// WithGuard gives a guard to code whose API has no place for one.
func WithGuard(ctx context.Context, g Guard) context.Context {
	return context.WithValue(ctx, guardKey{}, g)
}

// GuardOf returns that of [WithGuard], or nil.
func GuardOf(ctx context.Context) Guard {
	g, _ := ctx.Value(guardKey{}).(Guard)
	return g
}
