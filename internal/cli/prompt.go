package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/media"
	"github.com/pawl-runtime/pawl/internal/progress"
	"github.com/pawl-runtime/pawl/internal/textfile"
)

const maxAttachments = 20

// readPrompt joins the arguments, and adds standard input if there are none or the last is "-".
func readPrompt(args []string) (prompt string, piped bool, err error) {
	if len(args) > 0 && args[len(args)-1] != "-" {
		// It is not read unasked: a caller that leaves the pipe open would hang.
		if stdinHasData() {
			say("pawl: warning: standard input is not read; end the arguments with - to add it to the prompt")
		}
		return strings.Join(args, " "), false, nil
	}
	if progress.IsTerminal(os.Stdin) {
		say("Type the prompt, and end it with Ctrl-D.")
	}
	prompt, err = readText(os.Stdin)
	if err != nil {
		return "", true, usagef("standard input %w", err)
	}
	if len(args) > 1 {
		prompt = strings.Join(args[:len(args)-1], " ") + "\n\n" + prompt
	}
	return prompt, true, nil
}

func stdinHasData() bool {
	info, err := os.Stdin.Stat()
	if err != nil || info.Mode()&os.ModeNamedPipe == 0 {
		return err == nil && info.Mode().IsRegular() && info.Size() > 0
	}
	pipe := []unix.PollFd{{Fd: 0, Events: unix.POLLIN}}
	_, _ = unix.Poll(pipe, 0)
	return pipe[0].Revents&unix.POLLIN != 0
}

// readText's errors follow the name of what was read.
func readText(r io.Reader) (string, error) {
	data, err := io.ReadAll(io.LimitReader(r, pawl.MaxPrompt+1))
	if err != nil {
		return "", fmt.Errorf("cannot be read: %w", err)
	}
	if len(data) > pawl.MaxPrompt {
		return "", fmt.Errorf("is over the limit of %d MiB for a prompt; name the file in the prompt, for the model to search", pawl.MaxPrompt>>20)
	}
	text, err := textfile.Decode(data)
	if err != nil {
		return "", err
	}
	return text.String(), nil
}

// attach loads images and PDFs, and adds text files to the prompt.
func attach(prompt string, paths []string) (_ string, files []event.File, err error) {
	if len(paths) > maxAttachments {
		return "", nil, usagef("at most %d files can be attached", maxAttachments)
	}
	for _, path := range paths {
		file, err := media.Load(path)
		if err == nil {
			files = append(files, file)
			continue
		}
		if !errors.Is(err, media.ErrNotMedia) {
			return "", nil, usagef("--attach: %w", err)
		}
		f, err := os.Open(path)
		if err != nil {
			return "", nil, usagef("--attach: %w", err)
		}
		text, err := readText(f)
		_ = f.Close()
		if err != nil {
			return "", nil, usagef("--attach takes text, PNG, JPEG, GIF, WebP and PDF: %s %w", path, err)
		}
		prompt += fmt.Sprintf("\n\n<file name=%q>\n%s\n</file>", path, strings.TrimSuffix(text, "\n"))
	}
	return prompt, files, nil
}
