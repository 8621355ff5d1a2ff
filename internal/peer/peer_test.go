package peer_test

import (
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/pawl-runtime/pawl/internal/backend"
	"github.com/pawl-runtime/pawl/internal/peer"
)

func TestAPeerNeedsTheSecretAndAPortItsCertificate(t *testing.T) {
	log := slog.New(slog.DiscardHandler)
	port, err := peer.Listen(t.Context(), "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer port.Close()
	port.Serve(log, func(w http.ResponseWriter, r *http.Request, caller string) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, "%s sent %s to %s with [%s]", caller, body, r.URL, r.Header.Get("Cookie"))
	})
	ask := func(door backend.Door) string {
		line, err := peer.Dial(t.Context(), door, "ada")
		if err != nil {
			return err.Error()
		}
		defer line.Close()
		w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodPut, "/a%2Fb?c=d", strings.NewReader("this"))
		r.Header.Set("Cookie", "login=1")
		r.Header.Set("Pawl-Peer-Caller", "bob")
		line.Forward(w, r, log, func(err error) { t.Error(err) })
		return fmt.Sprint(w.Code, " ", w.Body)
	}
	noSecret, another := port.Door, port.Door
	noSecret.Secret, another.Certificate = "", []byte("another")
	for want, door := range map[string]backend.Door{
		"200 ada sent this to /a%2Fb?c=d with []": port.Door, "403 this port is for": noSecret, "something else answers": another,
	} {
		if got := ask(door); !strings.Contains(got, want) {
			t.Errorf("want %q, got %q", want, got)
		}
	}
}
