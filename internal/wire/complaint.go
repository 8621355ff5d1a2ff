package wire

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strconv"
	"strings"
	"time"
)

// A complaint is what can be learned from the body of an error.
type complaint struct {
	message string
	codes   []string // in lower case, the most specific first
	status  int      // an HTTP status that the body states
	wait    time.Duration
	daily   bool // the quota that ran out is a day's
}

// errorBody is the union of the providers' error objects.
type errorBody struct {
	Error   json.RawMessage `json:"error"`   // the same again, or a string
	Message json.RawMessage `json:"message"` // Mistral nests an object here
	Detail  json.RawMessage `json:"detail"`  // servers built on FastAPI
	Code    json.RawMessage `json:"code"`    // a word or a status
	Type    string          `json:"type"`

	Status int `json:"status_code"` // Cerebras, beside the error
	// OpenRouter passes on what its own provider said.
	Metadata struct {
		Raw  json.RawMessage `json:"raw"`
		Type string          `json:"error_type"`
	} `json:"metadata"`

	// Google's ErrorInfo, RetryInfo and QuotaFailure.
	Details []struct {
		Reason     string `json:"reason"`
		RetryDelay string `json:"retryDelay"`
		Violations []struct {
			QuotaID string `json:"quotaId"`
		} `json:"violations"`
	} `json:"details"`
}

// readComplaint reads what it can of data. The message is empty if data is no error object.
func readComplaint(data []byte) complaint {
	// Google wraps the object in an array when it was about to stream.
	data = bytes.Trim(data, "[] \t\r\n")
	var outer, body errorBody
	_ = json.Unmarshal(data, &outer) // a field of an unexpected type spoils only itself
	if bytes.HasPrefix(outer.Error, []byte("{")) {
		_ = json.Unmarshal(outer.Error, &body)
	} else {
		body = outer
	}

	c := complaint{message: cmp.Or(plain(body.Message), plain(body.Error), plain(body.Detail))}
	if raw := plain(body.Metadata.Raw); raw != "" {
		c.message += ": " + raw
	}
	c.daily = strings.HasPrefix(c.message, "Too many tokens per day") // Bedrock, under the code of any other throttling
	for _, d := range body.Details {
		c.codes = append(c.codes, strings.ToLower(d.Reason))
		c.wait = cmp.Or(c.wait, wait(d.RetryDelay))
		for _, v := range d.Violations {
			c.daily = c.daily || strings.Contains(v.QuotaID, "PerDay")
		}
	}
	code := plain(body.Code)
	c.codes = append(c.codes, strings.ToLower(code), strings.ToLower(body.Type), body.Metadata.Type)
	stated, _ := strconv.Atoi(code)
	if n := cmp.Or(stated, outer.Status); 400 <= n && n < 600 {
		c.status = n
	}
	// OpenAI, Azure and Groq put the wait in the message, the only place for it inside a stream.
	if _, after, ok := strings.Cut(c.message, "try again in "); ok {
		word, _, _ := strings.Cut(strings.Replace(after, " second", "s ", 1), " ")
		c.wait = cmp.Or(c.wait, wait(strings.TrimRight(word, ".,")))
	}
	return c
}

// plain returns a JSON string's text, and any other value as it was written.
func plain(value json.RawMessage) string {
	var s string
	if json.Unmarshal(value, &s) != nil {
		return string(value)
	}
	return s
}
