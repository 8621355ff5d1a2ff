// Package session is where people talk to an agent: a new session, a conversation, and the panels beside it.
package session

import (
	"github.com/pawl-runtime/pawl/internal/web/page"
)

// Routes adds the pages.
func Routes(s *page.Site) {
	s.Page("/{$}", func(*page.Request) (page.Page, error) { return page.Page{Title: "New session"}, nil })
}
