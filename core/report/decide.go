package report

import "slices"

const atEqualAgents = "at equal agents"

// A round is every task's contest for one way of scoring, with their tests
// corrected together. A task that cannot be scored in that way has no contest.
type round struct {
	basis       string // such as "at equal agents"
	contests    []*contest
	tests       [][]Test
	comparisons int
}

func (r *Report) newRound(basis string, contestOf func(i int, task Task) *contest) round {
	rd := round{basis: basis, contests: make([]*contest, len(r.Tasks))}
	for i, task := range r.Tasks {
		rd.contests[i] = contestOf(i, task)
	}
	rd.tests, rd.comparisons = testAll(rd.contests)
	return rd
}

func (rd round) evidence(task int) evidence {
	c := rd.contests[task]
	e := evidence{basis: rd.basis, arms: c.arms, unscored: c.unscored, comparisons: rd.comparisons, contests: []*contest{c}}
	for _, test := range rd.tests[task] {
		e.pairs = append(e.pairs, test.Pair)
	}
	e.exceptions = []exception{c.leadIsLost, intervalHoldsZero(rd.tests[task])}
	return e
}

func (rd round) finding(task int) Finding {
	return Finding{rd.tests[task], rd.evidence(task).answer()}
}

// across is nil unless two tasks have a contest.
func (rd round) across() (*AcrossFinding, evidence) {
	contests := slices.DeleteFunc(slices.Clone(rd.contests), func(c *contest) bool { return c == nil })
	if len(contests) < 2 {
		return nil, evidence{}
	}
	tests, arms, comparisons := testAcross(contests)
	e := evidence{basis: rd.basis + ", across the tasks", arms: arms, comparisons: comparisons, contests: contests}
	for _, test := range tests {
		e.pairs = append(e.pairs, test.Pair)
	}
	e.unscored = neverScored(contests)
	e.exceptions = []exception{rd.beatenOnTasks, rd.leadIsLostOnMostTasks, testedOnFewer(tests, len(contests))}
	return &AcrossFinding{tests, e.answer(), arms}, e
}

func neverScored(contests []*contest) (names []string) {
	seen := map[string]bool{}
	for _, c := range contests {
		for _, arm := range c.arms {
			seen[arm.name] = true
		}
	}
	for _, c := range contests {
		for _, name := range c.unscored {
			if !seen[name] {
				names, seen[name] = append(names, name), true
			}
		}
	}
	return names
}

// decide makes every test, and draws the conclusions.
func (r *Report) decide() {
	dropped := r.newRound(atEqualAgents, func(_ int, t Task) *contest { return newContest(t.Direction, t.Arms, t.Comparison) })
	anyMissing := slices.ContainsFunc(r.Tasks, func(t Task) bool { return t.ArmsMissingFloored() != nil })
	floored := r.newRound("with missing teams floored", func(i int, t Task) *contest {
		if !anyMissing {
			return nil
		}
		if arms := t.ArmsMissingFloored(); arms != nil {
			return newContest(t.Direction, arms, t.ComparisonMissingFloored)
		}
		return dropped.contests[i]
	})
	byTokens := r.newRound("at equal tokens", func(_ int, t Task) *contest { return t.EqualTokens.toTest() })
	byDollars := r.newRound("at equal dollars", func(_ int, t Task) *contest { return t.EqualDollars.toTest() })

	for i := range r.Tasks {
		task, e := &r.Tasks[i], dropped.evidence(i)
		if anyMissing && floored.contests[i] != dropped.contests[i] {
			task.MissingFloored, e.floored = new(floored.finding(i)), new(floored.evidence(i))
		}
		task.Finding = Finding{dropped.tests[i], e.answer()}
		if byTokens.contests[i] != nil {
			task.EqualTokens.Finding = byTokens.finding(i)
		}
		if byDollars.contests[i] != nil {
			task.EqualDollars.Finding = byDollars.finding(i)
		}
	}
	switch len(r.Tasks) {
	case 0:
		r.Conclusion = "There are no tasks to report."
	case 1:
		r.Answer = r.Tasks[0].Answer
	default:
		finding, e := dropped.across()
		r.Across = &Across{AcrossFinding: *finding, AtBudget: tallies(r.Tasks, finding.arms)}
		if anyMissing {
			e.floored = &evidence{}
			r.Across.MissingFloored, *e.floored = floored.across()
			r.Across.Answer = e.answer()
		}
		r.Across.EqualTokens, _ = byTokens.across()
		r.Across.EqualDollars, _ = byDollars.across()
		r.Answer = r.Across.Answer
	}
}
