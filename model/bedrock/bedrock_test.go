package bedrock

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/smithy-go/eventstream"

	"github.com/pawl-runtime/pawl/internal/wire/wiretest"
	"github.com/pawl-runtime/pawl/model"
)

// TestMain leaves AWS's chain nothing of this machine's to find, and no metadata service to ask.
func TestMain(m *testing.M) {
	os.Clearenv()
	os.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	os.Setenv("AWS_CONFIG_FILE", os.DevNull)
	os.Setenv("AWS_SHARED_CREDENTIALS_FILE", os.DevNull)
	m.Run()
}

func frame(payload string, headers ...string) string {
	m := eventstream.Message{Payload: []byte(payload)}
	for i := 0; i < len(headers); i += 2 {
		m.Headers.Set(headers[i], eventstream.StringValue(headers[i+1]))
	}
	var out bytes.Buffer
	_ = eventstream.NewEncoder().Encode(&out, m)
	return out.String()
}

func chunks(events ...string) (stream string) {
	for _, e := range events {
		stream += frame(`{"bytes":"`+base64.StdEncoding.EncodeToString([]byte(e))+`","p":"abc"}`, ":message-type", "event", ":event-type", "chunk")
	}
	return stream
}

func begun() string {
	return chunks(`{"type":"message_start","message":{"usage":{"input_tokens":7}}}`,
		`{"type":"content_block_start","index":0,"content_block":{"type":"text","text":""}}`,
		"{\n"+`"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"Hello."}}`)
}

func whole() string {
	return begun() + chunks(`{"type":"content_block_stop","index":0}`,
		`{"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":2}}`, `{"type":"message_stop"}`)
}

func stream(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/vnd.amazon.eventstream")
		_, _ = io.WriteString(w, body)
	}
}

func ask(t *testing.T, m model.Model, err error) (model.Reply, error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	return m.Generate(t.Context(), wiretest.Ask(wiretest.User("Hi.")), nil)
}

// wantSigned signs what arrived again, as the service does.
func wantSigned(t *testing.T, r wiretest.Request, keys aws.Credentials, region string) {
	t.Helper()
	again, _ := http.NewRequestWithContext(t.Context(), r.Method, "http://"+r.Host+r.RequestURI, strings.NewReader(string(r.Body)))
	_, list, _ := strings.Cut(r.Header.Get("Authorization"), "SignedHeaders=")
	list, _, _ = strings.Cut(list, ",")
	for name := range strings.SplitSeq(list, ";") {
		if name != "host" {
			again.Header.Set(name, r.Header.Get(name))
		}
	}
	at, _ := time.Parse("20060102T150405Z", r.Header.Get("X-Amz-Date"))
	err := v4.NewSigner().SignHTTP(t.Context(), keys, again, fmt.Sprintf("%x", sha256.Sum256([]byte(r.Body))), "bedrock", region, at)
	if got, want := r.Header.Get("Authorization"), again.Header.Get("Authorization"); err != nil || got != want {
		t.Errorf("got %s, want %s (%v)", got, want, err)
	}
}

func TestClaudeIsInvokedWithASignature(t *testing.T) {
	t.Setenv("AWS_ACCESS_KEY_ID", "AKID")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "secret")
	t.Setenv("AWS_SESSION_TOKEN", "session")
	t.Setenv("AWS_DEFAULT_REGION", "eu-west-1")
	server := wiretest.Serve(t, stream(whole()))
	m, err := Anthropic(model.Config{
		Model: "arn:aws:bedrock:eu-west-1:1:inference-profile/eu.anthropic.claude-x-v1:0", BaseURL: server.URL,
		Headers: map[string]string{"anthropic-beta": "a, b"}, Extra: []byte(`{"top_k": 3}`),
	}, Account{})
	reply, err := ask(t, m, err)
	if err != nil || reply.Parts[0].Text != "Hello." || reply.Usage.Input != 7 || reply.Usage.Output != 2 {
		t.Fatalf("got %+v, %v", reply, err)
	}
	r := server.Requests()[0]
	if r.RequestURI != "/model/arn%3Aaws%3Abedrock%3Aeu-west-1%3A1%3Ainference-profile%2Feu.anthropic.claude-x-v1%3A0/invoke-with-response-stream" {
		t.Errorf("the route is %s", r.RequestURI)
	}
	for path, want := range map[string]string{"anthropic_version": `"bedrock-2023-05-31"`, "anthropic_beta": `["a","b"]`, "top_k": "3", "model": "", "stream": ""} {
		r.Body.Want(t, path, want)
	}
	wantSigned(t, r, aws.Credentials{AccessKeyID: "AKID", SecretAccessKey: "secret", SessionToken: "session"}, "eu-west-1")
}

func TestAProfileGivesTheRegionAndKeysThatAreRenewed(t *testing.T) {
	dir := t.TempDir()
	keys, settings := filepath.Join(dir, "keys"), filepath.Join(dir, "config")
	t.Setenv("AWS_CONFIG_FILE", settings)
	t.Setenv("PATH", "/usr/bin:/bin")
	if err := os.WriteFile(settings, []byte("[profile work]\nregion = ap-south-1\ncredential_process = cat "+keys), 0o600); err != nil {
		t.Fatal(err)
	}
	server := wiretest.Serve(t, wiretest.Answer(http.StatusOK, wiretest.Events("[DONE]")))
	m, err := Chat(model.Config{Model: "openai.gpt-oss-120b-1:0", BaseURL: server.URL}, Account{Profile: "work"})
	for i, id := range []string{"FIRST", "SECOND"} {
		expiring := fmt.Sprintf(`{"Version": 1, "AccessKeyId": %q, "SecretAccessKey": "s", "Expiration": "2001-01-01T00:00:00Z"}`, id)
		if _, err := ask(t, m, cmp.Or(err, os.WriteFile(keys, []byte(expiring), 0o600))); err != nil {
			t.Fatal(err)
		}
		r := server.Requests()[i]
		if wantSigned(t, r, aws.Credentials{AccessKeyID: id, SecretAccessKey: "s"}, "ap-south-1"); r.RequestURI != "/openai/v1/chat/completions" {
			t.Errorf("the route is %s", r.RequestURI)
		}
	}
}

func TestWhatIsMissingIsNamed(t *testing.T) {
	server := wiretest.Serve(t, stream(whole()))
	cfg := model.Config{Model: "m", BaseURL: server.URL}
	for words, a := range map[string]Account{"AWS_REGION": {}, "us-east-1": {Region: "a.example/"}, "nobody": {Profile: "nobody"}} {
		if _, err := Anthropic(cfg, a); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("got %v, want %s", err, words)
		}
	}
	m, err := Anthropic(cfg, Account{Region: "us-east-1"})
	_, err = ask(t, m, err)
	if e, _ := errors.AsType[*model.Error](err); e == nil || e.Fault != model.Denied || !strings.Contains(e.Message, "aws sso login") || len(server.Requests()) > 0 {
		t.Errorf("got %v", err)
	}
}

func TestFailuresAreSortedByTheirCode(t *testing.T) {
	refuse := func(status int, code, message string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("X-Amzn-Errortype", code+":http://internal.example/")
			wiretest.Answer(status, `{"message":"`+message+`"}`)(w, r)
		}
	}
	interrupt := func(code, message string) http.HandlerFunc {
		return stream(begun() + frame(`{"message":"`+message+`"}`, ":message-type", "exception", ":exception-type", code))
	}
	const tooMany = "Too many tokens, please wait before trying again."
	for i, c := range []struct {
		answer http.HandlerFunc
		fault  model.Fault
		words  string
	}{
		{refuse(429, "ThrottlingException", tooMany), model.Transient, tooMany},
		{refuse(400, "ThrottlingException", tooMany), model.Transient, tooMany},
		{interrupt("throttlingException", tooMany), model.Transient, tooMany},
		{refuse(429, "ThrottlingException", "Too many tokens per day, please wait before trying again."), model.Quota, "per day"},
		{refuse(400, "ValidationException", "Input is too long for requested model."), model.TooLong, "too long"},
		{interrupt("validationException", "No."), model.Invalid, "No."},
		{refuse(403, "AccessDeniedException", "api-key-1 is wrong"), model.Denied, "[key] is wrong"},
		{stream(frame("", ":message-type", "error", ":error-code", "InternalFailure")), model.Transient, "InternalFailure"},
		{stream(begun()), model.Transient, "before the reply was complete"},
		{stream(begun()[:60]), model.Transient, ""},
		{stream(strings.Replace(whole(), "abc", "abd", 1)), model.Transient, "checksum"},
	} {
		server := wiretest.Serve(t, c.answer)
		m, err := Anthropic(model.Config{Model: "m", BaseURL: server.URL, Key: "api-key-1"}, Account{})
		_, err = ask(t, m, err)
		if e, _ := errors.AsType[*model.Error](err); e == nil || e.Fault != c.fault || !strings.Contains(e.Message, c.words) {
			t.Errorf("%d: got %#v, want %s", i, err, c.fault)
		}
		if h := server.Requests()[0].Header; h.Get("Authorization") != "Bearer api-key-1" || h.Get("X-Api-Key") != "" {
			t.Errorf("the headers are %v", h)
		}
	}
}

func FuzzAFrameBecomesAtMostOneEvent(f *testing.F) {
	f.Add(`{"bytes":"e30="}`, "event", "chunk")
	f.Add(`{"message":"a\n\nb"}`, "exception", "throttlingException")
	f.Fuzz(func(t *testing.T, payload, kind, name string) {
		in := strings.NewReader(frame(payload, ":message-type", kind, ":event-type", name, ":exception-type", name))
		if out, _ := io.ReadAll(&events{ReadCloser: io.NopCloser(in), decoder: eventstream.NewDecoder()}); bytes.Count(out, []byte("\n\n")) > 1 {
			t.Errorf("got %q", out)
		}
	})
}
