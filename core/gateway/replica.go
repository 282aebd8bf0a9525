package gateway

import (
	"context"
	"fmt"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/huddle/huddle/core/internal/fair"
)

const probeTimeout = time.Minute

// replica is one endpoint of a model.
type replica struct {
	pool *pool
	base *url.URL
	// slots is nil where concurrency has no cap.
	slots *fair.Slots
	// load counts agents' requests, and not probes.
	load load
	// answers counts every sign of life, and checking is set while one is asked for.
	answers  atomic.Int64
	checking atomic.Bool

	mu sync.Mutex
	// down is why the replica takes no requests, or nil.
	down               error
	servedAt, probedAt time.Time
	probing            *probe
}

// probe is one tiny completion, shared by all who ask while it is under way.
type probe struct {
	done chan struct{}
	err  error
}

func (r *replica) String() string { return r.base.Redacted() }

// usable reports whether the replica is up. If not, it sees that a probe is made now and then.
func (r *replica) usable() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.down != nil && time.Since(r.probedAt) >= r.pool.gateway.patience.recheck {
		r.startProbe()
	}
	return r.down == nil
}

func (r *replica) whyDown() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.down
}

func (r *replica) lastServed() time.Time {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.servedAt
}

// probe finds out whether the replica is up.
func (r *replica) probe(ctx context.Context) error {
	r.mu.Lock()
	p := r.startProbe()
	r.mu.Unlock()
	select {
	case <-p.done:
		return p.err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// startProbe needs the lock held.
func (r *replica) startProbe() *probe {
	if r.probing != nil {
		return r.probing
	}
	p, began := &probe{done: make(chan struct{})}, time.Now()
	r.probing = p
	r.pool.gateway.background.Go(func() {
		defer close(p.done)
		_, f := r.tryOut(r.pool.gateway.life)
		r.mu.Lock()
		defer r.mu.Unlock()
		r.probing, r.probedAt = nil, time.Now()
		// A probe that was stuck in the queue of a server that served others proves no fault.
		if f != nil && r.servedAt.Before(began) {
			p.err = fmt.Errorf("%s: %w", r, f)
		}
		r.down = p.err
	})
	return p
}

func (p *pool) probeTimeout() time.Duration { return min(p.model.Timeout, probeTimeout) }

// take waits for the agent's turn.
func (r *replica) take(ctx context.Context, agentID int64) (release func(), err error) {
	if r.slots == nil {
		return func() {}, context.Cause(ctx)
	}
	return r.slots.Take(ctx, agentID)
}

// tryOut sends a tiny request in each API that agents will use. It returns the last reply.
func (r *replica) tryOut(ctx context.Context) (got reply, f *fault) {
	for _, chat := range r.pool.probes() {
		if got, f = r.complete(ctx, chat.api, chat.body(0), r.pool.probeTimeout()); f != nil {
			if chat.api == responsesAPI {
				f.text = "at /responses, which responses = true asks for: " + f.text
			}
			return got, f
		}
	}
	r.markServing()
	return got, nil
}

func (r *replica) markServing() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.down, r.servedAt = nil, time.Now()
}
