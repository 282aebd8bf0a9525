package judge

import (
	"context"
	"os"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/huddle/huddle/core/sandbox"
)

const (
	// maxSpares bounds a judge's spares. Nothing runs in one but the guest.
	maxSpares = 16
	// staleAfter is when a spare that nobody has taken may give way to another.
	staleAfter = 10 * time.Minute
)

// Spares are sandboxes that are started ahead of the gradings that will use
// them, once each. A grading that ends leaves one like its own, for whichever
// grading next needs exactly that. They are known only to this process: after a
// crash they are removed with the run's other judges.
type Spares struct {
	prefix string
	// keepers is guarded by the judge's lock.
	keepers int
	// chores are the removals and starts that are under way.
	chores sync.WaitGroup

	mu sync.Mutex
	// idle has the oldest first.
	idle     []*spare
	starting int
	closed   bool
}

type spare struct {
	host *sandbox.Host
	spec sandbox.Spec
	box  *sandbox.Box
	// mounted is what each of the spec's host paths was when it started.
	mounted map[string]os.FileInfo
	since   time.Time
}

// KeepSpares returns the spares that all of the judge's callers share. The ids
// of their sandboxes start with the first caller's prefix. Release must follow
// the caller's last grading; the last one returns once they have been removed. If ctx
// has ended, it leaves that to the caller, who has agents to freeze first.
func (j *Judge) KeepSpares(ctx context.Context, prefix string) (spares *Spares, release func()) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.spares == nil {
		j.spares = &Spares{prefix: prefix}
	}
	spares = j.spares
	spares.keepers++
	return spares, func() {
		j.mu.Lock()
		spares.keepers--
		last := spares.keepers == 0
		if last {
			j.spares = nil
		}
		j.mu.Unlock()
		if last {
			spares.close(ctx)
		}
	}
}

func (s *Spares) close(ctx context.Context) {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	s.chores.Wait()
	for _, idle := range s.idle {
		if ctx.Err() != nil {
			idle.box.Close()
		} else {
			s.chores.Go(idle.remove)
		}
	}
	s.chores.Wait()
}

// use grades in a spare, or else in a sandbox that it starts. A spare that cannot
// be set up is passed over, since it may have died while it waited.
func (s *Spares) use(ctx context.Context, turn *turn, host *sandbox.Host, spec sandbox.Spec,
	setUp func(context.Context, *sandbox.Box) (boot string, err error), run func(ctx context.Context, box *sandbox.Box, boot string) error,
) error {
	if taken := s.take(ctx, host, spec); taken != nil {
		if boot, err := setUp(ctx, taken.box); err == nil {
			defer s.replace(ctx, taken, turn)
			return run(ctx, taken.box, boot)
		}
		taken.remove()
	}
	started, err := start(ctx, host, spec)
	if err != nil {
		return err
	}
	defer s.replace(ctx, started, turn)
	boot, err := setUp(ctx, started.box)
	if err != nil {
		return err
	}
	return run(ctx, started.box, boot)
}

// take returns a spare that a sandbox made from spec now would be the same as, or nil.
func (s *Spares) take(ctx context.Context, host *sandbox.Host, spec sandbox.Spec) *spare {
	s.mu.Lock()
	i := slices.IndexFunc(s.idle, func(idle *spare) bool { return idle.host == host && alike(idle.spec, spec) })
	if i < 0 {
		s.mu.Unlock()
		return nil
	}
	taken := s.idle[i]
	s.idle = slices.Delete(s.idle, i, i+1)
	s.mu.Unlock()
	if taken.mountsAreCurrent() && taken.box.Answers(ctx) {
		return taken
	}
	taken.remove()
	return nil
}

// alike leaves out the files, which are put in once a sandbox is taken.
func alike(a, b sandbox.Spec) bool {
	a.ID, a.Files = b.ID, b.Files
	return reflect.DeepEqual(a, b)
}

// replace removes a sandbox that has been used and starts a spare like it, while
// the verdict goes on its way. The turn keeps its place meanwhile, so that no
// more sandboxes are busy than the judge has places.
func (s *Spares) replace(ctx context.Context, used *spare, turn *turn) {
	leave := turn.hold()
	s.chores.Go(func() {
		defer leave()
		used.remove()
		if ctx.Err() != nil || !s.makeRoom() {
			return
		}
		spec := used.spec
		spec.ID, spec.Files = sandbox.UniqueID(s.prefix+"spare"), nil
		// It is not cancelled, since the engine might then make it after it was removed.
		started, err := start(context.WithoutCancel(ctx), used.host, spec)
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.starting--; err == nil { // Otherwise the next grading meets the fault, and reports it.
			s.idle = append(s.idle, started)
		}
	})
}

// makeRoom reserves a place for a spare, if one is wanted.
func (s *Spares) makeRoom() bool {
	s.mu.Lock()
	full := len(s.idle)+s.starting >= maxSpares
	if s.closed || full && (len(s.idle) == 0 || time.Since(s.idle[0].since) < staleAfter) {
		s.mu.Unlock()
		return false
	}
	if s.starting++; full {
		defer s.idle[0].remove()
		s.idle = slices.Delete(s.idle, 0, 1)
	}
	s.mu.Unlock()
	return true
}

// start returns a new sandbox once its guest has dialled in. It leaves nothing if it fails.
func start(ctx context.Context, host *sandbox.Host, spec sandbox.Spec) (_ *spare, err error) {
	s := &spare{host: host, spec: spec, mounted: map[string]os.FileInfo{}, since: time.Now()}
	for _, path := range spec.Mounts {
		s.mounted[path], _ = os.Stat(path) // The engine says what is wrong with it.
	}
	if s.box, err = host.Open(ctx, spec, sandbox.Options{}); err == nil {
		_, err = s.box.Boot(ctx)
	}
	if err != nil {
		s.remove()
		return nil, err
	}
	return s, nil
}

// mountsAreCurrent is false if a host path now names another file, which a mount does not follow.
func (s *spare) mountsAreCurrent() bool {
	for path, was := range s.mounted {
		if now, err := os.Stat(path); err != nil || !os.SameFile(was, now) {
			return false
		}
	}
	return true
}

func (s *spare) remove() {
	if s.box != nil {
		s.box.Close()
	}
	s.host.Discard(s.spec.ID)
}
