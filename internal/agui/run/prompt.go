package run

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net/url"
	"strings"

	"github.com/pawl-runtime/pawl/internal/resource"
)

const maxFiles = 20

// PromptOf joins the user's messages.
func PromptOf(messages []Message) (p resource.Prompt, _ error) {
	var texts []string
	for _, m := range messages {
		if m.Role != User {
			continue
		}
		for _, part := range m.Content.Parts() {
			if part.Type == "text" {
				texts = append(texts, part.Text)
				continue
			} else if len(p.Attachments) == maxFiles {
				return p, resource.Invalidf("a prompt has at most %d files", maxFiles)
			}
			data, err := dataOf(part)
			if err != nil {
				return p, resource.Invalidf("the message's %.20s part: %v", part.Type, err)
			}
			name := cmp.Or(part.Filename, fmt.Sprintf("%s-%d", part.Type, len(p.Attachments)+1))
			p.Attachments = append(p.Attachments, resource.Attachment{Name: name, Data: data})
		}
	}
	if p.Prompt = strings.Join(texts, "\n\n"); strings.TrimSpace(p.Prompt) == "" && p.Attachments != nil {
		p.Prompt = "See what is attached."
	}
	return p, nil
}

// dataOf fetches nothing, or a caller could have the server ask any address.
func dataOf(p Part) ([]byte, error) {
	value := cmp.Or(p.Source.Value, p.Data, p.URL)
	if header, data, ok := strings.Cut(value, ","); ok && strings.HasPrefix(header, "data:") {
		if value = data; !strings.HasSuffix(header, ";base64") {
			text, err := url.PathUnescape(data)
			return []byte(text), err
		}
	} else if p.Source.Type != "data" && p.Data == "" {
		return nil, resource.Invalidf("the server fetches no files: send the data itself, or a data: URL")
	}
	return base64.RawStdEncoding.DecodeString(strings.TrimRight(value, "=\r\n"))
}
