// Package command reads secrets from a manager's own program, such as op, pass or sops.
//
// A [Recipe] says how, as data, and [Presets] has those of the common managers. No shell is
// used. The program gets only the variables that the recipe names, and never this
// process's standard input.
package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/tongs/tongs/mask"
	"github.com/tongs/tongs/ref"
	"github.com/tongs/tongs/resolver"
)

// Config says how to ask one manager.
type Config struct {
	Recipe
	// Settings fill the recipe's {names}.
	Settings map[string]string
	// Secrets resolves the references in the recipe's Env and Stdin.
	Secrets resolver.Resolver
	// Workspace is a folder that an agent can write to. No program is taken from it.
	Workspace string
	// Timeout limits a run, and a person's answer to its prompt. Zero means two minutes.
	Timeout time.Duration
	// CacheFor is the [resolver.Credential.CacheFor] of each secret.
	CacheFor time.Duration
}

// A Resolver runs one program at a time, so that a locked manager asks its owner once.
// Concurrent requests for one secret share a run.
type Resolver struct {
	cfg       Config
	sanitizer mask.Sanitizer
	// search is the PATH of the programs, and programs what was found on it.
	search   string
	programs map[string]program

	shared singleflight.Group
	turn   chan struct{}
	life   context.Context
	end    context.CancelFunc
	closed sync.Once
}

var _ interface {
	resolver.Resolver
	resolver.Lister
	resolver.Storer
	resolver.Checker
	resolver.Declarer
} = (*Resolver)(nil)

// New finds the recipe's programs, and runs none. One that is missing is reported by
// [Resolver.Start] and by each use. s learns what the programs sign in with.
func New(s mask.Sanitizer, cfg Config) (*Resolver, error) {
	if err := cfg.Validate(cfg.Settings); err != nil {
		return nil, err
	}
	m := &Resolver{cfg: cfg, sanitizer: s, turn: make(chan struct{}, 1)}
	m.life, m.end = context.WithCancel(context.Background())
	m.findPrograms()
	return m, m.learnInherited()
}

// Start reports whether the programs were found.
func (m *Resolver) Start(context.Context) error {
	for _, argv := range m.cfg.commands() {
		if err := m.programs[argv[0]].err; err != nil {
			return err
		}
	}
	return nil
}

// Close ends a program that is running, and waits for it.
func (m *Resolver) Close() error {
	m.closed.Do(func() {
		m.end()
		m.turn <- struct{}{}
	})
	return nil
}

// Resolve implements [resolver.Resolver]. The value is the output less one final line
// break. The fields are those of a JSON object, with dots between the names of nested ones.
func (m *Resolver) Resolve(ctx context.Context, r ref.Ref) (resolver.Credential, error) {
	out, err := m.read(ctx, m.cfg.Command, r.Path())
	if err != nil {
		return resolver.Credential{}, err
	}
	fields, err := m.cfg.parse(out, r)
	if err != nil {
		return resolver.Credential{}, err
	}
	credential := resolver.Credential{Fields: map[string]resolver.Secret{}, CacheFor: m.cfg.CacheFor}
	for name, value := range fields {
		credential.Fields[name] = resolver.NewSecret(value)
	}
	return credential, nil
}

// Store implements [resolver.Storer].
func (m *Resolver) Store(ctx context.Context, r ref.Ref, s resolver.Secret) error {
	value := s.Reveal()
	if value == "" || len(value) > resolver.MaxSecretSize {
		return fmt.Errorf("a value has from one byte to %d MiB", resolver.MaxSecretSize>>20)
	}
	if !m.cfg.Exact {
		value += "\n"
	}
	return m.change(ctx, "store", m.cfg.Store, r, value)
}

// Delete implements [resolver.Storer].
func (m *Resolver) Delete(ctx context.Context, r ref.Ref) error {
	if len(m.cfg.Delete) > 0 { // some programs would succeed without a secret, or remove a folder
		if _, err := m.Resolve(ctx, r); err != nil {
			return err
		}
	}
	return m.change(ctx, "delete", m.cfg.Delete, r, "")
}

func (m *Resolver) change(ctx context.Context, verb string, argv []string, r ref.Ref, input string) error {
	if len(argv) == 0 {
		return m.cannot(verb + " secrets")
	}
	if r.Field() != "" {
		return fmt.Errorf("cannot %s one field: leave out the # and what follows it", verb)
	}
	argv, err := m.arguments(argv, r.Path())
	if err == nil {
		_, err = m.run(ctx, argv, input, false)
	}
	return err
}

func (m *Resolver) cannot(what string) error {
	return fmt.Errorf("%w: its recipe for %s cannot %s", errors.ErrUnsupported, m.cfg.Command[0], what)
}

// Check implements [resolver.Checker].
func (m *Resolver) Check(ctx context.Context) (resolver.Health, error) {
	argv := m.cfg.Check
	if len(argv) == 0 && m.cfg.printsAll() {
		argv = m.cfg.Command
	}
	if len(argv) == 0 {
		return resolver.Health{}, cmp.Or(m.Start(ctx), m.cannot("be checked without reading a secret"))
	}
	if _, err := m.read(ctx, argv, ""); err != nil {
		return resolver.Health{}, err
	}
	return resolver.Health{Detail: argv[0] + " answers"}, nil
}

// SecretVariables implements [resolver.Declarer]. They are those that the recipe
// inherits, and those that it names by env://.
func (m *Resolver) SecretVariables() []string {
	names := slices.DeleteFunc(slices.Clone(m.cfg.Inherit), func(glob string) bool { return strings.Trim(glob, "*") == "" })
	for _, text := range slices.AppendSeq(m.cfg.inputs(), maps.Values(m.cfg.Settings)) {
		t, _ := ref.ParseTemplate(text) // a run reports a broken one
		for _, r := range t.Refs() {
			if r.Scheme() == "env" {
				names = append(names, r.Path())
			}
		}
	}
	return names
}
