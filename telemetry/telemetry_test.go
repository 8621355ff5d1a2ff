package telemetry_test

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"go.opentelemetry.io/otel/attribute"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"
	"go.uber.org/goleak"

	"github.com/pawl-runtime/pawl"
	"github.com/pawl-runtime/pawl/event"
	"github.com/pawl-runtime/pawl/model"
	"github.com/pawl-runtime/pawl/model/modeltest"
	"github.com/pawl-runtime/pawl/store/sqlite"
	"github.com/pawl-runtime/pawl/telemetry"
	"github.com/pawl-runtime/pawl/tool"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A world is a store, and the spans of all the processes that have used it.
type world struct {
	*testing.T
	db       *sqlite.Store
	agent    pawl.Agent
	options  telemetry.Options
	provider []sdktrace.TracerProviderOption
	spans    *tracetest.SpanRecorder
}

func newWorld(t *testing.T, m model.Model, tools ...tool.Tool) *world {
	db, err := sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "db"))
	check(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return &world{
		T: t, db: db, agent: pawl.Agent{Name: "a", Model: m, Tools: tools}, spans: tracetest.NewSpanRecorder(),
		provider: []sdktrace.TracerProviderOption{sdktrace.WithIDGenerator(telemetry.IDs{})},
	}
}

// process runs f with a runtime and a tracer that know nothing of those before them.
func (w *world) process(f func(*pawl.Runtime)) error {
	tracer := telemetry.New(w.db, sdktrace.NewTracerProvider(append(w.provider, sdktrace.WithSpanProcessor(w.spans))...), w.options)
	rt, err := pawl.Open(w.Context(), w.db, w.agent, pawl.WithOutputDir(w.TempDir()), pawl.WithObserver(tracer.Observe))
	check(w.T, err)
	f(rt)
	check(w.T, rt.Close())
	return tracer.Shutdown(w.Context())
}

func (w *world) wait(turn *pawl.Turn, err error) pawl.Outcome {
	check(w.T, err)
	o, err := turn.Wait(w.Context())
	check(w.T, err)
	return o
}

func (w *world) prompt(text string) (o pawl.Outcome) {
	check(w.T, w.process(func(rt *pawl.Runtime) { o = w.wait(rt.Session("s").Prompt(w.Context(), text)) }))
	return o
}

func (w *world) resume() {
	check(w.T, w.process(func(rt *pawl.Runtime) { w.wait(rt.Session("s").Resume(w.Context())) }))
}

// expect compares an outline of the spans, in which one that is sent twice or has no parent shows.
func (w *world) expect(want string) {
	w.Helper()
	spans := w.spans.Ended()
	slices.SortStableFunc(spans, func(a, b sdktrace.ReadOnlySpan) int { return a.StartTime().Compare(b.StartTime()) })
	var lines []string
	var below func(parent trace.SpanContext, indent string)
	below = func(parent trace.SpanContext, indent string) {
		for _, s := range spans {
			if s.Parent().SpanID() == parent.SpanID() && (!parent.IsValid() || s.SpanContext().TraceID() == parent.TraceID()) {
				lines = append(lines, strings.TrimRight(indent+s.Name()+" "+valueOf(s, "error.type"), " "))
				below(s.SpanContext(), indent+"  ")
			}
		}
	}
	below(trace.SpanContext{}, "")
	ids := map[trace.SpanID]bool{}
	for _, s := range spans {
		ids[s.SpanContext().SpanID()] = true
	}
	if got := strings.Join(lines, "\n"); got != strings.TrimSpace(want) || len(lines) != len(spans) || len(ids) != len(spans) {
		w.Errorf("%d spans with %d ids:\n%s\nwant:%s", len(spans), len(ids), got, want)
	}
}

func valueOf(s sdktrace.ReadOnlySpan, key attribute.Key) string {
	for _, a := range s.Attributes() {
		if a.Key == key {
			return a.Value.String()
		}
	}
	return ""
}

func call(name string) model.Reply { return modeltest.Reply(modeltest.Call(name, `{}`)) }
func say(text string) model.Reply  { return modeltest.Reply(modeltest.Say(text)) }

func plain(name, result string, traits ...tool.Trait) tool.Tool {
	return tool.New(name, "", func(context.Context, struct{}) (string, error) { return result, nil }, traits...)
}

// delegating is a world whose agent hands its work to a child that needs an approval.
func delegating(t *testing.T) *world {
	root, child := modeltest.Script(call("delegate"), say("Done.")), modeltest.Script(call("refund"), say("Refunded."))
	m := &modeltest.Model{Answer: func(ctx context.Context, req *model.Request) (model.Reply, error) {
		if req.Messages[0].Parts[0].Text == "Refund." {
			return child.Answer(ctx, req)
		}
		return root.Answer(ctx, req)
	}}
	return newWorld(t, m, plain("refund", "ok", tool.NeedsApproval), tool.New("delegate", "", func(ctx context.Context, _ struct{}) (string, error) {
		session, err := pawl.Delegate(ctx, pawl.Task{Prompt: "Refund."})
		if err != nil {
			return "", err
		}
		o, err := pawl.Await(ctx, session)
		return o.Text, err
	}, tool.ReadOnly))
}

func TestAChildThatWaitsStaysInOneTraceAcrossProcesses(t *testing.T) {
	for decision, fault := range map[string]string{"approve": "", "deny": " denied"} {
		w := delegating(t)
		request := w.prompt("Go.").Requests[0].ID
		check(t, w.process(func(rt *pawl.Runtime) {
			if decision == "deny" {
				check(t, rt.Deny(t.Context(), request, "no"))
			} else {
				check(t, rt.Approve(t.Context(), request))
			}
		}))
		w.resume()
		w.expect(`
invoke_agent a
  chat scripted
  execute_tool delegate
    invoke_agent a
      chat scripted
      execute_tool refund` + fault + `
        wait approval
      chat scripted
  chat scripted`)
	}
}

func TestACancelEndsEveryOpenSpan(t *testing.T) {
	w := delegating(t)
	w.prompt("Go.")
	check(t, w.process(func(rt *pawl.Runtime) { check(t, rt.Session("s").Cancel(t.Context())) }))
	w.expect(`
invoke_agent a
  chat scripted
  execute_tool delegate failed
    invoke_agent a
      chat scripted
      execute_tool refund failed
        wait approval`)
}

func TestARootThatIsNotSampledTakesItsChildrenWithIt(t *testing.T) {
	w := delegating(t)
	w.provider = append(w.provider, sdktrace.WithSampler(sdktrace.ParentBased(sdktrace.NeverSample())))
	w.prompt("Go.")
	w.expect("")
}

func TestFailedAndInterruptedAttemptsAreErrors(t *testing.T) {
	var attempt atomic.Int32
	hanging := make(chan struct{})
	w := newWorld(t, &modeltest.Model{Answer: func(ctx context.Context, _ *model.Request) (model.Reply, error) {
		switch attempt.Add(1) {
		case 1:
			close(hanging)
			<-ctx.Done()
			return model.Reply{}, ctx.Err()
		case 2:
			return model.Reply{}, &model.Error{Fault: model.Quota}
		}
		return model.Reply{}, &model.Error{Fault: model.Denied}
	}})
	check(t, w.process(func(rt *pawl.Runtime) {
		_, err := rt.Session("s").Prompt(t.Context(), "Go.")
		check(t, err)
		<-hanging
	}))
	w.resume()
	w.resume()
	w.expect(`
invoke_agent a failed
  chat scripted interrupted
  interrupted
  chat scripted quota
  paused
  chat scripted denied`)
}

func TestCachedTokensCountAsInput(t *testing.T) {
	reply := say("Hi.")
	reply.Usage = event.Usage{Input: 1, CacheRead: 20, CacheWrite: 300, Output: 5}
	m := modeltest.Script(reply)
	m.ID = "bedrock/vendor/big"
	w := newWorld(t, m)
	w.prompt("Go.")
	for key, want := range map[attribute.Key]string{
		"gen_ai.usage.input_tokens": "321", "gen_ai.usage.cache_read.input_tokens": "20", "gen_ai.usage.output_tokens": "5",
		"gen_ai.provider.name": "aws.bedrock", "gen_ai.request.model": "vendor/big", "gen_ai.response.finish_reasons": `["stop"]`,
	} {
		if got := valueOf(w.spans.Ended()[0], key); got != want {
			t.Errorf("%s is %q, want %q", key, got, want)
		}
	}
}

func TestContentIsLeftOutUnlessAskedForAndThenBounded(t *testing.T) {
	long := strings.Repeat("private ", 2000)
	for content, want := range map[bool]int{false: 0, true: 5} {
		w := newWorld(t, modeltest.Script(modeltest.Reply(modeltest.Call("look", `{"Q":"private"}`)), say(long)),
			tool.New("look", "", func(context.Context, struct{ Q string }) (string, error) { return long, nil }, tool.ReadOnly))
		w.options.Content = content
		w.prompt(long)
		found := 0
		for _, s := range w.spans.Ended() {
			for _, a := range s.Attributes() {
				if text := a.Value.String(); len(text) > 9000 {
					t.Errorf("%s has %d bytes", a.Key, len(text))
				} else if strings.Contains(text, "private") {
					found++
				}
			}
		}
		if found != want {
			t.Errorf("with content %v, %d attributes have some, want %d", content, found, want)
		}
	}
}

func TestASummaryBetweenTurnsIsATraceOfItsOwn(t *testing.T) {
	w := newWorld(t, &modeltest.Model{Answer: func(context.Context, *model.Request) (model.Reply, error) {
		reply := say("Noted.")
		reply.Usage.Output = 2
		return reply, nil
	}})
	for range 3 {
		w.prompt(strings.Repeat("word ", 5000))
	}
	check(t, w.process(func(rt *pawl.Runtime) {
		_, err := rt.Session("s").Compact(t.Context(), "")
		check(t, err)
	}))
	w.expect(strings.Repeat("invoke_agent a\n  chat scripted\n", 3) + "chat scripted")
}

// A gate is a span processor that blocks until it is closed.
type gate struct {
	sdktrace.SpanProcessor
	open chan struct{}
}

func (g gate) OnEnd(sdktrace.ReadOnlySpan) { <-g.open }

func TestAProviderThatBlocksHoldsUpNoTurnAndLosesNothing(t *testing.T) {
	const steps = 100
	var replies []model.Reply
	for i := range steps {
		replies = append(replies, modeltest.Reply(modeltest.Call("look", fmt.Sprintf(`{"N":%d}`, i))))
	}
	w := newWorld(t, modeltest.Script(append(replies, say("Done."))...),
		tool.New("look", "", func(_ context.Context, in struct{ N int }) (string, error) { return fmt.Sprint(in.N), nil }, tool.ReadOnly))
	g := gate{tracetest.NewSpanRecorder(), make(chan struct{})}
	w.provider = append(w.provider, sdktrace.WithSpanProcessor(g))
	check(t, w.process(func(rt *pawl.Runtime) {
		w.wait(rt.Session("s").Prompt(t.Context(), "Go."))
		close(g.open)
	}))
	w.expect("invoke_agent a\n" + strings.Repeat("  chat scripted\n  execute_tool look\n", steps) + "  chat scripted")
}

func TestAProviderWithIDsOfItsOwnIsAnError(t *testing.T) {
	w := newWorld(t, modeltest.Script(say("Hi.")))
	w.provider = nil
	err := w.process(func(rt *pawl.Runtime) { w.wait(rt.Session("s").Prompt(t.Context(), "Go.")) })
	if err == nil || !strings.Contains(err.Error(), "WithIDGenerator") {
		t.Errorf("got %v", err)
	}
}

func TestASummaryInATurnShowsWithItsModelCall(t *testing.T) {
	w := newWorld(t, &modeltest.Model{Answer: func(_ context.Context, req *model.Request) (model.Reply, error) {
		reply := say("Noted.")
		if last := req.Messages[len(req.Messages)-1].Parts; len(last) > 0 && last[0].Text == "Refund." {
			reply = call("refund")
		}
		reply.Usage.Output = 2
		return reply, nil
	}}, plain("refund", "ok", tool.NeedsApproval))
	for range 3 {
		w.prompt(strings.Repeat("word ", 5000))
	}
	w.spans.Reset()
	request := w.prompt("Refund.").Requests[0].ID
	check(t, w.process(func(rt *pawl.Runtime) {
		_, err := rt.Session("s").Compact(t.Context(), "")
		check(t, errors.Join(err, rt.Approve(t.Context(), request)))
	}))
	w.resume()
	w.expect(`
invoke_agent a
  chat scripted
  execute_tool refund
    wait approval
  chat scripted
  compact
  chat scripted`)
}
