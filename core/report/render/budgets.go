package render

import (
	"slices"

	"github.com/huddle/huddle/core/report"
)

const maxUnabridgedBudgets = 12

// shownBudgets returns every budget with a value if they are few. Otherwise it
// keeps the ends of each arm's curve, the budget of the comparison, and 1, 2,
// 5, 10... times the smallest budget that the arms share.
func shownBudgets(arms []report.Arm, compared int) []int {
	arms = report.ScoredArms(arms)
	var budgets []int
	for _, arm := range arms {
		for _, point := range arm.Curve {
			budgets = append(budgets, point.Agents)
		}
	}
	slices.Sort(budgets)
	budgets = slices.Compact(budgets)
	if len(budgets) <= maxUnabridgedBudgets {
		return budgets
	}

	step, largest := report.CommonBudgets(arms)
	step = max(step, 1)
	return slices.DeleteFunc(budgets, func(budget int) bool {
		endsCurve := slices.ContainsFunc(arms, func(arm report.Arm) bool {
			return budget == arm.TeamSize || budget == arm.Reach()
		})
		round := budget%step == 0 && isRound(budget/step)
		return !endsCurve && !round && budget != compared && budget != largest
	})
}

// isRound reports whether a positive number is in the series 1, 2, 5, 10, 20...
func isRound(number int) bool {
	for number%10 == 0 {
		number /= 10
	}
	return number == 1 || number == 2 || number == 5
}
