package scheduler

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/huddle/huddle/core/experiment"
	"github.com/huddle/huddle/core/gpu"
	"github.com/huddle/huddle/core/lending"
	"github.com/huddle/huddle/core/sandbox"
)

// GPUs returns the daemon's pool, and opens it if need be. The scheduler closes it.
func (s *Scheduler) GPUs() (*gpu.Pool, error) { return s.engines.desk.Pool() }

// Lender lends cards and cores for a plan outside any run.
func (e *Engines) Lender(plan *experiment.Plan) lending.Lender {
	return lending.Lender{Desk: e.desk, Plan: plan}
}

func (r *runner) lender() lending.Lender {
	return lending.Lender{Desk: r.engines.desk, Plan: r.plan, Run: r.id}
}

// removeSandboxes removes those whose id has this prefix, and takes back what they were lent.
func (r *runner) removeSandboxes(ctx context.Context, host *sandbox.Host, prefix string) error {
	if err := host.RemoveAll(ctx, prefix); err != nil {
		return err
	}
	return r.lender().EndAll(ctx, prefix)
}

// checkCards keeps the clock from starting while no short lease could be had. A
// run that is stopping goes on, since ending its agents frees the cards that they pin.
func (r *runner) checkCards() error {
	if most := r.plan.LargestLease(); most > 0 && !r.stopping {
		return r.lender().Check(experiment.Hardware{GPUs: most})
	}
	return nil
}

// equip gives an agent's sandbox what its task's use of GPUs and cores calls for.
func (m *member) equip(spec *sandbox.Spec) (err error) {
	if m.task.LeasedGPUs() > 0 {
		spec.Shared = m.task.SharedDirs
	}
	if spec.CPUs, err = m.lender().SharedCPUs(); err != nil || m.task.PinnedGPUs() == 0 {
		return err
	}
	loan := m.lender().Find(spec.ID)
	if loan == nil {
		return fmt.Errorf("%w: no card is on record for sandbox %s", gpu.ErrUnavailable, spec.ID)
	}
	loan.Equip(spec)
	if m.stopping { // It is only woken to be collected, and must not hold up the run's end.
		return nil
	}
	return loan.Hold()
}

// agentsGPUs refuses, before any image is fetched, what this host's cards cannot give agents.
func (x *examiner) agentsGPUs() {
	for _, task := range x.plan.Tasks {
		if task.Sandbox.GPUs == 0 {
			continue
		}
		if err := x.Engines.Lender(x.plan).Check(experiment.Hardware{GPUs: task.Sandbox.GPUs}); err != nil {
			x.note("gpus", Failed, "task %q needs %d for each agent: %v", task.Name, task.Sandbox.GPUs, err)
		}
		if task.LeasedGPUs() > 0 && task.Submit.Snapshot {
			x.note("gpus", Warned, `snapshots of task %q leave out home and /tmp, which agents share with their gpu commands; gpu_mode = "pinned" keeps them`, task.Name)
		}
	}
}

// tryGPUs tries a task's sandbox with its cards, and finds the folders that `gpu` commands share.
func (x *examiner) tryGPUs(ctx context.Context, host *sandbox.Host, task *experiment.Task) error {
	if task.Sandbox.GPUs == 0 {
		return nil
	}
	output, err := tryWithCards(ctx, host, x.Engines.Lender(x.plan), x.Name+"-jgpu", task, `cd 2>/dev/null && pwd -P; exit 0`)
	if err != nil || task.LeasedGPUs() == 0 {
		return err
	}
	task.SharedDirs = nil
	for _, dir := range []string{"/tmp", output[strings.LastIndexByte(output, '\n')+1:]} {
		covers := func(other string) bool { return strings.HasPrefix(dir+"/", other+"/") }
		others := slices.Concat(task.SharedDirs, []string{task.Sandbox.Workdir}, slices.Collect(maps.Keys(task.Grant.Mounts)))
		if path.IsAbs(dir) && dir != "/" && !slices.ContainsFunc(others, covers) {
			task.SharedDirs = append(task.SharedDirs, dir)
		}
	}
	return nil
}

// tryWithCards runs a command in a fresh sandbox of the task's that has cards, and returns its output.
func tryWithCards(ctx context.Context, host *sandbox.Host, lender lending.Lender, prefix string, task *experiment.Task, command string) (output string, err error) {
	spec, err := agentSpec(sandbox.UniqueID(prefix), lender.Plan, task, experiment.Runtime{})
	if err != nil {
		return "", err
	}
	loan, err := lender.Borrow(ctx, lending.Ask{Sandbox: spec.ID, Purpose: experiment.LeaseForTrial, Hardware: experiment.Hardware{GPUs: task.Sandbox.GPUs}})
	if err != nil {
		return "", err
	}
	loan.Equip(&spec)
	err = loan.Use(ctx, func(ctx context.Context) (err error) {
		output, err = tryCommand(ctx, host, spec, task, command)
		return err
	})
	return output, err
}

// freezeCards fixes the run's cards by UUID, once it is known what gradings need.
func (x *examiner) freezeCards() {
	if !x.plan.PinsGPUs() && x.plan.LargestLease() == 0 {
		return
	}
	lender := x.Engines.Lender(x.plan)
	uuids, err := lender.Cards()
	var cards []gpu.CardStatus
	if err == nil {
		x.plan.GPUs.UUIDs = uuids
		cards, err = usableCards(lender)
	}
	if !x.report("gpus", err, "the run may use %s", strings.Join(uuids, ", ")) {
		return
	}
	if slices.ContainsFunc(cards, func(card gpu.CardStatus) bool { return card.Name != cards[0].Name }) {
		x.note("gpus", Warned, "the cards are not all of one model, so timings depend on which one a lease gets; choose one model in the gpus block")
	}
	pinnable, all := len(cards)-x.plan.LargestLease(), 0
	for _, team := range x.plan.Layout() {
		needed := x.plan.ClaimOf(team).Cards
		if all += needed; needed > 0 && needed > pinnable {
			x.note("gpus", Failed, `a team of arm %q on task %q can never start: it pins %d cards, and of the %d usable, %d must stay free for gradings and gpu commands; lower team_size, or use gpu_mode = "lease"`,
				team.Arm, team.Task, needed, len(cards), x.plan.LargestLease())
			return
		}
	}
	if all > max(pinnable, 0) {
		x.note("gpus", Warned, "agents would pin %d cards, and %d can be pinned at once, so teams take turns in seeded order", all, pinnable)
	}
}

// usableCards lists those of the plan's cards that work, whether or not a Huddle has lent them.
func usableCards(lender lending.Lender) ([]gpu.CardStatus, error) {
	pool, err := lender.Pool()
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(pool.Status().Cards, func(card gpu.CardStatus) bool {
		return !slices.Contains(lender.Plan.GPUs.UUIDs, card.UUID) || slices.Contains([]gpu.State{gpu.Foreign, gpu.Quarantined, gpu.Unusable}, card.State)
	}), nil
}
