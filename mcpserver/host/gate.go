package host

import (
	"fmt"
	"path/filepath"

	"github.com/tongs/tongs/audit"
	"github.com/tongs/tongs/firewall/gate"
	"github.com/tongs/tongs/mcpserver/host/config"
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
