package goal

import "testing"

func TestAVerdictIsReadAsAPersonWouldReadIt(t *testing.T) {
	for verdict, want := range map[string]bool{
		"MET": true, "**Verdict:** MET": true, "Met. There is no failing test.": true,
		"NOT MET: no tests": false, "MET? No. Tests still fail.": false, "UNMET": false, "I cannot say whether it is met": false,
	} {
		if agrees(verdict) != want {
			t.Errorf("%q: want %v", verdict, want)
		}
	}
}
