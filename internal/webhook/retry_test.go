package webhook

import (
	"errors"
	"testing"
	"time"
)

func TestAnEventIsGivenUpOnlyIfTheReceiverIsUpAndRefusesIt(t *testing.T) {
	const week = 7 * 24 * time.Hour
	for status, want := range map[int]time.Duration{0: week, 429: week, 503: week, 400: 0, 413: 0, 302: 24 * time.Hour, 404: 24 * time.Hour, 500: 24 * time.Hour} {
		var r record
		start, reports := time.Now(), 0
		now := start
		for now.Sub(start) < week {
			if r.settle(7, answer{status: status, err: errors.New("no")}, now) != nil {
				reports++
			}
			if r.Cursor == 7 {
				break
			}
			now = r.RetryAt
		}
		if took := now.Sub(start).Truncate(time.Hour); took != want || (r.Dropped == 1) != (want < week) || reports < 1 || reports > 1+int(took.Hours()) {
			t.Errorf("%d: after %v and %d reports: %+v", status, took, reports, r)
		}
	}
}

func TestRetryAfterIsHeededForUpToAnHour(t *testing.T) {
	for header, want := range map[string]time.Duration{"120": 2 * time.Minute, "99999999999999": time.Hour, "Fri, 01 Jan 2100 00:00:00 GMT": time.Hour, "soon": time.Second} {
		r, now := record{}, time.Now()
		_ = r.settle(1, answer{429, retryAfter(header), errors.New("no")}, now)
		if got := r.RetryAt.Sub(now).Truncate(time.Second); got != want {
			t.Errorf("%s: %v", header, got)
		}
	}
}

// Nothing here is dialled.
func TestLinkLocalAndMetadataAddressesAreRefused(t *testing.T) {
	for address, allowed := range map[string]bool{
		"127.0.0.1:80": true, "[::1]:80": true, "10.1.2.3:80": true, "192.0.2.1:443": true, "[2001:db8::1]:443": true,
		"169.254.169.254:80": false, "[::ffff:169.254.169.254]:80": false, "[64:ff9b::a9fe:a9fe]:80": false, "[fe80::1%eth0]:80": false,
		"[fd00:ec2::254]:80": false, "100.100.100.200:80": false, "168.63.129.16:80": false, "0.0.0.0:80": false, "224.0.0.1:80": false,
	} {
		if err := checkDial("tcp", address, nil); (err == nil) != allowed {
			t.Errorf("%s: %v", address, err)
		}
		if err := checkURL("http://" + address); (err == nil) != allowed {
			t.Errorf("as a URL, %s: %v", address, err)
		}
	}
}
