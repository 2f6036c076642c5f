package host

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tongs/tongs/mcpserver"
	"github.com/tongs/tongs/mcpserver/host/config"
)

// Serve serves one MCP connection, and then ends the peer's session. It follows
// changes to the configuration, and passes to warn why it cannot use one.
func (a *App) Serve(ctx context.Context, transport mcp.Transport, peer mcpserver.Peer, workspace string, warn func(error)) error {
	w, err := a.watch(workspace, warn)
	if err != nil {
		return err
	}
	if peer.Session != nil {
		defer func() { EndSession(w.current.Gate, peer.Session) }()
	}
	var polling sync.WaitGroup
	defer polling.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	polling.Go(func() { w.poll(ctx) })
	return w.server.Serve(ctx, transport, peer)
}

func (a *App) watch(workspace string, warn func(error)) (*watcher, error) {
	text, err := config.Read(a.ConfigPath())
	if err != nil {
		return nil, err
	}
	w := &watcher{app: a, workspace: workspace, warn: warn, good: text, edition: 1}
	w.changed(text)
	if w.current, err = a.Assemble(text, workspace); err != nil {
		return nil, err
	}
	w.server, err = mcpserver.New(a.Sanitizer, w.current, mcpserver.Options{Version: Version(), Refresh: w.refresh})
	if err != nil {
		return nil, err
	}
	return w, nil
}

// poll lets an idle client hear of changed tools.
func (w *watcher) poll(ctx context.Context) {
	for tick := time.Tick(time.Second); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
			_ = w.refresh() // it has warned
		}
	}
}

// A watcher keeps a server on the latest good configuration.
type watcher struct {
	app       *App
	server    *mcpserver.Server
	workspace string
	warn      func(error)

	mu      sync.Mutex
	text    []byte // as last read, good or bad
	rulesAt string // the scanner's rules that text names
	rules   []byte
	current mcpserver.Config
	good    []byte // the text of current
	edition int    // counts what has been current
	refusal error  // of text
	warned  string
}

// refresh compares content, as a time stamp misses an edit within one clock tick.
// It returns why the file is not in use.
func (w *watcher) refresh() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	text, err := config.Read(w.app.ConfigPath())
	if err == nil && w.changed(text) {
		w.warned = ""
		w.refusal = w.reload()
	}
	if err = cmp.Or(err, w.refusal); err == nil {
		return nil
	}
	if err = fmt.Errorf("keeping the old configuration: %w", err); err.Error() != w.warned {
		w.warned = err.Error()
		w.warn(err)
	}
	return err
}

// changed notes the text and the rules that it names, and reports whether either is new.
func (w *watcher) changed(text []byte) bool {
	same := bytes.Equal(text, w.text)
	if !same {
		w.text, w.rulesAt = text, ""
		if f, err := config.Parse(text); err == nil {
			w.rulesAt = w.app.inHome(f.Scanner.Rules)
		}
	}
	former := w.rules
	if w.rules = nil; w.rulesAt != "" {
		w.rules, _ = config.Read(w.rulesAt) // loading them reports any error
	}
	return !same || !bytes.Equal(former, w.rules)
}

func (w *watcher) reload() error {
	cfg, err := w.app.Assemble(w.text, w.workspace)
	if err != nil {
		return err
	}
	if err := w.server.Reload(cfg); err != nil {
		return err
	}
	w.current.Runner.CloseIdleConnections()
	w.current, w.good, w.edition = cfg, w.text, w.edition+1
	return nil
}

// inUse returns the latest good configuration.
func (w *watcher) inUse() (edition int, text []byte, parts mcpserver.Config) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.edition, w.good, w.current
}
