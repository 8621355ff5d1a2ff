package wire

import (
	"cmp"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/pawl-runtime/pawl/model"
)

// longWait is the wait from which throttling counts as a spent quota.
const longWait = time.Hour

// Failure returns the error that a provider reports inside a stream. Data is
// the event, or the error object in it.
func Failure(data []byte) error {
	c := readComplaint(data)
	return &model.Error{
		Fault:      c.fault(c.status),
		Message:    cmp.Or(c.message, "the stream reported an error: "+cmp.Or(readable(data), "no reason given")),
		RetryAfter: c.wait,
	}
}

// refusal returns the error for an answer whose status is not 200.
func refusal(resp *http.Response, body []byte) error {
	body = withoutTokens(body, resp.Request)
	c := readComplaint(body)
	awsCode, _, _ := strings.Cut(resp.Header.Get("X-Amzn-Errortype"), ":")
	c.codes = append(c.codes, strings.ToLower(awsCode))
	c.wait = cmp.Or(retryAfter(resp.Header, time.Now()), c.wait)
	c.message = cmp.Or(c.message, readable(body), http.StatusText(resp.StatusCode), "the server gave no reason")
	if to, err := resp.Location(); err == nil && resp.StatusCode/100 == 3 {
		c.message = fmt.Sprintf("%s redirects to %s://%s%s: if you trust that address, correct the base URL",
			resp.Request.URL.Host, to.Scheme, to.Host, to.Path)
	}
	fault := c.fault(resp.StatusCode)
	switch advice := resp.Header.Get("X-Should-Retry"); {
	case advice == "true" && fault == model.Invalid:
		fault = model.Transient
	case advice == "false" && fault == model.Transient && resp.StatusCode == http.StatusTooManyRequests:
		fault = model.Quota // an outage is retried even so, since to fail the turn would be worse
	}
	return &model.Error{Fault: fault, Status: resp.StatusCode, Message: c.message, RetryAfter: c.wait}
}

func transient(format string, args ...any) *model.Error {
	return &model.Error{Fault: model.Transient, Message: fmt.Sprintf(format, args...)}
}

// fault sorts a failure by its code, then by its status, which is zero if it
// has none. Words mislead, so they only choose among what those leave open.
func (c complaint) fault(status int) model.Fault {
	for _, code := range c.codes {
		if fault := faultOfCode(code); fault == model.Transient && c.daily {
			return model.Quota
		} else if fault != "" {
			return fault
		}
		status = cmp.Or(status, statusOfCode(code))
	}
	words := strings.ToLower(c.message)
	switch status {
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusProxyAuthRequired:
		return model.Denied
	case http.StatusPaymentRequired:
		return model.Quota
	case http.StatusRequestEntityTooLarge: // Groq calls this a rate limit, but no wait shrinks the request
		return model.TooLong
	case http.StatusTooManyRequests:
		if c.daily || c.wait >= longWait {
			return model.Quota
		}
		if strings.HasPrefix(words, "request too large") { // OpenAI: larger than a whole minute's allowance
			return model.TooLong
		}
		return model.Transient
	case http.StatusRequestTimeout, http.StatusConflict, http.StatusTooEarly, 498, 499: // Groq's "no capacity" and "cancelled"
		return model.Transient
	case http.StatusNotImplemented:
		return model.Invalid
	case 0:
		return cmp.Or(faultOfWords(words), model.Transient)
	}
	if status < http.StatusInternalServerError {
		return cmp.Or(faultOfWords(words), model.Invalid)
	}
	if strings.Contains(words, "image input is not supported") { // llama.cpp without a projector
		return model.BadFile
	}
	return model.Transient
}

// faultOfCode knows the codes that mean one thing whatever the status.
func faultOfCode(code string) model.Fault {
	switch code {
	case "insufficient_quota", "billing_error", "billing_hard_limit_reached", "billing_not_active",
		"usage_limit_reached", "exceeded_current_quota_error", "insufficient_balance", "credit_balance_exhausted",
		"usage_limit_exceeded", "organization_usage_limit_exceeded", "organization_spend_limit_exceeded", "project_spend_limit_exceeded",
		"servicequotaexceededexception":
		return model.Quota
	case "invalid_api_key", "api_key_invalid", "expiredtokenexception", "authentication_error", "permission_error":
		return model.Denied
	case "context_length_exceeded", "exceed_context_size_error", "request_too_large":
		return model.TooLong
	case "invalid_encrypted_content":
		return model.BadReasoning
	case "invalid_image", "invalid_image_format", "invalid_base64_image", "invalid_image_url", "invalid_image_mode",
		"image_too_large", "image_too_small", "image_file_too_large", "image_parse_error", "empty_image_file",
		"image_content_policy_violation", "unsupported_image_media_type", "unsupported_image_format", "invalid_file", "unsupported_file":
		return model.BadFile
	case "cyber_policy", "bio_policy", "misalignment_policy_violation", "content_policy_violation", "data_residency_mismatch":
		return model.Invalid // what a provider has blocked is not sent again
	case "throttlingexception", "modelstreamerrorexception", "overloaded_error",
		"tool_use_failed", "output_parse_failed": // Groq: the model's own output was malformed
		return model.Transient
	}
	return ""
}

// statusOfCode knows the status that goes with a code, for an error inside a stream.
func statusOfCode(code string) int {
	switch code {
	case "invalid_request_error", "invalid_prompt", "not_found_error", "model_not_found", "validationexception":
		return http.StatusBadRequest
	case "rate_limit_error", "rate_limit_exceeded":
		return http.StatusTooManyRequests
	case "server_error", "api_error", "timeout_error":
		return http.StatusInternalServerError
	}
	return 0
}

// faultOfWords tells apart the refusals that share a status and a code.
func faultOfWords(words string) model.Fault {
	switch {
	case containsAny(words, "credit balance", "usage limits", "insufficient balance", "insufficient credits"):
		return model.Quota
	case containsAny(words, "api key not valid", "incorrect api key", "invalid api key"):
		return model.Denied
	case containsAny(words, "prompt is too long", "input is too long", "context length", "context window", "context size",
		"context limit", "maximum prompt length", "maximum model length", "input token count", "reduce the length"):
		return model.TooLong
	case containsAny(words, "signature", "`thinking`", "thinking block", "redacted_thinking", "encrypted content",
		"encrypted_content", "reasoning_content", "reasoning_details", "of type 'reasoning'", "item with id 'rs_"):
		return model.BadReasoning
	case containsAny(words, " image", ".image", "`image", "image_url", "image ", "pdf", "media_type", "mime type", "multimodal", "file_data"),
		words == "invalid message format": // all that Ollama says to a PDF
		return model.BadFile
	}
	return ""
}

// retryAfter returns the wait that the headers ask for.
func retryAfter(h http.Header, now time.Time) time.Duration {
	value := h.Get("Retry-After")
	if at, err := http.ParseTime(value); err == nil {
		if sent, err := http.ParseTime(h.Get("Date")); err == nil {
			now = sent // the two clocks may differ by more than the wait
		}
		value = strconv.FormatFloat(at.Sub(now).Seconds(), 'f', 3, 64)
	}
	return cmp.Or(wait(h.Get("Retry-After-Ms")+"ms"), wait(value+"s"))
}

// wait reads a duration. One that is malformed or past is no wait.
func wait(s string) time.Duration {
	d, _ := time.ParseDuration(s)
	return max(d, 0)
}
