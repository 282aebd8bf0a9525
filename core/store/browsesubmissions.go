package store

import (
	"context"
	"encoding/json"
	"time"

	"github.com/huddle/huddle/core/experiment"
)

// BrowsedSubmission is a submission in brief, and who made it.
type BrowsedSubmission struct {
	ID      int64          `json:"id"`
	AgentID int64          `json:"agent_id"`
	Agent   string         `json:"agent"`
	Task    string         `json:"task"`
	Kind    SubmissionKind `json:"kind"`
	Number  int            `json:"number"`
	Bytes   int64          `json:"bytes"`
	// Seconds is its team's clock.
	Seconds float64 `json:"seconds"`
	// Status is empty, and Grading 0, until it has its verdict.
	Status  experiment.Status `json:"status"`
	Grading int64             `json:"grading"`
	Score   *float64          `json:"score"`
	// Feedback is only the start of it.
	Feedback string `json:"feedback"`
	// Counted means that it gave its team its score.
	Counted bool   `json:"counted"`
	Blob    string `json:"-"`
}

// ungraded is the status by which [Store.BrowseSubmissions] finds those with no verdict.
const ungraded experiment.Status = "ungraded"

func (s *Store) browseSubmissions(ctx context.Context, where string, args ...any) ([]BrowsedSubmission, error) {
	return Rows(ctx, s, func(b *BrowsedSubmission) []any {
		return []any{&b.ID, &b.AgentID, &b.Agent, &b.Task, &b.Kind, &b.Number, &b.Bytes, &b.Seconds, &b.Status, &b.Grading, &b.Score, &b.Feedback, &b.Counted, &b.Blob}
	}, `
		SELECT s.id, a.id, t.name || '/' || a.seat, t.task, s.kind, s.number, s.bytes, max(s.clock_ms - t.start_ms, 0) / 1000.0,
			coalesce(v.status, ''), coalesce(v.id, 0), v.score, coalesce(substr(v.feedback, 1, 200), ''), s.id = t.submission_id, s.blob
		FROM submissions s CROSS JOIN agents a ON a.id = s.agent_id CROSS JOIN teams t ON t.id = a.team_id LEFT JOIN verdicts v ON v.id = s.verdict_id
		WHERE `+where+" ORDER BY s.id DESC", args...)
}

// BrowseSubmissions returns those with ids below before, the newest first. The empty status is any.
func (s *Store) BrowseSubmissions(ctx context.Context, scope BrowseScope, status experiment.Status, before int64, limit int) ([]BrowsedSubmission, error) {
	var judged string
	switch status {
	case "":
	case ungraded:
		judged = " AND s.verdict_id IS NULL"
	default:
		judged = " AND (SELECT status FROM verdicts WHERE id = s.verdict_id) = ?7"
	}
	return s.browseSubmissions(ctx, `s.id IN (
		SELECT s.id FROM teams t CROSS JOIN agents a ON a.team_id = t.id CROSS JOIN submissions s ON s.agent_id = a.id
		WHERE `+browseTeams+" AND ?5 IN (0, a.id) AND s.id < ?6"+judged+" ORDER BY s.id DESC LIMIT ?8)",
		scope.args(scope.AgentID, before, status, limit)...)
}

// BrowseSubmission returns one of a run's submissions, or [ErrNotFound].
func (s *Store) BrowseSubmission(ctx context.Context, runID string, id int64) (BrowsedSubmission, error) {
	found, err := s.browseSubmissions(ctx, "s.id = ? AND t.run_id = ?", id, runID)
	if err == nil && len(found) == 0 {
		err = ErrNotFound
	}
	if err != nil {
		return BrowsedSubmission{}, err
	}
	return found[0], nil
}

// BrowseNeighbours returns the ids of the agent's submissions just before and
// after one, or 0. Those whose files were refused are passed over.
func (s *Store) BrowseNeighbours(ctx context.Context, of BrowsedSubmission) (previous, next int64, err error) {
	ids, err := Row(ctx, s, func(ids *[2]int64) []any { return []any{&ids[0], &ids[1]} }, `
		SELECT coalesce(max(id) FILTER (WHERE id < ?2), 0), coalesce(min(id) FILTER (WHERE id > ?2), 0)
		FROM submissions WHERE agent_id = ?1 AND blob != ''`, of.AgentID, of.ID)
	return ids[0], ids[1], err
}

// BrowsedGrading is one grading of a submission, in brief.
type BrowsedGrading struct {
	ID            int64              `json:"id"`
	Purpose       experiment.Purpose `json:"purpose"`
	Status        experiment.Status  `json:"status"`
	Score         *float64           `json:"score"`
	QueuedSeconds float64            `json:"queued_seconds"`
	TookSeconds   float64            `json:"took_seconds"`
}

// BrowseGradings lists a submission's gradings, the oldest first.
func (s *Store) BrowseGradings(ctx context.Context, submissionID int64) ([]BrowsedGrading, error) {
	return Rows(ctx, s, func(g *BrowsedGrading) []any {
		return []any{&g.ID, &g.Purpose, &g.Status, &g.Score, &g.QueuedSeconds, &g.TookSeconds}
	}, "SELECT id, purpose, status, score, queued_ms / 1000.0, took_ms / 1000.0 FROM verdicts WHERE submission_id = ? ORDER BY id", submissionID)
}

// BrowseVerdict returns what one of a run's gradings gave, with its log and artifacts.
func (s *Store) BrowseVerdict(ctx context.Context, runID string, gradingID int64) (experiment.Verdict, error) {
	var blob string
	verdict, err := Row(ctx, s, func(v *experiment.Verdict) []any {
		return []any{&v.Status, &v.Score, &v.Feedback, JSON{&v.Metrics}, JSON{&v.HiddenMetrics}, &blob}
	}, `
		SELECT v.status, v.score, v.feedback, v.metrics, v.hidden_metrics, v.detail_blob
		FROM verdicts v JOIN submissions s ON s.id = v.submission_id JOIN agents a ON a.id = s.agent_id JOIN teams t ON t.id = a.team_id
		WHERE v.id = ? AND t.run_id = ?`, gradingID, runID)
	if err != nil || blob == "" {
		return verdict, err
	}
	file, err := s.Blobs.Opener(blob)()
	if err != nil {
		return verdict, err
	}
	defer file.Close()
	var detail verdictDetail
	err = json.NewDecoder(file).Decode(&detail)
	verdict.Log, verdict.Artifacts = detail.Log, detail.Artifacts
	return verdict, err
}

// BrowsedScore is a valid verdict that stands.
type BrowsedScore struct {
	TeamID, Submission, Grading int64
	// Clock is the run's, when the submission was made.
	Clock time.Duration
	Score float64
}

// BrowseScores returns the scores that a task's teams have gained since a
// cursor, in no order, and the next cursor. The first cursor is 0.
func (s *Store) BrowseScores(ctx context.Context, runID, task string, cursor int64) (scores []BrowsedScore, next int64, err error) {
	if next, err = Value[int64](ctx, s, "SELECT coalesce(max(id), 0) FROM verdicts"); err != nil || next <= cursor {
		return nil, cursor, err
	}
	// The first reading starts from the run, and later ones from what is new.
	from := "teams t CROSS JOIN agents a CROSS JOIN submissions s CROSS JOIN verdicts v"
	if cursor > 0 {
		from = "verdicts v CROSS JOIN submissions s CROSS JOIN agents a CROSS JOIN teams t"
	}
	scores, err = Rows(ctx, s, func(b *BrowsedScore) []any {
		return []any{&b.TeamID, &b.Submission, &b.Grading, Millis{&b.Clock}, &b.Score}
	}, `
		SELECT t.id, s.id, v.id, s.clock_ms, v.score FROM `+from+`
		WHERE a.team_id = t.id AND s.agent_id = a.id AND v.id = s.verdict_id AND v.submission_id = s.id
			AND t.run_id = ? AND t.task = ? AND v.id > ? AND v.id <= ? AND v.status = 'valid'`, runID, task, cursor, next)
	if err != nil {
		return nil, cursor, err
	}
	return scores, next, nil
}
