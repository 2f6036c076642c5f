package project

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/tongs/tongs/internal/dotenv"
	"github.com/tongs/tongs/ref"
)

// bareReference reads a value as `op run` does, with no escapes. It is zero for any other value.
func bareReference(value string) (ref.Ref, error) {
	if !dotenv.IsBareReference(value) || dotenv.Placeholder().MatchString(value) {
		return ref.Ref{}, nil
	}
	scheme, path, _ := strings.Cut(value, "://")
	return ref.New(scheme, path)
}

// HasVariables reports whether the reference is one such as op://$STAGE/db/password, which only a run can work out.
func (u Use) HasVariables() bool {
	return dotenv.IsBareReference(u.Text) && u.Entry.Quote != "'" && strings.Contains(u.Text, "$")
}

// expandReferences fills in the variables of bare references. It is the result that a person must have accepted.
func (e *Env) expandReferences(sources []*source, env map[string]string) error {
	var plain map[string]string
	for _, s := range sources {
		for i, u := range s.uses {
			if !u.HasVariables() {
				continue
			}
			if plain == nil {
				plain = with(e.agreedValues(), env)
			}
			var err error
			text := os.Expand(u.Text, func(name string) string {
				if plain[name] == "" || !dotenv.IsKnown(plain[name]) {
					err = fmt.Errorf("its reference uses $%s, for which the files have no one plain value; set it beforehand", name)
				}
				return plain[name]
			})
			if err == nil {
				s.uses[i].Ref, err = bareReference(text)
			}
			if err != nil {
				return fmt.Errorf("%s: line %d: %w", s.label, u.Entry.Line, err)
			}
		}
	}
	return nil
}

// agreedValues returns the files' variables. One that holds a secret, or differs between readings, is unknown.
func (e *Env) agreedValues() map[string]string {
	values := map[string]string{}
	env, secrets := environ(e.req.Environ), e.tokens()
	loads := e.load(env, secrets)
	for _, s := range e.compose.sources() {
		loads = append(loads, dotenv.Container.Load([]*dotenv.File{s.File}, env, secrets))
	}
	for _, load := range loads {
		for name, value := range load {
			if other, seen := values[name]; seen && other != value || strings.Contains(value, "\x01") {
				value = dotenv.Unknown
			}
			values[name] = value
		}
	}
	return values
}

// planInherited notes the bare references in env, from which those of the files have been dropped.
// They need no accepting: whoever sets a person's variables can set PATH too.
func (e *Env) planInherited(env map[string]string) error {
	if !e.req.FillEnviron {
		return nil
	}
	e.inherited = map[string]ref.Ref{}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if !dotenv.IsBareReference(env[name]) || dotenv.Placeholder().MatchString(env[name]) {
			continue
		}
		r, err := bareReference(os.Expand(env[name], func(name string) string { return env[name] }))
		if err != nil {
			return fmt.Errorf("the variable %s: %w", name, err)
		}
		if e.inherited[name] = r; !slices.Contains(e.Refs, r) {
			e.Refs = append(e.Refs, r)
		}
	}
	return nil
}
