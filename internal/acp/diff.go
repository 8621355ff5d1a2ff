package acp

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	sdk "github.com/coder/acp-go-sdk"
)

// diffs turns a unified diff into the protocol's pairs of texts. The log does not
// hold whole files, so there is a pair for each hunk. Paths are those that the call names.
func diffs(unified, dir string, paths []string) (content []sdk.ToolCallContent) {
	var from, to string
	for lines := slices.Collect(strings.Lines(unified)); len(lines) > 0; {
		line := strings.TrimSuffix(lines[0], "\n")
		lines = lines[1:]
		switch fields := strings.Fields(line); {
		case strings.HasPrefix(line, "--- "):
			from = locate(line[4:], dir, paths)
		case strings.HasPrefix(line, "+++ "):
			to = locate(line[4:], dir, paths)
			if hunks := len(lines) > 0 && strings.HasPrefix(lines[0], "@@"); !hunks || from != to && (to == "" || from != "") {
				content = append(content, verbatim(headline(from, to)))
			}
		case len(fields) > 2 && fields[0] == "@@":
			var before, after string
			before, after, lines = readHunk(lines, lineCount(fields[1]), lineCount(fields[2]))
			switch {
			case from == "":
				content = append(content, sdk.ToolDiffContent(to, after))
			case to == "":
				content = append(content, sdk.ToolDiffContent(from, after, before))
			default:
				content = append(content, sdk.ToolDiffContent(to, after, before))
			}
		default: // a remark, as that the file is binary or the rest is cut
			content = append(content, verbatim(line))
		}
	}
	return content
}

// headline says what a pair of texts cannot.
func headline(from, to string) string {
	switch {
	case from == "":
		return "new: " + to
	case to == "":
		return "deleted: " + from
	case from != to:
		return "moved: " + from + " to " + to
	}
	return "changed: " + to
}

// locate returns the path in a diff's header, where an absolute one has lost its first slash.
func locate(header, dir string, paths []string) string {
	if header == "/dev/null" {
		return ""
	}
	_, name, _ := strings.Cut(header, "/")
	within := filepath.Join(dir, name)
	if i := slices.IndexFunc(paths, func(p string) bool { return strings.HasSuffix(p, "/"+name) }); i >= 0 && !slices.Contains(paths, within) {
		return paths[i]
	}
	return within
}

// lineCount reads a range such as -12,7.
func lineCount(lineRange string) int {
	_, count, ok := strings.Cut(lineRange, ",")
	if !ok {
		return 1
	}
	n, _ := strconv.Atoi(count)
	return n
}

// readHunk goes by the counts, since a line of a file may look like a header.
func readHunk(lines []string, old, added int) (before, after string, rest []string) {
	var a, b strings.Builder
	for len(lines) > 0 && (old > 0 || added > 0) && strings.ContainsAny(lines[0][:1], " +-") {
		mark, text := lines[0][0], lines[0][1:]
		if lines = lines[1:]; len(lines) > 0 && lines[0][0] == '\\' { // no newline at the end of the file
			text, lines = strings.TrimSuffix(text, "\n"), lines[1:]
		}
		if mark != '+' {
			a.WriteString(text)
			old--
		}
		if mark != '-' {
			b.WriteString(text)
			added--
		}
	}
	return a.String(), b.String(), lines
}
