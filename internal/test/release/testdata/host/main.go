// Host is a program of another module. It serves Tongs' tools with none of the five
// default implementations, and prints what an agent gets.
package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tongs/tongs/audit"
	"github.com/tongs/tongs/mcpserver"
	"github.com/tongs/tongs/ref"
	"github.com/tongs/tongs/resolver"
	"github.com/tongs/tongs/runner"
	"github.com/tongs/tongs/runner/service"
)

func main() {
	if err := run(context.Background(), rand.Text()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, key string) error {
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		sent := r.Header.Get("X-Api-Key")
		if sent != key || r.URL.Path == "/expired" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		fmt.Fprint(w, "you sent ", sent)
	}))
	defer api.Close()
	baseURL, err := service.ParseBaseURL(api.URL)
	if err != nil {
		return err
	}

	resolvers := resolver.Mux{"safe": safe{"billing": resolver.NewSecret(key)}}
	leases, sanitizer := &desk{from: resolvers}, new(censor)
	r, err := runner.New(leases, sanitizer, audit.Discard, runner.Config{Workspace: ".", Services: map[string]service.Service{
		"billing": {Host: service.Host{BaseURL: baseURL, Headers: map[string]ref.Template{"X-Api-Key": ref.MustParseTemplate("{{safe://billing}}")}}},
	}})
	if err != nil {
		return err
	}
	server, err := mcpserver.New(sanitizer, mcpserver.Config{
		Runner: r, Resolvers: resolvers, Audit: audit.Discard, Workspace: ".",
		Firewall: shelf{"memo.txt": "the key is " + key}, Scanner: pedant{},
	}, mcpserver.Options{})
	if err != nil {
		return err
	}

	serverEnd, clientEnd := mcp.NewInMemoryTransports()
	go server.Run(ctx, serverEnd)
	agent, err := mcp.NewClient(&mcp.Implementation{Name: "agent"}, nil).Connect(ctx, clientEnd, nil)
	if err != nil {
		return err
	}
	for _, call := range []struct{ name, tool, arguments string }{
		{"call", "api_call", `{"service": "billing", "path": "/me"}`},
		{"expired", "api_call", `{"service": "billing", "path": "/expired"}`},
		{"read", "read_file", `{"path": "memo.txt"}`},
		{"blocked", "read_file", `{"path": "plan.txt"}`},
		{"overwrite", "api_call", `{"service": "billing", "path": "/me", "save_to": "plan.txt"}`},
		{"scan", "scan", `{}`},
	} {
		result, err := agent.CallTool(ctx, &mcp.CallToolParams{Name: call.tool, Arguments: json.RawMessage(call.arguments)})
		if err != nil {
			return err
		}
		fmt.Printf("%s: failed=%t %s\n", call.name, result.IsError, result.Content[0].(*mcp.TextContent).Text)
	}
	fmt.Printf("leases: acquired=%d rejected=%d released=%d\n", leases.acquired.Load(), leases.rejected.Load(), leases.released.Load())
	return errors.Join(agent.Close(), leases.Close(ctx))
}
