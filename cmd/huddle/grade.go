package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/huddle/huddle/core/console"
	"github.com/huddle/huddle/core/experiment"
	"github.com/huddle/huddle/core/judge"
	"github.com/huddle/huddle/core/plaintext"
	"github.com/huddle/huddle/core/pluginhost"
	"github.com/huddle/huddle/core/scheduler"
	"github.com/huddle/huddle/core/store"
	"github.com/huddle/huddle/hcl/config"
)

// withScratch lends a temporary folder, and engines that keep their files in it.
func withScratch(do func(dir string, engines *scheduler.Engines) error) error {
	dir, err := os.MkdirTemp("", "huddle-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	engines := scheduler.NewEngines(dir, strings.ToLower(rand.Text()[:8]))
	defer engines.Close()
	return do(dir, engines)
}

func (a *app) gradeCommand() *cobra.Command {
	var flags fileFlags
	var name string
	command := &cobra.Command{
		Use:   "grade FILE --task NAME DIR",
		Short: "Grade a folder as an agent's submission would be",
		Long:  "Grade a folder as an agent's submission would be.\nThe exit status is 0 for a valid or an invalid one, and 1 if the grader failed.",
		Args:  arguments(2, 2),
		RunE: func(command *cobra.Command, args []string) error {
			if info, err := os.Stat(args[1]); err != nil || !info.IsDir() {
				return usageError("%s is not a folder; name the one that holds the files to grade", args[1])
			}
			file, err := a.load(command.Context(), flags, args[0], true)
			if err != nil {
				return err
			}
			task, err := chooseTask(file.Base.Tasks, name)
			if err != nil {
				return err
			}
			return a.grade(command.Context(), &file.Base, task, args[1])
		},
	}
	flags.add(command, false)
	command.Flags().StringVar(&name, "task", "", "the `name` of the task, if the file has several")
	return command
}

func chooseTask(tasks []experiment.Task, name string) (*experiment.Task, error) {
	var names []string
	for i, task := range tasks {
		if task.Name == name || name == "" && len(tasks) == 1 {
			return &tasks[i], nil
		}
		names = append(names, task.Name)
	}
	return nil, usageError("give --task one of the file's tasks: %s", plaintext.Truncate(strings.Join(names, ", "), 500))
}

func (a *app) grade(ctx context.Context, plan *experiment.Plan, task *experiment.Task, dir string) error {
	return withScratch(func(scratch string, engines *scheduler.Engines) error {
		plugins := pluginhost.New(plan.Plugins, plan.Limits.PluginCall, slog.New(slog.DiscardHandler))
		defer plugins.Close()
		verdict, err := judge.New(judge.Options{
			Benchmarks: plugins, Limits: plan.Limits, Blobs: store.NewBlobs(scratch, scratch), Scratch: scratch, Sandboxes: engines.Sandboxes(plan, a.say),
			Lender: engines.Lender(plan),
		}).GradeFolder(ctx, "grade", task, dir)
		if err == nil {
			err = a.print(verdict, func() { a.writeVerdict(verdict) })
		}
		if err == nil && verdict.Status == experiment.Error {
			err = fmt.Errorf("the grader failed: %s", verdict.Log)
		}
		return err
	})
}

func (a *app) writeVerdict(verdict experiment.Verdict) {
	rows := [][]string{{"status", string(verdict.Status)}}
	if verdict.Score != nil {
		rows = append(rows, []string{"score", fmt.Sprint(*verdict.Score)})
	}
	for _, name := range slices.Sorted(maps.Keys(verdict.Metrics)) {
		rows = append(rows, []string{name, fmt.Sprint(verdict.Metrics[name])})
	}
	console.WriteTable(a.out, rows)
	if verdict.Feedback != "" {
		fmt.Fprintf(a.out, "\n%s\n", plaintext.Clean(verdict.Feedback))
	}
}

func (a *app) doctorCommand() *cobra.Command {
	flags := fileFlags{partial: true}
	command := &cobra.Command{
		Use:   "doctor FILE",
		Short: "Check the tasks, engine, images, models, graders, disk and capacity that a run would need",
		Long: "Check what a run would need, and list all that is missing, for every experiment unless one is named.\n" +
			"Images are fetched, and graders tried, only once nothing else is wrong.",
		Args: arguments(1, 1),
		RunE: func(command *cobra.Command, args []string) error {
			file, diagnostics, err := flags.load(command.Context(), args[0], false)
			if err != nil {
				return err
			}
			if file == nil {
				return a.reject(diagnostics)
			}
			plans := file.Plans
			if flags.experiment != "" {
				plan, err := file.Experiment(flags.experiment)
				if err != nil {
					return usageError("%v", err)
				}
				plans = []*experiment.Plan{plan}
			} else if len(plans) == 0 {
				plans = []*experiment.Plan{&file.Base}
			}
			warnings := slices.DeleteFunc(diagnostics, func(d config.Diagnostic) bool { return d.Severity == config.Error })
			if err := warnings.WriteText(a.log); err != nil {
				return err
			}
			return a.doctor(command.Context(), plans, file.Unloaded)
		},
	}
	flags.add(command, true)
	return command
}

func (a *app) doctor(ctx context.Context, plans []*experiment.Plan, blocks []config.Unloaded) error {
	var unloaded []scheduler.Unloaded
	for _, block := range blocks {
		unloaded = append(unloaded, scheduler.Unloaded(block))
	}
	return withScratch(func(_ string, engines *scheduler.Engines) error {
		exam := scheduler.Exam{Name: "doctor", Engines: engines, DataDir: a.dataDir, Simulators: simulators(), Log: slog.New(slog.DiscardHandler), Progress: a.say}
		checks := scheduler.Diagnose(ctx, exam, plans, unloaded)
		fit := !slices.ContainsFunc(checks, func(check scheduler.Check) bool { return check.Result == scheduler.Failed })
		err := a.print(map[string]any{"ok": fit, "checks": checks}, func() {
			var rows [][]string
			for _, check := range checks {
				rows = append(rows, []string{string(check.Result), check.Subject, check.Detail})
			}
			console.WriteTable(a.out, rows)
		})
		switch {
		case unloaded != nil:
			return &exitError{status: exitUsage}
		case !fit:
			return &exitError{status: exitFailed}
		}
		return err
	})
}
