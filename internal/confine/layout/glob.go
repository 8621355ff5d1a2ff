package layout

import (
	"fmt"
	"io/fs"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/pawl-runtime/pawl/internal/disk"
)

// Beyond these bounds a command is refused, not run with some of its paths left open.
const (
	maxVisited = 500_000
	maxMatches = 1000
)

// expand splits entries into plain paths and the matches of globs.
func expand(entries, dirs []string) (paths, matches []string, err error) {
	walks := map[string][]string{} // patterns, by the directory to search
	for _, entry := range entries {
		if entry != "/**" {
			entry = strings.TrimSuffix(entry, "/**") // a rule covers all below its path anyway
		}
		if !strings.ContainsAny(entry, `*?[{\`) || exists(entry) {
			paths = append(paths, entry)
			continue
		}
		if !doublestar.ValidatePattern(entry) {
			return nil, nil, fmt.Errorf("%q is not a valid glob", entry)
		}
		base, pattern := doublestar.SplitPattern(entry)
		roots := dirs
		if !filepath.IsAbs(base) {
			entry = "/**/" + entry
		} else {
			base = Resolve(base)
			entry = strings.TrimSuffix(disk.QuoteGlob(base), "/") + "/" + pattern
			// From above the workspace, ** would search a whole home or disk before each command.
			roots = slices.DeleteFunc(slices.Clone(dirs), func(dir string) bool { return !Contains(base, dir) })
			if len(roots) == 0 || !strings.Contains(pattern, "**") {
				roots = []string{base}
			}
		}
		for _, root := range roots {
			walks[root] = append(walks[root], entry)
		}
	}
	for root, patterns := range walks {
		found, err := search(root, patterns, maxVisited)
		if err != nil {
			return nil, nil, err
		}
		matches = append(matches, found...)
	}
	return paths, matches, nil
}

func search(root string, patterns []string, limit int) (matches []string, err error) {
	depth := 0
	for _, pattern := range patterns {
		depth = max(depth, strings.Count(pattern, "/"))
		if strings.Contains(pattern, "**") {
			depth = math.MaxInt
		}
	}
	visited := 0
	err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, _ error) error {
		visited++
		if visited > limit || len(matches) > maxMatches {
			return fmt.Errorf("%s has too many files to apply %s to; make the rule narrower", root, strings.Join(patterns, ", "))
		}
		if entry == nil {
			return nil
		}
		matched := slices.ContainsFunc(patterns, func(pattern string) bool { return doublestar.MatchUnvalidated(pattern, path) })
		if matched {
			matches = append(matches, path)
		}
		if entry.IsDir() && path != root && (matched || strings.Count(path, "/") >= depth) {
			return fs.SkipDir
		}
		return nil
	})
	return matches, err
}
