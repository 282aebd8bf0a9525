package render

import (
	"slices"
	"testing"

	"github.com/huddle/huddle/core/report"
)

func TestLargePoolsShowRoundBudgetsAndTheComparedOne(t *testing.T) {
	teams := slices.Concat(
		slices.Repeat([]report.Team{{Arm: "solo", Size: 1, Score: new(1.0)}}, 95),
		slices.Repeat([]report.Team{{Arm: "flat", Size: 4, Score: new(1.0)}}, 30))
	arms := report.Build(report.Input{Tasks: []report.TaskInput{{Teams: teams}}}).Tasks[0].Arms
	if got, want := shownBudgets(arms, 92), []int{1, 4, 8, 20, 40, 80, 92, 95, 120}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
