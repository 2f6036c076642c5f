package host

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/tongs/tongs/firewall/gate"
	"github.com/tongs/tongs/mask"
	"github.com/tongs/tongs/mcpserver"
	"github.com/tongs/tongs/mcpserver/host/config"
	"github.com/tongs/tongs/mcpserver/host/token"
	"github.com/tongs/tongs/mcpserver/tool"
	"github.com/tongs/tongs/ref"
)

// A tenant is one client's own server. It is made from a configuration that holds
// nothing but what the client may see, so no tool has anything to keep from it.
type tenant struct {
	watcher   *watcher
	client    token.Client
	state     gate.Store
	sanitizer *tenantSanitizer

	mu      sync.Mutex
	edition int // of the configuration; zero before the first
	parts   tool.Config
	server  *mcpserver.Server
	handler http.Handler
}

func (t *tenant) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	handler, err := t.current()
	if err != nil {
		t.warn(err)
		http.Error(w, "this client cannot be served; "+seeLog, http.StatusServiceUnavailable)
		return
	}
	handler.ServeHTTP(w, req)
}

func (t *tenant) warn(err error) {
	t.watcher.home.report(fmt.Errorf("client %s: %w", t.client.Name, err))
}

// current never falls back on an older configuration than the watcher's.
func (t *tenant) current() (http.Handler, error) {
	_ = t.watcher.refresh() // it has warned, and a client is not told
	t.mu.Lock()
	defer t.mu.Unlock()
	edition, text, whole := t.watcher.inUse()
	if edition == t.edition {
		return t.handler, nil
	}
	parts, err := t.assemble(text, whole)
	if err == nil {
		err = t.adopt(parts)
	}
	if err != nil {
		return nil, err
	}
	t.edition = edition
	return t.handler, nil
}

func (t *tenant) assemble(text []byte, whole tool.Config) (tool.Config, error) {
	h := t.watcher.home
	f, err := config.Parse(text)
	if err != nil {
		return tool.Config{}, err
	}
	narrow(f, t.client.Only)
	dir := filepath.Join(h.workspaces, t.client.ID)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return tool.Config{}, err
	}
	cfg, err := h.runnerConfig(f, dir)
	if err != nil {
		return tool.Config{}, err
	}
	var refs []ref.Ref
	for _, s := range cfg.Services {
		refs = append(refs, s.Refs()...)
	}
	for _, database := range f.Databases {
		refs = append(refs, database.Refs()...)
	}
	cfg.Replaces = t.parts.Runner
	all := common{whole.Resolvers, latest{h}, whole.Audit, t.state, t.sanitizer, t.warn}
	return h.build(f, cfg, all.filtered(refs))
}

func (t *tenant) adopt(parts tool.Config) error {
	if t.server != nil {
		if err := t.server.Reload(parts); err != nil {
			return err
		}
		former := t.parts
		t.parts = parts
		t.watcher.home.retiring.Go(func() error { release(former); return nil })
		return nil
	}
	server, err := t.watcher.home.newServer(parts, nil)
	if err != nil {
		return err
	}
	if t.handler, err = server.Handler(mcpserver.Peer{Session: t.client.Session()}); err == nil {
		t.server, t.parts = server, parts
	}
	return err
}

// Close gives up the client's connections, and the leases that they hold.
func (t *tenant) Close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.server != nil {
		release(t.parts)
	}
}

func release(parts tool.Config) {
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

// A tenantSanitizer hides all that the process knows, but names in a marker only
// the secrets that one client's calls have used. Any other is [hidden:secret].
type tenantSanitizer struct {
	all  *mask.Masker
	used sync.Map // of labels
}

func (s *tenantSanitizer) Learn(label, value string) error { return s.all.Learn(label, value) }

func (s *tenantSanitizer) Writer(w io.Writer, opts mask.Options) mask.Stream {
	opts.Rename = s.name
	return s.all.Writer(w, opts)
}

func (s *tenantSanitizer) Trace(text string, opts mask.Options) (string, mask.Report, []mask.Run) {
	opts.Rename = s.name
	return s.all.Trace(text, opts)
}

func (s *tenantSanitizer) name(label string) string {
	if _, used := s.used.Load(label); used {
		return label
	}
	return "secret"
}

// Use is called by the client's runner for each secret that it is about to use.
func (s *tenantSanitizer) Use(label string) { s.used.Store(label, nil) }
