package host

import (
	"cmp"
	"context"
	"sync"

	"github.com/tongs/tongs/mcpserver"
	"github.com/tongs/tongs/mcpserver/host/config"
)

// A Host is the server of an agent that runs in this process. It follows changes
// to the configuration.
type Host struct {
	*mcpserver.Server
	watcher *watcher
	stop    func()
}

// Host starts a server under the agent's defaults, and passes to warn why it cannot
// use a changed configuration. Close it before the App.
func (a *App) Host(workspace string, warn func(error)) (*Host, error) {
	a.hosting = true
	w, err := a.watch(workspace, warn)
	if err != nil {
		return nil, err
	}
	var polling sync.WaitGroup
	ctx, cancel := context.WithCancel(context.Background())
	polling.Go(func() { w.poll(ctx) })
	return &Host{w.server, w, func() { cancel(); polling.Wait() }}, nil
}

// Parts returns what the server now works with.
func (h *Host) Parts() mcpserver.Config {
	_ = h.watcher.refresh() // it has warned
	h.watcher.mu.Lock()
	defer h.watcher.mu.Unlock()
	return h.watcher.current
}

// Close stops following the configuration.
func (h *Host) Close() { h.stop() }

// agentDefaults fills in what a configuration leaves open. The agent has no tools
// but these, so the gate sees all that it reads, and can afford to distrust files.
func agentDefaults(f *config.File) {
	f.Gate.Workspace = cmp.Or(f.Gate.Workspace, config.Untrusted)
	if f.Tools.Sets == nil {
		f.Tools.Sets = []mcpserver.Toolsets{mcpserver.ToolsAll}
	}
}
