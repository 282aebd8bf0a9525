package report

// Ideas says what an arm's agents had from each other before they improved.
// It shows what came first, not what caused what.
type Ideas struct {
	// Improvements beat the agent's own best, and Records also the team's.
	Improvements Followed `json:"improvements"`
	Records      Followed `json:"records"`
	Teams        []Trail  `json:"teams"`
}

// Followed counts some steps, and those of them that came after reading a post, and after fetching one's files.
type Followed struct {
	All           int `json:"all"`
	AfterReading  int `json:"after_reading"`
	AfterFetching int `json:"after_fetching"`
}

func (f *Followed) count(step Step) {
	f.All++
	f.AfterReading += min(len(step.Read), 1)
	f.AfterFetching += min(len(step.Fetched), 1)
}

// Trail is one scored team's improvements, and the posts that they name.
type Trail struct {
	Run          string        `json:"run"`
	Team         string        `json:"team"`
	Improvements []Improvement `json:"improvements"`
	Posts        []Post        `json:"posts"`
}

// Improvement is a [Step], which is a Record if it also beat the team's best.
type Improvement struct {
	Step
	Record bool `json:"record"`
}

// ideasOf lists the trails in the order of the arm's scores.
func (t Task) ideasOf(arm Arm, runs runs) *Ideas {
	if arm.TeamSize == 1 || len(arm.scored) == 0 {
		return nil
	}
	ideas := &Ideas{}
	for _, team := range arm.scored {
		if team.History == nil {
			return nil
		}
		trail := Trail{runs.of(team).ID, team.Name, []Improvement{}, append([]Post{}, team.History.Posts...)}
		var best float64
		for i, step := range team.History.Steps {
			record := i == 0 || t.Direction.Better(step.Score, best)
			if ideas.Improvements.count(step); record {
				best = step.Score
				ideas.Records.count(step)
			}
			trail.Improvements = append(trail.Improvements, Improvement{step, record})
		}
		ideas.Teams = append(ideas.Teams, trail)
	}
	return ideas
}
