package pawl

import (
	"bufio"
	"context"
	"errors"
	"io"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/rawjson"
	"github.com/pawl-runtime/pawl/store"
)

// Export writes the session's log as JSON lines, a fork's prefix included, and after it
// the log of each of its descendants that has not been deleted.
func (s *Session) Export(ctx context.Context, w io.Writer) error {
	buffer := bufio.NewWriter(w)
	family, seen := []*Session{s}, map[string]bool{}
	for i := 0; i < len(family); i++ {
		for e, err := range family[i].Log(ctx, 0) {
			if i > 0 && errors.Is(err, store.ErrNotFound) {
				break
			}
			if err == nil {
				err = rawjson.WriteLine(buffer, e)
			}
			if err != nil {
				return err
			}
			if child, ok := e.Data.(event.ChildStarted); ok && !seen[child.Session] {
				family, seen[child.Session] = append(family, s.rt.Session(child.Session)), true
			}
		}
	}
	return buffer.Flush()
}
