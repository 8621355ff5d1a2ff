package files

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"
	"time"
)

func TestADeadlineEndsASearchInsideAVastFile(t *testing.T) {
	s := newSession(t, tree{"vast": strings.Repeat("text\n", 30_000)})
	s.must(os.Truncate(s.path("vast"), 100<<30))
	ctx, cancel := context.WithTimeout(s.call(), 100*time.Millisecond)
	defer cancel()
	began := time.Now()
	if _, err := s.run(ctx, grepInput{Pattern: "needle"}); err != nil && !errors.Is(err, context.DeadlineExceeded) || time.Since(began) > maxSearchTime {
		t.Errorf("got %v after %v", err, time.Since(began))
	}
}
