// Package host assembles all of Tongs from the user's config.toml, as the tongs binary
// does: the store, resolver plugins, leases, the audit log, the gate, the runner with its
// proxy and sandbox, databases, the firewall, the scanner and the tools.
//
// [Open] is the short way. A [Home] is what it stands on, for a program that needs only
// a part, or that serves a team. To sandbox commands, call sandbox.Init first in main.
package host

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tongs/tongs/audit"
	"github.com/tongs/tongs/mcpserver"
	"github.com/tongs/tongs/mcpserver/host/config"
	"github.com/tongs/tongs/mcpserver/tool"
	"github.com/tongs/tongs/resolver"
	"github.com/tongs/tongs/runner"
	"github.com/tongs/tongs/runner/db"
)

// Options add a host's own parts to those that the configuration describes.
type Options struct {
	// Dir is the home folder. By default it is TONGS_HOME, or tongs in the user's
	// folder for configuration.
	Dir string
	// Resolvers are mounted beside the configured ones. One named local or env replaces that.
	Resolvers resolver.Mux
	// Tools are offered beside Tongs' own, to every client.
	Tools []tool.Tool
	// Engines serve the databases whose stored URLs have their schemes.
	Engines []db.Engine
	// Audit, if set, gets each event beside the configured log.
	Audit audit.Sink
	// WrapTransport and Advise are as in [runner.Config].
	WrapTransport func(http.RoundTripper) http.RoundTripper
	Advise        func(runner.Refusal) string
	// Toolsets, if set, replaces the configured sets.
	Toolsets *tool.Toolsets
	// Sole says that the model has no tools but these. Unless the configuration says
	// otherwise, it then gets all toolsets, and the workspace counts as untrusted.
	Sole bool
	// OnError hears what no call can report, such as why a changed configuration is not in
	// use. The error is not masked. If nil, [Home.Warn] prints it.
	OnError func(error)
}

// A Host is a server that keeps to the latest good configuration. Each call looks for a
// change first. Use its Tools without MCP, or serve them.
type Host struct {
	*mcpserver.Server
	Home *Home

	watcher *watcher
}

// Open returns a host whose tools are confined to the folder workspace.
func Open(workspace string, opts Options) (*Host, error) {
	home, err := NewHome(opts)
	if err != nil {
		return nil, err
	}
	h, err := home.Open(workspace)
	if err != nil {
		return nil, errors.Join(err, home.Close())
	}
	return h, nil
}

// Open is [Open] for a home that has been found. Closing either closes both.
func (h *Home) Open(workspace string) (*Host, error) {
	text, err := config.Read(h.ConfigPath())
	if err != nil {
		return nil, err
	}
	if workspace != "" { // or a later change of folder would move it
		if workspace, err = filepath.Abs(workspace); err != nil {
			return nil, err
		}
	}
	w := &watcher{home: h, workspace: workspace, good: text, edition: 1}
	w.changed(text)
	if w.current, err = h.assemble(text, workspace, nil); err != nil {
		return nil, err
	}
	if w.server, err = h.newServer(w.current, w.refresh); err != nil {
		return nil, err
	}
	return &Host{w.server, h, w}, nil
}

func (h *Home) newServer(parts tool.Config, refresh func() error) (*mcpserver.Server, error) {
	server, err := mcpserver.New(parts.Runner.Sanitizer(), parts, mcpserver.Options{Version: Version(), Refresh: refresh})
	for _, t := range h.Tools {
		if err == nil {
			err = server.Tools().Add(t)
		}
	}
	return server, err
}

// Runner returns the one that the configuration now gives. Ask again for each call.
func (h *Host) Runner() *runner.Runner { return h.Tools().Config().Runner }

// Configuration returns the text that is in use and its parts, and why the file's text is not, if so.
func (h *Host) Configuration() (text []byte, parts tool.Config, stale error) {
	stale = h.watcher.refresh()
	_, text, parts = h.watcher.inUse()
	return text, parts, stale
}

// Run is [mcpserver.Server.Run], and tells an idle client too of changed tools.
func (h *Host) Run(ctx context.Context, transport mcp.Transport) error {
	return h.Serve(ctx, transport, mcpserver.Peer{Elicit: true})
}

// Serve is [mcpserver.Server.Serve], and tells an idle client too of changed tools.
func (h *Host) Serve(ctx context.Context, transport mcp.Transport, peer mcpserver.Peer) error {
	defer h.watcher.poll()()
	return h.Server.Serve(ctx, transport, peer)
}

// Close is [Home.Close]. Let calls end first.
func (h *Host) Close() error {
	_, _, parts := h.watcher.inUse()
	parts.Runner.CloseIdleConnections()
	return h.Home.Close()
}

// poll looks for a change each second, until stop is called.
func (w *watcher) poll() (stop func()) {
	ticker, stopped := time.NewTicker(time.Second), make(chan struct{})
	go func() {
		for {
			select {
			case <-stopped:
				return
			case <-ticker.C:
				_ = w.refresh() // it has warned
			}
		}
	}()
	return func() { ticker.Stop(); stopped <- struct{}{} }
}

// A watcher keeps a server on the latest good configuration.
type watcher struct {
	home      *Home
	server    *mcpserver.Server
	workspace string

	mu      sync.Mutex
	text    []byte // as last read, good or bad
	rulesAt string // the scanner's rules that text names
	rules   []byte
	current tool.Config
	good    []byte // the text of current
	edition int    // counts what has been current
	refusal error  // of text
	warned  string
}

// refresh compares content, as a time stamp misses an edit within one clock tick.
// It returns why the file is not in use.
func (w *watcher) refresh() error {
	isNews, err := w.look()
	if isNews { // without the lock, as the host may ask for its configuration
		w.home.report(err)
	}
	return err
}

func (w *watcher) look() (isNews bool, _ error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	text, err := config.Read(w.home.ConfigPath())
	if err == nil && w.changed(text) {
		w.warned = ""
		w.refusal = w.reload()
	}
	if err = cmp.Or(err, w.refusal); err == nil {
		return false, nil
	}
	err = fmt.Errorf("keeping the old configuration: %w", err)
	isNews, w.warned = err.Error() != w.warned, err.Error()
	return isNews, err
}

// changed notes the text and the rules that it names, and reports whether either is new.
func (w *watcher) changed(text []byte) bool {
	same := bytes.Equal(text, w.text)
	if !same {
		w.text, w.rulesAt = text, ""
		if f, err := config.Parse(text); err == nil {
			w.rulesAt = w.home.inHome(f.Scanner.Rules)
		}
	}
	former := w.rules
	if w.rules = nil; w.rulesAt != "" {
		w.rules, _ = config.Read(w.rulesAt) // loading them reports any error
	}
	return !same || !bytes.Equal(former, w.rules)
}

func (w *watcher) reload() error {
	cfg, err := w.home.assemble(w.text, w.workspace, w.current.Runner)
	if err != nil {
		return err
	}
	if err := w.server.Reload(cfg); err != nil { // assemble has checked it
		return err
	}
	w.current.Runner.CloseIdleConnections()
	w.current, w.good, w.edition = cfg, w.text, w.edition+1
	return nil
}

// inUse returns the latest good configuration.
func (w *watcher) inUse() (edition int, text []byte, parts tool.Config) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.edition, w.good, w.current
}
