package report

import (
	"math"
	"testing"
)

func TestACapSpendsWhatWasAskedFor(t *testing.T) {
	for mean, want := range map[float64]float64{5: 5, 20: 25, 40: 80, 50: math.Inf(1)} {
		if got := capFor([]float64{10, 30, 110}, mean); got != want {
			t.Errorf("a mean of %v has the cap %v, want %v", mean, got, want)
		}
	}
}
