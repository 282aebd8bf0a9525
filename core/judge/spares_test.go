package judge_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/huddle/huddle/core/experiment"
	"github.com/huddle/huddle/core/judge"
	"github.com/huddle/huddle/core/sandbox"
	"github.com/huddle/huddle/plugins/sdk"
)

// onePlace has a grading begin only when the last one's spare is ready.
func (r *rig) onePlace() {
	options := r.judge.Options
	options.Limits.Gradings = 1
	r.judge = judge.New(options)
}

func (r *rig) keepSpares() *judge.Spares {
	r.onePlace()
	spares, release := r.judge.KeepSpares(context.Background(), "judge-")
	r.Cleanup(release)
	return spares
}

func (r *rig) withSpares(spares *judge.Spares, entries ...string) judge.Job {
	job := r.files(entries...)
	job.Spares = spares
	return job
}

// idle lists the sandboxes that exist once the judge is at rest.
func (r *rig) idle() []string {
	r.Helper()
	planless := r.task
	planless.Data, planless.Submit = nil, experiment.Submit{Paths: []string{"."}}
	_, err := r.judge.Control(r.Context(), "rest", &planless)
	r.must(err)
	ids, err := r.host.List(r.Context(), "")
	r.must(err)
	return ids
}

func (r *rig) onlySpare() string {
	r.Helper()
	ids := r.idle()
	if len(ids) != 1 || !strings.HasPrefix(ids[0], "judge-spare") {
		r.Fatalf("the sandboxes are %v; want one spare", ids)
	}
	return ids[0]
}

func TestEachSpareIsUsedOnce(t *testing.T) {
	onBothDrivers(t, func(r *rig) {
		spares := r.keepSpares()
		r.plan(&sdk.Plan{}, `ls; ls "${TMPDIR:-/tmp}"; touch mark "${TMPDIR:-/tmp}/mark"`)
		var seen []string
		for _, name := range []string{"a", "b", "c"} {
			r.expect(r.withSpares(spares, name+"=1"), name+"\n")
			spare := r.onlySpare() // Had the last one not been taken, there would be two.
			if slices.Contains(seen, spare) {
				r.Errorf("%s outlived a grading", spare)
			}
			seen = append(seen, spare)
		}
	})
}

func TestASpareThatFailedCostsNoAttempt(t *testing.T) {
	onBothDrivers(t, func(r *rig) {
		spares := r.keepSpares()
		r.plan(&sdk.Plan{}, "cat a")
		r.expect(r.withSpares(spares, "a=1"), "1\n")
		r.must(r.host.Driver.Stop(r.Context(), r.onlySpare()))
		r.expect(r.withSpares(spares, "a=2"), "2\n")
		r.must(r.host.Driver.Freeze(r.Context(), r.onlySpare()))
		r.expect(r.withSpares(spares, "a=3"), "3\n")
		r.onlySpare()
		if len(r.attempts) != 3 {
			r.Errorf("the attempts were %v", r.attempts)
		}
	})
}

func TestSparesMatchExactlyAndAreBounded(t *testing.T) {
	t.Parallel()
	r := newRig(t, experiment.ProcessDriver)
	spares := r.keepSpares()
	for i := range 18 {
		r.plan(&sdk.Plan{Sandbox: &sdk.Sandbox{Env: map[string]string{"KIND": fmt.Sprint(i)}}}, "echo $KIND")
		r.expect(r.withSpares(spares, "a=1"), fmt.Sprintln(i))
		if idle := r.idle(); len(idle) != min(i+1, 16) {
			t.Fatalf("%d kinds of sandbox left %v", i+1, idle)
		}
	}
}

func TestASnapshotLeavesNoSpare(t *testing.T) {
	t.Parallel()
	r := newRig(t, experiment.ProcessDriver)
	spares := r.keepSpares()
	r.plan(&sdk.Plan{}, "cat a")
	job := r.snapshot("echo 1 >a")
	job.Spares = spares
	r.expect(job, "1\n")
	if idle := r.idle(); len(idle) > 0 {
		t.Errorf("it left %v", idle)
	}
}

func TestASpareDoesNotShowAReplacedMount(t *testing.T) {
	t.Parallel()
	r := newRig(t, experiment.DockerDriver)
	spares := r.keepSpares()
	dir := r.folder("key=old", "next=new")
	r.task.JudgeGrant.Mounts = map[string]string{"/key": filepath.Join(dir, "key")}
	r.plan(&sdk.Plan{}, "cat /key")
	r.expect(r.withSpares(spares, "a=1"), "old\n")
	r.onlySpare()
	r.must(os.Rename(filepath.Join(dir, "next"), filepath.Join(dir, "key")))
	r.expect(r.withSpares(spares, "a=1"), "new\n")
}

func TestSparesLastUntilTheirLastKeeperLeaves(t *testing.T) {
	t.Parallel()
	r := newRig(t, experiment.ProcessDriver)
	spares := r.keepSpares()
	shared, release := r.judge.KeepSpares(context.Background(), "other-")
	r.plan(&sdk.Plan{}, "true")
	r.expect(r.withSpares(shared, "a=1"), "")
	release()
	if status, err := r.host.Driver.Inspect(t.Context(), r.onlySpare()); shared != spares || status.State != sandbox.Running {
		t.Errorf("the spare is %s (%v)", status.State, err)
	}
}

func TestAPauseDoesNotWaitForSparesToBeRemoved(t *testing.T) {
	t.Parallel()
	r := newRig(t, experiment.ProcessDriver)
	r.onePlace()
	epoch, pause := context.WithCancel(t.Context())
	spares, release := r.judge.KeepSpares(epoch, "judge-")
	r.plan(&sdk.Plan{}, "true")
	r.expect(r.withSpares(spares, "a=1"), "")
	r.onlySpare()
	pause()
	release()
	r.must(r.host.Remove(t.Context(), r.onlySpare()))
}
