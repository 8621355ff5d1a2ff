package demo

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/pawl-runtime/pawl/model"
	"github.com/pawl-runtime/pawl/model/modeltest"
)

// The bug: the sum starts at 1.
const program = `#!/bin/sh
# Prints the sum of its arguments.
total=1
for n in "$@"; do
	total=$((total + n))
done
echo "$total"
`

const tests = `#!/bin/sh
got=$(sh sum.sh 19 23)
[ "$got" = 42 ] || { echo "FAIL: 19 + 23 gave $got"; exit 1; }
echo "PASS: 19 + 23 gave $got"
`

// release is the command that must not run twice. It counts its own runs, and
// stays in its middle until the demo has killed the process that started it.
const release = `#!/bin/sh
echo "$$" >>releases.txt
echo "release started"
tries=0
until [ -e killed ] || [ $((tries += 1)) -gt 30 ]; do sleep 1; done
sh test.sh && echo "release finished; runs so far: $(grep -c . releases.txt)"
`

func writeProject(dir string) error {
	err := os.Mkdir(dir, 0o700)
	for name, text := range map[string]string{"sum.sh": program, "test.sh": tests, "release.sh": release} {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return err
}

// scriptedModel does what a real model might. Only its last words depend on what the tools returned.
func scriptedModel() model.Model {
	say, call, reply := modeltest.Say, modeltest.Call, modeltest.Reply
	steps := []model.Reply{
		reply(say("I will run the test first."), call("bash", `{"command": "sh test.sh"}`)),
		reply(call("read", `{"path": "sum.sh"}`)),
		reply(say("The sum starts at 1."), call("edit", `{"path": "sum.sh", "old_string": "total=1", "new_string": "total=0"}`)),
		reply(call("bash", `{"command": "sh release.sh"}`)),
	}
	return &modeltest.Model{ID: "demo/scripted", Answer: func(_ context.Context, req *model.Request) (model.Reply, error) {
		if step := len(req.Messages) / 2; step < len(steps) {
			return steps[step], nil
		}
		if last := req.Messages[len(req.Messages)-1]; last.Failed || !strings.Contains(last.Parts[0].Text, "PASS") {
			return reply(say("The release did not go through.")), nil
		}
		return reply(say("Fixed: the sum started at 1. The test passes, and the release went through.")), nil
	}}
}
