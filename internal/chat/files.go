package chat

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/pawl-runtime/pawl/internal/chat/connector"
	"github.com/pawl-runtime/pawl/internal/media"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/sleep"
	"github.com/pawl-runtime/pawl/internal/textfile"
)

const (
	maxFilesIn, maxFilesOut = 10, 5
	// maxInline is the size of a text file that goes into the prompt.
	maxInline = 64 << 10
	// inbox is the workspace's directory for what a model cannot be shown.
	inbox      = "chat-files"
	fetchTries = 3
)

// attach adds a message's files to its prompt. The same files give the same prompt, as its key demands.
func (v visit) attach(ctx context.Context, p *resource.Prompt) error {
	if len(v.Files) > maxFilesIn {
		return resource.Invalidf("a message can have up to %d files", maxFilesIn)
	}
	for _, f := range v.Files {
		name := safeName(f.Name)
		data, err := fetch(ctx, f)
		if err != nil {
			return cmp.Or(ctx.Err(), error(resource.Invalidf("%s could not be fetched, so send the message again: %v", name, err)))
		}
		if canShow(name, data) {
			p.Attachments = append(p.Attachments, resource.Attachment{Name: name, Data: data})
			p.Prompt += fmt.Sprintf("\n\n[Attached: %s]", name)
			continue
		}
		sum := sha256.Sum256(data)
		saved := resource.Upload{Path: path.Join(inbox, fmt.Sprintf("%.4x-%s", sum[:], name)), Data: data}
		if err := v.hub.WriteFile(ctx, v.caller, v.session, saved); err != nil {
			return fmt.Errorf("%s could not be put into the workspace: %w", name, err)
		}
		p.Prompt += fmt.Sprintf("\n\n[Attached, and saved as %s]", saved.Path)
	}
	p.Prompt = strings.TrimSpace(p.Prompt)
	return nil
}

// fetch gives up soon, since the messages that follow wait for it.
func fetch(ctx context.Context, f connector.Attachment) ([]byte, error) {
	for try := 1; ; try++ {
		data, err := f.Fetch(ctx)
		if fault, _ := connector.FaultOf(err); err == nil || fault != connector.Passing || try == fetchTries {
			return data, err
		}
		_ = sleep.For(ctx, firstWait<<try)
	}
}

func canShow(name string, data []byte) bool {
	if _, err := media.Read(name, bytes.NewReader(data)); err == nil {
		return true
	}
	if len(data) > maxInline || media.TypeOf(data) != "" {
		return false
	}
	_, err := textfile.Decode(data)
	return err == nil
}

// safeName makes a sender's name for a file into one that a shell and a path take as it is. It keeps the end, with the extension.
func safeName(name string) string {
	const most = 50
	runes := []rune(strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r == '.' || r == '-' {
			return r
		}
		return '_'
	}, name))
	return cmp.Or(strings.TrimLeft(string(runes[max(len(runes)-most, 0):]), "._-"), "file")
}

// named returns the first few of some written files that an answer names: by path, or by a name that no other has.
func named(answer, dir string, written []resource.File) (paths []string) {
	written = slices.DeleteFunc(written, func(f resource.File) bool { return f.Kind != "file" })
	namesakes := map[string]int{}
	for _, f := range written {
		namesakes[path.Base(f.Path)]++
	}
	places := map[string]int{}
	for _, f := range written {
		names := []string{f.Path, "./" + f.Path, path.Join(dir, f.Path)}
		if namesakes[path.Base(f.Path)] == 1 {
			names = append(names, path.Base(f.Path))
		}
		for _, name := range names {
			if at := mention(answer, name); at >= 0 {
				paths, places[f.Path] = append(paths, f.Path), at
				break
			}
		}
	}
	slices.SortFunc(paths, func(a, b string) int { return places[a] - places[b] })
	return paths[:min(len(paths), maxFilesOut)]
}

// mention finds a name that is no part of a longer one. Only ASCII extends a name, since Chinese has no spaces.
func mention(text, name string) int {
	const inName = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-/"
	for from := 0; ; from++ {
		i := strings.Index(text[from:], name)
		if i < 0 {
			return -1
		}
		from += i
		after := strings.TrimPrefix(text[from+len(name):], ".") // which may end the sentence
		if (from == 0 || !strings.ContainsAny(text[from-1:from], inName+".")) && (after == "" || !strings.Contains(inName, after[:1])) {
			return from
		}
	}
}
