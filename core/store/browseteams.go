package store

import (
	"context"
)

// BrowseScope narrows a listing within a run. A zero field is no restriction.
type BrowseScope struct {
	RunID           string
	Task, Arm       string
	TeamID, AgentID int64
}

// browseTeams is the condition that a [BrowseScope] puts on teams t, in the first four parameters.
const browseTeams = "t.run_id = ?1 AND ?2 IN ('', t.task) AND ?3 IN ('', t.arm) AND ?4 IN (0, t.id)"

func (b BrowseScope) args(more ...any) []any {
	return append([]any{b.RunID, b.Task, b.Arm, b.TeamID}, more...)
}

// BrowsedTeam is how one team is doing.
type BrowsedTeam struct {
	ID    int64  `json:"id"`
	Name  string `json:"name"`
	Task  string `json:"task"`
	Arm   string `json:"arm"`
	State Stage  `json:"state"`
	// FirstAgent is the id of its first seat's agent.
	FirstAgent  int64 `json:"first_agent"`
	Agents      int   `json:"agents"`
	Turns       int   `json:"turns"`
	Tokens      int64 `json:"tokens"`
	Posts       int   `json:"posts"`
	Submissions int   `json:"submissions"`
	// Highest and Lowest are among its members' best scores.
	Highest *float64 `json:"highest"`
	Lowest  *float64 `json:"lowest"`
	// Score and Submission are as in its [Result].
	Score      *float64 `json:"score"`
	Submission int64    `json:"submission"`
	Note       string   `json:"note"`
}

// BrowseTeams returns some teams in the order of their names, and how many there are in all.
func (s *Store) BrowseTeams(ctx context.Context, scope BrowseScope, skip, limit int) (teams []BrowsedTeam, total int, err error) {
	if total, err = Value[int](ctx, s, "SELECT count(*) FROM teams t WHERE "+browseTeams, scope.args()...); err != nil {
		return nil, 0, err
	}
	const order = " ORDER BY t.task, t.arm, length(t.name), t.name"
	teams, err = Rows(ctx, s, func(t *BrowsedTeam) []any {
		return []any{&t.ID, &t.Name, &t.Task, &t.Arm, &t.State, &t.FirstAgent, &t.Agents, &t.Turns, &t.Tokens, &t.Posts, &t.Submissions, &t.Highest, &t.Lowest, &t.Score, &t.Submission, &t.Note}
	}, `
		SELECT t.id, t.name, t.task, t.arm, t.state, min(a.id), count(*), sum(a.turns), sum(a.tokens),
			`+postCount+`,
			sum((SELECT count(*) FROM submissions WHERE agent_id = a.id)), max(a.best_score), min(a.best_score), t.score, t.submission_id, t.note
		FROM (SELECT * FROM teams t WHERE `+browseTeams+order+` LIMIT ?6 OFFSET ?5) t CROSS JOIN agents a ON a.team_id = t.id
		GROUP BY t.id`+order, scope.args(skip, limit)...)
	return teams, total, err
}

// BrowsedAgent is how one agent is doing, and where it belongs.
type BrowsedAgent struct {
	AgentProgress
	ID       int64  `json:"id"`
	Seat     string `json:"seat"`
	TeamID   int64  `json:"team_id"`
	Team     string `json:"team"`
	Messages int    `json:"messages"`
}

// BrowseAgents returns some agents, team by team in the order of their seats.
func (s *Store) BrowseAgents(ctx context.Context, scope BrowseScope, skip, limit int) ([]BrowsedAgent, error) {
	return Rows(ctx, s, func(a *BrowsedAgent) []any {
		return append([]any{&a.ID, &a.Seat, &a.TeamID, &a.Team, &a.Messages}, agentProgressFields(&a.AgentProgress)...)
	}, `
		SELECT a.id, seat, t.id, t.name, messages, `+agentProgressColumns+`
		FROM agents a JOIN teams t ON t.id = a.team_id JOIN runs r ON r.id = t.run_id
		WHERE a.id IN (
			SELECT a.id FROM teams t CROSS JOIN agents a ON a.team_id = t.id WHERE `+browseTeams+` AND ?5 IN (0, a.id) ORDER BY a.id LIMIT ?7 OFFSET ?6
		) ORDER BY a.id`, scope.args(scope.AgentID, skip, limit)...)
}
