package chart

import (
	"math"
	"strings"
	"testing"
)

func TestTicksAreRoundAndDistinctAtAnyScale(t *testing.T) {
	for _, c := range []struct {
		axis   Axis
		values []float64
		want   string
	}{
		{Axis{}, []float64{4.64, 5.03}, "4.7 4.8 4.9 5.0"},
		{Axis{FromZero: true}, []float64{-0.25, -0.1}, "-0.25 -0.20 -0.15 -0.10 -0.05 0.00"},
		{Axis{Whole: true}, []float64{1, 3}, "1 2 3"},
		{Axis{Log: true}, []float64{1, 10000}, "1 10 100 1000 10000"},
		{Axis{}, []float64{1.0000001, 1.0000004}, "1.00000010 1.00000015 1.00000020 1.00000025 1.00000030 1.00000035 1.00000040"},
		{Axis{}, []float64{1e-9, 6e-9}, "1e-09 2e-09 3e-09 4e-09 5e-09 6e-09"},
		{Axis{}, []float64{0, 0}, "-0.4 -0.2 0.0 0.2 0.4"},
		{Axis{}, []float64{-math.MaxFloat64, math.MaxFloat64}, "-1e+308 0 1e+308"},
	} {
		s := fit(c.axis, c.values)
		s.to = 1
		var labels []string
		for _, tick := range s.ticks {
			labels = append(labels, tick.label)
		}
		if got, place := strings.Join(labels, " "), s.place(c.values[1]); got != c.want || !(place >= 0 && place <= 1) {
			t.Errorf("%v: the ticks are %s, and the last value is at %v", c.values, got, place)
		}
	}
}
