//go:build bench

package bench_test

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/client"
	"golang.org/x/sync/errgroup"

	"github.com/huddle/huddle/core/experiment"
	"github.com/huddle/huddle/core/testenv"
)

// timeToFirstRequests is from the launch of `huddle run` until each of so many solo
// agents in Docker has asked the model. Their containers are gone when it returns.
func timeToFirstRequests(t *testing.T, agents int) (took time.Duration) {
	t.Helper()
	if !t.Run("huddle", func(t *testing.T) {
		c := newCrowd(t, crowdSetup{docker: true, agents: agents})
		took = c.run()
		c.advance(1)
		c.audit(1)
	}) {
		t.FailNow()
	}
	return took
}

// timeToBareContainers creates and starts containers with no network, volume or limit, eight at
// a time. Stripped ones are spared the engine's network setup, as Huddle's are.
func timeToBareContainers(t *testing.T, containers int, stripped bool) time.Duration {
	t.Helper()
	testenv.NeedDocker(t)
	engine, err := client.NewClientWithOpts(client.FromEnv, client.WithAPIVersionNegotiation())
	if err != nil {
		t.Fatal(err)
	}
	defer engine.Close()
	ctx := context.Background()
	var made sync.Map
	each := func(do func(i int) error) {
		var group errgroup.Group
		group.SetLimit(8)
		for i := range containers {
			group.Go(func() error { return do(i) })
		}
		if err := group.Wait(); err != nil {
			t.Error(err)
		}
	}
	began := time.Now()
	each(func(i int) error {
		config := &container.Config{Image: experiment.MinimalImage, Cmd: []string{"sleep", "600"}, NetworkDisabled: stripped, Labels: map[string]string{"huddle.bench": "bare"}}
		created, err := engine.ContainerCreate(ctx, config, &container.HostConfig{NetworkMode: "none"}, nil, nil, "")
		if err != nil {
			return err
		}
		made.Store(i, created.ID)
		return engine.ContainerStart(ctx, created.ID, container.StartOptions{})
	})
	took := time.Since(began)
	each(func(i int) error {
		if id, ok := made.Load(i); ok {
			return engine.ContainerRemove(ctx, id.(string), container.RemoveOptions{Force: true})
		}
		return nil
	})
	return took
}

func TestStartingAgents(t *testing.T) {
	agents := sized(100, 8)
	var ours, bare, stripped []time.Duration
	for range sized(3, 1) {
		bare = append(bare, timeToBareContainers(t, agents, false))
		ours = append(ours, timeToFirstRequests(t, agents))
		stripped = append(stripped, timeToBareContainers(t, agents, true))
	}
	t.Log("Huddle:", ours, "bare:", bare, "stripped:", stripped)
	work, took, least := fmt.Sprintf("%d agents in Docker, from run to every first request", agents), duration(median(ours)), duration(median(stripped))
	within(t, work, took, "bare containers", duration(median(bare)), 1.25)
	beside(work, took, "bare, with no network setup", least, fmt.Sprintf("%.2fx", took.value/least.value))
}
