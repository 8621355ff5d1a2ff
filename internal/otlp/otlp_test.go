package otlp_test

import (
	"compress/gzip"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/pawl-runtime/pawl/internal/otlp"
)

// env takes names without OTEL_EXPORTER_OTLP_.
type env map[string]string

func (e env) get(name string) string { return e[strings.TrimPrefix(name, "OTEL_EXPORTER_OTLP_")] }

// export sends a span twice, and returns the warnings.
func export(t *testing.T, e env) (warnings []string) {
	t.Helper()
	collector, err := otlp.Env(e.get).Collector("", nil)
	if err != nil {
		t.Fatal(err)
	}
	x := otlp.New(collector, func(err error) { warnings = append(warnings, err.Error()) })
	span := tracetest.SpanStub{
		Name: "chat", SpanKind: trace.SpanKindClient, StartTime: time.Unix(1, 0), EndTime: time.Unix(2, 0),
		SpanContext: trace.NewSpanContext(trace.SpanContextConfig{TraceID: trace.TraceID{0xab}, SpanID: trace.SpanID{0xcd}}),
		Attributes:  []attribute.KeyValue{attribute.Int("n", 0), attribute.StringSlice("l", []string{"a"})},
		Status:      sdktrace.Status{Code: codes.Error, Description: "quota"},
	}
	for range 2 {
		_ = x.ExportSpans(t.Context(), []sdktrace.ReadOnlySpan{span.Snapshot()})
	}
	_ = x.Shutdown(t.Context())
	return warnings
}

func TestSpansArriveAsJSONThroughTLSAndGzip(t *testing.T) {
	got := make(chan string, 2)
	server := httptest.NewTLSServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		unpacked, _ := gzip.NewReader(r.Body)
		body, _ := io.ReadAll(unpacked)
		got <- fmt.Sprintln(r.URL.Path, r.Header.Get("Authorization"), string(body))
	}))
	defer server.Close()
	ca := filepath.Join(t.TempDir(), "ca")
	_ = os.WriteFile(ca, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600)
	if warnings := export(t, env{"ENDPOINT": server.URL + "/base/", "CERTIFICATE": ca, "COMPRESSION": "gzip", "HEADERS": "a=b, authorization = Basic%20x+y=,"}); warnings != nil {
		t.Fatal(warnings)
	}
	request := <-got
	for _, want := range []string{
		"/base/v1/traces Basic x+y= ", `"spanId":"cd00000000000000","name":"chat","kind":3,"startTimeUnixNano":"1000000000"`,
		`{"intValue":"0"}`, `{"arrayValue":{"values":[{"stringValue":"a"}]}}`, `"status":{"code":2,"message":"quota"}`,
	} {
		if !strings.Contains(request, want) {
			t.Errorf("no %s in %s", want, request)
		}
	}
}

func TestOnlyWhatMayPassIsRetriedAndALossIsToldOnce(t *testing.T) {
	for _, c := range []struct {
		status   int // of the first reply
		body     string
		requests int32
		warning  string
	}{
		{503, "", 3, ""},
		{401, "", 2, "it answered 401 Unauthorized"},
		{307, "", 2, "it answered 307"},
		{200, `{"partialSuccess":{"rejectedSpans":"1","errorMessage":"too old"}}`, 2, "it rejected 1 spans: too old"},
	} {
		var requests atomic.Int32
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			if requests.Add(1) == 1 || c.warning != "" {
				w.Header().Set("Location", "/elsewhere")
				w.WriteHeader(c.status)
				fmt.Fprint(w, c.body)
			}
		}))
		warnings := export(t, env{"TRACES_ENDPOINT": server.URL + "/?key=secret"})
		server.Close()
		if all := strings.Join(warnings, "\n"); requests.Load() != c.requests || len(warnings) != min(len(c.warning), 1) || !strings.Contains(all, c.warning) || strings.Contains(all, "secret") {
			t.Errorf("after %d: %d requests, and the warnings %q", c.status, requests.Load(), warnings)
		}
	}
}

func TestAWaitUntilADateIsKept(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		w.Header().Set("Retry-After", time.Now().Add(time.Hour).UTC().Format(http.TimeFormat))
		w.WriteHeader(http.StatusTooManyRequests)
	}))
	defer server.Close()
	if export(t, env{"ENDPOINT": server.URL, "TIMEOUT": "350"}); requests.Load() > 2 {
		t.Errorf("two batches took %d requests", requests.Load())
	}
}

func TestAWrongVariableIsNamedAndNoKeyIsQuoted(t *testing.T) {
	for name, value := range map[string]string{
		"ENDPOINT": "secret:4318", "PROTOCOL": "grpc", "TRACES_HEADERS": "Bearer secret", "COMPRESSION": "zstd", "TIMEOUT": "5s",
		"CERTIFICATE": t.TempDir(), "CLIENT_CERTIFICATE": t.TempDir(),
	} {
		_, err := otlp.Env(env{name: value}.get).Collector("https://collector.invalid", nil)
		if err == nil || !strings.Contains(err.Error(), "OTEL_EXPORTER_OTLP_"+name) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func FuzzHeadersHoldNoLineBreak(f *testing.F) {
	f.Add("a=b,c=d%20e")
	f.Add("a=b%0d%0aHost: x")
	f.Fuzz(func(t *testing.T, list string) {
		header, _ := otlp.Env(env{"HEADERS": list}.get).Headers()
		for name, values := range header {
			if strings.ContainsAny(name+values[0], "\r\n") {
				t.Errorf("%q: %q", name, values)
			}
		}
	})
}
