package config

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/huddle/huddle/core/experiment"
	"github.com/huddle/huddle/core/pluginhost"
)

// launchesAtOnce bounds how many plugins are started together to describe themselves.
const launchesAtOnce = 4

// PluginSummary is an entry of `huddle plugins`.
type PluginSummary struct {
	Name     string               `json:"name"`
	Origin   Origin               `json:"origin"`
	Command  []string             `json:"command"`
	SHA256   string               `json:"sha256"`
	Kinds    []string             `json:"kinds"`
	Version  string               `json:"version"`
	Settings []pluginhost.Setting `json:"settings"`
	// Error is why it cannot be used, or empty.
	Error string `json:"error"`
}

// Summarize starts each plugin, to describe itself. It fails only if ctx ends.
func Summarize(ctx context.Context, plugins []Plugin) ([]PluginSummary, error) {
	summaries := make([]PluginSummary, len(plugins))
	var group errgroup.Group
	group.SetLimit(launchesAtOnce)
	for i, plugin := range plugins {
		group.Go(func() error {
			summaries[i] = summarize(ctx, plugin)
			return context.Cause(ctx)
		})
	}
	return summaries, group.Wait()
}

func summarize(ctx context.Context, plugin Plugin) PluginSummary {
	var description pluginhost.Description
	err := plugin.Err
	if err == nil {
		host := pluginhost.New(map[string]experiment.Plugin{plugin.Name: plugin.Plugin}, 0, nil)
		defer host.Close()
		description, err = host.Describe(ctx, plugin.Name)
	}
	summary := PluginSummary{
		Name: plugin.Name, Origin: plugin.Origin, Command: append([]string{}, plugin.Command...), SHA256: plugin.SHA256,
		Kinds: description.Kinds(), Version: description.Version, Settings: append([]pluginhost.Setting{}, description.Settings...),
	}
	if err != nil {
		summary.Error = pluginhost.Reason(err).Error()
	}
	return summary
}
