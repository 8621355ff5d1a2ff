package api

import (
	"maps"
	"net/http"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/pawl-runtime/pawl/internal/resource"
)

// rates gives each caller a minute's requests, to spend at once or evenly.
type rates struct {
	perMinute int

	mu      sync.Mutex
	buckets map[string]*rate.Limiter
	swept   time.Time
}

func (r *rates) take(caller string) error {
	if r.perMinute == 0 {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.buckets == nil {
		r.buckets = map[string]*rate.Limiter{}
	} else if time.Since(r.swept) > time.Minute {
		maps.DeleteFunc(r.buckets, func(_ string, b *rate.Limiter) bool { return b.Tokens() >= float64(r.perMinute) })
		r.swept = time.Now()
	}
	if r.buckets[caller] == nil {
		r.buckets[caller] = rate.NewLimiter(rate.Limit(r.perMinute)/60, r.perMinute)
	}
	if r.buckets[caller].Allow() {
		return nil
	}
	p := resource.Problemf(http.StatusTooManyRequests, "rate", "the limit is %d requests a minute: slow down, or start the server with a higher --rate", r.perMinute)
	p.RetryAfter = time.Minute / time.Duration(r.perMinute)
	return p
}
