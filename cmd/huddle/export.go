package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/huddle/huddle/core/api"
	"github.com/huddle/huddle/core/archive"
	"github.com/huddle/huddle/core/console"
	"github.com/huddle/huddle/core/plaintext"
	"github.com/huddle/huddle/core/store"
)

func (a *app) exportCommand() *cobra.Command {
	var among api.Among
	var out string
	var trajectories bool
	command := &cobra.Command{
		Use:   "export [RUN] [DIR]",
		Short: "Write out the best submission of each task, or the agents' trajectories",
		Long:  "Write out the best submission of each task, into a new or empty folder (by default, best-RUN).\nWhere the run has several tasks, each gets a folder of its own within that.\nWith --trajectories, write an ATIF file for each agent instead (by default, into trajectories-RUN).",
		Args:  arguments(0, 2),
		RunE: a.connected(reading, func(ctx context.Context, c connection, args []string) error {
			if out != "" && len(args) == 2 {
				return usageError("give the folder once")
			}
			status, err := c.Status(ctx, optional(args, 0))
			if refusal, ok := errors.AsType[*api.Error](err); ok && len(args) == 1 && out == "" {
				refusal.Message += "; if that is the folder to write to, give it as --out"
			}
			if err != nil {
				return err
			}
			prefix := "best-"
			if trajectories {
				prefix = "trajectories-"
			}
			dir := cmp.Or(out, optional(args, 1), prefix+status.ID)
			if entries, err := os.ReadDir(dir); len(entries) > 0 || err != nil && !errors.Is(err, fs.ErrNotExist) {
				return usageError("%s is not an empty folder; name a new one", dir)
			}
			if trajectories {
				return a.exportTrajectories(ctx, c.Client, status.ID, among, dir)
			}
			severalTasks := among.Task+among.Team == "" && status.Arms[0].Task != status.Arms[len(status.Arms)-1].Task
			best, err := exportBest(ctx, c.Client, status.ID, among, dir, severalTasks)
			if err == nil && len(best) == 0 {
				err = errors.New("there is no valid submission to export")
			}
			return a.printOr(err, best, func() { a.writeExported(best) })
		}),
	}
	flags := command.Flags()
	flags.StringVarP(&out, "out", "o", "", "the `folder` to write to, in place of DIR")
	flags.StringVar(&among.Task, "task", "", "only the task with this `name`")
	flags.StringVar(&among.Arm, "arm", "", "only the arm with this `name`")
	flags.StringVar(&among.Team, "team", "", "only this team, as `TASK/ARM/NUMBER`")
	flags.BoolVar(&trajectories, "trajectories", false, "write each agent's transcript and usage as ATIF v1.8, in place of the best submission")
	return command
}

// exported is a submission that has been written out.
type exported struct {
	store.Entrant
	Path      string `json:"path"`
	Simulated bool   `json:"simulated"`
}

func exportBest(ctx context.Context, client *api.Client, runID string, among api.Among, dir string, folderPerTask bool) ([]exported, error) {
	written := []exported{}
	status, err := client.Status(ctx, runID)
	if err != nil {
		return written, err
	}
	entrants, err := client.Best(ctx, runID, among)
	for _, entrant := range entrants {
		path := dir
		if folderPerTask {
			path = filepath.Join(dir, filepath.Join("/", entrant.Task))
		}
		files, err := client.Files(ctx, runID, entrant.Submission)
		if err == nil {
			err = errors.Join(archive.Unpack(path, files), files.Close())
		}
		if err != nil {
			return written, fmt.Errorf("write %s: %w", path, err)
		}
		written = append(written, exported{Entrant: entrant, Path: path, Simulated: status.Simulated})
	}
	return written, err
}

func (a *app) writeExported(best []exported) {
	for _, each := range best {
		label, path := "", each.Path
		if each.Simulated {
			label = ", simulated"
		}
		if !each.Counted {
			label += "; its team has no score in the report"
		}
		if entries, _ := os.ReadDir(path); len(entries) == 1 {
			path = filepath.Join(path, entries[0].Name())
		}
		fmt.Fprintf(a.out, "Best of %s (score %s, by %s/%s%s):\n  %s\n", each.Task, console.Score(&each.Score), each.Team, each.Seat, label, plaintext.Line(path))
	}
}
