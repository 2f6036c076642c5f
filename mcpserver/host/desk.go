package host

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/tongs/tongs/firewall/gate"
	"github.com/tongs/tongs/mcpserver"
	"github.com/tongs/tongs/mcpserver/host/config"
	"github.com/tongs/tongs/mcpserver/host/token"
	"github.com/tongs/tongs/ref"
)

// A desk is one client's own server. It is made from a configuration that holds
// nothing but what the client may see, so no tool has anything to keep from it.
type desk struct {
	watcher   *watcher
	client    token.Client
	state     gate.Store
	sanitizer *discreet

	mu      sync.Mutex
	edition int // of the configuration; zero before the first
	parts   mcpserver.Config
	server  *mcpserver.Server
	handler http.Handler
}

func (d *desk) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	handler, err := d.current()
	if err != nil {
		d.warn(err)
		http.Error(w, "this client cannot be served; "+seeLog, http.StatusServiceUnavailable)
		return
	}
	handler.ServeHTTP(w, req)
}

func (d *desk) warn(err error) { d.watcher.warn(fmt.Errorf("client %s: %w", d.client.Name, err)) }

// current never falls back on an older configuration than the watcher's.
func (d *desk) current() (http.Handler, error) {
	_ = d.watcher.refresh() // it has warned, and a client is not told
	d.mu.Lock()
	defer d.mu.Unlock()
	edition, text, whole := d.watcher.inUse()
	if edition == d.edition {
		return d.handler, nil
	}
	parts, err := d.assemble(text, whole)
	if err == nil {
		err = d.adopt(parts)
	}
	if err != nil {
		return nil, err
	}
	d.edition = edition
	return d.handler, nil
}

func (d *desk) assemble(text []byte, whole mcpserver.Config) (mcpserver.Config, error) {
	a := d.watcher.app
	f, err := config.Parse(text)
	if err != nil {
		return mcpserver.Config{}, err
	}
	narrow(f, d.client.Only)
	dir := filepath.Join(a.workspaces, d.client.ID)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return mcpserver.Config{}, err
	}
	cfg, err := a.runnerConfig(f, dir)
	if err != nil {
		return mcpserver.Config{}, err
	}
	var refs []ref.Ref
	for _, s := range cfg.Services {
		refs = append(refs, s.Refs()...)
	}
	for _, database := range f.Databases {
		refs = append(refs, database.Refs()...)
	}
	all := common{whole.Resolvers, latest{a}, whole.Audit, d.state, using{d.sanitizer}, d.sanitizer, d.warn}
	return a.build(f, cfg, all.veiled(refs))
}

func (d *desk) adopt(parts mcpserver.Config) error {
	if d.server != nil {
		if err := d.server.Reload(parts); err != nil {
			return err
		}
		former := d.parts
		d.parts = parts
		d.watcher.app.retiring.Go(func() error { release(former); return nil })
		return nil
	}
	server, err := mcpserver.New(d.sanitizer, parts, mcpserver.Options{Version: Version()})
	if err != nil {
		return err
	}
	if d.handler, err = server.Handler(mcpserver.Peer{Session: d.client.Session()}); err == nil {
		d.server, d.parts = server, parts
	}
	return err
}

// Close gives up the client's connections, and the leases that they hold.
func (d *desk) Close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.server != nil {
		release(d.parts)
	}
}

func release(parts mcpserver.Config) {
	parts.Runner.CloseIdleConnections()
	if parts.DB != nil {
		parts.DB.Close()
	}
}

// narrow takes out of f what no client over HTTP has, and what this one may not see.
func narrow(f *config.File, only *token.Scope) {
	f.Tools.Unconfined = false
	f.Sandbox.Write = nil // clients could pass data through it, unlabelled
	if only == nil {
		return
	}
	keep(f.Services, only.Services)
	keep(f.Commands, only.Commands)
	keep(f.Databases, only.Databases)
	for name, c := range f.Commands {
		c.Services = slices.DeleteFunc(c.Services, func(s string) bool { return !slices.Contains(only.Services, s) })
		f.Commands[name] = c
	}
}

func keep[T any](entries map[string]T, names []string) {
	maps.DeleteFunc(entries, func(name string, _ T) bool { return !slices.Contains(names, name) })
}
