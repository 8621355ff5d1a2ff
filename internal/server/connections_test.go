package server

import (
	"net"
	"net/http"
	"testing"
	"testing/synctest"
	"time"
)

func TestAServerThatStopsWaitsForAClientToTurnToItsSpareConnection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var c connections
		spare, used := net.Pipe()
		c.track(spare, http.StateIdle)
		time.Sleep(time.Minute)
		c.track(used, http.StateActive)
		c.track(used, http.StateClosed)
		began := time.Now()
		if c.drain(time.Hour); time.Since(began) != quiet {
			t.Errorf("with a spare connection it waited %v", time.Since(began))
		}

		c.track(spare, http.StateClosed)
		began = time.Now()
		if c.drain(time.Hour); time.Since(began) != 0 {
			t.Errorf("with none it waited %v", time.Since(began))
		}
	})
}
