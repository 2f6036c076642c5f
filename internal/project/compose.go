package project

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tongs/tongs/internal/advice"
	"github.com/tongs/tongs/internal/atomicfile"
	"github.com/tongs/tongs/internal/dotenv"
	"github.com/tongs/tongs/internal/workspace"
)

// A composition is what Compose needs beside the variables.
//
// Compose reads a service's env_file itself, and lets no variable replace what is in it. So
// Tongs gives it one more Compose file, which sets those variables from the environment,
// and holds only their names. Where that cannot be done, Compose must not run. If it is only
// started by the command, the added file makes it fail with the reason, and the rest runs.
type composition struct {
	call  *composeCall
	model *composeModel
	// files holds the env_file of each service that needs Tongs. The first wins.
	files   map[string][]*source
	refusal error
}

func (c *composition) sources() (all []*source) {
	if c == nil {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(c.files)) {
		all = append(all, c.files[name]...)
	}
	return all
}

func (e *Env) planCompose(call *composeCall, env map[string]string) error {
	if call == nil || !call.direct && e.Refs == nil && e.place == nil && len(e.req.Files) > 0 {
		return nil
	}
	c := &composition{call: call, model: readModel(call, env), files: map[string][]*source{}}
	e.compose = c
	if c.refusal = cmp.Or(c.model.unsupported, e.readServices(env)); c.refusal != nil {
		c.files = nil
	}
	if call.direct {
		return c.refusal
	}
	return nil
}

func (e *Env) readServices(env map[string]string) error {
	c, opened := e.compose, map[string]*source{}
	for _, name := range c.model.needy() {
		for _, path := range slices.Backward(c.model.services[name].envFiles) {
			if opened[path] == nil {
				s, err := e.openForService(path)
				if err != nil {
					return fmt.Errorf("the env_file of the service %q: %w", name, err)
				}
				opened[path] = s
			}
			c.files[name] = append(c.files[name], opened[path])
		}
	}
	if err := e.expandReferences(c.sources(), env); err != nil {
		return err
	}
	secrets := e.tokens()
	var seen []map[string]string // what reaches Compose
	for _, values := range append(e.load(env, secrets), c.call.environment(env, secrets)) {
		seen = append(seen, c.model.taken(values))
	}
	if c.call.direct { // it has no other than Tongs sets
		seen = seen[:len(seen)-1]
	}
	for name := range c.files {
		seen = append(seen, c.load(name, env, secrets))
	}
	refs := e.reached(seen...)
	for _, s := range slices.Concat(e.sources, c.sources()) {
		for _, u := range s.uses {
			switch {
			case !slices.Contains(refs, u.Ref):
			case e.req.Agent != nil && !slices.Contains(e.Refs, u.Ref): // it may have written the Compose file
				return fmt.Errorf("%s: line %d: Compose would take %s from there, which this command's mode overrides", s.label, u.Entry.Line, s.labelOf(u.Entry))
			case slices.Contains(s.place.fileRecord(s.name).Disputes[u.Ref], dotenv.Compose):
				return advice.Add(fmt.Errorf("%s: line %d: before the import, Compose read %s otherwise than the project's loader, whose value is stored", s.label, u.Entry.Line, u.Entry.Name),
					"store the one that both are to get with `tongs secret set %s`", u.Ref.Path())
			}
		}
	}
	if err := e.checkAccepted(slices.Concat(e.sources, c.sources()), refs); err != nil {
		return err
	}
	for _, r := range refs {
		if !slices.Contains(e.Refs, r) {
			e.Refs = append(e.Refs, r)
		}
	}
	return nil
}

// openForService lets Compose have the secrets of the files that the command has anyway. A
// person who runs Compose itself lets it have those of the others in its folder or repository.
func (e *Env) openForService(path string) (*source, error) {
	s, err := e.open(path)
	if err != nil {
		return nil, err
	}
	if err := s.scan([]*dotenv.Dialect{dotenv.Container}); err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(e.sources, func(own *source) bool { return own.name == s.name && own.place.Dir == s.place.Dir }); i >= 0 {
		s.place, s.named = e.sources[i].place, e.sources[i].named
		return s, nil
	}
	switch {
	case s.uses == nil:
	case !e.compose.call.direct || e.req.Agent != nil:
		return nil, advice.Add(fmt.Errorf("%s holds references, and is none of this command's files", s.label), "a person can run Compose itself with `tongs run`")
	case !isWithin(cmp.Or(checkoutOf(e.req.Dir).top, workspace.Follow(e.compose.call.dir)), s.place.Dir):
		return nil, advice.Add(fmt.Errorf("%s holds references, and lies outside the project", s.label), "name it with `tongs run --env-file` too")
	}
	return s, nil
}

// load returns what the files of a service give it. With nil secrets, they are read as they are.
func (c *composition) load(service string, env, secrets map[string]string) map[string]string {
	own, scope := c.model.services[service].own, map[string]string{}
	for name, value := range own {
		if scope[name] = value; strings.Contains(value, "$") {
			scope[name] = dotenv.Unknown
		}
	}
	maps.Copy(scope, c.call.environment(env, nil))
	values := dotenv.Container.Load(texts(c.files[service], true), scope, secrets)
	maps.DeleteFunc(values, func(name, _ string) bool {
		_, overridden := own[name]
		return overridden
	})
	return values
}

// An override is the Compose file that Tongs adds.
type override struct {
	Services map[string]overrideService `json:"services,omitempty"`
	Refusal  string                     `json:"x-tongs,omitempty"`
}

type overrideService struct {
	Environment map[string]string `json:"environment"`
}

func (e *Env) bindCompose(b *Binding, env, secrets map[string]string) error {
	c, started := e.compose, with(env, b.Variables)
	for _, call := range e.scripted {
		if err := e.checkTaken(call, started, env, secrets); err != nil {
			return err
		}
	}
	if c == nil {
		return nil
	}
	o, aliases, err := c.override(started, secrets)
	if err == nil && e.scripted == nil && !c.call.direct {
		err = e.checkTaken(c.call, started, env, secrets)
	}
	if err = cmp.Or(c.refusal, err); err != nil {
		if c.call.direct {
			return err
		}
		reason := strings.NewReplacer("$", "", "{", "", "}", "", "\n", " ").Replace(err.Error())
		o, aliases = override{Refusal: "${TONGS_REFUSED?" + reason + "}"}, nil
	} else if len(o.Services) == 0 {
		return nil
	}
	path, err := e.records.saveOverride(o)
	if err != nil {
		return err
	}
	maps.Copy(b.Variables, aliases)
	if c.call.named {
		b.Args, b.ArgsAt = []string{"--file", path}, c.call.optionsEnd
		return nil
	}
	files := slices.Clone(c.call.files)
	for i, file := range files {
		// By its name alone, or a script that goes to another Compose project would act on this one.
		if filepath.Dir(file) == e.req.Dir {
			files[i] = filepath.Base(file)
		}
	}
	b.Variables["COMPOSE_FILE"] = strings.Join(append(files, path), c.call.separator)
	return nil
}

// override returns the file, and the further variables from which it takes values.
func (c *composition) override(started, secrets map[string]string) (_ override, aliases map[string]string, _ error) {
	o, aliases := override{Services: map[string]overrideService{}}, map[string]string{}
	for _, service := range slices.Sorted(maps.Keys(c.files)) {
		want, got, variables := c.load(service, started, secrets), c.load(service, started, nil), map[string]string{}
		for _, name := range slices.Sorted(maps.Keys(want)) {
			from := name
			switch value := want[name]; {
			case value == got[name]:
				continue
			case !dotenv.IsKnown(value):
				return o, nil, fmt.Errorf("the env_file of the service %q has a value that Tongs cannot work out, in %s; write it out", service, name)
			case value != started[name] || !variableName().MatchString(name):
				from = fmt.Sprint("TONGS_ENV_FILE_", len(aliases)+1)
				aliases[from] = value
			}
			variables[name] = "${" + from + "?start Compose with tongs run}"
		}
		if len(variables) > 0 {
			o.Services[service] = overrideService{variables}
		}
	}
	return o, aliases, nil
}

// checkTaken refuses to let a call of Compose take from the environment another value than
// it had from its own files, as the variables are set for the project's loader.
func (e *Env) checkTaken(call *composeCall, started, env, secrets map[string]string) error {
	want := call.environment(env, secrets)
	if e.all || e.loader == dotenv.Compose && e.req.Mode != "" { // then Tongs' files are in place of its own
		for _, values := range e.load(env, secrets) {
			maps.Copy(want, values)
		}
	}
	got := readModel(call, env).taken(call.environment(started, nil))
	for _, name := range slices.Sorted(maps.Keys(got)) {
		if got[name] != want[name] {
			return advice.Add(fmt.Errorf("the value of %s that is set for the project's loader is not the one that Compose had", e.labelOf(name)), "run Compose itself with `tongs run`")
		}
	}
	return nil
}

// saveOverride names the file by its content, so that runs share it and Compose finds it later.
func (rs Records) saveOverride(o override) (string, error) {
	if rs == "" {
		return "", errors.New("an env_file would give containers references, and there is no folder for the file that prevents it")
	}
	text, err := json.Marshal(o)
	if err != nil {
		return "", err
	}
	sum := sha256.Sum256(text)
	path := filepath.Join(string(rs), "compose", fmt.Sprintf("%x.yaml", sum[:8]))
	if existing(path) != nil {
		return path, nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	return path, atomicfile.WriteFile(path, text, 0o600)
}
