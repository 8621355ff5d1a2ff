package acp

import (
	"encoding/base64"
	"fmt"
	"net/url"
	"path"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/media"
)

const maxFiles = 20

// A message is a prompt as Pawl takes it.
type message struct {
	text string
	// context holds the texts that the editor embedded. They stay out of a slash command's arguments and of the title.
	context string
	files   []event.File
}

// readPrompt leaves the name of each resource where it stood in the text.
func readPrompt(blocks []sdk.ContentBlock) (m message, err error) {
	var text, embedded strings.Builder
	for i, b := range blocks {
		switch {
		case b.Text != nil:
			if i > 0 && blocks[i-1].Text != nil {
				text.WriteString("\n")
			}
			text.WriteString(b.Text.Text)
		case b.Image != nil:
			err = m.attach("image", b.Image.Data)
		case b.ResourceLink != nil:
			mention(&text, b.ResourceLink.Uri)
		case b.Resource != nil && b.Resource.Resource.TextResourceContents != nil:
			r := b.Resource.Resource.TextResourceContents
			fmt.Fprintf(&embedded, "<file name=%q>\n%s\n</file>\n", mention(&text, r.Uri), strings.TrimSuffix(r.Text, "\n"))
		case b.Resource != nil && b.Resource.Resource.BlobResourceContents != nil:
			r := b.Resource.Resource.BlobResourceContents
			err = m.attach(path.Base(mention(&text, r.Uri)), r.Blob)
		default:
			err = invalid("a prompt holds text, images and resources, but no audio")
		}
		if err != nil {
			return m, err
		}
	}
	if m.text, m.context = strings.TrimSpace(text.String()), embedded.String(); m.text == "" && len(m.files) > 0 {
		m.text = "[image]"
	}
	return m, nil
}

// mention writes a file's path, with any lines that were selected, or else the address, and returns it.
func mention(text *strings.Builder, uri string) string {
	if u, err := url.Parse(uri); err == nil && u.Scheme == "file" {
		uri = strings.TrimSuffix(u.Path+"#"+u.Fragment, "#")
	}
	if before := text.String(); before != "" && before == strings.TrimRight(before, " \n") {
		text.WriteString(" ")
	}
	text.WriteString("`" + uri + "`")
	return uri
}

func (m *message) attach(name, data string) error {
	if len(m.files) == maxFiles {
		return invalid("at most %d files can be attached", maxFiles)
	}
	file, err := media.Read(name, base64.NewDecoder(base64.StdEncoding, strings.NewReader(data)))
	if err != nil {
		return invalid("an attachment cannot be read: %v", err)
	}
	m.files = append(m.files, file)
	return nil
}
