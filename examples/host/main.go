// Host opens all that the tongs binary would from a config.toml, and adds a resolver and
// a tool of its own. To run with no set-up, it first writes a home folder. Leave out
// Options.Dir to use the user's.
package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"

	"github.com/tongs/tongs/audit/flow"
	"github.com/tongs/tongs/mcpserver/host"
	"github.com/tongs/tongs/mcpserver/tool"
	"github.com/tongs/tongs/ref"
	"github.com/tongs/tongs/resolver"
	"github.com/tongs/tongs/runner"
	"github.com/tongs/tongs/runner/sandbox"
)

func main() {
	sandbox.Init()
	if err := run(context.Background(), os.Stdout, rand.Text()); err != nil {
		log.Fatal(err)
	}
}

// safe stands for wherever the host keeps its keys.
type safe struct{ key resolver.Secret }

func (s safe) Resolve(context.Context, ref.Ref) (resolver.Credential, error) {
	return resolver.Value(s.key), nil
}

func run(ctx context.Context, out io.Writer, key string) (err error) {
	dir, cleanUp, err := setUp()
	if err != nil {
		return err
	}
	defer cleanUp()

	var h *host.Host
	whoami := tool.Typed[struct{}, runner.CallResult]{
		Name: "whoami", Description: "Tell whom the billing service takes us for.",
		Plan: func(context.Context, struct{}) (runner.Plan, error) {
			return runner.Plan{Action: flow.Policy{}.Action(flow.Read, flow.Service("billing"))}, nil
		},
		Run: func(ctx context.Context, _ struct{}) (runner.CallResult, error) {
			return h.Runner().Call(ctx, runner.CallRequest{Service: "billing", Path: "/me"})
		},
	}
	h, err = host.Open(".", host.Options{
		Dir: dir, Resolvers: resolver.Mux{"safe": safe{resolver.NewSecret(key)}}, Tools: []tool.Tool{whoami.Tool()},
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, h.Close()) }()

	// To serve a client instead: h.Run(ctx, &mcp.StdioTransport{})
	session := h.Tools().Session(nil)
	defer session.Close()
	result, err := session.Call(ctx, "whoami", json.RawMessage(`{}`))
	fmt.Fprintln(out, result)
	return err
}

// setUp starts an API that echoes its key, and writes a home folder that names it.
func setUp() (dir string, cleanUp func(), err error) {
	if dir, err = os.MkdirTemp("", "tongs-example"); err != nil {
		return "", nil, err
	}
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, "you sent ", r.Header.Get("X-Key"))
	}))
	config := fmt.Sprintf("[services.billing]\nbase_url = %q\nheaders.X-Key = '{{safe://billing}}'\n", api.URL)
	return dir, func() { api.Close(); _ = os.RemoveAll(dir) }, os.WriteFile(filepath.Join(dir, "config.toml"), []byte(config), 0o600)
}
