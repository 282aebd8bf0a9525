package web

import (
	"context"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/huddle/huddle/core/experiment"
	"github.com/huddle/huddle/core/store"
)

// latestCalls is how many of each agent's model calls tell how it is being served.
const latestCalls = 5

// service sums up some model calls.
type service struct {
	Calls         int     `json:"calls"`
	Failed        int     `json:"failed"`
	QueuedSeconds float64 `json:"queued_seconds"`
	ServedSeconds float64 `json:"served_seconds"`
}

func (s *service) add(call store.BrowsedCall) {
	s.Calls++
	s.QueuedSeconds += call.Queued.Seconds()
	s.ServedSeconds += call.Served.Seconds()
	if call.Error != "" {
		s.Failed++
	}
}

// replica is one endpoint of a model, as the latest calls found it.
type replica struct {
	service
	Model string `json:"model"`
	// Endpoint is empty for a simulated model.
	Endpoint string `json:"endpoint"`
	// Agents counts those at work whose last call went to it.
	Agents int `json:"agents"`
	// LastError is empty if its last call was answered.
	LastError string    `json:"last_error"`
	LastCall  time.Time `json:"last_call,omitzero"`
}

func (d *dashboard) queues(ctx context.Context, r request) (any, error) {
	plan, err := d.Store.Plan(ctx, r.run.ID) // Afresh, for its endpoints.
	if err != nil {
		return nil, err
	}
	queues, err := d.Store.BrowseQueues(ctx, r.run)
	if err != nil {
		return nil, err
	}
	calls, err := d.Store.BrowseLatestCalls(ctx, r.run.ID, latestCalls)
	calls = slices.DeleteFunc(calls, func(call store.BrowsedCall) bool { return strings.HasPrefix(call.Error, experiment.CutOffPrefix) })
	served := map[string]*service{}
	for _, arm := range plan.Arms {
		served[arm.Name] = &service{}
	}
	for _, call := range calls {
		served[call.Arm].add(call)
	}
	return object{"queues": queues, "served": served, "replicas": replicas(plan, calls), "latest_calls": latestCalls, "gradings": plan.Limits.Gradings}, err
}

// replicas lists a plan's, given calls in order of time. Calls to an endpoint that has been replaced are left out.
func replicas(plan *experiment.Plan, calls []store.BrowsedCall) []*replica {
	var all []*replica
	for _, name := range slices.Sorted(maps.Keys(plan.Models)) {
		if plan.Models[name].Simulate != "" {
			all = append(all, &replica{Model: name})
		}
		for _, endpoint := range plan.Models[name].Endpoints {
			if address, err := url.Parse(endpoint); err == nil {
				all = append(all, &replica{Model: name, Endpoint: address.Redacted()})
			}
		}
	}
	last := map[int64]*replica{}
	for _, call := range calls {
		model := plan.Arm(call.Arm).Model
		i := slices.IndexFunc(all, func(r *replica) bool { return r.Model == model && (r.Endpoint == "" || r.Endpoint == call.Endpoint) })
		if i < 0 {
			continue
		}
		all[i].add(call)
		if all[i].LastError, all[i].LastCall = call.Error, call.Time; call.Working {
			last[call.AgentID] = all[i]
		}
	}
	for _, r := range last {
		r.Agents++
	}
	return all
}
