package scheduler

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/huddle/huddle/core/agent"
	"github.com/huddle/huddle/core/experiment"
	"github.com/huddle/huddle/core/store"
)

// account is a budget, and whose it is.
type account struct {
	// holder starts a sentence about the agent or the run.
	holder  string
	subject store.Subject
	budget  experiment.Budget
}

func (a account) isRuns() bool { return a.subject.TeamID == 0 }

func (r *runner) runAccount() account { return account{"the run", store.Subject{}, r.plan.Budget} }

// accounts lists the member's budgets, the narrowest first.
func (m *member) accounts() []account {
	all := []account{{"it", m.subject, m.arm.AgentBudget}, {"its team", m.team.subject, m.arm.TeamBudget}, m.runAccount()}
	return slices.DeleteFunc(all, func(a account) bool { return a.budget.IsZero() })
}

// spentError refuses a request to the model. It is a normal end of an agent's work.
type spentError struct {
	account
	reached experiment.Budget
}

func (e *spentError) Error() string {
	return fmt.Sprintf("%s reached its budget of %s", e.holder, e.reached)
}

func (*spentError) Unwrap() error { return agent.ErrSpent }

func isSpent(err error) bool {
	_, spent := errors.AsType[*spentError](err)
	return spent
}

// checkBudgets returns a [spentError] for the first that has been reached.
func (r *runner) checkBudgets(ctx context.Context, accounts ...account) error {
	for _, a := range accounts {
		spent, err := r.Store.Spent(ctx, r.id, a.subject)
		if err != nil {
			return err
		}
		if reached := a.budget.Reached(spent); !reached.IsZero() {
			return &spentError{a, reached}
		}
	}
	return nil
}

func (m *member) admitCall(ctx context.Context) error { return m.checkBudgets(ctx, m.accounts()...) }

// recordCall stores a call along with its charges. One that failed gave the agent
// nothing, so only the run, whose budget guards real money, pays for it.
func (m *member) recordCall(ctx context.Context, call experiment.ModelCall) error {
	changes := []store.Change{store.RecordCall(m.subject.AgentID, call, m.clock.now())}
	spend, err := m.spendOf(ctx, call)
	if err != nil {
		return err
	}
	for _, a := range m.accounts() {
		if call.Error == "" || a.isRuns() {
			changes = append(changes, store.Charge(m.id, a.subject, spend))
		}
	}
	return m.Store.Write(ctx, changes...)
}

func (m *member) spendOf(ctx context.Context, call experiment.ModelCall) (spend experiment.Spend, err error) {
	model := m.plan.Models[m.arm.Model]
	usage := experiment.Usage{PromptTokens: counted(call.PromptTokens), CachedTokens: counted(call.CachedTokens), CompletionTokens: counted(call.CompletionTokens)}
	if call.Error == "" {
		spend.Turns = 1
		if (call.PromptTokens == nil || call.CompletionTokens == nil) && m.plan.NeedsTokenCounts(m.arm.Model) {
			// A reply without counts must not be free: it costs what the last one did, or else a full context.
			if usage, err = m.Store.LastCountedTurn(ctx, m.subject.AgentID); errors.Is(err, store.ErrNotFound) {
				usage, err = experiment.Usage{PromptTokens: int64(model.ContextWindow)}, nil
			}
		}
	}
	usage.Share, spend.Tokens = call.Share, usage.PromptTokens+usage.CompletionTokens
	if cost := model.Price.Cost(usage); cost != nil {
		spend.Dollars = *cost
	}
	return spend, err
}

func counted(tokens *int) int64 {
	if tokens == nil {
		return 0
	}
	return max(int64(*tokens), 0)
}

// endAtBudget records the [spentError] in refusal, and returns as [member.work] does.
func (m *member) endAtBudget(ctx context.Context, refusal error) (cause, err error) {
	spent, _ := errors.AsType[*spentError](refusal)
	changes := []store.Change{store.NoteBudget(m.subject.AgentID, spent.Error()), m.event(slog.LevelInfo, m.subject, "stopped work: %s", spent)}
	if spent.isRuns() {
		changes = append(changes, store.CutShort(m.id, spent.Error()))
	}
	if err := m.Store.Write(ctx, changes...); err != nil {
		return nil, err
	}
	return m.neverServed(ctx)
}
