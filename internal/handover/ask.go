package handover

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/pawl-runtime/pawl/internal/sleep"
)

const pipeSuffix = ".pipe"

// ErrNoServer means that no server of the home is running on this machine.
var ErrNoServer = errors.New("no server is running on this home")

type request struct {
	Binary   string        `json:"binary"`
	Result   string        `json:"result"`
	Patience time.Duration `json:"patience"`
}

// A Result is from the build that serves after an upgrade: the new one, or with a Failure the old.
type Result struct {
	Address string `json:"address"`
	Version string `json:"version"`
	Failure string `json:"failure,omitempty"`
}

// Ask upgrades the servers that listen in dir, one after another, and stops at the first that
// fails. binary is an absolute path, and patience how long its trial may take.
func Ask(ctx context.Context, dir, binary string, patience time.Duration) (results []Result, _ error) {
	servers, err := os.Open(dir)
	if err != nil {
		return nil, ErrNoServer
	}
	defer servers.Close()
	if errors.Is(syscall.Flock(int(servers.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK) {
		return nil, errors.New("another upgrade is under way: wait for it to end")
	}
	entries, _ := servers.ReadDir(0)
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if !strings.HasSuffix(path, pipeSuffix) {
			continue
		}
		pipe, err := os.OpenFile(path, os.O_WRONLY|syscall.O_NONBLOCK, 0)
		if errors.Is(err, syscall.ENXIO) { // nobody reads it, so its server was killed
			_ = os.Remove(path)
			continue
		}
		if err != nil {
			return results, err
		}
		r := request{binary, filepath.Join(dir, rand.Text()+".json"), patience}
		if err := errors.Join(json.NewEncoder(pipe).Encode(r), pipe.Close()); err != nil {
			return results, err
		}
		result, err := r.await(ctx)
		results = append(results, result)
		if err != nil || result.Failure != "" {
			return results, err
		}
	}
	if results == nil {
		return nil, ErrNoServer
	}
	return results, nil
}

func (r request) await(ctx context.Context) (result Result, _ error) {
	defer os.Remove(r.Result)
	ctx, stop := context.WithTimeoutCause(ctx, r.Patience+2*startPatience, errors.New("the server did not say how the upgrade went: see its log"))
	defer stop()
	for {
		if text, _ := os.ReadFile(r.Result); json.Unmarshal(text, &result) == nil {
			return result, nil
		}
		if err := sleep.For(ctx, 10*time.Millisecond); err != nil {
			return result, err
		}
	}
}
