package host

import (
	"fmt"
	"net/http"
	"path/filepath"

	"github.com/tongs/tongs/audit"
	"github.com/tongs/tongs/firewall/gate"
	"github.com/tongs/tongs/lease"
	"github.com/tongs/tongs/mask"
	"github.com/tongs/tongs/mcpserver"
	"github.com/tongs/tongs/mcpserver/host/config"
	"github.com/tongs/tongs/resolver"
	"github.com/tongs/tongs/runner"
	"github.com/tongs/tongs/runner/proxy"
	"github.com/tongs/tongs/runner/sigv4"
)

// common is what all the servers of one process share.
type common struct {
	resolvers resolver.Mux
	leases    leases
	sink      audit.Sink
	state     gate.Store
	// Two ways to one sanitizer: the runner's, and every other part's.
	using, sanitizer mask.Sanitizer
	// veil is set for a client over HTTP.
	veil veil
}

// leases is a manager that status can list.
type leases interface {
	lease.LeaseManager
	Leases() []lease.Status
}

// Assemble makes the parts that the text of a configuration describes. It must
// not be called concurrently.
func (a *App) Assemble(text []byte, workspace string) (mcpserver.Config, error) {
	f, err := config.Parse(text)
	if err != nil {
		return mcpserver.Config{}, fmt.Errorf("%s: %w", a.ConfigPath(), err)
	}
	if a.hosting {
		agentDefaults(f)
	}
	cfg, err := a.runnerConfig(f, workspace)
	if err != nil {
		return mcpserver.Config{}, fmt.Errorf("%s: %w", a.ConfigPath(), err)
	}
	state, err := a.stateFor(f)
	if err != nil {
		return mcpserver.Config{}, err
	}
	sink, err := a.sink(f)
	if err != nil {
		return mcpserver.Config{}, err
	}
	b, err := a.backendFor(f, sink, workspace)
	if err != nil {
		return mcpserver.Config{}, fmt.Errorf("%s: %w", a.ConfigPath(), err)
	}
	parts, err := a.build(f, cfg, common{b.resolvers, latest{a}, sink, state, a.Sanitizer, a.Sanitizer, nil})
	if err != nil {
		if b != a.backend.Load() {
			_ = b.close(a.ending) // nothing of it has run
		}
		return mcpserver.Config{}, err
	}
	a.adoptDB(parts.DB)
	a.adopt(b)
	return parts, nil
}

// runnerConfig is as much as can be had without a resolver.
func (a *App) runnerConfig(f *config.File, workspace string) (runner.Config, error) {
	cfg, err := f.Runner()
	if err != nil {
		return runner.Config{}, err
	}
	cfg.Workspace, cfg.Private = workspace, a.Private(f)
	for name, s := range cfg.Services {
		s.CAFile = a.inHome(s.CAFile)
		cfg.Services[name] = s
	}
	err = a.addSandbox(&cfg, f)
	return cfg, err
}

// build changes nothing in a, and so may be called concurrently.
func (a *App) build(f *config.File, cfg runner.Config, c common) (mcpserver.Config, error) {
	cfg.SigV4, cfg.Store, cfg.Locks = sigv4.Sign, c.resolvers, filepath.Join(a.Home, "locks")
	cfg.Projects = string(a.Projects())
	cfg.Proxy = proxy.Proxy{Upstream: http.ProxyFromEnvironment}
	r, err := runner.New(c.leases, c.using, c.sink, cfg)
	if err != nil {
		return mcpserver.Config{}, err
	}
	parts := mcpserver.Config{
		Runner: r, Resolvers: c.resolvers, Audit: c.sink, Workspace: cfg.Workspace, Private: cfg.Private,
		DisableExec: !f.Exec.On(), MaxArguments: int(f.Limits.ArgumentsKiB) << 10, MaxOutput: cfg.Limits.MaxOutput,
	}
	if parts.Gate, err = a.newKeeper(f, c); err != nil {
		return mcpserver.Config{}, err
	}
	if parts.DB, err = a.newDB(r, f); err != nil {
		return mcpserver.Config{}, err
	}
	if cfg.Workspace != "" {
		if err := a.addFileTools(&parts, f, c.sanitizer); err != nil {
			return mcpserver.Config{}, fmt.Errorf("%s: %w", a.ConfigPath(), err)
		}
	}
	if err := a.addToolsets(&parts, f); err != nil {
		return mcpserver.Config{}, fmt.Errorf("%s: %w", a.ConfigPath(), err)
	}
	return parts, nil
}
