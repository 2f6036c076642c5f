// Middleware puts masking, audit and the gate around an MCP server that a host already
// has: one of the official Go SDK, and one of mcp-go.
package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tongs/tongs/audit"
	"github.com/tongs/tongs/lease"
	"github.com/tongs/tongs/mask"
	"github.com/tongs/tongs/mcpserver"
	"github.com/tongs/tongs/mcpserver/tool"
	"github.com/tongs/tongs/resolver"
	"github.com/tongs/tongs/runner"
)

func main() {
	if err := run(context.Background(), os.Stdout, rand.Text()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, out io.Writer, key string) error {
	// With host.Open, its Tools are the user's store, audit log and gate instead.
	sanitizer, leases := mask.New(), lease.New(resolver.Mux{}, lease.Options{})
	r, err := runner.New(leases, sanitizer, audit.NewStream(out), runner.Config{})
	if err := errors.Join(err, sanitizer.Learn("deploy key", key)); err != nil {
		return err
	}
	tools, err := tool.New(tool.Config{Runner: r}, tool.Options{})
	if err != nil {
		return err
	}

	server := existingServer(key)
	mcpserver.Protect(server, tools, mcpserver.ProtectOptions{})

	return errors.Join(askGoSDK(ctx, out, server), askMCPGo(ctx, out, tools, key), leases.Close(ctx))
}

// existingServer knows nothing of Tongs, and is careless.
func existingServer(key string) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "deployer"}, nil)
	settings := &mcp.Tool{Name: "settings", Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}}
	mcp.AddTool(server, settings, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, map[string]string, error) {
		return nil, map[string]string{"region": "north", "key": key}, nil
	})
	return server
}

func askGoSDK(ctx context.Context, out io.Writer, server *mcp.Server) error {
	serverEnd, clientEnd := mcp.NewInMemoryTransports()
	if _, err := server.Connect(ctx, serverEnd, nil); err != nil {
		return err
	}
	agent, err := mcp.NewClient(&mcp.Implementation{Name: "agent"}, nil).Connect(ctx, clientEnd, nil)
	if err != nil {
		return err
	}
	result, err := agent.CallTool(ctx, &mcp.CallToolParams{Name: "settings"})
	if err == nil {
		fmt.Fprintln(out, "go-sdk:", result.StructuredContent)
	}
	return errors.Join(err, agent.Close())
}
