package otlp

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"
)

const defaultTimeout = 10 * time.Second

// An Env looks up the standard OTEL_ variables.
type Env func(name string) string

// option returns a variable of the exporter, of which the form for traces comes first.
func (env Env) option(suffix string) (name, value string) {
	for _, name = range []string{"OTEL_EXPORTER_OTLP_TRACES_" + suffix, "OTEL_EXPORTER_OTLP_" + suffix} {
		if value = strings.TrimSpace(env(name)); value != "" {
			break
		}
	}
	return name, value
}

// Endpoint returns the collector that the variables name, if any. There is no default.
func (env Env) Endpoint() string {
	_, endpoint := env.option("ENDPOINT")
	return endpoint
}

// Off reports whether the variables forbid sending traces.
func (env Env) Off() bool {
	return strings.EqualFold(strings.TrimSpace(env("OTEL_SDK_DISABLED")), "true") || strings.EqualFold(strings.TrimSpace(env("OTEL_TRACES_EXPORTER")), "none")
}

// Collector applies the variables over an endpoint and headers from elsewhere.
func (env Env) Collector(endpoint string, headers map[string]string) (c Collector, err error) {
	// A receiver takes both encodings on one port, so the wish for protobuf over HTTP does no harm.
	if name, protocol := env.option("PROTOCOL"); protocol != "" && !strings.EqualFold(protocol, "http/json") && !strings.EqualFold(protocol, "http/protobuf") {
		return c, fmt.Errorf("%s is %q, and Pawl speaks only http/json: set that, and use the collector's HTTP port, usually 4318", name, protocol)
	}
	name, named := env.option("ENDPOINT")
	if c.URL, err = ParseEndpoint(cmp.Or(named, endpoint)); err != nil {
		return c, fmt.Errorf("%s: %w", name, err)
	}
	if !strings.Contains(name, "TRACES") && !strings.HasSuffix(c.URL.Path, "/v1/traces") {
		c.URL = c.URL.JoinPath("/v1/traces")
	}
	if c.Header, err = env.header(headers); err != nil {
		return c, err
	}
	name, compression := env.option("COMPRESSION")
	if c.Gzip = strings.EqualFold(compression, "gzip"); !c.Gzip && compression != "" && !strings.EqualFold(compression, "none") {
		return c, fmt.Errorf("%s is %q, and not gzip or none", name, compression)
	}
	c.Timeout = defaultTimeout
	if name, timeout := env.option("TIMEOUT"); timeout != "" {
		ms, err := strconv.ParseUint(timeout, 10, 31)
		if c.Timeout = time.Duration(ms) * time.Millisecond; err != nil || ms == 0 {
			return c, fmt.Errorf("%s is %q, and not a number of milliseconds above zero", name, timeout)
		}
	}
	c.TLS, err = env.tls()
	return c, err
}

// Protobuf names the variable that asks for protobuf, if one does.
func (env Env) Protobuf() string {
	if name, protocol := env.option("PROTOCOL"); strings.EqualFold(protocol, "http/protobuf") {
		return name
	}
	return ""
}

// ParseEndpoint does not quote what it refuses, which may hold a key.
func ParseEndpoint(endpoint string) (*url.URL, error) {
	u, err := url.Parse(endpoint)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return nil, errors.New("a collector's address starts with https:// or http://, as in https://otel.example.com:4318")
	}
	return u, nil
}

// Headers returns those of the variables, which list name=value with commas between.
func (env Env) Headers() (http.Header, error) { return env.header(nil) }

func (env Env) header(under map[string]string) (http.Header, error) {
	header := http.Header{}
	for name, value := range under {
		header.Set(name, strings.TrimSpace(value))
	}
	variable, list := env.option("HEADERS")
	for pair := range strings.SplitSeq(list, ",") {
		if strings.TrimSpace(pair) == "" {
			continue
		}
		name, escaped, ok := strings.Cut(pair, "=")
		value, err := url.PathUnescape(strings.TrimSpace(escaped))
		if name = strings.TrimSpace(name); !ok || err != nil || !httpguts.ValidHeaderFieldName(name) {
			return nil, fmt.Errorf("%s is no list such as name=value,name=value, with %% written as %%25", variable)
		}
		header.Set(name, value)
	}
	for name := range header {
		if !httpguts.ValidHeaderFieldValue(header.Get(name)) {
			return nil, fmt.Errorf("the header %s holds a line break or another control character", name)
		}
	}
	return header, nil
}

func (env Env) tls() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if name, path := env.option("CERTIFICATE"); path != "" {
		pem, err := os.ReadFile(path)
		if config.RootCAs = x509.NewCertPool(); err != nil || !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%s: %w", name, cmp.Or(err, errors.New("the file holds no certificate in PEM")))
		}
	}
	name, certificate := env.option("CLIENT_CERTIFICATE")
	if _, key := env.option("CLIENT_KEY"); certificate+key != "" {
		pair, err := tls.LoadX509KeyPair(certificate, key)
		if err != nil {
			return nil, fmt.Errorf("%s and its CLIENT_KEY: %w", name, err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
