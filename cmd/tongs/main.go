// Command tongs lets AI agents use credentials without seeing them. It parses
// its arguments and assembles the public packages; the work is done there.
package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tongs/tongs/internal/screen"
	"github.com/tongs/tongs/mcpserver/host"
	"github.com/tongs/tongs/runner/sandbox"
)

func main() {
	sandbox.Init()
	os.Exit(run())
}

// A cli is the commands' shared state.
type cli struct{ *host.Home }

// An exit ends the program with a code, and a message if it has one.
type exit struct {
	code int
	err  error
}

func (e exit) Error() string { return fmt.Sprint(e.err) }

func run() int {
	a, err := host.NewHome(host.Options{})
	if err != nil {
		fmt.Fprintln(os.Stderr, "tongs:", screen.Line(err.Error()))
		return failureCode()
	}
	c := cli{a}
	root, stdout := c.root(), &screen.Output{To: os.Stdout}
	root.SetOut(stdout)
	err = cmp.Or(root.Execute(), stdout.Err())
	if err := a.Close(); err != nil {
		c.warn(err)
	}
	if err == nil {
		return 0
	}
	e, ok := errors.AsType[exit](err)
	if !ok {
		e = exit{failureCode(), err}
	}
	if e.err != nil {
		c.warn(e.err)
	}
	return e.code
}

// failureCode is 2 for the commands whose 1 means something else: from scan, that it
// has findings, and from hook, that the client may go ahead with its call.
func failureCode() int {
	if isCommand("scan") || isCommand("hook") {
		return 2
	}
	return 1
}

func isCommand(name string) bool { return len(os.Args) > 1 && os.Args[1] == name }

func (c cli) root() *cobra.Command {
	root := group("tongs", "Let AI agents use credentials without seeing them")
	root.Long = root.Short + `.

Start in your project's folder:
  tongs secret import --rewrite   Move the secrets of your .env files into the store
  tongs init                      Connect the agent clients that you have
  tongs run -- npm test           Start your own programs like this from then on
  tongs doctor                    Check all of it`
	task := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
		}
		root.AddCommand(commands...)
	}
	root.Version, root.SilenceErrors, root.SilenceUsage = host.Version(), true, true
	root.PersistentPreRunE = refuseInside
	if isCommand("hook") { // which runs before each of an agent's calls, and would pay for all the others
		root.AddCommand(c.hook())
		return root
	}
	task("Set up", c.initClient(), c.secret(), c.resolver(), c.doctor())
	task("Give an agent access", c.service(), c.login(), c.logout(), c.command(), c.database(), c.mcp())
	task("Do your own work", c.run(), c.call(), c.scan(), c.mask())
	task("Approve and review", c.approve(), c.dashboard(), c.audit(), c.gate(), c.sandbox())
	task("Serve a client or a team", c.serve(), c.token(), c.hook())
	root.InitDefaultCompletionCmd()
	if completion, _, err := root.Find([]string{"completion"}); err == nil { // or a mistyped shell's script is the help
		completion.Args, completion.RunE = noOtherCommand, showHelp
	}
	return root
}

func (c cli) warn(err error) { c.Warn(err.Error()) }

// group makes a command that only holds others.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: short, Args: noOtherCommand, RunE: showHelp}
	cmd.AddCommand(commands...)
	return cmd
}

func showHelp(cmd *cobra.Command, _ []string) error { return cmd.Help() }

// noOtherCommand fails on a mistyped command. It does not quote it, as it may be a secret.
func noOtherCommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	var names []string
	for _, sub := range cmd.Commands() {
		if sub.IsAvailableCommand() {
			names = append(names, sub.Name())
		}
	}
	return fmt.Errorf("unknown command; `%s` has %s", cmd.CommandPath(), strings.Join(names, ", "))
}

// arguments checks their number. It does not quote one too many, which is often a secret.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return fmt.Errorf("usage: %s", cmd.UseLine())
		}
		return nil
	}
}
