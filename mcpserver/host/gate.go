package host

import (
	"context"
	"fmt"
	"net/http"
	"path/filepath"

	"github.com/tongs/tongs/audit"
	"github.com/tongs/tongs/firewall/gate"
	"github.com/tongs/tongs/mcpserver/host/config"
	"github.com/tongs/tongs/runner"
	"github.com/tongs/tongs/runner/service"
)

// Keeper opens the gate's state alone, for a person to look at and answer.
func (a *App) Keeper() (*gate.Keeper, error) {
	text, err := config.Read(a.ConfigPath())
	if err != nil {
		return nil, err
	}
	f, err := config.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", a.ConfigPath(), err)
	}
	sink, err := a.sink(f)
	if err != nil {
		return nil, err
	}
	state, err := a.stateAlone(f)
	if err != nil {
		return nil, err
	}
	return a.newKeeper(f, common{sink: sink, state: state, sanitizer: a.Sanitizer})
}

func (a *App) newKeeper(f *config.File, c common) (*gate.Keeper, error) {
	opts := gate.Options{
		Mode: f.Gate.Mode, Audit: c.sink,
		UntrustedStart: f.Gate.Start == config.Untrusted, UntrustedWorkspace: f.Gate.Workspace == config.Untrusted,
	}
	remote, err := a.remoteGate(f.Gate)
	if err != nil {
		return nil, fmt.Errorf("%s: [gate] %w", a.ConfigPath(), err)
	}
	switch {
	case remote.URL == "":
	case c.veil != nil:
		opts.Gate = gate.Strictest(gate.Rules{}, veiledGate{c.veil, remote})
	default:
		opts.Gate = gate.Strictest(gate.Rules{}, remote)
	}
	return gate.New(c.sanitizer, c.state, opts)
}

// remoteGate is reached as a service is, by a runner that no tool knows of. Its
// verdicts are audited, and its requests are not.
func (a *App) remoteGate(settings config.Gate) (gate.Remote, error) {
	remote, s, err := settings.Remote()
	if err != nil || remote.URL == "" {
		return remote, err
	}
	s.CAFile = a.inHome(s.CAFile)
	r, err := runner.New(latest{a}, a.Sanitizer, audit.Discard, runner.Config{Services: map[string]service.Service{"gate": s}})
	if err != nil {
		return remote, err
	}
	transport, err := r.Transport("gate")
	remote.Transport = apart{transport}
	return remote, err
}

// inHome anchors a relative path, or the workspace would decide what it means.
func (a *App) inHome(path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(a.Home, path)
}

// apart keeps a question about a call from counting as one of that call's requests.
type apart struct{ http.RoundTripper }

func (t apart) RoundTrip(req *http.Request) (*http.Response, error) {
	return t.RoundTripper.RoundTrip(req.WithContext(valueless{req.Context()}))
}

type valueless struct{ context.Context }

func (valueless) Value(any) any { return nil }

// EndSession removes a session's records. What cannot be removed now is swept up later.
func EndSession(k *gate.Keeper, s *gate.Session) { _ = k.End(context.Background(), s) }
