package odds_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/pawl-runtime/pawl/internal/odds"
)

func TestTheIntervalHoldsTheTruthHoweverAlikeTheRunsOfACaseAre(t *testing.T) {
	const trials, cases, runs, truth = 2000, 10, 5, 0.7
	random := rand.New(rand.NewPCG(1, 2))
	for _, alike := range []float64{0, 0.5, 1} { // how often a run just repeats its case's first
		held := 0
		for range trials {
			passed := 0
			for range cases {
				first := random.Float64() < truth
				for range runs {
					if repeats := random.Float64() < alike; repeats && first || !repeats && random.Float64() < truth {
						passed++
					}
				}
			}
			if low, high := odds.Interval(float64(passed)/(cases*runs), cases); low <= truth && truth <= high {
				held++
			}
		}
		// Ten whole cases cannot give exactly 95%: at this rate the interval holds it 92.4% of the time.
		if held < trials*91/100 {
			t.Errorf("with runs %v alike it held the truth in %d of %d trials", alike, held, trials)
		}
	}
}

func TestTenPassesOfTenAreNoCertainty(t *testing.T) {
	if low, high := odds.Interval(1, 10); math.Abs(low-0.7225) > 1e-4 || high != 1 {
		t.Errorf("the interval is %v to %v", low, high)
	}
}

func TestLuckCountsTheSignsThatGainAsMuch(t *testing.T) {
	for _, c := range []struct {
		gains []int
		want  float64
	}{{nil, 1}, {[]int{0, 0}, 1}, {[]int{100}, 0.5}, {[]int{3, 1, 2, 3, 3}, 1. / 32}, {[]int{3, 2, -1, 0}, 2. / 8}, {[]int{-1, -1}, 1}} {
		if got := odds.Luck(c.gains); got != c.want {
			t.Errorf("%v: %v, want %v", c.gains, got, c.want)
		}
	}
	if odds.Needed(0.05) != 5 || odds.Needed(0.25) != 2 {
		t.Errorf("it needs %d and %d cases", odds.Needed(0.05), odds.Needed(0.25))
	}
}
