package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"github.com/tongs/tongs/firewall/gate"
	"github.com/tongs/tongs/mcpserver"
	"github.com/tongs/tongs/mcpserver/tool"
	"github.com/tongs/tongs/runner"
	"github.com/tongs/tongs/runner/sandbox"
	"github.com/tongs/tongs/runner/service"
)

// sandboxFlags lets cmd fill in c's sandbox, hosts and ports.
func sandboxFlags(cmd *cobra.Command, c *runner.Confinement) {
	var hosts []string
	var ports []uint
	cmd.Flags().UintSliceVar(&ports, "port", nil, "open this `port` of a sandboxed server on 127.0.0.1")
	cmd.Flags().BoolVar(&c.Sandbox, "sandbox", false, "run it with no network but the proxy, and no sight of your credentials")
	cmd.Flags().StringArrayVar(&hosts, "host", nil, "let the sandbox reach an `origin`, such as https://example.com, with no credential")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if len(hosts) > 0 && !c.Sandbox {
			return errors.New("--host needs --sandbox; without one, every host can be reached")
		}
		for _, port := range ports {
			if !c.Sandbox || port == 0 || port > math.MaxUint16 {
				return errors.New("--port needs --sandbox, and a number from 1 to 65535")
			}
			c.Ports = append(c.Ports, uint16(port))
		}
		c.Hosts = make([]service.Origin, len(hosts))
		for i, host := range hosts {
			if err := c.Hosts[i].UnmarshalText([]byte(host)); err != nil {
				return fmt.Errorf("--host: %w", err)
			}
		}
		return nil
	}
}

// assembleFor makes the parts that run a person's job. Call stop when it has ended.
func (c cli) assembleFor(job runner.Job, session *gate.Session, text []byte) (tool.Config, error) {
	if !job.Sandbox {
		return c.Assemble(text, "")
	}
	return c.Contain(text, ".", session, func(conn net.Conn) mcp.Transport {
		return mcpserver.Stream{Reader: conn, Writer: conn, MaxLineLength: c.maxMessage()}
	})
}

// refuseInside stops a command that would else work on an empty, short-lived home folder.
func refuseInside(cmd *cobra.Command, _ []string) error {
	words := strings.Fields(cmd.CommandPath())
	works := []string{"serve", "call", "scan", "hook", "help", "completion", cobra.ShellCompRequestCmd}
	if !sandbox.Inside() || len(words) < 2 || slices.Contains(works, words[1]) {
		return nil
	}
	return fmt.Errorf("`tongs %s` is not available inside a sandbox; a person can run it in their own terminal", words[1])
}

// relay stands in for a server, and passes a client's bytes to the one outside the sandbox.
func relay(ctx context.Context, in io.Reader, out io.Writer) error {
	conn, err := sandbox.Dial(ctx)
	if err != nil {
		return err
	}
	defer conn.Close() //nolint:errcheck // the session is over
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	go func() {
		_, _ = io.Copy(conn, in) // however the input ends, the server then ends the session
		_ = conn.CloseWrite()
	}()
	if _, err := io.Copy(out, conn); ctx.Err() == nil {
		return err
	}
	return nil
}
