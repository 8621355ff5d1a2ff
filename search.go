package pawl

import (
	"context"
	"errors"
	"fmt"

	"github.com/pawl-runtime/pawl/internal/words"
	"github.com/pawl-runtime/pawl/store"
)

const maxQuery = 1000

// Search lists the sessions whose prompts, replies, calls, results or titles hold
// every word of the query, the most recently active first. The store must be a [store.Searcher].
func (rt *Runtime) Search(ctx context.Context, query string, f store.Filter) ([]store.Hit, error) {
	searcher, ok := rt.db.(store.Searcher)
	switch {
	case !ok:
		return nil, fmt.Errorf("the store cannot search: %w", errors.ErrUnsupported)
	case len(query) > maxQuery:
		return nil, invalid("a search is for at most %d bytes", maxQuery)
	case len(words.Terms(query)) == 0:
		return nil, invalid("a search needs a letter or a digit: punctuation is not indexed")
	}
	return searcher.Search(ctx, query, f)
}
