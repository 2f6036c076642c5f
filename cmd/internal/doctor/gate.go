package doctor

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/tongs/tongs/audit"
	"github.com/tongs/tongs/firewall/gate"
	"github.com/tongs/tongs/mcpserver/host/config"
)

func (e *checker) gate(ctx context.Context) (found []Finding) {
	if e.resolvers == nil { // the configuration says where the records are
		return needsConfiguration
	}
	if mode := e.file.Gate.Mode; mode != gate.Enforce {
		found = append(found, warning("it stops no call, as [gate] mode is not \"enforce\"", "remove mode from [gate] in "+e.ConfigPath()))
	}
	fix := "see that Redis runs, and check [state] in " + e.ConfigPath()
	if e.file.State == (config.State{}) {
		dir := filepath.Join(e.Dir, "gate")
		if _, err := os.Lstat(dir); err != nil {
			return orElse(found, skipped("it has recorded nothing yet"))
		}
		fix = "see that you own " + dir + ", or move it away, which forgets its labels and approvals"
	} else if e.signsInOnce(e.file.State.Password.Scheme()) {
		return orElse(found, skipped("Redis was not tried, as its password would spend a wrapping token"))
	}
	waiting, err := e.readGate(ctx)
	if err != nil {
		return append(found, problem(err.Error(), fix+"; until then calls may be denied"))
	}
	return orElse(found, ok("its records can be read; calls waiting for `tongs approve`: %d", waiting))
}

func (e *checker) readGate(ctx context.Context) (waiting int, _ error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	store, err := e.State(e.file)
	if err != nil {
		return 0, err
	}
	keeper, err := gate.New(e.Sanitizer, store, gate.Options{Audit: audit.Discard})
	if err != nil {
		return 0, err
	}
	if _, err := keeper.Workspace(ctx, e.place.Workspace); err != nil {
		return 0, err
	}
	if _, err := keeper.Sessions(ctx); err != nil {
		return 0, err
	}
	requests, err := keeper.Requests(ctx)
	return len(slices.DeleteFunc(requests, func(r gate.Request) bool { return r.Answer != "" })), err
}
