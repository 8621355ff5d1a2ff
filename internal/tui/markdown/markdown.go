// Package markdown turns Markdown into lines for a terminal.
package markdown

import "github.com/pawl-runtime/pawl/internal/tui/look"

// Render returns the lines of a whole text.
func Render(t look.Theme, text string, width int) []string { return look.Wrap(look.Clean(text), width) }
