package host

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tongs/tongs/audit"
	"github.com/tongs/tongs/mcpserver/host/config"
	"github.com/tongs/tongs/mcpserver/tool"
	"github.com/tongs/tongs/mcpserver/wrap"
	"github.com/tongs/tongs/ref"
	"github.com/tongs/tongs/runner"
	"github.com/tongs/tongs/runner/db"
	"github.com/tongs/tongs/runner/sigv4"
)

// A fault is an entry of the file that is not in use.
type fault struct {
	kind, name string
	err        error
	// variables are names and patterns of those that hold its secrets.
	variables []string
}

type faults []fault

func (all faults) err() (err error) {
	for _, f := range all {
		err = errors.Join(err, fmt.Errorf("%s %s is not in use: %w", f.kind, f.name, f.err))
	}
	return err
}

func (all faults) isSame(others faults) bool {
	return slices.EqualFunc(all, others, func(a, b fault) bool { return a.kind == b.kind && a.name == b.name })
}

func (all faults) of(kind, name string) error {
	for _, f := range all {
		if f.kind == kind && f.name == name {
			return f.err
		}
	}
	return nil
}

// withhold keeps their variables from commands, as if the entries were in use.
func (all faults) withhold(cfg *runner.Config) {
	for _, f := range all {
		if f.kind == "resolver" {
			cfg.Withheld = append(cfg.Withheld, f.variables...)
		} else {
			cfg.SecretEnv = append(cfg.SecretEnv, f.variables...)
		}
	}
}

// dropFaulty takes out of f each service, command, database and MCP server that cannot be assembled.
func (h *Home) dropFaulty(f *config.File) faults {
	if h.tryEntries(f) == nil {
		return nil
	}
	return slices.Concat(
		dropFaulty(h, f, "service", func(f *config.File) *map[string]config.Service { return &f.Services }),
		dropFaulty(h, f, "command", func(f *config.File) *map[string]runner.Command { return &f.Commands }),
		dropFaulty(h, f, "database", func(f *config.File) *map[string]db.Database { return &f.Databases }),
		dropFaulty(h, f, "MCP server", func(f *config.File) *map[string]wrap.Server { return &f.MCP }),
	)
}

func dropFaulty[T any](h *Home, f *config.File, kind string, table func(*config.File) *map[string]T) (found faults) {
	entries := *table(f)
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		alone := *f
		alone.Services, alone.Commands, alone.Databases, alone.MCP = nil, nil, nil, nil
		*table(&alone) = map[string]T{name: entries[name]}
		if err := h.tryEntries(&alone); err != nil {
			found = append(found, fault{kind, name, err, h.hideVariables(alone.Users()[kind+" "+name])})
			delete(entries, name)
		}
	}
	return found
}

// hideVariables has the variables among refs masked, as far as they can be read, and names them.
func (h *Home) hideVariables(refs []ref.Ref) (names []string) {
	p := runner.Preloader{Sanitizer: h.Sanitizer, Resolvers: h.Mux()}
	for _, r := range refs {
		if r.Scheme() == "env" {
			_ = p.Variables(context.Background(), []ref.Ref{r}) // that may be the very fault
			names = append(names, r.Path())
		}
	}
	return names
}

// tryEntries assembles the services, commands and databases of f, and puts none to use.
func (h *Home) tryEntries(f *config.File) error {
	cfg, err := h.entries(f)
	if err != nil {
		return err
	}
	r, err := runner.New(latest{h}, h.Sanitizer, audit.Discard, runner.Config{Services: cfg.Services, Commands: cfg.Commands, SigV4: sigv4.Sign})
	if err != nil {
		return err
	}
	parts := tool.Config{Runner: r, Resolvers: h.Mux()}
	if parts.DB, err = h.newDB(r, f); err != nil {
		return err
	}
	defer release(parts)
	return parts.Check()
}

// faultyResolvers leaves them in f, as their tables also name what no tool may read.
func (h *Home) faultyResolvers(f *config.File, workspace string) (found faults) {
	mounted := f.Mounted()
	for _, name := range slices.Sorted(maps.Keys(mounted)) {
		if err := h.tryResolver(name, mounted[name], workspace); err != nil {
			found = append(found, fault{"resolver", name, f.ResolverError(name, err), inheritedBy(mounted[name])})
		}
	}
	return found
}

// keepState gives f the [state] that is open, if the two differ only in how the store is reached.
// Another store halts the calls, as tokens and approvals would go on being read from the old one.
func (h *Home) keepState(f *config.File) faults {
	h.state.mu.Lock()
	open := h.state.settings
	h.state.mu.Unlock()
	if s := f.State; s == open || s.Validate() != nil || s.URL.Addr != open.URL.Addr || s.URL.DB != open.URL.DB || s.Prefix != open.Prefix {
		return nil
	}
	variables := h.hideVariables([]ref.Ref{f.State.Password})
	f.State = open
	return faults{{"the change to", "[state]", errors.New("it takes a restart"), variables}}
}
