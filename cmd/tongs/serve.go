package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/tongs/tongs/mcpserver"
	"github.com/tongs/tongs/mcpserver/host"
	"github.com/tongs/tongs/mcpserver/host/config"
	"github.com/tongs/tongs/mcpserver/tool"
	"github.com/tongs/tongs/runner/sandbox"
)

// ballast is never touched, and has the collector wait for that much more garbage. A server's
// heap is so small that it would else be collected every few calls.
const ballast = 8 << 20

// maxMessage returns the longest line that is read from a client. It lies well past
// the limit on arguments, which can then be refused without ending the session.
func (c cli) maxMessage() int {
	limit := 16 << 20
	if f, err := config.Load(c.ConfigPath()); err == nil { // serving reports a bad file
		limit += int(f.Limits.ArgumentsKiB) << 10
	}
	return limit
}

func (c cli) serve() *cobra.Command {
	var workspace string
	remote := host.HTTPOptions{Stdout: os.Stdout, Listening: func(url string) { c.Warn("serving " + url) }}
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve the tools to an MCP client on standard input and output, or to a team over HTTP",
		Args:  arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, stop := untilSignal(cmd.Context())
			defer stop()
			defer runtime.KeepAlive(make([]byte, ballast))
			overHTTP := cmd.Flags().Changed("http")
			switch {
			case overHTTP && sandbox.Inside():
				return errors.New("--http is not available inside a sandbox")
			case overHTTP:
				if cmd.Flags().Changed("workspace") {
					remote.Workspaces = workspace
				}
				return c.ServeHTTP(ctx, remote)
			case remote.TLSCert != "" || remote.TLSKey != "":
				return errors.New("--tls-cert and --tls-key need --http")
			case sandbox.Inside():
				return relay(ctx, os.Stdin, os.Stdout)
			}
			h, err := c.Open(workspace)
			if err != nil {
				return err
			}
			session := h.Tools().Session(nil)
			defer session.Close()
			if err := h.Tools().Config().Gate.Share(ctx, session.Session, false); err != nil {
				c.warn(fmt.Errorf("this session does not share its client's label: %w", err))
			}
			return h.Serve(ctx, mcpserver.Stream{Reader: os.Stdin, Writer: os.Stdout, MaxLineLength: c.maxMessage()}, mcpserver.Peer{Session: session.Session, Elicit: true})
		},
	}
	workspaceFlag(cmd, &workspace)
	cmd.Flag("workspace").Usage += "; with --http, the one that holds a folder for each client, by default TONGS_HOME-workspaces"
	cmd.Flags().StringVar(&remote.Address, "http", "", "serve those who have a token at this `address`, such as 127.0.0.1:8080")
	cmd.Flags().StringVar(&remote.TLSCert, "tls-cert", "", "the server's certificate chain, a PEM `file`; needed unless on loopback")
	cmd.Flags().StringVar(&remote.TLSKey, "tls-key", "", "its private key, a PEM `file`")
	c.toolsetsFlag(cmd)
	return cmd
}

func (c cli) toolsetsFlag(cmd *cobra.Command) {
	const usage = "offer these `sets` of workspace tools in place of the configured ones: none, read, files, code, safe or all"
	cmd.Flags().Func("toolsets", usage, func(text string) error {
		c.Toolsets = new(tool.Toolsets)
		return c.Toolsets.UnmarshalText([]byte(text))
	})
}

func workspaceFlag(cmd *cobra.Command, dir *string) {
	cmd.Flags().StringVar(dir, "workspace", ".", "the `folder` that tools are confined to")
}

// untilSignal lets a command clean up when it is told to end.
func untilSignal(ctx context.Context) (context.Context, context.CancelFunc) {
	surviveBrokenPipes()
	return signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
}

// surviveBrokenPipes turns a reader that has gone into an error, where the signal
// would end the process before it has cleaned up. Unlike signal.Ignore, this does
// not pass on to children.
func surviveBrokenPipes() { signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) }
