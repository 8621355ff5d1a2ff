package otlp

import (
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
)

// These are the parts of ExportTraceServiceRequest that package telemetry fills. Unlike
// in protobuf's usual JSON, ids are hexadecimal and enums are numbers.
type (
	request struct {
		ResourceSpans [1]struct {
			Resource struct {
				Attributes []keyValue `json:"attributes"`
			} `json:"resource"`
			ScopeSpans [1]struct {
				Scope struct {
					Name string `json:"name"`
				} `json:"scope"`
				SchemaURL string `json:"schemaUrl,omitempty"`
				Spans     []span `json:"spans"`
			} `json:"scopeSpans"`
		} `json:"resourceSpans"`
	}
	span struct {
		ids
		Parent     string     `json:"parentSpanId,omitempty"`
		Name       string     `json:"name"`
		Kind       int        `json:"kind"`
		Start      int64      `json:"startTimeUnixNano,string"`
		End        int64      `json:"endTimeUnixNano,string"`
		Attributes []keyValue `json:"attributes,omitempty"`
		Links      []ids      `json:"links,omitempty"`
		Status     status     `json:"status,omitzero"`
	}
	ids struct {
		Trace string `json:"traceId"`
		Span  string `json:"spanId"`
	}
	status struct {
		Code    int    `json:"code"`
		Message string `json:"message,omitempty"`
	}
	keyValue struct {
		Key   string `json:"key"`
		Value value  `json:"value"`
	}
	value struct {
		String *string  `json:"stringValue,omitempty"`
		Int    *int64   `json:"intValue,omitempty,string"`
		Double *float64 `json:"doubleValue,omitempty"`
		Array  *array   `json:"arrayValue,omitempty"`
	}
	array struct {
		Values []value `json:"values"`
	}
)

// statusError is not the number that package codes has for it.
const statusError = 2

// encode takes spans of one tracer.
func encode(spans []sdktrace.ReadOnlySpan) (r request) {
	from := &r.ResourceSpans[0]
	from.Resource.Attributes = keyValues(spans[0].Resource().Attributes())
	scope := &from.ScopeSpans[0]
	scope.Scope.Name, scope.SchemaURL = spans[0].InstrumentationScope().Name, spans[0].InstrumentationScope().SchemaURL
	for _, s := range spans {
		out := span{
			ids:  ids{s.SpanContext().TraceID().String(), s.SpanContext().SpanID().String()},
			Name: s.Name(), Kind: int(s.SpanKind()), Start: s.StartTime().UnixNano(), End: s.EndTime().UnixNano(),
			Attributes: keyValues(s.Attributes()),
		}
		if s.Parent().IsValid() {
			out.Parent = s.Parent().SpanID().String()
		}
		for _, link := range s.Links() {
			out.Links = append(out.Links, ids{link.SpanContext.TraceID().String(), link.SpanContext.SpanID().String()})
		}
		if s.Status().Code == codes.Error {
			out.Status = status{statusError, s.Status().Description}
		}
		scope.Spans = append(scope.Spans, out)
	}
	return r
}

func keyValues(attributes []attribute.KeyValue) []keyValue {
	all := make([]keyValue, len(attributes))
	for i, a := range attributes {
		all[i] = keyValue{string(a.Key), valueOf(a.Value)}
	}
	return all
}

func valueOf(v attribute.Value) value {
	switch v.Type() {
	case attribute.INT64:
		return value{Int: new(v.AsInt64())}
	case attribute.FLOAT64:
		return value{Double: new(v.AsFloat64())}
	case attribute.STRINGSLICE:
		var list array
		for _, s := range v.AsStringSlice() {
			list.Values = append(list.Values, value{String: &s})
		}
		return value{Array: &list}
	default:
		return value{String: new(v.String())}
	}
}
