package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/tongs/tongs/mcpserver/tool"
	"github.com/tongs/tongs/runner"
)

// guarded is the same core as a middleware for mcp-go's tools. With the zero Plan, each counts as a write.
func guarded(session tool.Session) server.ToolHandlerMiddleware {
	return func(next server.ToolHandlerFunc) server.ToolHandlerFunc {
		return func(ctx context.Context, req mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			arguments, _ := json.Marshal(req.Params.Arguments) // they came as JSON
			result, err := tool.Guard(ctx, session, req.Params.Name, arguments, runner.Plan{}, func(ctx context.Context) (*mcp.CallToolResult, error) {
				return next(ctx, req)
			})
			if err != nil {
				return mcp.NewToolResultError(err.Error()), nil
			}
			return result, nil
		}
	}
}

func askMCPGo(ctx context.Context, out io.Writer, tools *tool.Set, key string) error {
	s := server.NewMCPServer("deployer", "1", server.WithToolHandlerMiddleware(guarded(tools.Session(nil))))
	s.AddTool(mcp.NewTool("deploy"), func(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return mcp.NewToolResultText("deployed with " + key), nil
	})
	for range 2 { // the gate stops the second, as the first has returned untrusted text
		reply, err := json.Marshal(s.HandleMessage(ctx, []byte(`{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "deploy"}}`)))
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "mcp-go: %s\n", reply)
	}
	return nil
}
