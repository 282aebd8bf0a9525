package report

import (
	"fmt"
	"slices"

	"github.com/huddle/huddle/core/report/internal/wording"
)

// These are the ways in which a table may seem to gainsay a win. Each is an [exception].

// behindAtBudget is for an arm that may be better team for team, as when a rival's scores vary more.
func (c *contest) behindAtBudget(arm identity) bool {
	return c.atBudget != nil && len(c.teams[arm]) > 0 && !slices.Contains(c.atBudget.Leaders, arm.name)
}

func (c *contest) leadIsLost(winner identity) string {
	if !c.behindAtBudget(winner) {
		return ""
	}
	return "its lead is gone in the expected best at " + wording.Counted(c.atBudget.Agents, "agent")
}

func intervalHoldsZero(tests []Test) exception {
	return func(winner identity) string {
		if !slices.ContainsFunc(tests, func(t Test) bool { return t.arm == winner && t.HoldsZero() }) {
			return ""
		}
		return "the interval of its lead, which is more cautious than the test, holds zero"
	}
}

func (rd round) beatenOnTasks(winner identity) string {
	lost := 0
	for _, tests := range rd.tests {
		if slices.ContainsFunc(tests, func(t Test) bool { return t.Significant && !t.unsure && t.rival == winner }) {
			lost++
		}
	}
	if lost == 0 {
		return ""
	}
	return "it is beaten on " + wording.Counted(lost, "task")
}

func (rd round) leadIsLostOnMostTasks(winner identity) string {
	behind, compared := 0, 0
	for _, c := range rd.contests {
		if c == nil || c.atBudget == nil {
			continue
		}
		if compared++; c.behindAtBudget(winner) {
			behind++
		}
	}
	if 2*behind <= compared {
		return ""
	}
	return fmt.Sprintf("its expected best at the whole budget is behind on %d of %s", behind, wording.Counted(compared, "task"))
}

func testedOnFewer(tests []AcrossTest, tasks int) exception {
	return func(winner identity) string {
		fewest := tasks
		for _, t := range tests {
			if t.arm == winner {
				fewest = min(fewest, t.Tasks)
			}
		}
		if fewest == tasks {
			return ""
		}
		return fmt.Sprintf("only %d of the %d tasks had teams enough to test", fewest, tasks)
	}
}
