// Package app assembles Tongs' public packages as a home folder's configuration
// says. It has no power of its own.
package host

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tongs/tongs/audit"
	"github.com/tongs/tongs/internal/project"
	"github.com/tongs/tongs/internal/screen"
	"github.com/tongs/tongs/internal/teach"
	"github.com/tongs/tongs/lease"
	"github.com/tongs/tongs/mask"
	"github.com/tongs/tongs/mcpserver"
	"github.com/tongs/tongs/mcpserver/host/config"
	"github.com/tongs/tongs/resolver"
	"github.com/tongs/tongs/resolver/env"
	"github.com/tongs/tongs/resolver/local"
	"github.com/tongs/tongs/runner/db"
)

// An App is what lasts while configurations come and go.
type App struct {
	Home      string
	Sanitizer *mask.Masker
	Store     *local.Store
	// Toolsets, if set before anything is assembled, replaces the configured sets.
	Toolsets *mcpserver.Toolsets

	state    state
	backend  atomic.Pointer[backend]
	db       atomic.Pointer[db.Client]
	retiring errgroup.Group
	// When ending ends, leases are revoked even if they are held.
	ending context.Context
	end    context.CancelFunc
	// A log is kept for as long as the process, as calls may still be using it.
	logs map[audit.Options]*audit.Log
	// These are set by Contain.
	relay      func(context.Context, net.Conn)
	confineAll bool
	// checking is set during Check, which hands out nothing that could make a call.
	checking bool
	// hosting is set by Host.
	hosting bool
	// These are set by ServeHTTP, with confineAll.
	stdout             audit.Sink
	workspaces, tlsKey string
}

// New finds the home folder. It reads and creates nothing.
func New() (*App, error) {
	home := os.Getenv("TONGS_HOME")
	if home == "" {
		dir, err := os.UserConfigDir()
		if err != nil {
			return nil, fmt.Errorf("set TONGS_HOME: %w", err)
		}
		home = filepath.Join(dir, "tongs")
	}
	return At(home)
}

// At is [New] for a given home folder.
func At(home string) (*App, error) {
	if !filepath.IsAbs(home) {
		return nil, errors.New("TONGS_HOME must be an absolute path, or each workspace would bring its own policy")
	}
	var opts local.Options
	if err := opts.KeyStorage.UnmarshalText([]byte(os.Getenv("TONGS_KEY_STORAGE"))); err != nil {
		return nil, fmt.Errorf("TONGS_KEY_STORAGE: %w", err)
	}
	a := &App{Home: home, Sanitizer: mask.New(), Store: local.New(home, opts), logs: map[audit.Options]*audit.Log{}}
	a.ending, a.end = context.WithCancel(context.Background())
	a.backend.Store(&backend{})
	return a, nil
}

// ConfigPath returns the path of config.toml.
func (a *App) ConfigPath() string { return filepath.Join(a.Home, "config.toml") }

// AuditDir returns the folder of the audit log.
func (a *App) AuditDir() string { return filepath.Join(a.Home, "audit") }

// Projects returns the records of imported projects.
func (a *App) Projects() project.Records { return project.Records(filepath.Join(a.Home, "projects")) }

// Warn writes one masked line to standard error.
func (a *App) Warn(text string) {
	text, _ = mask.String(a.Sanitizer, text, mask.Options{})
	fmt.Fprintln(os.Stderr, "tongs:", screen.Line(text))
}

// Resolvers returns the resolvers that always exist.
func (a *App) Resolvers() resolver.Mux {
	return resolver.Mux{"local": a.Store, "env": env.Resolver{}}
}

// LearnStore teaches the sanitizer every value in the store.
func (a *App) LearnStore(ctx context.Context) error {
	return new(teach.Store).Teach(ctx, a.Sanitizer, a.Resolvers())
}

// Mount makes only the resolvers of f, for a command that sets something up.
func (a *App) Mount(f *config.File) (resolver.Mux, lease.LeaseManager, error) {
	b, err := a.backendFor(f, audit.Discard, "")
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", a.ConfigPath(), err)
	}
	a.adopt(b)
	return b.resolvers, b.leases, nil
}

func (a *App) sink(f *config.File) (audit.Sink, error) {
	if !f.Audit.On() || a.checking {
		return audit.Discard, nil
	}
	if f.Audit.Output == config.ToStdout && a.stdout != nil { // any other command's standard output has its own use
		return a.stdout, nil
	}
	if log := a.logs[f.AuditOptions()]; log != nil {
		return log, nil
	}
	log, err := audit.Open(a.AuditDir(), f.AuditOptions())
	if err != nil {
		return nil, err
	}
	a.logs[f.AuditOptions()] = log
	return log, nil
}

// Close disconnects from databases, revokes all leases, ends the plugins, and then
// closes the audit log.
func (a *App) Close() (err error) {
	defer time.AfterFunc(3*time.Second, a.end).Stop()
	a.adoptDB(nil)
	err = errors.Join(a.backend.Load().close(a.ending), a.retiring.Wait(), a.state.close())
	for _, log := range a.logs {
		err = errors.Join(err, log.Close())
	}
	return err
}
