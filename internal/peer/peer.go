// Package peer connects the processes of a cluster. Each that listens makes a certificate and a secret of its own, and
// leaves them in the database: whoever can read that could do anything already, and nobody else can call, listen in or stand in.
package peer

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/subtle"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httputil"
	"os"
	"strconv"
	"time"

	"github.com/pawl-runtime/pawl/internal/backend"
)

const (
	secretHeader, callerHeader = "Pawl-Peer-Secret", "Pawl-Peer-Caller"
	// patience is for a handshake, and for the answers that are under way at a stop.
	patience = 2 * time.Second
)

// A Port must be closed, whether or not it has served.
type Port struct {
	Door backend.Door

	listener net.Listener
	server   *http.Server
	done     chan struct{}
}

// Listen opens a port. Peers are told the address's host, or the machine's name if that stands for all.
func Listen(ctx context.Context, address string) (*Port, error) {
	host, _, err := net.SplitHostPort(address)
	if err == nil && (host == "" || net.ParseIP(host).IsUnspecified()) {
		host, err = os.Hostname()
	}
	if err != nil {
		return nil, err
	}
	public, key, _ := ed25519.GenerateKey(nil)
	certificate, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{}, &x509.Certificate{}, public, key)
	if err != nil {
		return nil, err
	}
	l, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	address = net.JoinHostPort(host, strconv.Itoa(l.Addr().(*net.TCPAddr).Port))
	return &Port{
		Door: backend.Door{Address: address, Certificate: certificate, Secret: rand.Text()},
		listener: tls.NewListener(l, &tls.Config{
			MinVersion: tls.VersionTLS13, Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: key}},
		}),
	}, nil
}

// Serve begins to answer those who have the secret, and gives answer their word for who is calling.
func (p *Port) Serve(log *slog.Logger, answer func(w http.ResponseWriter, r *http.Request, caller string)) {
	p.done, p.server = make(chan struct{}), &http.Server{
		ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Second, ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if subtle.ConstantTimeCompare([]byte(r.Header.Get(secretHeader)), []byte(p.Door.Secret)) != 1 {
				http.Error(w, "this port is for the processes of a Pawl cluster: call a server", http.StatusForbidden)
				return
			}
			answer(w, r, r.Header.Get(callerHeader))
		}),
	}
	go func() {
		defer close(p.done)
		if err := p.server.Serve(p.listener); !errors.Is(err, http.ErrServerClosed) {
			log.Error("the port for peers has failed", "error", err)
		}
	}()
}

// Close waits a little for the answers that are under way.
func (p *Port) Close() {
	if p.server != nil {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		_ = p.server.Shutdown(ctx)
		_ = p.server.Close()
		<-p.done
	}
	_ = p.listener.Close()
}

// A Line carries one request, and must be closed. None is kept for a second, so a process
// that is dead or frozen shows before anything has been sent, while another can still be asked.
type Line struct {
	net.Conn
	door   backend.Door
	caller string
}

// Dial reaches the process that a door belongs to, or fails.
func Dial(ctx context.Context, door backend.Door, caller string) (*Line, error) {
	dialer := tls.Dialer{NetDialer: &net.Dialer{Timeout: patience}, Config: &tls.Config{
		MinVersion: tls.VersionTLS13, InsecureSkipVerify: true, //nolint:gosec // the certificate must be that very one
		VerifyConnection: func(s tls.ConnectionState) error {
			if !bytes.Equal(s.PeerCertificates[0].Raw, door.Certificate) {
				return errors.New("something else answers there")
			}
			return nil
		},
	}}
	conn, err := dialer.DialContext(ctx, "tcp", door.Address)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", door.Address, err)
	}
	return &Line{conn, door, caller}, nil
}

// RoundTrip sends a request in the caller's name, without the caller's credentials.
func (l *Line) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.URL.Scheme, r.URL.Host = "https", l.door.Address
	r.Header.Del("Authorization")
	r.Header.Del("Cookie")
	r.Header.Set(secretHeader, l.door.Secret)
	r.Header.Set(callerHeader, l.caller)
	once := &http.Transport{DisableCompression: true, DialTLSContext: func(context.Context, string, string) (net.Conn, error) { return l.Conn, nil }}
	return once.RoundTrip(r)
}

// Forward has the peer answer a request, which may be for a WebSocket. fail answers if the peer does not.
func (l *Line) Forward(w http.ResponseWriter, r *http.Request, log *slog.Logger, fail func(error)) {
	proxy := httputil.ReverseProxy{
		Transport: l, Rewrite: func(*httputil.ProxyRequest) {}, ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelDebug),
		ErrorHandler: func(_ http.ResponseWriter, _ *http.Request, err error) { fail(err) },
		ModifyResponse: func(answer *http.Response) error {
			for name := range answer.Header {
				w.Header().Del(name) // or it would be there twice
			}
			return nil
		},
	}
	proxy.ServeHTTP(w, r)
}
