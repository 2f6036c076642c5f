package host

import (
	"context"
	"fmt"
	"net"
	"path/filepath"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tongs/tongs/firewall/gate"
	"github.com/tongs/tongs/mcpserver"
	"github.com/tongs/tongs/mcpserver/host/config"
	"github.com/tongs/tongs/runner"
	"github.com/tongs/tongs/runner/sandbox"
)

// addSandbox hides what the firewall blocks even if [firewall] is off, which only removes a tool.
func (a *App) addSandbox(cfg *runner.Config, f *config.File) error {
	guard, err := a.newGuard(f, a.Sanitizer, cfg.Workspace, cfg.Private)
	if err != nil {
		return err
	}
	box, err := sandbox.New(sandbox.Config{
		Workspace: cfg.Workspace, Private: cfg.Private, Neighbours: a.workspaces, Hide: guard.Hides,
		Read: f.Sandbox.Read, Write: f.Sandbox.Write, Relay: a.relay,
		State: filepath.Join(a.Home, "sandbox"), Warn: func(err error) { a.Warn(err.Error()) },
	})
	if err != nil {
		return fmt.Errorf("[sandbox] %w", err)
	}
	cfg.Sandbox, cfg.SandboxEnv, cfg.ConfineAll = box, f.Sandbox.Env, a.confineAll
	cfg.SecretEnv, err = secretVariables(f)
	return err
}

// secretVariables returns those that f names by env://.
func secretVariables(f *config.File) ([]string, error) {
	refs, err := Referenced(f)
	names := f.ResolverVariables()
	for _, r := range refs {
		if r.Scheme() == "env" {
			names = append(names, r.Path())
		}
	}
	for _, c := range f.Commands {
		for _, scope := range c.Secrets {
			// A scope of all variables names none.
			if pattern, ok := strings.CutPrefix(scope.String(), "env://"); ok && strings.Trim(pattern, "*") != "" {
				names = append(names, pattern)
			}
		}
	}
	return names, err
}

// Contain assembles the parts for a person's sandboxed job, which is offered the
// tools over what connect makes of each of its connections, all in one session. From
// then on, whatever a assembles takes its client for hostile. Call stop when the job
// has ended.
func (a *App) Contain(text []byte, workspace string, session *gate.Session, connect func(net.Conn) mcp.Transport, warn func(error)) (_ mcpserver.Config, stop func(), _ error) {
	var (
		mu sync.Mutex
		w  *watcher // made for the first client, as most jobs have none
	)
	ctx, cancel := context.WithCancel(context.Background())
	var polling sync.WaitGroup
	server := func() (_ *mcpserver.Server, err error) {
		mu.Lock()
		defer mu.Unlock()
		if w == nil {
			if w, err = a.watch(workspace, warn); err != nil {
				return nil, err
			}
			polling.Go(func() { w.poll(ctx) })
		}
		return w.server, nil
	}
	a.relay = func(ctx context.Context, conn net.Conn) {
		s, err := server()
		if err != nil {
			warn(fmt.Errorf("the sandbox gets no tools: %w", err))
			return
		}
		_ = s.Serve(ctx, connect(conn), mcpserver.Peer{Session: session}) // how a client leaves is its own affair
	}
	parts, err := a.Assemble(text, workspace)
	a.relay, a.confineAll = nil, true
	return parts, func() { cancel(); polling.Wait() }, err
}
