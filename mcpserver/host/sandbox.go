package host

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tongs/tongs/firewall/gate"
	"github.com/tongs/tongs/mcpserver"
	"github.com/tongs/tongs/mcpserver/host/config"
	"github.com/tongs/tongs/mcpserver/tool"
	"github.com/tongs/tongs/runner"
	"github.com/tongs/tongs/runner/sandbox"
)

// addSandbox hides what the firewall blocks even if [firewall] is off, which only removes a tool.
func (h *Home) addSandbox(cfg *runner.Config, f *config.File) error {
	guard, err := h.newGuard(f, h.Sanitizer, cfg.Workspace, cfg.Private)
	if err != nil {
		return err
	}
	box, err := sandbox.New(sandbox.Config{
		Workspace: cfg.Workspace, Private: cfg.Private, Neighbours: h.workspaces, Hide: guard.Hides,
		Read: f.Sandbox.Read, Write: f.Sandbox.Write, Relay: h.relay,
		State: h.SandboxDir(), Warn: h.report,
	})
	if err != nil {
		return fmt.Errorf("[sandbox] %w", err)
	}
	cfg.Sandbox, cfg.SandboxEnv, cfg.ConfineAll, cfg.Stranger = box, f.Sandbox.Env, h.confineAll, h.workspaces != ""
	cfg.SecretEnv, err = secretVariables(f)
	// A scope of all variables names none.
	cfg.SecretEnv = slices.DeleteFunc(cfg.SecretEnv, func(pattern string) bool { return strings.Trim(pattern, "*") == "" })
	return err
}

// Contain assembles the parts for a person's sandboxed job, which is offered the tools
// over what connect makes of each of its connections, all in one session. From then on,
// whatever h assembles takes its client for hostile.
func (h *Home) Contain(text []byte, workspace string, session *gate.Session, connect func(net.Conn) mcp.Transport) (tool.Config, error) {
	var (
		mu     sync.Mutex
		inside *Host // opened for the first client, as most jobs have none
	)
	h.relay = func(ctx context.Context, conn net.Conn) {
		var err error
		mu.Lock()
		if inside == nil {
			inside, err = h.Open(workspace)
		}
		server := inside
		mu.Unlock()
		if err != nil {
			h.report(fmt.Errorf("the sandbox gets no tools: %w", err))
			return
		}
		_ = server.Serve(ctx, connect(conn), mcpserver.Peer{Session: session}) // how a client leaves is its own affair
	}
	parts, err := h.Assemble(text, workspace)
	h.relay, h.confineAll = nil, true
	return parts, err
}
