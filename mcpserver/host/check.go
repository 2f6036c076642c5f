package host

import (
	"github.com/tongs/tongs/audit"
	"github.com/tongs/tongs/firewall/gate"
	"github.com/tongs/tongs/mcpserver/host/config"
	"github.com/tongs/tongs/resolver"
)

// Check finds the faults in a configuration that [App.Assemble] would, and returns
// its resolvers. It does not open the audit log, and so creates no file.
func (a *App) Check(text []byte, workspace string) (resolver.Mux, error) {
	a.checking = true
	defer func() { a.checking = false }()
	parts, err := a.Assemble(text, workspace)
	return parts.Resolvers, err
}

// State opens the store of the gate's records alone.
func (a *App) State(f *config.File) (gate.Store, error) { return a.stateAlone(f) }

// Audit opens the audit log alone, for a person's command that must be recorded.
func (a *App) Audit() (audit.Sink, error) {
	f, err := config.Load(a.ConfigPath())
	if err != nil {
		return nil, err
	}
	return a.sink(f)
}
