package wire

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/pawl-runtime/pawl/model"
)

func TestFailuresAreSortedByCodeAndStatusBeforeWords(t *testing.T) {
	said := func(message string) string {
		return `{"error":{"type":"invalid_request_error","message":"` + message + `"}}`
	}
	const geminiQuota = `[{"error":{"code":429,"message":"You exceeded your current quota, check your billing","details":[` +
		`{"violations":[{"quotaId":"GenerateRequestsPerMinutePerProject"}]},{"retryDelay":"37.5s"}]}}]`
	for _, c := range []struct {
		status int // zero inside a stream
		body   string
		fault  model.Fault
		wait   time.Duration
	}{
		{429, `{"error":{"message":"Too many tokens, please wait"}}`, model.Transient, 0},
		{400, `{"message":"Too many tokens","type":"ThrottlingException"}`, model.Transient, 0},
		{429, `{"error":{"message":"Slow down","code":"insufficient_quota"}}`, model.Quota, 0},
		{429, geminiQuota, model.Transient, 37500 * time.Millisecond},
		{429, strings.Replace(geminiQuota, "PerMinute", "PerDay", 1), model.Quota, 37500 * time.Millisecond},
		{429, `{"error":{"message":"Limit hit. Please try again in 2h3m. Upgrade?"}}`, model.Quota, 123 * time.Minute},
		{429, `{"error":{"message":"Request too large for gpt-4o","code":"rate_limit_exceeded"}}`, model.TooLong, 0},
		{413, `{"error":{"message":"Over the limit for a minute","code":"rate_limit_exceeded"}}`, model.TooLong, 0},
		{402, `{"error":{"message":"Insufficient Balance"}}`, model.Quota, 0},
		{400, said("Your credit balance is too low"), model.Quota, 0},
		{401, said("Who are you?"), model.Denied, 0},
		{403, `<html>Forbidden</html>`, model.Denied, 0},
		{400, `{"error":{"code":400,"message":"No","details":[{"reason":"API_KEY_INVALID"}]}}`, model.Denied, 0},
		{400, `{"error":{"message":"No","code":"context_length_exceeded"}}`, model.TooLong, 0},
		{400, said("prompt is too long: 210000 tokens"), model.TooLong, 0},
		{500, `{"error":{"code":500,"message":"No","type":"exceed_context_size_error"}}`, model.TooLong, 0},
		{400, `{"object":"error","message":"This model's maximum context length is 4096","code":400}`, model.TooLong, 0},
		{400, `{"error":{"message":"Provider returned error","metadata":{"raw":"prompt is too long"}}}`, model.TooLong, 0},
		{400, said("messages.1.content.0: Invalid `signature` in `thinking` block"), model.BadReasoning, 0},
		{400, `{"error":{"message":"No","code":"invalid_encrypted_content"}}`, model.BadReasoning, 0},
		{400, said("messages.0.content.1.image.source: too large"), model.BadFile, 0},
		{400, said("unknown variant `image_url`, expected `text`"), model.BadFile, 0},
		{400, said("The PDF specified was not valid."), model.BadFile, 0},
		{500, `{"error":{"message":"image input is not supported - hint: mmproj"}}`, model.BadFile, 0},
		{400, `{"error":{"message":"Failed to call a function","code":"tool_use_failed"}}`, model.Transient, 0},
		{404, `{"error":"model \"x\" not found"}`, model.Invalid, 0},
		{422, `{"detail":[{"msg":"Extra inputs are not permitted"}]}`, model.Invalid, 0},
		{408, ``, model.Transient, 0},
		{503, `{"error":{"message":"context length service is down"}}`, model.Transient, 0},
		{529, `{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`, model.Transient, 0},
		{0, `{"type":"error","code":"rate_limit_exceeded","message":"Please try again in 1.5s."}`, model.Transient, 1500 * time.Millisecond},
		{0, `{"code":"rate_limit_exceeded","message":"Please try again in 20 seconds."}`, model.Transient, 20 * time.Second},
		{429, `{"error":{"message":"No","code":"project_spend_limit_exceeded"}}`, model.Quota, 0},
		{0, `{"code":"credit_balance_exhausted","message":"No"}`, model.Quota, 0},
		{0, `{"code":"misalignment_policy_violation","message":"No"}`, model.Invalid, 0},
		{0, `{"code":"bio_policy","message":"No"}`, model.Invalid, 0},
		{424, `{"message":"No","code":"ModelStreamErrorException"}`, model.Transient, 0},
		{400, `{"message":"No","code":"ServiceQuotaExceededException"}`, model.Quota, 0},
		{400, said("invalid message format"), model.BadFile, 0},
		{0, `{"error":{"code":502,"message":"No","metadata":{"error_type":"context_length_exceeded"}}}`, model.TooLong, 0},
		{0, `{"error":{"message":"No"},"status_code":400}`, model.Invalid, 0},
		{0, said("No such field"), model.Invalid, 0},
		{0, `{"error":{"code":402,"message":"Pay"}}`, model.Quota, 0},
		{0, `{"error":{"message":"Something"}}`, model.Transient, 0},
	} {
		err := Failure([]byte(c.body))
		if c.status != 0 {
			err = refusal(&http.Response{StatusCode: c.status}, []byte(c.body))
		}
		if e, _ := errors.AsType[*model.Error](err); e.Fault != c.fault || e.RetryAfter != c.wait || e.Message == "" {
			t.Errorf("%d %s\ngot %+v, want %s after %v", c.status, c.body, *e, c.fault, c.wait)
		}
	}
}

func TestAServersAdviceOnRetryingIsTaken(t *testing.T) {
	for _, c := range []struct {
		status int
		advice string
		want   model.Fault
	}{{400, "true", model.Transient}, {429, "false", model.Quota}, {529, "false", model.Transient}, {401, "true", model.Denied}} {
		err := refusal(&http.Response{StatusCode: c.status, Header: http.Header{"X-Should-Retry": {c.advice}}}, nil)
		if e, _ := errors.AsType[*model.Error](err); e.Fault != c.want {
			t.Errorf("%+v: got %s", c, e.Fault)
		}
	}
}

func FuzzAnyRefusalHasAFaultAndOneShortLine(f *testing.F) {
	f.Add(uint16(429), `[{"error":{"message":"try again in 2 seconds","details":[{"retryDelay":"1s"}],"metadata":{"raw":{}}}}]`)
	f.Add(uint16(502), "<html><style>a</style>\x1b&amp;\xff")
	f.Fuzz(func(t *testing.T, status uint16, body string) {
		err := new(Client).report(t.Context(), refusal(&http.Response{StatusCode: int(status)}, []byte(body)))
		e, _ := errors.AsType[*model.Error](err)
		if e.Fault == "" || e.RetryAfter < 0 || len(e.Message) > maxQuote+3 || strings.ContainsAny(e.Message, "\n\x1b") {
			t.Errorf("got %+v", *e)
		}
	})
}

func TestEveryFormOfRetryAfterIsRead(t *testing.T) {
	now := time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	at := func(d time.Duration) []string { return []string{now.Add(d).Format(http.TimeFormat)} }
	for _, c := range []struct {
		header http.Header
		want   time.Duration
	}{
		{http.Header{"Retry-After": {"4"}}, 4 * time.Second},
		{http.Header{"Retry-After": {"0.5"}}, 500 * time.Millisecond},
		{http.Header{"Retry-After": {"4"}, "Retry-After-Ms": {"3200"}}, 3200 * time.Millisecond},
		{http.Header{"Retry-After": at(time.Minute)}, time.Minute},
		{http.Header{"Retry-After": at(time.Hour), "Date": at(59 * time.Minute)}, time.Minute},
		{http.Header{"Retry-After": at(-time.Minute)}, 0},
		{http.Header{"Retry-After": {"soon"}}, 0},
		{http.Header{}, 0},
	} {
		if got := retryAfter(c.header, now); got != c.want {
			t.Errorf("%v: got %v, want %v", c.header, got, c.want)
		}
	}
}
