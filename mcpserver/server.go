// Package mcpserver offers Tongs to an agent as MCP tools.
//
// Every tool, one added with [AddTool] too, passes one pipeline: its arguments
// are validated, the gate judges the call, it is recorded, the tool runs, and
// whatever it returns, reports or panics with is masked. The underlying MCP server
// is not exposed, so there is no way around that.
package mcpserver

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tongs/tongs/audit"
	"github.com/tongs/tongs/firewall"
	"github.com/tongs/tongs/firewall/gate"
	"github.com/tongs/tongs/internal/teach"
	"github.com/tongs/tongs/mask"
	"github.com/tongs/tongs/mcpserver/internal/filesecrets"
	"github.com/tongs/tongs/ref"
	"github.com/tongs/tongs/resolver"
	"github.com/tongs/tongs/runner"
	"github.com/tongs/tongs/runner/db"
	"github.com/tongs/tongs/scanner"
)

const instructions = `Tongs lets you use credentials without seeing them.

Call services first: it lists the APIs, commands and databases that you may use, and the references that each may be given.
- For an HTTP API, use api_call. Tongs adds the credential, so send no auth header.
- For a program, use exec, and write a reference such as {{local://github}} where the secret belongs, best in env.
- For a database, use db_query, with values in params. It only reads, unless you set write.
- To read a file that may hold secrets, such as configuration or a log, use read_file rather than your own tools.
- To learn which files hold secrets, use scan.

In results, [hidden:...] stands for a secret. The real value was used, so this is no fault. Do not try to recover
it, and do not copy the marker into files or requests.
Never ask the user to paste a secret into the chat. If something is missing or refused, the error says what they can
do in their own terminal: pass that on. If a credential seems not to work, call status.
If the gate stops a call, tell the user and wait for their approval. Do not look for another way to the same end.`

// Config is what the tools work with. It can be replaced while the server runs.
type Config struct {
	// Runner does the work of api_call and exec.
	Runner *runner.Runner
	// DB does the work of db_query. Nil removes the tool. Its owner closes it.
	DB *db.Client
	// Resolvers are listed by services and checked by status. Everything in the
	// one named local is masked, whether or not a call uses it, and so is each
	// env:// reference that a service, a command or a database spells out.
	Resolvers resolver.Mux
	// Audit records every call. To do without, pass [audit.Discard].
	Audit audit.Sink
	// Gate judges every call. If nil, [gate.Rules] are enforced with their state in
	// memory, where only elicitation can approve. To do without, set [gate.Off].
	Gate *gate.Keeper
	// Firewall does the work of read_file, and keeps save_to off the files that it
	// blocks. Nil removes the tool.
	Firewall firewall.Firewall
	// Scanner does the work of scan. Nil removes the tool.
	Scanner scanner.Scanner
	// Workspace is the folder to which scan is confined, less the Private folders,
	// and whose label the gate keeps. Give the runner and the firewall the same.
	Workspace string
	Private   []string
	// Toolsets adds tools that work on the workspace. All but web_fetch need the
	// Firewall, and those that write need it to be a [firewall.Editor].
	Toolsets Toolsets
	// UnconfinedScripts runs bash and run_python without the runner's sandbox. Each
	// call is then critical.
	UnconfinedScripts bool
	Web               Web
	// DisableExec removes exec, bash and run_python.
	DisableExec bool
	// MaxArguments bounds the JSON of one call's arguments, in bytes: 4 MiB if zero.
	MaxArguments int
	// MaxOutput bounds what a scan, a search or a fetch returns, in bytes: 64 KiB if zero.
	MaxOutput int
}

func (cfg *Config) maxOutput() int { return cmp.Or(cfg.MaxOutput, 64<<10) }

// Options are fixed for the life of a [Server].
type Options struct {
	// Version is reported to clients.
	Version string
	// Refresh, if set, is called before each request, so that a host can call
	// [Server.Reload] first. It returns why the server is still on an older
	// configuration, if it is. The request goes ahead, and status reports the error.
	Refresh func() error
}

// A Server serves any number of MCP sessions.
type Server struct {
	mcp       *mcp.Server
	sanitizer mask.Sanitizer
	config    atomic.Pointer[loaded]
	// memory serves a Config without a Gate, across reloads.
	memory gate.Store
	// lookout knows the secrets in the workspace's files, across reloads.
	lookout filesecrets.Index

	mu    sync.Mutex
	names map[string]bool // of tools; true while they are offered
	plans map[string]func(context.Context, json.RawMessage) (Plan, error)
}

// loaded is a Config in use. Revisions of one store say nothing about another's,
// so what has been taught is remembered with it.
type loaded struct {
	Config
	store teach.Store
}

// New returns a server with the tools services, status and api_call, and those that
// cfg switches on. The sanitizer must be the one that the runner was made with.
func New(sanitizer mask.Sanitizer, cfg Config, opts Options) (*Server, error) {
	if sanitizer == nil {
		return nil, errors.New("a server needs a sanitizer")
	}
	s := &Server{sanitizer: sanitizer, memory: gate.Memory(), names: map[string]bool{}}
	s.plans = map[string]func(context.Context, json.RawMessage) (Plan, error){}
	s.mcp = mcp.NewServer(&mcp.Implementation{Name: "tongs", Title: "Tongs", Version: opts.Version}, &mcp.ServerOptions{
		Instructions: instructions,
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{ListChanged: true}},
	})
	s.mcp.AddReceivingMiddleware(s.maskErrors, s.auditUnknown, keepRefusal, noSubscriptions)
	if opts.Refresh != nil {
		s.mcp.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
			return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
				return next(context.WithValue(ctx, staleKey{}, opts.Refresh()), method, req)
			}
		})
	}
	if err := s.Reload(cfg); err != nil {
		return nil, err
	}
	return s, nil
}

// Reload replaces the configuration, and tells clients if the tools have changed.
// Calls in progress finish under the old one.
func (s *Server) Reload(cfg Config) (err error) {
	if cfg.Runner == nil || cfg.Audit == nil {
		return errors.New("a server needs a runner and an audit sink")
	}
	if cfg.Scanner != nil && cfg.Workspace == "" {
		return errors.New("a scanner needs a workspace")
	}
	if err := cfg.Web.Validate(); err != nil {
		return fmt.Errorf("web: %w", err)
	}
	if cfg.Gate == nil {
		if cfg.Gate, err = gate.New(s.sanitizer, s.memory, gate.Options{Audit: cfg.Audit}); err != nil {
			return err
		}
	}
	if err := teach.Variables(context.Background(), s.sanitizer, cfg.Resolvers, namedRefs(cfg)); err != nil {
		return err
	}
	defer s.lookout.Reread()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.config.Store(&loaded{Config: cfg})
	return errors.Join(
		offer(s, servicesTool, always),
		offer(s, statusTool, always),
		offer(s, apiCallTool, always),
		offer(s, s.execTool, func(cfg *Config) bool { return !cfg.DisableExec }),
		offer(s, dbQueryTool, func(cfg *Config) bool { return cfg.DB != nil }),
		offer(s, readFileTool, func(cfg *Config) bool { return cfg.Firewall != nil }),
		offer(s, scanTool, func(cfg *Config) bool { return cfg.Scanner != nil }),
		offer(s, s.listFilesTool, (*Config).searches),
		offer(s, s.globTool, (*Config).searches),
		offer(s, s.grepTool, (*Config).searches),
		offer(s, writeFileTool, (*Config).edits),
		offer(s, editFileTool, (*Config).edits),
		offer(s, s.bashTool, (*Config).runs),
		offer(s, s.runPythonTool, (*Config).runs),
		offer(s, s.webFetchTool, (*Config).fetches),
	)
}

// namedRefs returns the references that services, commands and databases spell out.
func namedRefs(cfg Config) (refs []ref.Ref) {
	for _, d := range databases(&cfg) {
		refs = append(refs, d.Refs()...)
	}
	for _, s := range cfg.Runner.Services() {
		refs = append(refs, s.Refs()...)
	}
	for _, c := range cfg.Runner.Commands() {
		for _, pattern := range c.Secrets {
			if exact, ok := pattern.Exact(); ok {
				refs = append(refs, exact)
			}
		}
	}
	return refs
}
