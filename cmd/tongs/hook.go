package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/tongs/tongs/cmd/internal/hook"
	"github.com/tongs/tongs/mcpserver/host"
	"github.com/tongs/tongs/mcpserver/host/config"
)

// hookMemory is how much the hook allocates before it collects garbage. It lives for
// some milliseconds, of which collecting would take a fifth.
const hookMemory = 512 << 20

func (c cli) hook() *cobra.Command {
	var home, workspace string
	cmd := &cobra.Command{
		Use:   "hook claude|cursor|gemini",
		Short: "Guard a client's own tools against accidents; `tongs init` installs it",
		Args:  arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			debug.SetGCPercent(-1)
			debug.SetMemoryLimit(hookMemory)
			load := func() (hook.Policy, error) { return hookPolicy(home, workspace) }
			return hook.Run(cmd.Context(), args[0], os.Stdin, cmd.OutOrStdout(), load)
		},
	}
	workspaceFlag(cmd, &workspace)
	cmd.Flags().StringVar(&home, "home", c.Dir, "Tongs' own `folder`, in place of TONGS_HOME")
	return cmd
}

// hookPolicy starts no plugin and opens no log, as it runs before each of an agent's calls.
func hookPolicy(home, workspace string) (p hook.Policy, _ error) {
	a, err := host.NewHome(host.Options{Dir: home})
	if err != nil {
		return p, err
	}
	f, err := config.Load(a.ConfigPath())
	if err != nil {
		return p, err
	}
	if p.Workspace, err = filepath.Abs(workspace); err != nil {
		return p, err
	}
	p.Private, p.Sanitizer = a.Private(f), a.Sanitizer
	p.Learn = func(ctx context.Context) error {
		refs, err := host.Referenced(f)
		return errors.Join(err, a.Preload(ctx, refs...))
	}
	p.Firewall, err = a.Firewall(f, p.Workspace)
	return p, err
}
