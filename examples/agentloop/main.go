// Agentloop is a host's own loop between a model and Tongs' tools, with no MCP. A
// script stands in for the model, and a function for the person.
package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"

	"github.com/tongs/tongs/audit"
	"github.com/tongs/tongs/firewall/gate"
	"github.com/tongs/tongs/lease"
	"github.com/tongs/tongs/mask"
	"github.com/tongs/tongs/mcpserver/tool"
	"github.com/tongs/tongs/ref"
	"github.com/tongs/tongs/resolver"
	"github.com/tongs/tongs/resolver/env"
	"github.com/tongs/tongs/runner"
	"github.com/tongs/tongs/runner/service"
)

func main() {
	if err := os.Setenv("TRACKER_KEY", rand.Text()); err != nil {
		log.Fatal(err)
	}
	if err := run(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

var modelsCalls = []struct{ name, arguments string }{
	{"api_call", `{"service": "tracker", "path": "/issues/7"}`},
	{"api_call", `{"service": "tracker", "method": "POST", "path": "/issues/7/comments", "body": "Fixed."}`},
	{"api_call", `{"service": "tracker", "method": "DELETE", "path": "/issues"}`},
}

func loop(ctx context.Context, out io.Writer, tools *tool.Set) {
	session := tools.Session(nil)
	defer session.Close()
	session.Approve = func(_ context.Context, r gate.Request) gate.Answer {
		fmt.Fprintf(out, "person: asked about %q\n", r.Target)
		if r.Rule == gate.RuleCritical {
			return gate.No
		}
		return gate.Once
	}
	for _, t := range session.Tools() {
		fmt.Fprintf(out, "tool: %s, with a schema of %d bytes\n", t.Name, len(t.InputSchema))
	}
	for _, call := range modelsCalls {
		if result, err := session.Call(ctx, call.name, json.RawMessage(call.arguments)); err != nil {
			fmt.Fprintln(out, "model is told:", err)
		} else {
			fmt.Fprintln(out, "model is told:", result)
		}
	}
}

func run(ctx context.Context, out io.Writer) error {
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.Method, " by ", r.Header.Get("X-Key"))
	}))
	defer api.Close()
	baseURL, err := service.ParseBaseURL(api.URL)
	if err != nil {
		return err
	}
	resolvers := resolver.Mux{"env": resolver.Wrap(env.Resolver{}, func(ctx context.Context, r ref.Ref) (resolver.Credential, error) {
		fmt.Fprintln(out, "trace: resolving", r)
		return env.Resolver{}.Resolve(ctx, r)
	})}
	leases := lease.New(resolvers, lease.Options{})
	r, err := runner.New(leases, mask.New(), audit.Discard, runner.Config{Services: map[string]service.Service{
		"tracker": {Host: service.Host{BaseURL: baseURL, Headers: map[string]ref.Template{"X-Key": ref.MustParseTemplate("{{env://TRACKER_KEY}}")}}},
	}})
	if err != nil {
		return err
	}
	tools, err := tool.New(tool.Config{Runner: r, Resolvers: resolvers}, tool.Options{})
	if err != nil {
		return err
	}
	loop(ctx, out, tools)
	return leases.Close(ctx)
}
