package telemetry

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"

	"go.opentelemetry.io/otel/trace"
)

var errIDs = errors.New("traces fall apart unless the provider is made with WithIDGenerator(telemetry.IDs{})")

// IDs is an IDGenerator for the OpenTelemetry SDK. A [Tracer]'s spans get ids that
// are derived from the log, and a program's other spans get random ones.
type IDs struct{}

// ids are those that a span must get. They are their own key in a context.
type ids struct {
	trace trace.TraceID
	span  trace.SpanID
}

// NewIDs returns the ids of a root span.
func (IDs) NewIDs(ctx context.Context) (trace.TraceID, trace.SpanID) {
	id, ok := ctx.Value(ids{}).(ids)
	if !ok {
		_, _ = rand.Read(id.trace[:])
		_, _ = rand.Read(id.span[:])
	}
	return id.trace, id.span
}

// NewSpanID returns the id of a span that has a parent.
func (g IDs) NewSpanID(ctx context.Context, _ trace.TraceID) trace.SpanID {
	_, id := g.NewIDs(ctx)
	return id
}

// traceID and spanID never change: a later release may resume the turn.
func traceID(rootTurn string) trace.TraceID {
	sum := sha256.Sum256([]byte(rootTurn))
	return trace.TraceID(sum[:16])
}

func spanID(turn, key string) trace.SpanID {
	sum := sha256.Sum256([]byte(turn + "/" + key))
	return trace.SpanID(sum[:8])
}

func callID(turn, call string) trace.SpanID { return spanID(turn, "call/"+call) }
