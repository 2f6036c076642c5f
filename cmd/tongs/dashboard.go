package main

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/tongs/tongs/cmd/internal/dashboard"
	"github.com/tongs/tongs/mcpserver/host/config"
	"github.com/tongs/tongs/scanner"
)

func (c cli) dashboard() *cobra.Command {
	var opts dashboard.Options
	cmd := &cobra.Command{
		Use:   "dashboard",
		Short: "See what agents did, and approve what they want to do, in a browser",
		Args:  arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, stop := untilSignal(cmd.Context())
			defer stop()
			opts.Scan = func(ctx context.Context, yield func(scanner.Finding) bool) (scanner.Summary, error) {
				return c.scanWorkspace(ctx, opts.Workspace, yield)
			}
			server, err := dashboard.Listen(c.Home, opts)
			if err != nil {
				return err
			}
			fmt.Fprintln(os.Stderr, "Open this link within 10 minutes. It works once: press Enter for another, and Ctrl+C to stop.")
			fmt.Fprintln(cmd.OutOrStdout(), server.Link())
			go func() {
				runOnInBackground()
				for lines := bufio.NewScanner(cmd.InOrStdin()); lines.Scan(); {
					fmt.Fprintln(cmd.OutOrStdout(), server.Link())
				}
			}()
			return server.Serve(ctx)
		},
	}
	cmd.Flags().StringVar(&opts.Listen, "listen", "127.0.0.1:0", "the loopback `address`; port 0 picks a free one")
	cmd.Flags().StringVar(&opts.Workspace, "workspace", ".", "the `folder` to scan")
	return cmd
}

// scanWorkspace is `tongs scan` with the configuration's rules.
func (c cli) scanWorkspace(ctx context.Context, dir string, yield func(scanner.Finding) bool) (scanner.Summary, error) {
	f, err := config.Load(c.ConfigPath())
	if err != nil {
		return scanner.Summary{}, err
	}
	rules, err := c.ScannerRules(f)
	if err != nil {
		return scanner.Summary{}, err
	}
	return c.scanSource(ctx, scanFlags{path: filepath.Clean(dir) + string(filepath.Separator)}, scanner.Options{Rules: rules}, yield)
}
