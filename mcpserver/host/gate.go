package host

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"

	"github.com/tongs/tongs/audit"
	"github.com/tongs/tongs/firewall/gate"
	"github.com/tongs/tongs/firewall/gate/redis"
	"github.com/tongs/tongs/internal/cafile"
	"github.com/tongs/tongs/mask"
	"github.com/tongs/tongs/mcpserver/host/config"
	"github.com/tongs/tongs/mcpserver/host/token"
	"github.com/tongs/tongs/ref"
	"github.com/tongs/tongs/runner"
	"github.com/tongs/tongs/runner/service"
)

// Keeper opens the gate's state alone, for a person to look at and answer.
func (h *Home) Keeper() (*gate.Keeper, error) {
	f, err := config.Load(h.ConfigPath())
	if err != nil {
		return nil, err
	}
	sink, err := h.sink(f)
	if err != nil {
		return nil, err
	}
	state, err := h.State(f)
	if err != nil {
		return nil, err
	}
	return h.newKeeper(f, common{sink: sink, state: state, sanitizer: h.Sanitizer})
}

func (h *Home) newKeeper(f *config.File, c common) (*gate.Keeper, error) {
	opts := gate.Options{
		Mode: f.Gate.Mode, Audit: c.sink,
		UntrustedStart: f.Gate.Start == config.Untrusted, UntrustedWorkspace: f.Gate.Workspace == config.Untrusted,
	}
	remote, err := h.remoteGate(f.Gate)
	if err != nil {
		return nil, fmt.Errorf("%s: [gate] %w", h.ConfigPath(), err)
	}
	switch {
	case remote.URL == "":
	case c.filter != nil:
		opts.Gate = gate.Strictest(gate.Rules{}, filteredGate{c.filter, remote})
	default:
		opts.Gate = gate.Strictest(gate.Rules{}, remote)
	}
	return gate.New(c.sanitizer, c.state, opts)
}

// remoteGate is reached as a service is, by a runner that no tool knows of. Its
// verdicts are audited, and its requests are not.
func (h *Home) remoteGate(settings config.Gate) (gate.Remote, error) {
	remote, s, err := settings.Remote()
	if err != nil || remote.URL == "" {
		return remote, err
	}
	s.CAFile = h.inHome(s.CAFile)
	r, err := runner.New(latest{h}, h.Sanitizer, audit.Discard, runner.Config{Services: map[string]service.Service{"gate": s}})
	if err != nil {
		return remote, err
	}
	remote.Transport, err = r.Transport("gate")
	return remote, err
}

// inHome anchors a relative path, or the workspace would decide what it means.
func (h *Home) inHome(path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(h.Dir, path)
}

// state is where labels, approvals and tokens are kept. It is opened once, as a
// process that moved to another store would leave its labels behind.
type state struct {
	mu       sync.Mutex
	settings config.State
	store    gate.Store
	redis    *redis.Store // the same, if it is one
}

// stateFor returns the store that f names. It connects to nothing yet.
func (h *Home) stateFor(f *config.File) (gate.Store, error) {
	s := &h.state
	s.mu.Lock()
	defer s.mu.Unlock()
	err := f.State.Validate()
	switch {
	case err != nil:
	case s.store != nil && s.settings != f.State:
		err = errors.New("it has changed, which takes a restart")
	case s.store != nil:
	case f.State == config.State{}:
		s.store = gate.Files(filepath.Join(h.Dir, "gate"))
	default:
		if s.redis, err = h.newRedis(f.State); err == nil {
			s.store, s.settings = s.redis, f.State
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%s: [state] %w", h.ConfigPath(), err)
	}
	return s.store, nil
}

// State opens the store of the gate's records alone, with the resolver of its password.
func (h *Home) State(f *config.File) (gate.Store, error) {
	if !f.State.Password.IsZero() && h.backend.Load().leases == nil {
		if _, _, err := h.Mount(f); err != nil {
			return nil, err
		}
	}
	return h.stateFor(f)
}

// Tokens opens the tokens of the HTTP server's clients.
func (h *Home) Tokens(f *config.File) (token.Registry, error) {
	store, err := h.State(f)
	return token.Registry{Store: store}, err
}

func (h *Home) newRedis(settings config.State) (*redis.Store, error) {
	cfg := redis.Config{Addr: settings.URL.Addr, DB: settings.URL.DB, Prefix: settings.Prefix, Timeout: settings.Patience()}
	cfg.Login = func(ctx context.Context) (username, password string, err error) {
		if !settings.Password.IsZero() {
			password, err = h.statePassword(ctx, settings.Password)
		}
		return settings.URL.User, password, err
	}
	if settings.URL.TLS {
		cfg.TLS = &tls.Config{}
	}
	if settings.CAFile != "" {
		cfg.TLS.RootCAs = x509.NewCertPool()
		if err := cafile.AddTo(cfg.TLS.RootCAs, h.inHome(settings.CAFile)); err != nil {
			return nil, fmt.Errorf("ca_file: %w", err)
		}
	}
	return redis.New(cfg)
}

// statePassword has the sanitizer learn the value before it is used.
func (h *Home) statePassword(ctx context.Context, r ref.Ref) (string, error) {
	hold, err := latest{h}.Acquire(ctx, r)
	if err != nil {
		return "", err
	}
	defer hold.Release()
	if hold.Credential().Lease.ID != "" {
		return "", fmt.Errorf("%s is leased, and [state] needs a password that lasts", r)
	}
	secret, err := hold.Credential().Field(r.Field())
	if err != nil {
		return "", fmt.Errorf("%s: %w", r, err)
	}
	if err := h.Sanitizer.Learn(r.String(), secret.Reveal()); err != nil && !errors.Is(err, mask.ErrTooShort) {
		return "", fmt.Errorf("%s cannot be masked, so it is not used: %w", r, err)
	}
	return strings.TrimRight(secret.Reveal(), "\r\n"), nil
}

func (s *state) close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.redis == nil {
		return nil
	}
	return s.redis.Close()
}
