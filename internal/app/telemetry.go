package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/internal/config"
	"github.com/pawl-runtime/pawl/internal/otlp"
	"github.com/pawl-runtime/pawl/telemetry"
)

const (
	flushWait = 1500 * time.Millisecond
	maxBatch  = 128 // spans, which with content is some 2 MB
)

// telemetry sets nothing up before the first event, so that a command that drives no turn pays nothing and hears no warning.
func (a *App) telemetry(ctx context.Context) []pawl.Option {
	env := otlp.Env(os.Getenv)
	// Settings that could not be read may have been meant to say otherwise.
	if a.config.Telemetry.Endpoint == "" && env.Endpoint() == "" || env.Off() || a.configErr != nil {
		return nil
	}
	open := sync.OnceValue(func() *traces {
		t, err := a.openTraces(context.WithoutCancel(ctx), env)
		if err != nil {
			a.warn(fmt.Errorf("no traces are sent: %w", err))
			return nil
		}
		return keep(a, "traces", func() *traces { return t })
	})
	return []pawl.Option{pawl.WithObserver(func(e event.Event) {
		if t := open(); t != nil {
			t.tracer.Observe(e)
		}
	})}
}

// traces are the way from the log to a collector.
type traces struct {
	tracer   *telemetry.Tracer
	provider *sdktrace.TracerProvider
	exporter *otlp.Exporter
	warn     func(error)
}

func (a *App) openTraces(ctx context.Context, env otlp.Env) (*traces, error) {
	c := a.config.Telemetry
	if named := env.Endpoint(); c.Endpoint != "" && named != "" && !sameCollector(named, c.Endpoint) {
		c.Headers = nil // one collector's key never goes to another
	}
	headers, err := c.ExpandHeaders(func(name string) (string, error) {
		if value := os.Getenv(name); value != "" {
			return value, nil
		}
		secrets, err := a.Vault.Read()
		return secrets[name], err
	})
	if err != nil {
		return nil, a.config.Blame(err, "telemetry", "headers")
	}
	collector, err := env.Collector(c.Endpoint, headers)
	if err != nil {
		return nil, err
	}
	if name := env.Protobuf(); name != "" {
		a.warn(errors.New(name + " asks for http/protobuf, but traces go as http/json, which most collectors take at the same address"))
	}
	// The SDK reports mistakes in the variables that it reads itself to a handler that the process shares.
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { a.warn(fmt.Errorf("telemetry: %w", err)) }))
	service, _ := resource.Merge(resource.NewSchemaless(attribute.String("service.name", cmp.Or(c.ServiceName, "pawl"))), resource.Environment())

	var once sync.Once
	t := &traces{warn: func(err error) { once.Do(func() { a.warn(err) }) }}
	t.exporter = otlp.New(collector, t.warn)
	t.provider = sdktrace.NewTracerProvider(
		sdktrace.WithIDGenerator(telemetry.IDs{}), sdktrace.WithResource(service),
		// A full queue holds up only the tracer, for which the log is the buffer.
		sdktrace.WithBatcher(t.exporter, sdktrace.WithBlocking(), sdktrace.WithMaxQueueSize(maxBatch), sdktrace.WithMaxExportBatchSize(maxBatch)),
	)
	caller := propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{"traceparent": os.Getenv("TRACEPARENT")})
	t.tracer = telemetry.New(a.Store, t.provider, telemetry.Options{Content: c.Content, Link: trace.SpanContextFromContext(caller)})
	return t, nil
}

// Close fails no command: traces that are lost are worth a warning.
func (t *traces) Close() error {
	ctx, cancel := context.WithTimeoutCause(context.Background(), flushWait, errors.New("there was no time to send them before the exit"))
	defer cancel()
	defer context.AfterFunc(ctx, func() { _ = t.exporter.Shutdown(ctx) })()
	// The exporter goes first with its warning, since it knows the cause.
	if err := cmp.Or(t.tracer.Shutdown(ctx), t.provider.Shutdown(context.Background())); err != nil {
		t.warn(fmt.Errorf("traces may have been lost: %w", err))
	}
	return nil
}

func sameCollector(a, b string) bool {
	base := func(endpoint string) string {
		return strings.TrimSuffix(strings.TrimRight(endpoint, "/"), "/v1/traces")
	}
	return base(a) == base(b)
}

// hideTraceKeys redacts a collector's keys, and returns the variables that commands must not get.
// Other headers name such things as a service or a data set, which are words in the user's files too.
func (b *assembly) hideTraceKeys() []string {
	variables := []string{"OTEL_EXPORTER_OTLP_HEADERS", "OTEL_EXPORTER_OTLP_TRACES_HEADERS"}
	header, _ := otlp.Env(os.Getenv).Headers()
	for name := range header {
		b.redactIfSecret(name, header.Get(name))
	}
	for name, written := range b.config.Telemetry.Headers {
		one, _ := config.Telemetry{Headers: map[string]string{name: written}}.ExpandHeaders(func(variable string) (string, error) {
			value := os.Getenv(variable)
			if namesSecret(name) || namesSecret(variable) {
				variables = append(variables, variable)
				b.redact(value)
			}
			return cmp.Or(value, b.vault[variable]), nil
		})
		b.redactIfSecret(name, one[name])
	}
	slices.Sort(variables) // shells and servers are shared by this list
	return variables
}
