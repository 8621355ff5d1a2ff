package mcp

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"unicode/utf8"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/media"
	"github.com/pawl-runtime/pawl/internal/plain"
	"github.com/pawl-runtime/pawl/tool"
)

const maxFiles = 8

// A page gathers content for the model. What the model cannot take leaves a note in its place.
type page struct {
	lines []string
	files []event.File
}

func resultOf(from *sdk.CallToolResult) tool.Result {
	var p page
	for _, content := range from.Content {
		p.add(content)
	}
	if from.StructuredContent != nil {
		// Servers should repeat it as text, but some give only a summary there.
		if structured, err := json.Marshal(from.StructuredContent); err == nil && !repeats(p.text(), from.StructuredContent) {
			p.lines = append(p.lines, string(structured))
		}
	}
	result := p.result()
	result.Failed = from.IsError
	return result
}

// repeats reports whether text is a JSON document, or the only member of it.
func repeats(text string, document any) bool {
	var parsed any
	if json.Unmarshal([]byte(text), &parsed) == nil && reflect.DeepEqual(parsed, document) {
		return true
	}
	wrapper, _ := document.(map[string]any)
	for _, only := range wrapper {
		return len(wrapper) == 1 && (only == any(text) || parsed != nil && reflect.DeepEqual(parsed, only))
	}
	return false
}

func (p *page) add(content sdk.Content) {
	switch c := content.(type) {
	case *sdk.TextContent:
		p.lines = append(p.lines, c.Text)
	case *sdk.ImageContent:
		p.attach("image", c.MIMEType, c.Data)
	case *sdk.AudioContent:
		p.attach("audio", c.MIMEType, c.Data)
	case *sdk.ResourceLink:
		p.lines = append(p.lines, "[resource link] "+entry(c.URI, c.Name, c.Description))
	case *sdk.EmbeddedResource:
		p.addResource(c.Resource)
	}
}

func (p *page) addResource(r *sdk.ResourceContents) {
	switch {
	case r == nil:
	case media.TypeOf(r.Blob) == "" && utf8.Valid(r.Blob) && bytes.IndexByte(r.Blob, 0) < 0:
		p.lines = append(p.lines, "[resource "+r.URI+"]", r.Text+string(r.Blob))
	default:
		p.attach(r.URI, r.MIMEType, r.Blob)
	}
}

func (p *page) attach(name, kind string, data []byte) {
	file, err := event.File{}, fmt.Errorf("a result holds at most %d files", maxFiles)
	if len(p.files) < maxFiles {
		file, err = media.Read(name, bytes.NewReader(data))
	}
	if err != nil {
		p.lines = append(p.lines, fmt.Sprintf("[%s (%s, %d bytes) is left out: %v]", name, cmp.Or(kind, "no type"), len(data), err))
		return
	}
	p.files = append(p.files, file)
}

func (p *page) text() string { return strings.Join(p.lines, "\n") }

func (p *page) result() tool.Result { return tool.Result{Text: p.text(), Files: p.files} }

func entry(uri, name, description string) string {
	return strings.TrimSuffix(fmt.Sprintf("%s (%s): %s", uri, name, plain.Line(description, 200)), ": ")
}
