package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/huddle/huddle/core/plaintext"
)

// app is what every command shares. Results go to out, and all else to log.
type app struct {
	out, log io.Writer
	// began is set once the arguments have been accepted.
	began bool

	dataDir   string
	json      bool
	address   string
	tokenFile string
	caFile    string
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "huddle",
		Short:         "Run teams of LLM agents on a task, and find out which way of organising them wins",
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(*cobra.Command, []string) (err error) {
			a.began = true
			a.dataDir, err = chooseDataDir(a.dataDir)
			return err
		},
	}
	flags := root.PersistentFlags()
	flags.StringVar(&a.dataDir, "data-dir", "", "the `folder` where state lives (default $HUDDLE_DATA_DIR, or ~/.local/state/huddle)")
	flags.BoolVar(&a.json, "json", false, "print the result as JSON")
	flags.StringVar(&a.address, "address", os.Getenv("HUDDLE_ADDRESS"), "the `URL` of a daemon that serves TCP, in place of --data-dir")
	flags.StringVar(&a.tokenFile, "token-file", "", "the `file` with the token for TCP (default $HUDDLE_TOKEN)")
	flags.StringVar(&a.caFile, "ca-cert", "", "a PEM `file` of certificates to trust for --address")

	cobra.EnableCommandSorting = false
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, command := range commands {
			command.GroupID = title
			root.AddCommand(command)
		}
	}
	group("Prepare:", a.demoCommand(), a.initCommand(), a.validateCommand(), a.planCommand(), a.tasksCommand(), a.gradeCommand(), a.doctorCommand())
	group("Run:", a.runCommand(), a.serveCommand(), a.pauseCommand(), a.resumeCommand(), a.stopCommand())
	group("Look:", a.statusCommand(), a.logsCommand(), a.forumCommand(), a.reportCommand(), a.usageCommand(), a.exportCommand(), a.gpusCommand())
	group("Extend:", append(a.scaffoldCommands(), a.authorCommands()...)...)
	group("Tidy:", a.removeCommand(), a.gcCommand(), a.backupCommand())
	root.SetFlagErrorFunc(suggestFlag)
	addExamples(root)
	return root
}

func chooseDataDir(given string) (string, error) {
	switch {
	case given != "":
	case os.Getenv("HUDDLE_DATA_DIR") != "":
		given = os.Getenv("HUDDLE_DATA_DIR")
	case os.Getenv("XDG_STATE_HOME") != "":
		given = filepath.Join(os.Getenv("XDG_STATE_HOME"), "huddle")
	default:
		given = filepath.Join(os.Getenv("HOME"), ".local", "state", "huddle")
	}
	return filepath.Abs(given)
}

// arguments accepts from least to most, and says what is wanted otherwise.
func arguments(least, most int) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return fmt.Errorf("wrong number of arguments; the form is: huddle %s", command.Use)
		}
		return nil
	}
}

func optional(args []string, i int) string {
	if i < len(args) {
		return args[i]
	}
	return ""
}

// print writes a result: as JSON if that was asked for, and otherwise by text.
func (a *app) print(result any, text func()) error {
	if !a.json {
		text()
		return nil
	}
	return a.writeJSON(result, "  ")
}

func (a *app) writeJSON(value any, indent string) error {
	text, err := plaintext.JSON(value, indent)
	if err == nil {
		_, err = io.WriteString(a.out, text)
	}
	return err
}

func (a *app) say(line string) { fmt.Fprintln(a.log, plaintext.Clean(line)) }
