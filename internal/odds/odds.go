// Package odds says how much a few cases can show.
//
// Runs of one case are not independent: an agent that can do it once mostly can again. So
// everything here takes the case as the sample, however often it was run.
package odds

import "math"

// Interval returns a 95% interval for a pass rate that is the mean of so many cases' own.
//
// It is Wilson's, as if each case had been run once. A rate between 0 and 1 varies no more than
// a coin with the same mean, so more runs of a case only make the interval err on the wide side.
func Interval(rate float64, cases int) (low, high float64) {
	if cases == 0 {
		return 0, 1
	}
	const z = 1.959964
	n := float64(cases)
	centre, spread := rate+z*z/(2*n), z*math.Sqrt(rate*(1-rate)/n+z*z/(4*n*n))
	scale := 1 + z*z/n
	return min(max((centre-spread)/scale, 0), rate), max(min((centre+spread)/scale, 1), rate)
}

// Luck returns how often an agent would gain this much on another, or more, if the two were alike.
// Each gain is the difference of their passes in one case.
//
// If they are alike, each gain might as well have had the other sign. This counts all the ways, and so is exact.
func Luck(gains []int) float64 {
	chances := []float64{1} // by the sum of the gains that come out positive
	observed := 0
	for _, gain := range gains {
		size := max(gain, -gain)
		next := make([]float64, len(chances)+size)
		for sum, chance := range chances {
			next[sum] += chance / 2
			next[sum+size] += chance / 2
		}
		chances, observed = next, observed+max(gain, 0)
	}
	luck := 0.0
	for _, chance := range chances[observed:] {
		luck += chance
	}
	return min(luck, 1)
}

// Needed returns the fewest cases with which [Luck] can be as low as risk.
func Needed(risk float64) int { return int(math.Ceil(-math.Log2(risk))) }
