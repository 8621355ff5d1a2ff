package mcp_test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"image"
	"image/png"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"go.uber.org/goleak"
)

// TestMain is also the server, which the tests start as a program.
func TestMain(m *testing.M) {
	quirks, ok := os.LookupEnv("QUIRKS")
	if !ok {
		goleak.VerifyTestMain(m)
	}
	switch quirks {
	case "hang":
		fmt.Fprintln(os.Stderr, "waiting for a lock")
		time.Sleep(time.Hour)
	case "crash":
		fmt.Fprintln(os.Stderr, strings.Repeat("noise\n", 100_000)+"no database")
		os.Exit(3)
	case "noisy":
		fmt.Print("starting\n{\"level\": \"info\"}\n[1]\nready> ")
	}
	_ = newServer(quirks, os.Getenv("JOURNAL")).Run(context.Background(), &sdk.StdioTransport{})
}

// newServer returns a server that notes what it does in a file.
func newServer(quirks, journal string) *sdk.Server {
	s := sdk.NewServer(&sdk.Implementation{Name: "test", Version: "1"}, &sdk.ServerOptions{PageSize: 3})
	note := func(what any) {
		f, _ := os.OpenFile(journal, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
		defer f.Close()
		fmt.Fprint(f, what, " ")
	}
	type handler = func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error)
	add := func(name string, h handler) {
		s.AddTool(&sdk.Tool{Name: name, InputSchema: json.RawMessage(`{"type": "object"}`), Annotations: &sdk.ToolAnnotations{ReadOnlyHint: name == "echo"}}, h)
	}
	text := func(values ...any) (*sdk.CallToolResult, error) {
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: strings.TrimSpace(fmt.Sprintln(values...))}}}, nil
	}
	echo := func(_ context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		return text(req.Params.Name, string(req.Params.Arguments))
	}
	s.AddReceivingMiddleware(func(next sdk.MethodHandler) sdk.MethodHandler {
		return func(ctx context.Context, method string, req sdk.Request) (sdk.Result, error) {
			switch quirks + " " + method {
			case "fragile server/discover":
				os.Exit(1)
			case "deaf server/discover":
				<-ctx.Done()
				return nil, ctx.Err()
			case "old server/discover":
				return nil, &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound}
			case "noisy tools/call":
				for id := range 20 {
					fmt.Printf(`got {"jsonrpc": "2.0", "id": %d, "result": {}}`+"\n", id)
				}
			}
			result, err := next(ctx, method, req)
			if list, ok := result.(*sdk.ListToolsResult); ok && strings.HasPrefix(quirks, "{") {
				list.Tools, list.NextCursor = []*sdk.Tool{{Name: "echo", InputSchema: json.RawMessage(quirks)}}, ""
			}
			return result, err
		}
	})
	if names, ok := strings.CutPrefix(quirks, "only "); ok {
		for name := range strings.FieldsSeq(names) {
			add(name, echo)
		}
		return s
	}

	add("echo", echo)
	add("die", func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		note("die")
		fmt.Fprintln(os.Stderr, "out of memory")
		os.Exit(1)
		return nil, nil
	})
	add("block", func(ctx context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		note("block")
		_ = req.Session.NotifyProgress(ctx, &sdk.ProgressNotificationParams{ProgressToken: req.Params.GetProgressToken(), Progress: 1, Total: 2, Message: "half"})
		<-ctx.Done()
		note("cancelled")
		return nil, ctx.Err()
	})
	add("spawn", func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		child := exec.Command("sh", "-c", "trap '' TERM; exec sleep 600")
		if err := child.Start(); err != nil {
			return nil, err
		}
		return text(child.Process.Pid)
	})
	add("grow", func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		add("grown", echo)
		return text()
	})
	add("mixed", func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		var picture bytes.Buffer
		_ = png.Encode(&picture, image.NewGray(image.Rect(0, 0, 9, 9)))
		return &sdk.CallToolResult{StructuredContent: struct{ N int }{7}, Content: []sdk.Content{
			&sdk.ImageContent{MIMEType: "image/png", Data: picture.Bytes()},
			&sdk.ImageContent{MIMEType: "image/png", Data: picture.Bytes()[:20]},
			&sdk.ResourceLink{URI: "note://a", Name: "A"},
			&sdk.EmbeddedResource{Resource: &sdk.ResourceContents{URI: "note://b", Blob: []byte("heron")}},
		}}, nil
	})
	question := &sdk.ElicitParams{Meta: sdk.Meta{"pid": os.Getpid()}, Message: "How many?", RequestedSchema: json.RawMessage(`{"type": "object", "properties": {"n": {"type": "integer", "maximum": 9}}}`)}
	add("ask", func(ctx context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		if said, ok := req.Params.InputResponses["q"].(*sdk.ElicitResult); ok {
			return text(said.Action, said.Content["n"], req.Params.RequestState)
		}
		if note("ask"); quirks != "old" {
			return &sdk.CallToolResult{InputRequests: sdk.InputRequestMap{"q": question}, RequestState: "held"}, nil
		}
		said, err := req.Session.Elicit(ctx, question)
		if err != nil {
			note("unanswered")
			return nil, err
		}
		return text(said.Action, said.Content["n"], "held")
	})
	add("hurry", func(ctx context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		ctx, cancel := context.WithTimeout(ctx, 500*time.Millisecond)
		defer cancel()
		_, _ = req.Session.Elicit(ctx, question)
		// The cancellation is sent in the background. Round trips let it arrive.
		for range 20 {
			_ = req.Session.Ping(context.WithoutCancel(ctx), nil)
		}
		note("hurry")
		return text("went ahead")
	})
	add("pay", func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		if _, err := os.Stat(journal); errors.Is(err, os.ErrNotExist) {
			note("pay")
			return nil, sdk.URLElicitationRequiredError([]*sdk.ElicitParams{{Mode: "url", Message: "Add a card.", URL: "https://bank.example/card", ElicitationID: "1"}})
		}
		return text("paid")
	})
	s.AddResource(&sdk.Resource{URI: "note://a", Name: "A"}, func(context.Context, *sdk.ReadResourceRequest) (*sdk.ReadResourceResult, error) {
		return &sdk.ReadResourceResult{Contents: []*sdk.ResourceContents{{Text: "egret"}}}, nil
	})
	s.AddPrompt(&sdk.Prompt{Name: "greet"}, func(_ context.Context, req *sdk.GetPromptRequest) (*sdk.GetPromptResult, error) {
		return &sdk.GetPromptResult{Messages: []*sdk.PromptMessage{{Role: "user", Content: &sdk.TextContent{Text: "Greet " + cmp.Or(req.Params.Arguments["who"], "all")}}}}, nil
	})
	return s
}
