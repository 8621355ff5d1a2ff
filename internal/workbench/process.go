package workbench

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"github.com/pawl-runtime/pawl/internal/confine"
	"github.com/pawl-runtime/pawl/internal/plain"
	"github.com/pawl-runtime/pawl/internal/tether"
	"github.com/pawl-runtime/pawl/sandbox"
)

const (
	maxLine   = 4 << 20
	maxOutput = 16 << 10

	startTimeout, callTimeout = 10 * time.Second, 30 * time.Second
)

// A RouteCall is one line of a process's input.
type RouteCall struct {
	Method string          `json:"method" enum:"GET,POST,PUT,PATCH,DELETE"`
	Path   string          `json:"path" maxLength:"2048" pattern:"^/"`
	Body   json.RawMessage `json:"body,omitempty"`
}

// A RouteAnswer is the line of its output that follows. It has no headers and no type but JSON, so it can never be taken for a page.
type RouteAnswer struct {
	Status int             `json:"status"`
	Body   json.RawMessage `json:"body,omitempty"`
}

// A Launch says how to start a workbench's process.
type Launch struct {
	Command string
	// Dir has the workbench's files, and Project is the directory that it is about.
	Dir, Project string
	Sandbox      sandbox.Policy
	Temp, Cache  string
}

// Probe starts a process, and ends it once it has answered, with whatever status.
func (l Launch) Probe(ctx context.Context) error {
	output := &tail{}
	p, err := l.start(output)
	if err == nil {
		_, err = p.call(ctx, RouteCall{Method: http.MethodGet, Path: "/"}, startTimeout)
		p.stop()
	}
	if said := output.String(); err != nil && said != "" {
		return fmt.Errorf("%s: %w; it printed:\n%s", l.Command, err, said)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", l.Command, err)
	}
	return nil
}

// A process takes one call at a time.
type process struct {
	input   *os.File
	answers chan RouteAnswer
	ended   chan struct{}
	why     error // once it has ended
	stop    func()
}

func (l Launch) start(output io.Writer) (_ *process, err error) {
	// The process joins the group of one that does nothing, and that cannot outlive this one.
	idle := exec.Command("/bin/sh", "-c", "read _")
	idle.Dir, idle.Env = "/", []string{}
	group, err := tether.Start(idle)
	if err != nil {
		return nil, err
	}
	var ours, theirs [3]*os.File
	defer func() {
		closeAll(theirs[:])
		if err != nil {
			closeAll(ours[:])
			_ = group.Close()
		}
	}()
	for i := range ours {
		if ours[i], theirs[i], err = os.Pipe(); err != nil {
			return nil, err
		}
	}
	ours[0], theirs[0] = theirs[0], ours[0]

	cmd := exec.Command("/bin/sh", "-c", l.Command)
	cmd.Dir = l.Dir
	cmd.Stdin = theirs[0]
	cmd.Stdout = theirs[1]
	cmd.Stderr = theirs[2]
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: idle.SysProcAttr.Pgid}
	cmd.Env = l.env()
	wait, release, err := l.confine(cmd)
	if err != nil {
		return nil, err
	}

	p := &process{input: ours[0], answers: make(chan RouteAnswer, 1), ended: make(chan struct{})}
	var readers sync.WaitGroup
	readers.Go(func() { _, _ = io.Copy(output, ours[2]) })
	readers.Go(func() { p.read(ours[1], output) })
	end := sync.OnceFunc(func() { _ = group.Close() })
	go func() {
		defer close(p.ended)
		status := wait()
		p.why = fmt.Errorf("it exited with code %d", status.ExitStatus())
		if status.Signaled() {
			p.why = fmt.Errorf("it was ended (%v)", status.Signal())
		}
		end()
		release()
		for _, f := range ours[1:] {
			_ = f.SetReadDeadline(time.Now().Add(time.Second)) // one that left the group may hold it open
		}
		readers.Wait()
		closeAll(ours[:])
	}()
	p.stop = func() {
		end()
		_ = cmd.Process.Kill() // it may have left the group
		<-p.ended
	}
	return p, nil
}

// env passes on few variables, since any other may be a secret.
func (l Launch) env() []string {
	env := []string{"PAWL_PROJECT_DIR=" + l.Project, "PYTHONUNBUFFERED=1"}
	for _, name := range []string{"PATH", "HOME", "LANG", "TZ"} {
		if value, set := os.LookupEnv(name); set {
			env = append(env, name+"="+value)
		}
	}
	return env
}

func closeAll(files []*os.File) {
	for _, f := range files {
		_ = f.Close()
	}
}

// confine starts a command in the sandbox, if there is one.
func (l Launch) confine(cmd *exec.Cmd) (wait func() syscall.WaitStatus, release func(), err error) {
	if !l.Sandbox.On() {
		return func() syscall.WaitStatus {
			_ = cmd.Wait()
			return cmd.ProcessState.Sys().(syscall.WaitStatus)
		}, func() {}, cmd.Start()
	}
	backend, err := confine.Choose(l.Sandbox)
	if err != nil {
		return nil, nil, err
	}
	box, err := confine.Spec{Policy: l.Sandbox, Backend: backend, Temp: l.Temp, Cache: l.Cache}.Start(cmd)
	return func() syscall.WaitStatus {
		status, _ := box.Wait()
		return status
	}, box.Close, err
}

// read takes a line that is no answer for something printed to debug with.
func (p *process) read(r io.Reader, output io.Writer) {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, maxLine)
	for lines.Scan() {
		var a RouteAnswer
		if json.Unmarshal(lines.Bytes(), &a) != nil || a.Status == 0 {
			fmt.Fprintln(output, lines.Text())
			continue
		}
		select {
		case p.answers <- a:
		default:
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		fmt.Fprintf(output, "[a line of output was over the limit of %d MiB]\n", maxLine>>20)
		_ = p.input.Close() // at which it should end
		_, _ = io.Copy(io.Discard, r)
	}
}

// call leaves the process of no further use if it fails, since a late answer would be taken for the next one.
func (p *process) call(ctx context.Context, c RouteCall, timeout time.Duration) (RouteAnswer, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout,
		fmt.Errorf(`it gave no answer in %v; each line of its input needs a line such as {"status": 200, "body": …}, flushed`, timeout))
	defer cancel()
	select {
	case <-p.answers: // one that nobody asked for
	default:
	}
	_ = p.input.SetWriteDeadline(time.Now().Add(timeout))
	_ = json.NewEncoder(p.input).Encode(c) // why that failed shows below
	select {
	case a := <-p.answers:
		return a, nil
	case <-p.ended:
		if len(p.answers) > 0 {
			return <-p.answers, nil
		}
		return RouteAnswer{}, p.why
	case <-ctx.Done():
		return RouteAnswer{}, context.Cause(ctx)
	}
}

func (p *process) hasEnded() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

// A tail keeps the end of what is written to it.
type tail struct {
	mu   sync.Mutex
	text []byte
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, p[max(len(p)-maxOutput, 0):]...)
	t.text = t.text[max(len(t.text)-maxOutput, 0):]
	return len(p), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return plain.Output(string(t.text))
}
