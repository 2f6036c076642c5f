// Package runner uses a credential on an agent's behalf: it makes the HTTP call
// or runs the command, and returns what came back with secrets hidden.
//
// Whatever the call, it is first prepared as an [Op], which checks it and has no effect.
// [PrepareAndDo] then has the caller's gate judge it, records it, runs it, and masks its
// result and its error. Only while it runs can it fetch a secret, through its [Call].
package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tongs/tongs/audit"
	"github.com/tongs/tongs/internal/project"
	"github.com/tongs/tongs/internal/workspace"
	"github.com/tongs/tongs/lease"
	"github.com/tongs/tongs/mask"
	"github.com/tongs/tongs/mask/detect"
	"github.com/tongs/tongs/ref"
	"github.com/tongs/tongs/resolver"
	"github.com/tongs/tongs/runner/internal/secretfile"
	"github.com/tongs/tongs/runner/service"
)

// Config says what a [Runner] may do. The zero Config allows nothing.
type Config struct {
	// Workspace is the folder in which commands run and downloads are saved.
	Workspace string
	// Private lists folders that are off limits even inside the workspace, such
	// as the one that holds the store and the configuration.
	Private  []string
	Services map[string]service.Service
	Commands map[string]Command
	Limits   Limits
	// DialContext, if set, makes every connection to a service.
	DialContext func(ctx context.Context, network, address string) (net.Conn, error)
	// WrapTransport, if set, wraps the way to each service, as for tracing. It sees
	// requests before they have their credential, and responses before they are masked.
	WrapTransport func(http.RoundTripper) http.RoundTripper
	// Recheck, if set, can refuse a request that its service admits, as when that has since been removed.
	// The command is the one of Commands that sends it, if any. An open WebSocket's handshake is
	// checked again before each message is sent.
	Recheck func(service, command string, req *http.Request) error
	// SigV4 signs for the services that ask for it: sigv4.Sign. It is handed in so
	// that other hosts link no AWS code.
	SigV4 Signer
	// Store saves an OAuth 2 refresh token that has replaced another. Without it,
	// such a token lasts only as long as the Runner.
	Store resolver.Storer
	// Memory, if set, shares the secrets that calls use with other processes' sanitizers.
	Memory Memory
	// Locks, if set, is a folder through which runners that share a refresh token,
	// in any process, take turns to spend it. It is made when first needed.
	Locks string
	// Projects, if set, is the folder in which `tongs secret import` records projects.
	Projects string
	// Proxy and Sandbox serve the commands whose [Confinement] asks for them.
	Proxy   Proxy
	Sandbox Sandbox
	// SandboxEnv lists patterns of the variables that a sandboxed [Job] inherits beside
	// the ordinary ones. SecretEnv lists those that nothing in a sandbox inherits,
	// whatever SandboxEnv or a command's Inherit says.
	SandboxEnv, SecretEnv []string
	// Withheld lists further ones that are treated as a [resolver.Declarer]'s.
	Withheld []string
	// ConfineAll sandboxes every command and gives none a real value, for a client
	// that must be taken as hostile: unconfined, git or psql can start a shell.
	ConfineAll bool
	// Stranger tells that Workspace is not the user's own, so that git's settings in it lead to no file outside.
	Stranger bool
	// Detector finds the secrets in replies and output that the sanitizer does not know. If nil, the built-in rules do.
	Detector detect.Finder
	// Advise, if set, returns the advice to give in place of a refusal's own.
	Advise func(Refusal) string
	// Replaces is the runner that this one takes over from at a reload. Its running
	// commands count toward the limit, and its unsaved refresh tokens and found secrets are kept.
	Replaces *Runner
}

// Limits bound one call. A zero field takes its default.
type Limits struct {
	// MaxOutput is the most text returned per stream, in bytes: 64 KiB.
	MaxOutput int
	// MaxDownload is the largest body that is saved or file that is sent, in bytes: 1 GiB.
	MaxDownload int64
	// CallTimeout bounds an HTTP call, or a pause in a download: 60 s.
	CallTimeout time.Duration
	// ExecTimeout bounds a command that names no time-out of its own: 2 min.
	ExecTimeout time.Duration
	// MaxExecTimeout is the longest that one may name: 30 min.
	MaxExecTimeout time.Duration
	// MaxRunning is how many commands run at once: 16.
	MaxRunning int
}

func (l Limits) orDefaults() Limits {
	l.MaxOutput = cmp.Or(l.MaxOutput, 64<<10)
	l.MaxDownload = min(cmp.Or(l.MaxDownload, 1<<30), math.MaxInt64-1) // one more byte is read
	l.CallTimeout = cmp.Or(l.CallTimeout, time.Minute)
	l.MaxExecTimeout = cmp.Or(l.MaxExecTimeout, max(30*time.Minute, l.ExecTimeout))
	l.ExecTimeout = min(cmp.Or(l.ExecTimeout, 2*time.Minute), l.MaxExecTimeout)
	l.MaxRunning = cmp.Or(l.MaxRunning, 16)
	return l
}

// A Runner calls services and runs commands. It is safe for concurrent use.
type Runner struct {
	leases    lease.LeaseManager
	sanitizer mask.Sanitizer
	detector  detect.Finder
	sink      audit.Sink
	preloader atomic.Pointer[Preloader]
	advise    func(Refusal) string
	store     resolver.Storer
	memory    Memory
	locks     string
	workspace workspace.Workspace
	projects  project.Records
	limits    Limits
	apis      map[string]*api
	programs  map[string]program
	// These outlast a reload.
	count       *atomic.Int64 // of running commands
	backgrounds *backgrounds
	sessions    *sync.Map // of *found.Session
	chains      map[ref.Ref]*chain
	proxy       Proxy
	sandbox     Sandbox
	// These are patterns of variables, as in [Config].
	sandboxEnv, secretEnv, withheld []string
	// confineAll has already shaped programs.
	confineAll bool
}

// New returns a Runner. To run without an audit trail, pass [audit.Discard].
func New(leases lease.LeaseManager, sanitizer mask.Sanitizer, sink audit.Sink, cfg Config) (*Runner, error) {
	if leases == nil || sanitizer == nil || sink == nil {
		return nil, errors.New("a runner needs a lease manager, a sanitizer and an audit sink")
	}
	l := cfg.Limits.orDefaults()
	if min(l.MaxOutput, l.MaxRunning) < 0 || l.MaxDownload < 0 || min(l.CallTimeout, l.ExecTimeout) < 0 {
		return nil, errors.New("a limit cannot be negative")
	}
	if !areNamePatterns(cfg.SandboxEnv) { // not quoted, as one may be NAME=secret
		return nil, errors.New("an entry in the sandbox's env is no variable's name or pattern; give each on its own, without a value")
	}
	ws, err := workspace.New(cfg.Workspace, cfg.Private...)
	if err != nil {
		return nil, err
	}
	secretfile.Sweep("") // left by a process that was killed
	r := &Runner{
		sandboxEnv: slices.Clone(cfg.SandboxEnv), secretEnv: slices.Clone(cfg.SecretEnv), withheld: slices.Clone(cfg.Withheld),
		leases: leases, sanitizer: sanitizer, sink: sink, advise: cfg.Advise, store: cfg.Store, locks: cfg.Locks,
		workspace: ws.OfStranger(cfg.Stranger), projects: project.Records(cfg.Projects), limits: l, count: new(atomic.Int64),
		backgrounds: &backgrounds{last: map[string]int{}}, sessions: new(sync.Map), detector: cmp.Or[detect.Finder](cfg.Detector, detect.Default()),
		chains: map[ref.Ref]*chain{}, memory: cfg.Memory,
		apis: map[string]*api{}, programs: map[string]program{}, proxy: cfg.Proxy, sandbox: cfg.Sandbox, confineAll: cfg.ConfineAll,
	}
	r.preloader.Store(new(Preloader))
	if cfg.Replaces != nil {
		r.backgrounds = cfg.Replaces.backgrounds
		r.count, r.sessions, r.chains = cfg.Replaces.count, cfg.Replaces.sessions, maps.Clone(cfg.Replaces.chains)
	}
	for name, s := range cfg.Services {
		if r.apis[name], err = newAPI(name, s, cfg, r.chains); err != nil {
			return nil, fmt.Errorf("service %s: %w", name, err)
		}
	}
	for name, c := range cfg.Commands {
		if cfg.ConfineAll {
			c.Sandbox, c.Secrets, c.Inherit, c.Projects = true, nil, nil, nil
		}
		if r.programs[name], err = newProgram(name, c); err != nil {
			return nil, fmt.Errorf("command %s: %w", name, err)
		}
	}
	return r, nil
}

// Sanitizer returns the sanitizer that r was made with.
func (r *Runner) Sanitizer() mask.Sanitizer { return r.sanitizer }

// Audit returns the sink that r was made with.
func (r *Runner) Audit() audit.Sink { return r.sink }

// Services returns the services that r may call. The caller must not change them.
func (r *Runner) Services() map[string]service.Service {
	services := make(map[string]service.Service, len(r.apis))
	for name, a := range r.apis {
		services[name] = a.Service
	}
	return services
}

// Commands returns the commands that r may run in its workspace, with what their projects
// allow there as part of Allow. The caller must not change them.
func (r *Runner) Commands() map[string]Command {
	commands := make(map[string]Command, len(r.programs))
	for name, p := range r.programs {
		if c, ok := r.inWorkspace(p.Command); ok {
			commands[name] = c
		}
	}
	return commands
}

// Leases returns the live leases, if the lease manager can list them as [lease.Manager] does.
func (r *Runner) Leases() []lease.Status {
	if lister, ok := r.leases.(interface{ Leases() []lease.Status }); ok {
		return lister.Leases()
	}
	return nil
}

// CloseIdleConnections closes the connections that no call is using.
func (r *Runner) CloseIdleConnections() {
	for _, a := range r.apis {
		a.transport.CloseIdleConnections()
	}
}
