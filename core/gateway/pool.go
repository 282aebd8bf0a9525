package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/huddle/huddle/core/experiment"
	"github.com/huddle/huddle/core/internal/fair"
)

const (
	// assumedWindow is the context window of a model that nothing is known about.
	assumedWindow  = 32768
	defaultTimeout = 30 * time.Minute
	// defaultIdleTimeout is long, since a server may hold a tool call back until it is whole.
	defaultIdleTimeout = 10 * time.Minute
)

// pool is one model and its replicas.
type pool struct {
	gateway  *Gateway
	name     string
	model    experiment.Model
	key      string
	replicas []*replica
	// window is the model's setting, or else what [Gateway.Check] found.
	window atomic.Int64
}

func newPool(g *Gateway, name string, model experiment.Model, key string) (*pool, error) {
	if len(model.Endpoints) == 0 {
		return nil, errors.New("it has no endpoints; give one such as http://gpu1:8000/v1")
	}
	model.Timeout = cmp.Or(model.Timeout, defaultTimeout)
	model.IdleTimeout = cmp.Or(model.IdleTimeout, defaultIdleTimeout)
	model.Name = cmp.Or(model.Name, model.Simulate)
	p := &pool{gateway: g, name: name, model: model, key: key}
	p.window.Store(int64(cmp.Or(model.ContextWindow, assumedWindow)))
	for i, endpoint := range model.Endpoints {
		base, err := url.Parse(endpoint)
		if err != nil || (base.Scheme != "http" && base.Scheme != "https") || base.Host == "" {
			return nil, fmt.Errorf("endpoint %d is not an address such as http://gpu1:8000/v1", i+1)
		}
		r := &replica{pool: p, base: base}
		if model.Concurrency > 0 {
			r.slots = fair.NewSlots(model.Concurrency)
		}
		p.replicas = append(p.replicas, r)
	}
	return p, nil
}

// choose returns the replica for an agent's place, or nil if all are down. The
// agents of a replica that is down are spread over the others, each always to
// the same one. Only a probe brings it back, so no agent waits on a dead server.
func (p *pool) choose(place int) *replica {
	n := len(p.replicas)
	if home := p.replicas[place%n]; home.usable() {
		return home
	}
	var up []*replica
	for _, r := range p.replicas {
		if r.usable() {
			up = append(up, r)
		}
	}
	if len(up) == 0 {
		return nil
	}
	return up[place/n%len(up)]
}

// probeAll returns nil as soon as one replica passes a probe.
func (p *pool) probeAll(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	results := make(chan error, len(p.replicas))
	for _, r := range p.replicas {
		go func() { results <- r.probe(ctx) }()
	}
	var errs []error
	for range p.replicas {
		err := <-results
		if err == nil {
			return nil
		}
		errs = append(errs, err)
	}
	return cmp.Or(context.Cause(ctx), errors.Join(errs...))
}

// whyDown is nil if some replica is up. closed means that all refuse connections.
func (p *pool) whyDown() (closed bool, err error) {
	closed = true
	for _, r := range p.replicas {
		cause := r.whyDown()
		if cause == nil {
			return false, nil
		}
		f, failed := errors.AsType[*fault](cause)
		closed, err = closed && failed && f.closed, errors.Join(err, cause)
	}
	return closed, err
}

// silence is how long no replica has served anything, counting from no earlier than start.
func (p *pool) silence(start time.Time) time.Duration {
	silence := time.Since(start)
	for _, r := range p.replicas {
		silence = min(silence, time.Since(r.lastServed()))
	}
	return silence
}
