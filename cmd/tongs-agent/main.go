// Command tongs-agent is an assistant for any OpenAI-compatible model, whose only
// way to a tool is through Tongs' gate.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/tongs/tongs/internal/screen"
	"github.com/tongs/tongs/mask"
	"github.com/tongs/tongs/mcpserver/host"
	"github.com/tongs/tongs/runner/sandbox"
)

func main() {
	sandbox.Init()
	os.Exit(run())
}

// A cli is the commands' shared state.
type cli struct {
	*host.Home
	settings
}

func run() int {
	a, err := host.NewHome(host.Options{})
	if err != nil {
		fmt.Fprintln(os.Stderr, "tongs-agent:", screen.Line(err.Error()))
		return 1
	}
	// A reader that has gone is then an error, and leases are still revoked.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), endingSignals()...)
	defer stop()
	c := &cli{Home: a}
	root, stdout := c.root(), &screen.Output{To: os.Stdout}
	root.SetOut(stdout)
	err = cmp.Or(root.ExecuteContext(ctx), stdout.Err())
	if err := a.Close(); err != nil {
		c.warn(err)
	}
	switch {
	case ctx.Err() != nil:
		return 130
	case err != nil:
		c.warn(err)
		return 1
	}
	return 0
}

// endingSignals leaves a hang-up ignored, as it is under nohup.
func endingSignals() []os.Signal {
	if signal.Ignored(syscall.SIGHUP) {
		return []os.Signal{os.Interrupt, syscall.SIGTERM}
	}
	return []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP}
}

func (c *cli) root() *cobra.Command {
	chat := c.chat()
	root := &cobra.Command{
		Use:   "tongs-agent",
		Short: "An assistant for your own model, whose every call passes Tongs' gate",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 { // not quoted, as it may be a prompt with a secret
				return errors.New("unknown command; there are chat, run, tools, models and notes")
			}
			return nil
		},
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error { return c.settle(cmd) },
		RunE:              chat.RunE,
		Version:           host.Version(),
		SilenceErrors:     true,
		SilenceUsage:      true,
	}
	root.SetFlagErrorFunc(func(*cobra.Command, error) error { // the parser would quote such a prompt
		return errors.New("a flag is unknown or lacks its value; see --help, and put -- before a prompt that starts with a dash")
	})
	c.declare(root)
	root.AddCommand(chat, c.run(), c.tools(), c.models(), c.notes())
	return root
}

func (c *cli) masked(text string) string {
	text, _ = mask.String(c.Sanitizer, text, mask.Options{})
	return text
}

func (c *cli) warn(err error) {
	fmt.Fprintln(os.Stderr, "tongs-agent:", screen.Line(c.masked(err.Error())))
}

// arguments checks their number. It does not quote one too many, which may be a secret.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return fmt.Errorf("usage: %s", cmd.UseLine())
		}
		return nil
	}
}
