package plurnk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/agui/run"
	"github.com/pawl-runtime/pawl/internal/app"
	"github.com/pawl-runtime/pawl/internal/hub"
	"github.com/pawl-runtime/pawl/internal/resource"
)

const (
	maxStatements, maxScript = 100, 1 << 20
	maxClientSessions        = 16
	// commandSeconds is an EXEC's timeout by default. With none, a long command would be left as a job before its result.
	commandSeconds = 3600
)

// A script is the statements of an op action. Its note has them as they were sent, for the run that resumes it.
type script struct {
	kind       string
	statements []statement
	calls      []event.Call
	called     []statement // the statement of each call
}

func scriptOf(note string) *script {
	kind, text, _ := strings.Cut(note, "\n")
	s := &script{kind: kind, statements: []statement{{op: "EXEC", body: text}}}
	if kind != "op.exec" {
		s.statements = parseStatements(text, maxStatements)
	}
	for i, st := range s.statements {
		if st.err != nil {
			s.statements[i].err = resource.Problemf(http.StatusBadRequest, "", "%v", st.err)
		} else if name, args, err := st.call(); err != nil {
			s.statements[i].err = err
		} else {
			s.calls, s.called = append(s.calls, event.Call{Name: name, Args: []byte(encode(args))}), append(s.called, st)
		}
	}
	return s
}

// restate has the row of a call show the statement that it came from.
func (s *script) restate(r *row, call int) {
	if call < len(s.called) {
		st := s.called[call]
		r.Op, r.Suffix, r.Signal, r.Pathname = st.op, st.suffix, orNull(st.signal), cmp.Or(r.Pathname, orNull(st.path))
		if r.Tx = (tx{st.op, orNull(st.path), r.Signal, &body{st.body}}); st.scope != nil {
			r.LineMarker = object{"marks": st.scope}
		}
	}
}

func lacking(format string, args ...any) error {
	return resource.Problemf(http.StatusNotImplemented, "", "Pawl has no "+format, args...)
}

// local returns a path of the workspace. plurnk's may start with a slash, which is the root.
func local(path string) (string, error) {
	if scheme, _, ok := strings.Cut(path, "://"); ok && scheme != "file" {
		return "", lacking("scheme %.40s:// for this op", scheme)
	} else if strings.Contains(path, "\n") {
		return "", resource.Problemf(http.StatusBadRequest, "", "a path is one line")
	}
	if path = strings.TrimLeft(strings.TrimPrefix(path, "file://"), "/"); strings.HasPrefix(path, "~") {
		return "./" + path, nil
	}
	return path, nil
}

func quote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }

// filter returns that of a READ or a FIND, if it is of the form #pattern#flags.
func (s statement) filter() (string, error) {
	filter := strings.TrimSpace(s.body)
	end := strings.LastIndexByte(filter, '#')
	switch {
	case filter == "":
		return "", nil
	case filter[0] != '#' || end == 0:
		return "", lacking("filter but #regex#flags")
	case strings.Contains(filter[end:], "i"):
		return "(?i)" + filter[1:end], nil
	}
	return filter[1:end], nil
}

// call returns the tool and the arguments that do what the statement says.
func (s statement) call() (tool string, args any, _ error) {
	if s.op == "READ" && s.body == "" && s.scope == nil && (strings.HasPrefix(s.path, "https://") || strings.HasPrefix(s.path, "http://")) {
		return "fetch", object{"url": s.path}, nil
	}
	path, err := local(s.path)
	if err != nil {
		return "", nil, err
	}
	from, to := s.span()
	switch s.op {
	case "READ", "LOOK", "FIND":
		return s.search(path)
	case "EDIT":
		if s.scope == nil {
			return "write", object{"path": path, "content": s.body}, nil
		}
		return "edit", app.LineEdit{Path: path, From: from, To: to, Text: s.body}.Args(), nil
	case "COPY", "MOVE", "KILL":
		return s.shift(path)
	case "EXEC":
		return s.command(path)
	}
	return "", nil, lacking("%s statement", s.op)
}

func (s statement) search(path string) (tool string, args any, _ error) {
	pattern, err := s.filter()
	isGlob := strings.ContainsAny(path, "*?[{")
	switch from, to := s.span(); {
	case err != nil:
		return "", nil, err
	case pattern != "" && isGlob:
		return "grep", object{"pattern": pattern, "glob": "./" + path, "files_only": s.op == "FIND"}, nil
	case pattern != "":
		return "grep", object{"pattern": pattern, "path": path, "files_only": s.op == "FIND"}, nil
	case s.op == "FIND":
		return "glob", object{"pattern": "./" + path}, nil
	case isGlob:
		return "", nil, lacking("READ of a glob without a filter: FIND the files first")
	case from < 1 || to != -1 && to < from:
		return "", nil, resource.Problemf(http.StatusRequestedRangeNotSatisfiable, "", "the lines of a READ count up from 1")
	default:
		return "read", object{"path": path, "offset": from, "limit": max(to-from+1, 0)}, nil
	}
}

func (s statement) shift(path string) (tool string, args any, _ error) {
	to, err := local(strings.TrimSpace(s.body))
	patch := "*** Delete File: " + path
	switch {
	case s.scope != nil:
		return "", nil, lacking("%s of some lines", s.op)
	case s.op == "KILL":
	case err != nil:
		return "", nil, err
	case to == "":
		return "", nil, resource.Problemf(http.StatusBadRequest, "", "%s takes the destination as its body", s.op)
	case s.op == "COPY":
		return "bash", object{"command": "mkdir -p -- " + quote(filepath.Dir(to)) + " && cp -- " + quote(path) + " " + quote(to), "timeout": commandSeconds}, nil
	default:
		patch = "*** Update File: " + path + "\n*** Move to: " + to
	}
	return "apply_patch", object{"patch": "*** Begin Patch\n" + patch + "\n*** End Patch"}, nil
}

func (s statement) command(dir string) (tool string, args any, _ error) {
	command, timeout := s.body, commandSeconds
	switch s.signal {
	case "", "sh", "bash":
	case "node":
		command = "node -e " + quote(command)
	case "python", "python3":
		command = "python3 -c " + quote(command)
	default:
		return "", nil, lacking("runtime %.40q, only sh, bash, node and python", s.signal)
	}
	if dir != "" {
		command = "cd -- " + quote(dir) + " || exit\n" + command
	}
	if len(s.scope) > 0 && s.scope[0] > 0 {
		timeout = s.scope[0]
	}
	return "bash", object{"command": command, "timeout": timeout}, nil
}

func failed(err error) result {
	return result{Status: resource.ProblemOf(err).Status, Error: err.Error()}
}

// results returns those of a script's statements, from its calls' rows.
func (l *ledger) results(stop run.Stop) any {
	results, rows := []result{}, l.calls
	for _, s := range l.script.statements {
		switch {
		case s.err != nil:
			results = append(results, failed(s.err))
			continue
		case len(rows) == 0 || rows[0].Status == 0 || rows[0].entry == 0 && stop.Status == event.Cancelled:
			results = append(results, failed(cmp.Or(stop.Err(), errors.New("the statement was not run"))))
		case s.op == "FIND" && rows[0].Rx.Content != nil:
			paths := s.within(strings.FieldsFunc(*rows[0].Rx.Content, func(r rune) bool { return r == '\n' }))
			results = append(results, result{Status: http.StatusOK, Results: paths, Content: new(strings.Join(paths, "\n"))})
		case rows[0].call.Name == "grep" && rows[0].Rx.Content != nil:
			results = append(results, result{Status: http.StatusOK, Content: new(strings.Join(s.within(strings.Split(*rows[0].Rx.Content, "\n")), "\n"))})
		default:
			results = append(results, rows[0].Rx)
		}
		rows = rows[min(len(rows), 1):]
	}
	if l.script.kind == "op.exec" {
		return results[0]
	}
	return object{"results": results}
}

func (c *call) exec(ctx context.Context, a *action) (any, error) {
	if strings.TrimSpace(a.Command) == "" {
		return nil, a.lacks("command")
	}
	return c.runScript(ctx, a.Kind+"\n"+a.Command)
}

func (c *call) parse(ctx context.Context, a *action) (any, error) {
	if a.Text == "" {
		return nil, a.lacks("text")
	}
	return c.runScript(ctx, a.Kind+"\n"+a.Text)
}

func (c *call) runScript(ctx context.Context, note string) (_ any, err error) {
	if len(note) > maxScript {
		return nil, resource.Invalidf("the text is over the limit of %d MiB", maxScript>>20)
	}
	l, stop := &ledger{script: scriptOf(note)}, run.Stop{}
	if len(l.script.statements) > maxStatements {
		return nil, resource.Invalidf("a text has at most %d statements", maxStatements)
	} else if l.script.calls != nil {
		turn, err := c.enqueueScript(context.WithoutCancel(ctx), app.Script{Calls: l.script.calls, Note: note})
		if err != nil {
			return nil, err
		} else if l, stop, err = c.follow(ctx, turn.Session, turn.ID, turn.Seq); err != nil {
			return nil, err
		} else if l.script == nil {
			return nil, cmp.Or(stop.Err(), errors.New("a hook replaced the statements"))
		}
	}
	return l.results(stop), nil
}

// enqueueScript takes the first client session that is free, so that an action which waits holds up no other.
func (c *call) enqueueScript(ctx context.Context, script app.Script) (resource.Turn, error) {
	release, err := c.choosing.Hold(ctx, c.hub.DB, "actions")
	if err != nil {
		return resource.Turn{}, err
	}
	defer release()
	for n := 1; n <= maxClientSessions; n++ {
		s, err := c.clientSession(ctx, n)
		if err == nil && s.Status == event.Paused {
			err, s.Status = c.abandon(ctx, s.ID, s.Turn), event.Cancelled
		}
		if err != nil {
			return resource.Turn{}, err
		} else if !s.Status.Open() && len(s.Queue) == 0 {
			return c.enqueueIn(ctx, s, hub.Prompt{Prompt: resource.Prompt{Prompt: script.Prompt()}, Adjust: func(s *event.Settings) {
				s.Model, s.Fallback = app.ScriptModel, []string{}
			}})
		}
	}
	return resource.Turn{}, resource.Conflictf("%d actions are under way or wait for approval in this workspace: let one end", maxClientSessions)
}

// look reads as the caller's turns could without asking, and logs nothing.
func (c *call) look(ctx context.Context, a *action) (any, error) {
	statements := parseStatements(a.Text[:min(len(a.Text), maxScript)], maxStatements)
	i := slices.IndexFunc(statements, func(s statement) bool { return s.err == nil })
	if i < 0 {
		return nil, resource.Invalidf("op.look needs a text with a statement, such as <<READ(go.mod)::READ")
	}
	s := statements[i]
	if s.op != "READ" && s.op != "LOOK" && s.op != "FIND" {
		s.body = "" // which is no filter
	}
	e, err := c.entry(ctx, s.path)
	if errors.Is(err, fs.ErrNotExist) {
		return object{"status": http.StatusNotFound, "content": nil, "error": fmt.Sprintf("there is no %.200s", s.path)}, nil
	} else if err != nil {
		return failed(err), nil
	}
	text := e.Channels[e.main].Content
	if s.scope == nil && s.body == "" {
		return result{Status: http.StatusOK, Content: &text}, nil
	}
	lines := s.within(strings.Split(strings.TrimSuffix(text, "\n"), "\n"))
	pattern, err := s.filter()
	if err != nil {
		return failed(err), nil
	}
	filter, err := regexp.Compile(pattern)
	if err != nil {
		return result{Status: http.StatusBadRequest, Error: err.Error()}, nil //nolint:nilerr // the statement failed, not the action
	}
	lines = slices.DeleteFunc(lines, func(line string) bool { return !filter.MatchString(line) })
	return result{Status: http.StatusOK, Content: new(strings.Join(lines, "\n"))}, nil
}
